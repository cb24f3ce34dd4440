#include "plugins/gpu/operators/fusion/lazy.h"

#include "plugins/gpu/operators/fusion/launch.h"
#include "plugins/gpu/operators/fusion/sampling.h"
#include "plugins/gpu/schedule/placement.h"

enum {
    /* A row of whole quads that is at least this long always gets a team. */
    SHORTEST_USUAL_ROW = 32,
    /* Within these limits, a concatenation by itself always fits a listing. */
    MOST_PARTS = 6,
    MOST_PART_AXES = 20
};

bool gpu_is_lazy(const gpu_schedule *schedule, const tenon_value *value)
{
    return value && gpu_is_pending(schedule, value);
}

/* Makes an alias ready as a view of its input, if that is in memory and strides can describe it. */
static bool make_view(gpu_schedule *schedule, const tenon_value *value)
{
    if (!gpu_is_lazy(schedule, value)) {
        return true;
    }
    const tenon_node *node = value->producer;
    if (!gpu_is_alias(node) || !make_view(schedule, node->inputs[0])) {
        return false;
    }
    const gpu_view pattern = gpu_view_of_alias(node);
    if (!gpu_view_compose(&schedule->views[node->inputs[0]->id], &pattern,
                          &schedule->views[value->id])) {
        return false;
    }
    schedule->states[value->id] = GPU_VALUE_READY;
    return true;
}

/* ---- What can wait ---- */

/* A kernel's variables would change the bits of a 16-bit NaN, and a device may lack f64. */
static bool moves_exactly(tenon_element_type type)
{
    return type == TENON_F32 || !tenon_element(type)->is_float;
}

static bool suits_team(const gpu_schedule *schedule, const tenon_node *node)
{
    const tenon_value *input = node->inputs[0];
    const size_t axis = gpu_natural_axis(schedule, input);
    if (input->type != TENON_F32 || input->shape.rank == TENON_MAX_RANK || axis == GPU_LAST_AXIS ||
        gpu_row_axes(node) != UINT32_C(1) << axis) {
        return false;
    }
    const int64_t length = input->shape.dimensions[axis];
    return gpu_team_holds(schedule, length) && ((length % 4 == 0 && length >= SHORTEST_USUAL_ROW) ||
                                                gpu_fills_device(schedule, &input->shape));
}

static bool can_wait(const gpu_schedule *schedule, const tenon_node *node)
{
    const tenon_operation *operation = node->operation;
    const tenon_value *result = node->outputs[0];
    switch (operation->kind) {
    case TENON_OPERATOR_RESHAPE:
    case TENON_OPERATOR_COPY:
        return moves_exactly(result->type);
    case TENON_OPERATOR_CONCAT:
        /* A concatenation has a place by now if some of its inputs were written straight there. */
        return moves_exactly(result->type) && tenon_shape_elements(&result->shape) > 1 &&
               schedule->states[result->id] == GPU_VALUE_UNPLACED &&
               node->input_count <= MOST_PARTS &&
               node->input_count * result->shape.rank <= MOST_PART_AXES;
    case TENON_OPERATOR_PAD:
        return moves_exactly(result->type) && operation->as.pad.mode == TENON_PAD_FILL &&
               gpu_fills_device(schedule, &result->shape);
    case TENON_OPERATOR_RESIZE:
        return gpu_sampling_suits(node) && gpu_fills_device(schedule, &result->shape);
    case TENON_OPERATOR_ROTARY:
        return !operation->as.rotary.is_interleaved && gpu_fills_device(schedule, &result->shape);
    case TENON_OPERATOR_REDUCE:
        return operation->as.reduce.function <= TENON_REDUCE_MAXIMUM && suits_team(schedule, node);
    case TENON_OPERATOR_SOFTMAX:
        return !operation->as.softmax.logarithm && suits_team(schedule, node);
    case TENON_OPERATOR_NORMALIZE:
        return suits_team(schedule, node);
    default:
        return gpu_is_pointwise(node);
    }
}

/* Adds a value, and the lazy ones that lead to it, to a group. Returns false if they do not fit. */
static bool add_ancestors(const gpu_schedule *schedule, const tenon_value *value, gpu_group *group)
{
    if (!gpu_is_lazy(schedule, value) || gpu_group_find(group, value)) {
        return true;
    }
    bool fits = group->count < GPU_MAX_MEMBERS;
    if (fits) {
        group->members[group->count++].value = value;
    }
    for (size_t index = 0; fits && index < value->producer->input_count; index++) {
        fits = add_ancestors(schedule, value->producer->inputs[index], group);
    }
    return fits;
}

