/* Operators that work along rows, where a row is any set of axes.
 *
 * Each row has `lanes` work items, which take its elements in turn and combine their results in
 * local memory. A work group holds GROUP_SIZE / lanes rows. Where a row is contiguous, its lanes
 * are neighbors. Otherwise neighbors take the same element of neighboring rows, so reads coalesce
 * either way. The order of every sum is fixed, so results repeat bit for bit. */
#include "common/number.cl"

typedef struct row_lane {
    offsets start;
    int lane;
    /* This is 0 past the last row, where work items only take part in the barriers. */
    int length;
} row_lane;

INLINE row_lane find_lane(const rows_parameters *p)
{
    const uint item = get_local_id(0);
    const uint within_group = p->lane_step == 1 ? item / p->lanes : item % p->lane_step;
    const int row = GROUP_INDEX * (GROUP_SIZE / p->lanes) + within_group;
    const bool exists = row < p->space.outer_count;
    const row_lane found = {locate_outer(&p->space, exists ? row : 0),
                            item / p->lane_step % p->lanes, exists ? p->space.inner_count : 0};
    return found;
}

INLINE number read_element(const rows_parameters *p, row_lane row, global const char *input, int at)
{
    return load(p->type, input, locate_inner(&p->space, row.start, at).of[ROWS_INPUT]);
}

/* Returns the local id of another lane of this work item's row. */
INLINE int lane_item(const rows_parameters *p, row_lane row, int lane)
{
    return get_local_id(0) + (lane - row.lane) * p->lane_step;
}

/* Only four binary functions fold. Naming them spares the compiler all the others. */
INLINE number fold(int function, int type, number a, number b)
{
    switch (function) {
    case TENON_BINARY_ADD:
        return binary(TENON_BINARY_ADD, type, a, b);
    case TENON_BINARY_MULTIPLY:
        return binary(TENON_BINARY_MULTIPLY, type, a, b);
    case TENON_BINARY_MINIMUM:
        return binary(TENON_BINARY_MINIMUM, type, a, b);
    default:
        return binary(TENON_BINARY_MAXIMUM, type, a, b);
    }
}

