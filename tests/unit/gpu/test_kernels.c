/* Tests every kernel, tiling and fusion against REF, scheduled as for a real GPU. The shapes are
 * small enough for tools/check-kernels to run this under a simulator. */
#include "tests/unit/gpu/fixture.h"
#include "tests/unit/gpu/spy.h"

#include <locale.h>

#define FLOATS(...) add_input(builder, TENON_F32, SHAPE(__VA_ARGS__))
#define WEIGHTS(...) add_weights(builder, TENON_F32, SHAPE(__VA_ARGS__))
#define OUTPUT(operation, ...) add_output(builder, NODE(builder, operation, __VA_ARGS__))
/* clang-format off */
#define SQUARE_WINDOW(stride, pad) {{stride, stride}, {1, 1}, {pad, pad}, {pad, pad}}
/* clang-format on */

static void large_tiles(tenon_builder *builder)
{
    add_output(builder, MATMUL(builder, FLOATS(250, 5), WEIGHTS(5, 126)));
}

static void tall_tiles(tenon_builder *builder)
{
    add_output(builder, MATMUL(builder, FLOATS(250, 20), WEIGHTS(20, 8)));
}

static void sliced_gemm(tenon_builder *builder)
{
    const tenon_value_id sums = MATMUL(builder, FLOATS(5, 130), WEIGHTS(130, 6));
    add_output(builder, UNARY(builder, RELU, BINARY(builder, ADD, sums, WEIGHTS(1, 6))));
}

static void integer_gemm(tenon_builder *builder)
{
    OUTPUT(OPERATION(MATMUL, .matmul = {true, true}), add_input(builder, TENON_I32, SHAPE(2, 7, 3)),
           add_input(builder, TENON_I32, SHAPE(1, 5, 7)));
}

static tenon_value_id doubles(tenon_builder *builder, const tenon_shape *shape)
{
    return NODE(builder, OPERATION(CAST, .cast = {TENON_F64}),
                add_input(builder, TENON_F32, shape));
}

static void double_gemms(tenon_builder *builder)
{
    const tenon_value_id results[] = {
        MATMUL(builder, doubles(builder, SHAPE(7, 18)), doubles(builder, SHAPE(18, 5))),
        NODE(builder, OPERATION(CONV, .conv = {SQUARE_WINDOW(1, 1), 1}),
             doubles(builder, SHAPE(1, 3, 5, 6)), doubles(builder, SHAPE(5, 3, 3, 3)),
             doubles(builder, SHAPE(5)))};
    for (size_t index = 0; index < COUNT_OF(results); index++) {
        OUTPUT(OPERATION(CAST, .cast = {TENON_F32}), results[index]);
    }
}

static tenon_value_id convolve(tenon_builder *builder, tenon_value_id x, const tenon_shape *weights,
                               int64_t groups)
{
    const int64_t pad = weights->dimensions[2] / 2;
    return NODE(builder, OPERATION(CONV, .conv = {SQUARE_WINDOW(1, pad), groups}), x,
                add_weights(builder, TENON_F32, weights), WEIGHTS(weights->dimensions[0]));
}

/* The sum overwrites the residual, and two results are written straight into a concatenation. */
static void residual_block(tenon_builder *builder)
{
    const tenon_value_id stem = convolve(builder, FLOATS(1, 3, 5, 6), SHAPE(4, 3, 3, 3), 1);
    const tenon_value_id spread =
        UNARY(builder, RELU, convolve(builder, stem, SHAPE(4, 1, 3, 3), 4));
    const tenon_value_id sum =
        BINARY(builder, ADD, convolve(builder, spread, SHAPE(4, 4, 1, 1), 1), stem);
    const tenon_value_id both = NODE(builder, OPERATION(CONCAT, .along = {1}),
                                     convolve(builder, sum, SHAPE(4, 4, 3, 3), 1), spread);
    add_output(builder, convolve(builder, both, SHAPE(6, 4, 1, 1), 2));
}

