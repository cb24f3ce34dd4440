/* The portable GEMM, for matmuls and convolutions: output[row, column] is the sum of a[row, k] *
 * b[k, column] over k.
 *
 * Every operand has strides of its own, so any layout works. The fast layout has `a` contiguous
 * along k and the others along their columns, which for a convolution is channels last. With
 * WINDOWED defined as 1, the GEMM is implicit: a row is an output pixel, k is (tap, channel), and
 * `a` is the image itself, whose matrix of patches is never stored.
 *
 * A work group computes a tile of 4 * GROUP_SIDE * ROW_QUADS rows by 4 * GROUP_SIDE * COLUMN_QUADS
 * columns. It passes TILE_DEPTH of k at a time through local memory, in runs of RUN elements. With
 * HALF_MATH defined as 1, the tiles hold f16 and are multiplied in f16. */
#include "product_parameters.h"

#include "portable/epilogue.cl"

/* A work group is a square of work items, each of which keeps ROW_QUADS by COLUMN_QUADS blocks of
 * 4 by 4 sums in registers. A work item's blocks lie GROUP_SIDE quads apart, so that neighbors
 * read neighboring quads of local memory. */
#define TILE_ROW_QUADS (GROUP_SIDE * ROW_QUADS)
#define TILE_COLUMN_QUADS (GROUP_SIDE * COLUMN_QUADS)
#define TILE_ROWS (4 * TILE_ROW_QUADS)
#define TILE_COLUMNS (4 * TILE_COLUMN_QUADS)
#define SUM_QUADS (4 * ROW_QUADS * COLUMN_QUADS)

/* A pair of neighbors shares its columns, and every second work item its rows. Local memory serves
 * such reads fastest. */
INLINE uint own_row(int i)
{
    const uint item = get_local_id(0);
    return (item / (2 * GROUP_SIDE) * 2 + item % 2 + i / 4 * GROUP_SIDE) * 4 + i % 4;
}

INLINE uint own_column_quad(int j)
{
    return (uint)get_local_id(0) / 2 % GROUP_SIDE + j * GROUP_SIDE;
}

/* This offset marks an element in the padding. Real offsets may be negative too. */
#define PADDING INT_MIN

/* A `row` of `a` holds the three coordinates of its window, and then its offset. */
INLINE int patch_offset(const gemm_parameters *p, int4 row, int k)
{
    const int channel = take_digit(&k, p->channels);
    const int3 point = window_tap(&p->window, row.xyz, k);
    return is_within(point, p->window.input_sizes)
               ? row.w + point_offset(&p->window, point) + channel * p->a_depth_stride
               : PADDING;
}

INLINE int a_offset(const gemm_parameters *p, int4 row, int k)
{
    return WINDOWED ? patch_offset(p, row, k) : row.w + k * p->a_depth_stride;
}

INLINE number load_a(const gemm_parameters *p, global const char *a, int4 row, int k)
{
    const int at = k < p->depth ? a_offset(p, row, k) : PADDING;
    return at == PADDING ? 0 : load_one(p->type, GEMM_A, a, at);
}

/* Loads a[row, k] and the three elements after it. */
INLINE number4 fetch_a(const gemm_parameters *p, global const char *a, int4 row, int k)
{
    if (!WINDOWED) {
        return fetch_quad(p->type, GEMM_A, a, a_offset(p, row, k), p->a_depth_stride,
                          p->depth - k, IS_WHOLE(p, GEMM_A));
    }
    if (IS_WHOLE(p, GEMM_A)) {
        const int at = patch_offset(p, row, k);
        return at == PADDING ? 0 : fetch_quad(p->type, GEMM_A, a, at, 1, 4, true);
    }
    return (number4)(load_a(p, a, row, k), load_a(p, a, row, k + 1),
                     load_a(p, a, row, k + 2), load_a(p, a, row, k + 3));
}

