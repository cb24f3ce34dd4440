/* Gathering and padding. Each work item moves one element, in the order of the output's memory. */
#include "common/number.cl"

/* The space's offset into the input leaves out the axis that is indexed. */
KERNEL gather(gather_parameters p, MEMORY, tensor_list tensors)
{
    enum { output, input, indices, fault };
    if (get_global_id(0) >= p.space.outer_count) {
        return;
    }
    const offsets at = locate_outer(&p.space, get_global_id(0));
    const int index = read_index(&p.indexing, START(indices), at.of[GATHER_INDICES], START(fault));
    number value = 0;
    if (index >= 0) {
        value = load(p.type, START(input), at.of[GATHER_INPUT] + index * p.indexing.axis_stride);
    }
    store(p.type, START(output), at.of[GATHER_OUTPUT], value);
}

/* Returns the coordinate whose value a coordinate outside the axis takes. */
INLINE int fold_into_axis(int mode, int coordinate, int size)
{
    if (mode == TENON_PAD_WRAP) {
        return coordinate < 0 ? size - 1 - (-coordinate - 1) % size : coordinate % size;
    }
    if (mode == TENON_PAD_REFLECT && size > 1) {
        const uint period = 2u * (size - 1);
        const uint phase = abs(coordinate) % period;
        return min(phase, period - phase);
    }
    return coordinate < 0 ? 0 : size - 1;
}

KERNEL pad(pad_parameters p, MEMORY, tensor_list tensors)
{
    enum { output, input, fill };
    if (get_global_id(0) >= p.count) {
        return;
    }
    int index = get_global_id(0);
    int source = 0;
    int target = 0;
    bool is_padding = false;
    UNROLL
    for (int position = 0; position < GPU_MAX_RANK; position++) {
        if (position >= p.rank) {
            break;
        }
        const pad_axis axis = p.axes[position];
        int coordinate = take_digit(&index, axis.size);
        target += coordinate * axis.output_stride;
        coordinate -= axis.before;
        if ((uint)coordinate >= (uint)axis.input_size) {
            is_padding = true;
            coordinate = fold_into_axis(p.mode, coordinate, axis.input_size);
        }
        source += coordinate * axis.input_stride;
    }
    number value = 0;
    if (!is_padding || p.mode != TENON_PAD_FILL) {
        value = load(p.type, START(input), source);
    } else if (IS_PRESENT(fill)) {
        value = load(p.type, START(fill), 0);
    }
    store(p.type, START(output), target, value);
}

/* The space covers the update. The position is clamped, so that no value of it leaves the cache. */
KERNEL update_slice(update_slice_parameters p, MEMORY, tensor_list tensors)
{
    enum { cache, update, position };
    if (get_global_id(0) >= p.space.outer_count) {
        return;
    }
    const offsets at = locate_outer(&p.space, get_global_id(0));
    const int first = clamp(*(global const long *)START(position), 0L, (long)p.last_position);
    store(p.cache_type, START(cache), at.of[UPDATE_CACHE] + first * p.axis_stride,
          load(p.update_type, START(update), at.of[UPDATE_SOURCE]));
}
