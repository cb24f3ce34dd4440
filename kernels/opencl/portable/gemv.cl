/* Multiplies a few rows by up to GEMV_MOST_PARTS matrices, as fast as their weights can be read. A
 * normalization may come before the products, and an epilogue after them.
 *
 * A work group copies its ROWS rows to local memory, SLAB numbers of each at a time. A team of TEAM
 * work items computes COLUMNS columns. Its members take the runs of the depth in turn, and each has
 * TURN runs of every column in flight. The first of those are asked for before the rows are, so a
 * small product waits for memory only once.
 *
 * Each part has its own work groups and its own output. With IS_GATED, a team instead takes half of
 * its columns from each of two parts, and stores activation(first) * second. */
#include "product_parameters.h"

#include "common/team.cl"

#include "portable/gemv_weights.cl"

#define TEAMS (GROUP_SIZE / TEAM)
#define SIDES (1 + IS_GATED)
#define SIDE_COLUMNS (COLUMNS / SIDES)
#define GROUP_COLUMNS (TEAMS * SIDE_COLUMNS)

#define RUN_QUADS (RUN / 4)
#define SLAB_RUNS (SLAB / RUN)
#define ITEM_QUADS ((SLAB / 4 + GROUP_SIZE - 1) / GROUP_SIZE)

/* A slab lies as [ROWS, RUN_QUADS, SLAB_RUNS], so that a team reads neighboring quads. The spare
 * quads spread the writes over the banks. */
#define SLAB_LINE (SLAB_RUNS + GEMV_SPARE_QUADS)
#define SLAB_QUADS (ROWS * RUN_QUADS * SLAB_LINE)

/* This many members add their sums by shuffles. The rest of the adding is done in local memory. */
#define SQUAD (IS_ACROSS ? 1 : LESSER(TEAM, SHUFFLED_TEAM))
#define SQUADS (TEAM / SQUAD)
#define PARTIAL_LINE (SQUADS + 1)
#define PARTIAL_QUADS ((TEAMS * ROWS * COLUMNS * PARTIAL_LINE + 3) / 4)

typedef struct part_arrays {
    gemv_part sizes;
    global char *output;
    global const char *bias; /* The bias may be null. */
    matrix_arrays matrix;
} part_arrays;

typedef struct row_arrays {
    global const char *input;
    global const float4 *scale; /* The scale and the bias belong to the normalization. */
    global const float4 *bias;
} row_arrays;

INLINE float sum_of_quad(float4 quad)
{
    return (quad.x + quad.y) + (quad.z + quad.w);
}

INLINE float mean_of_row(const gemv_parameters *p, local float *scratch, float4 sums)
{
    float sum = sum_of_quad(sums);
    sum_over_team(scratch, &sum, 1, GROUP_SIZE);
    return sum / p->matrix.width;
}

/* A row that is normalized fits one slab, and is made of whole quads. With ROUNDS_NORM, the
 * model casts the result to f16 and back. */
INLINE void normalize_row(const gemv_parameters *p, local float *scratch, row_arrays from,
                          float4 quads[ITEM_QUADS])
{
    float4 scales[ITEM_QUADS];
    float4 biases[ITEM_QUADS];
    float4 sums = 0;
    UNROLL
    for (int i = 0; i < ITEM_QUADS; i++) {
        const int quad = (int)get_local_id(0) + i * GROUP_SIZE;
        scales[i] = from.scale && quad < p->input_quads ? from.scale[quad] : 1;
        biases[i] = from.bias && quad < p->input_quads ? from.bias[quad] : 0;
        sums += quads[i];
    }
    const float mean = NORM == GEMV_LAYER_NORM ? mean_of_row(p, scratch, sums) : 0;
    float4 squares = 0;
    UNROLL
    for (int i = 0; i < ITEM_QUADS; i++) {
        quads[i] -= (int)get_local_id(0) + i * GROUP_SIZE < p->input_quads ? mean : 0;
        squares += quads[i] * quads[i];
    }
    const float factor = rsqrt(mean_of_row(p, scratch, squares) + p->epsilon);
    UNROLL
    for (int i = 0; i < ITEM_QUADS; i++) {
        quads[i] = quads[i] * factor * scales[i] + biases[i];
        quads[i] = ROUNDS_NORM ? widen_halves(narrow_reals(quads[i])) : quads[i];
    }
}

