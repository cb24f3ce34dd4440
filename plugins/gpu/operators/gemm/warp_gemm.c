#include "plugins/gpu/operators/gemm/warp_gemm.h"

#include "kernels/opencl/product_parameters.h"
#include "kernels/opencl/sources.h"
#include "plugins/gpu/operators/definitions.h"
#include "plugins/gpu/operators/elementwise.h"
#include "plugins/gpu/operators/fusion/tail.h"
#include "plugins/gpu/operators/gemm/epilogue.h"
#include "plugins/gpu/operators/gemm/warp_launch.h"
#include "plugins/gpu/operators/packing.h"

#include <string.h>

enum {
    NEARBY_NODES = 48
};

static int64_t chunk_elements(tenon_element_type type)
{
    const int64_t bytes = (int64_t)tenon_element(type)->bytes;
    return bytes > 1 ? WARP_CHUNK_BYTES / bytes : WARP_CHUNK_BYTES;
}

static bool is_present(const gpu_view *view)
{
    return view->storage.kind != GPU_STORAGE_NONE;
}

static int64_t count_rows(const gpu_view *view, size_t column_axis)
{
    return tenon_shape_elements(&view->shape) / view->shape.dimensions[column_axis];
}

static int64_t in_whole_chunks(const gpu_schedule *schedule, int64_t length)
{
    return gpu_round_up(length, chunk_elements(gpu_factor_type(schedule, TENON_F32)));
}

/* Tells whether padding leaves each operand within the kernels' indices and the device's
 * buffers. */
static bool has_room_to_pad(const gpu_schedule *schedule, int64_t channels)
{
    const uint64_t padded = (uint64_t)in_whole_chunks(schedule, channels);
    for (size_t index = 0; index < 2; index++) {
        const uint64_t channel_bytes = schedule->node->inputs[index]->bytes / (uint64_t)channels;
        if (channel_bytes > schedule->limits->largest_buffer_bytes / padded) {
            return false;
        }
    }
    return true;
}

static bool has_many_row_axes(const gpu_view *view, size_t column_axis)
{
    size_t row_axes = 0;
    for (size_t axis = 0; axis < view->shape.rank; axis++) {
        row_axes += axis != column_axis && view->shape.dimensions[axis] > 1;
    }
    return row_axes > WARP_ROW_AXES;
}

/* Tells whether a matmul's rows merge into as few axes as the kernel walks, once
 * gpu_warps_operand has made `a` dense. */
static bool rows_merge(gpu_gemm gemm)
{
    const tenon_shape *shape = &gemm.operands[GEMM_OUTPUT].shape;
    gemm.operands[GEMM_A] = gpu_view_contiguous(TENON_F32, shape, GPU_LAST_AXIS);
    gemm.row_axes = UINT32_MAX;
    return gpu_gemm_space(&gemm).inner_rank <= WARP_ROW_AXES;
}

bool gpu_warps_accept(const gpu_schedule *schedule, gpu_gemm *gemm, size_t column_axis,
                      int64_t channels)
{
    if (schedule->options.tier == GPU_TIER_PORTABLE || gemm->type != TENON_F32 || channels == 0 ||
        !has_room_to_pad(schedule, channels)) {
        return false;
    }
    const bool has_many_axes = has_many_row_axes(&gemm->operands[GEMM_OUTPUT], column_axis);
    gpu_view *bias = &gemm->operands[GEMM_BIAS];
    gpu_view *residual = &gemm->operands[GEMM_RESIDUAL];
    const bool is_plain_bias =
        !is_present(bias) || (bias->type == TENON_F32 && count_rows(bias, column_axis) == 1);
    if ((has_many_axes && !rows_merge(*gemm)) || (!is_plain_bias && is_present(residual))) {
        return false;
    }
    if (has_many_axes) {
        gemm->result = NULL; /* A tail could give the output strides that do not merge. */
    }
    if (!is_plain_bias) {
        *residual = *bias;
        *bias = (gpu_view){0};
        gemm->residual_is_last = false;
    }
    return true;
}

gpu_view gpu_warps_operand(gpu_schedule *schedule, const gpu_view *view, size_t axis)
{
    const tenon_element_type type = gpu_factor_type(schedule, TENON_F32);
    const int64_t chunk = chunk_elements(type);
    if (view->type == type && gpu_view_has_runs(view, axis, chunk) &&
        !has_many_row_axes(view, axis)) {
        return *view;
    }
    const size_t last = view->shape.rank - 1;
    size_t order[TENON_MAX_RANK];
    size_t inverse_order[TENON_MAX_RANK];
    for (size_t position = 0; position <= last; position++) {
        order[position] = position == last ? axis : position + (position >= axis);
        inverse_order[order[position]] = position;
    }
    const gpu_view rows = gpu_view_permute(view, order);
    const gpu_view packed = gpu_warps_pack(schedule, &rows);
    return gpu_view_permute(&packed, inverse_order);
}

