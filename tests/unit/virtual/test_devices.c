/* Tests where AUTO, HETERO and MULTI run a network, and the reasons that they give. */
#include "tests/unit/core/models.h"

/* The sample plugin runs all these nodes but Abs and Neg. The two branches alternate, so a split
 * that follows the order of the nodes would have five pieces. */
/* clang-format off */
#define BRANCHES                                                                                   \
    MODEL(17, SHAPED_INPUT("x", F32, SIZE(1) SIZE(3)) OUTPUT("y") OUTPUT("square")                 \
          NODE("Mul", "'x', 'x'", "'square'", "") NODE("Neg", "'square'", "'a'", "")               \
          NODE("Add", "'x', 'square'", "'b'", "") NODE("Abs", "'b'", "'c'", "")                    \
          NODE("Mul", "'a', 'c'", "'y'", ""))
/* clang-format on */

#define PLUGIN(name) BUILD_DIRECTORY "/tests/plugins/lib" name ".so"

static int start(void **state)
{
    harness_start(state);
    assert_ok(tenon_core_register_device(harness_core(), "SAMPLE", PLUGIN("tenon_sample"), NULL));
    assert_ok(tenon_core_register_device(harness_core(), "UNLOADABLE", PLUGIN("unloadable"), NULL));
    assert_ok(tenon_core_register_device(harness_core(), "STUCK", PLUGIN("stuck"), NULL));
    assert_ok(tenon_core_register_device(harness_core(), "SDK", PLUGIN("whole_graph"), NULL));
    assert_ok(tenon_core_register_device(harness_core(), "LOOP",
                                         BUILD_DIRECTORY "/lib/tenon/libtenon_multi.so",
                                         OPTIONS("devices=LOOP")));
    return 0;
}

static loaded_model run_branches(const char *device, const char *const *options)
{
    loaded_model model = load_network(read_text(BRANCHES), device, options);
    bind_input(&model, 0, make_tensor(TENON_F32, DIMENSIONS(1, 3), NULL));
    assert_ok(tenon_infer_request_infer(model.request));
    assert_output(&model, 0, make_tensor(TENON_F32, DIMENSIONS(1, 3), NUMBERS(-2, -24, -108)));
    assert_output(&model, 1, make_tensor(TENON_F32, DIMENSIONS(1, 3), NUMBERS(1, 4, 9)));
    return model;
}

static uint64_t planned_limit(const loaded_model *model, const char *device,
                              const char *const *options)
{
    tenon_plan *plan = NULL;
    assert_ok(tenon_core_plan_network(harness_core(), model->network, device, options, &plan));
    const uint64_t limit = plan->limit_bytes;
    tenon_plan_release(plan);
    return limit;
}

static void assert_refused(const char *device, const char *option, tenon_status status,
                           const char *words)
{
    tenon_network *network = read_text(BRANCHES);
    tenon_executable_network *executable = NULL;
    assert_failure(
        tenon_core_load_network(harness_core(), network, device, OPTIONS(option), &executable),
        status, words);
    tenon_network_release(network);
}

static void auto_is_the_default_and_says_why_it_passed_devices_over(void **state)
{
    (void)state;
    loaded_model model = run_branches(NULL, NULL);
    assert_property(&model, "device", "AUTO");
    assert_property(&model, "execution_devices", "CPU");
    assert_property(&model, "passed_over", "REF: it ranks below CPU");
    assert_property(&model, "passed_over", "GPU: device GPU: OpenCL has no device of type gpu");
    unload(&model);
}

static void auto_never_prefers_an_emulated_device(void **state)
{
    (void)state;
    loaded_model model = run_branches("auto: ref, OPENCL ,cpu", NULL);
    assert_property(&model, "execution_devices", "CPU");
    unload(&model);
}

static void auto_passes_over_a_device_that_lacks_an_operator(void **state)
{
    (void)state;
    loaded_model model = run_branches("AUTO:SAMPLE,REF", NULL);
    assert_property(&model, "execution_devices", "REF");
    assert_property(&model, "passed_over", "SAMPLE cannot run");
    unload(&model);
}

