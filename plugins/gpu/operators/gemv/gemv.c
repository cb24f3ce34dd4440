#include "plugins/gpu/operators/gemv/gemv.h"

#include "kernels/opencl/product_parameters.h"
#include "kernels/opencl/sources.h"
#include "plugins/gpu/operators/elementwise.h"
#include "plugins/gpu/operators/gemm/description.h"
#include "plugins/gpu/operators/gemv/fusion.h"
#include "plugins/gpu/operators/matrices.h"
#include "plugins/gpu/operators/operators.h"
#include "plugins/gpu/operators/packing.h"
#include "plugins/gpu/operators/quantized_matrix.h"
#include "plugins/gpu/operators/rows.h"
#include "plugins/gpu/schedule/placement.h"

enum {
    TILE_ROWS = 4,
    TURN_RUNS = 4,
    REGISTERS_FOR_LONG_TURNS = 160,
    TEAM_COLUMNS = 2,
    LEAST_TEAM = 16,
    LEAST_TEAMS_ACROSS = 8, /* Their columns fill a memory transaction. */
    GROUPS_PER_UNIT = 2,
    LEAST_SLAB = 1024,
    MOST_SLAB_NUMBERS = 8192
};

enum {
    MOST_BUFFERS = GEMV_FIRST_PART + GEMV_MOST_PARTS * GEMV_PART_BUFFERS
};

typedef struct gemv_launch {
    gemv_parameters parameters;
    gpu_view buffers[MOST_BUFFERS];
    gpu_definitions definitions;
    int64_t run; /* A run has this many weights. */
    bool is_across;
} gemv_launch;

static int64_t tile_rows_of(int64_t rows)
{
    return rows > 1 ? TILE_ROWS : 1;
}

/* Returns how many numbers of each row fit three quarters of local memory, as a power of two. */
static int64_t longest_slab(const gpu_limits *limits, int64_t rows)
{
    const int64_t numbers =
        gpu_power_of_two((int64_t)(limits->local_bytes * 3 / 8 / sizeof(float)));
    return gpu_lesser(numbers, MOST_SLAB_NUMBERS) / tile_rows_of(rows);
}

void gpu_defer_to_gemv(gpu_schedule *schedule, const tenon_node *node)
{
    const tenon_shape *shape = &node->outputs[0]->shape;
    const int64_t width =
        tenon_shape_product(shape, shape->rank > 0 ? shape->rank - 1 : 0, shape->rank);
    if (gpu_normalizes_rows(node, width) && width % 4 == 0 &&
        width <= longest_slab(schedule->limits, tenon_shape_elements(shape) / width)) {
        gpu_gemv_defer_norm(schedule, node);
    }
}

/* ---- Operands ---- */

/* Sets the strides from row to row and from column to column. */
static void read_strides(const gpu_view *view, int strides[2])
{
    if (view->shape.rank > 0) {
        strides[0] = view->shape.rank > 1 ? (int)view->strides[gpu_gemv_row_axis(&view->shape)] : 0;
        strides[1] = (int)view->strides[view->shape.rank - 1];
    }
}

/* Returns x with its rows in whole quads, which are aligned. */
static gpu_view in_whole_quads(gpu_schedule *schedule, const gpu_view *x)
{
    if (gpu_view_has_runs(x, x->shape.rank - 1, 4)) {
        return *x;
    }
    const int64_t length = gpu_round_up(gpu_view_row_length(x), 4);
    const gpu_view padded = gpu_schedule_pack_as(schedule, x, x->type, length);
    if (padded.offset % 4 == 0) {
        return padded;
    }
    gpu_view aligned = gpu_view_padded(x->type, &x->shape, length);
    gpu_schedule_allocate(schedule, &aligned);
    gpu_schedule_copy(schedule, &aligned, &padded);
    return aligned;
}