#if HALF_MATH
#include "portable/gemm_half_tiles.cl"
#else
#include "portable/gemm_tiles.cl"
#endif

/* One work item fetches this many runs of each tile. */
#define A_FETCHES (TILE_ROWS * TILE_DEPTH / RUN / GROUP_SIZE)
#define B_FETCHES (TILE_DEPTH * TILE_COLUMNS / RUN / GROUP_SIZE)

/* These return where a work item's run begins in its tile, as (row, k) and as (k, column). A run of
 * `a` lies along k. A run of `b` is a quad of columns, from as many lines as it takes. */
INLINE int2 place_in_a(int fetch)
{
    const uint run = (uint)get_local_id(0) + fetch * GROUP_SIZE;
    return (int2)(run / (TILE_DEPTH / RUN), run % (TILE_DEPTH / RUN) * RUN);
}

INLINE int2 place_in_b(int fetch)
{
    const uint run = (uint)get_local_id(0) + fetch * GROUP_SIZE;
    return (int2)(run / TILE_COLUMN_QUADS * (RUN / 4), run % TILE_COLUMN_QUADS * 4);
}

/* A share is the part of a GEMM that one work group computes. */
typedef struct share {
    int first_row;
    int first_column;
    int first_k;
    int end_k;
    int first_line; /* The slice's sums for the first row go to this line of the output. */
    global const char *a;
    global const char *b;
    int b_start;
    local const int4 *a_rows;
    local const int3 *output_rows;
} share;

/* Each iteration fetches one pair of tiles into registers, and multiplies the previous pair while
 * those loads are in flight. */
