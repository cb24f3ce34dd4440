/* Tests a decoder's layer over several tokens against REF, scheduled as for a real GPU: its
 * results, the launches of a token, and that the prompt and the tokens share their weights. */
#include "tests/unit/gpu/fixture.h"
#include "tests/unit/gpu/spy.h"

#include <stdlib.h>

enum {
    WIDTH = 24,
    HEAD = 72, /* This leaves some members of a team idle, and makes a tile of 32 keys. */
    ROTATED = 16,
    INNER = 40,
    PROMPT = 31,
    CAPACITY = 70,
    WIDE = 8192 /* Weights of this many rows are large enough for the load to pack them. */
};

#define OPEN TENON_DYNAMIC
#define WEIGHTS(...) add_weights(builder, TENON_F32, SHAPE(__VA_ARGS__))

static tenon_value_id normalize(tenon_builder *builder, tenon_value_id x, int64_t width)
{
    return NODE(builder, OPERATION(NORMALIZE, .normalize = {3, 1e-5F, true}), x,
                WEIGHTS(1, 1, 1, width));
}

static tenon_value_id project(tenon_builder *builder, tenon_value_id x, int64_t from, int64_t to)
{
    return MATMUL(builder, x, WEIGHTS(1, 1, from, to));
}

static tenon_value_id append(tenon_builder *builder, const char *past, const char *present,
                             tenon_value_id heads)
{
    const tenon_value_id cache =
        NODE(builder, OPERATION(CONCAT, .along = {2}),
             tenon_builder_add_input(builder, past, TENON_F32, SHAPE(1, 1, OPEN, HEAD)), heads);
    tenon_builder_add_output(builder, present, cache);
    return cache;
}

static void layer(tenon_builder *builder)
{
    const tenon_value_id x = add_input(builder, TENON_F32, SHAPE(1, 1, OPEN, WIDTH));
    const tenon_value_id cosines = add_input(builder, TENON_F32, SHAPE(1, 1, OPEN, ROTATED));
    const tenon_value_id sines = add_input(builder, TENON_F32, SHAPE(1, 1, OPEN, ROTATED));
    tenon_value_id normal = normalize(builder, x, WIDTH);
    tenon_value_id rotated[2];
    for (size_t index = 0; index < 2; index++) {
        const tenon_value_id heads =
            normalize(builder, project(builder, normal, WIDTH, HEAD), HEAD);
        rotated[index] = NODE(builder, OPERATION(ROTARY, .rotary = {false}), heads, cosines, sines);
    }
    const tenon_value_id keys = append(builder, "keys", "next_keys", rotated[1]);
    const tenon_value_id values =
        append(builder, "values", "next_values", project(builder, normal, WIDTH, HEAD));
    const tenon_value_id mixed =
        NODE(builder, OPERATION(GROUPED_ATTENTION, .grouped_attention = {0, 0.25F, false, true}),
             rotated[0], keys, values);
    const tenon_value_id sum = BINARY(builder, ADD, project(builder, mixed, HEAD, WIDTH), x);

    normal = normalize(builder, sum, WIDTH);
    const tenon_value_id gate = UNARY(builder, SILU, project(builder, normal, WIDTH, INNER));
    const tenon_value_id gated =
        BINARY(builder, MULTIPLY, gate, project(builder, normal, WIDTH, INNER));
    add_output(builder, BINARY(builder, ADD, project(builder, gated, INNER, WIDTH), sum));
}

typedef struct decoder_case {
    const char *tier;
    long launches;
} decoder_case;

static tenon_infer_request *create_request(tenon_core *core, const tenon_network *network,
                                           const char *device, const char *option)
{
    tenon_executable_network *executable = NULL;
    tenon_infer_request *request = NULL;
    assert_ok(tenon_core_load_network(core, network, device, OPTIONS(option), &executable));
    assert_ok(tenon_executable_network_create_request(executable, &request));
    tenon_executable_network_release(executable);
    return request;
}

