/* Depthwise convolution, or pooling by the tenon_pool_function POOLS. Images are channels last. The
 * window has a constant WINDOW_HEIGHT and WINDOW_WIDTH, and moves along a row by a constant STRIDE.
 *
 * A work item computes a strip: four channels of PIXELS pixels in a row. Their windows overlap, so
 * it loads each input pixel once for all of them. For a dilated window to overlap, the pixels of a
 * strip lie as far apart as its taps. Neighboring work items take neighboring channels.
 *
 * A work group has STRIPS strips. LANES work items may share one, and take its window's rows in
 * turn. */
#include "product_parameters.h"

#include "common/quads.cl"

#include "common/activations.cl"
#include "common/tail.cl"

#define REACH ((PIXELS - 1) * STRIDE + WINDOW_WIDTH)
#define IS_MAXIMUM (POOLS == TENON_POOL_MAXIMUM)
#define IS_AVERAGE (POOLS && !IS_MAXIMUM)
#define OUTSIDE (IS_MAXIMUM ? -INFINITY : 0.0f)

/* Unrolled rows keep more loads in flight, but a large window would take too long to compile. */
#if LANES == 1 && WINDOW_HEIGHT * WINDOW_WIDTH * PIXELS <= 100
#define UNROLL_ROWS UNROLL
#else
#define UNROLL_ROWS _Pragma("unroll 1")
#endif

INLINE float4 combine(float4 so_far, float4 pixel, float4 weights)
{
    if (IS_MAXIMUM) {
        return select(pixel, so_far, so_far > pixel || so_far != so_far);
    }
    return IS_AVERAGE ? so_far + pixel : so_far + flush_factors(pixel) * flush_factors(weights);
}

/* A load without a branch can be in flight with all the others. */
INLINE float4 load_pixel(global const char *input, int at, bool is_inside)
{
    if (IS_HALF(GEMM_A) && !IS_MAXIMUM) {
        const uint2 bits =
            *(global const uint2 *)((global const ushort *)input + (is_inside ? at : 0));
        return widen_halves(is_inside ? bits : 0);
    }
    const float4 pixel = load_reals(GEMM_A, input, is_inside ? at : 0);
    return is_inside ? pixel : OUTSIDE;
}

/* Counts the taps along one axis that an average divides by. */
INLINE int count_taps(const strip_parameters *p, int axis, int first, int size)
{
    const int low = POOLS == TENON_POOL_AVERAGE ? 0 : p->starts[axis];
    int count = 0;
    for (int tap = 0; tap < size; tap++) {
        const int at = first + tap * p->dilations[axis].value;
        count += at >= low && at < p->counted_ends[axis];
    }
    return count;
}

INLINE int locate(const int strides[3], int batch, int row, int column)
{
    return batch * strides[0] + row * strides[1] + column * strides[2];
}

#if IS_FAST
#define ACTIVATE(x) fast_unary_float(ACTIVATION, TENON_F32, x, p.alpha, p.beta)
#else
#define ACTIVATE(x) unary_float(ACTIVATION, TENON_F32, x, p.alpha, p.beta)
#endif

kernel __attribute__((reqd_work_group_size(STRIPS * LANES, 1, 1))) void
strips(strip_parameters p, MEMORY, tensor_list tensors)
{
    enum { output, input, weights, bias, residual };
    const uint own = (uint)get_local_id(0) % STRIPS;
    const int lane = LANES > 1 ? (uint)get_local_id(0) / STRIPS : 0;
    const int strip = GROUP_INDEX * STRIPS + own;
    if (LANES == 1 && strip >= p.count) {
        return;
    }
    int batch = LANES == 1 ? strip : min(strip, p.count - 1);
    const int spacing = p.dilations[1].value;
    const int channel = 4 * take_digit(&batch, p.quads);
    const int row = take_digit(&batch, p.rows);
    const int phase = take_digit(&batch, p.dilations[1]);
    const int first = PIXELS * spacing * take_digit(&batch, p.strips) + phase;
    const int top = p.starts[0] + row * p.row_stride;
    const int left = p.starts[1] + first * STRIDE;

    float4 results[PIXELS];
    UNROLL
    for (int i = 0; i < PIXELS; i++) {
        results[i] =
            IS_PRESENT(bias) && lane == 0 ? load_reals(GEMM_BIAS, START(bias), channel) : OUTSIDE;
    }
    UNROLL_ROWS
    for (int down = lane; down < WINDOW_HEIGHT; down += LANES) {
        const int y = top + down * p.dilations[0].value;
        float4 pixels[REACH];
        UNROLL
        for (int i = 0; i < REACH; i++) {
            const int x = left + i * spacing;
            pixels[i] =
                load_pixel(START(input), locate(p.input_strides, batch, y, x) + channel,
                           (uint)y < (uint)p.input_sizes[0] & (uint)x < (uint)p.input_sizes[1]);
        }
        UNROLL
        for (int across = 0; across < WINDOW_WIDTH; across++) {
            const int tap = (down * WINDOW_WIDTH + across) * 4 * p.quads.value + channel;
            const float4 factors = POOLS ? 0 : load_reals(GEMM_B, START(weights), tap);
            UNROLL
            for (int i = 0; i < PIXELS; i++) {
                results[i] = combine(results[i], pixels[i * STRIDE + across], factors);
            }
        }
    }

#if LANES > 1
    local float4 shares[LANES][PIXELS][STRIPS];
    UNROLL
    for (int i = 0; i < PIXELS; i++) {
        shares[lane][i][own] = results[i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL
    for (int n = PIXELS; lane == 0 && n < LANES * PIXELS; n++) {
        results[n % PIXELS] += shares[n / PIXELS][n % PIXELS][own];
    }
#endif
    if (strip >= p.count || lane > 0) {
        return;
    }

    /* All loads come before the stores. A pixel past the end repeats the last. */
    const tail_operands tail = TAIL_OF(p, residual);
    float quads[PIXELS][4];
    UNROLL
    for (int i = 0; i < PIXELS; i++) {
        const int column = min(first + i * spacing, p.columns - 1);
        float4 sum = results[i];
        if (IS_AVERAGE) {
            sum /= count_taps(&p, 0, top, WINDOW_HEIGHT) *
                   count_taps(&p, 1, left + i * spacing * STRIDE, WINDOW_WIDTH);
        }
        const int at = locate(p.residual_strides, batch, row, column) + channel;
        const float4 other = RESIDUAL ? load_reals(GEMM_RESIDUAL, START(residual), at) : 0;
        sum = RESIDUAL == WARP_RESIDUAL_FIRST ? sum + other : sum;
        sum = (float4)(ACTIVATE(sum.x), ACTIVATE(sum.y), ACTIVATE(sum.z), ACTIVATE(sum.w));
        vstore4(RESIDUAL == WARP_RESIDUAL_LAST ? sum + other : sum, 0, quads[i]);
        apply_tail(&tail, locate(p.output_strides, batch, row, column) + channel, quads[i]);
    }
    UNROLL
    for (int i = 0; i < PIXELS; i++) {
        const int column = first + i * spacing;
        if (column < p.columns) {
            store_reals(GEMM_OUTPUT, START(output),
                        locate(p.output_strides, batch, row, column) + channel,
                        vload4(0, quads[i]));
        }
    }
}