/* With precision=f16, the last two convolutions multiply halves, in shallow and in deep tiles. */
static void large_image_tiles(tenon_builder *builder)
{
    const tenon_value_id stem = convolve(builder, FLOATS(1, 3, 15, 17), SHAPE(4, 3, 1, 1), 1);
    const tenon_value_id wide = convolve(builder, stem, SHAPE(120, 4, 3, 3), 1);
    const tenon_value_id sums = convolve(builder, wide, SHAPE(68, 120, 1, 1), 1);
    add_output(builder, BINARY(builder, ADD, sums, FLOATS(1, 68, 15, 17)));
}

static void odd_depthwise(tenon_builder *builder)
{
    add_output(builder, convolve(builder, FLOATS(1, 5, 4, 3), SHAPE(5, 1, 3, 3), 5));
}

static void transposed_convolution(tenon_builder *builder)
{
    OUTPUT(OPERATION(CONV_TRANSPOSE, .conv = {{{2, 1}, {1, 2}, {1, 0}, {-1, 1}}, 1}),
           FLOATS(1, 2, 3, 4), WEIGHTS(2, 3, 3, 2), WEIGHTS(3));
}

static void attention(tenon_builder *builder)
{
    const tenon_operation heads_first =
        OPERATION(COPY, .copy = {*SHAPE(1, 2, 5, 4), 0, {40, 4, 8, 1}});
    const tenon_operation heads_last =
        OPERATION(COPY, .copy = {*SHAPE(1, 5, 2, 4), 0, {40, 4, 20, 1}});
    const tenon_value_id heads = NODE(builder, heads_first, FLOATS(1, 5, 2, 4));
    const tenon_value_id mixed = NODE(builder, OPERATION(ATTENTION, .attention = {0.5F}), heads,
                                      heads, heads, FLOATS(1, 1, 1, 5));
    add_output(builder, UNARY(builder, GELU, NODE(builder, heads_last, mixed)));
}

/* The chain's attributes are fractions, which some locales would print with a comma. */
static void elementwise_chain(tenon_builder *builder)
{
    const tenon_value_id x = FLOATS(3, 100);
    const tenon_value_id gate =
        NODE(builder, OPERATION(UNARY, .unary = {TENON_UNARY_HARD_SIGMOID, 0.25F, 0.5F}), x);
    const tenon_value_id is_less = BINARY(builder, LESS, x, WEIGHTS(3, 1));
    const tenon_value_id chosen = NODE(builder, OPERATION(SELECT, .along = {0}), is_less, gate, x);
    OUTPUT(OPERATION(CAST, .cast = {TENON_F16}), chosen);
}

static void movement(tenon_builder *builder)
{
    const tenon_value_id x = FLOATS(4, 5, 3);
    OUTPUT(OPERATION(PAD, .pad = {TENON_PAD_REFLECT, {0, 7, 1}, {1, 0, 4}}), x, TENON_NO_VALUE);
    OUTPUT(OPERATION(PAD, .pad = {TENON_PAD_FILL, {1, 0, 1}, {0, 2, 0}}), x,
           add_weights(builder, TENON_F32, &(tenon_shape){0}));
    OUTPUT(OPERATION(COPY, .copy = {*SHAPE(3, 4), 45, {1, -15}}), x);
    OUTPUT(OPERATION(GATHER, .along = {1}), x, add_input(builder, TENON_I64, SHAPE(2, 3)));
    OUTPUT(OPERATION(GATHER_ELEMENTS, .along = {2}), x,
           add_input(builder, TENON_I32, SHAPE(2, 5, 7)));
}

/* The rows run along each axis, so that a row's lanes are neighbors in one case and not in the
 * other. */