gpu_view gpu_warps_pack(gpu_schedule *schedule, const gpu_view *view)
{
    const tenon_element_type type = gpu_factor_type(schedule, TENON_F32);
    const int64_t length = in_whole_chunks(schedule, gpu_view_row_length(view));
    const gpu_view packed = gpu_schedule_pack_as(schedule, view, type, length);
    if (packed.offset % chunk_elements(type) == 0) {
        return packed;
    }
    gpu_view aligned = gpu_view_padded(type, &packed.shape, length);
    gpu_schedule_allocate(schedule, &aligned);
    gpu_schedule_copy(schedule, &aligned, &packed);
    return aligned;
}

static void describe_rows(const gpu_space *space, int chunk, warp_gemm_parameters *parameters)
{
    for (int index = 0; index < WARP_ROW_AXES; index++) {
        const int *strides = space->axes[index].strides;
        parameters->axes[index] = (warp_row_axis){
            index < space->inner_rank ? space->axes[index].size : gpu_divisor_of(1),
            {
                [WARP_OUTPUT] = strides[GEMM_OUTPUT],
                [WARP_A] = strides[GEMM_A] / chunk,
                [WARP_RESIDUAL] = strides[GEMM_RESIDUAL],
                [WARP_DOWN] = strides[WINDOW_ORIGIN + 1],
                [WARP_ACROSS] = strides[WINDOW_ORIGIN + 2],
            },
        };
    }
}

static void describe_window(const gpu_gemm *gemm, int chunk, warp_gemm_parameters *parameters)
{
    const gpu_window *window = &gemm->window;
    parameters->tap_chunks = gpu_divisor_of(gemm->channels / chunk);
    parameters->window_width = window->sizes[2];
    for (size_t axis = 0; axis < 2; axis++) {
        parameters->starts[axis] = window->starts[1 + axis];
        parameters->dilations[axis] = window->dilations[1 + axis];
        parameters->input_sizes[axis] = window->input_sizes[1 + axis];
        parameters->input_strides[axis] = window->input_strides[1 + axis] / chunk;
    }
}

/* The matrices lie along at most one axis. Their weights are dense. */
static void describe_columns(const gpu_gemm *gemm, const gpu_space *space, int chunk,
                             warp_gemm_parameters *parameters)
{
    parameters->matrices = gpu_divisor_of(space->outer_count);
    for (size_t operand = 0; space->outer_count > 1 && operand < GEMM_BUFFERS; operand++) {
        parameters->matrix_strides[operand] = space->axes[space->inner_rank].strides[operand];
    }
    parameters->matrix_strides[GEMM_A] /= chunk;
    parameters->matrix_strides[GEMM_B] = (int)((int64_t)parameters->columns * parameters->chunks);
    int64_t first = 0;
    for (size_t part = 0; part < gemm->part_count; part++) {
        parameters->part_starts[part] = (int)first;
        first += gemm->parts[part].columns;
    }
    parameters->columns = gemm->is_gated ? gpu_count_of(first) : parameters->columns;
}

static bool has_whole_runs(const gpu_gemm *gemm)
{
    static const size_t operands[] = {GEMM_OUTPUT, GEMM_BIAS, GEMM_RESIDUAL};
    const int64_t run = chunk_elements(gemm->operands[GEMM_OUTPUT].type);
    bool are_whole = true;
    for (size_t index = 0; index < sizeof operands / sizeof operands[0]; index++) {
        const gpu_view *view = &gemm->operands[operands[index]];
        are_whole &= !is_present(view) || gpu_view_has_runs(view, gemm->column_axis, run);
    }
    return are_whole;
}

static gpu_definitions define_kernel(const gpu_schedule *schedule, const gpu_gemm *gemm,
                                     bool may_skip)
{
    const gpu_view *residual = &gemm->operands[GEMM_RESIDUAL];
    const int order =
        gemm->residual_is_last && gemm->activation ? WARP_RESIDUAL_LAST : WARP_RESIDUAL_FIRST;
    gpu_definitions definitions = gpu_define_buffers(TENON_F32, gemm->operands, GEMM_BUFFERS);
    gpu_define(&definitions, "ACTIVATION", gpu_activation_of(gemm->activation).function);
    gpu_define(&definitions, "MAY_SKIP_ACTIVATION", may_skip);
    gpu_define(&definitions, "RESIDUAL", is_present(residual) ? order : WARP_NO_RESIDUAL);
    gpu_define(&definitions, "WHOLE_RUNS", has_whole_runs(gemm));
    gpu_define(&definitions, "HAS_PTX",
               schedule->options.tier == GPU_TIER_NVIDIA &&
                   schedule->options.precision != TENON_PRECISION_F32);
    gpu_define(&definitions, "PARTS", (int64_t)gemm->part_count);
    gpu_define(&definitions, "IS_GATED", gemm->is_gated);
    return definitions;
}

/* Returns the activation that the GEMMs near this one are likely to have, or NULL. A clip needs no
 * skipping, since wide bounds make it do nothing. */
