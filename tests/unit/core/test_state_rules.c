/* The rules of state that are the same on every device: ties, failures, batches, limits, export. */
#include "tests/unit/core/models.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define PAIR(...) make_tensor(TENON_F32, DIMENSIONS(1, 2), NUMBERS(__VA_ARGS__))
#define COUNTING(...) make_tensor(TENON_F32, DIMENSIONS(__VA_ARGS__), NULL)

static tenon_status infer(const loaded_model *model, tenon_tensor *input)
{
    bind_input(model, 0, input);
    return tenon_infer_request_infer(model->request);
}

static tenon_status tie(tenon_network *network, const char *output, const char *input)
{
    return tenon_network_tie(network, 1, &output, &input);
}

static void tied_ports_are_hidden(void **state)
{
    (void)state;
    loaded_model model = load_network(read_tied(SUM_MODEL(SIZE(1))), "REF", NULL);
    const tenon_network *network = model.network;
    assert_string_equal(tenon_network_input(network, 0)->name, "x");
    assert_string_equal(tenon_network_output(network, 0)->name, "y");
    assert_null(tenon_network_input(network, 1));
    assert_null(tenon_network_output(network, 1));
    assert_null(tenon_network_state(network, 1));
    size_t index = 1;
    assert_ok(tenon_network_find_output(network, "y", &index));
    assert_int_equal(index, 0);
    assert_failure(tenon_network_find_input(network, "total", &index), TENON_NOT_FOUND,
                   "no input 'total'; it has 'x'");
    assert_failure(tenon_network_find_state(network, "x", &index), TENON_NOT_FOUND,
                   "no state 'x'; it has 'total'");
    tenon_tensor *tensor = NULL;
    assert_failure(tenon_infer_request_get_input(model.request, 1, &tensor), TENON_NOT_FOUND,
                   "the network has 1");
    assert_failure(tenon_infer_request_read_state(model.request, 1, &tensor), TENON_NOT_FOUND,
                   "no state 1");
    unload(&model);
}

static void a_wrong_tie_changes_nothing(void **state)
{
    (void)state;
    tenon_network *network = read_text(MODEL(
        17, SHAPED_INPUT("a", F32, SIZE(2)) SHAPED_INPUT("b", F32, SIZE(3)) OUTPUT("c")
                OUTPUT("size") NODE("Relu", "'a'", "'c'", "") NODE("Shape", "'b'", "'size'", "")));
    assert_failure(tie(network, "c", "b"), TENON_BAD_ARGUMENT,
                   "state 'b' is f32 [3], and cannot become f32 [2]");
    assert_failure(tie(network, "size", "a"), TENON_BAD_ARGUMENT, "cannot become i64 [1]");
    assert_failure(tie(network, "a", "a"), TENON_NOT_FOUND, "no output 'a'");
    assert_failure(tie(network, "c", NULL), TENON_BAD_ARGUMENT, "is NULL");
    assert_failure(tenon_network_tie(network, 2, OPTIONS("c", "c"), OPTIONS("a", "b")),
                   TENON_NOT_FOUND, "no output 'c'");
    assert_int_equal(tenon_network_state_count(network), 0);
    assert_int_equal(tenon_network_input_count(network), 2);
    tenon_network_release(network);

    network = read_text(MODEL(17, INPUT("a", F32) OUTPUT("c") NODE("Relu", "'a'", "'c'", "")));
    assert_failure(tie(network, "c", "a"), TENON_BAD_ARGUMENT, "'a' has no rank");
    tenon_network_release(network);
}

