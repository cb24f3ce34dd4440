/* Operators that hold graphs. */
#include "core/lowering/control.h"
#include "core/lowering/limits.h"
#include "core/lowering/onnx/operands.h"

/* The one before it has a batch axis on every operand, and lengths as its first input. */
#define FIRST_OPSET_WITH_UNBATCHED_SCAN 9

/* Operands and results both begin with the states, which the scanned tensors follow. */
typedef struct scan {
    lowering *context;
    const source_graph *body;
    size_t state_count;
    const char *input_directions; /* the attribute's name */
} scan;

/* A list with an entry for each scanned tensor, or none for zeros. */
static int64_t setting(lowering *context, const char *name, size_t index)
{
    integer_list list = attribute_integers(context, name);
    REQUIRE(context->graph, list.count == 0 || index < list.count, "its %s are too few", name);
    return list.count > 0 ? list.items[index] : 0;
}

static size_t scanned_axis(const scan *plan, size_t index, const value *x)
{
    int64_t axis = setting(plan->context, "scan_input_axes", index - plan->state_count);
    return lowering_axis(plan->context, axis, x->shape.rank);
}

static int64_t count_steps(const scan *plan, value *const *operands)
{
    int64_t steps = -1;
    for (size_t index = plan->state_count; index < plan->body->input_count; index++) {
        int64_t length =
            operands[index]->shape.dimensions[scanned_axis(plan, index, operands[index])];
        REQUIRE(plan->context->graph, steps < 0 || steps == length,
                "it scans inputs of %lld and of %lld steps", (long long)steps, (long long)length);
        steps = length;
    }
    return steps;
}

/* A scan of no steps takes one over zeros, to learn the shapes of its empty results. */
static value *element_at(const scan *plan, size_t index, value *x, int64_t step)
{
    graph *target = plan->context->graph;
    size_t axis = scanned_axis(plan, index, x);
    if (x->shape.dimensions[axis] == 0) {
        x = compose_pad_axis(target, x, axis, 0, 1, 0);
    }
    bool is_reverse = setting(plan->context, plan->input_directions, index - plan->state_count);
    return compose_pick(target, x, axis, is_reverse ? x->shape.dimensions[axis] - 1 - step : step);
}

/* `trips` holds the body's results at each step. */
static value *collect(const scan *plan, size_t index, value **const *trips, int64_t steps)
{
    lowering *context = plan->context;
    size_t count = steps > 0 ? (size_t)steps : 1;
    bool is_reverse = setting(context, "scan_output_directions", index - plan->state_count);
    value **parts = graph_allocate(context->graph, count, sizeof(value *));
    for (size_t step = 0; step < count; step++) {
        parts[is_reverse ? count - 1 - step : step] = trips[step][index];
    }
    size_t axis =
        lowering_axis(context, setting(context, "scan_output_axes", index - plan->state_count),
                      trips[0][index]->shape.rank + 1);
    return emit_slice(context->graph, compose_stack(context->graph, parts, count, axis), axis, 0,
                      steps, 1);
}

static value **unroll(const scan *plan, value **operands)
{
    graph *target = plan->context->graph;
    const source_graph *body = plan->body;
    int64_t steps = count_steps(plan, operands);
    check_unrolling(target, steps);
    value ***trips = graph_allocate(target, (size_t)steps + 1, sizeof *trips);
    value **arguments = graph_allocate(target, body->input_count, sizeof(value *));
    value **states = operands;
    for (int64_t step = 0; step == 0 || step < steps; step++) {
        check_unrolling(target, steps);
        for (size_t index = 0; index < body->input_count; index++) {
            arguments[index] = index < plan->state_count
                                   ? states[index]
                                   : element_at(plan, index, operands[index], step);
        }
        trips[step] = lowering_inline(plan->context, body, arguments);
        states = steps > 0 ? trips[step] : states;
    }
    value **results = graph_allocate(target, body->output_count, sizeof(value *));
    for (size_t index = 0; index < body->output_count; index++) {
        results[index] =
            index < plan->state_count ? states[index] : collect(plan, index, trips, steps);
    }
    return results;
}

static value **unroll_each_row(const scan *plan, value **operands)
{
    graph *target = plan->context->graph;
    if (lowering_optional_input(plan->context, 0) != NULL || operands[0]->bytes == 0) {
        graph_raise(target, TENON_UNSUPPORTED, "lengths and empty batches need opset 9 or later");
    }
    expect_rank(target, operands[0], 1, TENON_MAX_RANK, "a batch");
    int64_t batch = operands[0]->shape.dimensions[0];
    check_unrolling(target, batch);
    value ***rows = graph_allocate(target, (size_t)batch, sizeof *rows);
    for (int64_t row = 0; row < batch; row++) {
        value **own = graph_allocate(target, plan->body->input_count, sizeof(value *));
        for (size_t index = 0; index < plan->body->input_count; index++) {
            own[index] = compose_pick(target, operands[index], 0, row);
        }
        rows[row] = unroll(plan, own);
    }
    /* The rows stack as the steps of a scan without states do. */
    const scan stacking = {plan->context};
    value **results = graph_allocate(target, plan->body->output_count, sizeof(value *));
    for (size_t index = 0; index < plan->body->output_count; index++) {
        results[index] = collect(&stacking, index, rows, batch);
    }
    return results;
}

static void lower_scan(lowering *context)
{
    const source_node *node = context->node;
    bool is_batched = node->version < FIRST_OPSET_WITH_UNBATCHED_SCAN;
    value **operands = lowering_inputs(context, is_batched);
    size_t count = node->input_count - is_batched;
    const source_graph *body = attribute_find(context, attribute_required(context, "body"))->graph;
    size_t scanned = (size_t)attribute_required_integer(context, "num_scan_inputs");
    REQUIRE(context->graph,
            body != NULL && body->input_count == count && scanned > 0 && scanned <= count &&
                body->output_count >= count - scanned && body->output_count >= node->output_count,
            "its body's inputs and outputs do not match its own");

    scan plan = {context, body, count - scanned,
                 is_batched ? "directions" : "scan_input_directions"};
    value **results = is_batched ? unroll_each_row(&plan, operands) : unroll(&plan, operands);
    for (size_t index = 0; index < node->output_count; index++) {
        lowering_set_output(context, index, results[index]);
    }
}

const onnx_operator onnx_control_operators[] = {
    {"If", lower_if},
    {"Loop", lower_loop},
    {"Scan", lower_scan},
    {NULL},
};
