#include "core/engine/streams.h"

#include "core/base/deadline.h"
#include "core/base/error.h"

#include <stdlib.h>

/* A cancel wakes no thread, so a waiter looks for one this often. */
#define CANCEL_POLL_MILLISECONDS 20

/* A returned stream goes straight to the first waiter, so that a thread in a tight loop cannot take
 * it back and starve the others. */
typedef struct stream_waiter {
    TAILQ_ENTRY(stream_waiter) links;
    pthread_cond_t is_served;
    engine_stream *given;
} stream_waiter;

tenon_status streams_create(stream_pool *pool, size_t count)
{
    engine_stream *items = calloc(count, sizeof *items);
    if (items == NULL) {
        return FAIL_OUT_OF_MEMORY();
    }
    for (size_t index = 0; index < count; index++) {
        items[index] = (engine_stream){index + 1 < count ? &items[index + 1] : NULL, index};
    }
    *pool = (stream_pool){PTHREAD_MUTEX_INITIALIZER, count, items, items};
    TAILQ_INIT(&pool->waiters);
    return TENON_OK;
}

void streams_destroy(stream_pool *pool)
{
    free(pool->items);
}

static engine_stream *await_stream(stream_pool *pool, const atomic_bool *is_cancelled)
{
    stream_waiter waiter = {.is_served = PTHREAD_COND_INITIALIZER};
    TAILQ_INSERT_TAIL(&pool->waiters, &waiter, links);
    while (waiter.given == NULL && (is_cancelled == NULL || !*is_cancelled)) {
        deadline_wait(deadline_after(CANCEL_POLL_MILLISECONDS), &waiter.is_served, &pool->lock);
    }
    if (waiter.given == NULL) {
        TAILQ_REMOVE(&pool->waiters, &waiter, links);
    }
    pthread_cond_destroy(&waiter.is_served);
    /* NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): it is no longer linked */
    return waiter.given;
}

engine_stream *streams_take(stream_pool *pool, const atomic_bool *is_cancelled)
{
    pthread_mutex_lock(&pool->lock);
    engine_stream *taken = pool->free;
    if (taken != NULL) {
        pool->free = taken->next_free;
    } else {
        taken = await_stream(pool, is_cancelled);
    }
    pthread_mutex_unlock(&pool->lock);
    return taken;
}

void streams_return(stream_pool *pool, engine_stream *taken)
{
    pthread_mutex_lock(&pool->lock);
    stream_waiter *waiter = TAILQ_FIRST(&pool->waiters);
    if (waiter != NULL) {
        TAILQ_REMOVE(&pool->waiters, waiter, links);
        waiter->given = taken;
        pthread_cond_signal(&waiter->is_served);
    } else {
        taken->next_free = pool->free;
        pool->free = taken;
    }
    pthread_mutex_unlock(&pool->lock);
}
