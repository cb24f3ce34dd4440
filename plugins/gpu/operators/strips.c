#include "plugins/gpu/operators/strips.h"

#include "kernels/opencl/sources.h"
#include "plugins/gpu/operators/definitions.h"
#include "plugins/gpu/operators/fusion/tail.h"

enum {
    /* Beyond these limits, a work item's pixels no longer fit in registers. */
    WIDEST_WINDOW = 32,
    LARGEST_STRIDE = 4,
    USUAL_PIXELS = 4,
    LARGE_WINDOW = 5,
    MOST_STRIPS = 128, /* A work group has this many strips, or fewer if it shares them. */
    SHARED_STRIPS = 32,
    MOST_LANES = 8,
    /* A compute unit needs this many work items, to hide the latency of their loads. */
    BUSY_ITEMS = 512
};

static bool is_present(const gpu_view *view)
{
    return view->storage.kind != GPU_STORAGE_NONE;
}

static bool is_plain_image(const gpu_view *view, size_t channel_axis)
{
    const size_t height_axis = view->shape.rank - 2;
    return gpu_view_has_runs(view, channel_axis, 4) &&
           tenon_shape_product(&view->shape, channel_axis + 1, height_axis) == 1;
}

static bool is_plain_bias(const gpu_view *bias, size_t channel_axis)
{
    return !is_present(bias) ||
           (gpu_view_has_runs(bias, channel_axis, 4) &&
            tenon_shape_elements(&bias->shape) == bias->shape.dimensions[channel_axis]);
}

bool gpu_strips_suit(const gpu_gemm *layer, const gpu_window_axis axes[GPU_SPATIAL_RANK])
{
    const gpu_view *operands = layer->operands;
    const size_t channel_axis = layer->column_axis;
    const gpu_window_axis *across = &axes[2];
    const bool suits_window =
        axes[0].size == 1 && axes[0].start == 0 && axes[1].size > 0 && axes[1].dilation > 0 &&
        across->size > 0 && across->size <= WIDEST_WINDOW && across->stride <= LARGEST_STRIDE &&
        (across->dilation == 1 || (across->dilation > 1 && across->stride == 1));
    return suits_window && layer->type == TENON_F32 &&
           is_plain_image(&operands[GEMM_OUTPUT], channel_axis) &&
           across->dilation <= gpu_view_row_length(&operands[GEMM_OUTPUT]) &&
           is_plain_image(&operands[GEMM_A], channel_axis) && operands[GEMM_B].offset % 4 == 0 &&
           is_plain_bias(&operands[GEMM_BIAS], channel_axis) &&
           (!is_present(&operands[GEMM_RESIDUAL]) ||
            is_plain_image(&operands[GEMM_RESIDUAL], channel_axis));
}

/* Returns how many pixels each work item would have if there were just enough to be busy. */
static int64_t count_busy_pixels(const gpu_limits *limits, const gpu_view *output)
{
    return tenon_shape_elements(&output->shape) / 4 / (BUSY_ITEMS * limits->compute_units);
}

/* A small image waits for each row of a large window in turn, unless work items share the rows. */
static int64_t choose_lanes(const gpu_limits *limits, const gpu_view *output,
                            const gpu_window_axis *down)
{
    const bool shares = down->size >= LARGE_WINDOW && count_busy_pixels(limits, output) < 2 &&
                        limits->group_size >= MOST_LANES * SHARED_STRIPS;
    return shares ? gpu_lesser(down->size, MOST_LANES) : 1;
}

/* A longer strip loads less for each pixel, but leaves fewer work items. */
static int64_t choose_pixels(const gpu_limits *limits, const gpu_view *output,
                             const gpu_window_axis *across)
{
    const int64_t busy_pixels = count_busy_pixels(limits, output);
    const int64_t longest = gpu_view_row_length(output) % 7 == 0 ? 7 : 8;
    if (across->size >= LARGE_WINDOW && across->stride == 1 && busy_pixels >= longest / 2) {
        return longest;
    }
    return busy_pixels > 0 ? USUAL_PIXELS : USUAL_PIXELS / 2;
}

static void copy_strides(int *strides, const gpu_view *image)
{
    if (is_present(image)) {
        strides[0] = (int)image->strides[0];
        strides[1] = (int)image->strides[image->shape.rank - 2];
        strides[2] = (int)image->strides[image->shape.rank - 1];
    }
}

