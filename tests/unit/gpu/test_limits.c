/* Tests devices whose limits differ from those of the cards that the kernels were tuned on. */
#include "tests/unit/gpu/fixture.h"
#include "tests/unit/gpu/spy.h"

#include <stdio.h>
#include <string.h>

static tenon_core *core;
static tenon_network *network;

/* The portable tier splits these long sums, and so needs more memory than the NVIDIA tier. */
static void long_sums(tenon_builder *builder)
{
    add_output(builder, MATMUL(builder, add_input(builder, TENON_F32, SHAPE(60, 256)),
                               add_weights(builder, TENON_F32, SHAPE(256, 64))));
}

static void build(graph_recipe *recipe, spy_overrides overrides)
{
    spy.overrides = overrides;
    core = create_core();
    network = build_network(core, recipe);
}

static int release_all(void **state)
{
    tenon_network_release(network);
    tenon_core_release(core);
    return spy_end(state);
}

static void expect_refused_load(const char *words)
{
    tenon_executable_network *executable = NULL;
    expect_status(tenon_core_load_network(core, network, "OPENCL", NULL, &executable),
                  TENON_UNSUPPORTED, words);
}

static void count_warnings(tenon_log_level level, const char *message, void *count)
{
    *(int *)count += level == TENON_LOG_WARNING && strstr(message, "local memory") != NULL;
}

static void test_tilings_shrink_to_the_local_memory(void **state)
{
    (void)state;
    int warnings = 0;
    build(long_sums, (spy_overrides){.local_bytes = 48 << 10, .compute_units = 1});
    tenon_core_set_log_callback(core, TENON_LOG_WARNING, count_warnings, &warnings);
    assert_ok(try_network(core, network, OPTIONS("tier=emulated")));
    tenon_core_set_log_callback(core, TENON_LOG_WARNING, NULL, NULL);
    assert_int_equal(warnings, 1);
}

static void test_a_kernel_with_too_few_work_items_fails_the_load(void **state)
{
    (void)state;
    build(long_sums, (spy_overrides){.kernel_group_size = 32});
    expect_refused_load("allows it 32");
}

static void test_a_kernel_with_too_little_local_memory_fails_the_load(void **state)
{
    (void)state;
    build(long_sums, (spy_overrides){.local_bytes = 1 << 10});
    expect_refused_load("cannot launch the kernel tiled_gemm");
}

static void open_product(tenon_builder *builder)
{
    add_output(builder, MATMUL(builder, add_input(builder, TENON_F32, SHAPE(1, TENON_DYNAMIC, 64)),
                               add_weights(builder, TENON_F32, SHAPE(1, 64, 64))));
}

static void test_too_few_work_items_fail_the_load_of_open_shapes(void **state)
{
    (void)state;
    build(open_product, (spy_overrides){.kernel_group_size = 16});
    expect_refused_load("allows it 16");
}

static void open_root_of_f64(tenon_builder *builder)
{
    const tenon_value_id x = add_input(builder, TENON_F64, SHAPE(1, TENON_DYNAMIC));
    add_output(builder, UNARY(builder, SQRT, x));
}

static void test_a_lack_of_f64_fails_the_load_of_open_shapes(void **state)
{
    (void)state;
    build(open_root_of_f64, (spy_overrides){.lacks_f64 = true});
    expect_refused_load("no f64");
}

static void test_a_gpu_without_local_memory_is_no_processor(void **state)
{
    (void)state;
    build(long_sums, (spy_overrides){.type = CL_DEVICE_TYPE_GPU, .local_memory = CL_GLOBAL});
    assert_ok(try_network(core, network, NULL));
    assert_int_equal(spy.last_group_size, 256);
}

static void test_a_buffer_that_is_out_of_resources_is_out_of_memory(void **state)
{
    (void)state;
    build(long_sums, (spy_overrides){0});
    assert_ok(try_network(core, network, NULL));
    tenon_status status = TENON_OK;
    for (long call = 1; !spy.failed || strcmp(spy.failed, "clCreateBuffer") != 0; call++) {
        assert_true(call < 100);
        spy.failing_call = spy.calls + call;
        status = try_network(core, network, NULL);
    }
    expect_status(status, TENON_OUT_OF_MEMORY, "could not allocate");
}

static uint64_t planned_bytes(const char *const *options)
{
    tenon_plan *plan = NULL;
    assert_ok(tenon_core_plan_network(core, network, "OPENCL", options, &plan));
    const uint64_t bytes = plan->peak_device_bytes;
    tenon_plan_release(plan);
    return bytes;
}

static void test_a_plan_holds_after_the_tier_falls_back(void **state)
{
    (void)state;
    build(long_sums, (spy_overrides){.is_nvidia = true, .compute_units = 8});
    const uint64_t bytes = planned_bytes(OPTIONS("streams=2"));
    assert_true(bytes > planned_bytes(OPTIONS("streams=2", "tier=nvidia")));
    assert_int_equal(bytes, planned_bytes(OPTIONS("streams=2", "tier=portable")));
    char limit[64];
    snprintf(limit, sizeof limit, "memory_limit=%ju", (uintmax_t)bytes);
    assert_ok(try_network(core, network, OPTIONS("streams=2", "batch_split=off", limit)));
    assert_true(spy.peak_device_bytes <= bytes);
}

/* NVIDIA's cards are taken to multiply f16, and PoCL 3 cannot. */
static void test_a_refused_extension_is_left_out(void **state)
{
    (void)state;
    build(long_sums, (spy_overrides){.type = CL_DEVICE_TYPE_GPU, .is_nvidia = true});
    assert_ok(try_network(core, network, OPTIONS("tier=portable", "precision=f16")));
}

static void test_the_tier_falls_back_under_a_virtual_device(void **state)
{
    (void)state;
    build(long_sums, (spy_overrides){.is_nvidia = true});
    assert_ok(tenon_core_register_device(core, "HETERO", HETERO, NULL));
    tenon_executable_network *executable = NULL;
    assert_ok(tenon_core_load_network(core, network, "HETERO:OPENCL,REF", NULL, &executable));
    assert_true(spy.device_bytes > 0);
    tenon_executable_network_release(executable);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, spy_begin, release_all)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_tilings_shrink_to_the_local_memory),
        TEST(test_a_kernel_with_too_few_work_items_fails_the_load),
        TEST(test_a_kernel_with_too_little_local_memory_fails_the_load),
        TEST(test_too_few_work_items_fail_the_load_of_open_shapes),
        TEST(test_a_lack_of_f64_fails_the_load_of_open_shapes),
        TEST(test_a_gpu_without_local_memory_is_no_processor),
        TEST(test_a_buffer_that_is_out_of_resources_is_out_of_memory),
        TEST(test_a_plan_holds_after_the_tier_falls_back),
        TEST(test_a_refused_extension_is_left_out),
        TEST(test_the_tier_falls_back_under_a_virtual_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
