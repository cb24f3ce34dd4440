/* Tests how the plugin treats its driver, and a driver that fails. Every test ends by checking that
 * each OpenCL object was released. */
#include "tests/unit/gpu/loaded_network.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    WIDTH = 16
};

static void relu(tenon_builder *builder)
{
    add_output(builder, UNARY(builder, RELU, add_input(builder, TENON_F32, SHAPE(4))));
}

static void two_layers(tenon_builder *builder)
{
    const tenon_value_id x = add_input(builder, TENON_F32, SHAPE(TENON_DYNAMIC, WIDTH));
    add_output(builder, add_layer(builder, add_layer(builder, x, WIDTH, WIDTH), WIDTH, WIDTH));
}

static void embedding(tenon_builder *builder)
{
    const tenon_value_id rows = NODE(builder, OPERATION(GATHER, .along = {0}),
                                     add_weights(builder, TENON_F32, SHAPE(3, WIDTH)),
                                     add_input(builder, TENON_I64, SHAPE(5)));
    add_output(builder, rows);
    add_output(builder, NODE(builder, OPERATION(MATMUL, .matmul = {.transpose_b = true}), rows,
                             add_weights(builder, TENON_F32, SHAPE(7, WIDTH))));
}

/* This batch is large enough for a pipelined upload to a device of one compute unit. */
static void pictures(tenon_builder *builder)
{
    const tenon_operation convolution = OPERATION(CONV, .conv = {{{1, 1}, {1, 1}}, 1});
    tenon_value_id x = add_input(builder, TENON_F32, SHAPE(7, 4, 32, 32));
    for (int layer = 0; layer < 3; layer++) {
        const tenon_value_id sums =
            NODE(builder, convolution, x, add_weights(builder, TENON_F32, SHAPE(4, 4, 1, 1)));
        x = BINARY(builder, ADD, UNARY(builder, RELU, sums), x);
    }
    add_output(builder, x);
}

static void test_the_spy_sees_every_call(void **state)
{
    (void)state;
    Dl_info program;
    assert_true(dladdr(&spy, &program));
    FILE *imports = popen(LIST_IMPORTS, "r");
    size_t count = 0;
    for (char word[128]; fscanf(imports, "%127s", word) == 1;) {
        word[strcspn(word, "@")] = '\0';
        Dl_info owner = {0};
        if (strncmp(word, "cl", 2) == 0 && word[2] < 'a') {
            dladdr(dlsym(RTLD_DEFAULT, word), &owner);
            if (owner.dli_fbase != program.dli_fbase) {
                fail_msg("spy.c lacks %s", word);
            }
            count++;
        }
    }
    assert_int_equal(pclose(imports), 0);
    assert_true(count > 0);
}

static void test_objects_of_every_kind_balance(void **state)
{
    (void)state;
    spy.overrides = (spy_overrides){.type = CL_DEVICE_TYPE_GPU, .has_own_memory = true};
    build(two_layers, 0);
    load(OPTIONS("profiling=on", "streams=2", "shape_cache=2"));
    for (int64_t length = 1; length < 6; length++) {
        infer(length);
    }
    release_all(state);
    for (size_t kind = 0; kind < SPY_KINDS; kind++) {
        assert_true(spy.acquired[kind] > 0);
    }
}

/* Runs with one OpenCL call failing. Returns false if the run makes fewer calls than that. */
static bool fail_call(long call, const char *option)
{
    spy.calls = 0;
    spy.failing_call = call;
    spy.failed = NULL;
    const tenon_status status = try_network(loaded.core, loaded.network, OPTIONS(option));
    spy.failing_call = 0;
    if ((status == TENON_OK) != (spy.failed == NULL) ||
        (spy.failed && !strstr(tenon_last_error(), "OpenCL"))) {
        fail_msg("failing call %ld, %s, gave %s: %s", call, spy.failed, tenon_status_name(status),
                 tenon_last_error());
    }
    assert_int_equal(spy.device_bytes, 0);
    return spy.failed != NULL;
}

static void test_each_call_fails_on_a_new_device(void **state)
{
    long call = 0;
    for (bool failed = true; failed; release_all(state)) {
        build(relu, 0);
        failed = fail_call(++call, "profiling=on");
    }
    assert_true(call > 40);
}

static void test_each_call_fails_on_a_device_in_use(void **state)
{
    (void)state;
    build(embedding, 0);
    long call = 0;
    do {
        assert_ok(try_network(loaded.core, loaded.network, NULL));
    } while (fail_call(++call, "profiling=on"));
    assert_true(call > 40);
}

