#include "core/compile/shape_cache.h"

#include "core/base/bounds.h"
#include "core/lowering/stages/control.h"
#include "core/program/run.h"
#include "core/virtual/parts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void shape_cache_initialize(shape_cache *cache, const model_setup *setup, device_engine *engine)
{
    *cache = (shape_cache){.setup = setup,
                           .engine = engine,
                           .analysis.model = setup->model,
                           .first_stage = {&cache->in_place_stage, &cache->model_start},
                           .in_place_stage.entry_point = &cache->model_start,
                           .compile_lock = PTHREAD_MUTEX_INITIALIZER,
                           .cache_lock = PTHREAD_MUTEX_INITIALIZER,
                           .is_unused = PTHREAD_COND_INITIALIZER};
    cache->model_start = flow_model_start(&cache->analysis);
    TAILQ_INIT(&cache->first_stage.entries);
    TAILQ_INIT(&cache->in_place_stage.entries);
    TAILQ_INIT(&cache->spares);
}

/* ---- The lists of entries, which the cache lock guards ---- */

static size_t operand_bytes(const operand *given)
{
    return (size_t)tenon_shape_elements(&given->shape) * tenon_element(given->type)->bytes;
}

static bool matches(const cache_entry *entry, const batch_job *job)
{
    bool is_equal = entry->operand_count == job->operand_count;
    for (size_t index = 0; is_equal && index < job->operand_count; index++) {
        const operand *key = &entry->operands[index];
        const operand *given = &job->operands[index];
        is_equal = key->type == given->type && key->half_type == given->half_type &&
                   tenon_shape_equal(&key->shape, &given->shape) &&
                   (key->data == NULL || (given->data != NULL &&
                                          memcmp(key->data, given->data, operand_bytes(key)) == 0));
    }
    return is_equal;
}

static uint64_t bytes_of(const cache_entry *entry)
{
    const tenon_memory_estimate *estimate = &entry->variant->program.estimate;
    return estimate->weights_bytes + estimate->program_bytes;
}

/* Makes the entry the current one of its stage. */
static void link_entry(shape_cache *cache, cache_entry *entry)
{
    cache_entry *displaced = TAILQ_FIRST(&entry->owner->entries);
    if (displaced != NULL) {
        TAILQ_INSERT_TAIL(&cache->spares, displaced, in_spares);
        cache->current_bytes -= bytes_of(displaced);
    }
    TAILQ_INSERT_HEAD(&entry->owner->entries, entry, in_stage);
    entry->owner->count++;
    cache->current_bytes += bytes_of(entry);
    if (entry->owner->entry_point->is_model_start) {
        cache->latest_piece = entry->variant->batched.piece;
    }
}

/* A stage's current entry may be unlinked only when the stage has no other. */
static void unlink_entry(shape_cache *cache, cache_entry *entry)
{
    if (entry == TAILQ_FIRST(&entry->owner->entries)) {
        cache->current_bytes -= bytes_of(entry);
    } else {
        TAILQ_REMOVE(&cache->spares, entry, in_spares);
    }
    TAILQ_REMOVE(&entry->owner->entries, entry, in_stage);
    entry->owner->count--;
}

static cache_entry *look_up(shape_cache *cache, cached_stage *start, const batch_job *job)
{
    pthread_mutex_lock(&cache->cache_lock);
    cache_entry *found = TAILQ_FIRST(&start->entries);
    while (found != NULL && !matches(found, job)) {
        found = TAILQ_NEXT(found, in_stage);
    }
    if (found != TAILQ_FIRST(&start->entries) && found != NULL) {
        unlink_entry(cache, found);
        link_entry(cache, found);
    }
    if (found != NULL) {
        found->users++;
    }
    pthread_mutex_unlock(&cache->cache_lock);
    return found;
}

/* ---- Eviction ---- */

/* Waits for the runs of an entry to end, and destroys it. The cache lock is released meanwhile. */
static void evict(shape_cache *cache, cache_entry *entry)
{
    unlink_entry(cache, entry);
    while (entry->users > 0) {
        pthread_cond_wait(&cache->is_unused, &cache->cache_lock);
    }
    pthread_mutex_unlock(&cache->cache_lock);
    variant_destroy(entry->variant, cache->engine);
    pthread_mutex_lock(&cache->cache_lock);
}