static void a_default_value_is_the_initial_one(void **state)
{
    (void)state;
    tenon_network *network =
        read_text(MODEL(17, SHAPED_INPUT("x", F32, SIZE(1) SIZE(2)) SHAPED_INPUT(
                                "total", F32, SIZE(1) SIZE(2)) F32_CONSTANT("total", "1, 2", 10, 20)
                                OUTPUT("next") NODE("Add", "'x', 'total'", "'next'", "")));
    assert_ok(tenon_network_add_inputs(network, 1, OPTIONS("total")));
    assert_ok(tie(network, "next", "total"));
    loaded_model model = load_network(network, "REF", NULL);
    assert_state(&model, 0, PAIR(10, 20));
    assert_ok(infer(&model, PAIR(1, 2)));
    assert_state(&model, 0, PAIR(11, 22));
    assert_ok(tenon_network_set_layout(network, "total", "NC"));
    assert_failure(tenon_network_set_batch(network, 3), TENON_BAD_ARGUMENT,
                   "state 'total' is [3,2], which excludes its default value of [1,2]");
    unload(&model);
}

/* The state shrinks, so the check of the new value would never see the excess. */
static void a_default_value_must_fit_the_capacity(void **state)
{
    (void)state;
    tenon_network *network = read_text(MODEL(
        17, SHAPED_INPUT("total", F32, SIZE(1) OPEN_SIZE) F32_CONSTANT("total", "1, 3", 1, 2, 3)
                OUTPUT("next") NODE("ReduceMax", "'total'", "'next'", "")));
    assert_ok(tenon_network_add_inputs(network, 1, OPTIONS("total")));
    assert_ok(tie(network, "next", "total"));
    assert_ok(tenon_network_set_state_capacity(network, NULL, 2));
    loaded_model model = load_network(network, "REF", NULL);
    assert_failure(tenon_infer_request_infer(model.request), TENON_OUT_OF_MEMORY,
                   "[1,3], past its capacity of 2");
    unload(&model);
}

/* The gather fails after the new state has been written. */
static void a_late_failure_leaves_the_state(void **state)
{
    (void)state;
    loaded_model model = load_network(
        read_tied(MODEL(
            17, SHAPED_INPUT("x", F32, SIZE(1) SIZE(2)) SHAPED_INPUT("total", F32, SIZE(1) SIZE(2))
                    OUTPUT("next") OUTPUT("y") NODE("Add", "'x', 'total'", "'next'", "")
                        NODE("Cast", "'next'", "'places'", INTEGER("to", 7))
                            NODE("Gather", "'x', 'places'", "'y'", INTEGER("axis", 1)))),
        "REF", NULL);
    assert_int_not_equal(infer(&model, PAIR(7, 7)), TENON_OK);
    assert_state(&model, 0, PAIR(0, 0));
    assert_ok(infer(&model, PAIR(0, 1)));
    assert_int_not_equal(infer(&model, PAIR(7, 7)), TENON_OK);
    assert_state(&model, 0, PAIR(0, 1));

    tenon_tensor *wrong = COUNTING(1, 3);
    assert_failure(tenon_infer_request_write_state(model.request, 0, wrong), TENON_BAD_ARGUMENT,
                   "cannot become f32 [1,3]");
    tenon_tensor_release(wrong);
    assert_ok(infer(&model, PAIR(1, 0)));
    assert_state(&model, 0, PAIR(1, 1));
    unload(&model);
}

static void a_reshape_must_suit_the_state(void **state)
{
    (void)state;
    tenon_network *network = read_tied(SUM_MODEL(SIZE(1)));
    const tenon_shape shapes[] = {DIMENSIONS(3, 2), DIMENSIONS(3, 2)};
    assert_failure(tenon_network_reshape(network, 1, OPTIONS("x"), shapes), TENON_BAD_ARGUMENT,
                   "state 'total' is f32 [1,2], and cannot become f32 [3,2]");
    assert_ok(tenon_network_reshape(network, 2, OPTIONS("x", "total"), shapes));
    loaded_model model = load_network(network, "REF", NULL);
    assert_ok(tenon_executable_network_prepare(model.executable, 1, OPTIONS("x"), shapes));
    assert_ok(infer(&model, COUNTING(3, 2)));
    assert_state(&model, 0, COUNTING(3, 2));
    unload(&model);
}

