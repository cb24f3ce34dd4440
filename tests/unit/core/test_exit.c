/* Calls that come once the process is exiting, as from an atexit handler or the destructor of a
 * C++ global. Nothing keeps a released handle, so LeakSanitizer sees whatever a release loses. */
#include "tests/unit/core/models.h"

#include <unistd.h>

/* BUFFERED has tensors in memory of its own, and PINNED allocates its requests' host memory. */
static const char *const devices[] = {"BUFFERED", "PINNED", "MULTI:BUFFERED,PINNED"};
static loaded_model models[COUNT_OF(devices)];

/* No loaded network points to these, and so none can keep them reachable. */
static tenon_tensor *spare_tensors[COUNT_OF(devices)];
static tenon_core *spare_core;

static void inferences_succeed_before_the_exit(void **state)
{
    (void)state;
    assert_ok(tenon_core_create(NULL, &spare_core));
    assert_ok(tenon_core_register_device(harness_core(), "PINNED", PINNED, NULL));
    for (size_t index = 0; index < COUNT_OF(devices); index++) {
        loaded_model *model = &models[index];
        *model = load_text(SHIFT_MODEL(SIZE(1)), devices[index], NULL);
        assert_ok(tenon_executable_network_create_tensor(model->executable, TENON_F32,
                                                         &DIMENSIONS(1, 3), &spare_tensors[index]));
        bind_input(model, 0, make_tensor(TENON_F32, DIMENSIONS(1, 3), NULL));
        assert_ok(tenon_infer_request_infer(model->request));
    }
}

static void inferences_are_cancelled(void **state)
{
    (void)state;
    for (size_t index = 0; index < COUNT_OF(devices); index++) {
        tenon_infer_request *request = models[index].request;
        assert_failure(tenon_infer_request_infer(request), TENON_CANCELLED, "exiting");
        assert_failure(tenon_infer_request_start(request), TENON_CANCELLED, "exiting");
    }
}

static int release_everything(void **state)
{
    for (size_t index = 0; index < COUNT_OF(devices); index++) {
        unload(&models[index]);
        models[index] = (loaded_model){0};
        tenon_tensor_release(spare_tensors[index]);
        spare_tensors[index] = NULL;
    }
    tenon_core_release(spare_core);
    spare_core = NULL;
    return harness_stop(state);
}

static void run_tests_at_exit(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(inferences_are_cancelled)};
    if (cmocka_run_group_tests(tests, NULL, release_everything) != 0) {
        _exit(EXIT_FAILURE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(inferences_succeed_before_the_exit)};
    const int failures = cmocka_run_group_tests(tests, harness_start, NULL);
    return failures + atexit(run_tests_at_exit);
}
