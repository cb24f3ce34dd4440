/* Schedules a recurrent layer as one step, which is launched as often as the layer's length needs.
 * See recurrent.cl. */
#include "kernels/opencl/sources.h"
#include "plugins/gpu/operators/definitions.h"
#include "plugins/gpu/operators/operators.h"
#include "plugins/gpu/operators/packing.h"
#include "plugins/gpu/schedule/placement.h"

enum {
    INPUT_PROJECTIONS,
    INPUT_WEIGHTS,
    INPUT_STATE,
    INPUT_BIAS,
    INPUT_LENGTHS
};

enum {
    /* One compute unit reads so many weights in about the time that a launch takes. */
    MOST_GROUP_WEIGHTS = 64 << 10,
    /* This keeps a launch far below a display's watchdog, and lets a cancel take effect. */
    LAUNCH_PHASES = 256,
    MOST_LANES = 32, /* This limits a work group that has only some of the units. */
    LEAST_LANES = 8, /* This many neighboring floats fill one memory transaction. */
    BLOCK_ROWS = 4,
    WORKING_REGISTERS = 31,  /* A work item needs this many besides its held weights. */
    ROW_REGISTERS = 32,      /* A work item needs this many more for each row of a block. */
    MOST_HELD_WEIGHTS = 192, /* This bounds the unrolled code where registers set no limit. */
    HELD_DEPTH_UNIT = 8      /* Rounding to this lets layers of similar width share a program. */
};

const char *gpu_decline_recurrent(const tenon_node *node)
{
    if (node->outputs[0]->type != TENON_F32) {
        return "the OpenCL kernel of a recurrent layer computes only in f32";
    }
    const bool fits = node->outputs[0]->shape.dimensions[3] <= RECURRENT_FACTORS;
    return fits ? NULL : "a recurrent layer's state is too wide for local memory";
}

static int64_t count_groups(const recurrent_parameters *layer, int64_t lanes, int64_t block_rows)
{
    return gpu_divide_up(layer->units, lanes) * layer->directions *
           gpu_divide_up(layer->rows, block_rows);
}

/* Rows share the weights that they read, as long as every compute unit still has a group. */
static int64_t choose_block_rows(const gpu_limits *limits, const recurrent_parameters *layer,
                                 int64_t lanes)
{
    int64_t rows = BLOCK_ROWS;
    while (rows > 1 && (rows > layer->rows || rows * lanes > limits->group_size ||
                        rows * layer->units > RECURRENT_FACTORS ||
                        count_groups(layer, lanes, rows) < limits->compute_units)) {
        rows /= 2;
    }
    return rows;
}

/* A group takes all the units if their weights are few. Otherwise groups spread over the device. */
static int choose_lanes(const gpu_limits *limits, const recurrent_parameters *layer, int64_t gates)
{
    int lanes = 1;
    if (layer->units <= limits->group_size &&
        gates * layer->units * layer->units <= MOST_GROUP_WEIGHTS) {
        while (lanes < layer->units) {
            lanes *= 2;
        }
        return lanes;
    }
    lanes = limits->group_size < MOST_LANES ? (int)limits->group_size : MOST_LANES;
    while (lanes > LEAST_LANES && count_groups(layer, lanes, BLOCK_ROWS) < limits->compute_units) {
        lanes /= 2;
    }
    return lanes;
}

/* A group with all the units reads its weights in every phase, and they can outgrow its compute
 * unit's cache. So it holds as many as fit in registers. */
static int64_t choose_held_depth(const gpu_limits *limits, const recurrent_parameters *layer,
                                 int64_t gates, int64_t block_rows)
{
    const int64_t spare = limits->registers - WORKING_REGISTERS - block_rows * ROW_REGISTERS;
    if (layer->unit_blocks > 1 || spare < 0) {
        return 0;
    }
    const int64_t weights = gpu_lesser(spare, MOST_HELD_WEIGHTS);
    const int64_t slices = limits->group_size / layer->lanes;
    const int64_t depth = gpu_lesser(weights / gates, layer->units / slices);
    return depth - depth % HELD_DEPTH_UNIT;
}

static gpu_view pack_operand(gpu_schedule *schedule, const tenon_value *value)
{
    const gpu_view view = gpu_schedule_view(schedule, value);
    return value ? gpu_schedule_pack(schedule, &view) : view;
}

static gpu_view pack_weights(gpu_schedule *schedule, const tenon_value *weights)
{
    const gpu_view given = gpu_schedule_view(schedule, weights);
    const gpu_view transposed = gpu_view_permute(&given, (const size_t[]){0, 2, 1});
    return gpu_schedule_pack(schedule, &transposed);
}