static void a_batch_needs_an_axis_in_the_state(void **state)
{
    (void)state;
    tenon_network *network =
        read_tied(MODEL(17, SHAPED_INPUT("x", F32, SIZE(1) SIZE(1))
                                SHAPED_INPUT("total", F32, SIZE(2) SIZE(1) SIZE(1)) OUTPUT("next")
                                    NODE("Add", "'x', 'total'", "'next'", "")));
    assert_failure(tenon_network_set_batch(network, 3), TENON_UNSUPPORTED,
                   "state 'total' has no batch axis");
    assert_ok(tenon_network_set_layout(network, "total", "?N?"));
    assert_ok(tenon_network_set_batch(network, TENON_DYNAMIC));
    loaded_model model = load_network(network, "REF", NULL);
    assert_ok(infer(&model, COUNTING(3, 1)));
    assert_ok(infer(&model, COUNTING(3, 1)));
    assert_state(&model, 0, make_tensor(TENON_F32, DIMENSIONS(2, 3, 1), NUMBERS(2, 4, 6, 2, 4, 6)));
    assert_failure(infer(&model, COUNTING(1, 1)), TENON_BAD_ARGUMENT,
                   "state 'total': it has 3 rows, and the inputs have 1");
    unload(&model);
}

/* Each row has 16 KiB of working memory, and the last piece overlaps the one before. */
static void a_split_batch_counts_each_row_once(void **state)
{
    (void)state;
    tenon_network *network = read_tied(MODEL(
        17, SHAPED_INPUT("x", F32, SIZE(1) SIZE(1)) SHAPED_INPUT("total", F32, SIZE(1) SIZE(1))
                OUTPUT("next") I64_CONSTANT("wide", "2", 1, 4096)
                    NODE("Add", "'x', 'total'", "'sum'", "")
                        NODE("Expand", "'sum', 'wide'", "'copies'", "")
                            NODE("ReduceMax", "'copies'", "'next'", INTEGERS("axes", 1))));
    assert_ok(tenon_network_set_batch(network, 7));
    loaded_model model = load_network(network, "REF", OPTIONS("memory_limit=80K"));
    assert_in_range(number_of(&model, "batch_piece"), 2, 6);
    assert_ok(infer(&model, COUNTING(7, 1)));
    assert_ok(infer(&model, COUNTING(7, 1)));
    assert_state(&model, 0,
                 make_tensor(TENON_F32, DIMENSIONS(7, 1), NUMBERS(2, 4, 6, 8, 10, 12, 14)));
    unload(&model);
}

/* A size depends on data, so the model has two stages and its rows run one by one. */
static void state_passes_through_stages_row_by_row(void **state)
{
    (void)state;
    tenon_network *network = read_tied(MODEL(
        17, SHAPED_INPUT("x", F32, SIZE(1) SIZE(2)) SHAPED_INPUT("total", F32, SIZE(1) SIZE(1))
                OUTPUT("next") NODE("NonZero", "'x'", "'places'", "")
                    NODE("Shape", "'places'", "'count'", INTEGER("start", 1))
                        NODE("Cast", "'count'", "'more'", INTEGER("to", 1))
                            NODE("Add", "'total', 'more'", "'next'", "")));
    assert_ok(tenon_network_set_batch(network, 2));
    loaded_model model = load_network(network, "REF", NULL);
    assert_ok(infer(&model, make_tensor(TENON_F32, DIMENSIONS(2, 2), NUMBERS(0, 1, 1, 1))));
    assert_ok(infer(&model, COUNTING(2, 2)));
    assert_state(&model, 0, make_tensor(TENON_F32, DIMENSIONS(2, 1), NUMBERS(3, 4)));
    unload(&model);
}

