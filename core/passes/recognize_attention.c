/* Matches matmul(softmax(scale * matmul(query, transposed key) + mask), value). The scale may be on
 * the query, the key or the scores. Where selects hide the keys past a length, as they do in a
 * cache that is padded, the attention takes that length. */
#include "core/graph/operators/table.h"
#include "core/passes/attention_scores.h"
#include "core/passes/match.h"
#include "core/passes/rules.h"

#include <math.h>
#include <string.h>

/* No exporter has more steps than this on the paths from the projections to their attention. */
#define MAX_PROJECTION_STEPS 128

/* Returns the x in where(isnan(x), 0, x), with which PyTorch guards rows that are wholly masked. */
static value *match_guard(graph *target, const value *guarded)
{
    const graph_node *select = match_operator(guarded, TENON_OPERATOR_SELECT);
    double fill;
    if (select == NULL || !match_scalar(target, select->inputs[1], &fill) || fill != 0) {
        return NULL;
    }
    value *x = select->inputs[2];
    const graph_node *test =
        match_binary(match_unary(select->inputs[0], TENON_UNARY_NOT), TENON_BINARY_EQUAL);
    return test != NULL && test->inputs[0] == x && test->inputs[1] == x && x->uses == 3 ? x : NULL;
}

static bool counts_along(graph *target, const value *positions, size_t axis, int64_t length)
{
    bool counts = positions->constant != NULL && positions->type == TENON_I64 &&
                  positions->shape.dimensions[axis] == length &&
                  tenon_shape_elements(&positions->shape) == length;
    const int64_t *numbers = counts ? graph_data(target, positions) : NULL;
    for (int64_t index = 0; counts && index < length; index++) {
        counts = numbers[index] == index;
    }
    return counts;
}

/* Matches select(positions along the axis < length, x, fill), for a length of rank 0. Returns that
 * length and replaces `cut` with x, or returns NULL. */
static value *match_cut(graph *target, value **cut, size_t axis, double fill)
{
    const graph_node *select = match_operator(*cut, TENON_OPERATOR_SELECT);
    const graph_node *less = select ? match_binary(select->inputs[0], TENON_BINARY_LESS) : NULL;
    double number;
    if (less == NULL || (*cut)->uses != 1 || !match_scalar(target, select->inputs[2], &number) ||
        number != fill || !tenon_shape_equal(&select->inputs[1]->shape, &(*cut)->shape) ||
        beneath_reshape(less->inputs[1])->shape.rank != 0 ||
        !counts_along(target, less->inputs[0], axis, (*cut)->shape.dimensions[axis])) {
        return NULL;
    }
    *cut = select->inputs[1];
    return beneath_reshape(less->inputs[1]);
}

/* What a product of weights and values is made of. */
typedef struct attention_parts {
    value *logits;
    value *values;
    value *length; /* NULL unless the keys are padded */
    bool is_guarded;
    bool has_f16_factors;
} attention_parts;

static bool match_softmax(graph *target, const graph_node *product, attention_parts *parts)
{
    size_t last = product->outputs[0]->shape.rank - 1;
    value *weights = product->inputs[0];
    *parts = (attention_parts){.values = product->inputs[1]};
    parts->length = weights->type == TENON_F32 ? match_cut(target, &weights, last, 0) : NULL;
    if (weights->uses == 1 && have_same_matrices(beneath_reshape(weights), weights)) {
        weights = beneath_reshape(weights);
    }
    const value *unguarded = match_guard(target, weights);
    const graph_node *softmax =
        match_operator(unguarded ? unguarded : weights, TENON_OPERATOR_SOFTMAX);
    size_t rank = weights->shape.rank;
    if (softmax == NULL || softmax->operation.as.softmax.axis != rank - 1 ||
        softmax->operation.as.softmax.logarithm || weights->uses != 1 || rank < 3) {
        return false;
    }
    parts->logits = softmax->inputs[0];
    parts->is_guarded = unguarded != NULL;
    return parts->length == NULL ||
           (match_cut(target, &parts->logits, rank - 1, -INFINITY) == parts->length &&
            match_cut(target, &parts->values, last - 1, 0) == parts->length);
}

