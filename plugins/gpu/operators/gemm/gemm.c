#include "plugins/gpu/operators/gemm/gemm.h"

#include "kernels/opencl/product_parameters.h"
#include "kernels/opencl/sources.h"
#include "plugins/gpu/operators/definitions.h"
#include "plugins/gpu/operators/gemm/warp_gemm.h"

enum {
    /* A compute unit needs this many work groups, to have one to run while others wait. */
    GROUPS_PER_UNIT = 2,
    /* A tile reaches this far along the depth. One of f16 has as many bytes, or twice as many. */
    TILE_DEPTH = 16,
    TILE_BYTES = TILE_DEPTH * sizeof(float),
    DEEP_TILE_BYTES = 2 * TILE_BYTES,
    REGISTERS_FOR_DEEP_TILES = 255,
    MIN_SLICE_DEPTH = 4 * TILE_DEPTH,
    MAX_SLICES = 32,
    ROW_EXTRA_BYTES = 48 /* Each row of a tile also has this much of offsets and padding. */
};

/* A tiling says how many blocks of 4 by 4 sums one work item keeps. The last two members have a
 * number for f32, and then one for f16. */
typedef struct gemm_tiling {
    int64_t row_quads;
    int64_t column_quads;
    int64_t registers[2]; /* A work item needs about this many. */
    int64_t times[2];     /* These compare the times of the tilings' tiles, on an H200. */
} gemm_tiling;

/* A larger tiling needs fewer loads for each multiply-add. */
static const gemm_tiling tilings[] = {
    {2, 2, {160, 224}, {400, 400}},
    {2, 1, {112, 144}, {212, 212}},
    {1, 1, {64, 96}, {133, 112}},
};
static const gemm_tiling *const smallest_tiling = &tilings[2];

typedef struct tile_grid {
    const gemm_tiling *tiling;
    int64_t row_tiles;
    int64_t column_tiles;
    int64_t tiles; /* This counts the tiles of all matrices. */
    int64_t tile_depth;
} tile_grid;

static tile_grid make_grid(const gpu_limits *limits, const gemm_parameters *parameters,
                           const gemm_tiling *tiling)
{
    const int64_t side = 4 * limits->group_side;
    tile_grid grid = {tiling, gpu_divide_up(parameters->rows.value, side * tiling->row_quads),
                      gpu_divide_up(parameters->columns, side * tiling->column_quads)};
    grid.tiles = grid.row_tiles * grid.column_tiles * parameters->space.outer_count;
    return grid;
}

static bool fits_local_memory(const gpu_limits *limits, const gemm_tiling *tiling,
                              int64_t depth_bytes)
{
    const int64_t rows = 4 * limits->group_side * tiling->row_quads;
    const int64_t columns = 4 * limits->group_side * tiling->column_quads;
    const int64_t bytes = (rows + columns) * depth_bytes + rows * ROW_EXTRA_BYTES;
    return (uint64_t)bytes <= limits->local_bytes;
}

/* The compute units take the tiles in rounds, and some may stand idle in the last. */
static int64_t estimate_time(const gpu_limits *limits, const tile_grid *grid, bool in_halves)
{
    return gpu_divide_up(grid->tiles, limits->compute_units) * grid->tiling->times[in_halves];
}

/* Chooses the fastest tiles that fit and keep the device busy. A processor always gets the largest
 * that fit, since building another program would take longer than it could save. */
static tile_grid choose_grid(const gpu_limits *limits, const gemm_parameters *parameters,
                             bool in_halves)
{
    tile_grid best = make_grid(limits, parameters, smallest_tiling);
    for (const gemm_tiling *tiling = tilings;
         parameters->type == TENON_F32 && tiling < smallest_tiling; tiling++) {
        if (!fits_local_memory(limits, tiling, TILE_BYTES) ||
            tiling->registers[in_halves] > limits->registers) {
            continue;
        }
        const tile_grid grid = make_grid(limits, parameters, tiling);
        if (limits->is_processor) {
            return grid;
        }
        if (grid.tiles >= limits->compute_units &&
            estimate_time(limits, &grid, in_halves) < estimate_time(limits, &best, in_halves)) {
            best = grid;
        }
    }
    return best;
}

