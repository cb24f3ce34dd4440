/* Reduces long rows of a generated expression, whose variable RESULT is folded by FUNCTION.
 *
 * With IS_ALONG, a run lies along one row. Otherwise it lies across WIDTH rows, which count as one
 * here, and neighboring work items take neighboring rows. A row has `lanes` work items, which take
 * its runs in turn and then combine their results in local memory, in a fixed order. A work group
 * takes one slice of its rows, and the output is [slice, row]. A work item computes BATCH runs
 * before it adds any, so that their loads are in flight together.
 *
 * REDUCTION_MOMENTS gives all the means and then all the variances. With MERGES, the input is such
 * moments from an earlier launch. */
#include "common/quads.cl"

#include "common/activations.cl"
#include "common/expression.cl"

#define OWN_ROWS (IS_ALONG ? 1 : WIDTH)
#define FINDS_MOMENTS (FUNCTION == REDUCTION_MOMENTS)

/* For the moments, `totals` and `squares` are the sums of distances from `origins`, and of their
 * squares. An origin is one of the elements, so little is lost when the sums cancel. */
typedef struct partial {
    float totals[OWN_ROWS];
    float squares[OWN_ROWS];
    float origins[OWN_ROWS];
    float count;
} partial;

/* The variance within each slice adds to the variance of the slices' means. */
INLINE void add_run(partial *own, const float *values, const float *variances)
{
    UNROLL
    for (int row = 0; row < OWN_ROWS; row++) {
        own->origins[row] = FINDS_MOMENTS && own->count == 0 ? values[row] : own->origins[row];
    }
    EACH {
        const float distance = values[i] - own->origins[i % OWN_ROWS];
        own->totals[i % OWN_ROWS] = fold_floats(FUNCTION, own->totals[i % OWN_ROWS], distance);
        own->squares[i % OWN_ROWS] += distance * distance + (MERGES ? variances[i] : 0);
    }
    own->count += WIDTH / OWN_ROWS;
}

/* Moves the origins to the means, which is the form in which two partial moments merge. */
INLINE void center(partial *own)
{
    UNROLL
    for (int row = 0; row < OWN_ROWS; row++) {
        const float shift = own->totals[row] / fmax(own->count, 1);
        own->squares[row] -= own->totals[row] * shift;
        own->totals[row] = own->origins[row] + shift;
    }
}

/* The moments merge by the formula of Chan, Golub and LeVeque. */
INLINE void merge_lanes(partial *own, local float (*shared)[GROUP_SIZE], uint other)
{
    const uint item = get_local_id(0);
    shared[0][item] = own->count;
    UNROLL
    for (int row = 0; row < OWN_ROWS; row++) {
        shared[1 + row][item] = own->totals[row];
        if (FINDS_MOMENTS) {
            shared[1 + OWN_ROWS + row][item] = own->squares[row];
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const float share = shared[0][other] / fmax(own->count + shared[0][other], 1);
    UNROLL
    for (int row = 0; row < OWN_ROWS; row++) {
        const float total = shared[1 + row][other];
        if (FINDS_MOMENTS) {
            const float distance = total - own->totals[row];
            own->squares[row] +=
                shared[1 + OWN_ROWS + row][other] + distance * (distance * (own->count * share));
            own->totals[row] += distance * share;
        } else {
            own->totals[row] = fold_floats(FUNCTION, own->totals[row], total);
        }
    }
    own->count += shared[0][other];
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void store_rows(int type, global char *output, int at, const float *results)
{
#if OWN_ROWS > 1
    store_pieces((run_team)TEAM_OF_ONE, results, type, output, at);
#else
    store_float(type, output, at, results[0]);
#endif
}

KERNEL reduction(reduction_parameters p, MEMORY, tensor_list tensors)
{
    local float shared[1 + (1 + FINDS_MOMENTS) * OWN_ROWS][GROUP_SIZE];
    const int *const numbers = p.numbers;
    global char *const x[] = EXPRESSION_STARTS;
    const uint item = get_local_id(0);
    const uint group_rows = GROUP_SIZE / p.lanes;
    const int lane = IS_ALONG ? item % p.lanes : item / group_rows;
    int row = GROUP_INDEX;
    const int slice = take_digit(&row, p.slices);
    row = row * group_rows + (IS_ALONG ? item / p.lanes : item % group_rows);

    partial own = {{0}};
    UNROLL
    for (int i = 0; i < OWN_ROWS; i++) {
        own.totals[i] = fold_identity(FUNCTION);
    }
    const int length = row < p.rows ? p.length : 0;
    for (int first = lane; first < length; first += BATCH * p.lanes) {
        float runs[BATCH][WIDTH];
        float variances[BATCH][WIDTH];
        UNROLL
        for (int n = 0; n < BATCH; n++) {
            /* A run past the end repeats the first, and is neither stored nor added. */
            const run_team team = {0, 1, WIDTH, first + n * p.lanes < length};
            const int run = team.exists ? first + n * p.lanes : first;
            const int position = (slice * p.length + run) * p.rows + row;
            EXPRESSION
            EACH runs[n][i] = RESULT[i];
            if (MERGES) {
                const int at = (p.length * p.rows + position) * WIDTH;
                EACH variances[n][i] = ((global const float *)x[1])[at + i];
            }
        }
        UNROLL
        for (int n = 0; n < BATCH; n++) {
            if (first + n * p.lanes < length) {
                add_run(&own, runs[n], variances[n]);
            }
        }
    }
    if (FINDS_MOMENTS) {
        center(&own);
    }
    for (int bits = p.lanes / 2; bits > 0; bits /= 2) {
        merge_lanes(&own, shared, item ^ (IS_ALONG ? bits : bits * group_rows));
    }
    if (lane > 0 || row >= p.rows) {
        return;
    }
    const float count = (float)p.length * (WIDTH / OWN_ROWS);
    UNROLL
    for (int i = 0; i < OWN_ROWS; i++) {
        own.totals[i] /= FUNCTION == TENON_REDUCE_MEAN ? count : 1;
        own.squares[i] = (own.squares[i] < 0 ? 0 : own.squares[i]) / count;
    }
    const int at = (slice * p.rows + row) * OWN_ROWS;
    store_rows(p.output_type, x[0], at, own.totals);
    if (FINDS_MOMENTS) {
        store_rows(TENON_F32, x[0], p.slices.value * p.rows * OWN_ROWS + at, own.squares);
    }
}