static int64_t count_matrices(const value *x)
{
    return tenon_shape_product(&x->shape, 0, x->shape.rank - 2);
}

/* The heads are the last axis before the matrices, unless that is the only one. All the axes before
 * them, such as those of windows, are the batch. */
static size_t count_batch_axes(const value *logits)
{
    return logits->shape.rank == 3 ? 1 : logits->shape.rank - 3;
}

/* Returns a stack of matrices of the logits' rank as [batch, heads, rows, columns]. */
static tenon_shape shape_with_heads(const value *x)
{
    const tenon_shape *shape = &x->shape;
    const size_t split = count_batch_axes(x);
    const size_t rows = shape->rank - 2;
    return SHAPE(tenon_shape_product(shape, 0, split), tenon_shape_product(shape, split, rows),
                 shape->dimensions[rows], shape->dimensions[rows + 1]);
}

/* A mask has the logits' rank. One that varies along any of the batch's axes is repeated along the
 * others. */
static value *mask_with_heads(graph *target, value *mask, const value *logits)
{
    if (mask == NULL || mask->shape.rank == 4) {
        return mask;
    }
    const size_t batch_axes = count_batch_axes(logits);
    tenon_shape whole = mask->shape;
    if (tenon_shape_product(&whole, 0, batch_axes) > 1) {
        memcpy(whole.dimensions, logits->shape.dimensions, batch_axes * sizeof *whole.dimensions);
    }
    mask = emit_expand(target, mask, whole);
    return emit_reshape(target, mask, shape_with_heads(mask));
}

/* Returns a factor of a product with the batch and the heads of the logits, or with one head that
 * all share. Returns NULL if it broadcasts in any other way. */
static value *as_heads(graph *target, value *x, const graph_node *product, const value *logits)
{
    const tenon_shape stack = shape_with_heads(logits);
    const int64_t *size = stack.dimensions;
    const int64_t *matrix = x->shape.dimensions + x->shape.rank - 2;
    if (count_matrices(product->outputs[0]) != count_matrices(logits)) {
        return NULL;
    }
    if (count_matrices(x) == count_matrices(logits)) {
        return emit_reshape(target, x, SHAPE(size[0], size[1], matrix[0], matrix[1]));
    }
    const size_t rank = x->shape.rank;
    bool is_shared = rank >= 4 && x->type == TENON_F32 && count_matrices(x) == size[0] &&
                     x->shape.dimensions[rank - 3] == 1 &&
                     product->outputs[0]->shape.dimensions[rank - 3] == size[1];
    return is_shared ? emit_reshape(target, x, SHAPE(size[0], 1, matrix[0], matrix[1])) : NULL;
}

static value *emit_attention(graph *target, value **inputs, double scale,
                             const attention_parts *parts)
{
    const int64_t *size = inputs[TENON_ATTENTION_QUERY]->shape.dimensions;
    tenon_operation *plain = OPERATION(ATTENTION, .attention = {(float)scale, parts->is_guarded});
    plain->has_f16_factors = parts->has_f16_factors;
    if (parts->length == NULL && inputs[TENON_ATTENTION_KEY]->shape.dimensions[1] == size[1]) {
        return emit(target, plain, inputs, TENON_ATTENTION_MASK + 1);
    }
    const tenon_operation grouped = attention_as_grouped(plain);
    inputs[TENON_ATTENTION_LENGTHS] =
        parts->length != NULL ? emit_expand(target, parts->length, SHAPE(size[0])) : NULL;
    return emit(target, &grouped, inputs, TENON_ATTENTION_LENGTHS + 1);
}

