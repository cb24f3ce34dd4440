/* ROI align. Each work item computes one element, in the order of the output's memory. The three
 * coordinates of the window's origin count the regions, the output's rows and its columns. */
#include "common/number.cl"

/* A side describes a region's cells along one axis. */
typedef struct region_side {
    number start;
    number cell;
    int samples; /* Each cell has this many, or -1 if the region is not valid. */
} region_side;

INLINE region_side measure_side(const roi_align_parameters *p, global const char *regions,
                                int corner, int cells)
{
    const number start = load(p->type, regions, corner) * p->scale;
    const number length =
        (load(p->type, regions, corner + 2) - load(p->type, regions, corner)) * p->scale;
    region_side side = {p->half_pixel ? start - 0.5f : start,
                        (p->half_pixel ? length : fmax(length, (number)1)) / cells, p->samples};
    if (!isfinite(length) || (p->samples == 0 && side.cell > ROI_ALIGN_LONGEST_CELL)) {
        side.samples = -1;
    } else if (p->samples == 0) {
        side.samples = ceil(fmax((float)side.cell, 0.0f));
    }
    return side;
}

/* The neighbors are the two pixels on either side of a sample, along one axis. */
typedef struct neighbors {
    bool is_inside; /* The sample is no more than one pixel outside the image. */
    int low;
    int high;
    number fraction;
} neighbors;

INLINE neighbors find_neighbors(region_side side, int cell, int sample, int length)
{
    const number position =
        side.start + (cell + (sample + (number)0.5f) / side.samples) * side.cell;
    const number nearest = clamp(position, (number)0, (number)(length - 1));
    const int low = min((int)nearest, length - 1);
    const neighbors pair = {position >= -1 && position <= length, low, min(low + 1, length - 1),
                            nearest - low};
    return pair;
}

INLINE number combine(const roi_align_parameters *p, number so_far, number term)
{
    return p->maximum ? binary(TENON_BINARY_MAXIMUM, p->type, so_far, term) : so_far + term;
}

INLINE number blend_corners(const roi_align_parameters *p, global const char *input, int plane,
                            neighbors rows, neighbors columns)
{
    number result = p->maximum ? -INFINITY : 0;
    for (int corner = 0; corner < 4; corner++) {
        const bool is_lower = corner & 2;
        const bool is_right = corner & 1;
        const int3 point =
            (int3)(0, is_lower ? rows.high : rows.low, is_right ? columns.high : columns.low);
        const number weight = (is_lower ? rows.fraction : 1 - rows.fraction) *
                              (is_right ? columns.fraction : 1 - columns.fraction);
        const number term = weight * load(p->type, input, plane + point_offset(&p->window, point));
        result = combine(p, result, term);
    }
    return result;
}

INLINE number pool_cell(const roi_align_parameters *p, global const char *input, int plane,
                        int3 cell, region_side down, region_side across)
{
    number result = p->maximum ? -INFINITY : 0;
    for (int i = 0; i < down.samples; i++) {
        const neighbors rows = find_neighbors(down, cell.y, i, p->window.input_sizes[1]);
        for (int j = 0; j < across.samples; j++) {
            const neighbors columns = find_neighbors(across, cell.z, j, p->window.input_sizes[2]);
            const number sample = rows.is_inside && columns.is_inside
                                      ? blend_corners(p, input, plane, rows, columns)
                                      : 0;
            result = combine(p, result, sample);
        }
    }
    return p->maximum ? result : result / down.samples / across.samples;
}

/* The buffers of the regions and of their images' indices are dense. */
KERNEL roi_align(roi_align_parameters p, MEMORY, tensor_list tensors)
{
    enum { output, input, regions, indices, fault };
    if (get_global_id(0) >= p.space.outer_count) {
        return;
    }
    const offsets at = locate_outer(&p.space, get_global_id(0));
    const int3 cell = window_origin(&p.window, at);
    const int image = read_index(&p.indexing, START(indices), cell.x, START(fault));
    const region_side across = measure_side(&p, START(regions), 4 * cell.x, p.width);
    const region_side down = measure_side(&p, START(regions), 4 * cell.x + 1, p.height);
    number result = 0;
    if (across.samples < 0 || down.samples < 0) {
        report_fault(START(fault), GPU_FAULT_REGION, &p.indexing, cell.x);
    } else if (image >= 0 && across.samples > 0 && down.samples > 0) {
        const int plane = at.of[WINDOW_INPUT] + image * p.indexing.axis_stride;
        result = pool_cell(&p, START(input), plane, cell, down, across);
    }
    store(p.type, START(output), at.of[WINDOW_OUTPUT], result);
}
