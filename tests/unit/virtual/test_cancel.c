/* Tests that a cancel ends a request which waits behind another. On the device STUCK, an inference
 * runs until it is cancelled. */
#include "tests/unit/core/models.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#define STUCK_LIBRARY BUILD_DIRECTORY "/tests/plugins/libstuck.so"

static const char *const devices[] = {"STUCK", "HETERO:STUCK"};

static int start(void **state)
{
    harness_start(state);
    return tenon_core_register_device(harness_core(), "STUCK", STUCK_LIBRARY, NULL);
}

/* The model's own request holds the only stream. */
static loaded_model load_busy(const char *device, tenon_infer_request **other)
{
    loaded_model model = load_text(SHIFT_MODEL(SIZE(1)), device, "streams=1");
    assert_ok(tenon_executable_network_create_request(model.executable, other));
    assert_ok(tenon_infer_request_start(model.request));
    assert_int_equal(tenon_infer_request_wait(model.request, 200), TENON_TIMED_OUT);
    return model;
}

static void unload_busy(loaded_model *model, tenon_infer_request *other)
{
    assert_int_equal(tenon_infer_request_wait(model->request, 0), TENON_TIMED_OUT);
    assert_ok(tenon_infer_request_cancel(model->request));
    tenon_infer_request_release(other);
    unload(model);
}

static void a_started_request_passes_those_ahead_of_it(void **state)
{
    (void)state;
    for (size_t index = 0; index < COUNT_OF(devices); index++) {
        tenon_infer_request *ahead = NULL;
        tenon_infer_request *last = NULL;
        loaded_model model = load_busy(devices[index], &ahead);
        assert_ok(tenon_executable_network_create_request(model.executable, &last));
        assert_ok(tenon_infer_request_start(ahead));
        for (int round = 0; round < 100; round++) {
            assert_ok(tenon_infer_request_start(last));
            assert_ok(tenon_infer_request_cancel(last));
            assert_int_equal(tenon_infer_request_wait(last, TENON_WAIT_FOREVER), TENON_CANCELLED);
        }
        assert_ok(tenon_infer_request_cancel(ahead));
        tenon_infer_request_release(last);
        unload_busy(&model, ahead);
    }
}

static void restart_and_cancel(tenon_infer_request *request, tenon_status status, void *user_data)
{
    (void)status;
    tenon_infer_request **ahead = user_data;
    if (*ahead != NULL) {
        (void)tenon_infer_request_start(*ahead);
        *ahead = NULL;
        (void)tenon_infer_request_start(request);
        (void)tenon_infer_request_cancel(request);
    }
}

static void a_request_that_its_callback_restarted_passes_them_too(void **state)
{
    (void)state;
    loaded_model model = load_text(SHIFT_MODEL(SIZE(1)), "STUCK", "streams=1");
    tenon_infer_request *restarted = NULL;
    tenon_infer_request *ahead = model.request;
    assert_ok(tenon_executable_network_create_request(model.executable, &restarted));
    assert_ok(tenon_infer_request_set_callback(restarted, restart_and_cancel, &ahead));
    assert_ok(tenon_infer_request_start(restarted));
    assert_ok(tenon_infer_request_cancel(restarted));
    assert_int_equal(tenon_infer_request_wait(restarted, TENON_WAIT_FOREVER), TENON_CANCELLED);
    unload_busy(&model, restarted);
}

/* No cancel ends a batch that runs, so the test sets the device free. */
static void a_request_leaves_a_full_batch_that_waits_for_a_stream(void **state)
{
    (void)state;
    loaded_model model = load_network(read_text(SHIFT_MODEL(SIZE(1))), "BATCH:STUCK(2)",
                                      OPTIONS("STUCK.streams=1", "batch_timeout=3600000"));
    tenon_infer_request *requests[4] = {NULL};
    for (size_t index = 0; index < COUNT_OF(requests); index++) {
        assert_ok(tenon_executable_network_create_request(model.executable, &requests[index]));
        assert_ok(tenon_infer_request_start(requests[index]));
        assert_int_equal(tenon_infer_request_wait(requests[index], 200), TENON_TIMED_OUT);
    }
    assert_ok(tenon_infer_request_cancel(requests[3]));
    assert_int_equal(tenon_infer_request_wait(requests[3], TENON_WAIT_FOREVER), TENON_CANCELLED);

    void *library = dlopen(STUCK_LIBRARY, RTLD_NOW);
    atomic_bool *is_free = dlsym(library, "awkward_is_free");
    *is_free = true;
    for (size_t index = 0; index < 3; index++) {
        assert_ok(tenon_infer_request_wait(requests[index], TENON_WAIT_FOREVER));
    }
    *is_free = false;
    dlclose(library);
    for (size_t index = 0; index < COUNT_OF(requests); index++) {
        tenon_infer_request_release(requests[index]);
    }
    unload(&model);
}

typedef struct canceller {
    tenon_infer_request *request;
    atomic_bool is_done;
} canceller;

static void *keep_cancelling(void *argument)
{
    canceller *self = argument;
    while (!self->is_done) {
        usleep(100000);
        (void)tenon_infer_request_cancel(self->request);
    }
    return NULL;
}

static void a_blocking_inference_stops_waiting_for_a_stream(void **state)
{
    (void)state;
    for (size_t index = 0; index < COUNT_OF(devices); index++) {
        canceller other = {0};
        loaded_model model = load_busy(devices[index], &other.request);
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, keep_cancelling, &other), 0);
        assert_failure(tenon_infer_request_infer(other.request), TENON_CANCELLED, "cancelled");
        other.is_done = true;
        pthread_join(thread, NULL);
        unload_busy(&model, other.request);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_started_request_passes_those_ahead_of_it),
        cmocka_unit_test(a_request_that_its_callback_restarted_passes_them_too),
        cmocka_unit_test(a_request_leaves_a_full_batch_that_waits_for_a_stream),
        cmocka_unit_test(a_blocking_inference_stops_waiting_for_a_stream),
    };
    return cmocka_run_group_tests(tests, start, harness_stop);
}