static void trim_stage(shape_cache *cache, cached_stage *start, size_t kept)
{
    pthread_mutex_lock(&cache->cache_lock);
    while (start->count > kept) {
        evict(cache, TAILQ_LAST(&start->entries, cache_entry_list));
    }
    pthread_mutex_unlock(&cache->cache_lock);
}

/* Returns the bytes that only spares need: their programs, and the weights that no current entry
 * shares. */
static uint64_t spare_bytes(shape_cache *cache)
{
    device_engine *engine = cache->engine;
    memory_count held = ledger_held(&engine->target->ledger, &engine->account);
    return saturated_difference(held.weights_bytes + held.program_bytes,
                                cache->current_bytes + cache->counted_bytes);
}

/* Evicts the oldest spares until they hold less than `limit`, or until the oldest is `in_use`. */
static void trim_spares(shape_cache *cache, uint64_t limit, const cache_entry *in_use)
{
    pthread_mutex_lock(&cache->cache_lock);
    while (!TAILQ_EMPTY(&cache->spares) && TAILQ_FIRST(&cache->spares) != in_use &&
           spare_bytes(cache) >= limit) {
        evict(cache, TAILQ_FIRST(&cache->spares));
    }
    pthread_mutex_unlock(&cache->cache_lock);
}

static void drop_trial(shape_cache *cache)
{
    variant_destroy(cache->trial, cache->engine);
    cache->trial = NULL;
}

static void evict_all(shape_cache *cache)
{
    drop_trial(cache);
    for (cached_stage *start = &cache->first_stage; start != NULL; start = start->next) {
        trim_stage(cache, start, 0);
    }
    engine_destroy_contexts(cache->engine);
}

void shape_cache_destroy(shape_cache *cache)
{
    evict_all(cache);
    ledger_count_program(&cache->engine->account, -(int64_t)cache->counted_bytes);
    flow_destroy(&cache->analysis);
    region_destroy(&cache->memory);
}

/* ---- Making entries, under the compile lock ---- */

static tenon_status find_stage(shape_cache *cache, const stage_entry *entry_point,
                               cached_stage **found)
{
    *found = hash_map_find(&cache->stages, (uintptr_t)entry_point);
    if (*found != NULL) {
        return TENON_OK;
    }
    cached_stage *made = region_allocate(&cache->memory, 1, sizeof *made);
    if (made == NULL ||
        !hash_map_put(&cache->stages, &cache->memory, (uintptr_t)entry_point, made)) {
        return FAIL_OUT_OF_MEMORY();
    }
    *made = (cached_stage){cache->first_stage.next, entry_point};
    TAILQ_INIT(&made->entries);
    cache->first_stage.next = made;
    *found = made;
    return TENON_OK;
}

static tenon_status find_next_stage(shape_cache *cache, const cached_stage *from, size_t node,
                                    cached_stage **found)
{
    const stage_entry *entry_point;
    TRY(flow_advance(from->entry_point, node, &entry_point));
    return find_stage(cache, entry_point, found);
}

static tenon_status find_body(shape_cache *cache, const source_graph *body, cached_stage **found)
{
    const stage_entry *entry_point;
    TRY(flow_enter(&cache->analysis, body, &entry_point));
    return find_stage(cache, entry_point, found);
}

static tenon_status link_stages(shape_cache *cache, cache_entry *entry)
{
    const lowered_stage *stage = &entry->variant->batched.stage;
    if (stage->end == STAGE_PAUSES) {
        return find_next_stage(cache, entry->owner, stage->next_node, &entry->next_stage);
    }
    if (stage->end != STAGE_DEFERS) {
        return TENON_OK;
    }
    TRY(find_next_stage(cache, entry->owner, stage->next_node + 1, &entry->next_stage));
    const source_node *node = &entry->owner->entry_point->body->nodes[stage->next_node];
    if (node->lower == lower_if) {
        TRY(find_body(cache, control_branch(node, false), &entry->bodies[false]));
        return find_body(cache, control_branch(node, true), &entry->bodies[true]);
    }
    return node->lower == lower_loop ? find_body(cache, control_loop_body(node), &entry->bodies[0])
                                     : TENON_OK;
}

/* The stages' own records stay when their entries go, so the ledger counts them apart. */
static void count_stages(shape_cache *cache)
{
    uint64_t bytes = cache->memory.total_bytes + cache->analysis.memory.total_bytes;
    ledger_count_program(&cache->engine->account, (int64_t)(bytes - cache->counted_bytes));
    cache->counted_bytes = bytes;
}