/* Cuts the sums into slices (split-K), if there are too few tiles to keep the device busy. */
static void choose_slices(const gpu_limits *limits, int64_t tiles, int64_t tile_depth,
                          gemm_parameters *parameters)
{
    int64_t slices = GROUPS_PER_UNIT * limits->compute_units / tiles;
    if (slices > parameters->depth / MIN_SLICE_DEPTH) {
        slices = parameters->depth / MIN_SLICE_DEPTH;
    }
    parameters->slices = gpu_divisor_of(1);
    parameters->slice_depth = parameters->depth;
    if (slices > 1 && tenon_element((tenon_element_type)parameters->type)->is_float) {
        const int64_t turns = gpu_divide_up(parameters->depth, tile_depth);
        const int64_t slice_turns = gpu_divide_up(turns, slices < MAX_SLICES ? slices : MAX_SLICES);
        parameters->slices = gpu_divisor_of(gpu_divide_up(turns, slice_turns));
        parameters->slice_depth = (int)(slice_turns * tile_depth);
    }
}

/* Tells whether all of an operand's runs are complete, contiguous and aligned. The runs of `a`
 * lie along the depth, unless the GEMM is depthwise. */
static bool has_whole_runs(const gpu_gemm *gemm, size_t operand, int64_t run)
{
    const gpu_view *view = &gemm->operands[operand];
    const tenon_shape *shape = &gemm->operands[GEMM_OUTPUT].shape;
    const bool along_depth = operand == GEMM_A && gemm->kind != GPU_GEMM_DEPTHWISE;
    const int64_t step = along_depth ? gemm->a_depth_stride : view->strides[gemm->column_axis];
    int64_t bits =
        view->offset | (along_depth ? gemm->channels : shape->dimensions[gemm->column_axis]);
    for (size_t axis = 0; axis < shape->rank; axis++) {
        bits |= axis == gemm->column_axis ? 0 : view->strides[axis];
    }
    for (size_t axis = 0; operand == GEMM_A && axis < GPU_SPATIAL_RANK; axis++) {
        bits |= gemm->window.input_strides[axis];
    }
    bits |= operand == GEMM_B ? gemm->b_depth_stride : 0;
    return tenon_element(view->type)->is_float && step == 1 && bits % run == 0;
}

gemm_parameters gpu_gemm_parameters(const gpu_gemm *gemm)
{
    const int64_t columns = gemm->operands[GEMM_OUTPUT].shape.dimensions[gemm->column_axis];
    const gpu_activation activation = gpu_activation_of(gemm->activation);
    gemm_parameters parameters = {
        .space = gpu_gemm_space(gemm),
        .type = (int)gemm->type,
        .alpha = activation.alpha,
        .beta = activation.beta,
        .columns = gpu_count_of(columns),
        .depth = (int)gemm->depth,
        .a_depth_stride = (int)gemm->a_depth_stride,
        .b_depth_stride = (int)gemm->b_depth_stride,
        .window = gemm->window,
        .channels = gpu_divisor_of(gemm->channels),
        .column_quads = gpu_divisor_of(gpu_divide_up(columns, 4)),
        .residual_is_last = gemm->residual_is_last,
    };
    parameters.rows = gpu_divisor_of(parameters.space.inner_count);
    for (size_t operand = 0; operand < GEMM_BUFFERS; operand++) {
        parameters.column_strides[operand] =
            (int)gemm->operands[operand].strides[gemm->column_axis];
        parameters.whole_quads[operand] = has_whole_runs(gemm, operand, 4);
    }
    return parameters;
}

static int64_t count_quads(const gemm_parameters *parameters)
{
    return (int64_t)parameters->space.outer_count * parameters->rows.value *
           parameters->column_quads.value;
}

/* Launches the GEMM into scratch memory, and turns `launch` into the one that adds up the
 * slices. */
static void launch_slices(gpu_schedule *schedule, gpu_launch *launch, gpu_view *buffers)
{
    const gemm_parameters *parameters = launch->parameters;
    const tenon_shape shape = {3, {parameters->slices.value, count_quads(parameters), 4}};
    gpu_view slices =
        gpu_view_contiguous((tenon_element_type)parameters->type, &shape, GPU_LAST_AXIS);
    gpu_schedule_allocate(schedule, &slices);
    const gpu_view sliced_buffers[GEMM_BUFFERS] = {slices, buffers[GEMM_A], buffers[GEMM_B]};
    launch->buffers = sliced_buffers;
    gpu_schedule_launch(schedule, launch);

    buffers[GEMM_A] = slices;
    buffers[GEMM_B] = (gpu_view){0};
    launch->buffers = buffers;
    launch->kernel.name = "finish_slices";
    launch->kernel.label = NULL;
    launch->items = count_quads(parameters);
    launch->multiply_adds = 0;
}

static bool multiplies_halves(const gpu_schedule *schedule, const gpu_gemm *gemm)
{
    return schedule->limits->has_half_math && !schedule->options.avoids_extensions &&
           schedule->options.precision == TENON_PRECISION_F16 && gemm->kind != GPU_GEMM_DEPTHWISE &&
           gemm->operands[GEMM_A].type == TENON_F16 && gemm->operands[GEMM_B].type == TENON_F16;
}

