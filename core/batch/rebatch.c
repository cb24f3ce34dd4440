/* The proof that a graph's rows are independent.
 *
 * A value "has rows at a span" when its flat elements are [outer, batch, span]. That outlasts any
 * reshape. The outputs demand it along their batch axes, and each node passes the demand back to
 * its inputs, or fails. The proof holds if every input ends up with its rows where they are. */
#include "core/batch/rows.h"
#include "core/graph/constant.h"
#include "core/graph/operators.h"

#include <string.h>

/* The span of a value that is the same for all rows. */
#define SHARED 0

typedef struct row_facts {
    bool follows_rows; /* it is computed from an input that has rows */
    bool is_demanded;
    int64_t span;
    value *rebuilt;
} row_facts;

typedef struct prover {
    graph *target;
    int64_t batch;
    int64_t rows;
    const graph_node *node; /* the one that is being looked at */
} prover;

/* Where the rows lie in a shape: along `axis`, each taking `unit` positions. */
typedef struct row_place {
    size_t axis;
    int64_t unit;
} row_place;

static _Noreturn void refuse(const prover *state)
{
    if (state->node == NULL) {
        graph_raise(state->target, TENON_UNSUPPORTED,
                    "the rows do not end up along the outputs' batch axes");
    }
    graph_raise(state->target, TENON_UNSUPPORTED,
                "the rows may depend on each other at node '%s' (%s)", state->node->name,
                operation_name(&state->node->operation));
}

static row_facts *facts_of(const prover *state, value *x)
{
    if (x->note == NULL) {
        x->note = graph_allocate(state->target, 1, sizeof(row_facts));
    }
    return x->note;
}

static int64_t stride_of(const tenon_shape *shape, size_t axis)
{
    return tenon_shape_product(shape, axis + 1, shape->rank);
}

static row_place locate(const prover *state, const tenon_shape *shape, int64_t span)
{
    for (size_t axis = 0; axis < shape->rank; axis++) {
        int64_t stride = stride_of(shape, axis);
        if (span % stride == 0 && shape->dimensions[axis] % (span / stride * state->batch) == 0) {
            return (row_place){axis, span / stride};
        }
    }
    refuse(state);
}

static tenon_shape rebatched_shape(const prover *state, tenon_shape shape, int64_t span)
{
    int64_t *dimension = &shape.dimensions[locate(state, &shape, span).axis];
    REQUIRE(state->target,
            !__builtin_mul_overflow(*dimension / state->batch, state->rows, dimension),
            "the batch is too large");
    return shape;
}

/* The span of the input whose `axis` lines up with the output's rows. */
static int64_t span_along(const prover *state, size_t index, size_t axis, row_place place)
{
    const value *input = state->node->inputs[index];
    int64_t length = input->shape.dimensions[axis];
    if (length == 1 && operator_broadcasts(state->node->operation.kind, index)) {
        return SHARED;
    }
    if (length != state->node->outputs[0]->shape.dimensions[place.axis]) {
        refuse(state);
    }
    return stride_of(&input->shape, axis) * place.unit;
}

/* A copy keeps a row to itself if no other axis, and no offset, steps into the next one. */
static int64_t span_of_copied(const prover *state, row_place place)
{
    const tenon_operation *copy = &state->node->operation;
    int64_t span = copy->as.copy.strides[place.axis] * place.unit;
    if (span == SHARED) {
        return SHARED;
    }
    int64_t period = span * state->batch;
    if (span < 0 || tenon_shape_elements(&state->node->inputs[0]->shape) % period != 0) {
        refuse(state);
    }
    int64_t lowest = copy->as.copy.offset % period;
    int64_t highest = lowest;
    for (size_t axis = 0; axis < copy->as.copy.shape.rank; axis++) {
        int64_t stride = copy->as.copy.strides[axis];
        int64_t length = axis == place.axis ? place.unit : copy->as.copy.shape.dimensions[axis];
        if (stride % period != 0) {
            *(stride < 0 ? &lowest : &highest) += stride * (length - 1);
        }
    }
    if (lowest < 0 || highest >= span) {
        refuse(state);
    }
    return span;
}

static int64_t span_of_gathered(const prover *state, size_t index, row_place place)
{
    size_t first = state->node->operation.as.along.axis;
    size_t end = first + state->node->inputs[1]->shape.rank;
    bool is_from_indices = place.axis >= first && place.axis < end;
    if (is_from_indices != (index == 1)) {
        return SHARED;
    }
    if (is_from_indices) {
        return span_along(state, index, place.axis - first, place);
    }
    size_t axis = place.axis < first ? place.axis : place.axis - end + first + 1;
    return span_along(state, index, axis, place);
}

