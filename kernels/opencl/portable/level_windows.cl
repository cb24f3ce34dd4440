/* Depthwise convolution of u8 levels by i8 weights or, with POOLS, maximum pooling of levels. The
 * weights are [tap, channel].
 *
 * A work item computes a run of channels for PIXELS pixels in a row, and neighboring work items
 * take neighboring runs. Along the width, the window has a constant STRIDE and DILATION, and WIDTH
 * taps, or any number if that is 0. So the compiler loads a pixel once for all windows that have
 * it. */
#include "product_parameters.h"

#include "common/quads.cl"

#include "common/integer_epilogue.cl"

INLINE run_place place_of_run(const level_window_parameters *p, int operand, int at, int channel)
{
    const int stride = WHOLE_RUNS ? 1 : p->channel_strides[operand];
    return (run_place){at + channel * stride, stride, p->channels - channel};
}

/* A strip is the pixels of one work item. */
typedef struct strip {
    offsets at;
    int channel;
    int3 origin;
    uint outside; /* This word of levels stands for the padding. */
} strip;

INLINE void load_pixel(const level_window_parameters *p, global const char *input, const strip *own,
                       int down, int across, uint levels[RUN_WORDS])
{
    const int3 point =
        (int3)(0, own->origin.y + down * p->window.dilations[1], own->origin.z + across);
    const bool is_inside = (uint)point.y < (uint)p->window.input_sizes[1] &
                           (uint)point.z < (uint)p->window.input_sizes[2];
    const int pixel = own->at.of[GEMM_A] + (is_inside ? point_offset(&p->window, point) : 0);
    load_levels(input, place_of_run(p, GEMM_A, pixel, own->channel), levels);
    UNROLL
    for (int word = 0; word < RUN_WORDS; word++) {
        levels[word] = is_inside ? levels[word] : own->outside;
    }
}

INLINE void add_tap(const level_window_parameters *p, global const char *input,
                    global const char *filter, const strip *own, int down, int across,
                    int sums[PIXELS][RUN])
{
    uint weights[RUN_WORDS];
    if (!POOLS) {
        const int tap = down * p->window.sizes[2].value + across;
        load_levels(filter, place_of_run(p, GEMM_B, tap * p->channels, own->channel), weights);
    }
    UNROLL
    for (int i = 0; i < PIXELS; i++) {
        uint levels[RUN_WORDS];
        load_pixel(p, input, own, down, i * STRIDE + across * DILATION, levels);
        UNROLL
        for (int n = 0; n < RUN; n++) {
            const int level = level_at(levels, n);
            sums[i][n] =
                POOLS ? max(sums[i][n], level) : sums[i][n] + level * (char)level_at(weights, n);
        }
    }
}

INLINE run_place place_of_pixel(const level_window_parameters *p, int operand, const strip *own,
                                int i)
{
    return place_of_run(p, operand, own->at.of[operand] + i * p->pixel_strides[operand],
                        own->channel);
}

INLINE void store_maxima(global char *output, run_place place, const int maxima[RUN])
{
    uint words[RUN_WORDS];
    UNROLL
    for (int n = 0; n < RUN; n += 4) {
        words[n / 4] = as_uint(convert_uchar4(vload4(0, maxima + n)));
    }
    store_levels(output, place, words);
}

KERNEL level_windows(level_window_parameters p, MEMORY, tensor_list tensors)
{
    int position = get_global_id(0);
    if (position >= p.space.outer_count * p.runs.value) {
        return;
    }
    strip own;
    own.channel = RUN * take_digit(&position, p.runs);
    own.at = locate_outer(&p.space, position);
    own.origin = window_origin(&p.window, own.at);
    own.outside = HAS_OFFSETS ? *(global const uchar *)START(INTEGER_SOURCE_ZERO) * 0x01010101u : 0;
    const column_sources sources = COLUMN_SOURCES;
    column_terms terms[RUN];
    UNROLL
    for (int n = 0; !POOLS && n < RUN; n++) {
        terms[n] = find_terms(&p.epilogue, &sources, min(own.channel + n, p.channels - 1));
    }

    int sums[PIXELS][RUN] = {{0}};
    for (int down = 0; down < p.window.sizes[1].value; down++) {
#if WIDTH
        UNROLL
#endif
        for (int across = 0; across < (WIDTH ? WIDTH : p.window.sizes[2].value); across++) {
            add_tap(&p, START(GEMM_A), START(GEMM_B), &own, down, across, sums);
        }
    }

    const int pixels = p.width - own.at.of[WINDOW_ORIGIN + 2] / STRIDE;
    UNROLL
    for (int i = 0; i < PIXELS; i++) {
        if (i < pixels && POOLS) {
            store_maxima(START(GEMM_OUTPUT), place_of_pixel(&p, GEMM_OUTPUT, &own, i), sums[i]);
        } else if (i < pixels) {
            finish_run(&p.epilogue, START(GEMM_OUTPUT), place_of_pixel(&p, GEMM_OUTPUT, &own, i),
                       START(GEMM_RESIDUAL), place_of_pixel(&p, GEMM_RESIDUAL, &own, i), terms,
                       sums[i]);
        }
    }
}