static const tenon_operation *find_nearby_activation(const gpu_schedule *schedule)
{
    const tenon_graph *graph = schedule->graph;
    const size_t own = schedule->node->index;
    for (size_t index = own > NEARBY_NODES ? own - NEARBY_NODES : 0;
         index < graph->node_count && index < own + NEARBY_NODES; index++) {
        const tenon_operation *operation = graph->nodes[index]->operation;
        if (operation->kind == TENON_OPERATOR_UNARY &&
            gpu_is_activation(operation->as.unary.function) &&
            gpu_activation_of(operation).function != TENON_UNARY_CLIP) {
            return operation;
        }
    }
    return NULL;
}

/* Returns false if the GEMM has no such form. The kernel takes an absent residual for zeros. */
static bool define_form(const gpu_schedule *schedule, gpu_gemm gemm, unsigned form,
                        gpu_definitions *definitions)
{
    if (form & FORM_WITH_RESIDUAL) {
        if (is_present(&gemm.operands[GEMM_RESIDUAL])) {
            return false;
        }
        gemm.operands[GEMM_RESIDUAL] = gemm.operands[GEMM_OUTPUT];
        gemm.residual_is_last = false;
    }
    if (form & FORM_WITH_ACTIVATION && !gemm.activation) {
        gemm.activation = find_nearby_activation(schedule);
        gemm.residual_is_last = false;
    }
    *definitions = define_kernel(schedule, &gemm, form & FORM_WITH_ACTIVATION);
    return !(form & FORM_WITH_ACTIVATION) ||
           gpu_activation_of(gemm.activation).function != TENON_UNARY_CLIP;
}

warp_gemm_parameters gpu_warps_parameters(const gpu_gemm *gemm)
{
    const gpu_view *operands = gemm->operands;
    const size_t column_axis = gemm->column_axis;
    const int chunk = (int)chunk_elements(operands[GEMM_A].type);
    const gpu_space space = gpu_gemm_space(gemm);
    const gpu_activation activation = gpu_activation_of(gemm->activation);
    warp_gemm_parameters parameters = {
        .rows = space.inner_count,
        .columns = gpu_count_of(operands[GEMM_OUTPUT].shape.dimensions[column_axis]),
        .chunks = gpu_count_of(gemm->depth / chunk),
        .output_stride = (int)operands[GEMM_OUTPUT].strides[column_axis],
        .bias_stride = (int)operands[GEMM_BIAS].strides[column_axis],
        .residual_stride = (int)operands[GEMM_RESIDUAL].strides[column_axis],
        .alpha = activation.alpha,
        .beta = activation.beta,
        .skips_activation = !gemm->activation,
    };
    describe_rows(&space, chunk, &parameters);
    describe_columns(gemm, &space, chunk, &parameters);
    describe_window(gemm, chunk, &parameters);
    return parameters;
}

void gpu_warps_launch(gpu_schedule *schedule, const gpu_gemm *gemm)
{
    gpu_gemm fused = *gemm;
    gpu_tail tail;
    gpu_view *residual = &fused.operands[GEMM_RESIDUAL];
    fused.residual_is_last |= !is_present(residual);
    gpu_tail_fuse(schedule, gemm->result, &fused.operands[GEMM_OUTPUT], gemm->column_axis,
                  is_present(residual) ? NULL : residual, &tail);
    struct {
        warp_gemm_parameters own;
        int numbers[TAIL_NUMBERS];
    } parameters = {gpu_warps_parameters(&fused)};
    const gpu_definitions definitions = define_kernel(schedule, &fused, false);
    gpu_launch launch = {
        .kernel = {opencl_warp_gemm_source, definitions.text, "warp_gemm"},
        .parameters = &parameters,
        .parameter_bytes = sizeof parameters.own,
        .buffers = fused.operands,
        .buffer_count = GEMM_BUFFERS,
        .read_in_place = 1 << GEMM_RESIDUAL,
    };
    gpu_view buffers[GEMM_BUFFERS + 2 * (WARP_MOST_PARTS - 1)] = {0};
    if (gemm->part_count > 1) {
        memcpy(buffers, fused.operands, GEMM_BUFFERS * sizeof *buffers);
        for (size_t part = 1; part < WARP_MOST_PARTS; part++) {
            buffers[launch.buffer_count++] = gemm->parts[part].b;
            buffers[launch.buffer_count++] = gemm->parts[part].bias;
        }
        launch.buffers = buffers;
    }
    gpu_tail_attach(&tail, &launch, parameters.numbers);
    gpu_definitions forms[EPILOGUE_FORMS];
    const char *epilogues[EPILOGUE_FORMS] = {0};
    for (unsigned form = 1; tail.listing.length == 0 && form < EPILOGUE_FORMS; form++) {
        epilogues[form] =
            define_form(schedule, fused, form, &forms[form]) ? forms[form].text : NULL;
    }
    gpu_warps_launch_tiles(schedule, &fused, launch, epilogues, &parameters.own);
}
