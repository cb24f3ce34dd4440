/* Top-k, non-zero and non-maximum suppression. Each is a few launches over dense tables of ints. An
 * "order" lists each row's positions, best first, and "totals" is a running count of flags. A work
 * item handles one entry of a table, except in `suppress`. */
#include "common/number.cl"

#define INTS(name) ((global int *)START(name))

INLINE number element_of(const ranking_parameters *p, global const char *input, offsets row,
                         int position)
{
    return load(p->type, input, locate_inner(&p->space, row, position).of[RANKING_INPUT]);
}

/* NaN comes after every number. */
INLINE bool precedes(int type, number a, number b)
{
    return is_less(type, a, b) || (b != b && a == a);
}

/* Counts the elements of a sorted run that are better than the element at `position`. Without
 * `order`, the run is one element that has not moved yet. */
INLINE int count_better(const ranking_parameters *p, global const char *input, offsets row,
                        global const int *order, int first, int length, int position)
{
    const number own = element_of(p, input, row, position);
    int low = 0;
    for (int high = length; low < high;) {
        const int middle = low + (high - low) / 2;
        const int other_position = order ? order[first + middle] : first;
        const number other = element_of(p, input, row, other_position);
        const bool is_better = precedes(p->type, other, own)   ? p->smallest
                               : precedes(p->type, own, other) ? !p->smallest
                                                               : other_position < position;
        if (is_better) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* Does one pass of a merge sort. Each work item finds one element's place by searching the other
 * runs of its set. Only the best `count` of a run matter, and the rest are never written. */
KERNEL merge_runs(ranking_parameters p, MEMORY, tensor_list tensors)
{
    enum { merged, input, runs };
    const int length = p.length.value;
    if (get_global_id(0) >= p.space.outer_count * length) {
        return;
    }
    int row = get_global_id(0);
    const int index = take_digit(&row, p.length);
    int rank = index % p.run;
    if (rank >= p.count.value) {
        return;
    }
    global const int *order = IS_PRESENT(runs) ? INTS(runs) + row * length : 0;
    const offsets start = locate_outer(&p.space, row);
    const int position = order ? order[index] : index;
    const int own_run = index / p.run;
    const int first_run = own_run - own_run % RANKING_RUNS;
    const int last_run = min(first_run + RANKING_RUNS - 1, (length - 1) / p.run);
    for (int run = first_run; run <= last_run; run++) {
        const int first = run * p.run;
        const int kept = min(min(p.run, length - first), p.count.value);
        if (run != own_run) {
            rank += count_better(&p, START(input), start, order, first, kept, position);
        }
    }
    if (rank < p.count.value) {
        INTS(merged)[row * length + first_run * p.run + rank] = position;
    }
}

KERNEL take_best(ranking_parameters p, MEMORY, tensor_list tensors)
{
    enum { values, input, order, positions };
    if (get_global_id(0) >= p.space.outer_count * p.count.value) {
        return;
    }
    int row = get_global_id(0);
    const int rank = take_digit(&row, p.count);
    const int position = INTS(order)[row * p.length.value + rank];
    const offsets start = locate_outer(&p.space, row);
    const offsets at = locate_inner(&p.space, start, rank);
    store(p.type, START(values), at.of[RANKING_OUTPUT],
          element_of(&p, START(input), start, position));
    store_long(TENON_I64, START(positions), at.of[RANKING_POSITIONS], position);
}

INLINE float intersection_over_union(float4 a, float4 b)
{
    const float2 low = fmax(fmin(a.lo, a.hi), fmin(b.lo, b.hi));
    const float2 high = fmin(fmax(a.lo, a.hi), fmax(b.lo, b.hi));
    const float2 sides = fmax(high - low, 0.0f);
    const float shared = sides.x * sides.y;
    const float areas = fabs((a.z - a.x) * (a.w - a.y)) + fabs((b.z - b.x) * (b.w - b.y));
    return shared > 0 ? shared / (areas - shared) : 0;
}

INLINE int next_flag(global const int *flags, int first, int end)
{
    while (first < end && !flags[first]) {
        first++;
    }
    return first;
}

/* Flags the boxes that are kept, in their order. A work group takes one batch row and class. Each
 * box that it keeps clears the flags of the later boxes that overlap it. */
KERNEL suppress(suppression_parameters p, MEMORY, tensor_list tensors)
{
    enum { kept, boxes, scores, orders };
    const int start = GROUP_INDEX * p.boxes;
    const size_t first_box = (size_t)GROUP_INDEX / p.classes * p.boxes;
    global const float *corners = (global const float *)START(boxes) + 4 * first_box;
    global const int *order = INTS(orders) + start;
    global int *flags = INTS(kept) + start;
    for (int rank = get_local_id(0); rank < p.boxes; rank += GROUP_SIZE) {
        flags[rank] = load_float(TENON_F32, START(scores), start + order[rank]) > p.score_threshold;
    }
    int best = -1;
    for (int count = 1; count <= p.limit && best < p.boxes; count++) {
        barrier(CLK_GLOBAL_MEM_FENCE);
        best = next_flag(flags, best + 1, p.boxes);
        for (int rank = best + 1 + get_local_id(0); rank < p.boxes; rank += GROUP_SIZE) {
            const float overlap =
                intersection_over_union(vload4(order[best], corners), vload4(order[rank], corners));
            if (count == p.limit || overlap > p.overlap_threshold) {
                flags[rank] = 0;
            }
        }
    }
}

/* Lists the positions of the flags, and then zeros. Given `order`, it lists boxes instead. Each
 * work item writes one entry, by searching for where the running count passes the entry's
 * number. */
KERNEL list_flags(listing_parameters p, MEMORY, tensor_list tensors)
{
    enum { output, count, totals, order };
    if (get_global_id(0) >= p.capacity) {
        return;
    }
    const int entry = get_global_id(0);
    int low = 0;
    for (int high = p.length; low < high;) {
        const int middle = low + (high - low) / 2;
        if (INTS(totals)[middle] > entry) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    const bool exists = low < p.length;
    const int position = exists ? low : 0;
    const int at = entry * p.strides[0];
    if (IS_PRESENT(order)) {
        const int line = position / p.boxes;
        store_long(TENON_I64, START(output), at, line / p.classes);
        store_long(TENON_I64, START(output), at + p.strides[1], line % p.classes);
        store_long(TENON_I64, START(output), at + 2 * p.strides[1], exists ? INTS(order)[low] : 0);
    } else {
        store_long(TENON_I64, START(output), at, position);
    }
    if (entry == 0) {
        store_long(TENON_I64, START(count), 0, INTS(totals)[p.length - 1]);
    }
}