static void add_input(gpu_schedule *schedule, const gpu_gemv *gemv, gemv_launch *launch)
{
    const gpu_view x = gpu_schedule_stored(schedule, gemv->parts[0].product->inputs[0]);
    gpu_view *input = &launch->buffers[GEMV_INPUT];
    *input = in_whole_quads(schedule, &x);
    int strides[2] = {0};
    read_strides(input, strides);
    launch->parameters.input_stride = strides[0];
    launch->parameters.input_quads = gpu_count_of(gpu_view_row_length(input) / 4);
    launch->parameters.matrix.width = gpu_count_of(gpu_view_row_length(&x));
    launch->definitions = gpu_define_buffers(TENON_F32, launch->buffers, GEMV_INPUT + 1);

    const tenon_node *norm = gemv->norm;
    int kind = 0;
    if (norm) {
        launch->buffers[GEMV_NORM_SCALE] = gpu_schedule_stored(schedule, norm->inputs[1]);
        launch->buffers[GEMV_NORM_BIAS] = gpu_schedule_stored(schedule, norm->inputs[2]);
        launch->parameters.epsilon = norm->operation->as.normalize.epsilon;
        kind = norm->operation->as.normalize.root_mean_square ? GEMV_RMS_NORM : GEMV_LAYER_NORM;
    }
    gpu_define(&launch->definitions, "NORM", kind);
    gpu_define(&launch->definitions, "ROUNDS_NORM", gemv->rounds_norm);
}

static gpu_view *buffers_of_part(gemv_launch *launch, size_t part)
{
    return &launch->buffers[GEMV_FIRST_PART + part * GEMV_PART_BUFFERS];
}

static void add_codes(gpu_schedule *schedule, const gpu_gemv_part *part, gpu_view *buffers,
                      gemv_launch *launch)
{
    const gpu_quantized matrix = gpu_quantized_of(schedule, part->product);
    buffers[GEMV_WEIGHTS] = matrix.codes;
    buffers[GEMV_SCALES] = matrix.scales;
    buffers[GEMV_ZEROS] = matrix.zeros;
    gpu_view_slice(&buffers[GEMV_WEIGHTS], 0, part->first_column, part->columns, 1);
    gpu_view_slice(&buffers[GEMV_SCALES], 0, part->first_column, part->columns, 1);
    gpu_view_slice(&buffers[GEMV_ZEROS], 0, part->first_column, part->columns, 1);
    if (buffers == buffers_of_part(launch, 0)) {
        launch->buffers[GEMV_LEVELS] = matrix.levels;
        launch->parameters.matrix = matrix.sizes;
        launch->run = QUANTIZED_RUN;
        gpu_quantized_define(&launch->definitions, &matrix);
    }
}

static void add_floats(gpu_schedule *schedule, const gpu_gemv_part *part, gpu_view *buffers,
                       gemv_launch *launch)
{
    launch->is_across = schedule->options.tier == GPU_TIER_PORTABLE;
    gpu_view *weights = &buffers[GEMV_WEIGHTS];
    *weights = gpu_matmul_weights(schedule, part->product, !launch->is_across);
    const size_t last = weights->shape.rank - 1;
    gpu_view_slice(weights, launch->is_across ? last : last - 1, part->first_column, part->columns,
                   1);
    if (buffers == buffers_of_part(launch, 0)) {
        quantized_matrix *matrix = &launch->parameters.matrix;
        launch->run = launch->is_across || weights->type == TENON_F32 ? 4 : 8;
        matrix->runs = gpu_divisor_of(gpu_divide_up(matrix->width, launch->run));
        gpu_define(&launch->definitions, "WEIGHT_TYPE", weights->type);
    }
}