static void a_model_with_no_other_input_takes_a_batch(void **state)
{
    (void)state;
    tenon_network *network =
        read_tied(MODEL(17, SHAPED_INPUT("total", F32, SIZE(1)) F32_CONSTANT("one", "", 1)
                                OUTPUT("next") NODE("Add", "'total', 'one'", "'next'", "")));
    assert_ok(tenon_network_set_batch(network, 2));
    loaded_model model = load_network(network, "REF", NULL);
    assert_ok(tenon_infer_request_infer(model.request));
    assert_ok(tenon_infer_request_infer(model.request));
    assert_state(&model, 0, make_tensor(TENON_F32, DIMENSIONS(2), NUMBERS(2, 2)));
    unload(&model);
}

/* The first axis of x is time here, so it does not multiply the state. */
static void a_plan_counts_a_state_that_all_rows_share_once(void **state)
{
    (void)state;
    tenon_network *network = read_tied(MODEL(
        17, SHAPED_INPUT("x", F32, SIZE(1) SIZE(2)) SHAPED_INPUT("total", F32, SIZE(1) SIZE(2))
                OUTPUT("next") NODE("Add", "'x', 'total'", "'sums'", "")
                    NODE("ReduceMax", "'sums'", "'next'", INTEGERS("axes", 0))));
    assert_ok(tenon_network_reshape(network, 1, OPTIONS("x"), &DIMENSIONS(5, 2)));
    tenon_plan *plan = NULL;
    assert_ok(
        tenon_core_plan_network(harness_core(), network, "REF", OPTIONS("memory_limit=1M"), &plan));
    assert_int_equal(plan->state_bytes, 4 * sizeof(float));
    tenon_plan_release(plan);
    tenon_network_release(network);
}

static void the_capacity_is_planned_counted_and_limited(void **state)
{
    (void)state;
    const uint64_t bytes = 2 * sizeof(float) * 100000;
    tenon_network *network = read_tied(HISTORY_MODEL);
    assert_ok(tenon_network_set_state_capacity(network, NULL, 100000));
    assert_ok(tenon_network_reshape(network, 1, OPTIONS("x"), &DIMENSIONS(1, 2)));
    tenon_plan *plan = NULL;
    assert_ok(
        tenon_core_plan_network(harness_core(), network, "REF", OPTIONS("memory_limit=2M"), &plan));
    assert_int_equal(plan->state_bytes, bytes);
    assert_in_range(plan->peak_device_bytes, bytes, bytes + 100000);
    assert_in_range(plan->peak_bytes, bytes, bytes + 100000);
    assert_int_equal(plan->max_batch, 2);
    assert_false(plan->is_complete);
    tenon_plan_release(plan);

    tenon_executable_network *refused = NULL;
    assert_failure(tenon_core_load_network(harness_core(), network, "REF",
                                           OPTIONS("memory_limit=500K"), &refused),
                   TENON_OUT_OF_MEMORY, "state takes 800000 bytes");
    assert_non_null(strstr(tenon_last_error(), "its weights and state do not fit"));
    loaded_model model = load_network(network, "REF", OPTIONS("memory_limit=2M"));
    tenon_infer_request *second = NULL;
    tenon_infer_request *third = NULL;
    assert_ok(tenon_executable_network_create_request(model.executable, &second));
    assert_failure(tenon_executable_network_create_request(model.executable, &third),
                   TENON_OUT_OF_MEMORY, "within memory_limit");
    assert_int_equal(number_of(&model, "state_bytes"), 2 * bytes);
    assert_true(number_of(&model, "held_bytes") >= (long long)(2 * bytes));
    tenon_infer_request_release(second);
    assert_int_equal(number_of(&model, "state_bytes"), bytes);

    for (int round = 0; round < 10; round++) {
        assert_ok(infer(&model, PAIR(1, 2)));
    }
    assert_int_equal(number_of(&model, "state_bytes"), bytes);
    assert_int_equal(number_of(&model, "cached_shapes"), 2);
    unload(&model);
}

