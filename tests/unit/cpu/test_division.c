/* How a stream's threads divide a step's tasks, and the first touch of its arena. */
#include "plugins/cpu/kernel_step.h"
#include "plugins/cpu/memory/pages.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    MOST_THREADS = 64,
    MOST_TASKS = 1000
};

static thread_pool *pool;

static int create_pool(void **state)
{
    (void)state;
    return pool_create(MOST_THREADS, NULL, &pool);
}

static int destroy_pool(void **state)
{
    (void)state;
    pool_destroy(pool);
    return 0;
}

/* The kernels of this file write a record, which is their first operand. */
typedef struct record {
    int runs[MOST_TASKS];
    bool begins_call[MOST_TASKS];
    size_t threads[MOST_TASKS];
    int scratch[MOST_THREADS]; /* This counts the tasks that ran in each thread's scratch memory. */
    atomic_int done;
} record;

static void note_tasks(const cpu_share *share)
{
    record *notes = share->operands[0];
    notes->begins_call[share->first_task] = true;
    for (int64_t task = share->first_task; task < share->end_task; task++) {
        notes->runs[task]++;
        notes->threads[task] = share->thread;
        notes->scratch[share->thread]++;
        notes->done++;
    }
}

static void run_step(const step *tasks, record *notes)
{
    memset(notes, 0, sizeof *notes);
    assert_int_equal(kernel_step_run(tasks, &(step_call){.pool = pool, .operands = {notes}}),
                     TENON_OK);
    for (int64_t task = 0; task < MOST_TASKS; task++) {
        assert_int_equal(notes->runs[task], task < tasks->tasks);
        assert_in_range(notes->threads[task], 0, tasks->threads - 1);
    }
}

static void each_task_runs_once_in_chunks_that_never_change(void **state)
{
    (void)state;
    static record first;
    static record second;
    for (int threads = 1; threads <= MOST_THREADS; threads++) {
        for (int64_t tasks = threads; tasks <= MOST_TASKS; tasks = 2 * tasks + 1) {
            const step shared = {
                .threads = threads, .kernel = note_tasks, .tasks = tasks, .grain = tasks % 5};
            run_step(&shared, &first);
            run_step(&shared, &second);
            assert_memory_equal(first.begins_call, second.begins_call, sizeof first.begins_call);
        }
    }
}

static void chunks_begin_at_a_grain_or_a_share(void **state)
{
    (void)state;
    static record notes;
    run_step(&(step){.threads = 2, .kernel = note_tasks, .tasks = 200, .grain = 12}, &notes);
    for (int task = 0; task < 200; task++) {
        const bool is_cut =
            task == 60 || task == 84 || task == 96 || task == 156 || task == 180 || task == 192;
        assert_int_equal(notes.begins_call[task], task % 100 == 0 || is_cut);
    }
}

/* The thread with the first chunk waits until all others are done, or for ten seconds. */
static void stall_in_first_chunk(const cpu_share *share)
{
    const record *notes = share->operands[0];
    const int64_t *tasks = share->job;
    for (int poll = 0;
         share->first_task == 0 && notes->done < *tasks - share->end_task && poll < 10000; poll++) {
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    note_tasks(share);
}

static void others_take_the_rest_of_a_slow_threads_share(void **state)
{
    (void)state;
    static record notes;
    for (int threads = 2; threads <= MOST_THREADS; threads *= 2) {
        int64_t tasks = 8 * (int64_t)threads;
        run_step(
            &(step){
                .threads = threads, .job = &tasks, .kernel = stall_in_first_chunk, .tasks = tasks},
            &notes);
        for (int task = 4; task < 8; task++) {
            assert_int_not_equal(notes.threads[task], notes.threads[0]);
        }
    }
}

static int64_t counted_bytes;

static void count_memory(const tenon_host *host, tenon_memory_kind kind, int64_t bytes)
{
    (void)host;
    (void)kind;
    counted_bytes += bytes;
}

static long page_faults(int whose)
{
    struct rusage usage;
    assert_int_equal(getrusage(whose, &usage), 0);
    return usage.ru_minflt;
}

/* The last count is kept by thread, since a thread may take another share in each job. */
static void count_new_faults(void *faults, int share)
{
    static _Thread_local long counted;
    const long total = page_faults(RUSAGE_THREAD);
    ((long *)faults)[share] = total - counted;
    counted = total;
    pool_barrier(pool);
}

/* Returns how many workers have taken at least so many page faults since the last call. Earlier
 * faults are left out, since a sanitizer's own records cause hundreds in each thread. */
static int workers_with_new_faults(long least)
{
    long faults[MOST_THREADS];
    pool_run(pool, MOST_THREADS, count_new_faults, faults);
    int threads = 0;
    for (int share = 1; share < MOST_THREADS; share++) {
        threads += faults[share] >= least;
    }
    return threads;
}

/* Without huge pages, each page is one fault of the thread that first touches it. */
static void a_streams_own_threads_touch_its_arena_first(void **state)
{
    (void)state;
    const tenon_host host = {.count_memory = count_memory};
    const long bytes = 16 << 20;
    const long pages = bytes / sysconf(_SC_PAGESIZE);
    if (prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) != 0) {
        skip();
    }
    (void)workers_with_new_faults(0);
    cpu_arena arena = {0};
    assert_true(arena_allocate(&arena, &host, (size_t)bytes, pool));
    assert_int_equal(counted_bytes, bytes);
    assert_int_equal(workers_with_new_faults(pages / 8), 7);

    arena.node++;
    long before = page_faults(RUSAGE_SELF);
    arena_settle(&arena, pool);
    assert_true(page_faults(RUSAGE_SELF) - before >= pages);

    arena.start[bytes - 1] = 7;
    arena_settle(&arena, pool);
    assert_int_equal(arena.start[bytes - 1], 7);
    arena_free(&arena, &host);
    assert_int_equal(counted_bytes, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_task_runs_once_in_chunks_that_never_change),
        cmocka_unit_test(chunks_begin_at_a_grain_or_a_share),
        cmocka_unit_test(others_take_the_rest_of_a_slow_threads_share),
        cmocka_unit_test(a_streams_own_threads_touch_its_arena_first),
    };
    return cmocka_run_group_tests(tests, create_pool, destroy_pool);
}
