/* Schedules attention for many queries, and hands a single one to decode.h. See attention.cl and
 * warp_attention.cl. */
#include "kernels/opencl/attention_parameters.h"
#include "kernels/opencl/sources.h"
#include "plugins/common/epilogue.h"
#include "plugins/gpu/operators/attention/decode.h"
#include "plugins/gpu/operators/attention/description.h"
#include "plugins/gpu/operators/elementwise.h"
#include "plugins/gpu/operators/fusion/lazy.h"
#include "plugins/gpu/operators/operators.h"
#include "plugins/gpu/operators/packing.h"

#include <string.h>

enum {
    MASK_QUAD = 4,
    /* With so many scores, loading a mask in quads is worth a launch that aligns it. */
    SCORES_FOR_ALIGNING = 1 << 20,
    WIDEST_ON_WARPS = 256,
    WIDEST_FOR_LONG_TILES = 128, /* Wider heads take half as many keys at once. */
    LONG_SLICE = 32,
    REGISTERS_FOR_LONG_SLICES = 160,
    LOCAL_BYTES_FOR_LONG_SLICES = 40 * 1024
};

const char *gpu_decline_attention(const tenon_node *node)
{
    return node->outputs[0]->type == TENON_F32 ? NULL : "its OpenCL kernel computes only in f32";
}

static int64_t widest_head(const gpu_view *buffers)
{
    const int64_t key_width = gpu_view_row_length(&buffers[ATTENTION_KEY]);
    const int64_t value_width = gpu_view_row_length(&buffers[ATTENTION_VALUE]);
    return key_width > value_width ? key_width : value_width;
}

static bool has_whole_octets(const gpu_view *buffers)
{
    return gpu_view_row_length(&buffers[ATTENTION_KEY]) % GPU_OCTET == 0 &&
           gpu_view_has_runs(&buffers[ATTENTION_OUTPUT], GPU_WIDTH_AXIS, GPU_OCTET);
}

static int64_t padded_length(const gpu_view *view)
{
    return gpu_round_up(gpu_view_row_length(view), GPU_OCTET);
}

/* A cache with lengths may be far longer than the part that is read, so it is not copied. */
static bool is_worth_padding(const gpu_schedule *schedule, const gpu_view *buffers)
{
    const gpu_limits *limits = schedule->limits;
    const tenon_node *node = schedule->node;
    const int64_t lines = tenon_shape_product(&node->outputs[0]->shape, 0, GPU_WIDTH_AXIS) +
                          tenon_shape_product(&buffers[ATTENTION_KEY].shape, 0, GPU_WIDTH_AXIS);
    const int64_t most_elements = lines * (widest_head(buffers) + GPU_OCTET);
    return gpu_attention_work(node) >= GPU_WORK_FOR_PACKING * limits->compute_units &&
           buffers[ATTENTION_LENGTHS].storage.kind == GPU_STORAGE_NONE &&
           buffers[ATTENTION_KEY].type != TENON_BF16 &&
           buffers[ATTENTION_VALUE].type != TENON_BF16 && most_elements <= GPU_MAX_ELEMENTS &&
           (uint64_t)most_elements * sizeof(float) <= limits->largest_buffer_bytes;
}

static bool suits_warps(const gpu_schedule *schedule, const gpu_view *buffers)
{
    return schedule->options.tier != GPU_TIER_PORTABLE &&
           schedule->options.precision == TENON_PRECISION_F16 &&
           widest_head(buffers) <= WIDEST_ON_WARPS &&
           (has_whole_octets(buffers) || is_worth_padding(schedule, buffers));
}

/* Returns a place for the result with its heads in whole octets. If that is a new one, the result
 * becomes a slice of it. */
static gpu_view warp_output(gpu_schedule *schedule, const gpu_view *output)
{
    if (gpu_view_has_runs(output, GPU_WIDTH_AXIS, GPU_OCTET)) {
        return *output;
    }
    gpu_view padded = gpu_view_padded(output->type, &output->shape, padded_length(output));
    gpu_schedule_allocate(schedule, &padded);
    gpu_view *result = &schedule->views[schedule->node->outputs[0]->id];
    *result = padded;
    gpu_view_slice(result, GPU_WIDTH_AXIS, 0, gpu_view_row_length(output), 1);
    return padded;
}

/* Returns the view, or a copy of it in f16, with its heads in whole octets. A grouped attention's
 * operands keep their type if they have such heads, since a cache may be far longer than the part
 * that is read. */