/* Gives every lane the fold of all lanes' values. */
INLINE number fold_lanes(const rows_parameters *p, row_lane row, local number *shared, int function,
                         number value)
{
    for (int distance = p->lanes / 2; distance > 0; distance /= 2) {
        shared[get_local_id(0)] = value;
        barrier(CLK_LOCAL_MEM_FENCE);
        value = fold(function, p->type, value, shared[lane_item(p, row, row.lane ^ distance)]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return value;
}

/* A lane sums a long row in blocks of this many elements, which bounds the rounding error. */
#define BLOCK_LENGTH 128

/* Returns the fold of a row's elements minus `center`, or of the squares of those. */
INLINE number fold_row(const rows_parameters *p, row_lane row, global const char *input,
                       local number *shared, int function, number center, bool squared)
{
    const number identity = function == TENON_BINARY_MINIMUM   ? highest(p->type)
                            : function == TENON_BINARY_MAXIMUM ? lowest(p->type)
                                                               : function == TENON_BINARY_MULTIPLY;
    number total = identity;
    for (int at = row.lane; at < row.length;) {
        number block = identity;
        for (int count = 0; count < BLOCK_LENGTH && at < row.length; count++, at += p->lanes) {
            const number value = read_element(p, row, input, at) - center;
            block = fold(function, p->type, block, squared ? value * value : value);
        }
        total = fold(function, p->type, total, block);
    }
    return fold_lanes(p, row, shared, function, total);
}

KERNEL reduce(rows_parameters p, MEMORY, tensor_list tensors)
{
    enum { output, input };
    local number shared[GROUP_SIZE];
    const row_lane row = find_lane(&p);
    const int function = p.function == TENON_REDUCE_PRODUCT   ? TENON_BINARY_MULTIPLY
                         : p.function == TENON_REDUCE_MINIMUM ? TENON_BINARY_MINIMUM
                         : p.function == TENON_REDUCE_MAXIMUM ? TENON_BINARY_MAXIMUM
                                                              : TENON_BINARY_ADD;
    number result = fold_row(&p, row, START(input), shared, function, 0, false);
    if (row.lane == 0 && row.length > 0) {
        if (p.function == TENON_REDUCE_MEAN) {
            result = binary(TENON_BINARY_DIVIDE, p.type, result, row.length);
        }
        store(p.output_type, START(output), row.start.of[ROWS_OUTPUT], result);
    }
}

/* Finds the extreme value, which is NaN if any element is, and then its first position. */
KERNEL find_extreme(rows_parameters p, MEMORY, tensor_list tensors)
{
    enum { output, input };
    local number shared[GROUP_SIZE];
    local int positions[GROUP_SIZE];
    const row_lane row = find_lane(&p);
    const int function =
        p.function == TENON_REDUCE_ARGMIN ? TENON_BINARY_MINIMUM : TENON_BINARY_MAXIMUM;
    const number extreme = fold_row(&p, row, START(input), shared, function, 0, false);
    int first = row.lane;
    for (; first < row.length; first += p.lanes) {
        const number value = read_element(&p, row, START(input), first);
        if (value == extreme || value != value) {
            break;
        }
    }
    positions[get_local_id(0)] = first;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (row.lane == 0 && row.length > 0) {
        for (int lane = 1; lane < p.lanes; lane++) {
            first = min(first, positions[lane_item(&p, row, lane)]);
        }
        store_long(TENON_I64, START(output), row.start.of[ROWS_OUTPUT], first);
    }
}

/* Here each lane takes one contiguous run of the row, and starts from the sum of the runs before
 * it. */
KERNEL cumulative_sum(rows_parameters p, MEMORY, tensor_list tensors)
{
    enum { output, input };
    local number shared[GROUP_SIZE];
    const row_lane row = find_lane(&p);
    const int run = (row.length + p.lanes - 1) / p.lanes;
    const int first = row.lane * run;
    const int end = min(first + run, row.length);
    number sum = 0;
    for (int index = first; index < end; index++) {
        sum = fold(TENON_BINARY_ADD, p.type, sum, read_element(&p, row, START(input), index));
    }
    shared[get_local_id(0)] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    sum = 0;
    for (int lane = 0; lane < row.lane; lane++) {
        sum = fold(TENON_BINARY_ADD, p.type, sum, shared[lane_item(&p, row, lane)]);
    }
    for (int index = first; index < end; index++) {
        const offsets at = locate_inner(&p.space, row.start, index);
        sum = fold(TENON_BINARY_ADD, p.type, sum, load(p.type, START(input), at.of[ROWS_INPUT]));
        store(p.output_type, START(output), at.of[ROWS_OUTPUT], sum);
    }
}

/* Applies rows of updates to the output, whose offset leaves out the axis that is indexed. In each
 * round every lane loads one update. Of the lanes that have the same target, the first applies all
 * their updates in order. So any type combines without atomics, and the last replacement wins. */
KERNEL scatter(rows_parameters p, MEMORY, tensor_list tensors)
{
    enum { output, updates, indices, fault };
    local number values[GROUP_SIZE];
    local int targets[GROUP_SIZE];
    const row_lane row = find_lane(&p);
    for (int first = 0; first < p.space.inner_count; first += p.lanes) {
        int target = -1;
        if (first + row.lane < row.length) {
            const offsets at = locate_inner(&p.space, row.start, first + row.lane);
            target = read_index(&p.indexing, START(indices), at.of[ROWS_INDICES], START(fault));
            values[get_local_id(0)] = load(p.type, START(updates), at.of[ROWS_INPUT]);
        }
        targets[get_local_id(0)] = target;
        barrier(CLK_LOCAL_MEM_FENCE);
        bool is_first = target >= 0;
        for (int lane = 0; lane < row.lane; lane++) {
            is_first &= targets[lane_item(&p, row, lane)] != target;
        }
        if (is_first) {
            const int at = row.start.of[ROWS_OUTPUT] + target * p.indexing.axis_stride;
            number result = load(p.type, START(output), at);
            for (int lane = row.lane; lane < p.lanes; lane++) {
                const int item = lane_item(&p, row, lane);
                if (targets[item] == target) {
                    result =
                        p.function ? fold(p.function, p.type, result, values[item]) : values[item];
                }
            }
            store(p.type, START(output), at, result);
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
}

#if IS_REAL

/* `function` says whether to give the logarithm. In that case the terms of the largest elements,
 * which are 1, are counted apart, since adding them would round away the small terms. */
KERNEL softmax(rows_parameters p, MEMORY, tensor_list tensors)
{
    enum { output, input };
    local number shared[GROUP_SIZE];
    const row_lane row = find_lane(&p);
    const number largest = fold_row(&p, row, START(input), shared, TENON_BINARY_MAXIMUM, 0, false);
    number sum = 0;
    number ones = 0;
    for (int index = row.lane; index < row.length; index += p.lanes) {
        const number shifted = read_element(&p, row, START(input), index) - largest;
        const bool is_apart = p.function && shifted == 0;
        ones += is_apart;
        sum += is_apart ? 0 : exp(shifted);
    }
    sum = fold_lanes(&p, row, shared, TENON_BINARY_ADD, sum);
    if (p.function) {
        ones = fold_lanes(&p, row, shared, TENON_BINARY_ADD, ones);
    }
    const number scale = p.function ? log1p(ones - 1 + sum) : 1 / sum;
    for (int index = row.lane; index < row.length; index += p.lanes) {
        const offsets at = locate_inner(&p.space, row.start, index);
        const number shifted = load(p.type, START(input), at.of[ROWS_INPUT]) - largest;
        store(p.output_type, START(output), at.of[ROWS_OUTPUT],
              p.function ? shifted - scale : exp(shifted) * scale);
    }
}

/* `function` says whether the mean is taken to be zero. The variance has a pass of its own, since
 * the difference of two large sums would lose it. */
KERNEL normalize_rows(rows_parameters p, MEMORY, tensor_list tensors)
{
    enum { output, input, scale, bias };
    local number shared[GROUP_SIZE];
    const row_lane row = find_lane(&p);
    const number sum = fold_row(&p, row, START(input), shared, TENON_BINARY_ADD, 0, false);
    const number mean = p.function ? 0 : sum / p.space.inner_count;
    const number squares = fold_row(&p, row, START(input), shared, TENON_BINARY_ADD, mean, true);
    const number factor = 1 / sqrt(squares / p.space.inner_count + p.epsilon);
    for (int index = row.lane; index < row.length; index += p.lanes) {
        const offsets at = locate_inner(&p.space, row.start, index);
        number value = (load(p.type, START(input), at.of[ROWS_INPUT]) - mean) * factor;
        if (IS_PRESENT(scale)) {
            value *= load(p.factor_type, START(scale), at.of[ROWS_SCALE]);
        }
        if (IS_PRESENT(bias)) {
            value += load(p.factor_type, START(bias), at.of[ROWS_BIAS]);
        }
        store(p.output_type, START(output), at.of[ROWS_OUTPUT], value);
    }
}

#endif
