#include "plugins/gpu/operators/gemm/epilogue.h"

#include "plugins/common/epilogue.h"
#include "plugins/gpu/operators/fusion/lazy.h"
#include "plugins/gpu/operators/packing.h"
#include "plugins/gpu/schedule/placement.h"

bool gpu_is_activation(tenon_unary_function function)
{
    switch (function) {
    case TENON_UNARY_RELU:
    case TENON_UNARY_CLIP:
    case TENON_UNARY_LEAKY_RELU:
    case TENON_UNARY_ELU:
    case TENON_UNARY_HARD_SIGMOID:
    case TENON_UNARY_HARD_SWISH:
    case TENON_UNARY_SIGMOID:
    case TENON_UNARY_SILU:
    case TENON_UNARY_GELU:
    case TENON_UNARY_GELU_TANH:
    case TENON_UNARY_TANH:
        return true;
    default:
        return false;
    }
}

/* The kernels read a bias or a residual through any view, so any term will do whose node has had
 * its turn. */
static bool accepts_term(void *context, const epilogue *matched, const tenon_value *term)
{
    gpu_schedule *schedule = context;
    return gpu_make_ready(schedule, term) && tenon_element(matched->result->type)->is_float;
}

/* The NVIDIA tier's bias has a number for each column. Any other term is its residual, and a second
 * such term is left to the tail. */
static bool accepts_bias(void *context, const epilogue *matched, const tenon_value *term)
{
    const gpu_schedule *schedule = context;
    const bool is_convolution = schedule->node->operation->kind == TENON_OPERATOR_CONV ||
                                schedule->node->operation->kind == TENON_OPERATOR_CONV_TRANSPOSE;
    const size_t column_axis = is_convolution ? 1 : term->shape.rank - 1;
    const bool is_plain = tenon_shape_elements(&term->shape) == term->shape.dimensions[column_axis];
    return (is_plain || schedule->options.tier == GPU_TIER_PORTABLE) &&
           accepts_term(context, matched, term);
}

static bool accepts_activation(void *context, const epilogue *matched, const tenon_operation *unary)
{
    (void)context;
    return tenon_element(matched->result->type)->is_float &&
           gpu_is_activation(unary->as.unary.function);
}

void gpu_gemm_fuse(gpu_schedule *schedule, const tenon_node *node, size_t fastest_axis,
                   gpu_gemm *gemm)
{
    const epilogue_policy policy = {schedule, accepts_bias, accepts_term, accepts_activation};
    const epilogue fused = epilogue_match(node, &policy);
    const tenon_node *producer = node;
    for (size_t index = 0; index < fused.node_count; index++) {
        schedule->states[producer->outputs[0]->id] = GPU_VALUE_FUSED;
        producer = fused.nodes[index];
    }
    if (gemm->operands[GEMM_BIAS].storage.kind == GPU_STORAGE_NONE) {
        gemm->operands[GEMM_BIAS] = gpu_schedule_stored(schedule, fused.bias);
    }
    gemm->operands[GEMM_RESIDUAL] = gpu_schedule_stored(schedule, fused.residual);
    gemm->residual_is_last = fused.residual_is_last;
    gemm->activation = fused.activation;
    gemm->operands[GEMM_OUTPUT] = gpu_place_narrow(schedule, fused.result, fastest_axis);
    gemm->result = fused.result;
    gemm->type = fused.result->type;
}
