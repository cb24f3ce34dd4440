/* Sequences and optionals within a graph.
 *
 * A sequence is a tensor: its members, stacked along a new first axis. So it passes through
 * branches, loops and stages as any value does. The value's note lists the members, which lets the
 * operators here use them directly, and the stack is dropped if nothing else reads it.
 *
 * Members of different shapes have no stack. They last only as long as the note, within a stage. */
#include "core/lowering/limits.h"
#include "core/lowering/onnx/operands.h"

#include <string.h>

/* Where there is no stack. That of an empty sequence has rank 1. */
#define RAGGED_SHAPE SHAPE(0, 0)

typedef struct member_list {
    size_t count;
    value **items;
} member_list;

static member_list new_list(graph *target, size_t count)
{
    check_unrolling(target, (int64_t)count);
    return (member_list){count, graph_allocate(target, count + 1, sizeof(value *))};
}

static value *stack(graph *target, member_list members)
{
    if (members.count == 0) {
        return emit_literal(target, TENON_F32, SHAPE(0), "");
    }
    for (size_t index = 1; index < members.count; index++) {
        if (!tenon_shape_equal(&members.items[index]->shape, &members.items[0]->shape)) {
            return emit_literal(target, TENON_F32, RAGGED_SHAPE, "");
        }
    }
    return compose_stack(target, members.items, members.count, 0);
}

static void give_sequence(lowering *context, member_list members)
{
    value *sequence = stack(context->graph, members);
    sequence->note =
        memcpy(graph_allocate(context->graph, 1, sizeof members), &members, sizeof members);
    lowering_result(context, sequence);
}

static member_list read_sequence(lowering *context)
{
    graph *target = context->graph;
    value *sequence = lowering_input(context, 0);
    if (sequence->note != NULL) {
        return *(const member_list *)sequence->note;
    }
    if (tenon_shape_equal(&sequence->shape, &RAGGED_SHAPE)) {
        graph_raise(target, TENON_UNSUPPORTED,
                    "a sequence of different shapes cannot pass a step that depends on data");
    }
    expect_rank(target, sequence, 1, TENON_MAX_RANK, "the sequence");
    member_list members = new_list(target, (size_t)sequence->shape.dimensions[0]);
    for (size_t index = 0; index < members.count; index++) {
        members.items[index] = compose_pick(target, sequence, 0, (int64_t)index);
    }
    return members;
}

/* One of `places`, given by an input that counts from the end when negative, or else the last. */
static size_t read_position(lowering *context, size_t input, size_t count, size_t places)
{
    int64_t given = input_integer(context, input, (int64_t)places - 1);
    int64_t position = given < 0 ? given + (int64_t)count : given;
    REQUIRE(context->graph, position >= 0 && position < (int64_t)places,
            "position %lld is outside a sequence of %zu", (long long)given, count);
    return (size_t)position;
}

static void lower_empty(lowering *context)
{
    give_sequence(context, new_list(context->graph, 0));
}

static void lower_construct(lowering *context)
{
    give_sequence(context, (member_list){context->node->input_count, lowering_inputs(context, 0)});
}

static void lower_length(lowering *context)
{
    lowering_result(context,
                    emit_integer(context->graph, TENON_I64, (int64_t)read_sequence(context).count));
}

static void lower_at(lowering *context)
{
    value *sequence = lowering_input(context, 0);
    value *position = lowering_input(context, 1);
    if (position->constant == NULL && sequence->bytes > 0) {
        position = emit_reshape(context->graph, position, SCALAR_SHAPE);
        lowering_result(context, emit_gather(context->graph, sequence, position, 0));
        return;
    }
    member_list members = read_sequence(context);
    lowering_result(context,
                    members.items[read_position(context, 1, members.count, members.count)]);
}