static void rows(tenon_builder *builder)
{
    const tenon_value_id x = FLOATS(17, 35);
    for (size_t axis = 0; axis < 2; axis++) {
        OUTPUT(OPERATION(REDUCE, .reduce = {TENON_REDUCE_MEAN, 1U << axis}), x);
        OUTPUT(OPERATION(REDUCE, .reduce = {TENON_REDUCE_ARGMAX, 1U << axis}), x);
        OUTPUT(OPERATION(SOFTMAX, .softmax = {axis, axis == 0}), x);
        OUTPUT(OPERATION(CUMULATIVE_SUM, .along = {axis}), x);
        OUTPUT(OPERATION(NORMALIZE, .normalize = {axis, 1e-5F}), x, WEIGHTS(1, 35), WEIGHTS(17, 1));
        OUTPUT(OPERATION(SCATTER_ELEMENTS, .scatter = {axis, axis == 0 ? TENON_BINARY_ADD : 0}), x,
               add_input(builder, TENON_I64, SHAPE(17, 20)), FLOATS(17, 20));
        /* Only f32 is fused, so these get the kernels for rows of any type. */
        const tenon_value_id wide = NODE(builder, OPERATION(CAST, .cast = {TENON_F64}), x);
        const tenon_value_id others[] = {
            NODE(builder, OPERATION(REDUCE, .reduce = {TENON_REDUCE_MEAN, 1U << axis}), wide),
            NODE(builder, OPERATION(NORMALIZE, .normalize = {axis, 1e-5F}), wide)};
        for (size_t index = 0; index < COUNT_OF(others); index++) {
            OUTPUT(OPERATION(CAST, .cast = {TENON_F32}), others[index]);
        }
    }
}

static tenon_value_id add_scaled(tenon_builder *builder, const tenon_shape *shape, float factor)
{
    const tenon_shape ones = {shape->rank, {1, 1, 1}};
    return BINARY(builder, MULTIPLY, add_input(builder, TENON_F32, shape),
                  tenon_builder_add_constant(builder, TENON_F32, &ones, &factor));
}

/* The factors fit f16, and many sums do not. */
static void large_sums(tenon_builder *builder)
{
    const tenon_value_id x = UNARY(builder, ABSOLUTE, add_scaled(builder, SHAPE(9, 41), 6e4F));
    add_output(builder, MATMUL(builder, x, WEIGHTS(41, 13)));
}

static void windows(tenon_builder *builder)
{
    const tenon_value_id x = FLOATS(3, 2, 5, 6);
    const tenon_value_id taps =
        tenon_builder_add_constant(builder, TENON_I32, SHAPE(3, 2), (int32_t[]){0, 1, 2, 2, 4, 3});
    OUTPUT(OPERATION(RESIZE, .along = {0}), x, taps, WEIGHTS(3, 2), taps, WEIGHTS(3, 2));
    OUTPUT(OPERATION(POOL, .pool = {TENON_POOL_MAXIMUM, SQUARE_WINDOW(2, 1), {3, 3}, true}), x);
    OUTPUT(OPERATION(POOL, .pool = {TENON_POOL_AVERAGE_PADDED, SQUARE_WINDOW(2, 1), {3, 2}, true}),
           x);
    OUTPUT(OPERATION(ROI_ALIGN, .roi_align = {2, 3, 0, 1}), x, add_scaled(builder, SHAPE(5, 4), 8),
           add_input(builder, TENON_I64, SHAPE(5)));
}

static void add_both_outputs(tenon_builder *builder, tenon_value_id first)
{
    add_output(builder, first);
    add_output(builder, first + 1);
}

static void selections(tenon_builder *builder)
{
    const tenon_value_id ties = add_input(builder, TENON_I32, SHAPE(70, 3));
    add_both_outputs(builder, NODE(builder, OPERATION(TOP_K, .top_k = {0, 11}), ties));
    add_both_outputs(builder, NODE(builder, OPERATION(NON_ZERO, .along = {0}), ties));
    add_both_outputs(builder,
                     NODE(builder, OPERATION(NON_MAX_SUPPRESSION, .suppression = {7, 0.1F, 0.25F}),
                          FLOATS(2, 30, 4), FLOATS(2, 2, 30)));
}

/* This covers strides, both epilogue orders, the strip kernels, and results that stay f16 in
 * between. */
static void inverted_residual(tenon_builder *builder)
{
    const tenon_value_id stem =
        UNARY(builder, SILU,
              NODE(builder, OPERATION(CONV, .conv = {SQUARE_WINDOW(2, 1), 1}), FLOATS(2, 3, 11, 13),
                   WEIGHTS(8, 3, 3, 3)));
    const tenon_value_id spread =
        UNARY(builder, HARD_SWISH, convolve(builder, stem, SHAPE(8, 1, 3, 3), 8));
    const tenon_value_id sum = BINARY(
        builder, ADD, UNARY(builder, RELU, convolve(builder, spread, SHAPE(8, 8, 1, 1), 1)), stem);
    const tenon_value_id pooled = NODE(
        builder, OPERATION(POOL, .pool = {TENON_POOL_MAXIMUM, SQUARE_WINDOW(2, 1), {3, 3}}), sum);
    add_output(builder, convolve(builder, pooled, SHAPE(5, 8, 1, 1), 1));
}