/* Tells whether a node's result is finite if its inputs are, short of an overflow. */
static bool keeps_finite(const graph_node *node)
{
    const value *result = node->outputs[0];
    switch (node->operation.kind) {
    case TENON_OPERATOR_RESHAPE:
    case TENON_OPERATOR_COPY:
    case TENON_OPERATOR_CONCAT:
    case TENON_OPERATOR_ROTARY:
        return true;
    case TENON_OPERATOR_NORMALIZE:
        return node->operation.as.normalize.epsilon > 0;
    default:
        return match_binary(result, TENON_BINARY_ADD) ||
               match_binary(result, TENON_BINARY_SUBTRACT) ||
               match_binary(result, TENON_BINARY_MULTIPLY) ||
               (match_binary(result, TENON_BINARY_DIVIDE) && node->inputs[1]->constant != NULL) ||
               match_unary(result, TENON_UNARY_NEGATE);
    }
}

typedef struct token_search {
    const value *tokens; /* NULL until the first projection is found */
    int steps_left;
} token_search;

/* Tells whether x is made only of constants and of projections of the search's tokens. */
static bool is_projection(const value *x, token_search *search)
{
    const graph_node *node = x->producer;
    if (node == NULL || search->steps_left == 0) {
        return false;
    }
    search->steps_left--;
    if (node->operation.kind == TENON_OPERATOR_MATMUL) {
        const value *tokens = beneath_reshape(node->inputs[0]);
        search->tokens = search->tokens != NULL ? search->tokens : tokens;
        return node->inputs[1]->constant != NULL && tokens == search->tokens;
    }
    bool holds = keeps_finite(node);
    for (size_t index = 0; holds && index < node->input_count; index++) {
        const value *input = node->inputs[index];
        holds = input == NULL || input->constant != NULL || is_projection(input, search);
    }
    return holds;
}

static bool is_self_attention(const graph_node *product, const value *values)
{
    token_search search = {.steps_left = MAX_PROJECTION_STEPS};
    return is_projection(values, &search) && is_projection(product->inputs[0], &search) &&
           is_projection(product->inputs[1], &search);
}

/* A fill hides a score that is NaN or infinite, and a mask does not. In self-attention, short of an
 * overflow, such a score comes from a token whose value is not finite either. That value spoils the
 * result in both ways, since zero times it is NaN. A padded attention that is not recognized costs
 * its whole capacity for each token, so its fills are worth taking too. */
static bool match_scores(graph *target, const attention_parts *parts, attention_scores *scores)
{
    return match_attention_scores(target, parts->logits, scores) &&
           (!scores->has_fills || parts->length != NULL ||
            is_self_attention(scores->product, parts->values));
}

value *recognize_attention(graph *target, graph_node *node)
{
    const value *result = node->outputs[0];
    attention_parts parts;
    attention_scores scores;
    if (node->operation.kind != TENON_OPERATOR_MATMUL || node->operation.as.matmul.transpose_a ||
        node->operation.as.matmul.transpose_b || !match_softmax(target, node, &parts) ||
        !match_scores(target, &parts, &scores)) {
        return NULL;
    }
    const graph_node *product = scores.product;
    parts.has_f16_factors = product->operation.has_f16_factors && node->operation.has_f16_factors;
    value *query = match_scaled(target, product->inputs[0], &scores.scale);
    if (scores.head_scales != NULL) {
        query = emit_binary(target, TENON_BINARY_MULTIPLY, query, scores.head_scales);
    }
    value *key = match_scaled(target, product->inputs[1], &scores.scale);
    if (!product->operation.as.matmul.transpose_b) {
        key = emit_swap_axes(target, key, key->shape.rank - 2, key->shape.rank - 1);
    }
    bool is_query_whole = count_matrices(query) == count_matrices(parts.logits);
    query = is_query_whole ? as_heads(target, query, product, parts.logits) : NULL;
    key = as_heads(target, key, product, parts.logits);
    value *values = as_heads(target, parts.values, node, parts.logits);
    if (query == NULL || key == NULL || values == NULL ||
        key->shape.dimensions[1] != values->shape.dimensions[1] || !isnormal((float)scores.scale) ||
        !fits_attribute(scores.scale, result->type)) {
        return NULL;
    }
    value *inputs[] = {query, key, values, mask_with_heads(target, scores.mask, parts.logits),
                       NULL};
    return emit_reshape(target, emit_attention(target, inputs, scores.scale, &parts),
                        result->shape);
}
