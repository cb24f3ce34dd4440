/* Pooling and resizing. Each work item computes one element, in the order of the output's memory.
 * With channels last, neighboring work items thus read neighboring channels of the same taps. */
#include "common/number.cl"

/* A range holds the taps from `first` up to `end` along one axis of a window. */
typedef struct tap_range {
    int first;
    int end;
} tap_range;

/* Returns the taps whose coordinates are from `low` up to `high`. */
INLINE tap_range taps_between(const gpu_window *window, int axis, int origin, int low, int high)
{
    const int step = window->dilations[axis];
    const tap_range range = {(max(low - origin, 0) + step - 1) / step,
                             min((high - origin + step - 1) / step, window->sizes[axis].value)};
    return range;
}

KERNEL pool(pool_parameters p, MEMORY, tensor_list tensors)
{
    enum { output, input };
    if (get_global_id(0) >= p.space.outer_count) {
        return;
    }
    const offsets at = locate_outer(&p.space, get_global_id(0));
    const int3 origin = window_origin(&p.window, at);
    const int origins[GPU_SPATIAL_RANK] = {origin.x, origin.y, origin.z};
    tap_range taps[GPU_SPATIAL_RANK];
    number count = 1;
    UNROLL
    for (int axis = 0; axis < GPU_SPATIAL_RANK; axis++) {
        taps[axis] = taps_between(&p.window, axis, origins[axis], 0, p.window.input_sizes[axis]);
        tap_range counted = taps[axis];
        if (p.function == TENON_POOL_AVERAGE_PADDED) {
            counted =
                taps_between(&p.window, axis, origins[axis], origins[axis], p.padded_ends[axis]);
        }
        count *= counted.end - counted.first;
    }

    const bool is_maximum = p.function == TENON_POOL_MAXIMUM;
    const int3 dilations =
        (int3)(p.window.dilations[0], p.window.dilations[1], p.window.dilations[2]);
    number result = is_maximum ? lowest(p.type) : 0;
    for (int deep = taps[0].first; deep < taps[0].end; deep++) {
        for (int down = taps[1].first; down < taps[1].end; down++) {
            for (int across = taps[2].first; across < taps[2].end; across++) {
                const int3 point = origin + (int3)(deep, down, across) * dilations;
                const number value = load(p.type, START(input),
                                          at.of[WINDOW_INPUT] + point_offset(&p.window, point));
                result = is_maximum ? binary(TENON_BINARY_MAXIMUM, p.type, result, value)
                                    : result + value;
            }
        }
    }
    store(p.output_type, START(output), at.of[WINDOW_OUTPUT], is_maximum ? result : result / count);
}

/* The four tables are dense. */
KERNEL resize(resize_parameters p, MEMORY, tensor_list tensors)
{
    enum { output, input, rows, row_weights, columns, column_weights };
    if (get_global_id(0) >= p.space.outer_count) {
        return;
    }
    const offsets at = locate_outer(&p.space, get_global_id(0));
    const int3 origin = window_origin(&p.window, at);
    number sum = 0;
    for (int down = origin.y; down < origin.y + p.window.sizes[1].value; down++) {
        const number row_weight = load_float(TENON_F32, START(row_weights), down);
        for (int across = origin.z; across < origin.z + p.window.sizes[2].value; across++) {
            const number column_weight = load_float(TENON_F32, START(column_weights), across);
            if (row_weight != 0 && column_weight != 0) {
                const int3 point = (int3)(0, load_long(TENON_I32, START(rows), down),
                                          load_long(TENON_I32, START(columns), across));
                const int source = at.of[WINDOW_INPUT] + point_offset(&p.window, point);
                sum += row_weight * column_weight * load(p.type, START(input), source);
            }
        }
    }
    store(p.type, START(output), at.of[WINDOW_OUTPUT], sum);
}
