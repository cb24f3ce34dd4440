#include "core/compile/least_weights.h"

#include "core/base/bounds.h"
#include "core/compile/trials.h"
#include "core/graph/halves.h"
#include "core/lowering/stages/control.h"

#include <string.h>

static tenon_status reserve_weights(device_engine *engine, uint64_t bytes)
{
    const memory_need need =
        memory_need_of(engine, &(tenon_memory_estimate){.weights_bytes = bytes}, 0, 0);
    tenon_status status = memory_need_check(engine, &need);
    if (status != TENON_OK) {
        return FAIL_WITHIN(status, "its weights %s do not fit",
                           need.state_bytes > 0 ? "and state" : "alone");
    }
    /* If another network takes the room at this very moment, the first request reports that. */
    (void)engine_reserve(engine, bytes);
    return TENON_OK;
}

/* ---- By the model's file ---- */

typedef struct weights_count {
    const source_model *model;
    region memory;
    hash_map stages;  /* by tensor: the first node of the last stage that counted it */
    uint64_t largest; /* the most bytes that any stage reads */
} weights_count;

/* Small constants are mostly shapes and axes. Halves are widened, except in a table to gather from.
 */
static uint64_t bytes_in_f32(const source_node *node, const source_tensor *tensor)
{
    if (tensor->bytes <= SMALL_TENSOR_BYTES) {
        return 0;
    }
    bool is_widened = is_half_type(tensor->type) && strcmp(node->type, "Gather") != 0;
    return is_widened ? 2 * tensor->bytes : tensor->bytes;
}

static tenon_status count_node(weights_count *count, const source_node *node,
                               const source_node *stage_start, uint64_t *bytes)
{
    for (size_t index = 0; index < node->input_count; index++) {
        tenon_value_id id = node->inputs[index];
        const source_tensor *tensor = id != TENON_NO_VALUE ? count->model->values[id].tensor : NULL;
        if (tensor == NULL || hash_map_find(&count->stages, (uintptr_t)tensor) == stage_start) {
            continue;
        }
        if (!hash_map_put(&count->stages, &count->memory, (uintptr_t)tensor, (void *)stage_start)) {
            return FAIL_OUT_OF_MEMORY();
        }
        *bytes += bytes_in_f32(node, tensor);
    }
    return TENON_OK;
}

/* A stage is taken to run from one node that the interpreter can run to the next. */
static tenon_status count_graph(weights_count *count, const source_graph *body)
{
    const source_node *stage_start = body->nodes;
    uint64_t bytes = 0;
    for (const source_node *node = body->nodes; node < body->nodes + body->node_count; node++) {
        TRY(count_node(count, node, stage_start, &bytes));
        count->largest = larger_of(count->largest, bytes);
        for (size_t index = 0; index < node->attribute_count; index++) {
            const source_graph *nested = node->attributes[index].graph;
            TRY(nested != NULL ? count_graph(count, nested) : TENON_OK);
        }
        if (control_is_interpreted(node)) {
            stage_start = node + 1;
            bytes = 0;
        }
    }
    return TENON_OK;
}

tenon_status least_weights_of_stages(device_engine *engine, const source_model *model)
{
    weights_count count = {model};
    tenon_status status = count_graph(&count, &model->graph);
    region_destroy(&count.memory);
    TRY(status);
    bool may_halve = engine->settings.precision & (TENON_PRECISION_BF16 | TENON_PRECISION_F16);
    return reserve_weights(engine, may_halve ? count.largest / 2 : count.largest);
}

/* ---- By the device's estimate ---- */

/* Returns false unless the whole network lowers at this length, to a graph that the device
 * takes. */
static bool estimate_weights(device_engine *engine, const model_setup *setup, int64_t length,
                             uint64_t *bytes)
{
    first_stage_job first;
    stage_variant *trial = NULL;
    if (trial_job_create(engine, setup, length, &first) == TENON_OK) {
        /* A variant that lacks room has its estimate too. */
        (void)fit_choose_first(engine, &first.job, &trial);
    }
    first_stage_job_destroy(&first);
    bool is_whole = trial != NULL && trial->batched.stage.end == STAGE_FINISHES;
    *bytes = is_whole ? trial->program.estimate.weights_bytes : 0;
    variant_destroy(trial, engine);
    return is_whole;
}

tenon_status least_weights_of_open_shapes(device_engine *engine, const model_setup *setup)
{
    for (size_t index = 0; index < COUNT_OF(trial_lengths); index++) {
        uint64_t bytes;
        if (estimate_weights(engine, setup, trial_lengths[index], &bytes)) {
            return reserve_weights(engine, bytes);
        }
    }
    return least_weights_of_stages(engine, setup->model);
}