static gpu_view add_scratch(gpu_schedule *schedule, const tenon_value *state)
{
    tenon_shape shape = state->shape;
    shape.dimensions[0] = RECURRENT_PLANES;
    gpu_view scratch = gpu_view_contiguous(TENON_F32, &shape, GPU_LAST_AXIS);
    gpu_schedule_allocate(schedule, &scratch);
    return scratch;
}

static recurrent_parameters describe_layer(const tenon_node *node, const gpu_view *buffers)
{
    const int64_t *sizes = node->outputs[0]->shape.dimensions;
    recurrent_parameters layer = {.steps = (int)sizes[0],
                                  .rows = (int)sizes[1],
                                  .directions = (int)sizes[2],
                                  .units = (int)sizes[3],
                                  .reverse = node->operation->as.recurrent.reverse};
    for (size_t axis = 0; axis < 4; axis++) {
        layer.output_strides[axis] = (int)buffers[RECURRENT_OUTPUT].strides[axis];
        layer.last_state_strides[axis] = (int)buffers[RECURRENT_LAST_STATE].strides[axis];
        layer.projection_strides[axis] = (int)buffers[RECURRENT_PROJECTIONS].strides[axis];
        layer.state_strides[axis] = (int)buffers[RECURRENT_STATE].strides[axis];
    }
    return layer;
}

static void launch_layer(gpu_schedule *schedule, const tenon_node *node, const gpu_view *buffers)
{
    const tenon_cell cell = node->operation->as.recurrent.cell;
    const tenon_shape *projections = &node->inputs[INPUT_PROJECTIONS]->shape;
    recurrent_parameters layer = describe_layer(node, buffers);
    const int64_t gates = projections->dimensions[3] / layer.units;
    const int64_t phases = (int64_t)layer.steps * (cell == TENON_CELL_GRU ? 2 : 1);
    layer.lanes = choose_lanes(schedule->limits, &layer, gates);
    layer.unit_blocks = (int)gpu_divide_up(layer.units, layer.lanes);
    layer.launch_phases = layer.unit_blocks == 1 ? LAUNCH_PHASES : 1;
    const int64_t block_rows = choose_block_rows(schedule->limits, &layer, layer.lanes);
    const int64_t held_depth = choose_held_depth(schedule->limits, &layer, gates, block_rows);

    gpu_definitions definitions = gpu_define_buffers(TENON_F32, buffers, RECURRENT_BUFFERS);
    gpu_define(&definitions, "CELL", cell);
    gpu_define(&definitions, "GATES", gates);
    gpu_define(&definitions, "ROWS", block_rows);
    gpu_define(&definitions, "HELD_DEPTH", held_depth);
    const gpu_launch launch = {
        .kernel = {opencl_recurrent_source, definitions.text, "recurrent"},
        .parameters = &layer,
        .parameter_bytes = sizeof layer,
        .buffers = buffers,
        .buffer_count = RECURRENT_BUFFERS,
        .items = count_groups(&layer, layer.lanes, block_rows) * schedule->limits->group_size,
        .multiply_adds = tenon_shape_elements(projections) * layer.units,
        .repeats = gpu_divide_up(phases, layer.launch_phases) - 1,
    };
    gpu_schedule_launch(schedule, &launch);
}

void gpu_schedule_recurrent(gpu_schedule *schedule, const tenon_node *node)
{
    gpu_view buffers[RECURRENT_BUFFERS];
    buffers[RECURRENT_PROJECTIONS] = gpu_schedule_view(schedule, node->inputs[INPUT_PROJECTIONS]);
    buffers[RECURRENT_WEIGHTS] = pack_weights(schedule, node->inputs[INPUT_WEIGHTS]);
    buffers[RECURRENT_STATE] = gpu_schedule_view(schedule, node->inputs[INPUT_STATE]);
    buffers[RECURRENT_BIAS] = pack_operand(schedule, node->inputs[INPUT_BIAS]);
    buffers[RECURRENT_LENGTHS] = pack_operand(schedule, node->inputs[INPUT_LENGTHS]);
    buffers[RECURRENT_SCRATCH] = add_scratch(schedule, node->inputs[INPUT_STATE]);
    buffers[RECURRENT_OUTPUT] = gpu_place(schedule, node->outputs[0], GPU_LAST_AXIS);
    buffers[RECURRENT_LAST_STATE] = gpu_place(schedule, node->outputs[1], GPU_LAST_AXIS);
    launch_layer(schedule, node, buffers);
}
