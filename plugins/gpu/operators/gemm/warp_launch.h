/* Gives a kernel that is built on warp_tile.cl its tiling, and launches it. */
#ifndef TENON_PLUGINS_GPU_OPERATORS_GEMM_WARP_LAUNCH_H
#define TENON_PLUGINS_GPU_OPERATORS_GEMM_WARP_LAUNCH_H

#include "kernels/opencl/product_parameters.h"
#include "plugins/gpu/operators/gemm/description.h"

/* A form has a bit for each thing that its program can do and the GEMM does not need. */
enum {
    FORM_WITH_RESIDUAL = 1,
    FORM_WITH_ACTIVATION = 2, /* The program has an activation that a GEMM may skip. */
    EPILOGUE_FORMS = 4,
    FORM_WITH_ROW_AXES = EPILOGUE_FORMS,
    FORM_COUNT = 8
};

/* Adds to `launch` its work items, its label and the macros of warp_tile.cl. `parameters` must
 * begin the launch's own, and gets its tiles. Each of the `epilogues` is NULL, or has definitions
 * that give the same results as the launch's. */
void gpu_warps_launch_tiles(gpu_schedule *schedule, const gpu_gemm *gemm, gpu_launch launch,
                            const char *const epilogues[EPILOGUE_FORMS],
                            warp_gemm_parameters *parameters);

#endif
