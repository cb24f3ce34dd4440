#include "plugins/gpu/operators/integers/gemm.h"

#include "kernels/opencl/product_parameters.h"
#include "kernels/opencl/sources.h"
#include "plugins/gpu/operators/gemm/warp_gemm.h"
#include "plugins/gpu/operators/gemm/warp_launch.h"
#include "plugins/gpu/operators/packing.h"

enum {
    CHANNEL_AXIS = 1,
    HEIGHT_AXIS,
    WIDTH_AXIS
};

/* One work item of unfold.cl writes a row of up to this many bytes. */
enum {
    SHORT_ROW_BYTES = 48
};

/* ---- Factors ---- */

void gpu_add_weight_sums(gpu_schedule *schedule, gpu_integer_layer *layer, size_t column_axis)
{
    if (!layer->has_offsets) {
        return;
    }
    size_t order[TENON_MAX_RANK];
    gpu_view columns = layer->buffers[GEMM_B];
    for (size_t axis = 0; axis < columns.shape.rank; axis++) {
        order[axis] = axis == 0 ? column_axis : axis - (axis <= column_axis);
    }
    columns = gpu_view_permute(&columns, order);
    const int64_t depth = tenon_shape_product(&columns.shape, 1, columns.shape.rank);
    layer->buffers[INTEGER_WEIGHT_SUMS] = gpu_schedule_pack_runs(schedule, &columns, depth, 0);
}

static void launch_unfold(gpu_schedule *schedule, const gpu_view buffers[3],
                          unfold_parameters *parameters)
{
    const int64_t length = (int64_t)parameters->channels.value * parameters->taps;
    const bool is_short = length <= SHORT_ROW_BYTES;
    parameters->parts = gpu_divisor_of(is_short ? 1 : gpu_divide_up(length, WARP_CHUNK_BYTES));
    gpu_definitions definitions = gpu_define_buffers(TENON_F32, buffers, 2);
    gpu_define(&definitions, "QUANTIZES", parameters->scale != 0);
    gpu_define(&definitions, "LENGTH", is_short ? length : 0);
    gpu_define(&definitions, "CHANNELS", is_short ? parameters->channels.value : 0);
    const gpu_launch launch = {
        .kernel = {opencl_unfold_source, definitions.text, "unfold"},
        .parameters = parameters,
        .parameter_bytes = sizeof *parameters,
        .buffers = buffers,
        .buffer_count = 3,
        .items = (int64_t)parameters->space.outer_count * parameters->parts.value,
    };
    gpu_schedule_launch(schedule, &launch);
}

/* Makes the source a copy whose channel axis has whole chunks. With a `window` along the width, the
 * copy has a pixel for each of the output's, and there the channels of all the window's taps. */
static void unfold_source(gpu_schedule *schedule, gpu_integer_layer *layer,
                          const gpu_window_axis *window)
{
    const size_t axis = layer->channel_axis;
    gpu_view operands[GPU_MAX_OPERANDS] = {[UNFOLD_INPUT] = layer->buffers[GEMM_A]};
    gpu_view *input = &operands[UNFOLD_INPUT];
    tenon_shape shape = input->shape;
    unfold_parameters parameters = {
        .channels = gpu_divisor_of(shape.dimensions[axis]),
        .channel_stride = (int)input->strides[axis],
        .taps = 1,
        .width = 1,
        .scale = layer->source_scale,
        .inverse_scale = layer->source_scale != 0 ? 1 / layer->source_scale : 0,
    };
    if (window) {
        parameters.taps = (int)window->size;
        parameters.start = (int)window->start;
        parameters.dilation = (int)window->dilation;
        parameters.width = (int)shape.dimensions[WIDTH_AXIS];
        parameters.pixel_stride = (int)input->strides[WIDTH_AXIS];
        input->strides[WIDTH_AXIS] = 0;
        operands[UNFOLD_ORIGIN].strides[WIDTH_AXIS] = window->stride;
        shape.dimensions[WIDTH_AXIS] = layer->buffers[GEMM_OUTPUT].shape.dimensions[WIDTH_AXIS];
    }
    shape.dimensions[axis] = gpu_in_whole_chunks(shape.dimensions[axis] * parameters.taps);
    gpu_view output = gpu_view_contiguous(TENON_U8, &shape, axis);
    gpu_schedule_allocate(schedule, &output);
    operands[UNFOLD_OUTPUT] = output;
    gpu_view_slice(&operands[UNFOLD_OUTPUT], axis, 0, 1, 1);
    parameters.space = gpu_space_over(&operands[UNFOLD_OUTPUT], 0, operands);
    const gpu_view buffers[] = {output, *input, layer->buffers[INTEGER_SOURCE_ZERO]};
    launch_unfold(schedule, buffers, &parameters);
    layer->buffers[GEMM_A] = output;
}

