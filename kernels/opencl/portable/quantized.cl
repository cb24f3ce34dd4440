/* Turns rows of a quantized matrix into floats in memory. */
#include "product_parameters.h"

#include "common/quads.cl"

#include "common/codes.cl"

/* Each work item writes one quad of the output, whose rows are padded with zeros. */
KERNEL dequantize(dequantize_parameters p, MEMORY, tensor_list tensors)
{
    enum { output, codes, scales, zeros, levels };
    int row = get_global_id(0);
    const int column = 4 * take_digit(&row, p.quads);
    if (row >= p.rows) {
        return;
    }
    const matrix_arrays arrays = MATRIX_ARRAYS(codes, scales, zeros, levels);
    const code_run run = load_run(&p.matrix, arrays, p.first_row + row, column / QUANTIZED_RUN);
    const float4 weights = unscaled_quad(&run, arrays, column % QUANTIZED_RUN) * run.scale;
    const int4 is_within = column + (int4)(0, 1, 2, 3) < p.matrix.width;
    store_reals(0, START(output), 4 * get_global_id(0), select((float4)0, weights, is_within));
}

/* Each work item writes one element, in the order of the output's memory. */
KERNEL quantized_gather(quantized_gather_parameters p, MEMORY, tensor_list tensors)
{
    enum { output, codes, scales, zeros, levels, indices, fault };
    if (get_global_id(0) >= p.space.outer_count) {
        return;
    }
    const offsets at = locate_outer(&p.space, get_global_id(0));
    const int row =
        read_index(&p.indexing, START(indices), at.of[QUANTIZED_GATHER_INDICES], START(fault));
    const int column = at.of[QUANTIZED_GATHER_COLUMN];
    float weight = 0;
    if (row >= 0) {
        const matrix_arrays arrays = MATRIX_ARRAYS(codes, scales, zeros, levels);
        const code_run run = load_run(&p.matrix, arrays, row, column / QUANTIZED_RUN);
        weight = unscaled_weight(&run, arrays, column % QUANTIZED_RUN) * run.scale;
    }
    store_real(0, START(output), at.of[QUANTIZED_GATHER_OUTPUT], weight);
}
