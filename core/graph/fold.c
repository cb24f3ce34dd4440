#include "core/graph/fold.h"

#include "core/graph/constant.h"
#include "core/graph/operators/table.h"
#include "core/source/source.h"
#include "kernels/reference/reference.h"

#include <xxhash.h>

enum {
    /* Bounds the depth of recursion, and the work that shared recipes repeat. */
    MAX_RECIPE_STEPS = 64,
    /* A result larger than this and than its inputs is cheaper to compute in each run than to keep
     * for each shape. It also stops a small file from folding into an enormous tensor. */
    MAX_GROWN_ELEMENTS = 64 * 1024,
    /* A lookup or a product of weights alone, such as a table of position biases, is the same at
     * every shape and costly in each run. So it may grow this far. */
    MAX_TABLE_ELEMENTS = 1024 * 1024,
    /* A small result is computed at once if its inputs have no more than this. */
    MAX_EAGER_BYTES = 64 * 1024,
    /* With more multiply-adds, the reference kernels would take longer at each new length than a
     * device takes in many runs. */
    MAX_PRODUCTS_FOR_A_LENGTH = 256 * 1024
};

/* The totals over a node's constant inputs. */
typedef struct input_totals {
    uint64_t hash;
    int64_t elements;
    uint64_t bytes;
    uint64_t extra_bytes;
    size_t steps;
    bool all_at_hand;
    bool all_read_by_range;
    bool any_follows_length;
} input_totals;

static bool add_up_inputs(const graph_node *node, input_totals *sum)
{
    *sum = (input_totals){.steps = 1, .all_at_hand = true, .all_read_by_range = true};
    for (size_t index = 0; index < node->input_count; index++) {
        const value *input = node->inputs[index];
        if (input == NULL) {
            continue;
        }
        const constant *known = input->constant;
        if (known == NULL) {
            return false;
        }
        uint64_t identity[] = {index, input->type, known->id};
        sum->hash = XXH3_64bits_withSeed(identity, sizeof identity, sum->hash);
        sum->hash = XXH3_64bits_withSeed(&input->shape, sizeof input->shape, sum->hash);
        sum->elements += tenon_shape_elements(&input->shape);
        sum->bytes += input->bytes;
        sum->extra_bytes += known->extra_bytes;
        sum->steps += known->steps;
        sum->all_at_hand &= known->data != NULL;
        sum->all_read_by_range &= known->reads_by_range;
        const bool is_literal = known->stored == NULL && known->recipe == NULL;
        sum->any_follows_length |=
            known->follows_length || (is_literal && tenon_shape_elements(&input->shape) > 1);
    }
    return true;
}

static const void *data_of(graph *target, const value *input)
{
    return input->constant->data != NULL ? input->constant->data : graph_data(target, input);
}

static void fold_now(graph *target, const graph_node *node)
{
    const void **inputs = graph_allocate(target, node->input_count, sizeof *inputs);
    for (size_t index = 0; index < node->input_count; index++) {
        inputs[index] = node->inputs[index] ? data_of(target, node->inputs[index]) : NULL;
    }
    void *outputs[MAX_NODE_OUTPUTS] = {0};
    for (size_t index = 0; index < node->output_count; index++) {
        outputs[index] = graph_allocate(target, node->outputs[index]->bytes, 1);
    }
    constant_evaluate(target, node, inputs, outputs);
    for (size_t index = 0; index < MAX_NODE_OUTPUTS && outputs[index] != NULL; index++) {
        constant_attach_data(target, node->outputs[index], outputs[index]);
        node->outputs[index]->constant->folded_from = node;
    }
}

/* Elements that are widened from one 16-bit type still fit it after they have been moved. */
static tenon_element_type find_widened_from(const graph_node *node)
{
    tenon_operator kind = node->operation.kind;
    tenon_element_type source = node->inputs[0]->type;
    if (kind == TENON_OPERATOR_CAST && node->outputs[0]->type == TENON_F32) {
        return source == TENON_F16 || source == TENON_BF16 ? source : 0;
    }
    if (kind != TENON_OPERATOR_COPY && kind != TENON_OPERATOR_CONCAT) {
        return 0;
    }
    tenon_element_type type = node->inputs[0]->constant->widened_from;
    for (size_t index = 1; index < node->input_count; index++) {
        if (node->inputs[index]->constant->widened_from != type) {
            return 0;
        }
    }
    return type;
}

static bool takes_part(const graph_node *node)
{
    const tenon_operator kind = node->operation.kind;
    return (kind == TENON_OPERATOR_COPY || kind == TENON_OPERATOR_GATHER) &&
           node->outputs[0]->bytes < node->inputs[0]->bytes;
}

/* range_of_copy and range_of_gather return the source's first element that the node takes, or -1
 * unless it takes one contiguous range. */
static int64_t range_of_copy(const tenon_operation *copy)
{
    return shape_is_dense_at(&copy->as.copy.shape, copy->as.copy.strides) ? copy->as.copy.offset
                                                                          : -1;
}