/* Lengthens a view's channels to whole chunks, if those lie aligned within its storage. Whatever
 * the added channels hold, it meets weights of zero. */
static bool widen_to_chunks(gpu_view *view, size_t axis)
{
    gpu_view wide = *view;
    wide.shape.dimensions[axis] = gpu_in_whole_chunks(view->shape.dimensions[axis]);
    const bool has_chunks = gpu_view_has_runs(&wide, axis, WARP_CHUNK_BYTES) &&
                            (view->storage.bytes % WARP_CHUNK_BYTES == 0 ||
                             tenon_shape_equal(&wide.shape, &view->shape));
    *view = has_chunks ? wide : *view;
    return has_chunks;
}

/* Puts both factors in chunks. `weights` is [column, tap, channel], and a tap has `run` channels.
 */
static void pack_factors(gpu_schedule *schedule, gpu_integer_layer *layer, const gpu_view *weights,
                         int64_t run)
{
    if (!widen_to_chunks(&layer->buffers[GEMM_A], layer->channel_axis)) {
        unfold_source(schedule, layer, NULL);
    }
    layer->buffers[GEMM_B] =
        gpu_schedule_pack_runs(schedule, weights, run, gpu_in_whole_chunks(run));
}

/* ---- Launches ---- */

static gpu_gemm describe(const gpu_integer_layer *layer, int64_t taps)
{
    const int64_t channels = layer->buffers[GEMM_A].shape.dimensions[layer->channel_axis];
    return (gpu_gemm){
        .kind = GPU_GEMM_MATMUL,
        .operands = {[GEMM_OUTPUT] = layer->buffers[GEMM_OUTPUT],
                     [GEMM_A] = layer->buffers[GEMM_A],
                     [GEMM_RESIDUAL] = layer->buffers[GEMM_RESIDUAL]},
        .column_axis = layer->channel_axis,
        .row_axes = ~(UINT32_C(1) << layer->channel_axis),
        .depth = channels * taps,
        .channels = channels,
    };
}

static void launch_gemm(gpu_schedule *schedule, const gpu_integer_layer *layer,
                        const gpu_gemm *gemm)
{
    const bool uses_warps = schedule->options.tier != GPU_TIER_PORTABLE;
    const bool is_narrow = layer->buffers[GEMM_OUTPUT].type == TENON_U8;
    const int64_t run = gpu_find_whole_run(layer, uses_warps && is_narrow ? 16 : 4);
    integer_gemm_parameters parameters = {gpu_warps_parameters(gemm), layer->epilogue};
    gpu_definitions definitions = gpu_define_integer_layer(schedule, layer);
    gpu_define(&definitions, "WHOLE_RUNS", run > 0);
    gpu_launch launch = {
        .kernel = {opencl_warp_integer_gemm_source, definitions.text, "warp_integer_gemm"},
        .parameters = &parameters,
        .parameter_bytes = sizeof parameters,
        .buffers = layer->buffers,
        .buffer_count = INTEGER_BUFFERS,
        .read_in_place = 1 << GEMM_RESIDUAL,
    };
    if (uses_warps) {
        gpu_define(&definitions, "LONGEST_RUN", run > 0 ? run : 4);
        gpu_warps_launch_tiles(schedule, gemm, launch, (const char *[EPILOGUE_FORMS]){0},
                               &parameters.gemm);
        return;
    }
    const int64_t tile = 4 * schedule->limits->group_side;
    const int64_t column_tiles = gpu_divide_up(parameters.gemm.columns, tile);
    parameters.gemm.column_tiles = gpu_divisor_of(column_tiles);
    gpu_define(&definitions, "WINDOWED", gemm->kind == GPU_GEMM_CONVOLUTION);
    if (schedule->limits->has_dot_product && !schedule->options.avoids_extensions) {
        gpu_define(&definitions, GPU_NEEDS_OPENCL_3, true);
    }
    launch.kernel = (gpu_kernel){opencl_integer_gemm_source, definitions.text, "integer_gemm"};
    launch.items =
        gpu_divide_up(parameters.gemm.rows, tile) * column_tiles * schedule->limits->group_size;
    launch.multiply_adds = tenon_shape_elements(&layer->buffers[GEMM_OUTPUT].shape) * gemm->depth;
    gpu_schedule_launch(schedule, &launch);
}