INLINE void add_products(const gemm_parameters *p, const share *own, local tiles *tile,
                         number4 sums[4 * ROW_QUADS][COLUMN_QUADS])
{
    for (int tile_k = own->first_k; tile_k < own->end_k + TILE_DEPTH; tile_k += TILE_DEPTH) {
        factor_run next_a[A_FETCHES];
        factor_run next_b[B_FETCHES];
        UNROLL
        for (int i = 0; i < A_FETCHES; i++) {
            const int2 at = place_in_a(i) + (int2)(0, tile_k);
            next_a[i] = at.y < own->end_k ? fetch_a_run(p, own->a, own->a_rows[at.x], at.y) : 0;
        }
        UNROLL
        for (int i = 0; i < B_FETCHES; i++) {
            const int2 at = place_in_b(i) + (int2)(tile_k, own->first_column);
            const bool is_inside = at.x < own->end_k && at.y < p->columns;
            next_b[i] = is_inside ? fetch_b_run(p, own->b, own->b_start, at) : 0;
        }
        if (tile_k > own->first_k) {
            multiply_tiles(tile, sums);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLL
        for (int i = 0; i < A_FETCHES; i++) {
            store_a_run(p, tile, place_in_a(i), next_a[i]);
        }
        UNROLL
        for (int i = 0; i < B_FETCHES; i++) {
            store_b_run(p, tile, place_in_b(i), next_b[i]);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

/* Returns the row within the tile, and the column, of one of a work item's quads of sums. */
INLINE int2 place_of_sums(const share *own, int quad)
{
    return (int2)(own_row(quad / COLUMN_QUADS),
                  own->first_column + 4 * own_column_quad(quad % COLUMN_QUADS));
}

INLINE bool is_in_output(const gemm_parameters *p, const share *own, int2 at)
{
    return own->first_row + at.x < p->rows.value && at.y < p->columns;
}

INLINE epilogue_terms terms_at(const gemm_parameters *p, const share *own, epilogue to, int2 at)
{
    return fetch_terms(p, to, own->output_rows[at.x], at.y);
}

INLINE void store_sums(const gemm_parameters *p, const share *own, epilogue to, int2 at,
                       epilogue_terms terms, number4 sums)
{
    if (p->slices.value == 1) {
        store_columns(p, to.output, own->output_rows[at.x].x, at.y, apply_terms(p, to, terms, sums));
    } else {
        const int line = own->first_line + at.x;
        ((global number4 *)to.output)[line * p->column_quads.value + at.y / 4] = sums;
    }
}

/* No load can pass a store that might overlap it. So the terms of four quads are fetched before any
 * is stored, and their waits overlap. */
INLINE void store_block(const gemm_parameters *p, const share *own, epilogue to, const int first,
                        number4 sums[4 * ROW_QUADS][COLUMN_QUADS])
{
    epilogue_terms terms[4] = {{0}};
    UNROLL
    for (int i = 0; i < 4; i++) {
        const int2 at = place_of_sums(own, first + i);
        if (is_in_output(p, own, at)) {
            terms[i] = terms_at(p, own, to, at);
        }
    }
    UNROLL
    for (int i = 0; i < 4; i++) {
        const int quad = first + i;
        const int2 at = place_of_sums(own, quad);
        if (is_in_output(p, own, at)) {
            store_sums(p, own, to, at, terms[i], sums[quad / COLUMN_QUADS][quad % COLUMN_QUADS]);
        }
    }
}

/* Numbers of 64 bits get only the smallest tiling, and lack the registers to fetch ahead. Their
 * stores are too long for Intel's compiler to unroll, and a variable index would put the sums in
 * memory. So each row moves up in turn, and is stored from the first place. */
INLINE void store_wide_block(const gemm_parameters *p, const share *own, epilogue to,
                             number4 sums[4 * ROW_QUADS][COLUMN_QUADS])
{
    _Pragma("unroll 1")
    for (int quad = 0; quad < 4; quad++) {
        const int2 at = place_of_sums(own, quad);
        if (is_in_output(p, own, at)) {
            store_sums(p, own, to, at, terms_at(p, own, to, at), sums[0][0]);
        }
        sums[0][0] = sums[1][0];
        sums[1][0] = sums[2][0];
        sums[2][0] = sums[3][0];
    }
}

/* Intel's compiler would not unroll a loop over so much code, and would keep the sums in memory. */
INLINE void store_all_sums(const gemm_parameters *p, const share *own, epilogue to,
                           number4 sums[4 * ROW_QUADS][COLUMN_QUADS])
{
    if (sizeof(number) > sizeof(float)) {
        store_wide_block(p, own, to, sums);
        return;
    }
    store_block(p, own, to, 0, sums);
    if (SUM_QUADS > 4) {
        store_block(p, own, to, 4, sums);
    }
    if (SUM_QUADS > 8) {
        store_block(p, own, to, 8, sums);
        store_block(p, own, to, 12, sums);
    }
}

#if HALF_MATH

/* Computes and stores a work item's sums in f32, straight from global memory. This is slow. */
INLINE void redo_in_floats(const gemm_parameters *p, const share *own, epilogue to)
{
    _Pragma("unroll 1")
    for (int quad = 0; quad < SUM_QUADS; quad++) {
        const int2 at = place_of_sums(own, quad);
        if (!is_in_output(p, own, at)) {
            continue;
        }
        float4 sums = 0;
        _Pragma("unroll 1")
        for (int k = own->first_k; k < own->end_k; k++) {
            const int row = own->b_start + k * p->b_depth_stride;
            sums += load_a(p, own->a, own->a_rows[at.x], k) *
                    load_columns(p, GEMM_B, own->b, row, at.y);
        }
        store_sums(p, own, to, at, terms_at(p, own, to, at), sums);
    }
}

#endif

/* A grid that is too small to fill the device is cut into slices along k (split-K). `output` then
 * receives the raw quads as [slice, matrix, row, quad], and finish_slices adds them up. */
KERNEL tiled_gemm(gemm_parameters p, MEMORY, tensor_list tensors)
{
    enum { output, a, b, bias, residual };
    local tiles tile;
    local int4 a_rows[TILE_ROWS];
    local int3 output_rows[TILE_ROWS];

    int matrix = GROUP_INDEX;
    share own = {.a = START(a), .b = START(b), .a_rows = a_rows, .output_rows = output_rows};
    own.first_column = take_digit(&matrix, p.column_tiles) * TILE_COLUMNS;
    own.first_row = take_digit(&matrix, p.row_tiles) * TILE_ROWS;
    const int slice = take_digit(&matrix, p.slices);
    const offsets start = locate_outer(&p.space, matrix);
    own.first_k = slice * p.slice_depth;
    own.end_k = own.first_k + min(p.slice_depth, p.depth - own.first_k);
    own.first_line = (slice * p.space.outer_count + matrix) * p.rows.value + own.first_row;
    own.b_start = start.of[GEMM_B];

    /* Rows past the end repeat the last row, and are never stored. */
    for (int row = get_local_id(0); row < TILE_ROWS; row += GROUP_SIZE) {
        const offsets at =
            locate_inner(&p.space, start, min(own.first_row + row, p.rows.value - 1));
        a_rows[row] = (int4)(window_origin(&p.window, at), at.of[GEMM_A]);
        output_rows[row] = epilogue_rows(at);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    number4 sums[4 * ROW_QUADS][COLUMN_QUADS] = {{0}};
    add_products(&p, &own, &tile, sums);

    const epilogue to = EPILOGUE_OF(output, bias, residual);
#if HALF_MATH
    if (has_overflowed(sums)) {
        redo_in_floats(&p, &own, to);
        return;
    }
#endif
    store_all_sums(&p, &own, to, sums);
}

/* The next two kernels have one work item for each quad of the output. */

INLINE int count_quads(const gemm_parameters *p)
{
    return p->space.outer_count * p->rows.value * p->column_quads.value;
}

INLINE offsets locate_quad(const gemm_parameters *p, int *column)
{
    int matrix = get_global_id(0);
    *column = 4 * take_digit(&matrix, p->column_quads);
    const int row = take_digit(&matrix, p->rows);
    return locate_inner(&p->space, locate_outer(&p->space, matrix), row);
}

KERNEL finish_slices(gemm_parameters p, MEMORY, tensor_list tensors)
{
    enum { output, slices, unused, bias, residual };
    if (get_global_id(0) >= count_quads(&p)) {
        return;
    }
    number4 sum = 0;
    for (int slice = 0; slice < p.slices.value; slice++) {
        sum += ((global const number4 *)START(slices))[slice * count_quads(&p) + get_global_id(0)];
    }
    int column;
    const offsets at = locate_quad(&p, &column);
    const epilogue to = EPILOGUE_OF(output, bias, residual);
    finish_quad(&p, to, epilogue_rows(at), column, sum);
}

/* Computes a convolution with one channel in each group. Here the columns are the groups, so `a`
 * has columns too, and k is just the tap. */
KERNEL depthwise(gemm_parameters p, MEMORY, tensor_list tensors)
{
    enum { output, a, b, bias, residual };
    if (get_global_id(0) >= count_quads(&p)) {
        return;
    }
    int column;
    const offsets at = locate_quad(&p, &column);
    const int3 origin = window_origin(&p.window, at);
    number4 sum = 0;
    for (int tap = 0; tap < p.depth; tap++) {
        const int3 point = window_tap(&p.window, origin, tap);
        if (is_within(point, p.window.input_sizes)) {
            const int a_row = at.of[GEMM_A] + point_offset(&p.window, point);
            const int b_row = at.of[GEMM_B] + tap * p.b_depth_stride;
            sum += flush_factors(load_columns(&p, GEMM_A, START(a), a_row, column)) *
                   flush_factors(load_columns(&p, GEMM_B, START(b), b_row, column));
        }
    }
    const epilogue to = EPILOGUE_OF(output, bias, residual);
    finish_quad(&p, to, epilogue_rows(at), column, sum);
}
