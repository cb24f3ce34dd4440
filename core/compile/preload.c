#include "core/compile/preload.h"

#include "core/compile/least_weights.h"
#include "core/growth/growth.h"

/* Fewer weights are packed in less time than a trial variant takes to compile. */
#define LEAST_PREPACKED_BYTES (1 << 20)

static void narrow_to_one_row(const batched_stage *batched, size_t count, operand *operands)
{
    for (size_t index = 0; index < count; index++) {
        if (batched->axes.inputs[index] != NO_BATCH_AXIS) {
            operands[index].shape.dimensions[batched->axes.inputs[index]] = 1;
        }
    }
}

/* Chooses the variant that an inference will run first, which may be that of a single row. */
static tenon_status choose_first(device_engine *engine, first_stage_job *first,
                                 stage_variant **variant)
{
    TRY(fit_choose_or_none(engine, &first->job, variant));
    if (!(*variant)->batched.is_row_by_row) {
        return TENON_OK;
    }
    narrow_to_one_row(&(*variant)->batched, first->job.operand_count, first->operands);
    variant_destroy(*variant, engine);
    return fit_choose_or_none(engine, &first->job, variant);
}

/* ---- At the load ---- */

static tenon_status load_static(shape_cache *cache, first_stage_job *first)
{
    stage_variant *variant;
    TRY(choose_first(cache->engine, first, &variant));
    const lowered_stage *stage = &variant->batched.stage;
    tenon_status status = stage->end == STAGE_FINISHES
                              ? TENON_OK
                              : least_weights_of_stages(cache->engine, cache->setup->model);
    if (status != TENON_OK || stage->lacked_data) {
        variant_destroy(variant, cache->engine);
        return status;
    }
    return shape_cache_commit(cache, &first->job, variant);
}

/* Takes over a trial variant, which may be NULL, and keeps its packed weights if they are many. */
static void pack_weights(shape_cache *cache, stage_variant *trial)
{
    if (trial != NULL && trial->program.estimate.weights_bytes >= LEAST_PREPACKED_BYTES) {
        shape_cache_hold_weights(cache, trial);
    } else {
        variant_destroy(trial, cache->engine);
    }
}

/* Loads a network in which only state has open dimensions. Its first inference is known, so a lack
 * of memory for it fails the load. Other failures are left for that inference, since the
 * application may write the state first. */
static tenon_status load_growing_state(shape_cache *cache, const first_stage_job *first)
{
    stage_variant *trial;
    tenon_status status = fit_choose_first(cache->engine, &first->job, &trial);
    if (status != TENON_OK) {
        variant_destroy(trial, cache->engine);
        return status == TENON_OUT_OF_MEMORY ? status : TENON_OK;
    }
    pack_weights(cache, trial);
    return TENON_OK;
}

tenon_status preload_network(shape_cache *cache)
{
    bool is_static = setup_dynamic_input(cache->setup) == NULL;
    if (!is_static) {
        TRY(least_weights_of_open_shapes(cache->engine, cache->setup));
    }
    first_stage_job first;
    tenon_status status =
        first_stage_job_create(cache->setup, cache->engine->services.options.passes, &first);
    if (status == TENON_OK) {
        status = is_static ? load_static(cache, &first) : load_growing_state(cache, &first);
    } else if (status == TENON_BAD_ARGUMENT) {
        /* An input is dynamic, so a failure waits for the first inference and its real shapes. */
        pack_weights(cache, trial_variant_of_usual_length(cache->engine, cache->setup));
        status = TENON_OK;
    }
    first_stage_job_destroy(&first);
    return status;
}

/* ---- For shapes that the application names ---- */

/* The type is set too, since a state's operand may be the marker of its initial value. */
static void take_shapes(first_stage_job *first, const tenon_shape *shapes)
{
    for (size_t index = 0; index < first->job.operand_count; index++) {
        first->operands[index] =
            (operand){first->job.setup->inputs[index].facts.type, shapes[index]};
    }
}

/* Returns the variant that runs these shapes in place, or NULL. */
static stage_variant *choose_in_place(device_engine *engine, first_stage_job *first)
{
    const cache_set *caches = &first->job.setup->caches;
    int64_t past = caches->count > 0 ? growth_shorten(caches, first->operands) : -1;
    stage_variant *variant = NULL;
    first->job.is_in_place = true;
    if (past >= 0 && fit_choose_or_none(engine, &first->job, &variant) == TENON_OK &&
        past > caches->bound - variant->batched.appended) {
        variant_destroy(variant, engine);
        variant = NULL;
    }
    first->job.is_in_place = variant != NULL;
    return variant;
}

static tenon_status prepare(shape_cache *cache, first_stage_job *first, const tenon_shape *shapes)
{
    take_shapes(first, shapes);
    stage_variant *variant = choose_in_place(cache->engine, first);
    if (variant == NULL) {
        take_shapes(first, shapes);
        TRY(choose_first(cache->engine, first, &variant));
    }
    if (variant->batched.stage.lacked_data) {
        variant_destroy(variant, cache->engine);
        return FAIL(TENON_UNSUPPORTED, "the elements of an input decide what the network computes, "
                                       "so only an inference can prepare it");
    }
    return shape_cache_commit(cache, &first->job, variant);
}

tenon_status preload_shapes(shape_cache *cache, const tenon_shape *shapes)
{
    first_stage_job first;
    tenon_status status = first_stage_job_create_open(
        cache->setup, cache->engine->services.options.passes, 1, &first);
    if (status == TENON_OK) {
        pthread_mutex_lock(&cache->compile_lock);
        status = prepare(cache, &first, shapes);
        pthread_mutex_unlock(&cache->compile_lock);
    }
    first_stage_job_destroy(&first);
    return status;
}
