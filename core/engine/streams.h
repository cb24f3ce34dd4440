/* The streams of an engine. A stream is one of the plugin's contexts, and serves one run at a time.
 * Runs get their streams in the order in which they asked. */
#ifndef TENON_CORE_ENGINE_STREAMS_H
#define TENON_CORE_ENGINE_STREAMS_H

#include "core/engine/staging_area.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#define EXCHANGE_ALIGNMENT 64

typedef struct engine_stream {
    struct engine_stream *next_free;
    size_t index;
    bool has_context; /* the context is created when a run first needs it */
    tenon_plugin_context *context;
    uint64_t prepared; /* the serial of the program that it was prepared for, or 0 */
    /* Host memory for the values that pass between the segments of a program. */
    char *exchange;
    size_t exchange_bytes;
    staging_area staging;
    staging_area segments_staging; /* a whole program's, while its segments use the other */
} engine_stream;

typedef struct stream_pool {
    pthread_mutex_t lock;
    size_t count;
    engine_stream *items;
    /* The stream that ran last comes first, since its memory is still in the processor's caches. */
    engine_stream *free;
    TAILQ_HEAD(, stream_waiter) waiters;
} stream_pool;

tenon_status streams_create(stream_pool *pool, size_t count);

/* The streams' contexts must have been destroyed first. The pool may be zeroed. */
void streams_destroy(stream_pool *pool);

/* Waits for a free stream, which the caller must return. It gives up and returns NULL if
 * `is_cancelled`, which is optional, becomes true meanwhile. */
engine_stream *streams_take(stream_pool *pool, const atomic_bool *is_cancelled);
void streams_return(stream_pool *pool, engine_stream *taken);

#endif