bool gpu_leave_lazy(gpu_schedule *schedule, const tenon_node *node)
{
    if (gpu_is_alias(node) && make_view(schedule, node->outputs[0])) {
        return true;
    }
    if (!can_wait(schedule, node)) {
        return false;
    }
    /* A resize samples memory. The limit on ancestors bounds every recursion over lazy values. */
    if (node->operation->kind == TENON_OPERATOR_RESIZE ||
        !add_ancestors(schedule, node->outputs[0], &(gpu_group){.count = 0})) {
        gpu_materialize_inputs(schedule, node);
    }
    return true;
}

/* ---- Computing ---- */

/* Returns the latest lazy value that a member reads and that is no member, or NULL. */
static const tenon_value *next_candidate(const gpu_schedule *schedule, const gpu_group *group)
{
    const tenon_value *latest = NULL;
    for (size_t member = 0; member < group->count; member++) {
        const tenon_node *node = group->members[member].value->producer;
        for (size_t index = 0; index < node->input_count; index++) {
            const tenon_value *input = node->inputs[index];
            if (gpu_is_lazy(schedule, input) && !gpu_group_find(group, input) &&
                (!latest || input->producer->index > latest->producer->index)) {
                latest = input;
            }
        }
    }
    return latest;
}

gpu_group gpu_gather_group(gpu_schedule *schedule, gpu_member root)
{
    gpu_group group = {{root}, 1};
    for (const tenon_value *value; (value = next_candidate(schedule, &group));) {
        const bool is_stored = !gpu_group_encloses(&group, value);
        const bool may_be_stored =
            !gpu_is_alias(value->producer) &&
            tenon_shape_elements(&value->shape) >= tenon_shape_elements(&root.value->shape);
        if (group.count < GPU_MAX_MEMBERS && (!is_stored || may_be_stored)) {
            group.members[group.count++] = (gpu_member){value, is_stored};
        } else {
            gpu_materialize(schedule, value);
        }
    }
    for (size_t index = 0; index < group.count; index++) {
        const tenon_value *value = group.members[index].value;
        if (group.members[index].is_stored) {
            gpu_reserve(schedule, value, gpu_natural_axis(schedule, value));
        }
    }
    return group;
}

/* Chooses the member that gets a kernel of its own, when one kernel cannot compute them all. */
static const tenon_value *choose_cut(const gpu_schedule *schedule, const gpu_group *group)
{
    const tenon_value *cut = group->members[group->count / 2].value;
    for (size_t index = group->count; index-- > 1;) {
        const gpu_member *member = &group->members[index];
        if (member->is_stored) {
            return member->value;
        }
        cut = gpu_needs_team(schedule, member->value->producer) ? member->value : cut;
    }
    return cut;
}

/* An alias is better made a view of an input that is smaller, or that must be stored anyway. */
static void materialize_beneath_aliases(gpu_schedule *schedule, const tenon_value *value)
{
    while (gpu_is_lazy(schedule, value) && gpu_is_alias(value->producer)) {
        const tenon_value *input = value->producer->inputs[0];
        if (input->consumer_count > 1 || input->bytes < value->bytes) {
            gpu_materialize(schedule, input);
        }
        value = input;
    }
}

void gpu_materialize(gpu_schedule *schedule, const tenon_value *value)
{
    if (!gpu_is_lazy(schedule, value)) {
        return;
    }
    const tenon_node *reader = schedule->node;
    schedule->node = value->producer;
    materialize_beneath_aliases(schedule, value);
    while (!make_view(schedule, value)) {
        const gpu_group group = gpu_gather_group(schedule, (gpu_member){value, true});
        if (gpu_launch_group(schedule, &group)) {
            gpu_group_finish(schedule, &group);
        } else {
            /* Any one node fits a kernel, so this group has more members than its root. */
            gpu_materialize(schedule, choose_cut(schedule, &group));
        }
    }
    schedule->node = reader;
}

void gpu_materialize_inputs(gpu_schedule *schedule, const tenon_node *node)
{
    for (size_t index = 0; index < node->input_count; index++) {
        gpu_materialize(schedule, node->inputs[index]);
    }
}

bool gpu_make_ready(gpu_schedule *schedule, const tenon_value *value)
{
    if (value->producer && value->producer->index < schedule->node->index) {
        gpu_materialize(schedule, value);
    }
    return schedule->states[value->id] == GPU_VALUE_READY;
}
