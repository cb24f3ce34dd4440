/* Convolutions and pools, and their inverses. */
#include "core/lowering/indexing.h"
#include "core/lowering/limits.h"
#include "core/lowering/onnx/operands.h"
#include "core/lowering/statistics.h"

static void lower_conv(lowering *context)
{
    lowering_result(context,
                    compose_conv(context->graph, lowering_input(context, 0),
                                 lowering_input(context, 1), lowering_optional_input(context, 2),
                                 attribute_integer(context, "group", 1), onnx_window(context)));
}

static void lower_conv_transpose(lowering *context)
{
    value *x = lowering_input(context, 0);
    window_request request = onnx_window(context);
    request.output_padding = attribute_integers(context, "output_padding");
    request.output_sizes = attribute_integers(context, "output_shape");
    if (x->shape.rank > 2 && request.output_sizes.count == x->shape.rank) {
        request.output_sizes = (integer_list){x->shape.rank - 2, request.output_sizes.items + 2};
    }
    lowering_result(context,
                    compose_conv_transpose(context->graph, x, lowering_input(context, 1),
                                           lowering_optional_input(context, 2),
                                           attribute_integer(context, "group", 1), request));
}

static void lower_average_pool(lowering *context)
{
    window_request request = onnx_window(context);
    tenon_pool_function function = attribute_flag(context, "count_include_pad", false)
                                       ? TENON_POOL_AVERAGE_PADDED
                                       : TENON_POOL_AVERAGE;
    lowering_result(context,
                    compose_pool(context->graph, lowering_input(context, 0), function, &request));
}

/* Turns row-major positions within a channel of `shape` into column-major ones. */
static value *to_column_major(lowering *context, value *positions, const tenon_shape *shape)
{
    graph *target = context->graph;
    tenon_shape reversed = {0};
    for (size_t axis = shape->rank - 1; axis >= 2; axis--) {
        append_dimension(target, &reversed, shape->dimensions[axis]);
    }
    value *table =
        emit_reshape(target, emit_positions(target, tenon_shape_elements(&reversed)), reversed);
    table = compose_flatten(target, compose_transpose(context, table, (integer_list){0}));
    return emit_gather(target, table, positions, 0);
}

/* ONNX counts a maximum's position through the whole input. */
static value *maximum_indices(lowering *context, value *x, value *maxima,
                              const window_request *request)
{
    graph *target = context->graph;
    value *positions = compose_maximum_positions(target, x, maxima, request);
    if (attribute_flag(context, "storage_order", false)) {
        positions = to_column_major(context, positions, &x->shape);
    }
    return compose_add(target, positions, compose_channel_starts(target, &x->shape));
}

static void lower_max_pool(lowering *context)
{
    value *x = lowering_input(context, 0);
    window_request request = onnx_window(context);
    value *maxima = compose_pool(context->graph, x, TENON_POOL_MAXIMUM, &request);
    lowering_result(context, maxima);
    if (lowering_wants_output(context, 1)) {
        lowering_set_output(context, 1, maximum_indices(context, x, maxima, &request));
    }
}

static void lower_lp_pool(lowering *context)
{
    graph *target = context->graph;
    window_request request = onnx_window(context);
    double power = (double)attribute_integer(context, "p", 2);
    value *magnitudes = emit_unary(target, TENON_UNARY_ABSOLUTE, lowering_input(context, 0));
    value *powers = emit_binary_scalar(target, TENON_BINARY_POWER, magnitudes, power);
    lowering_result(context,
                    emit_binary_scalar(target, TENON_BINARY_POWER,
                                       compose_sum_pool(target, powers, &request), 1 / power));
}

static uint32_t spatial_axes(lowering *context)
{
    const value *x = lowering_input(context, 0);
    expect_rank(context->graph, x, 2, TENON_MAX_RANK, "the input");
    return AXIS_RANGE(2, x->shape.rank);
}

static void lower_global_pool(lowering *context)
{
    lowering_result(context,
                    emit_reduce(context->graph, (tenon_reduce_function)onnx_variant(context),
                                lowering_input(context, 0), spatial_axes(context)));
}

static void lower_global_lp_pool(lowering *context)
{
    lowering_result(context,
                    compose_norm(context->graph, lowering_input(context, 0), spatial_axes(context),
                                 (double)attribute_integer(context, "p", 2)));
}

typedef struct pool_search {
    tenon_value_id indices;
    bool is_found;
} pool_search;

static tenon_status note_pool(const source_node *node, void *argument)
{
    pool_search *search = argument;
    search->is_found |= node->lower == lower_max_pool && node->output_count > 1 &&
                        node->outputs[1] == search->indices;
    return TENON_OK;
}

/* Indices from a pool count through its input, which is the shape that is asked for. By ONNX's
 * definition, others count through the smallest such input, which is then padded at its end. */
static bool has_indices_from_pool(lowering *context)
{
    pool_search search = {context->node->inputs[1]};
    source_visit(&context->model->graph, note_pool, &search);
    return search.is_found;
}

static void lower_max_unpool(lowering *context)
{
    graph *target = context->graph;
    value *x = lowering_input(context, 0);
    value *indices = compose_flatten(target, lowering_input(context, 1));
    window_request request = onnx_window(context);
    tenon_shape shape = shape_before_windows(target, &x->shape, &request);
    integer_list given = input_integers(context, 2);
    tenon_shape wanted = given.count > 0 ? lowering_shape(context, given) : shape;
    REQUIRE(target, wanted.rank == shape.rank, "an output shape of %s does not suit %s",
            shape_text(&wanted).text, shape_text(&shape).text);
    if (!tenon_shape_equal(&wanted, &shape) && has_indices_from_pool(context)) {
        shape = wanted;
    }

    value *zeros = compose_flatten(target, compose_fill(target, x->type, shape, 0));
    value *result =
        compose_scatter_elements(target, zeros, indices, compose_flatten(target, x), 0, 0);
    result = emit_reshape(target, result, shape);
    for (size_t axis = 0; axis < shape.rank; axis++) {
        int64_t size = checked_size(target, wanted.dimensions[axis]);
        result = compose_pad_axis(target, result, axis, 0, size - shape.dimensions[axis], 0);
    }
    lowering_result(context, result);
}

static void lower_columns_to_image(lowering *context)
{
    window_request request = onnx_window(context);
    request.sizes = known_integers(context, lowering_input(context, 2));
    tenon_shape image = input_shape(context, 1);
    lowering_result(context,
                    compose_fold(context->graph, lowering_input(context, 0), image, &request));
}

const onnx_operator onnx_window_operators[] = {
    {"AveragePool", lower_average_pool},
    {"Col2Im", lower_columns_to_image},
    {"Conv", lower_conv},
    {"ConvTranspose", lower_conv_transpose},
    {"GlobalAveragePool", lower_global_pool, TENON_REDUCE_MEAN},
    {"GlobalLpPool", lower_global_lp_pool},
    {"GlobalMaxPool", lower_global_pool, TENON_REDUCE_MAXIMUM},
    {"LpPool", lower_lp_pool},
    {"MaxPool", lower_max_pool},
    {"MaxUnpool", lower_max_unpool},
    {NULL},
};
