/* GEMMs on the NVIDIA tier, whose kernel reads its factors in aligned chunks of 16 bytes. See
 * warp_gemm.cl. */
#ifndef TENON_PLUGINS_GPU_OPERATORS_GEMM_WARP_GEMM_H
#define TENON_PLUGINS_GPU_OPERATORS_GEMM_WARP_GEMM_H

#include "kernels/opencl/product_parameters.h"
#include "plugins/gpu/operators/gemm/description.h"

/* Tells whether the NVIDIA tier takes a GEMM whose epilogue is already fused, and whose matrices
 * lie along at most one axis. Its columns lie along `column_axis` of the output, and its factors
 * are summed over `channels`. A bias that differs from row to row becomes the residual, and a GEMM
 * with more axes of rows than the kernel walks loses its `result`, so that no tail is fused. */
bool gpu_warps_accept(const gpu_schedule *schedule, gpu_gemm *gemm, size_t column_axis,
                      int64_t channels);

/* Returns the view, or a copy of it, with `axis` in whole chunks of the factors' type. Zeros fill
 * up the last chunk. */
gpu_view gpu_warps_operand(gpu_schedule *schedule, const gpu_view *view, size_t axis);

/* Works as gpu_warps_operand does for the last axis, and also leaves no gaps between the rows. */
gpu_view gpu_warps_pack(gpu_schedule *schedule, const gpu_view *view);

/* Returns the parameters of a GEMM whose factors lie in chunks, except for its tiles. */
warp_gemm_parameters gpu_warps_parameters(const gpu_gemm *gemm);

void gpu_warps_launch(gpu_schedule *schedule, const gpu_gemm *gemm);

#endif