static void test_each_call_fails_in_a_pipelined_upload(void **state)
{
    (void)state;
    spy.overrides =
        (spy_overrides){.type = CL_DEVICE_TYPE_GPU, .compute_units = 1, .has_own_memory = true};
    build(pictures, 0);
    load(NULL);
    spy.launches = 0;
    infer(1);
    assert_int_equal(spy.launches, 2 * 4 + 1);
    long call = 0;
    do {
        spy.failing_call = spy.calls + ++call;
        spy.failed = NULL;
        const tenon_status status = tenon_infer_request_infer(loaded.request);
        assert_int_equal(status, spy.failed ? TENON_DEVICE_ERROR : TENON_OK);
        spy.failing_call = 0;
        infer(1);
    } while (spy.failed);
    assert_true(call > 14);
}

static void test_each_call_fails_in_a_sleeping_wait(void **state)
{
    (void)state;
    build(relu, 0);
    long call = 0;
    do {
        assert_ok(try_network(loaded.core, loaded.network, NULL));
    } while (fail_call(++call, "hint=throughput"));
    assert_true(call > 33);
}

static void test_a_sleeping_wait_sees_an_aborted_command(void **state)
{
    (void)state;
    build(relu, 0);
    spy.aborts_commands = true;
    expect_status(try_network(loaded.core, loaded.network, OPTIONS("hint=throughput")),
                  TENON_DEVICE_ERROR, "CL_OUT_OF_RESOURCES");
}

static void doom_the_next_call(void)
{
    spy.failing_call = spy.calls + 1;
}

static void test_a_launch_that_fails_names_its_kernel(void **state)
{
    (void)state;
    build(embedding, 0);
    spy.after_launch = doom_the_next_call;
    expect_status(try_network(loaded.core, loaded.network, NULL), TENON_DEVICE_ERROR,
                  "could not run the kernel tiled_gemm of node");
}

static void test_a_device_may_have_many_extensions(void **state)
{
    (void)state;
    static char extensions[20000];
    spy.overrides.extensions = memset(extensions, 'x', sizeof extensions - 1);
    build(relu, 0);
    assert_ok(try_network(loaded.core, loaded.network, NULL));
}

static void count_warnings(tenon_log_level level, const char *message, void *count)
{
    *(int *)count += level == TENON_LOG_WARNING && strstr(message, "portable") != NULL;
}

static void test_the_portable_tier_runs_when_the_other_does_not_build(void **state)
{
    (void)state;
    int warnings = 0;
    build(two_layers, 3);
    expect_status(try_network(loaded.core, loaded.network, OPTIONS("tier=nvidia")),
                  TENON_UNSUPPORTED, "compute capability");
    release_all(state);

    spy.overrides.is_nvidia = true;
    build(two_layers, 3);
    tenon_core_set_log_callback(loaded.core, TENON_LOG_WARNING, count_warnings, &warnings);
    expect_status(try_network(loaded.core, loaded.network, OPTIONS("tier=nvidia")),
                  TENON_DEVICE_ERROR, "refused a kernel");
    assert_ok(try_network(loaded.core, loaded.network, OPTIONS("tier=portable")));
    assert_int_equal(warnings, 0);
    assert_ok(try_network(loaded.core, loaded.network, NULL));
    assert_int_equal(warnings, 1);
    tenon_core_set_log_callback(loaded.core, TENON_LOG_WARNING, NULL, NULL);
}

static void test_a_wrong_tiling_lists_the_right_ones(void **state)
{
    (void)state;
    build(relu, 0);
    assert_ok(try_network(loaded.core, loaded.network, OPTIONS("tiling=auto")));
    expect_status(try_network(loaded.core, loaded.network, OPTIONS("tiling=3")), TENON_BAD_ARGUMENT,
                  "auto, warps_128x128, warps_64x128");
}

static void test_a_request_outlives_each_failure(void **state)
{
    (void)state;
    build(two_layers, 0);
    load(OPTIONS("profiling=on"));
    infer(1);
    long call = 0;
    do {
        /* Each batch is new and needs more memory. */
        fill_inputs(loaded.request, loaded.network, 8 * ++call);
        spy.failing_call = spy.calls + call;
        spy.failed = NULL;
        const tenon_status status = tenon_infer_request_infer(loaded.request);
        const bool was_allocating = strstr(tenon_last_error(), "could not allocate");
        const tenon_status failure = was_allocating ? TENON_OUT_OF_MEMORY : TENON_DEVICE_ERROR;
        assert_int_equal(status, spy.failed ? failure : TENON_OK);
        spy.failing_call = 0;
        infer(8 * call);
        infer(1);
    } while (spy.failed);
    assert_true(call > 30);
}