/* Fills the slab that starts at the run `first`, with zeros past the rows' end. */
INLINE void fill_slab(const gemv_parameters *p, local float4 *slab, local float *scratch,
                      row_arrays from, int first_row, int first)
{
    for (int row = 0; row < ROWS; row++) {
        const int start = min(first_row + row, p->rows - 1) * p->input_stride;
        float4 quads[ITEM_QUADS];
        UNROLL
        for (int i = 0; i < ITEM_QUADS; i++) {
            const int quad = first * RUN_QUADS + (int)get_local_id(0) + i * GROUP_SIZE;
            const float4 loaded =
                load_reals(GEMV_INPUT, from.input, start + 4 * min(quad, p->input_quads - 1));
            quads[i] = quad < p->input_quads ? loaded : 0;
        }
#if NORM
        normalize_row(p, scratch, from, quads);
#endif
        UNROLL
        for (int i = 0; i < ITEM_QUADS; i++) {
            const uint quad = (uint)get_local_id(0) + i * GROUP_SIZE;
            if (quad < SLAB / 4) {
                slab[(row * RUN_QUADS + quad % RUN_QUADS) * SLAB_LINE + quad / RUN_QUADS] =
                    flush_factors(quads[i]);
            }
        }
    }
}

INLINE void fetch_turn(const gemv_parameters *p, const part_arrays sides[SIDES], int first_column,
                       int first, weight_run runs[TURN][COLUMNS])
{
    const int columns = sides[0].sizes.columns;
    UNROLL
    for (int step = 0; step < TURN; step++) {
        const int position = first + step * TEAM;
        if (position < p->matrix.runs.value) {
            UNROLL
            for (int j = 0; j < COLUMNS; j += 1 + IS_PAIRED) {
                const int column = min(first_column + j % SIDE_COLUMNS, columns - 1 - IS_PAIRED);
                const part_arrays *side = &sides[j / SIDE_COLUMNS];
#if IS_PAIRED
                fetch_run_pair(p, side->matrix, side->sizes.line_stride, column, position,
                               &runs[step][j]);
#else
                runs[step][j] =
                    fetch_run(p, side->matrix, side->sizes.line_stride, column, position);
#endif
            }
        }
    }
}

INLINE void add_runs(local const float4 *factors, matrix_arrays arrays,
                     const weight_run runs[COLUMNS], float sums[ROWS * COLUMNS])
{
    float run_sums[ROWS * COLUMNS] = {0};
    UNROLL
    for (int quad = 0; quad < RUN_QUADS; quad++) {
        UNROLL
        for (int j = 0; j < COLUMNS; j++) {
            const float4 weights = quad_of_run(&runs[j], arrays, quad);
            UNROLL
            for (int row = 0; row < ROWS; row++) {
                const float4 x = factors[(row * RUN_QUADS + quad) * SLAB_LINE];
                float *sum = &run_sums[row * COLUMNS + j];
                *sum += x.x * weights.x;
                *sum += x.y * weights.y;
                *sum += x.z * weights.z;
                *sum += x.w * weights.w;
            }
        }
    }
    UNROLL
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        sums[i] += run_sums[i] * scale_of_run(&runs[i % COLUMNS]);
    }
}

/* Returns the element of an operand of the epilogue, or 0 if the operand is absent. */
INLINE float term_at(global const char *data, int type, const int *strides, int2 point)
{
    return data ? load_float(type, data, point.x * strides[0] + point.y * strides[1]) : 0;
}

INLINE float add_partials(local const float *partials)
{
    float sum = 0;
    UNROLL
    for (int squad = 0; squad < SQUADS; squad++) {
        sum += partials[squad];
    }
    return sum;
}

INLINE part_arrays part_of(const gemv_parameters *p, global char *const *operands, const int index)
{
    global char *const *part = operands + GEMV_FIRST_PART + index * GEMV_PART_BUFFERS;
    return (part_arrays){p->parts[index], part[GEMV_OUTPUT], part[GEMV_BIAS],
                         MATRIX_OF(part, operands[GEMV_LEVELS])};
}

