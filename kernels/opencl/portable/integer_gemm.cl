/* The GEMM of u8 levels by i8 weights on the portable tier, for matmuls and, implicitly, for
 * convolutions. Both factors lie in 16-byte chunks along the depth: `a` by rows, and `b` by
 * columns. With HAS_OFFSETS and a window, `source_zero` is a chunk of zero points.
 *
 * A work group computes TILE by TILE sums, and in each turn copies TURN_CHUNKS chunks of every row
 * and column to local memory. A work item has a run of four columns, in four rows that are
 * GROUP_SIDE apart. */
#include "product_parameters.h"

#include "common/quads.cl"

#define RUN 4
#define ROW_AXES WARP_ROW_AXES
#define TILE (4 * GROUP_SIDE)
#define TURN_CHUNKS 4
#define PITCH (TILE + 2) /* The gap puts the chunks of one line into different banks. */

#include "common/gemm_rows.cl"
#include "common/integer_runs.cl"

INLINE int add_products(uint levels, uint weights, int sum)
{
#if defined(cl_khr_integer_dot_product) &&                                                         \
    defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
    return sum + dot_4x8packed_us_int(levels, weights);
#else
    const int4 x = convert_int4(as_uchar4(levels));
    const int4 w = convert_int4(as_char4(weights));
    return mad24(x.w, w.w, mad24(x.z, w.z, mad24(x.y, w.y, mad24(x.x, w.x, sum))));
#endif
}

typedef struct factors {
    global const uint4 *a;
    global const uint4 *b;
    uint4 padding;
} factors;

/* Rows and columns past the end repeat the last. Past the end of the depth, the weights are 0. */
INLINE void copy_turn(const warp_gemm_parameters *p, factors from, int2 first, int first_chunk,
                      local uint4 *rows, local uint4 *columns)
{
    const int position = get_local_id(0) % TURN_CHUNKS;
    const int k = min(first_chunk + position, p->chunks - 1);
    const image_place tap = place_of_chunk(p, k);
    UNROLL
    for (int copy = 0; copy < TILE * TURN_CHUNKS / GROUP_SIZE; copy++) {
        const int line = (copy * GROUP_SIZE + get_local_id(0)) / TURN_CHUNKS;
        const image_place row = place_of_row(p, min(first.x + line, p->rows - 1));
        const bool is_inside = is_in_image(p, row, tap);
        const uint4 levels = from.a[is_inside ? row.at + tap.at : 0];
        rows[position * PITCH + line] = is_inside ? levels : from.padding;

        const int column = first.y + line % GROUP_SIDE * RUN + line / GROUP_SIDE;
        const uint4 weights = from.b[min(column, p->columns - 1) * p->chunks + k];
        columns[position * PITCH + line] = k == first_chunk + position ? weights : (uint4)(0);
    }
}

INLINE void multiply_chunk(local const uint4 *rows, local const uint4 *columns, int sums[4][RUN])
{
    UNROLL
    for (int j = 0; j < RUN; j++) {
        const uint4 w = columns[j * GROUP_SIDE];
        UNROLL
        for (int i = 0; i < 4; i++) {
            const uint4 x = rows[i * GROUP_SIDE];
            const int half_way = add_products(x.y, w.y, add_products(x.x, w.x, sums[i][j]));
            sums[i][j] = add_products(x.w, w.w, add_products(x.z, w.z, half_way));
        }
    }
}

KERNEL integer_gemm(integer_gemm_parameters p, MEMORY, tensor_list tensors)
{
    local uint4 rows[TURN_CHUNKS * PITCH];
    local uint4 columns[TURN_CHUNKS * PITCH];
    int row_tile = GROUP_INDEX;
    const int column_tile = take_digit(&row_tile, p.gemm.column_tiles);
    const int2 first = (int2)(row_tile, column_tile) * TILE;
    const int2 own = (int2)(get_local_id(0) / GROUP_SIDE, get_local_id(0) % GROUP_SIDE);
    const factors from = {
        (global const uint4 *)START(GEMM_A), (global const uint4 *)START(GEMM_B),
        WINDOWED && HAS_OFFSETS ? *(global const uint4 *)START(INTEGER_SOURCE_ZERO) : (uint4)(0)};

    int sums[4][RUN] = {{0}};
    for (int k = 0; k < p.gemm.chunks; k += TURN_CHUNKS) {
        copy_turn(&p.gemm, from, first, k, rows, columns);
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int position = 0; position < TURN_CHUNKS; position++) {
            multiply_chunk(rows + position * PITCH + own.x, columns + position * PITCH + own.y,
                           sums);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    const column_sources sources = COLUMN_SOURCES;
    const int column = first.y + own.y * RUN;
    column_terms terms[RUN];
    UNROLL
    for (int n = 0; n < RUN; n++) {
        terms[n] = find_terms(&p.epilogue, &sources, min(column + n, p.gemm.columns - 1));
    }
    UNROLL
    for (int i = 0; i < 4; i++) {
        const int2 start = (int2)(first.x + own.x + i * GROUP_SIDE, column);
        if (has_run(&p.gemm, start)) {
            finish_run(&p.epilogue, START(GEMM_OUTPUT), place_of_run(&p.gemm, start, WARP_OUTPUT),
                       START(GEMM_RESIDUAL), place_of_run(&p.gemm, start, WARP_RESIDUAL), terms,
                       sums[i]);
        }
    }
}