static gpu_view warp_operand(gpu_schedule *schedule, const gpu_view *view)
{
    const bool is_grouped = schedule->node->operation->kind == TENON_OPERATOR_GROUPED_ATTENTION;
    if ((is_grouped || view->type == TENON_F16) &&
        gpu_view_has_runs(view, GPU_WIDTH_AXIS, GPU_OCTET)) {
        return *view;
    }
    if (gpu_view_row_length(view) % GPU_OCTET != 0) {
        return gpu_schedule_pack_as(schedule, view, TENON_F16, padded_length(view));
    }
    gpu_view halves = gpu_view_contiguous(TENON_F16, &view->shape, GPU_LAST_AXIS);
    gpu_schedule_allocate(schedule, &halves);
    gpu_schedule_copy(schedule, &halves, view);
    return halves;
}

static gpu_view ready_view(gpu_schedule *schedule, const tenon_value *value)
{
    gpu_materialize(schedule, value);
    return gpu_schedule_stored(schedule, value);
}

static bool suits_table(const gpu_view *table)
{
    return table->type == TENON_F32 && gpu_view_has_runs(table, GPU_WIDTH_AXIS, GPU_OCTET) &&
           gpu_view_row_length(table) / 2 % GPU_OCTET == 0;
}

/* Gives the kernel the queries' rotation if it can take it. Returns the queries that it reads. An
 * interleaved rotation is never lazy. */
static const tenon_value *take_rotation(gpu_schedule *schedule, const tenon_value *query,
                                        gpu_view *buffers)
{
    const tenon_node *rotary = query->producer;
    if (!gpu_is_lazy(schedule, query) || !sole_consumer(query) ||
        rotary->operation->kind != TENON_OPERATOR_ROTARY) {
        return query;
    }
    const gpu_view cosines = ready_view(schedule, rotary->inputs[1]);
    const gpu_view sines = ready_view(schedule, rotary->inputs[2]);
    if (!suits_table(&cosines) || !suits_table(&sines) ||
        memcmp(cosines.strides, sines.strides, GPU_WIDTH_AXIS * sizeof *sines.strides) != 0) {
        return query;
    }
    buffers[WARP_ATTENTION_COSINES] = cosines;
    buffers[WARP_ATTENTION_SINES] = sines;
    return rotary->inputs[0];
}

/* A work group has `group_size` work items for each tile of `queries` by `columns` of the output.
 */
static void launch_tiles(gpu_schedule *schedule, gpu_kernel kernel, const gpu_view *buffers,
                         int64_t queries, int64_t columns, int64_t group_size)
{
    const tenon_node *node = schedule->node;
    attention_parameters parameters = gpu_attention_parameters(node, buffers);
    parameters.query_tiles = gpu_divisor_of(gpu_divide_up(parameters.queries, queries));
    parameters.column_tiles = gpu_divisor_of(gpu_divide_up(parameters.value_width, columns));
    gpu_copy_head_strides(parameters.table_strides, &buffers[WARP_ATTENTION_COSINES]);
    const bool uses_warps = kernel.source == opencl_warp_attention_source;
    const gpu_launch launch = {
        .kernel = kernel,
        .parameters = &parameters,
        .parameter_bytes = sizeof parameters,
        .buffers = buffers,
        .buffer_count = uses_warps ? WARP_ATTENTION_BUFFERS : ATTENTION_BUFFERS,
        .items = tenon_shape_product(&node->outputs[0]->shape, 0, GPU_TOKEN_AXIS) *
                 parameters.query_tiles.value * parameters.column_tiles.value * group_size,
        .group_size = group_size,
        .multiply_adds = gpu_attention_work(node),
    };
    gpu_schedule_launch(schedule, &launch);
}

static void launch_portably(gpu_schedule *schedule, const tenon_node *node, const gpu_view *buffers)
{
    const gpu_limits *limits = schedule->limits;
    const int64_t tile = 4 * limits->group_side;
    const bool has_room = limits->local_bytes >= LOCAL_BYTES_FOR_LONG_SLICES &&
                          limits->registers >= REGISTERS_FOR_LONG_SLICES;
    const int64_t slice = has_room ? LONG_SLICE : LONG_SLICE / 2;
    gpu_definitions definitions = gpu_attention_definitions(node, buffers);
    gpu_define(&definitions, "SLICE", gpu_lesser(slice, tile));
    launch_tiles(schedule, (gpu_kernel){opencl_attention_source, definitions.text, "attention"},
                 buffers, tile, tile, limits->group_size);
}

