/* Rotates the pairs of each head. Each work item writes one element, or with IN_QUADS four. */
#include "attention_parameters.h"

#include "common/quads.cl"

#include "common/rotation.cl"

INLINE float4 rotate_quad(const rotary_parameters *p, const offsets *at, float4 quad,
                          global const char *input, global const char *cosines,
                          global const char *sines)
{
    const int distance = distance_to_partner(p->pairing, at->of[ROTARY_COLUMN]);
    float4 partners = (float4)(-quad.y, quad.x, -quad.w, quad.z);
    if (!p->pairing.is_interleaved) {
        partners = load_reals(ROTARY_INPUT, input, at->of[ROTARY_INPUT] + distance);
        partners = distance > 0 ? -partners : partners;
    }
    return quad * load_reals(ROTARY_COSINES, cosines, at->of[ROTARY_COSINES]) +
           partners * load_reals(ROTARY_SINES, sines, at->of[ROTARY_SINES]);
}

KERNEL rotary(rotary_parameters p, MEMORY, tensor_list tensors)
{
    enum { output, input, cosines, sines };
    if (get_global_id(0) >= p.space.outer_count) {
        return;
    }
    const offsets at = locate_outer(&p.space, get_global_id(0));
    const int column = at.of[ROTARY_COLUMN];
    if (IN_QUADS) {
        float4 quad = load_reals(ROTARY_INPUT, START(input), at.of[ROTARY_INPUT]);
        if (column < p.pairing.width) {
            quad = rotate_quad(&p, &at, quad, START(input), START(cosines), START(sines));
        }
        store_reals(ROTARY_OUTPUT, START(output), at.of[ROTARY_OUTPUT], quad);
        return;
    }
    float value = load_real(ROTARY_INPUT, START(input), at.of[ROTARY_INPUT]);
    if (column < p.pairing.width) {
        const int distance = distance_to_partner(p.pairing, column);
        const float partner =
            load_real(ROTARY_INPUT, START(input), at.of[ROTARY_INPUT] + distance * p.input_stride);
        value = rotate_element(value, partner, distance,
                               load_real(ROTARY_COSINES, START(cosines), at.of[ROTARY_COSINES]),
                               load_real(ROTARY_SINES, START(sines), at.of[ROTARY_SINES]));
    }
    store_real(ROTARY_OUTPUT, START(output), at.of[ROTARY_OUTPUT], value);
}