/* The keys take two tiles, and the second is only partly filled. */
static void encoder_layer(tenon_builder *builder)
{
    const tenon_operation heads_first =
        OPERATION(COPY, .copy = {*SHAPE(1, 2, 67, 16), 0, {0, 16, 32, 1}});
    const tenon_operation heads_last =
        OPERATION(COPY, .copy = {*SHAPE(1, 67, 2, 16), 0, {0, 16, 67 * 16, 1}});
    const tenon_value_id x = NODE(builder, OPERATION(NORMALIZE, .normalize = {2, 1e-5F}),
                                  FLOATS(1, 67, 32), WEIGHTS(1, 1, 32), WEIGHTS(1, 1, 32));
    const tenon_value_id heads = NODE(builder, heads_first, x);
    const tenon_value_id mixed = NODE(builder, OPERATION(ATTENTION, .attention = {0.125F}), heads,
                                      heads, heads, FLOATS(1, 1, 1, 67));
    const tenon_value_id tokens = NODE(builder, OPERATION(RESHAPE, .reshape = {*SHAPE(1, 67, 32)}),
                                       NODE(builder, heads_last, mixed));
    add_output(
        builder,
        UNARY(builder, GELU, BINARY(builder, ADD, MATMUL(builder, tokens, WEIGHTS(1, 32, 32)), x)));
}

/* The sums are long enough for the buffers of the warps' pipeline to be used again. */
static void long_sums(tenon_builder *builder)
{
    add_output(builder, MATMUL(builder, FLOATS(19, 650), WEIGHTS(650, 36)));
}

/* `state` is [1, or 2 for an LSTM; rows, directions, units]. */
static void add_recurrent(tenon_builder *builder, tenon_cell cell, int64_t gates, int64_t steps,
                          const tenon_shape *state)
{
    const int64_t rows = state->dimensions[1];
    const int64_t directions = state->dimensions[2];
    const int64_t units = state->dimensions[3];
    const tenon_value_id hidden =
        NODE(builder, OPERATION(RECURRENT, .recurrent = {cell}),
             FLOATS(steps, rows, directions, gates * units),
             WEIGHTS(directions, gates * units, units), add_input(builder, TENON_F32, state),
             cell == TENON_CELL_GRU_RESET_AFTER ? WEIGHTS(directions, units) : TENON_NO_VALUE,
             rows > 1 ? add_input(builder, TENON_I64, SHAPE(rows)) : TENON_NO_VALUE);
    add_output(builder, hidden);
    add_output(builder, hidden + 1);
}

static void recurrent_rows(tenon_builder *builder)
{
    add_recurrent(builder, TENON_CELL_LSTM, 4, 3, SHAPE(2, 7, 2, 5));
    add_recurrent(builder, TENON_CELL_GRU_RESET_AFTER, 3, 3, SHAPE(1, 7, 2, 5));
}

/* Registers hold all the first layer's weights. The others read their last depths from memory. */
static void recurrent_held_weights(tenon_builder *builder)
{
    add_recurrent(builder, TENON_CELL_GRU_RESET_AFTER, 3, 2, SHAPE(1, 1, 1, 64));
    add_recurrent(builder, TENON_CELL_GRU, 3, 2, SHAPE(1, 1, 2, 83));
    add_recurrent(builder, TENON_CELL_LSTM, 4, 2, SHAPE(2, 1, 1, 128));
    add_recurrent(builder, TENON_CELL_LSTM, 4, 2, SHAPE(2, 3, 1, 128));
}

/* Its units are divided among work groups, so each phase is a launch. */
static void recurrent_units(tenon_builder *builder)
{
    add_recurrent(builder, TENON_CELL_GRU, 3, 2, SHAPE(1, 1, 1, 149));
}

