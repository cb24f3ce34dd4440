/* A generated expression: any mix of elementwise operators, movement, and work along short rows.
 * Runs are numbered in the order of the output's memory. See expression.cl.
 *
 * Without rows, a work item computes one run of up to eight elements. With them, a run is a row,
 * which a team of neighboring work items keeps in registers, so it is read only once. The order of
 * every sum is fixed, so results repeat bit for bit. */
#if HAS_PTX
#include "nvidia/warp.cl"
#define SHUFFLED_LANES WARP_SIZE
#else
#include "common/quads.cl"
#define SHUFFLED_LANES 1
#endif
#include "common/activations.cl"
#include "common/expression.cl"
#include "common/subgroups.cl"

#ifdef PIECES

/* Gives every lane the fold of the whole row. */
INLINE float fold_row(run_team team, int function, const float *values)
{
    float total = fold_identity(function);
    EACH {
        total = has_element(team, i) ? fold_floats(function, total, values[i]) : total;
    }
#if HAS_PTX
    UNROLL
    for (int bits = 1; bits < WARP_SIZE; bits *= 2) {
        const float other = from_other_lane(0, total, bits);
        total = bits < team.lanes ? fold_floats(function, total, other) : total;
    }
#endif
    for (int bits = SHUFFLED_LANES; bits < team.lanes; bits *= 2) {
        total = fold_floats(function, total, from_other_item(team.scratch, total, bits));
    }
    return function == TENON_REDUCE_MEAN ? total / team.length : total;
}

INLINE void reduce_row(run_team team, int function, const float *inputs, float *results)
{
    const float total = fold_row(team, function, inputs);
    EACH results[i] = total;
}

INLINE void softmax_row(run_team team, const float *inputs, float *results)
{
    const float largest = fold_row(team, TENON_REDUCE_MAXIMUM, inputs);
    EACH results[i] = exp(inputs[i] - largest);
    const float scale = 1 / fold_row(team, TENON_REDUCE_SUM, results);
    EACH results[i] *= scale;
}

/* The variance has a pass of its own, since the difference of two large sums would lose it. */
INLINE void normalize_row(run_team team, bool root_mean_square, float epsilon, const float *inputs,
                          float *results)
{
    const float mean = root_mean_square ? 0 : fold_row(team, TENON_REDUCE_MEAN, inputs);
    EACH results[i] = (inputs[i] - mean) * (inputs[i] - mean);
    const float factor = 1 / sqrt(fold_row(team, TENON_REDUCE_MEAN, results) + epsilon);
    EACH results[i] = (inputs[i] - mean) * factor;
}

#endif

/* A program repeats this kernel for several expressions. See kernel_text.h. */
KERNEL GENERATED_NAME(fused_parameters p, MEMORY, tensor_list tensors)
{
#ifdef PIECES
    local float scratch[GROUP_SIZE];
    const int row = get_global_id(0) >> p.lanes.shift;
    const run_team team = {get_local_id(0) & (p.lanes.value - 1), p.lanes.value, p.length,
                           row < p.runs, scratch};
    const int position = min(row, p.runs - 1);
#else
    const run_team team = TEAM_OF_ONE;
    const int position = get_global_id(0);
    if (position >= p.runs) {
        return;
    }
#endif
    const int *const numbers = p.numbers;
    global char *const x[] = EXPRESSION_STARTS;
    EXPRESSION
}