/* Returns the mask, or a copy of it whose rows are padded to whole quads. */
static gpu_view warp_mask(gpu_schedule *schedule, const tenon_node *node, const gpu_view *mask)
{
    const int64_t keys = gpu_view_row_length(mask);
    const int64_t scores = tenon_shape_product(&node->outputs[0]->shape, 0, GPU_WIDTH_AXIS) * keys;
    if (mask->strides[GPU_TOKEN_AXIS] == 0 || keys == 1 || scores < SCORES_FOR_ALIGNING ||
        scores < MASK_QUAD * tenon_shape_elements(&mask->shape) ||
        gpu_view_has_runs(mask, GPU_WIDTH_AXIS, MASK_QUAD)) {
        return *mask;
    }
    return gpu_schedule_pack_as(schedule, mask, TENON_F32, gpu_round_up(keys, MASK_QUAD));
}

static void define_scores(gpu_definitions *definitions, const tenon_node *node,
                          const gpu_view *buffers)
{
    const gpu_view *mask = &buffers[ATTENTION_MASK];
    const bool is_masked = mask->storage.kind != GPU_STORAGE_NONE;
    gpu_define(definitions, "SCALES_LATE",
               !is_masked && gpu_attention_parameters(node, buffers).scale > 0);
    gpu_define(definitions, "MASK_RUN",
               is_masked && gpu_view_has_runs(mask, GPU_WIDTH_AXIS, MASK_QUAD) ? MASK_QUAD : 1);
    gpu_define(definitions, "MASK_ROWS", mask->strides[GPU_TOKEN_AXIS] != 0 ? 2 : 1);
}

static void launch_on_warps(gpu_schedule *schedule, const tenon_node *node, gpu_view *buffers)
{
    for (size_t operand = ATTENTION_QUERY; operand < ATTENTION_MASK; operand++) {
        buffers[operand] = warp_operand(schedule, &buffers[operand]);
    }
    buffers[ATTENTION_OUTPUT] = warp_output(schedule, &buffers[ATTENTION_OUTPUT]);
    buffers[ATTENTION_MASK] = warp_mask(schedule, node, &buffers[ATTENTION_MASK]);
    const bool is_wide = widest_head(buffers) > WIDEST_FOR_LONG_TILES;
    const bool has_ptx = schedule->options.tier == GPU_TIER_NVIDIA;
    gpu_definitions definitions = gpu_attention_definitions(node, buffers);
    define_scores(&definitions, node, buffers);
    gpu_define(&definitions, "EMULATED", !has_ptx);
    gpu_define(&definitions, "HAS_PTX", has_ptx);
    gpu_define(&definitions, "KEY_WIDTH", gpu_view_row_length(&buffers[ATTENTION_KEY]));
    gpu_define(&definitions, "VALUE_WIDTH", gpu_view_row_length(&buffers[ATTENTION_VALUE]));
    const gpu_view *sines = &buffers[WARP_ATTENTION_SINES];
    gpu_define(&definitions, "ROTARY_WIDTH",
               sines->storage.kind != GPU_STORAGE_NONE ? gpu_view_row_length(sines) : 0);
    gpu_define(&definitions, "KEY_TILE", is_wide ? WARP_ATTENTION_TILE / 2 : WARP_ATTENTION_TILE);
    if (has_ptx && schedule->limits->has_warp_groups) {
        gpu_define(&definitions, GPU_NEEDS_HOPPER, 1);
    }
    const gpu_kernel kernel = {opencl_warp_attention_source, definitions.text, "warp_attention",
                               .may_exceed_local_memory = true};
    launch_tiles(schedule, kernel, buffers, WARP_ATTENTION_TILE, WIDEST_ON_WARPS,
                 2 * WARP_ATTENTION_TILE);
}

void gpu_schedule_attention(gpu_schedule *schedule, const tenon_node *node)
{
    gpu_view buffers[DECODE_BUFFERS] = {0};
    gpu_attention_buffers(schedule, node, buffers);
    const bool decodes = gpu_decode_accepts(schedule, node, buffers);
    const bool uses_warps = !decodes && suits_warps(schedule, buffers);
    const tenon_value *query = node->inputs[TENON_ATTENTION_QUERY];
    buffers[ATTENTION_QUERY] =
        ready_view(schedule, uses_warps ? take_rotation(schedule, query, buffers) : query);
    if (decodes) {
        gpu_decode_launch(schedule, node, buffers);
    } else if (uses_warps) {
        launch_on_warps(schedule, node, buffers);
    } else {
        launch_portably(schedule, node, buffers);
    }
}
