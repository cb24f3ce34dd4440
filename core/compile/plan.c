#include "core/compile/plan.h"

#include "core/base/bounds.h"
#include "core/batch/states.h"
#include "core/graph/operators/table.h"

#include <stdlib.h>

#define MAX_TENSORS_LISTED 16

typedef struct owned_plan {
    tenon_plan facts;
    region memory;
} owned_plan;

static bool describe_step(owned_plan *plan, const device_program *program, const tenon_node *node,
                          const char *device_name, tenon_plan_step *step)
{
    size_t *sources = region_allocate(&plan->memory, node->input_count, sizeof *sources);
    const tenon_memory_estimate *estimate = &program->estimate;
    const char *child = estimate->devices != NULL ? estimate->devices[node->index] : NULL;
    *step = (tenon_plan_step){
        .size = sizeof *step,
        .node = region_copy_string(&plan->memory, node->name),
        .operation = operation_name(node->operation),
        .live_bytes = estimate->live_bytes != NULL ? estimate->live_bytes[node->index] : 0,
        .device = region_copy_string(&plan->memory, child != NULL ? child : device_name),
        .sources = sources,
    };
    for (size_t index = 0; sources != NULL && index < node->input_count; index++) {
        if (node->inputs[index] != NULL && node->inputs[index]->producer != NULL) {
            sources[step->source_count++] = node->inputs[index]->producer->index;
        }
    }
    return sources != NULL && step->node != NULL && step->device != NULL;
}

static bool list_steps(owned_plan *plan, const device_program *program, const char *device_name)
{
    const tenon_graph *published = &program->published.graph;
    tenon_plan_step *steps = region_allocate(&plan->memory, published->node_count, sizeof *steps);
    const tenon_plan_step **list =
        region_allocate(&plan->memory, published->node_count, sizeof *list);
    if (steps == NULL || list == NULL) {
        return false;
    }
    for (size_t index = 0; index < published->node_count; index++) {
        list[index] = &steps[index];
        if (!describe_step(plan, program, published->nodes[index], device_name, &steps[index])) {
            return false;
        }
    }
    plan->facts.step_count = published->node_count;
    plan->facts.steps = list;
    return true;
}

/* Finds the largest values with an insertion sort, so that equal ones stay in running order. */
static size_t find_largest(const tenon_graph *published, const tenon_value **largest)
{
    size_t count = 0;
    for (size_t id = 0; id < published->value_count; id++) {
        const tenon_value *entrant = published->values[id];
        size_t place = count;
        for (; place > 0 && largest[place - 1]->bytes < entrant->bytes; place--) {
            largest[place] = largest[place - 1];
        }
        largest[place] = entrant;
        count = smaller_of(count + 1, MAX_TENSORS_LISTED);
    }
    return count;
}

static bool list_tensors(owned_plan *plan, const tenon_graph *published)
{
    const tenon_value *largest[MAX_TENSORS_LISTED + 1];
    size_t count = find_largest(published, largest);
    tenon_plan_tensor *tensors = region_allocate(&plan->memory, count, sizeof *tensors);
    const tenon_plan_tensor **list = region_allocate(&plan->memory, count, sizeof *list);
    if (tensors == NULL || list == NULL) {
        return false;
    }
    for (size_t index = 0; index < count; index++) {
        const tenon_value *source = largest[index];
        const tenon_node *node = source->producer ? source->producer : source->consumers[0];
        tensors[index] =
            (tenon_plan_tensor){.size = sizeof *tensors,
                                .name = region_copy_string(&plan->memory, source->name),
                                .node = region_copy_string(&plan->memory, node->name),
                                .is_weights = source->kind == TENON_VALUE_CONSTANT,
                                .type = source->type,
                                .shape = source->shape,
                                .bytes = source->bytes};
        list[index] = &tensors[index];
        if (tensors[index].name == NULL || tensors[index].node == NULL) {
            return false;
        }
    }
    plan->facts.tensor_count = count;
    plan->facts.tensors = list;
    return true;
}

static tenon_status describe(owned_plan *plan, device_engine *engine, const batch_job *job,
                             const stage_variant *variant, bool fits)
{
    const memory_need *need = &variant->need;
    uint64_t program_bytes = variant->program.estimate.program_bytes;
    uint64_t only_on_device =
        saturated_difference(need->device_bytes, saturated_sum(need->shared_bytes, program_bytes));
    plan->facts = (tenon_plan){
        .size = sizeof(tenon_plan),
        .fits = fits,
        .refusal = fits ? "" : region_copy_string(&plan->memory, tenon_last_error()),
        .is_complete = variant->batched.stage.end == STAGE_FINISHES && !states_grow(job->setup),
        .weights_bytes = variant->program.estimate.weights_bytes,
        .working_bytes = variant->program.estimate.working_bytes,
        .streams = engine->settings.streams,
        .peak_device_bytes = need->device_bytes,
        .request_bytes = need->request_bytes,
        .peak_host_bytes = need->host_bytes,
        .peak_bytes = saturated_sum(need->host_bytes, only_on_device),
        .limit_bytes = memory_need_planned_limit(engine),
        .batch = variant->batched.rows,
        .batch_piece = variant->batched.piece,
        .program_bytes = program_bytes,
        .state_bytes = need->state_bytes,
    };
    if (plan->facts.refusal == NULL || !list_steps(plan, &variant->program, engine->target->name) ||
        !list_tensors(plan, &variant->program.published.graph)) {
        return FAIL_OUT_OF_MEMORY();
    }
    return fit_largest_batch(engine, job, variant, fits, &plan->facts.max_batch);
}

tenon_status plan_create(device_engine *engine, const batch_job *job, tenon_plan **plan)
{
    stage_variant *variant;
    tenon_status status = fit_choose_first(engine, job, &variant);
    if (variant == NULL) {
        return status;
    }
    owned_plan *made = calloc(1, sizeof *made);
    status = made ? describe(made, engine, job, variant, status == TENON_OK) : FAIL_OUT_OF_MEMORY();
    variant_destroy(variant, engine);
    if (status != TENON_OK) {
        tenon_plan_release((tenon_plan *)made);
        return status;
    }
    *plan = &made->facts;
    return TENON_OK;
}

void tenon_plan_release(tenon_plan *plan)
{
    if (plan != NULL) {
        region_destroy(&((owned_plan *)plan)->memory);
        free(plan);
    }
}