static void auto_passes_over_a_device_that_lacks_memory_or_fails_to_load(void **state)
{
    (void)state;
    loaded_model model = load_network(read_text(SHIFT_MODEL(SIZE(2))), "AUTO:SAMPLE,UNLOADABLE,REF",
                                      OPTIONS("SAMPLE.memory_limit=1"));
    assert_property(&model, "execution_devices", "REF");
    assert_property(&model, "passed_over", "memory_limit is 1 byte");
    assert_property(&model, "passed_over", "UNLOADABLE: device UNLOADABLE: the compiler is broken");
    unload(&model);
}

static void hetero_makes_few_pieces_and_plans_where_nodes_run(void **state)
{
    (void)state;
    loaded_model model = run_branches("HETERO:SAMPLE,REF", OPTIONS("profiling=on"));
    assert_property(&model, "execution_devices", "SAMPLE,REF");
    assert_int_equal(number_of(&model, "pieces"), 3);
    tenon_plan *plan = NULL;
    assert_ok(
        tenon_core_plan_network(harness_core(), model.network, "HETERO:SAMPLE,REF", NULL, &plan));
    assert_int_equal(plan->step_count, 5);
    for (size_t index = 0; index < plan->step_count; index++) {
        assert_string_equal(plan->steps[index]->device, index % 2 == 0 ? "SAMPLE" : "REF");
    }
    assert_int_equal(plan->steps[4]->source_count, 2);
    assert_int_equal(plan->steps[4]->sources[1], 3);
    tenon_plan_release(plan);
    unload(&model);
}

static uint64_t device_bytes(const char *name)
{
    tenon_properties *properties = NULL;
    assert_ok(tenon_core_get_device_properties(harness_core(), name, &properties));
    uint64_t bytes = strtoull(tenon_properties_find(properties, "held_bytes"), NULL, 10);
    tenon_properties_release(properties);
    return bytes;
}

static void hetero_gives_a_refused_piece_to_the_next_device(void **state)
{
    (void)state;
    const char *const refusals[] = {"SDK.refuses=estimate", "SDK.refuses=compile"};
    for (size_t index = 0; index < 2; index++) {
        /* The first piece, Mul and Add, joins Neg and Abs. The SDK keeps the last Mul. */
        loaded_model model = run_branches("HETERO:SDK,REF", OPTIONS(refusals[index]));
        assert_property(&model, "execution_devices", "SDK,REF");
        assert_int_equal(number_of(&model, "pieces"), 2);
        assert_property(&model, "passed_over", "the SDK cannot add");
        unload(&model);

        model = run_branches("HETERO:SDK,SAMPLE,REF", OPTIONS(refusals[index]));
        assert_property(&model, "execution_devices", "SDK,SAMPLE,REF");
        unload(&model);
        assert_int_equal(device_bytes("SDK") + device_bytes("HETERO"), 0);

        tenon_network *network = read_text(SHIFT_MODEL(SIZE(2)));
        tenon_executable_network *executable = NULL;
        assert_failure(tenon_core_load_network(harness_core(), network, "HETERO:SDK",
                                               OPTIONS(refusals[index]), &executable),
                       TENON_UNSUPPORTED, "the SDK cannot add; no later device runs the node");
        tenon_network_release(network);
    }
}

static void hetero_keeps_its_limit_after_a_refusal(void **state)
{
    (void)state;
    const char *refusal = "SDK.refuses=compile";
    loaded_model model = run_branches("HETERO:SDK,REF", OPTIONS(refusal));
    assert_property(&model, "follows_plan", "no");
    const uint64_t needed = number_of(&model, "held_bytes");
    for (uint64_t bytes = needed - 256; bytes < needed; bytes += 32) {
        char limit[64];
        snprintf(limit, sizeof limit, "memory_limit=%ju", (uintmax_t)bytes);
        tenon_executable_network *executable = NULL;
        assert_int_equal(tenon_core_load_network(harness_core(), model.network, "HETERO:SDK,REF",
                                                 OPTIONS(refusal, limit), &executable),
                         TENON_OUT_OF_MEMORY);
    }
    unload(&model);
}

