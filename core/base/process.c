#include "core/base/process.h"

#include "core/base/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* A device that hangs must not keep the process alive. */
#define EXIT_TIMEOUT_MILLISECONDS 30000

/* glibc offers this function to run the destructors of C++'s thread_local objects. */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *argument, void *library_symbol);

static atomic_bool is_forked;
static atomic_bool is_exiting;

/* These count the calls between process_enter and process_leave, in all threads and in this one. */
static atomic_size_t active_calls;
static _Thread_local size_t thread_active_calls;

typedef struct abandoned_object {
    void *object;
    struct abandoned_object *next;
} abandoned_object;

static abandoned_object *_Atomic abandoned_objects;

static void note_fork(void)
{
    is_forked = true;
}

static void await_devices(void)
{
    if (is_forked || atomic_exchange(&is_exiting, true)) {
        return;
    }
    for (int waited = 0; waited < EXIT_TIMEOUT_MILLISECONDS && active_calls > thread_active_calls;
         waited++) {
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
}

static void await_devices_at_thread_exit(void *unused)
{
    (void)unused;
    await_devices();
}

static void register_handlers(void)
{
    pthread_atfork(NULL, NULL, note_fork);
    atexit(await_devices);
}

void process_watch(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static _Thread_local bool is_watching;
    if (is_watching) {
        return;
    }
    is_watching = true;
    pthread_once(&once, register_handlers);
    /* A library's lazily created globals are destroyed before any atexit handler that was
     * registered earlier runs. The main thread's thread-local destructors run before both, so the
     * wait is registered there too. */
    if (gettid() == getpid()) {
        __cxa_thread_atexit_impl(await_devices_at_thread_exit, NULL, &once);
    }
}

bool process_is_usable(void)
{
    return !is_forked && !is_exiting;
}

tenon_status process_check_fork(void)
{
    if (is_forked) {
        return FAIL(TENON_UNSUPPORTED,
                    "this process was forked from one that had opened a device, "
                    "whose threads it lacks: fork first, or call exec (in Python, "
                    "start workers with multiprocessing's 'spawn' method)");
    }
    return TENON_OK;
}

tenon_status process_check(void)
{
    TRY(process_check_fork());
    return is_exiting ? FAIL(TENON_CANCELLED, "the process is exiting") : TENON_OK;
}

tenon_status process_enter(void)
{
    active_calls++;
    thread_active_calls++;
    tenon_status status = process_check();
    if (status != TENON_OK) {
        process_leave();
    }
    return status;
}

void process_leave(void)
{
    thread_active_calls--;
    active_calls--;
}

/* A forked child may live on, and its releases must not make it grow. */
void process_abandon(void *object)
{
    abandoned_object *entry = is_forked ? NULL : malloc(sizeof *entry);
    if (entry != NULL) {
        entry->object = object;
        entry->next = atomic_exchange(&abandoned_objects, entry);
    }
}
