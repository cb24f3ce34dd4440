/* Tests the request queue. */
#include "tests/unit/core/models.h"

#include <semaphore.h>
#include <stdatomic.h>

#define SUBMISSIONS 500

typedef struct ticket {
    float result;
    atomic_int calls;
    sem_t *gate;         /* The callback waits at this gate, if it is set. */
    tenon_queue *to_end; /* The callback releases this queue, if it is set. */
    sem_t *has_ended;
} ticket;

static void note_result(tenon_infer_request *request, tenon_status status, void *user_data)
{
    ticket *own = user_data;
    tenon_tensor *output = NULL;
    if (status == TENON_OK && tenon_infer_request_get_output(request, 0, &output) == TENON_OK) {
        own->result = *(const float *)tenon_tensor_data(output);
    }
    own->calls++;
    if (own->gate != NULL) {
        sem_wait(own->gate);
    }
    tenon_queue_release(own->to_end);
    if (own->has_ended != NULL) {
        sem_post(own->has_ended);
    }
}

/* Returns a queue that holds the only reference to its network. */
static tenon_queue *open_queue(const char *text, const char *device, size_t size)
{
    loaded_model model = load_network(read_text(text), device, OPTIONS("streams=3"));
    tenon_queue *queue = NULL;
    assert_ok(tenon_queue_create(model.executable, size, note_result, &queue));
    unload(&model);
    return queue;
}

static tenon_status submit(tenon_queue *queue, tenon_tensor *input, ticket *own, int64_t timeout)
{
    tenon_status status =
        tenon_queue_submit(queue, (const tenon_tensor *[]){input}, 1, own, timeout);
    memset(tenon_tensor_data(input), 0xff, tenon_tensor_bytes(input));
    tenon_tensor_release(input);
    return status;
}

static tenon_tensor *row(double first)
{
    return make_tensor(TENON_F32, DIMENSIONS(1, 3), NUMBERS(first, 0, 0));
}

static void each_submission_gets_its_own_result_once(void **state)
{
    (void)state;
    const char *const devices[] = {"REF", "BATCH:REF(3)", "MULTI:REF,REF"};
    for (size_t device = 0; device < COUNT_OF(devices); device++) {
        tenon_queue *queue = open_queue(SHIFT_MODEL(OPEN_SIZE), devices[device], 0);
        assert_int_equal(tenon_queue_request_count(queue), 4);
        ticket *tickets = test_calloc(SUBMISSIONS, sizeof *tickets);
        for (int index = 0; index < SUBMISSIONS; index++) {
            assert_ok(submit(queue, row(index), &tickets[index], TENON_WAIT_FOREVER));
        }
        assert_ok(tenon_queue_wait_all(queue, TENON_WAIT_FOREVER));
        for (int index = 0; index < SUBMISSIONS; index++) {
            assert_int_equal(tickets[index].calls, 1);
            assert_true(tickets[index].result == (float)index + 10);
        }
        test_free(tickets);
        tenon_queue_release(queue);
    }
}

static void a_full_queue_holds_the_submitter_back(void **state)
{
    (void)state;
    sem_t gate;
    sem_init(&gate, 0, 0);
    ticket held = {.gate = &gate};
    ticket late = {0};
    tenon_queue *queue = open_queue(SHIFT_MODEL(SIZE(1)), "REF", 1);
    assert_ok(submit(queue, row(1), &held, 0));
    assert_failure(submit(queue, row(2), &late, 10), TENON_TIMED_OUT, "full");
    assert_failure(tenon_queue_wait_all(queue, 0), TENON_TIMED_OUT, "go on");
    assert_int_equal(late.calls, 0);
    sem_post(&gate);
    assert_ok(submit(queue, row(3), &late, TENON_WAIT_FOREVER));
    tenon_queue_release(queue);
    assert_true(late.calls == 1 && late.result == 13);
}