static void test_requests_do_without_pinned_memory(void **state)
{
    (void)state;
    spy.overrides = (spy_overrides){.type = CL_DEVICE_TYPE_GPU, .has_own_memory = true};
    build(relu, 0);
    load(NULL);
    const size_t device_bytes = spy.device_bytes;
    long call = 0;
    do {
        tenon_infer_request_release(loaded.request);
        spy.failing_call = spy.calls + ++call;
        spy.failed = NULL;
        assert_ok(tenon_executable_network_create_request(loaded.executable, &loaded.request));
        fill_inputs(loaded.request, loaded.network, 1);
        spy.failing_call = 0;
        infer(1);
        assert_int_equal(spy.device_bytes, device_bytes);
    } while (spy.failed);
    assert_true(call > 2);
}

static void test_only_inputs_and_outputs_cross_the_bus(void **state)
{
    (void)state;
    build(two_layers, 3);
    load(NULL);
    const spy_state before = spy;
    infer(3);
    assert_memory_equal(spy.acquired, before.acquired, sizeof spy.acquired);
    assert_int_equal(spy.written_bytes - before.written_bytes, sizeof(float[3][WIDTH]));
    assert_int_equal(spy.read_bytes, sizeof(float[3][WIDTH]));
    assert_int_equal(spy.launches, 2);
}

/* One row and many have their own kernels, which share the weights. */
static void test_a_new_shape_builds_and_packs_nothing(void **state)
{
    (void)state;
    build(two_layers, 0);
    load(NULL);
    infer(1);
    const size_t written_bytes = spy.written_bytes;
    infer(5);
    const long builds = spy.builds;
    infer(77);
    assert_int_equal(spy.builds, builds);
    assert_int_equal(spy.written_bytes - written_bytes, sizeof(float[5 + 77][WIDTH]));
}

static _Atomic int builds_in_company;

/* Holds a build back until another has begun, which only another thread can do. */
static void await_a_second_build(void)
{
    for (int tries = 0; spy.builds < 2 && tries < 10000; tries++) {
        usleep(1000);
    }
    builds_in_company += spy.builds >= 2;
}

static void test_programs_are_built_side_by_side(void **state)
{
    (void)state;
    build(embedding, 0);
    spy.before_build = await_a_second_build;
    assert_ok(try_network(loaded.core, loaded.network, OPTIONS("threads=2")));
    assert_int_equal(spy.builds, 2);
    assert_int_equal(builds_in_company, 2);
}

/* Each output has a generated kernel of its own. */
static void three_expressions(tenon_builder *builder)
{
    const tenon_value_id x = add_input(builder, TENON_F32, SHAPE(4));
    add_output(builder, UNARY(builder, RELU, BINARY(builder, MULTIPLY, x, x)));
    add_output(builder, UNARY(builder, NEGATE, BINARY(builder, ADD, x, x)));
    add_output(builder, UNARY(builder, ABSOLUTE, UNARY(builder, SIGN, x)));
}

static void count_sources(tenon_log_level level, const char *message, void *count)
{
    (void)level;
    *(int *)count += strstr(message, "building an OpenCL program") != NULL;
}

static void test_generated_kernels_share_a_program_and_its_saved_binary(void **state)
{
    char option[64] = "cache_dir=merged_XXXXXX";
    char *folder = mkdtemp(strchr(option, '=') + 1);
    assert_non_null(folder);
    for (int round = 0; round < 2; round++) {
        int sources = 0;
        spy.builds = 0;
        build(three_expressions, 0);
        tenon_core_set_log_callback(loaded.core, TENON_LOG_DEBUG, count_sources, &sources);
        assert_ok(try_network(loaded.core, loaded.network, OPTIONS(option)));
        assert_int_equal(spy.builds, 1);
        assert_int_equal(sources, round == 0 ? 3 : 0);
        release_all(state);
    }
    char command[64];
    snprintf(command, sizeof command, "rm -r %s", folder);
    assert_int_equal(system(command), 0);
}

static tenon_value_id multiply(tenon_builder *builder, tenon_value_id x)
{
    return MATMUL(builder, x, add_weights(builder, TENON_F32, SHAPE(WIDTH, WIDTH)));
}

/* One GEMM has no epilogue, one an activation, and one a residual that lies behind a reshape. */
static void unlike_layers(tenon_builder *builder)
{
    const tenon_operation reshape = OPERATION(RESHAPE, .reshape = {*SHAPE(3, 3, WIDTH)});
    const tenon_value_id x = multiply(builder, add_input(builder, TENON_F32, SHAPE(9, WIDTH)));
    const tenon_value_id residual = NODE(builder, reshape, x);
    const tenon_value_id sums = multiply(builder, UNARY(builder, SILU, multiply(builder, x)));
    add_output(builder, BINARY(builder, ADD, NODE(builder, reshape, sums), residual));
}

