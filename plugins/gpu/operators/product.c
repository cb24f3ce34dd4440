#include "plugins/gpu/operators/product.h"

#include "kernels/opencl/sources.h"

enum {
    /* The work groups that a compute unit needs, to have one to run while others wait. */
    GROUPS_PER_UNIT = 2,
    MIN_SLICE_DEPTH = 4 * PRODUCT_TILE_DEPTH,
    MAX_SLICES = 32,
    ROW_TABLE_BYTES = 32 /* of local memory, for each row of a tile */
};

/* The blocks of 4 by 4 sums that one work item keeps. */
typedef struct tiling {
    int64_t row_quads;
    int64_t column_quads;
} tiling;

/* The larger, the fewer loads for each multiply-add. */
static const tiling tilings[] = {{2, 2}, {2, 1}, {1, 1}};
static const tiling *const smallest_tiling = &tilings[2];

typedef struct grid {
    const tiling *tile;
    int64_t row_tiles;
    int64_t column_tiles;
    int64_t tiles; /* of all matrices */
} grid;

static grid make_grid(const gpu_limits *limits, const product_parameters *parameters,
                      const tiling *tile)
{
    const int64_t side = 4 * limits->group_side;
    grid made = {tile, gpu_divide_up(parameters->rows.value, side * tile->row_quads),
                 gpu_divide_up(parameters->columns, side * tile->column_quads)};
    made.tiles = made.row_tiles * made.column_tiles * parameters->space.outer_count;
    return made;
}

static bool fits_local_memory(const gpu_limits *limits, const tiling *tile)
{
    const int64_t rows = 4 * limits->group_side * tile->row_quads;
    const int64_t columns = 4 * limits->group_side * tile->column_quads;
    const uint64_t tile_bytes = (uint64_t)(rows + 4 + columns) * PRODUCT_TILE_DEPTH * sizeof(float);
    return tile_bytes + (uint64_t)rows * ROW_TABLE_BYTES <= limits->local_bytes;
}

/* The largest tiles that keep the device busy without much overhang. A device without local memory
 * is a CPU as a rule, on which another program takes longer to build than it could save. */
static grid choose_grid(const gpu_limits *limits, const product_parameters *parameters)
{
    const grid finest = make_grid(limits, parameters, smallest_tiling);
    for (const tiling *tile = tilings; parameters->type == TENON_F32 && tile < smallest_tiling;
         tile++) {
        const grid coarse = make_grid(limits, parameters, tile);
        const bool is_snug =
            4 * coarse.tiles * tile->row_quads * tile->column_quads <= 5 * finest.tiles;
        const bool is_busy = coarse.tiles >= limits->compute_units;
        if (fits_local_memory(limits, tile) &&
            (!limits->has_local_memory || (is_snug && is_busy))) {
            return coarse;
        }
    }
    return finest;
}

/* Cuts the sums into slices, if there are too few tiles to go round. */
static void choose_slices(const gpu_limits *limits, int64_t tiles, product_parameters *parameters)
{
    int64_t slices = GROUPS_PER_UNIT * limits->compute_units / tiles;
    if (slices > parameters->depth / MIN_SLICE_DEPTH) {
        slices = parameters->depth / MIN_SLICE_DEPTH;
    }
    parameters->slices = gpu_divisor_of(1);
    parameters->slice_depth = parameters->depth;
    if (slices > 1 && tenon_element((tenon_element_type)parameters->type)->is_float) {
        const int64_t turns = gpu_divide_up(parameters->depth, PRODUCT_TILE_DEPTH);
        const int64_t slice_turns = gpu_divide_up(turns, slices < MAX_SLICES ? slices : MAX_SLICES);
        parameters->slices = gpu_divisor_of(gpu_divide_up(turns, slice_turns));
        parameters->slice_depth = (int)(slice_turns * PRODUCT_TILE_DEPTH);
    }
}

/* Whether all of an operand's quads are complete, contiguous and aligned. Those of `a` run along
 * the depth, unless the product is depthwise. */
static bool has_whole_quads(const gpu_product *product, size_t operand)
{
    const gpu_view *view = &product->operands[operand];
    const tenon_shape *shape = &product->operands[PRODUCT_OUTPUT].shape;
    const bool along_depth = operand == PRODUCT_A && product->kind != GPU_PRODUCT_DEPTHWISE;
    const int64_t step =
        along_depth ? product->a_depth_stride : view->strides[product->column_axis];
    int64_t bits =
        view->offset | (along_depth ? product->channels : shape->dimensions[product->column_axis]);
    for (size_t axis = 0; axis < shape->rank; axis++) {
        bits |= axis == product->column_axis ? 0 : view->strides[axis];
    }
    for (size_t axis = 0; operand == PRODUCT_A && axis < GPU_SPATIAL_RANK; axis++) {
        bits |= product->window.input_strides[axis];
    }
    bits |= operand == PRODUCT_B ? product->b_depth_stride : 0;
    return tenon_element(view->type)->is_float && step == 1 && bits % 4 == 0;
}