/* Its phases are more than one launch takes. */
static void recurrent_steps(tenon_builder *builder)
{
    add_recurrent(builder, TENON_CELL_LSTM, 4, 258, SHAPE(2, 1, 1, 2));
}

/* The matrix has a short last block, and rows of codes that need padding. */
static tenon_value_id quantized(tenon_builder *builder, tenon_operator kind, tenon_value_id x,
                                int64_t rows, int64_t width)
{
    const tenon_shape blocks = *SHAPE(rows, (width + 15) / 16);
    const tenon_operation operation = {sizeof operation, kind, {.quantized = {width, 16, 4}}};
    return NODE(builder, operation, x, add_weights(builder, TENON_U8, SHAPE(rows, (width + 1) / 2)),
                add_weights(builder, TENON_F16, &blocks), add_weights(builder, TENON_F32, &blocks));
}

static void quantized_few_rows(tenon_builder *builder)
{
    const tenon_value_id indices = add_input(builder, TENON_I64, SHAPE(5));
    const tenon_value_id x = quantized(builder, TENON_OPERATOR_QUANTIZED_GATHER, indices, 3, 37);
    const tenon_value_id sums = quantized(builder, TENON_OPERATOR_QUANTIZED_MATMUL, x, 6, 37);
    add_output(builder, UNARY(builder, RELU, BINARY(builder, ADD, sums, FLOATS(5, 6))));
}

static void quantized_many_rows(tenon_builder *builder)
{
    const tenon_value_id sums =
        quantized(builder, TENON_OPERATOR_QUANTIZED_MATMUL, FLOATS(2, 5, 37), 6, 37);
    add_output(builder, UNARY(builder, RELU, BINARY(builder, ADD, sums, WEIGHTS(1, 1, 6))));
}

static tenon_value_id normalize(tenon_builder *builder, tenon_value_id x, int64_t width,
                                bool is_rms)
{
    return NODE(builder, OPERATION(NORMALIZE, .normalize = {1, 1e-5F, is_rms}), x,
                WEIGHTS(1, width), is_rms ? TENON_NO_VALUE : WEIGHTS(1, width));
}

/* Four products share a normalization, which takes two launches. */
static void sibling_products(tenon_builder *builder)
{
    const tenon_value_id x = normalize(builder, FLOATS(3, 44), 44, false);
    add_output(builder, BINARY(builder, ADD, MATMUL(builder, x, WEIGHTS(44, 37)), WEIGHTS(1, 37)));
    add_output(builder, MATMUL(builder, x, WEIGHTS(44, 5)));
    add_output(builder, UNARY(builder, GELU, MATMUL(builder, x, WEIGHTS(44, 9))));
    OUTPUT(OPERATION(MATMUL, .matmul = {false, true}), x, WEIGHTS(33, 44));
}

static void gated_products(tenon_builder *builder)
{
    const tenon_value_id x = FLOATS(1, 48);
    const tenon_value_id normal = normalize(builder, x, 48, true);
    const tenon_value_id up = quantized(builder, TENON_OPERATOR_QUANTIZED_MATMUL, normal, 35, 48);
    const tenon_value_id gate = quantized(builder, TENON_OPERATOR_QUANTIZED_MATMUL, normal, 35, 48);
    const tenon_value_id gated = BINARY(builder, MULTIPLY, up, UNARY(builder, SILU, gate));
    add_output(builder, BINARY(builder, ADD, MATMUL(builder, gated, WEIGHTS(35, 48)), x));
}

/* The gate's two sides are the halves of one product, whose rows take two slabs. */
static void sliced_gate(tenon_builder *builder)
{
    const tenon_value_id both =
        BINARY(builder, ADD, MATMUL(builder, FLOATS(4, 2100), WEIGHTS(2100, 6)), WEIGHTS(1, 6));
    const tenon_value_id up =
        NODE(builder, OPERATION(COPY, .copy = {*SHAPE(4, 3), 0, {6, 1}}), both);
    const tenon_value_id gate =
        NODE(builder, OPERATION(COPY, .copy = {*SHAPE(4, 3), 3, {6, 1}}), both);
    add_output(builder, BINARY(builder, MULTIPLY, UNARY(builder, SIGMOID, gate), up));
}

