#include "plugins/gpu/operators/gemm/epilogue.h"
#include "plugins/gpu/operators/gemm/gemm.h"
#include "plugins/gpu/operators/gemm/joint.h"
#include "plugins/gpu/operators/gemm/warp_gemm.h"
#include "plugins/gpu/operators/gemv/gemv.h"
#include "plugins/gpu/operators/matrices.h"
#include "plugins/gpu/operators/operators.h"
#include "plugins/gpu/operators/packing.h"

enum {
    LEAST_SIDE = 16 /* A smaller matrix would leave most of every tile empty. */
};

/* Tells whether, with dense factors, the matrices lie along one axis and the rows along as few as
 * the kernel walks. */
static bool axes_merge(const tenon_node *node, gpu_gemm gemm)
{
    const tenon_shape *left = &node->inputs[0]->shape;
    const tenon_shape *right = &node->inputs[1]->shape;
    gemm.operands[GEMM_A] = gpu_view_contiguous(TENON_F32, left, GPU_LAST_AXIS);
    gemm.operands[GEMM_B] = gpu_view_contiguous(TENON_F32, right, GPU_LAST_AXIS);
    for (size_t axis = 0; axis < gemm.column_axis; axis++) {
        const bool counts_rows = axis + 1 == gemm.column_axis || right->dimensions[axis] == 1;
        gemm.row_axes |= (uint32_t)counts_rows << axis;
    }
    const gpu_space space = gpu_gemm_space(&gemm);
    return space.inner_rank <= WARP_ROW_AXES && space.rank <= space.inner_rank + 1;
}

/* Works as gpu_warps_accept does, for a product whose right factor has several matrices. The kernel
 * walks over them along one axis, for which the result may need a dense place. */
static bool warps_accept_batch(gpu_schedule *schedule, const tenon_node *node, gpu_gemm *gemm,
                               int64_t depth)
{
    gpu_gemm batch = *gemm;
    gpu_view *output = &batch.operands[GEMM_OUTPUT];
    const int64_t *sides = &output->shape.dimensions[gemm->column_axis - 1];
    if (schedule->options.precision == TENON_PRECISION_F32 ||
        gpu_lesser(sides[0], sides[1]) < LEAST_SIDE ||
        tenon_shape_elements(&output->shape) * depth <
            GPU_WORK_FOR_PACKING * schedule->limits->compute_units) {
        return false;
    }
    const bool needs_place = !axes_merge(node, batch);
    if (needs_place) {
        *output = gpu_view_contiguous(output->type, &output->shape, GPU_LAST_AXIS);
    }
    if (!axes_merge(node, batch) || !gpu_warps_accept(schedule, &batch, batch.column_axis, depth)) {
        return false;
    }
    if (needs_place) {
        gpu_schedule_allocate(schedule, output);
        schedule->views[gemm->result->id] = *output;
    }
    batch.result = NULL; /* A tail could give the output strides that do not merge. */
    *gemm = batch;
    return true;
}

void gpu_schedule_matmul(gpu_schedule *schedule, const tenon_node *node)
{
    if (gpu_schedule_gemv(schedule, node) || gpu_schedule_joint_gemm(schedule, node)) {
        return;
    }
    const tenon_value *right = node->inputs[1];
    const bool is_transposed = node->operation->as.matmul.transpose_b;
    const size_t column_axis = right->shape.rank - 1;
    const size_t row_axis = column_axis - 1;
    const int64_t depth = right->shape.dimensions[is_transposed ? column_axis : row_axis];
    gpu_gemm gemm = {.kind = GPU_GEMM_MATMUL, .column_axis = column_axis};
    gpu_gemm_fuse(schedule, node, GPU_LAST_AXIS, &gemm);
    const bool is_batch = tenon_shape_product(&right->shape, 0, row_axis) > 1;
    gemm.uses_warps = is_batch ? warps_accept_batch(schedule, node, &gemm, depth)
                               : gpu_warps_accept(schedule, &gemm, column_axis, depth);

    gpu_view a = gpu_matrix_of(schedule, node->inputs[0], node->operation->as.matmul.transpose_a);
    if (gemm.uses_warps) {
        a = is_batch ? gpu_warps_pack(schedule, &a) : gpu_warps_operand(schedule, &a, column_axis);
    }
    const gpu_view b = gemm.uses_warps ? gpu_matmul_weights_like(schedule, node, &a)
                                       : gpu_matmul_weights(schedule, node, false);
    gpu_gemm_set_factors(&gemm, a, b);
    gpu_gemm_launch(schedule, &gemm);
}
