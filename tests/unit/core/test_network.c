#include "tests/unit/core/models.h"

#include <string.h>

static void outputs_follow_a_reshape(void **state)
{
    (void)state;
    tenon_network *network = read_text(SHIFT_MODEL(SIZE(1)));
    const tenon_port *output = tenon_network_output(network, 0);
    assert_int_equal(output->type, TENON_F32);
    assert_shape(&output->shape, DIMENSIONS(1, 3));
    assert_ok(tenon_network_reshape(network, 1, OPTIONS("x"), &DIMENSIONS(7, 3)));
    assert_shape(&output->shape, DIMENSIONS(7, 3));
    assert_null(tenon_network_output(network, 1));
    tenon_network_release(network);
}

static void a_failed_change_changes_nothing(void **state)
{
    (void)state;
    tenon_network *network = read_text(SHIFT_MODEL(SIZE(1)));
    assert_failure(tenon_network_reshape(network, 1, OPTIONS("x"), &DIMENSIONS(1, 4)),
                   TENON_BAD_MODEL, "do not broadcast");
    assert_failure(tenon_network_reshape(network, 1, OPTIONS("z"), &DIMENSIONS(1, 3)),
                   TENON_NOT_FOUND, "no input 'z'; it has 'x'");
    assert_failure(tenon_network_reshape(network, 1, OPTIONS("x"), &DIMENSIONS(-2, 3)),
                   TENON_BAD_ARGUMENT, "input 'x'");
    assert_failure(tenon_network_set_batch(network, INT64_MAX), TENON_BAD_ARGUMENT, "too large");
    assert_failure(tenon_network_set_layout(network, "x", "NCHW"), TENON_BAD_ARGUMENT, "[1,3]");
    assert_failure(tenon_network_set_layout(network, "x", "NN"), TENON_BAD_ARGUMENT, "different");
    assert_shape(&tenon_network_input(network, 0)->shape, DIMENSIONS(1, 3));
    assert_string_equal(tenon_network_input(network, 0)->layout, "");
    assert_shape(&tenon_network_output(network, 0)->shape, DIMENSIONS(1, 3));
    tenon_network_release(network);
}

static void a_load_keeps_the_network_as_it_was(void **state)
{
    (void)state;
    loaded_model model = load_text(SHIFT_MODEL(SIZE(1)), "REF", NULL);
    assert_ok(tenon_network_set_batch(model.network, 5));
    const tenon_network *loaded = tenon_executable_network_get_network(model.executable);
    assert_shape(&tenon_network_input(loaded, 0)->shape, DIMENSIONS(1, 3));
    assert_ok(tenon_infer_request_infer(model.request));
    assert_output(&model, 0, make_tensor(TENON_F32, DIMENSIONS(1, 3), NUMBERS(10, 20, 30)));
    unload(&model);
}

static void unknown_operators_are_all_named(void **state)
{
    (void)state;
    /* clang-format off */
    tenon_network *network = read_text(MODEL(17, SHAPED_INPUT("x", F32, SIZE(1)) OUTPUT("y")
        NODE("Whittle", "'x'", "'a'", "name: 'first'")
        NODE("Relu", "'a'", "'b'", "")
        NODE("Chisel", "'b'", "'c'", "name: 'second'")
        NODE("Whittle", "'c'", "'y'", "name: 'third'")));
    /* clang-format on */
    tenon_executable_network *executable = NULL;
    assert_failure(tenon_core_load_network(harness_core(), network, "REF", NULL, &executable),
                   TENON_UNSUPPORTED, "Chisel (node 'second'), Whittle (nodes 'first', 'third')");
    tenon_properties *list = NULL;
    assert_ok(tenon_core_query_network(harness_core(), network, "REF", NULL, &list));
    assert_int_equal(tenon_properties_count(list), 3);
    tenon_properties_release(list);
    assert_ok(tenon_network_list_operators(network, &list));
    assert_string_equal(tenon_properties_find(list, "Whittle"), "2");
    tenon_properties_release(list);
    tenon_network_release(network);
}

