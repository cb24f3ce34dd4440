/* Fuses into an integer layer the nodes that its kernel can apply to the sums: a bias, a residual
 * of levels, an activation and a quantize. See integer_epilogue.cl. */
#ifndef TENON_PLUGINS_GPU_OPERATORS_INTEGERS_FUSION_H
#define TENON_PLUGINS_GPU_OPERATORS_INTEGERS_FUSION_H

#include "kernels/opencl/product_parameters.h"
#include "plugins/gpu/operators/definitions.h"
#include "plugins/gpu/schedule/schedule.h"

typedef struct gpu_integer_layer {
    /* GEMM_A has the source's levels, and GEMM_B the weights, as they are stored. The kernel's host
     * gives both their final forms, and adds the weights' sums. */
    gpu_view buffers[INTEGER_BUFFERS];
    float source_scale; /* If this is not 0, GEMM_A has floats that are yet to be quantized. */
    size_t channel_axis;
    integer_epilogue epilogue;
    int residual; /* This is INTEGER_NO_RESIDUAL, or one of the enumerators after it. */
    tenon_unary_function activation;
    bool has_offsets; /* The source's zero point may be other than 0. */
} gpu_integer_layer;

static inline int64_t gpu_in_whole_chunks(int64_t length)
{
    return gpu_round_up(length, WARP_CHUNK_BYTES);
}

/* Makes the operands of an integer layer ready, fuses what follows it, and places the result. A
 * layer that `copies_source` can also take the place of the quantize before it. */
gpu_integer_layer gpu_fuse_integer_layer(gpu_schedule *schedule, const tenon_node *node,
                                         bool copies_source);

/* Returns the longest run, from `longest` channels down to 4, that divides the output and the
 * residual into whole runs. Returns 0 if there is none. */
int64_t gpu_find_whole_run(const gpu_integer_layer *layer, int64_t longest);

/* Returns the macros of integer_epilogue.cl, except for RUN and WHOLE_RUNS. */
gpu_definitions gpu_define_integer_layer(const gpu_schedule *schedule,
                                         const gpu_integer_layer *layer);

#endif