static void test_small_gemms_with_unlike_epilogues_share_a_program(void **state)
{
    (void)state;
    build(unlike_layers, 0);
    load(OPTIONS("tier=emulated"));
    infer(1);
    infer(1);
    assert_int_equal(spy.launches, 2 * 3);
    assert_int_equal(spy.builds, 1);
}

static void test_gpu_never_means_a_cpu(void **state)
{
    (void)state;
    spy.overrides.type = CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU;
    loaded.core = create_core();
    tenon_properties *any = NULL;
    tenon_properties *gpu = NULL;
    assert_ok(tenon_core_get_device_properties(loaded.core, "OPENCL", &any));
    const tenon_status status = tenon_core_get_device_properties(loaded.core, "GPU", &gpu);
    expect_status(status, TENON_NOT_FOUND, tenon_properties_find(any, "full_name"));
    expect_status(status, TENON_NOT_FOUND, "The device OPENCL");
    tenon_properties_release(any);
}

static void f64_root(tenon_builder *builder)
{
    add_output(builder, UNARY(builder, SQRT, add_input(builder, TENON_F64, SHAPE(4))));
}

static void test_f64_is_declined_where_the_device_lacks_it(void **state)
{
    (void)state;
    spy.overrides.lacks_f64 = true;
    build(f64_root, 0);
    expect_status(try_network(loaded.core, loaded.network, NULL), TENON_UNSUPPORTED, "no f64");
}

static void cancel_request(void)
{
    assert_ok(tenon_infer_request_cancel(loaded.request));
}

static void test_a_cancel_stops_the_launches(void **state)
{
    (void)state;
    build(two_layers, 3);
    load(OPTIONS("profiling=on"));
    spy.after_launch = cancel_request;
    assert_int_equal(tenon_infer_request_infer(loaded.request), TENON_CANCELLED);
    assert_int_equal(spy.launches, 1);
    spy.after_launch = NULL;
    infer(3);
}

static void test_each_kernel_is_timed(void **state)
{
    (void)state;
    build(embedding, 0);
    load(OPTIONS("profiling=on"));
    infer(1);
    const tenon_timing *const *timings = NULL;
    size_t count = 0;
    assert_ok(tenon_infer_request_get_timings(loaded.request, &timings, &count));
    assert_int_equal(count, 2);
    assert_string_equal(timings[0]->implementation, "gather");
    assert_string_equal(timings[1]->implementation, "gemm");
    assert_true(timings[1]->nanoseconds > 0);
    assert_int_equal(timings[1]->operations, 2 * 5 * 7 * WIDTH);
}

/* This test leaves a context behind, so it comes last and does not check that objects were
 * released. */
static void test_cores_share_a_context_that_is_kept(void **state)
{
    (void)state;
    for (int round = 0; round < 3; round++) {
        assert_ok(tenon_core_create(NULL, &loaded.core));
        loaded.network = build_network(loaded.core, relu);
        assert_ok(try_network(loaded.core, loaded.network, NULL));
        tenon_network_release(loaded.network);
        tenon_core_release(loaded.core);
        assert_int_equal(spy.acquired[SPY_CONTEXT], 1);
        assert_int_equal(spy.builds, 1);
        assert_int_equal(spy.device_bytes, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_the_spy_sees_every_call),
        TEST(test_objects_of_every_kind_balance),
        TEST(test_each_call_fails_on_a_new_device),
        TEST(test_each_call_fails_on_a_device_in_use),
        TEST(test_each_call_fails_in_a_pipelined_upload),
        TEST(test_each_call_fails_in_a_sleeping_wait),
        TEST(test_a_sleeping_wait_sees_an_aborted_command),
        TEST(test_a_launch_that_fails_names_its_kernel),
        TEST(test_a_device_may_have_many_extensions),
        TEST(test_the_portable_tier_runs_when_the_other_does_not_build),
        TEST(test_a_wrong_tiling_lists_the_right_ones),
        TEST(test_a_request_outlives_each_failure),
        TEST(test_requests_do_without_pinned_memory),
        TEST(test_only_inputs_and_outputs_cross_the_bus),
        TEST(test_a_new_shape_builds_and_packs_nothing),
        TEST(test_programs_are_built_side_by_side),
        TEST(test_generated_kernels_share_a_program_and_its_saved_binary),
        TEST(test_small_gemms_with_unlike_epilogues_share_a_program),
        TEST(test_gpu_never_means_a_cpu),
        TEST(test_f64_is_declined_where_the_device_lacks_it),
        TEST(test_a_cancel_stops_the_launches),
        TEST(test_each_kernel_is_timed),
        cmocka_unit_test_setup(test_cores_share_a_context_that_is_kept, spy_begin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
