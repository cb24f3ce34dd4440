/* Tests that BATCH runs requests together, and keeps their results apart. With a timeout of an
 * hour, a test that ends cannot have relied on the timeout. */
#include "tests/unit/core/models.h"

#define ROWS 4
#define PATIENT "batch_timeout=3600000"

#define LOOKUP                                                                                     \
    MODEL(17, SHAPED_INPUT("index", I64, SIZE(2)) OUTPUT("y") F32_CONSTANT(                        \
                  "table", "5", 10, 11, 12, 13, 14) NODE("Gather", "'table', 'index'", "'y'", ""))

typedef struct request_group {
    /* The last member never runs, so that a batch has a request to wait for. */
    loaded_model members[ROWS + 1];
} request_group;

static request_group create_request_group(const char *timeout)
{
    request_group all = {
        {load_network(read_text(LOOKUP), "BATCH:REF(4)", OPTIONS(timeout, "profiling=on"))}};
    for (size_t index = 1; index <= ROWS; index++) {
        assert_ok(tenon_executable_network_create_request(all.members[0].executable,
                                                          &all.members[index].request));
    }
    return all;
}

static void dismiss(request_group *all)
{
    for (size_t index = 0; index <= ROWS; index++) {
        unload(&all->members[index]);
    }
}

static void start(const request_group *all, size_t member, double index)
{
    bind_input(&all->members[member], 0, make_tensor(TENON_I64, DIMENSIONS(2), NUMBERS(index, 0)));
    assert_ok(tenon_infer_request_start(all->members[member].request));
}

/* Returns whether this member is the one that ran the batch. */
static bool finish(const request_group *all, size_t member, double index)
{
    const loaded_model *own = &all->members[member];
    assert_ok(tenon_infer_request_wait(own->request, TENON_WAIT_FOREVER));
    assert_output(own, 0, make_tensor(TENON_F32, DIMENSIONS(2), NUMBERS(10 + index, 10)));
    const tenon_timing *const *timings = NULL;
    size_t count = 0;
    assert_ok(tenon_infer_request_get_timings(own->request, &timings, &count));
    return count > 0;
}

static void assert_one_batch(const request_group *all)
{
    size_t runs = 0;
    for (size_t member = 0; member < ROWS; member++) {
        start(all, member, (double)member + 1);
    }
    for (size_t member = 0; member < ROWS; member++) {
        runs += finish(all, member, (double)member + 1);
    }
    assert_int_equal(runs, 1);
}

static void a_full_batch_runs_once_and_each_gets_its_own_rows(void **state)
{
    (void)state;
    request_group all = create_request_group(PATIENT);
    assert_int_equal(number_of(&all.members[0], "batch_size"), ROWS);
    assert_one_batch(&all);
    dismiss(&all);
}

static void a_batch_that_does_not_fill_runs_at_the_timeout(void **state)
{
    (void)state;
    request_group all = create_request_group("batch_timeout=20");
    for (size_t count = 1; count < ROWS; count++) {
        for (size_t member = 0; member < count; member++) {
            start(&all, member, (double)(count - member));
        }
        for (size_t member = 0; member < count; member++) {
            finish(&all, member, (double)(count - member));
        }
    }
    dismiss(&all);
}

static void nobody_waits_for_requests_that_do_not_exist(void **state)
{
    (void)state;
    request_group all = create_request_group(PATIENT);
    for (size_t member = 2; member <= ROWS; member++) {
        unload(&all.members[member]);
        all.members[member] = (loaded_model){0};
    }
    start(&all, 0, 3);
    start(&all, 1, 4);
    assert_int_equal(finish(&all, 0, 3) + finish(&all, 1, 4), 1);
    dismiss(&all);
}

static void a_bad_input_fails_only_its_own_request(void **state)
{
    (void)state;
    request_group all = create_request_group(PATIENT);
    for (size_t member = 0; member < ROWS; member++) {
        start(&all, member, member == 2 ? 99 : 1);
    }
    assert_failure(tenon_infer_request_wait(all.members[2].request, TENON_WAIT_FOREVER),
                   TENON_BAD_ARGUMENT, "99");
    finish(&all, 0, 1);
    finish(&all, 1, 1);
    finish(&all, 3, 1);
    assert_one_batch(&all);
    dismiss(&all);
}