static void failures_are_reported_and_cost_no_request(void **state)
{
    (void)state;
    tenon_queue *queue = open_queue(
        MODEL(17, SHAPED_INPUT("index", I64, SIZE(1)) OUTPUT("y") F32_CONSTANT("table", "2", 10, 11)
                      NODE("Gather", "'table', 'index'", "'y'", "")),
        "REF", 1);
    ticket own = {0};
    assert_failure(submit(queue, row(0), &own, 0), TENON_BAD_ARGUMENT, "is i64 [1]");
    assert_failure(tenon_queue_submit(queue, NULL, 0, &own, 0), TENON_BAD_ARGUMENT, "has 1 inputs");
    assert_ok(submit(queue, make_tensor(TENON_I64, DIMENSIONS(1), NUMBERS(7)), &own, 0));
    assert_ok(submit(queue, make_tensor(TENON_I64, DIMENSIONS(1), NULL), &own, TENON_WAIT_FOREVER));
    assert_failure(tenon_queue_wait_all(queue, TENON_WAIT_FOREVER), TENON_BAD_ARGUMENT, "7");
    assert_ok(tenon_queue_wait_all(queue, 0));
    assert_true(own.calls == 2 && own.result == 11);
    tenon_queue_release(queue);
}

static void cancelling_ends_what_is_waiting(void **state)
{
    (void)state;
    loaded_model model = load_network(read_text(SHIFT_MODEL(SIZE(1))), "BATCH:REF(4)",
                                      OPTIONS("batch_timeout=3600000"));
    tenon_queue *queue = NULL;
    assert_ok(tenon_queue_create(model.executable, 0, note_result, &queue));
    ticket own = {0};
    assert_ok(submit(queue, row(1), &own, 0));
    assert_ok(tenon_queue_cancel(queue));
    assert_int_equal(tenon_queue_wait_all(queue, TENON_WAIT_FOREVER), TENON_CANCELLED);
    assert_int_equal(own.calls, 1);
    tenon_queue_release(queue);
    unload(&model);
}

static void a_callback_may_release_the_last_reference(void **state)
{
    (void)state;
    sem_t gate;
    sem_t has_ended;
    sem_init(&gate, 0, 0);
    sem_init(&has_ended, 0, 0);
    tenon_queue *queue = open_queue(SHIFT_MODEL(SIZE(1)), "REF", 2);
    ticket own = {.gate = &gate, .to_end = queue, .has_ended = &has_ended};
    assert_ok(submit(queue, row(1), &own, 0));
    sem_post(&gate);
    sem_wait(&has_ended);
    assert_true(own.result == 11);
}

static void bind_users_tensor(tenon_infer_request *request, tenon_status status, void *tensor)
{
    (void)status;
    (void)tenon_infer_request_bind_input(request, 0, tensor);
}

static void a_tensor_that_a_callback_bound_is_not_overwritten(void **state)
{
    (void)state;
    loaded_model model = load_text(SHIFT_MODEL(SIZE(1)), "REF", NULL);
    tenon_queue *queue = NULL;
    assert_ok(tenon_queue_create(model.executable, 1, bind_users_tensor, &queue));
    tenon_tensor *bound = row(7);
    tenon_tensor *given = row(1);
    for (int round = 0; round < 2; round++) {
        assert_ok(tenon_queue_submit(queue, (const tenon_tensor *[]){given}, 1, bound,
                                     TENON_WAIT_FOREVER));
    }
    tenon_queue_release(queue);
    assert_true(*(const float *)tenon_tensor_data(bound) == 7);
    tenon_tensor_release(bound);
    tenon_tensor_release(given);
    unload(&model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_callback_may_release_the_last_reference),
        cmocka_unit_test(each_submission_gets_its_own_result_once),
        cmocka_unit_test(a_full_queue_holds_the_submitter_back),
        cmocka_unit_test(failures_are_reported_and_cost_no_request),
        cmocka_unit_test(cancelling_ends_what_is_waiting),
        cmocka_unit_test(a_tensor_that_a_callback_bound_is_not_overwritten),
    };
    return cmocka_run_group_tests(tests, harness_start, harness_stop);
}