static void test_tokens(void **state)
{
    const decoder_case *tested = *state;
    spy.overrides = SPY_SMALL_GPU;
    tenon_core *core = create_core();
    tenon_network *network = build_network(core, layer);
    assert_ok(tenon_network_tie(network, 2, OPTIONS("next_keys", "next_values"),
                                OPTIONS("keys", "values")));
    assert_ok(tenon_network_set_state_capacity(network, NULL, CAPACITY));
    tenon_infer_request *request = create_request(core, network, "OPENCL", tested->tier);
    tenon_infer_request *oracle = create_request(core, network, "REF", "passes=off");
    const int64_t lengths[] = {1, PROMPT - 1, 1, 1, 1};
    for (size_t step = 0; step < COUNT_OF(lengths); step++) {
        fill_inputs(request, network, lengths[step]);
        const spy_state before = spy;
        assert_ok(tenon_infer_request_infer(request));
        expect_outputs_of(oracle, network, request);
        if (step > 1) {
            assert_int_equal(spy.launches - before.launches, tested->launches);
        }
        if (step == 1) {
            const size_t input_bytes = sizeof(float[PROMPT][WIDTH + 2 * ROTATED]);
            assert_true(spy.written_bytes - before.written_bytes <
                        input_bytes + sizeof(float[WIDTH][INNER]));
        }
    }
    tenon_infer_request_release(oracle);
    tenon_infer_request_release(request);
    tenon_network_release(network);
    tenon_core_release(core);
}

static void layer_of_halves(tenon_builder *builder)
{
    const tenon_value_id halves = add_weights(builder, TENON_F16, SHAPE(1, 1, WIDE, HEAD));
    const tenon_value_id weights = NODE(builder, OPERATION(CAST, .cast = {TENON_F32}), halves);
    const tenon_value_id x = add_input(builder, TENON_F32, SHAPE(1, 1, OPEN, WIDE));
    const tenon_value_id heads = normalize(builder, MATMUL(builder, x, weights), HEAD);
    const tenon_value_id cache = append(builder, "keys", "next_keys", heads);
    add_output(builder,
               NODE(builder,
                    OPERATION(GROUPED_ATTENTION, .grouped_attention = {0, 0.25F, false, true}),
                    heads, cache, cache));
}

static void expect_only_halves(tenon_executable_network *executable)
{
    tenon_properties *properties = NULL;
    assert_ok(tenon_executable_network_get_properties(executable, &properties));
    const size_t bytes = sizeof(uint16_t[WIDE][HEAD]);
    assert_in_range(strtoull(tenon_properties_find(properties, "weights_bytes"), NULL, 10), bytes,
                    bytes + bytes / 10);
    tenon_properties_release(properties);
}

/* The capacity is shorter than the length at which a load usually packs weights. */
static void test_load_packs_the_weights_that_tokens_use(void **state)
{
    (void)state;
    tenon_core *core = create_core();
    tenon_network *network = build_network(core, layer_of_halves);
    assert_ok(tenon_network_tie(network, 1, OPTIONS("next_keys"), OPTIONS("keys")));
    assert_ok(tenon_network_set_state_capacity(network, NULL, CAPACITY));
    tenon_executable_network *executable = NULL;
    tenon_infer_request *request = NULL;
    assert_ok(tenon_core_load_network(core, network, "OPENCL", NULL, &executable));
    expect_only_halves(executable);
    assert_ok(tenon_executable_network_create_request(executable, &request));
    const int64_t lengths[] = {PROMPT, 1};
    for (size_t step = 0; step < COUNT_OF(lengths); step++) {
        fill_inputs(request, network, lengths[step]);
        assert_ok(tenon_infer_request_infer(request));
        expect_only_halves(executable);
    }
    tenon_infer_request_release(request);
    tenon_executable_network_release(executable);
    tenon_network_release(network);
    tenon_core_release(core);
}

int main(void)
{
    /* One launch finds the length, and five are the layer's. The portable tier merges splits apart.
     */
    static decoder_case cases[] = {{"tier=emulated", 6}, {"tier=portable", 7}};
    const struct CMUnitTest tests[] = {
        {cases[0].tier, test_tokens, spy_begin, spy_end, &cases[0]},
        {cases[1].tier, test_tokens, spy_begin, spy_end, &cases[1]},
        cmocka_unit_test_setup_teardown(test_load_packs_the_weights_that_tokens_use, spy_begin,
                                        spy_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