/* The product's rows come from a alone, and its columns from b alone. */
static int64_t span_of_factor(const prover *state, size_t index, row_place place)
{
    size_t matrix = state->node->inputs[index]->shape.rank - 2;
    if (place.axis < matrix) {
        return span_along(state, index, place.axis, place);
    }
    if (place.axis != matrix + index) {
        return SHARED;
    }
    const tenon_operation *matmul = &state->node->operation;
    bool is_transposed = index == 0 ? matmul->as.matmul.transpose_a : matmul->as.matmul.transpose_b;
    return span_along(state, index, matrix + (index != is_transposed), place);
}

/* What the node needs of an input, to give rows at `span`. */
static int64_t span_of_input(const prover *state, size_t index, int64_t span)
{
    const graph_node *node = state->node;
    if (span == SHARED || node->operation.kind == TENON_OPERATOR_RESHAPE) {
        return span;
    }
    row_place place = locate(state, &node->outputs[0]->shape, span);
    switch (node->operation.kind) {
    case TENON_OPERATOR_COPY:
        return span_of_copied(state, place);
    case TENON_OPERATOR_GATHER:
        return span_of_gathered(state, index, place);
    case TENON_OPERATOR_MATMUL:
        return span_of_factor(state, index, place);
    case TENON_OPERATOR_CONV:
    case TENON_OPERATOR_CONV_TRANSPOSE:
    case TENON_OPERATOR_POOL:
    case TENON_OPERATOR_RESIZE:
        if (place.axis != 0) {
            refuse(state);
        }
        return index == 0 ? span_along(state, index, 0, place) : SHARED;
    default:
        if (operation_axes(node) >> place.axis & 1) {
            refuse(state);
        }
        return node->inputs[index]->shape.rank == 0 ? SHARED
                                                    : span_along(state, index, place.axis, place);
    }
}

/* A constant can meet any number of demands, so it is looked at when it is used. */
static void demand(const prover *state, value *x, int64_t span)
{
    if (x->constant != NULL) {
        return;
    }
    row_facts *facts = facts_of(state, x);
    if ((facts->is_demanded && facts->span != span) || (facts->follows_rows && span == SHARED)) {
        refuse(state);
    }
    facts->is_demanded = true;
    facts->span = span;
}

/* One span for all of the node's outputs. */
static int64_t span_of_outputs(const prover *state)
{
    const graph_node *node = state->node;
    size_t first = facts_of(state, node->outputs[0])->is_demanded ? 0 : node->output_count - 1;
    int64_t span = facts_of(state, node->outputs[first])->span;
    for (size_t index = 0; index < node->output_count; index++) {
        demand(state, node->outputs[index], span);
    }
    return span;
}

static void follow_rows(const prover *state, const graph_node *node)
{
    bool follows = false;
    for (size_t index = 0; index < node->input_count; index++) {
        follows |= node->inputs[index] && facts_of(state, node->inputs[index])->follows_rows;
    }
    for (size_t index = 0; index < node->output_count; index++) {
        facts_of(state, node->outputs[index])->follows_rows = follows;
    }
}

/* A constant with rows, such as a state of zeros, must have the same in each. */
static value *rebuild_constant(const prover *state, value *x, int64_t span)
{
    graph *target = state->target;
    tenon_shape shape = rebatched_shape(state, x->shape, span);
    int64_t outer = tenon_shape_elements(&x->shape) / (state->batch * span);
    size_t row_bytes = (size_t)span * tenon_element(x->type)->bytes;
    size_t block_bytes = row_bytes * (size_t)state->batch;
    const char *data = graph_data(target, x);
    for (const char *block = data; block < data + x->bytes; block += block_bytes) {
        if (memcmp(block, block + row_bytes, block_bytes - row_bytes) != 0) {
            refuse(state);
        }
    }
    value *rows = emit_reshape(target, x, SHAPE(outer, state->batch, span));
    rows =
        emit_expand(target, emit_slice(target, rows, 1, 0, 1, 1), SHAPE(outer, state->rows, span));
    return emit_reshape(target, rows, shape);
}

static value *rebuilt(const prover *state, value *x, int64_t span)
{
    if (span == SHARED) {
        return x;
    }
    return x->constant != NULL ? rebuild_constant(state, x, span) : facts_of(state, x)->rebuilt;
}

