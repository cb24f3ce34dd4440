/* The matmul by a quantized matrix. A few rows read the codes themselves. For more, one piece of
 * the matrix after another is unpacked into working memory, and the ordinary GEMM multiplies by it.
 */
#include "kernels/opencl/product_parameters.h"
#include "plugins/gpu/operators/gemm/epilogue.h"
#include "plugins/gpu/operators/gemm/gemm.h"
#include "plugins/gpu/operators/gemm/warp_gemm.h"
#include "plugins/gpu/operators/gemv/gemv.h"
#include "plugins/gpu/operators/operators.h"
#include "plugins/gpu/operators/packing.h"
#include "plugins/gpu/operators/quantized_matrix.h"

enum {
    /* An unpacked piece has about this many weights, in whole tiles of any GEMM. */
    PIECE_WEIGHTS = 8 << 20,
    PIECE_COLUMN_UNIT = 256
};

/* Multiplies by `count` rows of the matrix from `first` on, which gives those columns. */
static void multiply_piece(gpu_schedule *schedule, gpu_gemm gemm, const gpu_view *a,
                           const gpu_quantized *matrix, int64_t first, int64_t count)
{
    static const size_t sliced[] = {GEMM_OUTPUT, GEMM_BIAS, GEMM_RESIDUAL};
    for (size_t index = 0; index < sizeof sliced / sizeof sliced[0]; index++) {
        gpu_view *view = &gemm.operands[sliced[index]];
        if (view->shape.dimensions[gemm.column_axis] > 1) {
            gpu_view_slice(view, gemm.column_axis, first, count, 1);
        }
    }
    /* The NVIDIA tier needs rows that are exactly as long as those of `a`, which it has padded. */
    const int64_t length = gpu_round_up(gpu_view_row_length(a), 4);
    gpu_view b = gpu_quantized_unpack(schedule, matrix, first, count, length,
                                      gpu_factor_type(schedule, TENON_F32));
    if (!gemm.uses_warps) {
        b = gpu_view_permute(&b, (const size_t[]){1, 0});
    }
    while (b.shape.rank < a->shape.rank) {
        gpu_view_insert_axis(&b, 0);
    }
    gpu_gemm_set_factors(&gemm, *a, b);
    gpu_gemm_launch(schedule, &gemm);
}

static void multiply_pieces(gpu_schedule *schedule, gpu_gemm gemm, const gpu_view *x,
                            const gpu_quantized *matrix)
{
    const int64_t columns = matrix->codes.shape.dimensions[0];
    const int64_t width = matrix->sizes.width;
    const int64_t piece = gpu_round_up(gpu_divide_up(PIECE_WEIGHTS, width), PIECE_COLUMN_UNIT);
    gemm.uses_warps = gpu_warps_accept(schedule, &gemm, gemm.column_axis, width);
    const gpu_view a = gemm.uses_warps ? gpu_warps_operand(schedule, x, gemm.column_axis) : *x;
    for (int64_t first = 0; first < columns; first += piece) {
        const int64_t count = columns - first < piece ? columns - first : piece;
        multiply_piece(schedule, gemm, &a, matrix, first, count);
    }
}

void gpu_schedule_quantized_matmul(gpu_schedule *schedule, const tenon_node *node)
{
    if (gpu_schedule_gemv(schedule, node)) {
        return;
    }
    const gpu_view x = gpu_schedule_stored(schedule, node->inputs[0]);
    const gpu_quantized matrix = gpu_quantized_of(schedule, node);
    gpu_gemm gemm = {.kind = GPU_GEMM_MATMUL, .column_axis = x.shape.rank - 1};
    gpu_view *bias = &gemm.operands[GEMM_BIAS];
    *bias = gpu_schedule_view(schedule, node->inputs[TENON_QUANTIZED_BIAS]);
    while (node->inputs[TENON_QUANTIZED_BIAS] && bias->shape.rank < x.shape.rank) {
        gpu_view_insert_axis(bias, 0);
    }
    gpu_gemm_fuse(schedule, node, GPU_LAST_AXIS, &gemm);
    multiply_pieces(schedule, gemm, &x, &matrix);
}
