#include "plugins/gpu/operators/attention/decode.h"

#include "kernels/opencl/attention_parameters.h"
#include "kernels/opencl/sources.h"
#include "plugins/gpu/operators/attention/description.h"
#include "plugins/gpu/operators/attention/prologue.h"
#include "plugins/gpu/operators/operators.h"
#include "plugins/gpu/operators/packing.h"

enum {
    WIDEST_HEAD = 256,
    MOST_HEADS = 4, /* A work item keeps the queries and sums of this many in its registers. */
    TURN_KEYS = 2,
    MOST_SPLITS = 32,
    /* With more heads, a work group takes over half of a compute unit's registers. */
    MOST_HEADS_FOR_TWO_GROUPS = 2
};

/* A tiling holds the macros of the same names in decode_attention.cl. */
typedef struct decode_tiling {
    int64_t width;
    int64_t team;
    int64_t heads;
} decode_tiling;

static uint64_t local_bytes_of(const gpu_limits *limits, decode_tiling tiling)
{
    const int64_t teams = limits->group_size / tiling.team;
    const int64_t records = teams * tiling.heads * (tiling.width + DECODE_RECORD_EXTRA);
    const int64_t staged = (tiling.heads + 2) * tiling.width;
    return (uint64_t)(records + staged + 4) * sizeof(float);
}

static decode_tiling tiling_of_one_head(const tenon_node *node)
{
    const int64_t width = node->inputs[TENON_ATTENTION_QUERY]->shape.dimensions[GPU_WIDTH_AXIS];
    return (decode_tiling){width, gpu_power_of_two(gpu_divide_up(width, GPU_OCTET)), 1};
}

static bool suits_kernel(const gpu_limits *limits, const tenon_node *node)
{
    const decode_tiling least = tiling_of_one_head(node);
    return node->inputs[TENON_ATTENTION_QUERY]->shape.dimensions[GPU_TOKEN_AXIS] == 1 &&
           node->inputs[TENON_ATTENTION_VALUE]->shape.dimensions[GPU_WIDTH_AXIS] == least.width &&
           least.width % GPU_OCTET == 0 && least.width <= WIDEST_HEAD &&
           least.team <= limits->group_size && local_bytes_of(limits, least) <= limits->local_bytes;
}

/* Divides a group's heads evenly into as few parts as fit. */
static decode_tiling choose_tiling(const gpu_limits *limits, const tenon_node *node)
{
    decode_tiling tiling = tiling_of_one_head(node);
    tiling.heads = MOST_HEADS;
    while (tiling.heads > 1 && local_bytes_of(limits, tiling) > limits->local_bytes) {
        tiling.heads--;
    }
    const int64_t group_heads =
        node->inputs[TENON_ATTENTION_QUERY]->shape.dimensions[GPU_HEAD_AXIS] /
        node->inputs[TENON_ATTENTION_VALUE]->shape.dimensions[GPU_HEAD_AXIS];
    tiling.heads = gpu_divide_up(group_heads, gpu_divide_up(group_heads, tiling.heads));
    return tiling;
}

/* A cache is a port, and so is row-major. The node is therefore sure to be accepted. */
void gpu_defer_to_attention(gpu_schedule *schedule, const tenon_node *node)
{
    if (!suits_kernel(schedule->limits, node)) {
        return;
    }
    const gpu_attention_prologue prologue = gpu_match_attention_prologue(node);
    for (size_t index = 0; index < PROLOGUE_NODES; index++) {
        if (prologue.nodes[index]) {
            schedule->states[prologue.nodes[index]->outputs[0]->id] = GPU_VALUE_DEFERRED;
        }
    }
}

bool gpu_decode_accepts(const gpu_schedule *schedule, const tenon_node *node,
                        const gpu_view *buffers)
{
    return suits_kernel(schedule->limits, node) &&
           buffers[ATTENTION_KEY].type == buffers[ATTENTION_VALUE].type &&
           gpu_view_has_runs(&buffers[ATTENTION_KEY], GPU_WIDTH_AXIS, GPU_OCTET) &&
           gpu_view_has_runs(&buffers[ATTENTION_VALUE], GPU_WIDTH_AXIS, GPU_OCTET);
}

static gpu_view dense_input(gpu_schedule *schedule, const tenon_node *node, size_t index)
{
    const gpu_view view = gpu_schedule_view(schedule, node->inputs[index]);
    return gpu_schedule_pack(schedule, &view);
}

