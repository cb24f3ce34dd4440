/* Copies levels from any view into rows of whole 16-byte chunks. A row holds the channels of one or
 * more taps along an image's width, where the zero point stands for the padding. With QUANTIZES,
 * the input is floats.
 *
 * A work item writes one chunk. But a short row has a constant LENGTH, with CHANNELS in each tap,
 * and a work item writes all of it. Both are 0 for a long row. */
#include "product_parameters.h"

#include "common/quads.cl"

#define OWN_CHUNKS (LENGTH ? (LENGTH + WARP_CHUNK_BYTES - 1) / WARP_CHUNK_BYTES : 1)

/* A division would cost more than all the rest. The remainder corrects a product by the inverse to
 * the same quotient. The first bound keeps infinity from turning into NaN. */
INLINE uint quantize(const unfold_parameters *p, float x, uint zero_point)
{
    const float rounder = 0x1.8p23f; /* Adding this leaves the nearest integer in the low bits. */
    const float estimate = fmin(x * p->inverse_scale, 1024.0f);
    const float steps = fma(fma(estimate, -p->scale, x), p->inverse_scale, estimate);
    const float lowest = -(float)zero_point;
    return (as_uint(fmin(fmax(steps, lowest), lowest + 255) + rounder) + zero_point) & 0xff;
}

INLINE uint find_level(const unfold_parameters *p, global const char *input, offsets at,
                       int position, uint zero_point)
{
#if LENGTH
    const int tap = position / CHANNELS;
    const int channel = position % CHANNELS;
#else
    int tap = position;
    const int channel = take_digit(&tap, p->channels);
#endif
    const int x = p->start + at.of[UNFOLD_ORIGIN] + tap * p->dilation;
    const bool exists = (LENGTH || tap < p->taps) & (uint)x < (uint)p->width;
    const int source =
        at.of[UNFOLD_INPUT] + (exists ? x * p->pixel_stride + channel * p->channel_stride : 0);
    const uint level = QUANTIZES ? quantize(p, load_real(UNFOLD_INPUT, input, source), zero_point)
                                 : ((global const uchar *)input)[source];
    return exists ? level : zero_point;
}

KERNEL unfold(unfold_parameters p, MEMORY, tensor_list tensors)
{
    enum { output, input, zero };
    int row = get_global_id(0);
    if (row >= p.space.outer_count * p.parts.value) {
        return;
    }
    const int first = LENGTH ? 0 : WARP_CHUNK_BYTES * take_digit(&row, p.parts);
    const offsets at = locate_outer(&p.space, row);
    const uint zero_point = *(global const uchar *)START(zero);
    uint words[4 * OWN_CHUNKS] = {0};
    UNROLL
    for (int n = 0; n < (LENGTH ? LENGTH : WARP_CHUNK_BYTES); n++) {
        words[n / 4] |= find_level(&p, START(input), at, first + n, zero_point) << n % 4 * 8;
    }
    UNROLL
    for (int n = 0; n < OWN_CHUNKS; n++) {
        ((global uint4 *)(START(output) + at.of[UNFOLD_OUTPUT] + first))[n] = vload4(n, words);
    }
}