static void lower_insert(lowering *context)
{
    member_list old = read_sequence(context);
    size_t position = read_position(context, 2, old.count, old.count + 1);
    member_list members = new_list(context->graph, old.count + 1);
    for (size_t index = 0; index < old.count; index++) {
        members.items[index + (index >= position)] = old.items[index];
    }
    members.items[position] = lowering_input(context, 1);
    give_sequence(context, members);
}

static void lower_erase(lowering *context)
{
    member_list old = read_sequence(context);
    size_t position = read_position(context, 1, old.count, old.count);
    member_list members = new_list(context->graph, old.count - 1);
    for (size_t index = 0; index < members.count; index++) {
        members.items[index] = old.items[index + (index >= position)];
    }
    give_sequence(context, members);
}

/* The sizes of the pieces, given one by one or as the size of all but the last. */
static integer_list piece_sizes(lowering *context, const value *given, int64_t total)
{
    if (given != NULL && given->shape.rank > 0) {
        return known_integers(context, given);
    }
    int64_t size = given != NULL ? known_integer(context, given) : 1;
    REQUIRE(context->graph, size > 0, "a piece cannot have a size of %lld", (long long)size);
    int64_t count = total / size + (total % size != 0);
    check_unrolling(context->graph, count);
    int64_t *sizes = graph_allocate(context->graph, (size_t)count, sizeof *sizes);
    for (int64_t index = 0; index < count; index++) {
        sizes[index] = index + 1 < count ? size : total - index * size;
    }
    return (integer_list){(size_t)count, sizes};
}

static void lower_split(lowering *context)
{
    graph *target = context->graph;
    value *x = lowering_input(context, 0);
    const value *given = lowering_optional_input(context, 1);
    size_t axis = attribute_axis(context, x, 0);
    integer_list sizes = piece_sizes(context, given, x->shape.dimensions[axis]);
    bool keeps_axis = given != NULL || attribute_flag(context, "keepdims", true);
    member_list members = new_list(target, sizes.count);
    int64_t start = 0;
    for (size_t index = 0; index < sizes.count; index++) {
        value *piece = emit_slice(target, x, axis, start, sizes.items[index], 1);
        members.items[index] = keeps_axis ? piece : emit_squeeze(target, piece, axis);
        start += sizes.items[index];
    }
    REQUIRE(target, start == x->shape.dimensions[axis],
            "the sizes do not add up to the axis of %lld", (long long)x->shape.dimensions[axis]);
    give_sequence(context, members);
}

static void lower_concat(lowering *context)
{
    graph *target = context->graph;
    member_list members = read_sequence(context);
    REQUIRE(target, members.count > 0, "the sequence is empty");
    bool stacks = attribute_flag(context, "new_axis", false);
    size_t axis = lowering_axis(context, attribute_required_integer(context, "axis"),
                                members.items[0]->shape.rank + stacks);
    lowering_result(context, (stacks ? compose_stack : emit_concat)(target, members.items,
                                                                    members.count, axis));
}

/* An optional with a value is that value. The only empty one is an input that is left out. */
static void lower_has_element(lowering *context)
{
    bool has_element = lowering_optional_input(context, 0) != NULL;
    lowering_result(context, emit_integer(context->graph, TENON_BOOL, has_element));
}

static void lower_optional_element(lowering *context)
{
    value *element = lowering_optional_input(context, 0);
    if (element == NULL) {
        graph_raise(context->graph, TENON_UNSUPPORTED, "an empty optional is not supported");
    }
    lowering_result(context, element);
}

const onnx_operator onnx_sequence_operators[] = {
    {"ConcatFromSequence", lower_concat},
    {"Optional", lower_optional_element},
    {"OptionalGetElement", lower_optional_element},
    {"OptionalHasElement", lower_has_element},
    {"SequenceAt", lower_at},
    {"SequenceConstruct", lower_construct},
    {"SequenceEmpty", lower_empty},
    {"SequenceErase", lower_erase},
    {"SequenceInsert", lower_insert},
    {"SequenceLength", lower_length},
    {"SplitToSequence", lower_split},
    {NULL},
};
