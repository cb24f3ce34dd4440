#include "core/schedule/scheduler.h"

#include "core/base/bounds.h"
#include "core/base/error.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* The scheduler that this thread works for, or NULL. A task that destroys the scheduler clears
 * it. */
static _Thread_local task_scheduler *current_scheduler;

void scheduler_initialize(task_scheduler *scheduler, size_t width)
{
    *scheduler = (task_scheduler){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, width};
    TAILQ_INIT(&scheduler->tasks);
}

/* Urgent tasks come first, and share one more worker. */
static size_t ready_tasks(const task_scheduler *scheduler)
{
    const task *first = TAILQ_FIRST(&scheduler->tasks);
    size_t width = scheduler->width + (first != NULL && first->is_urgent);
    return smaller_of(scheduler->queued, saturated_difference(width, scheduler->running));
}

static void *serve(void *argument)
{
    task_scheduler *scheduler = argument;
    current_scheduler = scheduler;
    pthread_setname_np(pthread_self(), "tenon");
    pthread_mutex_lock(&scheduler->lock);
    while (!scheduler->is_stopping) {
        if (ready_tasks(scheduler) == 0) {
            pthread_cond_wait(&scheduler->has_work, &scheduler->lock);
            continue;
        }
        task *next = TAILQ_FIRST(&scheduler->tasks);
        TAILQ_REMOVE(&scheduler->tasks, next, links);
        next->is_queued = false;
        scheduler->queued--;
        scheduler->idle--;
        scheduler->running++;
        pthread_mutex_unlock(&scheduler->lock);
        next->run(next);
        if (current_scheduler == NULL) {
            return NULL;
        }
        pthread_mutex_lock(&scheduler->lock);
        scheduler->running--;
        scheduler->idle++;
    }
    pthread_mutex_unlock(&scheduler->lock);
    return NULL;
}

/* A worker blocks the application's signals, which are meant for the application's own threads.
 * Signals that report a fault stay deliverable. */
static int create_worker_thread(pthread_t *thread, task_scheduler *scheduler)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGPROF};
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    for (size_t index = 0; index < COUNT_OF(faults); index++) {
        sigdelset(&blocked, faults[index]);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    int cause = pthread_create(thread, NULL, serve, scheduler);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return cause;
}

static tenon_status start_worker(task_scheduler *scheduler)
{
    pthread_t *workers =
        reallocarray(scheduler->workers, scheduler->worker_count + 1, sizeof *workers);
    if (workers == NULL) {
        return FAIL_OUT_OF_MEMORY();
    }
    scheduler->workers = workers;
    int cause = create_worker_thread(&workers[scheduler->worker_count], scheduler);
    if (cause != 0) {
        char buffer[128];
        return FAIL(TENON_OUT_OF_MEMORY, "cannot start a thread: %s",
                    strerror_r(cause, buffer, sizeof buffer));
    }
    scheduler->worker_count++;
    scheduler->idle++;
    return TENON_OK;
}

/* Wakes or starts a worker for a task that may have become ready. If no thread can be started, the
 * task only waits longer. */
static void find_worker(task_scheduler *scheduler)
{
    if (ready_tasks(scheduler) > scheduler->idle) {
        (void)start_worker(scheduler);
    } else if (ready_tasks(scheduler) > 0) {
        pthread_cond_signal(&scheduler->has_work);
    }
}

tenon_status scheduler_submit(task_scheduler *scheduler, task *submitted)
{
    pthread_mutex_lock(&scheduler->lock);
    tenon_status status = scheduler->worker_count == 0 ? start_worker(scheduler) : TENON_OK;
    if (status == TENON_OK) {
        TAILQ_INSERT_TAIL(&scheduler->tasks, submitted, links);
        submitted->is_queued = true;
        submitted->is_urgent = false;
        scheduler->queued++;
        find_worker(scheduler);
    }
    pthread_mutex_unlock(&scheduler->lock);
    return status;
}

/* If all the queued tasks are ready, a worker is already on its way to this one. */
void scheduler_expedite(task_scheduler *scheduler, task *urgent)
{
    pthread_mutex_lock(&scheduler->lock);
    if (urgent->is_queued && ready_tasks(scheduler) < scheduler->queued) {
        TAILQ_REMOVE(&scheduler->tasks, urgent, links);
        TAILQ_INSERT_HEAD(&scheduler->tasks, urgent, links);
        urgent->is_urgent = true;
        find_worker(scheduler);
    }
    pthread_mutex_unlock(&scheduler->lock);
}

static void block(void)
{
    if (current_scheduler != NULL) {
        pthread_mutex_lock(&current_scheduler->lock);
        current_scheduler->running--;
        find_worker(current_scheduler);
        pthread_mutex_unlock(&current_scheduler->lock);
    }
}

static void unblock(void)
{
    if (current_scheduler != NULL) {
        pthread_mutex_lock(&current_scheduler->lock);
        current_scheduler->running++;
        pthread_mutex_unlock(&current_scheduler->lock);
    }
}

bool scheduler_wait(deadline end, pthread_cond_t *condition, pthread_mutex_t *lock)
{
    block();
    bool is_in_time = deadline_wait(end, condition, lock);
    unblock();
    return is_in_time;
}

bool scheduler_is_current(const task_scheduler *scheduler)
{
    return current_scheduler == scheduler;
}

void scheduler_destroy(task_scheduler *scheduler)
{
    pthread_mutex_lock(&scheduler->lock);
    scheduler->is_stopping = true;
    pthread_cond_broadcast(&scheduler->has_work);
    pthread_mutex_unlock(&scheduler->lock);
    for (size_t index = 0; index < scheduler->worker_count; index++) {
        if (pthread_equal(scheduler->workers[index], pthread_self())) {
            pthread_detach(pthread_self());
            current_scheduler = NULL;
        } else {
            pthread_join(scheduler->workers[index], NULL);
        }
    }
    free(scheduler->workers);
}
