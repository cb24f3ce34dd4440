/* The blocks of YOLO and other cross-stage networks split a tensor, and later concatenate all of
 * its parts again with some new ones. A device can write the whole tensor straight into that
 * concatenation, but must copy parts. */
#include "core/passes/match.h"
#include "core/passes/rules.h"

/* Returns whether `part` is the slice of `whole` that begins at `first` along the axis. */
static bool is_slice_at(const value *part, const value *whole, size_t axis, int64_t first)
{
    const graph_node *copy = match_operator(part, TENON_OPERATOR_COPY);
    if (copy == NULL || copy->inputs[0] != whole || whole->shape.rank != part->shape.rank) {
        return false;
    }
    int64_t dense[TENON_MAX_RANK];
    shape_strides(&whole->shape, dense);
    bool is_slice = copy->operation.as.copy.offset == first * dense[axis];
    for (size_t each = 0; each < part->shape.rank; each++) {
        const int64_t size = part->shape.dimensions[each];
        is_slice &= size == 1 || copy->operation.as.copy.strides[each] == dense[each];
        is_slice &= each == axis || size == whole->shape.dimensions[each];
    }
    return is_slice;
}

/* Returns how many of the first parts make up the whole of one value, or 0. */
static size_t count_slices(value *const *parts, size_t count, size_t axis)
{
    const graph_node *copy = match_operator(parts[0], TENON_OPERATOR_COPY);
    int64_t covered = 0;
    for (size_t index = 0; copy != NULL && index < count; index++) {
        if (!is_slice_at(parts[index], copy->inputs[0], axis, covered)) {
            return 0;
        }
        covered += parts[index]->shape.dimensions[axis];
        if (covered == copy->inputs[0]->shape.dimensions[axis]) {
            return index + 1;
        }
    }
    return 0;
}

value *rejoin_slices(graph *target, graph_node *node)
{
    if (node->operation.kind != TENON_OPERATOR_CONCAT) {
        return NULL;
    }
    const size_t axis = node->operation.as.along.axis;
    value **inputs = graph_allocate(target, node->input_count, sizeof *inputs);
    size_t count = 0;
    for (size_t index = 0; index < node->input_count;) {
        value *part = node->inputs[index];
        const size_t slices = count_slices(node->inputs + index, node->input_count - index, axis);
        inputs[count++] = slices > 0 ? part->producer->inputs[0] : part;
        index += slices > 0 ? slices : 1;
    }
    return count < node->input_count ? emit_concat(target, inputs, count, axis) : NULL;
}