KERNEL gemv(gemv_parameters p, MEMORY, tensor_list tensors)
{
    DECLARE_OPERANDS();
    local float4 shared[SLAB_QUADS > PARTIAL_QUADS ? SLAB_QUADS : PARTIAL_QUADS];
    local float scratch[NORM ? GROUP_SIZE : 1];
    const uint item = get_local_id(0);
    const uint team = IS_ACROSS ? item % TEAMS : item / TEAM;
    const uint member = IS_ACROSS ? item / TEAMS : item % TEAM;
    int group = GROUP_INDEX;
    const int first_row = ROWS == 1 ? 0 : ROWS * take_digit(&group, p.row_tiles);
    part_arrays sides[SIDES] = {part_of(&p, operands, 0)};
    UNROLL
    for (int part = 1; part < PARTS; part++) {
        if (IS_GATED || group >= p.parts[part].first_group) {
            sides[IS_GATED] = part_of(&p, operands, part);
        }
    }
    const int group_column = (group - sides[0].sizes.first_group) * GROUP_COLUMNS;
    const int first_column = group_column + team * SIDE_COLUMNS;
    weight_run runs[TURN][COLUMNS];
    fetch_turn(&p, sides, first_column, member, runs);

    /* In the end, each of the first work items finishes one result. */
    const uint own_row = item / GROUP_COLUMNS;
    const uint own_column = item % GROUP_COLUMNS;
    const int2 point = (int2)(first_row + own_row, group_column + own_column);
    const bool has_result = own_row < ROWS && point.x < p.rows && point.y < sides[0].sizes.columns;
    float biases[SIDES] = {0};
    float last_term = 0;
    if (has_result) {
        UNROLL
        for (int side = 0; side < SIDES; side++) {
            const gemv_part *sizes = &sides[side].sizes;
            biases[side] = term_at(sides[side].bias, sizes->bias_type, sizes->bias_strides, point);
        }
        last_term = term_at(operands[GEMV_RESIDUAL], p.residual_type, p.residual_strides, point);
    }

    const row_arrays rows = {operands[GEMV_INPUT], (global const float4 *)operands[GEMV_NORM_SCALE],
                             (global const float4 *)operands[GEMV_NORM_BIAS]};
    float sums[ROWS * COLUMNS] = {0};
    int slab_start = 0;
    do {
        fill_slab(&p, shared, scratch, rows, first_row, slab_start);
        barrier(CLK_LOCAL_MEM_FENCE);
        const int end = min(slab_start + SLAB_RUNS, p.matrix.runs.value);
        for (int first = slab_start + member; first < end; first += TURN * TEAM) {
            UNROLL
            for (int step = 0; step < TURN; step++) {
                const int position = first + step * TEAM;
                if (position < end) {
                    add_runs(shared + position - slab_start, sides[0].matrix, runs[step], sums);
                }
            }
            fetch_turn(&p, sides, first_column, first + TURN * TEAM, runs);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        slab_start += SLAB_RUNS;
    } while (HAS_MANY_SLABS && slab_start < p.matrix.runs.value);

    local float(*partials)[ROWS * COLUMNS][PARTIAL_LINE] = (local void *)shared;
    sum_over_team(0, sums, ROWS * COLUMNS, SQUAD);
    if (member % SQUAD == 0) {
        UNROLL
        for (int i = 0; i < ROWS * COLUMNS; i++) {
            partials[team][i][member / SQUAD] = sums[i];
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (has_result) {
        local const float(*own)[PARTIAL_LINE] =
            &partials[own_column / SIDE_COLUMNS][own_row * COLUMNS + own_column % SIDE_COLUMNS];
        float result = add_partials(own[0]) + biases[0] + (p.residual_is_last ? 0 : last_term);
        result = unary_float(ACTIVATION, TENON_F32, result, p.alpha, p.beta);
#if IS_GATED
        result *= add_partials(own[SIDE_COLUMNS]) + biases[1];
#endif
        const gemv_part *sizes = &sides[0].sizes;
        store_float(sizes->output_type, sides[0].output,
                    point.x * sizes->output_strides[0] + point.y * sizes->output_strides[1],
                    result + (p.residual_is_last ? last_term : 0));
    }
}