/* Steps over whole blocks of rows shrink or grow with the blocks. */
static void rebatch_copy(const prover *state, tenon_operation *copy, int64_t span)
{
    row_place place = locate(state, &copy->as.copy.shape, span);
    int64_t source_span = span_of_copied(state, place);
    copy->as.copy.shape = rebatched_shape(state, copy->as.copy.shape, span);
    if (source_span == SHARED) {
        return;
    }
    int64_t period = source_span * state->batch;
    int64_t offset = copy->as.copy.offset;
    copy->as.copy.offset = offset / period * source_span * state->rows + offset % period;
    for (size_t axis = 0; axis < copy->as.copy.shape.rank; axis++) {
        int64_t *stride = &copy->as.copy.strides[axis];
        if (*stride % period == 0) {
            *stride = *stride / state->batch * state->rows;
        }
    }
}

static void rebuild_node(const prover *state, graph_node *node)
{
    graph *target = state->target;
    int64_t span = span_of_outputs(state);
    if (span == SHARED) {
        graph_add_node(target, node);
        return;
    }
    target->origin = node->name;
    value **inputs = graph_allocate(target, node->input_count, sizeof *inputs);
    for (size_t index = 0; index < node->input_count; index++) {
        if (node->inputs[index] != NULL) {
            inputs[index] = rebuilt(state, node->inputs[index], span_of_input(state, index, span));
        }
    }
    tenon_operation operation = node->operation;
    if (operation.kind == TENON_OPERATOR_RESHAPE) {
        operation.as.reshape.shape = rebatched_shape(state, operation.as.reshape.shape, span);
    } else if (operation.kind == TENON_OPERATOR_COPY) {
        rebatch_copy(state, &operation, span);
    }
    value *outputs[MAX_NODE_OUTPUTS];
    emit_outputs(target, &operation, inputs, node->input_count, outputs);
    for (size_t index = 0; index < node->output_count; index++) {
        outputs[index]->name = node->outputs[index]->name;
        facts_of(state, node->outputs[index])->rebuilt = outputs[index];
    }
}

/* An input's rows are where they are, so its demand comes first and others must agree. */
static void rebuild_input(const prover *state, size_t port, size_t axis)
{
    value *input = state->target->inputs[port];
    demand(state, input, axis == NO_BATCH_AXIS ? SHARED : stride_of(&input->shape, axis));
    if (axis != NO_BATCH_AXIS) {
        row_facts *facts = facts_of(state, input);
        facts->follows_rows = input->constant == NULL;
        facts->rebuilt = rows_replace_input(state->target, port, axis, state->rows);
    }
}

static int64_t span_of_output(const prover *state, value *output, size_t *axis)
{
    const tenon_shape *shape = &output->shape;
    bool has_room =
        output->bytes > 0 && *axis < shape->rank && shape->dimensions[*axis] % state->batch == 0;
    /* What does not follow the inputs is taken to have rows only if it has exactly their number. */
    if (!facts_of(state, output)->follows_rows &&
        !(has_room && shape->dimensions[*axis] == state->batch)) {
        *axis = NO_BATCH_AXIS;
        return SHARED;
    }
    if (!has_room) {
        graph_raise(state->target, TENON_UNSUPPORTED,
                    "output '%s', of shape %s, depends on all rows", output->name,
                    shape_text(shape).text);
    }
    return stride_of(shape, *axis) * (shape->dimensions[*axis] / state->batch);
}

void rows_rebatch(graph *target, batch_axes axes, int64_t batch, int64_t rows)
{
    prover state = {target, batch, rows};
    node_list old = graph_take_nodes(target);
    for (size_t port = 0; port < target->input_count; port++) {
        rebuild_input(&state, port, axes.inputs[port]);
    }
    for (size_t index = 0; index < old.count; index++) {
        follow_rows(&state, old.nodes[index]);
    }

    int64_t *spans = graph_allocate(target, target->output_count, sizeof *spans);
    for (size_t port = 0; port < target->output_count; port++) {
        spans[port] = span_of_output(&state, target->outputs[port], &axes.outputs[port]);
        demand(&state, target->outputs[port], spans[port]);
    }
    for (size_t position = old.count; position-- > 0;) {
        state.node = old.nodes[position];
        int64_t span = span_of_outputs(&state);
        for (size_t index = 0; index < state.node->input_count; index++) {
            if (state.node->inputs[index] != NULL) {
                demand(&state, state.node->inputs[index], span_of_input(&state, index, span));
            }
        }
    }

    for (size_t position = 0; position < old.count; position++) {
        state.node = old.nodes[position];
        rebuild_node(&state, old.nodes[position]);
    }
    state.node = NULL;
    for (size_t port = 0; port < target->output_count; port++) {
        target->outputs[port] = rebuilt(&state, target->outputs[port], spans[port]);
    }
}
