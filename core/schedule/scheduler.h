/* The worker threads that run one loaded network's asynchronous inferences, oldest first. A worker
 * is started when there is work for it, and sleeps when there is none. */
#ifndef TENON_CORE_SCHEDULE_SCHEDULER_H
#define TENON_CORE_SCHEDULE_SCHEDULER_H

#include "core/base/deadline.h"

#include <sys/queue.h>
#include <tenon/status.h>

typedef struct task {
    void (*run)(struct task *self);
    TAILQ_ENTRY(task) links;
    bool is_queued;
    bool is_urgent;
} task;

typedef struct task_scheduler {
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    size_t width; /* how many tasks run at once */
    TAILQ_HEAD(, task) tasks;
    size_t queued;
    size_t running; /* workers that have a task, and are not blocked */
    size_t idle;
    size_t worker_count;
    pthread_t *workers;
    bool is_stopping;
} task_scheduler;

void scheduler_initialize(task_scheduler *scheduler, size_t width);

/* The queue must be empty. A task may call this, and its worker then ends when the task does. */
void scheduler_destroy(task_scheduler *scheduler);

/* Queues a task. This fails only if the scheduler has no worker and cannot start one, so it never
 * fails after it has once succeeded. */
tenon_status scheduler_submit(task_scheduler *scheduler, task *submitted);

/* Lets a task that is still queued run next, and beside all those that are running. The task must
 * end at once, as a cancelled inference does. */
void scheduler_expedite(task_scheduler *scheduler, task *urgent);

/* Waits as deadline_wait does, for something that another task will do. If the calling thread is a
 * worker, another worker takes its place meanwhile, so that the other task can run. */
bool scheduler_wait(deadline end, pthread_cond_t *condition, pthread_mutex_t *lock);

/* Whether the calling thread is one of the scheduler's workers. */
bool scheduler_is_current(const task_scheduler *scheduler);

#endif