static void a_load_refuses_the_first_inference_that_a_plan_refuses(void **state)
{
    (void)state;
    tenon_network *network = read_tied(HISTORY_MODEL);
    assert_ok(tenon_network_reshape(network, 1, OPTIONS("x"), &DIMENSIONS(1, 2)));
    tenon_plan *plan = NULL;
    assert_ok(tenon_core_plan_network(harness_core(), network, "REF", NULL, &plan));
    char enough[40];
    char too_little[40];
    snprintf(enough, sizeof enough, "memory_limit=%" PRIu64, plan->peak_device_bytes);
    snprintf(too_little, sizeof too_little, "memory_limit=%" PRIu64, plan->peak_device_bytes - 1);
    tenon_plan_release(plan);

    tenon_executable_network *refused = NULL;
    assert_failure(
        tenon_core_load_network(harness_core(), network, "REF", OPTIONS(too_little), &refused),
        TENON_OUT_OF_MEMORY, "and memory_limit is");
    loaded_model model = load_network(network, "REF", OPTIONS(enough));
    assert_ok(infer(&model, PAIR(1, 2)));
    unload(&model);
}

static void an_export_keeps_the_tie_and_the_capacity(void **state)
{
    (void)state;
    tenon_network *network = read_tied(HISTORY_MODEL);
    assert_ok(tenon_network_set_state_capacity(network, NULL, 5));
    loaded_model model = load_network(network, "REF", NULL);
    assert_ok(infer(&model, PAIR(8, 9)));
    assert_ok(tenon_executable_network_export(model.executable, "tied.tenon"));
    unload(&model);

    assert_ok(load_file("tied.tenon", "REF", NULL, &model));
    assert_int_equal(tenon_network_input_count(model.network), 1);
    assert_int_equal(tenon_network_state(model.network, 0)->capacity, 5);
    assert_int_equal(tenon_network_state(model.network, 0)->growing_axis, 1);
    assert_ok(infer(&model, PAIR(1, 2)));
    assert_ok(infer(&model, PAIR(3, 4)));
    assert_output(&model, 0, COUNTING(1, 4));
    unload(&model);
}

static void never_called(tenon_infer_request *request, tenon_status status, void *user_data)
{
    (void)request;
    (void)user_data;
    fail_msg("a callback got the status %d", (int)status);
}

static void a_queue_and_a_calibrator_refuse_state(void **state)
{
    (void)state;
    loaded_model model = load_network(read_tied(SUM_MODEL(SIZE(1))), "REF", NULL);
    tenon_queue *queue = NULL;
    assert_failure(tenon_queue_create(model.executable, 0, never_called, &queue), TENON_UNSUPPORTED,
                   "cannot keep state 'total'");
    tenon_calibrator *calibrator = NULL;
    assert_failure(tenon_calibrator_create(harness_core(), model.network, "REF", NULL, &calibrator),
                   TENON_UNSUPPORTED, "cannot keep state 'total'");
    unload(&model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tied_ports_are_hidden),
        cmocka_unit_test(a_wrong_tie_changes_nothing),
        cmocka_unit_test(a_default_value_is_the_initial_one),
        cmocka_unit_test(a_default_value_must_fit_the_capacity),
        cmocka_unit_test(a_late_failure_leaves_the_state),
        cmocka_unit_test(a_reshape_must_suit_the_state),
        cmocka_unit_test(a_batch_needs_an_axis_in_the_state),
        cmocka_unit_test(a_split_batch_counts_each_row_once),
        cmocka_unit_test(state_passes_through_stages_row_by_row),
        cmocka_unit_test(a_model_with_no_other_input_takes_a_batch),
        cmocka_unit_test(a_plan_counts_a_state_that_all_rows_share_once),
        cmocka_unit_test(the_capacity_is_planned_counted_and_limited),
        cmocka_unit_test(a_load_refuses_the_first_inference_that_a_plan_refuses),
        cmocka_unit_test(an_export_keeps_the_tie_and_the_capacity),
        cmocka_unit_test(a_queue_and_a_calibrator_refuse_state),
    };
    return cmocka_run_group_tests(tests, harness_start, harness_stop);
}