/* The weights are read in pairs of columns, and the last run of each is short. */
static void paired_products(tenon_builder *builder)
{
    const tenon_value_id x = FLOATS(3, 70);
    const tenon_value_id gate = UNARY(builder, SILU, MATMUL(builder, x, WEIGHTS(70, 38)));
    const tenon_value_id gated =
        BINARY(builder, MULTIPLY, gate, MATMUL(builder, x, WEIGHTS(70, 38)));
    add_output(builder, MATMUL(builder, gated, WEIGHTS(38, 6)));
}

/* Five heads share each head of keys. The rows have 139 and 3 keys, of which a query sees 135. */
static void add_grouped_attention(tenon_builder *builder, int64_t queries, int64_t width)
{
    const tenon_value_id query =
        NODE(builder, OPERATION(ROTARY, .rotary = {queries > 1}), FLOATS(2, 5, queries, width),
             FLOATS(1, 1, queries, 16), FLOATS(1, 1, queries, 16));
    const tenon_shape cache = *SHAPE(2, 1, 150, width);
    OUTPUT(OPERATION(GROUPED_ATTENTION, .grouped_attention = {135, 0.125F, true, true}), query,
           add_input(builder, TENON_BF16, &cache), add_input(builder, TENON_BF16, &cache),
           FLOATS(2, 1, queries, 150),
           tenon_builder_add_constant(builder, TENON_I64, SHAPE(2), (int64_t[]){139, 3}));
}

static void grouped_token(tenon_builder *builder)
{
    add_grouped_attention(builder, 1, 40);
}

static void grouped_chunk(tenon_builder *builder)
{
    add_grouped_attention(builder, 4, 24);
}

/* The keys take more tiles than there are stages, and the heads two panels. The mask repeats after
 * two rows of the batch, and its rows are odd. */
static void window_attention(tenon_builder *builder)
{
    const tenon_value_id repeated = NODE(
        builder, OPERATION(COPY, .copy = {*SHAPE(2, 2, 1, 9, 195), 0, {0, 9 * 195, 0, 195, 1}}),
        FLOATS(2, 1, 9, 195));
    OUTPUT(OPERATION(ATTENTION, .attention = {0.125F}), FLOATS(4, 1, 9, 72), FLOATS(4, 1, 195, 72),
           FLOATS(4, 1, 195, 88),
           NODE(builder, OPERATION(RESHAPE, .reshape = {*SHAPE(4, 1, 9, 195)}), repeated));
}

/* There is no mask, and the result is stored as f16. The kernel rotates queries of 16. */
static void add_prompt(tenon_builder *builder, int64_t tokens, int64_t width, float scale)
{
    const tenon_value_id query =
        NODE(builder, OPERATION(ROTARY, .rotary = {false}), FLOATS(2, 2, tokens, width),
             FLOATS(2, 1, tokens, 16), FLOATS(2, 1, tokens, 16));
    const tenon_value_id heads =
        NODE(builder, OPERATION(GROUPED_ATTENTION, .grouped_attention = {0, scale, false, true}),
             query, FLOATS(2, 1, tokens + 3, width), FLOATS(2, 1, tokens + 3, width));
    add_output(builder, MATMUL(builder, heads, WEIGHTS(1, 1, width, 8)));
}

static void causal_prompt(tenon_builder *builder)
{
    add_prompt(builder, 70, 16, 0.25F);
}

static void wide_prompt(tenon_builder *builder)
{
    add_prompt(builder, 5, 136, -0.125F);
}

/* A work group takes two tiles, and its copies run ahead into the second. */
static void many_tiles(tenon_builder *builder)
{
    const tenon_value_id sums = MATMUL(builder, FLOATS(257, 136), WEIGHTS(136, 16));
    const tenon_value_id shifted = BINARY(builder, ADD, sums, WEIGHTS(1, 16));
    add_output(builder, BINARY(builder, ADD, shifted, FLOATS(257, 16)));
}

typedef struct kernel_case {
    const char *name;
    graph_recipe *recipe;
    const char *options[4];
} kernel_case;

/* clang-format off */
#define CASE(recipe, ...) {#recipe " " #__VA_ARGS__, recipe, {__VA_ARGS__}}