/* The entry lies in its variant's memory. */
static tenon_status make_entry(const batch_job *job, stage_variant *variant, cache_entry **made)
{
    region *memory = &variant->batched.memory;
    operand *key = region_allocate(memory, job->operand_count, sizeof *key);
    *made = region_allocate(memory, 1, sizeof **made);
    if (key == NULL || *made == NULL) {
        return FAIL_OUT_OF_MEMORY();
    }
    for (size_t index = 0; index < job->operand_count; index++) {
        const operand *given = &job->operands[index];
        key[index] = (operand){given->type, given->shape, NULL, given->half_type};
        if (variant->batched.stage.decides[index]) {
            key[index].data = region_copy(memory, given->data, operand_bytes(given));
            if (key[index].data == NULL) {
                return FAIL_OUT_OF_MEMORY();
            }
        }
    }
    **made =
        (cache_entry){.operand_count = job->operand_count, .operands = key, .variant = variant};
    return TENON_OK;
}

/* The variant is known to fit alone. If it does not fit beside the others, the spares are evicted,
 * and then all entries. It is measured again each time, since it may have shared their weights. */
static tenon_status reserve(shape_cache *cache, stage_variant *variant)
{
    device_engine *engine = cache->engine;
    if (program_reserve(&variant->program, engine)) {
        return TENON_OK;
    }
    drop_trial(cache);
    trim_spares(cache, 0, NULL);
    TRY(program_measure(&variant->program, engine));
    if (program_reserve(&variant->program, engine)) {
        return TENON_OK;
    }
    evict_all(cache);
    TRY(program_measure(&variant->program, engine));
    if (program_reserve(&variant->program, engine)) {
        return TENON_OK;
    }
    return FAIL(TENON_OUT_OF_MEMORY, "the network needs %s on %s, and there is room for %s",
                bytes_text(variant->need.device_bytes + cache->counted_bytes).text,
                engine->target->name, bytes_text(memory_need_limit(engine)).text);
}

static tenon_status compile(shape_cache *cache, stage_variant *variant)
{
    device_engine *engine = cache->engine;
    TRY(reserve(cache, variant));
    const tenon_host *table = &engine->services.table;
    table->log(table, TENON_LOG_DEBUG, "compiling %zu nodes for %" PRId64 " of %" PRId64 " rows",
               variant->program.published.graph.node_count, variant->batched.piece,
               variant->batched.rows);
    tenon_status status = program_compile(&variant->program, engine);
    if (status == TENON_BUSY) {
        TRY(program_measure(&variant->program, engine));
        TRY(reserve(cache, variant));
        status = program_compile(&variant->program, engine);
    }
    /* Only a virtual device's children know whether they have room beside the other stages. */
    if (status == TENON_OUT_OF_MEMORY && engine->first_child != NULL &&
        cache->first_stage.count + cache->in_place_stage.count > 0) {
        evict_all(cache);
        status = program_compile(&variant->program, engine);
    }
    return status;
}

static tenon_status build_entry(shape_cache *cache, cached_stage *start, const batch_job *job,
                                stage_variant *variant, cache_entry **made)
{
    TRY(make_entry(job, variant, made));
    (*made)->owner = start;
    if (!variant->batched.is_row_by_row) {
        TRY(link_stages(cache, *made));
        count_stages(cache);
        TRY(compile(cache, variant));
    }
    batched_stage_drop_graph(&variant->batched);
    return TENON_OK;
}

/* Takes over the variant, even on failure. The variant is compiled before any entry is evicted, so
 * that it can share their weights. */
static tenon_status insert_variant(shape_cache *cache, cached_stage *start, const batch_job *job,
                                   stage_variant *variant, cache_entry **inserted)
{
    tenon_status status = build_entry(cache, start, job, variant, inserted);
    if (status != TENON_OK) {
        variant_destroy(variant, cache->engine);
        return status;
    }
    if (!variant->batched.is_row_by_row) {
        drop_trial(cache);
    }
    const option_set *options = &cache->engine->services.options;
    trim_stage(cache, start, options->shape_cache - 1);
    pthread_mutex_lock(&cache->cache_lock);
    (*inserted)->users = 1;
    link_entry(cache, *inserted);
    pthread_mutex_unlock(&cache->cache_lock);
    trim_spares(cache, options->shape_cache_limit, *inserted);
    return TENON_OK;
}