static void add_prologue(gpu_schedule *schedule, const tenon_node *node, gpu_view *buffers,
                         decode_parameters *parameters, gpu_definitions *definitions)
{
    const gpu_attention_prologue prologue = gpu_match_attention_prologue(node);
    const tenon_node *update = prologue.nodes[PROLOGUE_KEY_UPDATE];
    const tenon_node *rotation = prologue.nodes[PROLOGUE_KEY_ROTATION];
    const tenon_node *norm = prologue.nodes[PROLOGUE_KEY_NORM];
    if (update) {
        const tenon_value *new_value = prologue.nodes[PROLOGUE_VALUE_UPDATE]->inputs[1];
        buffers[DECODE_NEW_KEY] = gpu_schedule_stored(schedule, update->inputs[1]);
        buffers[DECODE_NEW_VALUE] = gpu_schedule_stored(schedule, new_value);
        buffers[DECODE_POSITION] = gpu_schedule_stored(schedule, update->inputs[2]);
        gpu_copy_head_strides(parameters->new_key_strides, &buffers[DECODE_NEW_KEY]);
        gpu_copy_head_strides(parameters->new_value_strides, &buffers[DECODE_NEW_VALUE]);
    }
    if (rotation) {
        buffers[DECODE_COSINES] = dense_input(schedule, rotation, 1);
        buffers[DECODE_SINES] = dense_input(schedule, rotation, 2);
        parameters->pairing = (rotary_pairing){(int)gpu_view_row_length(&buffers[DECODE_SINES]),
                                               rotation->operation->as.rotary.is_interleaved};
        parameters->table_stride = (int)buffers[DECODE_SINES].strides[GPU_BATCH_AXIS];
    }
    if (norm) {
        buffers[DECODE_QUERY_SCALE] = dense_input(schedule, prologue.nodes[PROLOGUE_QUERY_NORM], 1);
        buffers[DECODE_KEY_SCALE] = dense_input(schedule, norm, 1);
        parameters->epsilon = norm->operation->as.normalize.epsilon;
    }
    gpu_define(definitions, "APPENDS", update != NULL);
    gpu_define(definitions, "NEW_KEY_TYPE", buffers[DECODE_NEW_KEY].type);
    gpu_define(definitions, "NEW_VALUE_TYPE", buffers[DECODE_NEW_VALUE].type);
    gpu_define(definitions, "ROTATES", rotation != NULL);
    gpu_define(definitions, "NORMALIZES", norm != NULL);
}

/* Splits the keys until the device is busy. */
static void divide_work(const gpu_limits *limits, const tenon_node *node, decode_tiling tiling,
                        decode_parameters *parameters)
{
    const int64_t *keys = node->inputs[TENON_ATTENTION_KEY]->shape.dimensions;
    const int64_t parts = gpu_divide_up(parameters->attention.group_heads.value, tiling.heads);
    const int64_t clusters = keys[GPU_BATCH_AXIS] * keys[GPU_HEAD_AXIS] * parts;
    const int64_t tile = limits->group_size / tiling.team * TURN_KEYS;
    const int64_t tiles = gpu_divide_up(parameters->attention.window, tile);
    const int64_t unit_groups = tiling.heads <= MOST_HEADS_FOR_TWO_GROUPS ? 2 : 1;
    const int64_t wanted =
        clusters <= GPU_TICKETS ? unit_groups * limits->compute_units / clusters : 1;
    parameters->parts = gpu_divisor_of(parts);
    parameters->key_heads = gpu_divisor_of(keys[GPU_HEAD_AXIS]);
    parameters->clusters = gpu_divisor_of(clusters);
    parameters->splits = gpu_divisor_of(gpu_lesser(gpu_lesser(tiles, wanted), MOST_SPLITS));
}

void gpu_decode_launch(gpu_schedule *schedule, const tenon_node *node, gpu_view *buffers)
{
    const decode_tiling tiling = choose_tiling(schedule->limits, node);
    const bool is_portable = schedule->options.tier == GPU_TIER_PORTABLE;
    decode_parameters parameters = {gpu_attention_parameters(node, buffers)};
    gpu_definitions definitions = gpu_attention_definitions(node, buffers);
    add_prologue(schedule, node, buffers, &parameters, &definitions);
    divide_work(schedule->limits, node, tiling, &parameters);
    gpu_define_shuffles(&definitions, schedule);
    gpu_define(&definitions, "MERGES_SPLITS", !is_portable);
    gpu_define(&definitions, "WIDTH", tiling.width);
    gpu_define(&definitions, "TEAM", tiling.team);
    gpu_define(&definitions, "HEADS", tiling.heads);
    gpu_define(&definitions, "TURN", TURN_KEYS);

    const int64_t clusters = parameters.clusters.value;
    const int64_t groups = clusters * parameters.splits.value;
    const bool is_split = groups > clusters;
    gpu_launch launch = {
        .kernel = {opencl_decode_attention_source, definitions.text, "decode_attention"},
        .parameters = &parameters,
        .parameter_bytes = sizeof parameters,
        .buffers = buffers,
        .buffer_count = DECODE_BUFFERS,
        .items = groups * schedule->limits->group_size,
        .multiply_adds = gpu_attention_work(node),
    };
    if (is_split) {
        const tenon_shape shape = {3, {groups, tiling.heads, tiling.width + DECODE_RECORD_EXTRA}};
        buffers[DECODE_PARTIALS] = gpu_view_contiguous(TENON_F32, &shape, GPU_LAST_AXIS);
        gpu_schedule_allocate(schedule, &buffers[DECODE_PARTIALS]);
    }
    if (is_split && !is_portable) {
        buffers[DECODE_TICKETS] = gpu_schedule_tickets(schedule);
    }
    gpu_define_present(&definitions, buffers, DECODE_BUFFERS);
    gpu_schedule_launch(schedule, &launch);
    if (is_split && is_portable) {
        launch.kernel.name = "merge_splits";
        launch.items = clusters * schedule->limits->group_size;
        launch.multiply_adds = 0;
        gpu_schedule_launch(schedule, &launch);
    }
}