static const kernel_case cases[] = {
    CASE(large_tiles, NULL),
    CASE(tall_tiles, NULL),
    CASE(sliced_gemm, NULL),
    CASE(integer_gemm, NULL),
    CASE(double_gemms, NULL),
    CASE(residual_block, NULL),
    CASE(transposed_convolution, NULL),
    CASE(odd_depthwise, NULL),
    CASE(attention, NULL),
    CASE(elementwise_chain, NULL),
    CASE(movement, NULL),
    CASE(rows, NULL),
    CASE(windows, NULL),
    CASE(selections, NULL),
    CASE(encoder_layer, NULL),
    CASE(quantized_few_rows, NULL),
    CASE(quantized_many_rows, NULL),
    CASE(sibling_products, NULL),
    CASE(gated_products, NULL),
    CASE(sliced_gate, NULL),
    CASE(grouped_token, NULL),
    CASE(grouped_chunk, NULL),
    CASE(sibling_products, "tier=emulated", "precision=f16"),
    CASE(sliced_gate, "tier=emulated"),
    CASE(grouped_token, "tier=emulated"),
    CASE(grouped_chunk, "tier=emulated", "precision=f16"),
    CASE(sliced_gemm, "precision=f16"),
    CASE(large_sums, "precision=f16"),
    CASE(large_image_tiles, NULL),
    CASE(large_image_tiles, "precision=f16"),
    CASE(quantized_many_rows, "precision=f16"),
    CASE(paired_products, NULL),
    CASE(paired_products, "precision=f16"),
    CASE(recurrent_units, "max_launch_us=1"),
    CASE(grouped_token, "tier=emulated", "max_launch_us=1"),
    CASE(grouped_chunk, "tier=emulated", "precision=f16", "max_launch_us=1"),
    CASE(recurrent_rows, NULL),
    CASE(recurrent_units, "profiling=on"),
    CASE(recurrent_steps, NULL),
    CASE(recurrent_held_weights, NULL),
    CASE(recurrent_rows, "precision=f16"),
    CASE(inverted_residual, "precision=f16"),
    CASE(encoder_layer, "precision=f16"),
    CASE(inverted_residual, "tier=emulated"),
    CASE(transposed_convolution, "tier=emulated"),
    CASE(long_sums, "tier=emulated", "tiling=warps_16x32_split_8"),
    CASE(long_sums, "tier=emulated", "tiling=groups_64x64"),
    CASE(sliced_gemm, "tier=emulated", "precision=tf32"),
    CASE(quantized_many_rows, "tier=emulated", "precision=f16"),
    CASE(inverted_residual, "tier=emulated", "precision=f16"),
    CASE(encoder_layer, "tier=emulated", "precision=f16"),
    CASE(window_attention, NULL),
    CASE(window_attention, "tier=emulated", "precision=f16"),
    CASE(causal_prompt, "tier=emulated", "precision=f16"),
    CASE(wide_prompt, "tier=emulated", "precision=f16"),
    CASE(many_tiles, "tier=emulated", "precision=f16", "tiling=groups_128x128_deep"),
    CASE(tall_tiles, "tier=emulated", "precision=f16", "tiling=warps_128x32_short"),
};
/* clang-format on */

static void test_case(void **state)
{
    const kernel_case *subject = *state;
    spy.overrides = (spy_overrides){.local_memory = CL_LOCAL, .compute_units = 2};
    expect_right_recipe(subject->recipe, subject->options);
}

static int use_decimal_commas(void **state)
{
    (void)state;
    if (!setlocale(LC_NUMERIC, "de_DE.UTF-8")) {
        print_error("the locale de_DE.UTF-8 is missing: tools/setup generates it\n");
        return 1;
    }
    return 0;
}

/* An argument picks the cases whose names match it. */
int main(int count, char **arguments)
{
    cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
    struct CMUnitTest tests[COUNT_OF(cases)];
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        tests[index] = (struct CMUnitTest){cases[index].name, test_case, spy_begin, spy_end,
                                           (void *)&cases[index]};
    }
    return cmocka_run_group_tests(tests, use_decimal_commas, NULL);
}