static void hetero_hides_no_other_failure_of_a_piece(void **state)
{
    (void)state;
    assert_refused("HETERO:UNLOADABLE,REF", NULL, TENON_DEVICE_ERROR, "the compiler is broken");
}

static void multi_holds_the_network_on_two_opencl_devices(void **state)
{
    (void)state;
    loaded_model model = run_branches("MULTI:OPENCL.0,OPENCL.1", NULL);
    assert_property(&model, "execution_devices", "OPENCL.0,OPENCL.1");
    assert_int_equal(number_of(&model, "optimal_requests"), 2);
    assert_true(device_bytes("OPENCL.1") > 0);
    /* MULTI holds the memory of its children, and the graph that it was given. */
    uint64_t on_children = device_bytes("OPENCL.0") + device_bytes("OPENCL.1");
    assert_in_range(device_bytes("MULTI"), on_children + 1,
                    on_children + (uint64_t)number_of(&model, "program_bytes") / 2);
    tenon_infer_request *requests[8];
    for (size_t index = 0; index < COUNT_OF(requests); index++) {
        assert_ok(tenon_executable_network_create_request(model.executable, &requests[index]));
        bind_input(&(loaded_model){.request = requests[index]}, 0,
                   make_tensor(TENON_F32, DIMENSIONS(1, 3), NUMBERS((double)index, 0, 0)));
        assert_ok(tenon_infer_request_start(requests[index]));
    }
    for (size_t index = 0; index < COUNT_OF(requests); index++) {
        assert_ok(tenon_infer_request_wait(requests[index], TENON_WAIT_FOREVER));
        assert_output(
            &(loaded_model){.request = requests[index]}, 1,
            make_tensor(TENON_F32, DIMENSIONS(1, 3), NUMBERS((double)(index * index), 0, 0)));
        tenon_infer_request_release(requests[index]);
    }
    unload(&model);
    assert_int_equal(device_bytes("OPENCL.1"), 0);
}

/* The first child hangs until it is cancelled, so only the second can answer. */
static void multi_gives_a_request_to_the_device_that_is_free(void **state)
{
    (void)state;
    loaded_model model = load_network(read_text(SHIFT_MODEL(SIZE(1))), "MULTI:STUCK,REF", NULL);
    tenon_infer_request *requests[] = {model.request, NULL};
    assert_ok(tenon_executable_network_create_request(model.executable, &requests[1]));
    assert_ok(tenon_infer_request_start(requests[0]));
    assert_int_equal(tenon_infer_request_wait(requests[0], 200), TENON_TIMED_OUT);
    assert_ok(tenon_infer_request_infer(requests[1]));
    assert_ok(tenon_infer_request_cancel(requests[0]));
    tenon_infer_request_release(requests[1]);
    unload(&model);
}

static void virtual_devices_nest(void **state)
{
    (void)state;
    loaded_model model = run_branches("BATCH:HETERO:SAMPLE,REF(2)", OPTIONS("REF.threads=1"));
    assert_int_equal(number_of(&model, "batch_size"), 2);
    unload(&model);
}

static void each_virtual_device_runs_under_each(void **state)
{
    (void)state;
    const char *const names[] = {"AUTO", "HETERO", "MULTI", "BATCH"};
    for (size_t outer = 0; outer < 4; outer++) {
        for (size_t inner = 0; inner < 4; inner++) {
            char device[32];
            snprintf(device, sizeof device, "%s:%s:REF", names[outer], names[inner]);
            loaded_model model = run_branches(device, NULL);
            assert_int_equal(planned_limit(&model, device, OPTIONS("memory_limit=1M")), 1 << 20);
            unload(&model);
        }
    }
}

