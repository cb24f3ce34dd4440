/* Tests which networks with open dimensions are refused at the load. The test's devices run Mul and
 * Reshape, but not Neg. */
#include "tests/unit/core/models.h"

#define OPEN_ROW SHAPED_INPUT("x", F32, SIZE(1) OPEN_SIZE) OUTPUT("y")
#define SQUARE(result) NODE("Mul", "'x', 'x'", result, "")
#define NEGATION(result) NODE("Neg", "'x'", result, "")

static const char *const devices[] = {"TRIED", "AUTO:TRIED", "HETERO:TRIED", "MULTI:TRIED",
                                      "BATCH:TRIED(2)"};

static int start(void **state)
{
    harness_start(state);
    assert_ok(tenon_core_register_device(harness_core(), "TRIED", PICKY, OPTIONS("trials=on")));
    assert_ok(tenon_core_register_device(harness_core(), "PICKY", PICKY, OPTIONS("width=3")));
    return 0;
}

/* It takes over the network. */
static void assert_refused(tenon_network *network, const char *device, const char *words)
{
    tenon_executable_network *executable = NULL;
    assert_failure(tenon_core_load_network(harness_core(), network, device, NULL, &executable),
                   TENON_UNSUPPORTED, words);
    tenon_network_release(network);
}

static void assert_runs(const char *text, const char *device, const char *option,
                        const double *expected)
{
    loaded_model model = load_network(read_text(text), device, OPTIONS(option));
    bind_input(&model, 0, make_tensor(TENON_F32, DIMENSIONS(1, 3), NUMBERS(1, 2, 3)));
    assert_ok(tenon_infer_request_infer(model.request));
    assert_output(&model, 0, make_tensor(TENON_F32, DIMENSIONS(1, 3), expected));
    unload(&model);
}

static void a_node_that_is_declined_at_every_length_fails_the_load(void **state)
{
    (void)state;
    for (size_t index = 0; index < COUNT_OF(devices); index++) {
        assert_refused(read_text(MODEL(17, OPEN_ROW NEGATION("'y'"))), devices[index],
                       "it runs only add");
    }
}

static void the_refusal_outlasts_lengths_that_do_not_suit_the_model(void **state)
{
    (void)state;
    const char *text = MODEL(17, OPEN_ROW I64_CONSTANT("sizes", "2", -1, 7) NEGATION("'negated'")
                                     NODE("Reshape", "'negated', 'sizes'", "'y'", ""));
    assert_refused(read_text(text), "TRIED", "it runs only add");
}

static void a_declined_node_beside_a_growing_state_fails_the_load(void **state)
{
    (void)state;
    const char *text =
        MODEL(17, SHAPED_INPUT("total", F32, SIZE(1) OPEN_SIZE) OUTPUT("next")
                      SHAPED_INPUT("x", F32, SIZE(1) SIZE(1)) OUTPUT("y") NEGATION("'y'")
                          NODE("Concat", "'total', 'x'", "'next'", INTEGER("axis", 1)));
    assert_refused(read_tied(text), "TRIED", "it runs only add");
}

static void a_model_that_suits_no_trial_length_loads(void **state)
{
    (void)state;
    assert_runs(MODEL(17, OPEN_ROW I64_CONSTANT("sizes", "2", -1, 3) SQUARE("'square'")
                              NODE("Reshape", "'square', 'sizes'", "'y'", "")),
                "TRIED", NULL, NUMBERS(1, 4, 9));
}

static void one_accepted_length_is_enough(void **state)
{
    (void)state;
    loaded_model model =
        load_network(read_text(MODEL(17, OPEN_ROW SQUARE("'y'"))), "TRIED", OPTIONS("width=1"));
    bind_input(&model, 0, make_tensor(TENON_F32, DIMENSIONS(1, 3), NULL));
    assert_failure(tenon_infer_request_infer(model.request), TENON_UNSUPPORTED, "another width");
    unload(&model);
}

static void a_device_that_wants_no_trials_runs_its_own_shapes(void **state)
{
    (void)state;
    const char *text = MODEL(17, OPEN_ROW SQUARE("'y'"));
    assert_runs(text, "PICKY", NULL, NUMBERS(1, 4, 9));
    assert_runs(text, "AUTO:TRIED,PICKY", "TRIED.width=5", NUMBERS(1, 4, 9));
}