/* A deep tile spends less on barriers, unless much of it is padding. */
static int64_t choose_half_depth(const gpu_limits *limits, const gemm_tiling *tiling, int64_t depth)
{
    const bool has_room = fits_local_memory(limits, tiling, DEEP_TILE_BYTES) &&
                          limits->registers >= REGISTERS_FOR_DEEP_TILES;
    const int64_t deep = DEEP_TILE_BYTES / sizeof(uint16_t);
    const bool has_little_padding = 8 * gpu_round_up(depth, deep) <= 9 * depth;
    return has_room && has_little_padding ? deep : deep / 2;
}

/* Returns a bit for each operand that has whole quads, or is absent. */
static int64_t find_whole_quads(const gpu_gemm *gemm, const gemm_parameters *parameters)
{
    int64_t found = 0;
    for (size_t operand = 0; operand < GEMM_BUFFERS; operand++) {
        const bool is_absent = gemm->operands[operand].storage.kind == GPU_STORAGE_NONE;
        found |= (is_absent || parameters->whole_quads[operand]) << operand;
    }
    return found;
}

/* A processor is not told the operands' layout, since that would take more programs. */
static gpu_definitions define_tiles(const gpu_limits *limits, const gpu_gemm *gemm,
                                    const gemm_parameters *parameters, const tile_grid *grid)
{
    gpu_definitions definitions = gpu_define_buffers(gemm->type, gemm->operands, GEMM_BUFFERS);
    gpu_define(&definitions, "WINDOWED", gemm->kind != GPU_GEMM_MATMUL);
    gpu_define(&definitions, "ROW_QUADS", grid->tiling->row_quads);
    gpu_define(&definitions, "COLUMN_QUADS", grid->tiling->column_quads);
    gpu_define(&definitions, "TILE_DEPTH", grid->tile_depth);
    gpu_define(&definitions, "ACTIVATION", gpu_activation_of(gemm->activation).function);
    gpu_define(&definitions, "WHOLE_QUADS",
               limits->is_processor ? 0 : find_whole_quads(gemm, parameters));
    return definitions;
}

void gpu_gemm_launch(gpu_schedule *schedule, const gpu_gemm *gemm)
{
    if (gemm->uses_warps) {
        gpu_warps_launch(schedule, gemm);
        return;
    }
    const gpu_limits *limits = schedule->limits;
    const bool is_depthwise = gemm->kind == GPU_GEMM_DEPTHWISE;
    const bool in_halves = multiplies_halves(schedule, gemm);
    gemm_parameters parameters = gpu_gemm_parameters(gemm);
    tile_grid chosen = is_depthwise ? make_grid(limits, &parameters, smallest_tiling)
                                    : choose_grid(limits, &parameters, in_halves);
    chosen.tile_depth =
        in_halves ? choose_half_depth(limits, chosen.tiling, gemm->depth) : TILE_DEPTH;
    gpu_definitions definitions = define_tiles(limits, gemm, &parameters, &chosen);
    if (in_halves) {
        gpu_define(&definitions, "HALF_MATH", true);
        gpu_define(&definitions, "A_IN_OCTETS", has_whole_runs(gemm, GEMM_A, 8));
    }
    gpu_gemm launched = *gemm;
    gpu_launch launch = {
        .kernel = {opencl_gemm_source, definitions.text, "depthwise"},
        .parameters = &parameters,
        .parameter_bytes = sizeof parameters,
        .buffers = launched.operands,
        .buffer_count = GEMM_BUFFERS,
        .read_in_place = 1 << GEMM_BIAS | 1 << GEMM_RESIDUAL,
        .items = count_quads(&parameters),
        .multiply_adds = tenon_shape_elements(&gemm->operands[GEMM_OUTPUT].shape) * gemm->depth,
    };
    if (!is_depthwise) {
        parameters.row_tiles = gpu_divisor_of(chosen.row_tiles);
        parameters.column_tiles = gpu_divisor_of(chosen.column_tiles);
        choose_slices(limits, chosen.tiles, chosen.tile_depth, &parameters);
        launch.kernel.name = "tiled_gemm";
        launch.kernel.label = gemm->kind == GPU_GEMM_CONVOLUTION ? "implicit_gemm" : "gemm";
        launch.items = chosen.tiles * parameters.slices.value * limits->group_size;
    }
    if (parameters.slices.value > 1) {
        launch_slices(schedule, &launch, launched.operands);
    }
    gpu_schedule_launch(schedule, &launch);
}
