#include "core/compile/preload.h"

#include "core/compile/least_weights.h"
#include "core/compile/trials.h"
#include "core/growth/growth.h"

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

static tenon_status check_later_stages(device_engine *engine, const batch_job *job)
{
    TRY(trial_of_later_stages(engine, job));
    return least_weights_of_stages(engine, job->setup->model);
}

static tenon_status load_static(shape_cache *cache, first_stage_job *first)
{
    stage_variant *variant;
    TRY(choose_first(cache->engine, first, &variant));
    const lowered_stage *stage = &variant->batched.stage;
    tenon_status status =
        stage->end == STAGE_FINISHES ? TENON_OK : check_later_stages(cache->engine, &first->job);
    if (status != TENON_OK || stage->lacked_data) {
        variant_destroy(variant, cache->engine);
        return status;
    }
    return shape_cache_commit(cache, &first->job, variant);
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
        status = is_static ? load_static(cache, &first) : trial_of_growing_state(cache, &first.job);
    } else if (status == TENON_BAD_ARGUMENT) {
        status = trials_of_open_inputs(cache);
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