static void another_child_takes_what_the_first_declines(void **state)
{
    (void)state;
    const char *text = MODEL(17, OPEN_ROW NEGATION("'y'"));
    assert_runs(text, "AUTO:TRIED,REF", NULL, NUMBERS(-1, -2, -3));
    assert_runs(text, "HETERO:TRIED,REF", NULL, NUMBERS(-1, -2, -3));
}

static void a_declined_branch_that_the_real_shapes_avoid_loads(void **state)
{
    (void)state;
    /* clang-format off */
    const char *text =
        MODEL(17, OPEN_ROW I64_CONSTANT("three", "", 3)
              NODE("Size", "'x'", "'count'", "") NODE("Equal", "'count', 'three'", "'fits'", "")
              NODE("If", "'fits'", "'y'", GRAPH("then_branch", OUTPUT("a") SQUARE("'a'"))
                                          GRAPH("else_branch", OUTPUT("b") NEGATION("'b'"))));
    /* clang-format on */
    assert_runs(text, "TRIED", NULL, NUMBERS(1, 4, 9));
}

/* The sizes of a reshape are an input, so the first stage ends there. Other nodes follow. */
#define STAGED(row, ...)                                                                           \
    MODEL(17, SHAPED_INPUT("row", F32, row) SHAPED_INPUT("sizes", I64, SIZE(2)) OUTPUT("y")        \
                  NODE("Reshape", "'row', 'sizes'", "'x'", "") __VA_ARGS__)

static void a_declined_node_of_a_later_stage_fails_the_load(void **state)
{
    (void)state;
    assert_refused(read_text(STAGED(SIZE(1), NEGATION("'y'"))), "TRIED", "it runs only add");
    assert_refused(read_text(STAGED(OPEN_SIZE, NEGATION("'y'"))), "TRIED", "it runs only add");
}

static void a_later_stage_that_the_passes_simplify_loads(void **state)
{
    (void)state;
    /* clang-format off */
    const char *text =
        STAGED(SIZE(1), SHAPED_INPUT("matrix", F32, SIZE(2) SIZE(3))
               NODE("Transpose", "'matrix'", "'turned'", "")
               NODE("Transpose", "'turned'", "'restored'", "")
               NODE("Mul", "'x', 'restored'", "'y'", ""));
    /* clang-format on */
    loaded_model model = load_network(read_text(text), "TRIED", NULL);
    unload(&model);
}

static void a_declined_branch_that_the_data_avoids_loads(void **state)
{
    (void)state;
    /* clang-format off */
    const char *text =
        MODEL(17, OPEN_ROW SHAPED_INPUT("negates", BOOL, "")
              NODE("If", "'negates'", "'y'", GRAPH("then_branch", OUTPUT("a") NEGATION("'a'"))
                                             GRAPH("else_branch", OUTPUT("b") SQUARE("'b'"))));
    /* clang-format on */
    assert_runs(text, "TRIED", NULL, NUMBERS(1, 4, 9));
}

static void a_declined_node_that_only_computes_a_size_loads(void **state)
{
    (void)state;
    /* clang-format off */
    const char *text =
        MODEL(17, OPEN_ROW SHAPED_INPUT("negated", I64, SIZE(2))
              NODE("Neg", "'negated'", "'sizes'", "") SQUARE("'square'")
              NODE("Reshape", "'square', 'sizes'", "'y'", ""));
    /* clang-format on */
    loaded_model model = load_network(read_text(text), "TRIED", NULL);
    bind_input(&model, 0, make_tensor(TENON_F32, DIMENSIONS(1, 3), NUMBERS(1, 2, 3)));
    bind_input(&model, 1, make_tensor(TENON_I64, DIMENSIONS(2), NUMBERS(-3, -1)));
    assert_ok(tenon_infer_request_infer(model.request));
    assert_output(&model, 0, make_tensor(TENON_F32, DIMENSIONS(3, 1), NUMBERS(1, 4, 9)));
    unload(&model);
}

