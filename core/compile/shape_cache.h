/* The compiled variants of one loaded network. Each is compiled when its shapes are first met.
 *
 * Any thread may call these functions. A thread must release one entry before it acquires another,
 * since acquiring may wait to evict any entry. */
#ifndef TENON_CORE_COMPILE_SHAPE_CACHE_H
#define TENON_CORE_COMPILE_SHAPE_CACHE_H

#include "core/compile/fit.h"

#include <sys/queue.h>

typedef TAILQ_HEAD(cache_entry_list, cache_entry) cache_entry_list;

/* One stage of the model, with the variants that have been compiled for it. */
typedef struct cached_stage {
    struct cached_stage *next;
    const stage_entry *entry_point;
    size_t count;
    cache_entry_list entries; /* the entry that was used last comes first */
} cached_stage;

typedef struct cache_entry {
    cached_stage *owner;
    TAILQ_ENTRY(cache_entry) in_stage;
    TAILQ_ENTRY(cache_entry) in_spares;
    size_t users;
    size_t operand_count;
    /* The key. An operand has its elements only if they decided something in the graph. */
    const operand *operands;
    stage_variant *variant;
    cached_stage *next_stage; /* the next stage, if this one pauses or defers */
    cached_stage
        /* The first stages within a deferred node: a loop's body, or the branches for false and
         * true. */
        *bodies[2];
} cache_entry;

typedef struct shape_cache {
    const model_setup *setup;
    device_engine *engine;
    flow analysis;
    stage_entry model_start;
    cached_stage first_stage;    /* the head of the list of all stages */
    cached_stage in_place_stage; /* the first stage again, on caches that grow in place */
    hash_map stages;             /* the other stages, by the address of their entry points */
    region memory;
    uint64_t counted_bytes; /* the ledger's figure for `memory` and for the analysis */

    /* Each stage's latest entry is current. The others are spares, which are kept in case their
     * shapes come again. The spare that has waited longest comes first. */
    cache_entry_list spares;
    uint64_t current_bytes; /* the weights and programs of the current entries */
    /* With open shapes, this variant never runs. It holds the packed weights from the load until
     * the first entry shares them. The compile lock guards it. */
    stage_variant *trial;

    pthread_mutex_t compile_lock;
    /* This lock is held only briefly, so that known shapes run while others compile. */
    pthread_mutex_t cache_lock;
    pthread_cond_t is_unused;
    int64_t latest_piece;
} shape_cache;

/* The cache borrows the setup and the engine, and must not move afterwards. */
void shape_cache_initialize(shape_cache *cache, const model_setup *setup, device_engine *engine);
void shape_cache_destroy(shape_cache *cache);

/* These two take over a variant of the first stage, and need the compile lock unless the network is
 * still loading. The first compiles it, unless the cache has its like, and commits its memory. The
 * second compiles it only as a trial, and holds its packed weights for later variants. */
tenon_status shape_cache_commit(shape_cache *cache, const batch_job *job, stage_variant *variant);
tenon_status shape_cache_hold_weights(shape_cache *cache, stage_variant *trial);

/* Finds or compiles the stage's variant for these operands. The entry stays until it is
 * released. */
tenon_status shape_cache_acquire(shape_cache *cache, cached_stage *start, size_t operand_count,
                                 const operand *operands, cache_entry **acquired);

/* Acquires an entry only if the cache has it, and otherwise returns NULL. An operand without its
 * elements matches no entry that they decide. */
cache_entry *shape_cache_find(shape_cache *cache, cached_stage *start, size_t operand_count,
                              const operand *operands);
void shape_cache_release(shape_cache *cache, cache_entry *held);

/* Adds the compiled blobs of all variants to an exported file. */
tenon_status shape_cache_export(shape_cache *cache, archive_writer *writer);

/* Adds the properties cached_shapes, batch_piece and in_place_length to the list. */
void shape_cache_describe(shape_cache *cache, tenon_properties *list);

#endif