static void add_part(gpu_schedule *schedule, const gpu_gemv *gemv, size_t index,
                     gemv_launch *launch)
{
    const gpu_gemv_part *part = &gemv->parts[index];
    const tenon_shape *whole = &part->product->outputs[0]->shape;
    gpu_view *buffers = buffers_of_part(launch, index);
    if (part->product->operation->kind == TENON_OPERATOR_QUANTIZED_MATMUL) {
        add_codes(schedule, part, buffers, launch);
    } else {
        add_floats(schedule, part, buffers, launch);
    }
    buffers[GEMV_OUTPUT] =
        gpu_place_narrow(schedule, gemv->gated ? gemv->gated : part->fused.result, GPU_LAST_AXIS);
    buffers[GEMV_BIAS] = gpu_schedule_stored(schedule, part->fused.bias);

    gemv_part *sizes = &launch->parameters.parts[index];
    *sizes = (gemv_part){.columns = gpu_count_of(part->columns),
                         .line_stride = (int)whole->dimensions[whole->rank - 1],
                         .output_type = (int)buffers[GEMV_OUTPUT].type,
                         .bias_type = (int)buffers[GEMV_BIAS].type};
    read_strides(&buffers[GEMV_OUTPUT], sizes->output_strides);
    read_strides(&buffers[GEMV_BIAS], sizes->bias_strides);
    buffers[GEMV_BIAS].offset += part->first_column * sizes->bias_strides[1];
}

static void add_epilogue(const gpu_schedule *schedule, const epilogue *fused, gemv_launch *launch)
{
    const gpu_activation activation = gpu_activation_of(fused->activation);
    gemv_parameters *parameters = &launch->parameters;
    launch->buffers[GEMV_RESIDUAL] = gpu_schedule_stored(schedule, fused->residual);
    read_strides(&launch->buffers[GEMV_RESIDUAL], parameters->residual_strides);
    parameters->residual_type = (int)launch->buffers[GEMV_RESIDUAL].type;
    parameters->residual_is_last = fused->residual_is_last;
    parameters->alpha = activation.alpha;
    parameters->beta = activation.beta;
    gpu_define(&launch->definitions, "ACTIVATION", activation.function);
}

/* ---- Tiling ---- */

/* A small team spends less on adding its sums, and more columns share a copy of the rows. So it
 * grows only until the device is busy, or until one turn covers a slab. */
static int64_t choose_team(const gpu_limits *limits, const gemv_launch *launch, int64_t teams,
                           int64_t slab_turns)
{
    const int64_t busy_items = GROUPS_PER_UNIT * limits->compute_units * limits->group_size;
    const int64_t largest = limits->group_size / (launch->is_across ? LEAST_TEAMS_ACROSS : 1);
    int64_t team = LEAST_TEAM;
    while (!limits->is_processor && team < largest && team < slab_turns &&
           teams * team < busy_items) {
        team *= 2;
    }
    return team;
}

/* Tells whether every part's weights lie across, in aligned pairs of columns. */
static bool has_column_pairs(const gpu_gemv *gemv, const gemv_launch *launch)
{
    int64_t bits = !launch->is_across;
    for (size_t index = 0; index < gemv->part_count; index++) {
        const gpu_gemv_part *part = &gemv->parts[index];
        bits |= part->first_column | part->columns | launch->parameters.parts[index].line_stride;
    }
    return bits % 2 == 0;
}

/* The runs of a turn stay in registers, beside the sums of all the rows. */
static int64_t choose_turn(const gpu_limits *limits, int64_t tile_rows, int64_t team_columns)
{
    const int64_t turn = TURN_RUNS * TEAM_COLUMNS / team_columns;
    if (limits->registers >= REGISTERS_FOR_LONG_TURNS) {
        return turn;
    }
    return tile_rows > 1 ? 1 : turn / 2;
}

