/* Gathers the runs of several threads into batches, for the BATCH device. The batcher has no thread
 * of its own. Each run copies its own rows in and out, and whichever run finds its batch complete
 * runs it for all. */
#ifndef TENON_PLUGINS_VIRTUAL_BATCHER_H
#define TENON_PLUGINS_VIRTUAL_BATCHER_H

#include "plugins/virtual/child_list.h"

#include <pthread.h>

/* This holds one graph, compiled both for a single request and for a whole batch. */
typedef struct batched_graph {
    const tenon_graph *graph;
    tenon_part *single;
    tenon_part *batch; /* This is NULL if the graph's rows cannot run together. */
} batched_graph;

typedef struct batcher {
    const tenon_host *host;
    size_t rows;                 /* A full batch has this many rows. */
    int64_t timeout;             /* A batch waits this many nanoseconds from its first run. */
    size_t child_streams;        /* This many batches can run at once. */
    size_t count;                /* This counts the pending batches. */
    struct pending_batch *items; /* One batch fills while the others run. */
    pthread_mutex_t lock;
    pthread_cond_t has_vacancy;
} batcher;

/* The caller must have set the members up to `count`, and must destroy the batcher even after a
 * failure. */
tenon_status batcher_start(batcher *self);
void batcher_destroy(batcher *self);

/* Returns the memory that one pending batch needs. */
uint64_t batcher_bytes(const batcher *self, const tenon_graph *graph);

/* Commits that memory for every idle batch. The others grow when they are next used. */
tenon_status batcher_prepare(batcher *self, const batched_graph *program);

/* Frees the batches' memory. Nothing may be running. */
void batcher_shrink(batcher *self);

tenon_status batcher_run(batcher *self, const batched_graph *program, const tenon_run *run);

#endif