static tenon_status compile_entry(shape_cache *cache, cached_stage *start, const batch_job *job,
                                  cache_entry **acquired)
{
    /* Another thread may have compiled the variant while this one waited for the lock. */
    *acquired = look_up(cache, start, job);
    if (*acquired != NULL) {
        return TENON_OK;
    }
    stage_variant *variant;
    TRY(fit_choose_or_none(cache->engine, job, &variant));
    return insert_variant(cache, start, job, variant, acquired);
}

cache_entry *shape_cache_find(shape_cache *cache, cached_stage *start, size_t operand_count,
                              const operand *operands)
{
    return look_up(cache, start,
                   &(batch_job){.operand_count = operand_count, .operands = operands});
}

tenon_status shape_cache_acquire(shape_cache *cache, cached_stage *start, size_t operand_count,
                                 const operand *operands, cache_entry **acquired)
{
    const batch_job job = {cache->setup,
                           start->entry_point,
                           operand_count,
                           operands,
                           cache->engine->services.options.passes,
                           start == &cache->in_place_stage};
    *acquired = look_up(cache, start, &job);
    if (*acquired != NULL) {
        return TENON_OK;
    }
    pthread_mutex_lock(&cache->compile_lock);
    tenon_status status = compile_entry(cache, start, &job, acquired);
    pthread_mutex_unlock(&cache->compile_lock);
    return status;
}

void shape_cache_release(shape_cache *cache, cache_entry *held)
{
    pthread_mutex_lock(&cache->cache_lock);
    if (--held->users == 0) {
        pthread_cond_signal(&cache->is_unused);
    }
    pthread_mutex_unlock(&cache->cache_lock);
}

/* ---- Compiling before an inference ---- */

tenon_status shape_cache_commit(shape_cache *cache, const batch_job *job, stage_variant *variant)
{
    cached_stage *start = job->is_in_place ? &cache->in_place_stage : &cache->first_stage;
    cache_entry *entry = look_up(cache, start, job);
    if (entry != NULL) {
        variant_destroy(variant, cache->engine);
    } else {
        TRY(insert_variant(cache, start, job, variant, &entry));
    }
    tenon_status status = program_prepare_all(&entry->variant->program, cache->engine);
    shape_cache_release(cache, entry);
    return status;
}

tenon_status shape_cache_hold_weights(shape_cache *cache, stage_variant *trial)
{
    cache->engine->is_compiling_trial = true;
    tenon_status status = compile(cache, trial);
    cache->engine->is_compiling_trial = false;
    if (status != TENON_OK) {
        variant_destroy(trial, cache->engine);
        return status;
    }
    batched_stage_drop_graph(&trial->batched);
    cache->trial = trial;
    return TENON_OK;
}

/* ---- Exporting and describing ---- */

static tenon_status export_all(shape_cache *cache, archive_writer *writer)
{
    for (cached_stage *start = &cache->first_stage; start != NULL; start = start->next) {
        /* The list is copied, since runs reorder it and must not wait while a file is written. */
        device_program **programs = calloc(start->count + 1, sizeof *programs);
        if (programs == NULL) {
            return FAIL_OUT_OF_MEMORY();
        }
        size_t count = 0;
        pthread_mutex_lock(&cache->cache_lock);
        const cache_entry *entry;
        TAILQ_FOREACH (entry, &start->entries, in_stage) {
            programs[count++] = &entry->variant->program;
        }
        pthread_mutex_unlock(&cache->cache_lock);
        tenon_status status = TENON_OK;
        for (size_t index = 0; status == TENON_OK && index < count; index++) {
            status = program_export(programs[index], cache->engine, writer);
        }
        free(programs);
        TRY(status);
    }
    return parts_export(cache->engine, writer);
}

tenon_status shape_cache_export(shape_cache *cache, archive_writer *writer)
{
    pthread_mutex_lock(&cache->compile_lock);
    tenon_status status = export_all(cache, writer);
    pthread_mutex_unlock(&cache->compile_lock);
    return status;
}

void shape_cache_describe(shape_cache *cache, tenon_properties *list)
{
    pthread_mutex_lock(&cache->cache_lock);
    properties_add_number(list, "cached_shapes",
                          cache->first_stage.count + cache->in_place_stage.count);
    properties_add_number(list, "batch_piece", (uint64_t)cache->latest_piece);
    const cache_set *caches = &cache->setup->caches;
    properties_add_number(list, "in_place_length", caches->count > 0 ? (uint64_t)caches->bound : 0);
    pthread_mutex_unlock(&cache->cache_lock);
}
