#include "core/passes/attention_scores.h"

#include "core/passes/match.h"

#include <math.h>

/* Exporters put no more nodes than this between the product and the softmax. */
#define MAX_STEPS 10

bool have_same_matrices(const value *a, const value *b)
{
    size_t rank = a->shape.rank;
    size_t other_rank = b->shape.rank;
    return rank >= 2 && other_rank >= 2 &&
           tenon_shape_elements(&a->shape) == tenon_shape_elements(&b->shape) &&
           a->shape.dimensions[rank - 1] == b->shape.dimensions[other_rank - 1] &&
           a->shape.dimensions[rank - 2] == b->shape.dimensions[other_rank - 2];
}

static bool is_fill(graph *target, const value *candidate)
{
    double number;
    return candidate->type == TENON_F32 && match_scalar(target, candidate, &number) &&
           number < LARGEST_FILL;
}

/* Returns whether the node does no more to its input than scale it, add to it, hide parts of it or
 * stack its matrices anew. */
static bool is_step_from(graph *target, const graph_node *node, size_t input)
{
    const value *result = node->outputs[0];
    double factor;
    if (!have_same_matrices(node->inputs[input], result)) {
        return false;
    }
    if (node->operation.kind == TENON_OPERATOR_SELECT) {
        return input > 0 && is_fill(target, node->inputs[input == 1 ? 2 : 1]);
    }
    if (match_binary(result, TENON_BINARY_MAXIMUM)) {
        return is_fill(target, node->inputs[!input]);
    }
    if (match_binary(result, TENON_BINARY_MULTIPLY) ||
        (input == 0 && match_binary(result, TENON_BINARY_DIVIDE))) {
        return match_scalar(target, node->inputs[!input], &factor);
    }
    return node->operation.kind == TENON_OPERATOR_RESHAPE || match_binary(result, TENON_BINARY_ADD);
}

/* Returns a mask that broadcasts to the result of a reshape, as it did to the input. */
static value *reshape_mask(graph *target, value *mask, const graph_node *reshape)
{
    const tenon_shape *own = &mask->shape;
    tenon_shape from = reshape->inputs[0]->shape;
    tenon_shape to = reshape->outputs[0]->shape;
    if (tenon_shape_product(own, 0, own->rank - 2) == 1) {
        tenon_shape matrix = SHAPE(own->dimensions[own->rank - 2], own->dimensions[own->rank - 1]);
        return emit_raise_rank(target, emit_reshape(target, mask, matrix), to.rank);
    }
    for (size_t back = 1; back <= 2; back++) {
        from.dimensions[from.rank - back] = own->dimensions[own->rank - back];
        to.dimensions[to.rank - back] = own->dimensions[own->rank - back];
    }
    return emit_reshape(target, emit_expand(target, mask, from), to);
}

/* Takes a step from one of a node's inputs, which `found` describes, to its result. */
static void take_step(graph *target, const graph_node *node, size_t input, attention_scores *found)
{
    value *result = node->outputs[0];
    if (node->operation.kind == TENON_OPERATOR_RESHAPE) {
        found->mask = found->mask != NULL ? reshape_mask(target, found->mask, node) : NULL;
        return;
    }
    bool adds = match_binary(result, TENON_BINARY_ADD) != NULL;
    found->has_fills |= node->operation.kind == TENON_OPERATOR_SELECT ||
                        match_binary(result, TENON_BINARY_MAXIMUM) != NULL;
    bool divides = match_binary(result, TENON_BINARY_DIVIDE) != NULL;
    double factor;
    if ((divides || match_binary(result, TENON_BINARY_MULTIPLY)) &&
        match_scalar(target, node->inputs[!input], &factor)) {
        found->scale *= divides ? 1 / factor : factor;
    } else if (found->mask == NULL && !adds) {
        found->mask =
            emit_raise_rank(target, emit_scalar(target, result->type, 0), result->shape.rank);
    }
    if (found->mask == NULL) {
        found->mask = adds ? node->inputs[!input] : NULL;
        return;
    }
    /* The mask now goes the way that the scores went. */
    value *inputs[3] = {0};
    for (size_t index = 0; index < node->input_count; index++) {
        inputs[index] = index == input ? found->mask : node->inputs[index];
    }
    found->mask = emit(target, &node->operation, inputs, node->input_count);
}

static float largest_magnitude(graph *target, const value *scales)
{
    const float *numbers = graph_data(target, scales);
    float largest = 0;
    for (int64_t index = 0; index < tenon_shape_elements(&scales->shape); index++) {
        largest = fmaxf(largest, fabsf(numbers[index]));
    }
    return largest;
}

/* Cosine attention multiplies the product by a learned number for each head. The largest of them
 * becomes the common scale, so that a query of f16 cannot overflow when it takes the rest. */
static bool match_head_scales(graph *target, const value *scores, attention_scores *found)
{
    const graph_node *multiply = match_binary(scores, TENON_BINARY_MULTIPLY);
    if (multiply == NULL || scores->type != TENON_F32) {
        return false;
    }
    const size_t side = multiply->inputs[0]->constant != NULL;
    const value *unscaled = multiply->inputs[side];
    value *scales = multiply->inputs[!side];
    const graph_node *product = match_operator(unscaled, TENON_OPERATOR_MATMUL);
    const size_t rank = scales->shape.rank;
    if (product == NULL || product->operation.as.matmul.transpose_a || unscaled->uses != 1 ||
        !tenon_shape_equal(&unscaled->shape, &scores->shape) || scales->constant == NULL ||
        tenon_shape_product(&scales->shape, rank - 2, rank) != 1) {
        return false;
    }
    const float largest = largest_magnitude(target, scales);
    if (!isnormal(largest)) {
        return false;
    }
    value *divisor = emit_scalar(target, TENON_F32, largest);
    scales = emit_binary(target, TENON_BINARY_DIVIDE, scales, divisor);
    *found = (attention_scores){product, largest, .head_scales = scales};
    return true;
}

static bool match_within(graph *target, value *scores, int steps, attention_scores *found)
{
    const graph_node *node = scores->producer;
    if (node == NULL || scores->uses != 1 || steps == 0) {
        return false;
    }
    if (node->operation.kind == TENON_OPERATOR_MATMUL) {
        *found = (attention_scores){node, 1};
        return !node->operation.as.matmul.transpose_a;
    }
    for (size_t input = 0; input < node->input_count && input < 3; input++) {
        if (node->inputs[input] != NULL && is_step_from(target, node, input) &&
            match_within(target, node->inputs[input], steps - 1, found)) {
            take_step(target, node, input, found);
            return true;
        }
    }
    return match_head_scales(target, scores, found);
}

bool match_attention_scores(graph *target, value *scores, attention_scores *found)
{
    return match_within(target, scores, MAX_STEPS, found);
}