static int64_t range_of_gather(graph *target, const graph_node *node)
{
    const tenon_shape *table = &node->inputs[0]->shape;
    const value *indices = node->inputs[1];
    const size_t axis = node->operation.as.along.axis;
    if (tenon_shape_product(table, 0, axis) != 1 || indices->bytes > MAX_EAGER_BYTES) {
        return -1;
    }
    const void *data = graph_data(target, indices);
    const int64_t count = tenon_shape_elements(&indices->shape);
    const int64_t first = reference_load_integer(indices->type, data, 0);
    bool is_range = first >= 0 && first <= table->dimensions[axis] - count;
    for (int64_t index = 1; is_range && index < count; index++) {
        is_range = reference_load_integer(indices->type, data, index) == first + index;
    }
    return is_range ? first * tenon_shape_product(table, axis + 1, table->rank) : -1;
}

/* A model takes the first rows of a long table for each length, and should not read all of it. A
 * probe is left alone, since reading the indices would count as a decision. */
static void find_range(graph *target, const graph_node *node)
{
    const value *source = node->inputs[0];
    if (target->is_probe || !takes_part(node) || !source->constant->reads_by_range) {
        return;
    }
    const int64_t first = node->operation.kind == TENON_OPERATOR_COPY
                              ? range_of_copy(&node->operation)
                              : range_of_gather(target, node);
    if (first >= 0) {
        constant *part = node->outputs[0]->constant;
        part->is_range = true;
        part->range_offset = (size_t)first * tenon_element(source->type)->bytes;
        part->reads_by_range = true;
        part->extra_bytes = source->constant->extra_bytes;
    }
}

static void fold_later(graph *target, const graph_node *node, const input_totals *sum)
{
    const value *first = node->outputs[0];
    bool may_read_by_range =
        operator_is_elementwise(node->operation.kind) && sum->all_read_by_range;
    uint64_t range_bytes = may_read_by_range ? constant_range_bytes(node) : 0;
    bool by_range = range_bytes > 0;
    uint64_t own_bytes = by_range ? range_bytes : sum->bytes + first->bytes * node->output_count;
    uint64_t hash = operation_hash(&node->operation, sum->hash);
    for (size_t index = 0; index < node->output_count; index++) {
        uint64_t id = XXH3_64bits_withSeed(&index, sizeof index, hash);
        constant *made = constant_attach(target, node->outputs[index], id);
        made->widened_from = find_widened_from(node);
        made->recipe = node;
        made->recipe_output = index;
        made->steps = sum->steps;
        made->reads_by_range = by_range;
        made->extra_bytes = sum->extra_bytes + own_bytes;
        made->follows_length = sum->any_follows_length || takes_part(node);
    }
    find_range(target, node);
}

static bool is_large_matmul(const graph_node *node)
{
    if (node->operation.kind != TENON_OPERATOR_MATMUL) {
        return false;
    }
    const tenon_shape *left = &node->inputs[0]->shape;
    const int64_t depth = left->dimensions[left->rank - 1 - node->operation.as.matmul.transpose_a];
    return (double)tenon_shape_elements(&node->outputs[0]->shape) * (double)depth >
           MAX_PRODUCTS_FOR_A_LENGTH;
}

static bool grows_too_far(const graph_node *node, const input_totals *sum)
{
    const tenon_operator kind = node->operation.kind;
    const bool is_table = (kind == TENON_OPERATOR_GATHER || kind == TENON_OPERATOR_MATMUL) &&
                          !sum->any_follows_length;
    const int64_t elements = tenon_shape_elements(&node->outputs[0]->shape);
    return elements > (is_table ? MAX_TABLE_ELEMENTS : MAX_GROWN_ELEMENTS) &&
           elements > sum->elements;
}

bool fold_node(graph *target, const graph_node *node)
{
    input_totals sum;
    value *result = node->outputs[0];
    if (!add_up_inputs(node, &sum)) {
        return false;
    }
    if (node->operation.kind == TENON_OPERATOR_RESHAPE) {
        result->constant = node->inputs[0]->constant;
        return true;
    }
    /* A long recipe of small tensors, such as a mask that is filled in part by part, starts anew.
     */
    const bool ends_recipe = sum.steps > MAX_RECIPE_STEPS && result->bytes <= MAX_EAGER_BYTES &&
                             sum.extra_bytes <= (uint64_t)MAX_RECIPE_STEPS * MAX_EAGER_BYTES;
    if (sum.bytes <= MAX_EAGER_BYTES &&
        (ends_recipe || (sum.all_at_hand && result->bytes <= SMALL_TENSOR_BYTES))) {
        fold_now(target, node);
        return true;
    }
    if (sum.steps > MAX_RECIPE_STEPS || grows_too_far(node, &sum)) {
        return false;
    }
    if (target->has_open_shapes && sum.any_follows_length && is_large_matmul(node)) {
        return false;
    }
    fold_later(target, node, &sum);
    return true;
}