static void a_cancelled_request_leaves_at_once_and_the_others_go_on(void **state)
{
    (void)state;
    request_group all = create_request_group("batch_timeout=1500");
    start(&all, 0, 1);
    start(&all, 1, 2);
    assert_int_equal(tenon_infer_request_wait(all.members[1].request, 20), TENON_TIMED_OUT);
    assert_ok(tenon_infer_request_cancel(all.members[1].request));
    assert_int_equal(tenon_infer_request_wait(all.members[1].request, TENON_WAIT_FOREVER),
                     TENON_CANCELLED);
    start(&all, 2, 3);
    start(&all, 3, 4);
    finish(&all, 0, 1);
    finish(&all, 2, 3);
    finish(&all, 3, 4);
    dismiss(&all);
}

static void stages_that_cannot_be_stacked_run_one_by_one(void **state)
{
    (void)state;
    loaded_model model = load_network(read_text(STAGED_MODEL), "BATCH:REF(4)", NULL);
    bind_input(&model, 0, make_tensor(TENON_F32, DIMENSIONS(1, 4), NUMBERS(1, -2, 3, 0)));
    assert_ok(tenon_infer_request_infer(model.request));
    assert_output(&model, 0, make_tensor(TENON_F32, SCALAR, NUMBERS(8)));
    unload(&model);

    model = load_network(read_text(MODEL(17, SHAPED_INPUT("x", F32, SIZE(3)) OUTPUT("y")
                                                 NODE("NonZero", "'x'", "'y'", ""))),
                         "BATCH:REF(4)", NULL);
    bind_input(&model, 0, make_tensor(TENON_F32, DIMENSIONS(3), NUMBERS(0, 5, 5)));
    assert_ok(tenon_infer_request_infer(model.request));
    assert_output(&model, 0, make_tensor(TENON_I64, DIMENSIONS(1, 2), NUMBERS(1, 2)));
    unload(&model);
}

/* clang-format off */
#define DOUBLING_LOOP                                                                              \
    MODEL(17, SHAPED_INPUT("x", F32, SIZE(1)) INPUT("trips", I64) OUTPUT("y")                      \
          NODE("Loop", "'trips', '', 'x'", "'y'", GRAPH("body",                                    \
               INPUT("trip", I64) INPUT("on", BOOL) INPUT("old", F32) OUTPUT("on") OUTPUT("new")   \
               NODE("Add", "'old', 'old'", "'new'", ""))))
/* clang-format on */

/* A wait on each trip would take more than an hour. */
static void a_loop_waits_only_once_for_an_idle_request(void **state)
{
    (void)state;
    loaded_model model = load_text(DOUBLING_LOOP, "BATCH:REF(4)", "batch_timeout=400");
    tenon_infer_request *idle = NULL;
    assert_ok(tenon_executable_network_create_request(model.executable, &idle));
    bind_input(&model, 0, make_tensor(TENON_F32, DIMENSIONS(1), NUMBERS(0)));
    bind_input(&model, 1, make_tensor(TENON_I64, SCALAR, NUMBERS(10000)));
    assert_ok(tenon_infer_request_infer(model.request));
    assert_output(&model, 0, make_tensor(TENON_F32, DIMENSIONS(1), NUMBERS(0)));
    tenon_infer_request_release(idle);
    unload(&model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_batch_runs_once_and_each_gets_its_own_rows),
        cmocka_unit_test(a_batch_that_does_not_fill_runs_at_the_timeout),
        cmocka_unit_test(nobody_waits_for_requests_that_do_not_exist),
        cmocka_unit_test(a_bad_input_fails_only_its_own_request),
        cmocka_unit_test(a_cancelled_request_leaves_at_once_and_the_others_go_on),
        cmocka_unit_test(stages_that_cannot_be_stacked_run_one_by_one),
        cmocka_unit_test(a_loop_waits_only_once_for_an_idle_request),
    };
    return cmocka_run_group_tests(tests, harness_start, harness_stop);
}