/* Returns the number of work groups. */
static int64_t add_tiling(const gpu_limits *limits, const gpu_gemv *gemv, gemv_launch *launch)
{
    gemv_parameters *parameters = &launch->parameters;
    const int64_t tile_rows = tile_rows_of(parameters->rows);
    const int64_t row_tiles = gpu_divide_up(parameters->rows, tile_rows);
    const int64_t runs = parameters->matrix.runs.value;
    const int64_t wanted_slab = gpu_power_of_two(runs * launch->run);
    const int64_t slab = gpu_lesser(wanted_slab < LEAST_SLAB ? LEAST_SLAB : wanted_slab,
                                    longest_slab(limits, parameters->rows));
    const int64_t slab_runs = gpu_lesser(runs, slab / launch->run);
    int64_t columns = 0;
    for (size_t index = 0; index < gemv->part_count; index++) {
        columns += parameters->parts[index].columns;
    }
    const int64_t sides = gemv->gated ? 2 : 1;
    const bool is_paired = has_column_pairs(gemv, launch);
    const int64_t team_columns = is_paired ? 2 * sides : TEAM_COLUMNS;
    const int64_t turn = choose_turn(limits, tile_rows, team_columns);
    const int64_t team = choose_team(limits, launch, row_tiles * columns / team_columns,
                                     gpu_divide_up(slab_runs, turn));

    int64_t groups = 0;
    for (size_t index = 0; index < (gemv->gated ? 1 : gemv->part_count); index++) {
        parameters->parts[index].first_group = (int)groups;
        const int64_t teams = gpu_divide_up(sides * parameters->parts[index].columns, team_columns);
        groups += gpu_divide_up(teams * team, limits->group_size);
    }
    parameters->row_tiles = gpu_divisor_of(row_tiles);
    gpu_define(&launch->definitions, "ROWS", tile_rows);
    gpu_define(&launch->definitions, "COLUMNS", team_columns);
    gpu_define(&launch->definitions, "IS_PAIRED", is_paired);
    gpu_define(&launch->definitions, "TEAM", team);
    gpu_define(&launch->definitions, "TURN", turn);
    gpu_define(&launch->definitions, "SLAB", slab);
    gpu_define(&launch->definitions, "HAS_MANY_SLABS", slab_runs < runs);
    return groups * row_tiles;
}

bool gpu_schedule_gemv(gpu_schedule *schedule, const tenon_node *node)
{
    gemv_launch launch = {.parameters.rows = (int)gpu_gemv_rows(schedule, node)};
    if (launch.parameters.rows == 0) {
        return false;
    }
    const gpu_gemv gemv = gpu_gemv_match(schedule, node);
    gpu_gemv_mark_fused(schedule, &gemv);
    add_input(schedule, &gemv, &launch);
    int64_t results = 0;
    for (size_t index = 0; index < gemv.part_count; index++) {
        add_part(schedule, &gemv, index, &launch);
        results += launch.parameters.rows * gemv.parts[index].columns;
    }
    add_epilogue(schedule, &gemv.parts[0].fused, &launch);
    const int64_t groups = add_tiling(schedule->limits, &gemv, &launch);
    gpu_define_shuffles(&launch.definitions, schedule);
    gpu_define(&launch.definitions, "PARTS", (int64_t)gemv.part_count);
    gpu_define(&launch.definitions, "IS_GATED", gemv.gated != NULL);
    gpu_define(&launch.definitions, "IS_ACROSS", launch.is_across);
    gpu_define(&launch.definitions, "RUN", launch.run);
    const gpu_launch step = {
        .kernel = {opencl_gemv_source, launch.definitions.text, "gemv",
                   gemv.gated ? "gated_gemv" : NULL},
        .parameters = &launch.parameters,
        .parameter_bytes = sizeof launch.parameters,
        .buffers = launch.buffers,
        .buffer_count = GEMV_FIRST_PART + gemv.part_count * GEMV_PART_BUFFERS,
        .items = groups * schedule->limits->group_size,
        .multiply_adds = results * launch.parameters.matrix.width,
    };
    gpu_define_present(&launch.definitions, step.buffers, step.buffer_count);
    gpu_schedule_launch(schedule, &step);
    return true;
}
