/* Copies floats from any view into dense rows of f32 or f16, padded with zeros to whole quads. Each
 * work item writes one quad. */
#include "common/quads.cl"

KERNEL repack(repack_parameters p, MEMORY, tensor_list tensors)
{
    enum { output, input };
    int row = get_global_id(0);
    if (row >= p.space.outer_count * p.quads.value) {
        return;
    }
    const int first = 4 * take_digit(&row, p.quads);
    const offsets at = locate_outer(&p.space, row);
    float elements[4];
    UNROLL
    for (int i = 0; i < 4; i++) {
        const bool exists = first + i < p.length;
        const float element =
            load_real(1, START(input), at.of[1] + (exists ? first + i : 0) * p.stride);
        elements[i] = exists ? element : 0;
    }
    store_reals(0, START(output), at.of[0] + first, vload4(0, elements));
}
