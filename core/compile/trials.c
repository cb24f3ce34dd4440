#include "core/compile/trials.h"

#include "core/base/bounds.h"
#include "core/passes/passes.h"

/* Fewer weights are packed in less time than a trial takes to compile. */
#define LEAST_PREPACKED_BYTES (1 << 20)

/* A device may decline a tensor with more elements than this for its size alone. */
#define MOST_TYPICAL_ELEMENTS (1 << 28)

const int64_t trial_lengths[] = {1, 32, 224};

tenon_status trial_job_create(const device_engine *engine, const model_setup *setup, int64_t length,
                              first_stage_job *first)
{
    if (setup->caches.count > 0) {
        length = (int64_t)smaller_of(length, setup->caches.bound);
    }
    return first_stage_job_create_open(setup, engine->services.options.passes, length, first);
}

/* A virtual device wants trials only if all its children do, since any other child may take shapes
 * that no trial has. */
static bool wants_trials(const device_engine *engine)
{
    bool wants = engine->target->description.wants_trials;
    for (const device_engine *child = engine->first_child; child; child = child->next_sibling) {
        wants = wants && wants_trials(child);
    }
    return wants;
}

/* Returns whether a refusal of the graph would hold for other shapes and data too. */
static bool is_typical(const graph *lowered)
{
    for (size_t index = 0; index < lowered->node_count; index++) {
        const value *result = lowered->nodes[index]->outputs[0];
        if (tenon_shape_elements(&result->shape) > MOST_TYPICAL_ELEMENTS) {
            return false;
        }
    }
    return !lowered->has_branched;
}

/* The passes may remove a node that the device would decline. */
static void optimize(graph *target, void *argument)
{
    (void)argument;
    passes_optimize(target);
}

tenon_status trial_of_later_stages(device_engine *engine, const batch_job *job)
{
    if (!wants_trials(engine)) {
        return TENON_OK;
    }
    const stage_job whole = {.model = job->setup->model,
                             .entry_point = job->entry_point,
                             .operand_count = job->operand_count,
                             .operands = job->operands,
                             .explores = true,
                             .guess = 1,
                             .has_open_shapes = setup_dynamic_input(job->setup) != NULL};
    lowered_stage explored = {0};
    device_program program = {0};
    bool is_declined =
        stage_lower(&whole, &explored) == TENON_OK &&
        graph_try(explored.graph, optimize, NULL) == TENON_OK && is_typical(explored.graph) &&
        program_adapt(&program, engine, explored.graph) == TENON_OK && program.declined_count > 0;
    /* Measuring a program with declined nodes fails, and names them. */
    tenon_status status = is_declined ? program_measure(&program, engine) : TENON_OK;
    program_destroy(&program, engine);
    graph_destroy(explored.graph);
    return status;
}

/* Returns whether the first stage lowers to a typical graph. A stage that lacked an input's data is
 * not typical: it computes sizes on the device, which an inference evaluates on the host. */
static bool has_typical_first_stage(const batch_job *job)
{
    batched_stage batched = {0};
    bool has_typical = batched_stage_create(job, ALL_ROWS, ALL_ROWS, &batched) == TENON_OK &&
                       is_typical(batched.stage.graph) && !batched.stage.lacked_data;
    batched_stage_destroy(&batched);
    return has_typical;
}

/* Saves the first stage's failure as the network's refusal, unless the trial's own shapes may be
 * the cause. */
static void note_failure(saved_error *refusal, const device_engine *engine, const batch_job *job,
                         tenon_status status)
{
    if (status == TENON_OK || status == TENON_OUT_OF_MEMORY || !wants_trials(engine)) {
        return;
    }
    saved_error failure;
    error_save(&failure, status);
    if (has_typical_first_stage(job)) {
        *refusal = failure;
    }
}

static tenon_status run_trial(shape_cache *cache, const batch_job *job, saved_error *refusal)
{
    device_engine *engine = cache->engine;
    stage_variant *trial;
    tenon_status status = fit_choose_first(engine, job, &trial);
    note_failure(refusal, engine, job, status);
    if (status == TENON_OK && trial->batched.stage.end != STAGE_FINISHES) {
        status = trial_of_later_stages(engine, job);
        error_save(refusal, status);
    }
    if (status != TENON_OK ||
        (trial->program.estimate.weights_bytes < LEAST_PREPACKED_BYTES && !wants_trials(engine))) {
        variant_destroy(trial, engine);
        return status;
    }
    status = shape_cache_hold_weights(cache, trial);
    note_failure(refusal, engine, job, status);
    return status;
}

static tenon_status try_length(shape_cache *cache, int64_t length, saved_error *refusal)
{
    first_stage_job first;
    tenon_status status = trial_job_create(cache->engine, cache->setup, length, &first);
    if (status == TENON_OK) {
        status = run_trial(cache, &first.job, refusal);
    }
    first_stage_job_destroy(&first);
    return status;
}

/* The longest comes first, since a device may pack weights otherwise for a tiny input. */
tenon_status trials_of_open_inputs(shape_cache *cache)
{
    saved_error refusal = {TENON_OK};
    for (size_t index = COUNT_OF(trial_lengths); index-- > 0;) {
        if (try_length(cache, trial_lengths[index], &refusal) == TENON_OK) {
            return TENON_OK;
        }
    }
    return error_restore(&refusal);
}

tenon_status trial_of_growing_state(shape_cache *cache, const batch_job *job)
{
    saved_error refusal = {TENON_OK};
    tenon_status status = run_trial(cache, job, &refusal);
    return status == TENON_OUT_OF_MEMORY ? status : error_restore(&refusal);
}