static strip_parameters describe(const gpu_gemm *layer, const gpu_window_axis *axes,
                                 const tenon_operation *pool, int64_t pixels)
{
    const gpu_view *output = &layer->operands[GEMM_OUTPUT];
    const gpu_view *input = &layer->operands[GEMM_A];
    const size_t height = output->shape.rank - 2;
    const int64_t *sizes = output->shape.dimensions;
    const int64_t quads = sizes[layer->column_axis] / 4;
    const int64_t strips = gpu_divide_up(sizes[height + 1], pixels * axes[2].dilation);
    const gpu_activation activation = gpu_activation_of(layer->activation);
    strip_parameters parameters = {
        .count = gpu_count_of(sizes[0] * sizes[height] * strips * axes[2].dilation * quads),
        .quads = gpu_divisor_of(quads),
        .strips = gpu_divisor_of(strips),
        .rows = gpu_divisor_of(sizes[height]),
        .columns = (int)sizes[height + 1],
        .row_stride = (int)axes[1].stride,
        .alpha = activation.alpha,
        .beta = activation.beta,
    };
    for (size_t axis = 0; axis < 2; axis++) {
        parameters.starts[axis] = (int)axes[1 + axis].start;
        parameters.dilations[axis] = gpu_divisor_of(axes[1 + axis].dilation);
        parameters.input_sizes[axis] = (int)input->shape.dimensions[height + axis];
        parameters.counted_ends[axis] = parameters.input_sizes[axis];
    }
    if (pool && pool->as.pool.function == TENON_POOL_AVERAGE_PADDED) {
        parameters.counted_ends[0] += (int)pool->as.pool.window.pads_after[0];
        parameters.counted_ends[1] += (int)pool->as.pool.window.pads_after[1];
    }
    copy_strides(parameters.input_strides, input);
    copy_strides(parameters.output_strides, output);
    copy_strides(parameters.residual_strides, &layer->operands[GEMM_RESIDUAL]);
    return parameters;
}

void gpu_strips_launch(gpu_schedule *schedule, const gpu_gemm *layer,
                       const gpu_window_axis axes[GPU_SPATIAL_RANK])
{
    const gpu_limits *limits = schedule->limits;
    const tenon_operation *operation = schedule->node->operation;
    const tenon_operation *pool = operation->kind == TENON_OPERATOR_POOL ? operation : NULL;
    gpu_gemm fused = *layer;
    gpu_view *output = &fused.operands[GEMM_OUTPUT];
    gpu_tail tail;
    gpu_tail_fuse(schedule, layer->result, output, layer->column_axis, NULL, &tail);
    const int64_t pixels = choose_pixels(limits, output, &axes[2]);
    struct {
        strip_parameters own;
        int numbers[TAIL_NUMBERS];
    } parameters = {describe(&fused, axes, pool, pixels)};
    const int64_t lanes = pool ? 1 : choose_lanes(limits, output, &axes[1]);
    const int64_t strips = gpu_lesser(limits->group_size, lanes > 1 ? SHARED_STRIPS : MOST_STRIPS);
    const int order = layer->residual_is_last ? WARP_RESIDUAL_LAST : WARP_RESIDUAL_FIRST;

    gpu_definitions definitions = gpu_define_buffers(TENON_F32, fused.operands, GEMM_BUFFERS);
    gpu_define(&definitions, "POOLS", pool ? pool->as.pool.function : 0);
    gpu_define(&definitions, "WINDOW_HEIGHT", axes[1].size);
    gpu_define(&definitions, "WINDOW_WIDTH", axes[2].size);
    gpu_define(&definitions, "STRIDE", axes[2].stride);
    gpu_define(&definitions, "PIXELS", pixels);
    gpu_define(&definitions, "STRIPS", strips);
    gpu_define(&definitions, "LANES", lanes);
    gpu_define(&definitions, "HAS_PTX", schedule->options.tier == GPU_TIER_NVIDIA);
    gpu_define(&definitions, "ACTIVATION", gpu_activation_of(layer->activation).function);
    gpu_define(&definitions, "IS_FAST", schedule->options.precision == TENON_PRECISION_F16);
    gpu_define(&definitions, "RESIDUAL",
               is_present(&fused.operands[GEMM_RESIDUAL]) ? order : WARP_NO_RESIDUAL);
    gpu_launch launch = {
        .kernel = {opencl_strips_source, definitions.text, "strips",
                   pool ? "pool_strips" : "depthwise_strips"},
        .parameters = &parameters,
        .parameter_bytes = sizeof parameters.own,
        .buffers = fused.operands,
        .buffer_count = GEMM_BUFFERS,
        .items = gpu_round_up(parameters.own.count, strips) * lanes,
        .group_size = strips * lanes,
        .multiply_adds =
            pool ? 0 : tenon_shape_elements(&output->shape) * axes[1].size * axes[2].size,
    };
    gpu_tail_attach(&tail, &launch, parameters.numbers);
    gpu_schedule_launch(schedule, &launch);
}