void gpu_launch_integer_matmul(gpu_schedule *schedule, gpu_integer_layer *layer, bool is_transposed)
{
    const size_t last = layer->channel_axis;
    gpu_add_weight_sums(schedule, layer, last - is_transposed);
    size_t order[TENON_MAX_RANK];
    for (size_t axis = 0; axis <= last; axis++) {
        order[axis] = is_transposed || axis + 1 < last ? axis : 2 * last - 1 - axis;
    }
    const gpu_view weights = gpu_view_permute(&layer->buffers[GEMM_B], order);
    pack_factors(schedule, layer, &weights, gpu_view_row_length(&weights));
    const gpu_gemm gemm = describe(layer, 1);
    launch_gemm(schedule, layer, &gemm);
}

/* Tells whether a window along an axis of the source is one tap that never meets padding. */
static bool is_one_tap(const gpu_integer_layer *layer, const gpu_window_axis *window, size_t axis)
{
    const int64_t last = (layer->buffers[GEMM_OUTPUT].shape.dimensions[axis] - 1) * window->stride;
    return window->size == 1 && window->start == 0 &&
           last < layer->buffers[GEMM_A].shape.dimensions[axis];
}

static void add_window(gpu_schedule *schedule, gpu_integer_layer *layer,
                       const gpu_window_axis *axes, gpu_gemm *gemm)
{
    gemm->kind = GPU_GEMM_CONVOLUTION;
    for (size_t operand = 0; operand < GEMM_BUFFERS; operand++) {
        gemm->operands[operand] = gpu_with_depth(gemm->operands[operand]);
    }
    gemm->window = gpu_window_over(gemm->operands, GEMM_A, axes);
    if (layer->has_offsets) {
        gpu_view zero_points = layer->buffers[INTEGER_SOURCE_ZERO];
        zero_points.shape = (tenon_shape){1, {WARP_CHUNK_BYTES}};
        zero_points.strides[0] = 0;
        layer->buffers[INTEGER_SOURCE_ZERO] = gpu_schedule_pack(schedule, &zero_points);
    }
}

/* A few channels, such as a picture's three, would leave most of each chunk empty. */
bool gpu_unfolds_width(int64_t channels, const gpu_window_axis axes[GPU_SPATIAL_RANK])
{
    return channels <= WARP_CHUNK_BYTES / 2 && axes[2].size > 1;
}

void gpu_launch_integer_convolution(gpu_schedule *schedule, gpu_integer_layer *layer,
                                    gpu_window_axis axes[GPU_SPATIAL_RANK])
{
    gpu_window_axis *down = &axes[1];
    gpu_window_axis *across = &axes[2];
    int64_t run = layer->buffers[GEMM_A].shape.dimensions[CHANNEL_AXIS];
    if (gpu_unfolds_width(run, axes)) {
        unfold_source(schedule, layer, across);
        run *= across->size;
        *across = (gpu_window_axis){.size = 1, .stride = 1, .dilation = 1};
    }
    gpu_add_weight_sums(schedule, layer, 0);
    const gpu_view weights =
        gpu_view_permute(&layer->buffers[GEMM_B], (const size_t[]){0, 2, 3, 1});
    pack_factors(schedule, layer, &weights, run);
    gpu_gemm gemm = describe(layer, down->size * across->size);
    if (is_one_tap(layer, down, HEIGHT_AXIS) && is_one_tap(layer, across, WIDTH_AXIS)) {
        gemm.operands[GEMM_A].strides[HEIGHT_AXIS] *= down->stride;
        gemm.operands[GEMM_A].strides[WIDTH_AXIS] *= across->stride;
    } else {
        add_window(schedule, layer, axes, &gemm);
    }
    launch_gemm(schedule, layer, &gemm);
}