static void count_release(void *count)
{
    ++*(int *)count;
}

static void lent_memory_goes_back_after_its_last_user(void **state)
{
    (void)state;
    write_message("model.onnx", "Model", SHIFT_MODEL(SIZE(1)));
    char bytes[1024];
    FILE *file = fopen("model.onnx", "rb");
    int releases = 0;
    tenon_model_memory memory = {sizeof memory, bytes, fread(bytes, 1, sizeof bytes, file) - 9,
                                 .release = count_release, .user_data = &releases};
    fclose(file);
    tenon_network *network = NULL;
    assert_failure(tenon_core_read_network_from_memory(harness_core(), &memory, &network),
                   TENON_BAD_MODEL, "the model in memory");
    memory.model_bytes += 9;
    assert_ok(tenon_core_read_network_from_memory(harness_core(), &memory, &network));
    loaded_model model = load_network(network, "REF", NULL);
    tenon_network_release(network);
    model.network = NULL;
    assert_int_equal(releases, 0);
    unload(&model);
    assert_int_equal(releases, 1);
}

static void a_plan_needs_static_shapes(void **state)
{
    (void)state;
    tenon_network *network = read_text(SHIFT_MODEL(OPEN_SIZE));
    tenon_plan *plan = NULL;
    assert_failure(tenon_core_plan_network(harness_core(), network, "REF", NULL, &plan),
                   TENON_BAD_ARGUMENT, "input 'x' has the dynamic shape [?,3]");
    tenon_network_release(network);

    network = read_text(STAGED_MODEL);
    assert_ok(tenon_core_plan_network(harness_core(), network, "REF", NULL, &plan));
    assert_true(plan->fits && !plan->is_complete);
    tenon_plan_release(plan);
    tenon_network_release(network);
}

static void a_builder_keeps_its_first_failure(void **state)
{
    (void)state;
    tenon_builder *builder = NULL;
    assert_ok(tenon_builder_create(harness_core(), "sum", &builder));
    const tenon_operation add = {sizeof add, TENON_OPERATOR_BINARY, {.binary = {TENON_BINARY_ADD}}};
    tenon_value_id operands[] = {tenon_builder_add_input(builder, "x", TENON_F32, &SCALAR), 77};
    tenon_builder_add_output(builder, "y",
                             tenon_builder_add_node(builder, "add", &add, operands, 2));
    tenon_network *network = NULL;
    assert_failure(tenon_builder_finish(builder, &network), TENON_BAD_ARGUMENT,
                   "node add: 77 is no value");
    assert_null(network);
    tenon_builder_release(builder);
}

static void a_struct_may_come_from_a_later_release(void **state)
{
    (void)state;
    struct {
        tenon_preprocessing steps;
        size_t later;
    } given = {{sizeof given, TENON_U8}, 1};
    tenon_network *network = read_text(SHIFT_MODEL(SIZE(1)));
    assert_failure(tenon_network_preprocess(network, "x", &given.steps), TENON_UNSUPPORTED,
                   "from a later release");
    given.later = 0;
    given.steps.size = 0;
    assert_failure(tenon_network_preprocess(network, "x", &given.steps), TENON_BAD_ARGUMENT,
                   "set the size of a tenon_preprocessing");
    given.steps.size = sizeof given;
    assert_ok(tenon_network_preprocess(network, "x", &given.steps));
    assert_int_equal(tenon_network_input(network, 0)->type, TENON_U8);
    tenon_network_release(network);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(outputs_follow_a_reshape),
        cmocka_unit_test(a_failed_change_changes_nothing),
        cmocka_unit_test(a_load_keeps_the_network_as_it_was),
        cmocka_unit_test(unknown_operators_are_all_named),
        cmocka_unit_test(lent_memory_goes_back_after_its_last_user),
        cmocka_unit_test(a_plan_needs_static_shapes),
        cmocka_unit_test(a_builder_keeps_its_first_failure),
        cmocka_unit_test(a_struct_may_come_from_a_later_release),
    };
    return cmocka_run_group_tests(tests, harness_start, harness_stop);
}
