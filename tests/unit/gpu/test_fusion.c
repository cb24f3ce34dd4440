/* Tests that fused graphs give REF's results, and in how many launches. */
#include "tests/unit/gpu/fixture.h"
#include "tests/unit/gpu/spy.h"

#include <string.h>

#define FLOATS(...) add_input(builder, TENON_F32, SHAPE(__VA_ARGS__))
#define WEIGHTS(...) add_weights(builder, TENON_F32, SHAPE(__VA_ARGS__))
#define RESHAPE(x, ...) NODE(builder, OPERATION(RESHAPE, .reshape = {*SHAPE(__VA_ARGS__)}), x)
#define COPY(x, shape, offset, ...)                                                                \
    NODE(builder, OPERATION(COPY, .copy = {*(shape), offset, {__VA_ARGS__}}), x)
#define CONCAT(axis, ...) NODE(builder, OPERATION(CONCAT, .along = {axis}), __VA_ARGS__)
#define REDUCE(function, axes, x)                                                                  \
    NODE(builder, OPERATION(REDUCE, .reduce = {TENON_REDUCE_##function, axes}), x)
#define NORMALIZE(axis, ...)                                                                       \
    NODE(builder, OPERATION(NORMALIZE, .normalize = {axis, 1e-5F}), __VA_ARGS__)
#define ADD(a, b) BINARY(builder, ADD, a, b)
#define MULTIPLY(a, b) BINARY(builder, MULTIPLY, a, b)

/* Returns an input of this shape whose channels are fastest in memory. */
static tenon_value_id image(tenon_builder *builder, int64_t batch, int64_t channels, int64_t height,
                            int64_t width)
{
    return COPY(FLOATS(batch, height, width, channels), SHAPE(batch, channels, height, width), 0,
                height * width * channels, 1, width * channels, channels);
}

static tenon_value_id convolve(tenon_builder *builder, tenon_value_id x, const tenon_shape *weights,
                               int64_t groups, int64_t stride, int64_t dilation)
{
    const int64_t down = weights->dimensions[2] / 2 * dilation;
    const int64_t across = weights->dimensions[3] / 2 * dilation;
    const tenon_window window = {
        {stride, stride}, {dilation, dilation}, {down, across}, {down, across}};
    return NODE(builder, OPERATION(CONV, .conv = {window, groups}), x,
                add_weights(builder, TENON_F32, weights), WEIGHTS(weights->dimensions[0]));
}

/* Makes an image an output in channels-last order, which takes no launch. */
static void output_image(tenon_builder *builder, tenon_value_id x, const tenon_shape *shape)
{
    const int64_t *size = shape->dimensions;
    add_output(builder, COPY(x, SHAPE(size[0], size[2], size[3], size[1]), 0,
                             size[1] * size[2] * size[3], size[3], 1, size[2] * size[3]));
}

/* Rolls [2, 6, 6, 32] by two rows and two columns. */
static tenon_value_id roll(tenon_builder *builder, tenon_value_id x)
{
    x = CONCAT(1, COPY(x, SHAPE(2, 4, 6, 32), 384, 1152, 192, 32, 1),
               COPY(x, SHAPE(2, 2, 6, 32), 0, 1152, 192, 32, 1));
    return CONCAT(2, COPY(x, SHAPE(2, 6, 4, 32), 64, 1152, 192, 32, 1),
                  COPY(x, SHAPE(2, 6, 2, 32), 0, 1152, 192, 32, 1));
}

/* The sum is stored too, by the kernel that normalizes, rolls and partitions it. */
static void shifted_windows(tenon_builder *builder)
{
    const tenon_value_id sum = ADD(FLOATS(2, 6, 6, 32), roll(builder, FLOATS(2, 6, 6, 32)));
    const tenon_value_id normalized = NORMALIZE(3, sum, WEIGHTS(1, 1, 1, 32), WEIGHTS(1, 1, 1, 32));
    const tenon_value_id windows =
        COPY(roll(builder, normalized), SHAPE(2, 2, 2, 3, 3, 32), 0, 1152, 576, 96, 192, 32, 1);
    add_output(builder, RESHAPE(windows, 8, 9, 32));
    add_output(builder, UNARY(builder, TANH, sum));
}

static void rotated_halves(tenon_builder *builder)
{
    const tenon_value_id x = FLOATS(40, 24);
    const tenon_value_id turned =
        CONCAT(1, UNARY(builder, NEGATE, COPY(x, SHAPE(40, 12), 12, 24, 1)),
               COPY(x, SHAPE(40, 12), 0, 24, 1));
    add_output(builder, ADD(MULTIPLY(x, WEIGHTS(1, 24)), MULTIPLY(turned, WEIGHTS(40, 1))));
}

static void rotation(tenon_builder *builder)
{
    add_output(builder, NODE(builder, OPERATION(ROTARY, .rotary = {false}),
                             UNARY(builder, SIN, FLOATS(2, 3, 7, 16)), WEIGHTS(1, 1, 7, 16),
                             WEIGHTS(1, 1, 7, 16)));
}

static void partial_rotation(tenon_builder *builder)
{
    for (int64_t width = 6; width <= 16; width += 10) {
        add_output(builder, NODE(builder, OPERATION(ROTARY, .rotary = {false}),
                                 UNARY(builder, SIN, FLOATS(2, 3, 7, 24)), WEIGHTS(2, 1, 7, width),
                                 WEIGHTS(2, 1, 7, width)));
    }
}

/* The attention rotates the start of each query, once that is normalized. */
static void normalized_queries(tenon_builder *builder)
{
    const tenon_value_id query =
        NODE(builder, OPERATION(ROTARY, .rotary = {false}),
             NORMALIZE(3, FLOATS(1, 2, 9, 40), WEIGHTS(1, 1, 1, 40), TENON_NO_VALUE),
             WEIGHTS(1, 1, 9, 16), WEIGHTS(1, 1, 9, 16));
    add_output(builder, NODE(builder, OPERATION(GROUPED_ATTENTION, .grouped_attention = {0, 0.25F}),
                             query, FLOATS(1, 1, 9, 40), FLOATS(1, 1, 9, 40)));
}

/* The three inputs are padded for the tensor cores, and the output is copied out of its padding. */
static void odd_heads(tenon_builder *builder)
{
    add_output(builder, NODE(builder, OPERATION(ATTENTION, .attention = {0.25F}),
                             FLOATS(1, 1, 63, 100), FLOATS(1, 1, 127, 100), FLOATS(1, 1, 127, 98)));
}

/* Each head has its own weights for the whole batch. Both factors are packed. */
static void product_by_head(tenon_builder *builder)
{
    const tenon_value_id sums = MATMUL(builder, FLOATS(2, 2, 61, 100), FLOATS(1, 2, 100, 66));
    add_output(builder, ADD(sums, FLOATS(1, 2, 61, 66)));
}

/* A place for the transpose would not let the batch and the heads merge. */
static void transposed_products(tenon_builder *builder)
{
    const tenon_value_id sums = MATMUL(builder, FLOATS(2, 2, 61, 104), FLOATS(2, 2, 104, 64));
    add_output(builder, COPY(sums, SHAPE(2, 61, 2, 64), 0, 2 * 61 * 64, 64, 61 * 64, 1));
}

/* A run of four would cross the border between the parts, and that of the padding. */
static void odd_borders(tenon_builder *builder)
{
    const tenon_value_id both = CONCAT(1, FLOATS(30, 7), UNARY(builder, EXP, FLOATS(30, 14)));
    add_output(builder, UNARY(builder, RELU,
                              NODE(builder, OPERATION(PAD, .pad = {TENON_PAD_FILL, {1, 1}, {2, 2}}),
                                   both, add_weights(builder, TENON_F32, &(tenon_shape){0}))));
}

static void masked_softmax(tenon_builder *builder)
{
    const tenon_value_id scores = ADD(FLOATS(3, 5, 49), FLOATS(1, 5, 49));
    add_output(builder, MULTIPLY(NODE(builder, OPERATION(SOFTMAX, .softmax = {2}), scores),
                                 FLOATS(3, 1, 49)));
}

/* The rows are the channels of an image, and the normalization is written out. */
static void channel_norm(tenon_builder *builder)
{
    const tenon_value_id x = image(builder, 2, 40, 3, 5);
    const tenon_value_id centered = BINARY(builder, SUBTRACT, x, REDUCE(MEAN, 2, x));
    const tenon_value_id length =
        UNARY(builder, SQRT, REDUCE(SUM, 2, MULTIPLY(centered, centered)));
    output_image(builder, BINARY(builder, DIVIDE, centered, length), SHAPE(2, 40, 3, 5));
}

static void row_extremes(tenon_builder *builder)
{
    const tenon_value_id x = UNARY(builder, SIN, FLOATS(5, 1100));
    add_output(builder, BINARY(builder, SUBTRACT, REDUCE(MAXIMUM, 2, x), REDUCE(MINIMUM, 2, x)));
}

static void group_norm(tenon_builder *builder, int64_t side)
{
    const tenon_value_id groups = RESHAPE(image(builder, 1, 8, side, side), 1, 2, 4 * side * side);
    const tenon_value_id normalized =
        RESHAPE(NORMALIZE(2, groups, WEIGHTS(1, 2, 1), TENON_NO_VALUE), 1, 8, side, side);
    output_image(builder, UNARY(builder, SILU, MULTIPLY(normalized, WEIGHTS(1, 8, 1, 1))),
                 SHAPE(1, 8, side, side));
}

static void small_groups(tenon_builder *builder)
{
    group_norm(builder, 9);
}

/* The statistics are found in slices, which a second launch merges. */
static void large_groups(tenon_builder *builder)
{
    group_norm(builder, 96);
}

static void instance_norm(tenon_builder *builder)
{
    const tenon_value_id x = ADD(image(builder, 2, 12, 7, 5), WEIGHTS(1, 12, 1, 1));
    output_image(builder, NORMALIZE(2, x, TENON_NO_VALUE, TENON_NO_VALUE), SHAPE(2, 12, 7, 5));
}

static void long_columns(tenon_builder *builder)
{
    add_output(builder, REDUCE(SUM, 1, UNARY(builder, ABSOLUTE, FLOATS(9000, 3))));
    add_output(builder, REDUCE(MAXIMUM, 2, MULTIPLY(FLOATS(2, 70, 8), FLOATS(2, 70, 1))));
}

static void upsampled_sum(tenon_builder *builder)
{
    static const int32_t positions[] = {0, 1, 0, 1, 1, 2, 2, 2, 2, 3, 3, 0, 1, 3, 2, 1};
    const tenon_value_id taps =
        tenon_builder_add_constant(builder, TENON_I32, SHAPE(8, 2), positions);
    const tenon_operation resize = OPERATION(RESIZE, .along = {0});
    const tenon_value_id x = image(builder, 2, 8, 4, 4);
    output_image(builder,
                 ADD(NODE(builder, resize, x, taps, WEIGHTS(8, 2), taps, WEIGHTS(8, 2)),
                     image(builder, 2, 8, 8, 8)),
                 SHAPE(2, 8, 8, 8));
    add_output(builder, NODE(builder, resize, x, taps, WEIGHTS(8, 2), taps, WEIGHTS(8, 2)));
}

static void excitation(tenon_builder *builder, int64_t channels, int64_t side)
{
    const tenon_value_id x = image(builder, 2, channels, side, side);
    const tenon_value_id hidden = UNARY(
        builder, SILU, convolve(builder, REDUCE(MEAN, 12, x), SHAPE(6, channels, 1, 1), 1, 1, 1));
    const tenon_value_id sums =
        ADD(MATMUL(builder, RESHAPE(hidden, 2, 6), WEIGHTS(6, channels)), WEIGHTS(1, channels));
    const tenon_value_id gates = RESHAPE(UNARY(builder, SIGMOID, sums), 2, channels, 1, 1);
    output_image(builder, MULTIPLY(gates, x), SHAPE(2, channels, side, side));
}

static void small_excitation(tenon_builder *builder)
{
    excitation(builder, 136, 5);
}

static void large_excitation(tenon_builder *builder)
{
    excitation(builder, 40, 66);
}

static void depthwise_windows(tenon_builder *builder)
{
    const tenon_value_id x = image(builder, 1, 8, 9, 14);
    tenon_value_id y = convolve(builder, x, SHAPE(8, 1, 3, 3), 8, 1, 3);
    y = UNARY(builder, TANH, ADD(convolve(builder, y, SHAPE(8, 1, 1, 11), 8, 1, 1), x));
    y = convolve(builder, y, SHAPE(8, 1, 9, 9), 8, 2, 1);
    y = BINARY(builder, PRELU, y, WEIGHTS(1, 8, 1, 1));
    const tenon_window window = {{2, 2}, {1, 1}, {1, 1}, {1, 0}};
    y = NODE(builder, OPERATION(POOL, .pool = {TENON_POOL_AVERAGE_PADDED, window, {3, 3}, true}),
             y);
    y = NODE(builder, OPERATION(POOL, .pool = {TENON_POOL_AVERAGE, window, {2, 3}}), y);
    output_image(builder, y, SHAPE(1, 8, 2, 2));
}

static void long_strips(tenon_builder *builder)
{
    output_image(builder,
                 convolve(builder, image(builder, 1, 64, 14, 21), SHAPE(64, 1, 5, 5), 64, 1, 1),
                 SHAPE(1, 64, 14, 21));
}

/* The addition lies behind a transpose and an activation, and is still the GEMM's residual. */
static void moved_residual(tenon_builder *builder)
{
    const tenon_value_id residual = image(builder, 2, 12, 3, 5);
    const tenon_value_id sums =
        UNARY(builder, RELU, MATMUL(builder, FLOATS(2, 3, 5, 8), WEIGHTS(1, 1, 8, 12)));
    output_image(builder, ADD(residual, COPY(sums, SHAPE(2, 12, 3, 5), 0, 180, 1, 60, 12)),
                 SHAPE(2, 12, 3, 5));
}

static void two_residuals(tenon_builder *builder)
{
    const tenon_value_id first = FLOATS(2, 9, 12);
    const tenon_value_id second = FLOATS(2, 9, 12);
    const tenon_value_id sums = MATMUL(builder, FLOATS(2, 9, 8), WEIGHTS(1, 8, 12));
    add_output(builder, ADD(ADD(sums, first), second));
}

/* The windows are copied into dense rows, whose four axes then merge. */
static void windowed_product(tenon_builder *builder)
{
    const tenon_value_id windows =
        COPY(FLOATS(4, 6, 8), SHAPE(2, 2, 2, 3, 8), 0, 2 * 6 * 8, 3 * 8, 6 * 8, 8, 1);
    const tenon_value_id sums = MATMUL(builder, windows, WEIGHTS(1, 1, 1, 8, 12));
    add_output(builder, ADD(sums, WEIGHTS(1, 1, 1, 1, 12)));
}

/* Each layer's result is written once, into its place among the block's channels. */
static void dense_block(tenon_builder *builder)
{
    tenon_value_id layers[4] = {
        convolve(builder, image(builder, 1, 4, 3, 5), SHAPE(4, 4, 1, 1), 1, 1, 1)};
    tenon_value_id joined = layers[0];
    for (int64_t count = 1; count < 4; count++) {
        layers[count] = convolve(builder, joined, SHAPE(4, 4 * count, 3, 3), 1, 1, 1);
        joined = tenon_builder_add_node(builder, NULL, &OPERATION(CONCAT, .along = {1}), layers,
                                        (size_t)count + 1);
    }
    output_image(builder, convolve(builder, joined, SHAPE(4, 16, 1, 1), 1, 1, 1),
                 SHAPE(1, 4, 3, 5));
}

/* Both halves of the first result stay where they are written, within the concatenation. */
static void cross_stage_block(tenon_builder *builder)
{
    const tenon_shape *half = SHAPE(2, 4, 3, 5);
    const tenon_value_id whole =
        convolve(builder, image(builder, 2, 4, 3, 5), SHAPE(8, 4, 1, 1), 1, 1, 1);
    const tenon_value_id front = COPY(whole, half, 0, 120, 15, 5, 1);
    const tenon_value_id back = COPY(whole, half, 60, 120, 15, 5, 1);
    const tenon_value_id sum = ADD(back, convolve(builder, back, SHAPE(4, 4, 3, 3), 1, 1, 1));
    const tenon_value_id joined = CONCAT(1, front, back, sum);
    output_image(builder, convolve(builder, joined, SHAPE(4, 12, 1, 1), 1, 1, 1), half);
}

/* The tail passes through a transpose, and reads its own values twice. */
static void scaled_branch(tenon_builder *builder)
{
    const tenon_value_id residual = image(builder, 2, 12, 3, 5);
    const tenon_value_id sums =
        ADD(MATMUL(builder, FLOATS(2, 3, 5, 8), WEIGHTS(1, 1, 8, 12)), WEIGHTS(1, 1, 1, 12));
    const tenon_value_id scaled =
        MULTIPLY(COPY(sums, SHAPE(2, 12, 3, 5), 0, 180, 1, 60, 12), WEIGHTS(1, 12, 1, 1));
    const tenon_value_id mish =
        MULTIPLY(scaled, UNARY(builder, TANH, UNARY(builder, SOFTPLUS, scaled)));
    output_image(builder, ADD(mish, residual), SHAPE(2, 12, 3, 5));
}

static void projections(tenon_builder *builder)
{
    const tenon_value_id x = FLOATS(2, 9, 16);
    const tenon_value_id query = MATMUL(builder, x, WEIGHTS(1, 16, 40));
    const tenon_value_id key = ADD(MATMUL(builder, x, WEIGHTS(1, 16, 8)), WEIGHTS(1, 1, 8));
    const tenon_value_id value = ADD(MATMUL(builder, x, WEIGHTS(1, 16, 16)), WEIGHTS(1, 1, 16));
    add_output(builder, CONCAT(2, COPY(value, SHAPE(2, 9, 8), 8, 144, 16, 1),
                               UNARY(builder, SIN, COPY(query, SHAPE(2, 9, 8), 32, 360, 40, 1)),
                               COPY(key, SHAPE(2, 9, 4), 4, 72, 8, 1)));
}

static void gated_product(tenon_builder *builder)
{
    const tenon_value_id x = FLOATS(19, 16);
    const tenon_value_id up = ADD(MATMUL(builder, x, WEIGHTS(16, 24)), WEIGHTS(1, 24));
    add_output(builder, MULTIPLY(UNARY(builder, SILU, MATMUL(builder, x, WEIGHTS(16, 24))), up));
}

static void sliced_gate(tenon_builder *builder)
{
    const tenon_value_id both =
        ADD(MATMUL(builder, FLOATS(19, 16), WEIGHTS(16, 48)), WEIGHTS(1, 48));
    add_output(builder, MULTIPLY(COPY(both, SHAPE(19, 24), 0, 48, 1),
                                 UNARY(builder, SILU, COPY(both, SHAPE(19, 24), 24, 48, 1))));
}

/* With the tensor cores, these make two matrices of five groups each. */
static void narrow_groups(tenon_builder *builder)
{
    const tenon_value_id x = image(builder, 1, 40, 3, 5);
    const tenon_value_id sums = ADD(convolve(builder, x, SHAPE(40, 4, 3, 3), 10, 1, 2), x);
    output_image(builder, MULTIPLY(sums, WEIGHTS(1, 40, 1, 1)), SHAPE(1, 40, 3, 5));
}

/* A chain that is longer than a group, with more inputs than a kernel takes. */
static void long_chain(tenon_builder *builder)
{
    tenon_value_id x = FLOATS(7);
    for (int link = 0; link < 40; link++) {
        x = UNARY(builder, SIN, ADD(x, FLOATS(7)));
    }
    add_output(builder, x);
}

static void half_product(tenon_builder *builder)
{
    const tenon_value_id x = add_input(builder, TENON_F16, SHAPE(9, 16));
    const tenon_value_id weights = add_weights(builder, TENON_F16, SHAPE(16, 8));
    add_output(builder, UNARY(builder, RELU, MATMUL(builder, x, weights)));
}

/* Its weights are only stored in f16, and its input is too large for f16. */
static void compressed_weights(tenon_builder *builder)
{
    const float large = 1e6F;
    const tenon_value_id x = MULTIPLY(
        FLOATS(9, 16), tenon_builder_add_constant(builder, TENON_F32, SHAPE(1, 1), &large));
    const tenon_value_id weights = NODE(builder, OPERATION(CAST, .cast = {TENON_F32}),
                                        add_weights(builder, TENON_F16, SHAPE(16, 8)));
    add_output(builder, MATMUL(builder, x, weights));
}

static uint64_t planned_weights(graph_recipe *recipe, const char *const *options)
{
    tenon_core *core = create_core();
    tenon_network *network = build_network(core, recipe);
    tenon_plan *plan = NULL;
    assert_ok(tenon_core_plan_network(core, network, "OPENCL", options, &plan));
    const uint64_t bytes = plan->weights_bytes;
    tenon_plan_release(plan);
    tenon_network_release(network);
    tenon_core_release(core);
    return bytes;
}

/* Weights take half the room exactly when their product is computed in f16. */
static void test_only_declared_halves_are_rounded(void **state)
{
    (void)state;
    assert_int_equal(planned_weights(half_product, OPTIONS("tier=emulated")), 256);
    assert_int_equal(planned_weights(half_product, OPTIONS("tier=emulated", "precision=f32")), 512);
    /* The scalar factor takes less than 256 bytes with its padding. */
    assert_int_equal(planned_weights(compressed_weights, OPTIONS("tier=emulated")) / 256, 2);
}

typedef struct fusion_case {
    const char *name;
    graph_recipe *recipe;
    long launches;
    const char *options[4];
} fusion_case;

/* clang-format off */
#define CASE(recipe, launches, ...) {#recipe " " #__VA_ARGS__, recipe, launches, {__VA_ARGS__}}

static const fusion_case cases[] = {
    CASE(shifted_windows, 2, NULL),
    CASE(rotated_halves, 1, NULL),
    CASE(rotation, 1, NULL),
    CASE(partial_rotation, 2, NULL),
    CASE(normalized_queries, 2, "tier=emulated", "precision=f16"),
    CASE(odd_heads, 5, "tier=emulated", "precision=f16"),
    CASE(product_by_head, 3, "tier=emulated", "precision=f16"),
    CASE(transposed_products, 3, "tier=emulated", "precision=tf32"),
    CASE(odd_borders, 1, NULL),
    CASE(masked_softmax, 1, NULL),
    CASE(channel_norm, 1, NULL),
    CASE(row_extremes, 1, NULL),
    CASE(small_groups, 2, NULL),
    CASE(large_groups, 3, NULL),
    CASE(instance_norm, 3, NULL),
    CASE(long_columns, 3, NULL),
    CASE(upsampled_sum, 2, NULL),
    CASE(small_excitation, 1, NULL),
    CASE(large_excitation, 2, "precision=f16"),
    CASE(depthwise_windows, 5, NULL),
    CASE(long_strips, 1, NULL),
    CASE(moved_residual, 1, "tier=emulated"),
    CASE(two_residuals, 1, "tier=emulated"),
    CASE(windowed_product, 2, "tier=emulated"),
    CASE(dense_block, 5, NULL),
    CASE(cross_stage_block, 3, NULL),
    CASE(cross_stage_block, 3, "tier=emulated"),
    CASE(scaled_branch, 1, "tier=emulated"),
    CASE(projections, 2, "tier=emulated"),
    CASE(gated_product, 1, "tier=emulated"),
    CASE(sliced_gate, 1, "tier=emulated"),
    CASE(narrow_groups, 1, "tier=emulated"),
    CASE(narrow_groups, 1, "tier=emulated", "precision=tf32"),
    CASE(half_product, 3, "tier=emulated"),
    CASE(compressed_weights, 2, "tier=emulated"),
    CASE(long_chain, 10, NULL),
};
/* clang-format on */

static void test_case(void **state)
{
    const fusion_case *subject = *state;
    spy.overrides = SPY_SMALL_GPU;
    expect_right_recipe(subject->recipe, subject->options);
    assert_int_equal(spy.launches, subject->launches);
    if (subject->options[0] && strcmp(subject->options[0], "tier=emulated") == 0) {
        assert_int_equal(spy.portable_gemms, 0);
    }
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(cases) + 1];
    tests[COUNT_OF(cases)] =
        (struct CMUnitTest)cmocka_unit_test(test_only_declared_halves_are_rounded);
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        tests[index] = (struct CMUnitTest){cases[index].name, test_case, spy_begin, spy_end,
                                           (void *)&cases[index]};
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