static void a_plan_has_the_limit_of_the_children_that_it_uses(void **state)
{
    (void)state;
    loaded_model model = run_branches("REF", NULL);
    const char *const *limits = OPTIONS("CPU.memory_limit=2M", "REF.memory_limit=1M");
    assert_int_equal(planned_limit(&model, "AUTO:CPU,REF", limits), 2 << 20);
    assert_int_equal(planned_limit(&model, "MULTI:CPU,REF", limits), 3 << 20);
    assert_int_equal(planned_limit(&model, "AUTO", NULL), planned_limit(&model, "CPU", NULL));
    assert_int_equal(planned_limit(&model, "BATCH:AUTO", NULL), planned_limit(&model, "CPU", NULL));
    assert_int_equal(planned_limit(&model, "MULTI:CPU,REF", NULL),
                     planned_limit(&model, "CPU", NULL));
    unload(&model);

    model = load_network(read_text(MODEL(17, SHAPED_INPUT("x", F32, SIZE(3)) OUTPUT("y")
                                                 NODE("NonZero", "'x'", "'y'", ""))),
                         "REF", NULL);
    assert_int_equal(planned_limit(&model, "AUTO:REF", OPTIONS("REF.memory_limit=1M")), 1 << 20);
    unload(&model);
}

static void a_wrong_name_or_option_names_its_cause(void **state)
{
    (void)state;
    assert_refused("HETERO:CPU,NOWHERE", NULL, TENON_NOT_FOUND, "unknown device 'NOWHERE'");
    assert_refused("MULTI:CPU,,REF", NULL, TENON_BAD_ARGUMENT, "empty name");
    assert_refused("AUTO:GPU", NULL, TENON_NOT_FOUND, "no device of type gpu");
    assert_refused("AUTO:SAMPLE", NULL, TENON_UNSUPPORTED, "cannot run");
    assert_refused("AUTO", "CPU.tier=portable", TENON_BAD_ARGUMENT, "unknown key");
    assert_refused("AUTO", "CUP.threads=1", TENON_BAD_ARGUMENT, "the registry lacks");
    assert_refused("CPU", "CPU.threads=1", TENON_BAD_ARGUMENT, "unknown key");
    assert_refused("BATCH:CPU(0)", NULL, TENON_BAD_ARGUMENT, "batch size from 1");
    assert_refused("BATCH:CPU(4", NULL, TENON_BAD_ARGUMENT, "batch size from 1");
    assert_refused("BATCH:CPU,REF", NULL, TENON_BAD_ARGUMENT, "one device");
    assert_refused("BATCH:CPU", "batch_timeout=1s", TENON_BAD_ARGUMENT, "milliseconds");
    assert_refused("LOOP", NULL, TENON_BAD_ARGUMENT, "name itself");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(auto_is_the_default_and_says_why_it_passed_devices_over),
        cmocka_unit_test(auto_never_prefers_an_emulated_device),
        cmocka_unit_test(auto_passes_over_a_device_that_lacks_an_operator),
        cmocka_unit_test(auto_passes_over_a_device_that_lacks_memory_or_fails_to_load),
        cmocka_unit_test(hetero_makes_few_pieces_and_plans_where_nodes_run),
        cmocka_unit_test(hetero_gives_a_refused_piece_to_the_next_device),
        cmocka_unit_test(hetero_keeps_its_limit_after_a_refusal),
        cmocka_unit_test(hetero_hides_no_other_failure_of_a_piece),
        cmocka_unit_test(multi_holds_the_network_on_two_opencl_devices),
        cmocka_unit_test(multi_gives_a_request_to_the_device_that_is_free),
        cmocka_unit_test(virtual_devices_nest),
        cmocka_unit_test(each_virtual_device_runs_under_each),
        cmocka_unit_test(a_plan_has_the_limit_of_the_children_that_it_uses),
        cmocka_unit_test(a_wrong_name_or_option_names_its_cause),
    };
    return cmocka_run_group_tests(tests, start, harness_stop);
}