static void a_declined_loop_that_makes_no_trip_loads(void **state)
{
    (void)state;
    /* clang-format off */
    const char *text =
        MODEL(17, OPEN_ROW SHAPED_INPUT("trips", I64, "") SQUARE("'square'")
              NODE("Loop", "'trips', '', 'square'", "'y'", GRAPH("body",
                   INPUT("trip", I64) INPUT("on", BOOL) INPUT("old", F32) OUTPUT("on") OUTPUT("new")
                   NODE("Neg", "'old'", "'new'", ""))));
    /* clang-format on */
    loaded_model model = load_network(read_text(text), "TRIED", NULL);
    unload(&model);
}

static void a_later_stage_whose_declined_node_folds_loads(void **state)
{
    (void)state;
    /* clang-format off */
    const char *text =
        STAGED(SIZE(1), I64_CONSTANT("square", "2", 256, 256) F32_CONSTANT("zero", "", 0)
               F32_CONSTANT("one", "", 1) F32_CONSTANT("count", "", 65536)
               NODE("Range", "'zero', 'count', 'one'", "'ramp'", "")
               NODE("Reshape", "'ramp', 'square'", "'table'", "")
               NODE("MatMul", "'table', 'table'", "'product'", "")
               NODE("Neg", "'product'", "'negated'", "")
               NODE("Mul", "'x', 'negated'", "'y'", ""));
    /* clang-format on */
    loaded_model model = load_network(read_text(text), "TRIED", NULL);
    unload(&model);
}

/* Only a length of 224 suits the model, and there the product has over 2^28 elements. */
static void a_refusal_of_a_huge_trial_does_not_fail_the_load(void **state)
{
    (void)state;
    /* clang-format off */
    const char *text =
        MODEL(17, SHAPED_INPUT("x", F32, SIZE(1) OPEN_SIZE OPEN_SIZE) OUTPUT("y")
              I64_CONSTANT("tall", "3", -1, 1, 7) I64_CONSTANT("wide", "3", 1, -1, 7)
              NODE("Reshape", "'x', 'tall'", "'rows'", "")
              NODE("Reshape", "'x', 'wide'", "'columns'", "")
              NODE("Mul", "'rows', 'columns'", "'y'", ""));
    /* clang-format on */
    loaded_model model = load_network(read_text(text), "TRIED", OPTIONS("width=3"));
    unload(&model);
}

static void a_trial_takes_no_working_memory(void **state)
{
    (void)state;
    const char *text = MODEL(17, SHAPED_INPUT("x", F32, SIZE(1) OPEN_SIZE OPEN_SIZE) OUTPUT("y")
                                     SQUARE("'square'") NODE("MatMul", "'square', 'x'", "'y'", ""));
    for (size_t index = 0; index < COUNT_OF(devices); index++) {
        loaded_model model = load_network(read_text(text), devices[index], NULL);
        assert_in_range(number_of(&model, "held_bytes"), 1, sizeof(float[224][224]) - 1);
        unload(&model);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_node_that_is_declined_at_every_length_fails_the_load),
        cmocka_unit_test(the_refusal_outlasts_lengths_that_do_not_suit_the_model),
        cmocka_unit_test(a_declined_node_beside_a_growing_state_fails_the_load),
        cmocka_unit_test(a_model_that_suits_no_trial_length_loads),
        cmocka_unit_test(one_accepted_length_is_enough),
        cmocka_unit_test(a_device_that_wants_no_trials_runs_its_own_shapes),
        cmocka_unit_test(another_child_takes_what_the_first_declines),
        cmocka_unit_test(a_declined_branch_that_the_real_shapes_avoid_loads),
        cmocka_unit_test(a_declined_node_of_a_later_stage_fails_the_load),
        cmocka_unit_test(a_declined_node_that_only_computes_a_size_loads),
        cmocka_unit_test(a_later_stage_that_the_passes_simplify_loads),
        cmocka_unit_test(a_declined_branch_that_the_data_avoids_loads),
        cmocka_unit_test(a_declined_loop_that_makes_no_trip_loads),
        cmocka_unit_test(a_later_stage_whose_declined_node_folds_loads),
        cmocka_unit_test(a_refusal_of_a_huge_trial_does_not_fail_the_load),
        cmocka_unit_test(a_trial_takes_no_working_memory),
    };
    return cmocka_run_group_tests(tests, start, harness_stop);
}