tenon_element_type gpu_factor_type(const gpu_schedule *schedule, tenon_element_type type)
{
    return type == TENON_F32 && schedule->choices.precision == TENON_PRECISION_F16 ? TENON_F16
                                                                                   : type;
}

gpu_space gpu_product_space(const gpu_product *product)
{
    gpu_view first_column = product->operands[PRODUCT_OUTPUT];
    gpu_view_slice(&first_column, product->column_axis, 0, 1, 1);
    return gpu_space_over(&first_column, product->row_axes, product->operands);
}

static product_parameters describe(const gpu_product *product)
{
    const int64_t columns =
        product->operands[PRODUCT_OUTPUT].shape.dimensions[product->column_axis];
    const gpu_activation activation = gpu_activation_of(product->activation);
    product_parameters parameters = {
        .space = gpu_product_space(product),
        .type = (int)product->type,
        .alpha = activation.alpha,
        .beta = activation.beta,
        .columns = gpu_count_of(columns),
        .depth = (int)product->depth,
        .a_depth_stride = (int)product->a_depth_stride,
        .b_depth_stride = (int)product->b_depth_stride,
        .window = product->window,
        .channels = gpu_divisor_of(product->channels),
        .column_quads = gpu_divisor_of(gpu_divide_up(columns, 4)),
        .residual_is_last = product->residual_is_last,
    };
    parameters.rows = gpu_divisor_of(parameters.space.inner_count);
    for (size_t operand = 0; operand < PRODUCT_BUFFERS; operand++) {
        parameters.column_strides[operand] =
            (int)product->operands[operand].strides[product->column_axis];
        parameters.whole_quads[operand] = has_whole_quads(product, operand);
    }
    return parameters;
}

static int64_t count_quads(const product_parameters *parameters)
{
    return (int64_t)parameters->space.outer_count * parameters->rows.value *
           parameters->column_quads.value;
}

/* Runs the product into scratch memory, and turns `launch` into the one that adds the slices up. */
static void launch_slices(gpu_schedule *schedule, gpu_launch *launch, gpu_view *buffers)
{
    const product_parameters *parameters = launch->parameters;
    const tenon_shape shape = {3, {parameters->slices.value, count_quads(parameters), 4}};
    gpu_view slices =
        gpu_view_contiguous((tenon_element_type)parameters->type, &shape, GPU_LAST_AXIS);
    gpu_schedule_allocate(schedule, &slices);
    const gpu_view sliced_buffers[PRODUCT_BUFFERS] = {slices, buffers[PRODUCT_A],
                                                      buffers[PRODUCT_B]};
    launch->buffers = sliced_buffers;
    gpu_schedule_launch(schedule, launch);

    buffers[PRODUCT_A] = slices;
    buffers[PRODUCT_B] = (gpu_view){0};
    launch->buffers = buffers;
    launch->kernel.name = "finish_slices";
    launch->kernel.label = NULL;
    launch->items = count_quads(parameters);
    launch->multiply_adds = 0;
}

void gpu_product_launch(gpu_schedule *schedule, const gpu_product *product)
{
    if (product->uses_warps) {
        gpu_warps_launch(schedule, product);
        return;
    }
    const bool is_depthwise = product->kind == GPU_PRODUCT_DEPTHWISE;
    product_parameters parameters = describe(product);
    const grid chosen = is_depthwise ? make_grid(schedule->limits, &parameters, smallest_tiling)
                                     : choose_grid(schedule->limits, &parameters);
    gpu_definitions definitions =
        gpu_define_buffers(product->type, product->operands, PRODUCT_BUFFERS);
    gpu_define(&definitions, "WINDOWED", product->kind != GPU_PRODUCT_MATRIX);
    gpu_define(&definitions, "ROW_QUADS", chosen.tile->row_quads);
    gpu_define(&definitions, "COLUMN_QUADS", chosen.tile->column_quads);
    gpu_define(&definitions, "ACTIVATION", gpu_activation_of(product->activation).function);
    gpu_product launched = *product;
    gpu_launch launch = {
        .kernel = {opencl_product_source, definitions.text, "depthwise"},
        .parameters = &parameters,
        .parameter_bytes = sizeof parameters,
        .buffers = launched.operands,
        .buffer_count = PRODUCT_BUFFERS,
        .read_in_place = 1 << PRODUCT_BIAS | 1 << PRODUCT_RESIDUAL,
        .items = count_quads(&parameters),
        .multiply_adds =
            tenon_shape_elements(&product->operands[PRODUCT_OUTPUT].shape) * product->depth,
    };
    if (!is_depthwise) {
        parameters.row_tiles = gpu_divisor_of(chosen.row_tiles);
        parameters.column_tiles = gpu_divisor_of(chosen.column_tiles);
        choose_slices(schedule->limits, chosen.tiles, &parameters);
        launch.kernel.name = "tiled_product";
        launch.kernel.label = product->kind == GPU_PRODUCT_WINDOWED ? "implicit_gemm" : "gemm";
        launch.items = chosen.tiles * parameters.slices.value * schedule->limits->group_size;
    }
    if (parameters.slices.value > 1) {
        launch_slices(schedule, &launch, launched.operands);
    }
    gpu_schedule_launch(schedule, &launch);
}
