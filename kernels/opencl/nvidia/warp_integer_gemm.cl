/* The GEMM of u8 levels by i8 weights on the NVIDIA tier. The head of warp_tile.cl gives its tiling
 * and data layout. With HAS_OFFSETS and a window, `source_zero` is a chunk of zero points.
 *
 * These sums are short, so what the epilogue reads is fetched while the first chunks are on their
 * way: the residual into registers, and the terms of the tile's columns into local memory. */

#define INTEGERS 1
#define PARTS 1
#define IS_GATED 0
#define PADS_WITH_CHUNK (WINDOWED && HAS_OFFSETS)

/* A run of 16 columns needs warps that are 64 wide. */
#define RUN (LONGEST_RUN == 16 && TILE_COLUMNS / COLUMN_WARPS % 64 != 0 ? 8 : LONGEST_RUN)

#include "product_parameters.h"

#include "nvidia/warp_tile.cl"

#include "common/integer_runs.cl"

typedef struct tile_terms {
    int4 offsets[TILE_COLUMNS / 4];
    float4 scales[TILE_COLUMNS / 4];
    float4 biases[TILE_COLUMNS / 4];
} tile_terms;

INLINE void fetch_terms(const integer_gemm_parameters *p, const column_sources *from,
                        int first_column, local tile_terms *terms)
{
    UNROLL
    for (int turn = 0; turn * ITEMS < TILE_COLUMNS; turn++) {
        const int n = turn * ITEMS + get_local_id(0);
        if (n >= TILE_COLUMNS) {
            return;
        }
        const column_terms found =
            find_terms(&p->epilogue, from, min(first_column + n, p->gemm.columns - 1));
        if (HAS_OFFSETS) {
            ((local int *)terms->offsets)[n] = found.offset;
        }
        ((local float *)terms->scales)[n] = found.scale;
        ((local float *)terms->biases)[n] = found.bias;
    }
}

/* `column` counts from the tile's first. */
INLINE void find_results(const integer_epilogue *e, local const tile_terms *terms, uint column,
                         const fragments sums, int run, const uint residual[RUN_WORDS],
                         float results[RUN])
{
    UNROLL
    for (int n = 0; n < RUN; n += 4) {
        const uint quad = column / 4 + n / 4;
        int offsets[4];
        float scales[4];
        float biases[4];
        vstore4(HAS_OFFSETS ? terms->offsets[quad] : (int4)(0), 0, offsets);
        vstore4(terms->scales[quad], 0, scales);
        vstore4(terms->biases[quad], 0, biases);
        UNROLL
        for (int i = 0; i < 4; i++) {
            const column_terms own = {offsets[i], scales[i], biases[i]};
            results[n + i] = finish_sum(e, own_sum(sums, run, n + i), own, residual, n + i);
        }
    }
}

WARP_KERNEL(ITEMS)
warp_integer_gemm(integer_gemm_parameters p, MEMORY, tensor_list tensors)
{
    local chunk memory[LOCAL_CHUNKS] __attribute__((aligned(1024)));
    local tile_terms terms;
    DECLARE_GROUP_SUMS();
    DECLARE_EXCHANGE(ITEMS);
    BEGIN_KERNEL();
    if (is_idle(&p.gemm)) {
        return;
    }
    global const char *const weights[PARTS] = {START(GEMM_B)};
    pipeline line;
    fill_pipeline(&p.gemm, START(GEMM_A), weights, START(INTEGER_SOURCE_ZERO), memory, &line);
    const tile own_tile = find_tile(&p.gemm, GROUP_INDEX);
    const int2 first = first_own_sum(&own_tile);
    const bool gets_sums = own_part().position == 0;
    uint residuals[OWN_RUNS][RUN_WORDS];
    UNROLL
    for (int run = 0; RESIDUAL != INTEGER_NO_RESIDUAL && run < OWN_RUNS; run++) {
        const int2 start = start_of_run(first, run);
        if (gets_sums && has_run(&p.gemm, start)) {
            load_levels(START(GEMM_RESIDUAL), place_of_run(&p.gemm, start, WARP_RESIDUAL),
                        residuals[run]);
        }
    }
    const column_sources columns = COLUMN_SOURCES;
    fetch_terms(&p, &columns, own_tile.first.y, &terms);

    fragments sums;
    multiply_tile(&p.gemm, &line, exchange, sums);
    UNROLL
    for (int run = 0; run < OWN_RUNS; run++) {
        const int2 start = start_of_run(first, run);
        float results[RUN];
        find_results(&p.epilogue, &terms, start.y - own_tile.first.y, sums, run, residuals[run],
                     results);
        if (gets_sums && has_run(&p.gemm, start)) {
            store_results(&p.epilogue, START(GEMM_OUTPUT),
                          place_of_run(&p.gemm, start, WARP_OUTPUT), results);
        }
    }
}
