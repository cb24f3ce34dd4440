/* Tests what the driver is asked to do for state and device tensors, and a driver that fails at it.
 * Every test ends by checking that each OpenCL object was released. */
#include "kernels/opencl/parameters.h"
#include "tests/unit/gpu/fixture.h"
#include "tests/unit/gpu/spy.h"

#include <stdio.h>
#include <string.h>

enum {
    WIDTH = 6,
    ROWS = 9,
    ELEMENTS = 2 * ROWS * WIDTH,
    BYTES = ELEMENTS * sizeof(float)
};

#define WHOLE SHAPE(2, ROWS, WIDTH)

/* Stops a function that returns a status at its first failure. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        const tenon_status tried = (call);                                                         \
        if (tried != TENON_OK) {                                                                   \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

static struct {
    tenon_core *core;
    tenon_network *network;
    tenon_executable_network *executable;
    tenon_infer_request *request;
    tenon_tensor *tensors[3];
} loaded;

static void release_tensors(void)
{
    tenon_infer_request_release(loaded.request);
    loaded.request = NULL;
    for (size_t index = 0; index < COUNT_OF(loaded.tensors); index++) {
        tenon_tensor_release(loaded.tensors[index]);
        loaded.tensors[index] = NULL;
    }
}

static int release_all(void **state)
{
    release_tensors();
    tenon_executable_network_release(loaded.executable);
    tenon_network_release(loaded.network);
    tenon_core_release(loaded.core);
    memset(&loaded, 0, sizeof loaded);
    return spy_end(state);
}

static void square(tenon_builder *builder)
{
    const tenon_value_id x = tenon_builder_add_input(builder, "x", TENON_F32, WHOLE);
    tenon_builder_add_output(builder, "y", BINARY(builder, MULTIPLY, x, x));
}

/* The output is x, through two products whose working memory makes a batch worth splitting. */
static void wide_identity(tenon_builder *builder)
{
    static float diagonal[1024][WIDTH];
    for (size_t index = 0; index < WIDTH; index++) {
        diagonal[index][index] = 1;
    }
    const tenon_value_id x = tenon_builder_add_input(builder, "x", TENON_F32, SHAPE(2, 1, WIDTH));
    const tenon_value_id matrix =
        tenon_builder_add_constant(builder, TENON_F32, SHAPE(1, 1024, WIDTH), diagonal);
    const tenon_value_id wide =
        NODE(builder, OPERATION(MATMUL, .matmul = {false, true}), x, matrix);
    tenon_builder_add_output(builder, "y", MATMUL(builder, UNARY(builder, RELU, wide), matrix));
}

/* next = total + x + the rows of x that `picks` names, and y = -next. */
static void running_sum(tenon_builder *builder)
{
    const tenon_value_id x = tenon_builder_add_input(builder, "x", TENON_F32, WHOLE);
    const tenon_value_id picks = tenon_builder_add_input(builder, "picks", TENON_I64, SHAPE(2));
    const tenon_value_id total = tenon_builder_add_input(builder, "total", TENON_F32, WHOLE);
    const tenon_value_id picked = NODE(builder, OPERATION(GATHER, .along = {0}), x, picks);
    const tenon_value_id next = BINARY(builder, ADD, BINARY(builder, ADD, total, x), picked);
    tenon_builder_add_output(builder, "y", UNARY(builder, NEGATE, next));
    tenon_builder_add_output(builder, "next", next);
}

static void build(graph_recipe *recipe)
{
    loaded.core = create_core();
    loaded.network = build_network(loaded.core, recipe);
}

static void load(const char *const *options)
{
    assert_ok(tenon_core_load_network(loaded.core, loaded.network, "OPENCL", options,
                                      &loaded.executable));
}

static tenon_status create_request(void)
{
    return tenon_executable_network_create_request(loaded.executable, &loaded.request);
}

/* Copies between a tensor and an array of the whole shape. */
static tenon_status transfer(tenon_tensor *tensor, float *elements, bool is_read)
{
    tenon_tensor *host = NULL;
    assert_ok(tenon_tensor_wrap(TENON_F32, WHOLE, elements, BYTES, NULL, NULL, &host));
    const tenon_status status =
        is_read ? tenon_tensor_copy(host, tensor) : tenon_tensor_copy(tensor, host);
    tenon_tensor_release(host);
    return status;
}

static tenon_status write_counting(tenon_tensor *tensor)
{
    float elements[ELEMENTS];
    for (size_t index = 0; index < ELEMENTS; index++) {
        elements[index] = (float)index;
    }
    return transfer(tensor, elements, false);
}

static void expect_powers(const float *elements, int power)
{
    for (size_t index = 0; index < ELEMENTS; index++) {
        assert_int_equal(elements[index], power == 1 ? index : index * index);
    }
}

/* Makes a request that runs from the first tensor, which counts, to the second. */
static tenon_status bind_new_tensors(void)
{
    for (size_t index = 0; index < COUNT_OF(loaded.tensors); index++) {
        TRY(tenon_executable_network_create_tensor(loaded.executable, TENON_F32, WHOLE,
                                                   &loaded.tensors[index]));
    }
    TRY(write_counting(loaded.tensors[2]));
    TRY(tenon_tensor_copy(loaded.tensors[0], loaded.tensors[2]));
    TRY(create_request());
    TRY(tenon_infer_request_bind_input(loaded.request, 0, loaded.tensors[0]));
    return tenon_infer_request_bind_output(loaded.request, 0, loaded.tensors[1]);
}

static tenon_status infer_power(int power)
{
    float elements[ELEMENTS];
    TRY(tenon_infer_request_infer(loaded.request));
    TRY(transfer(loaded.tensors[1], elements, true));
    expect_powers(elements, power);
    return TENON_OK;
}

static void test_device_tensors_cost_no_transfer_and_no_argument(void **state)
{
    (void)state;
    build(square);
    load(NULL);
    assert_ok(bind_new_tensors());
    assert_ok(infer_power(2));
    const spy_state before = spy;
    assert_ok(tenon_infer_request_infer(loaded.request));
    assert_int_equal(spy.transfers, before.transfers);
    assert_int_equal(spy.arguments_set, before.arguments_set);

    assert_ok(tenon_infer_request_bind_output(loaded.request, 0, loaded.tensors[2]));
    assert_ok(tenon_infer_request_infer(loaded.request));
    assert_int_equal(spy.transfers, before.transfers);
    assert_int_equal(spy.arguments_set - before.arguments_set, GPU_USUAL_BUFFERS + 1);
    assert_memory_equal(spy.acquired, before.acquired, sizeof spy.acquired);
}

/* This batch is large enough for a pipelined upload to a device of one compute unit. */
static void doubled_pictures(tenon_builder *builder)
{
    const tenon_operation convolution = OPERATION(CONV, .conv = {{{1, 1}, {1, 1}}, 1});
    const tenon_value_id two =
        tenon_builder_add_constant(builder, TENON_F32, SHAPE(1, 1, 1, 1), &(const float){2});
    const tenon_value_id x = add_input(builder, TENON_F32, SHAPE(4, 1, 128, 128));
    add_output(builder, NODE(builder, convolution, UNARY(builder, RELU, x), two));
}

static void test_a_device_tensor_needs_no_pipelined_upload(void **state)
{
    (void)state;
    spy.overrides =
        (spy_overrides){.type = CL_DEVICE_TYPE_GPU, .compute_units = 1, .has_own_memory = true};
    build(doubled_pictures);
    load(NULL);
    assert_ok(create_request());
    fill_inputs(loaded.request, loaded.network, 1);
    spy.transfers = 0;
    assert_ok(tenon_infer_request_infer(loaded.request));
    assert_int_equal(spy.transfers, 4 + 1);

    tenon_tensor *input = NULL;
    assert_ok(tenon_infer_request_get_input(loaded.request, 0, &input));
    ((float *)tenon_tensor_data(input))[3 * 128 * 128] = 5;
    assert_ok(tenon_executable_network_create_tensor(loaded.executable, TENON_F32, SHAPE(0),
                                                     &loaded.tensors[0]));
    assert_ok(tenon_tensor_copy(loaded.tensors[0], input));
    assert_ok(tenon_infer_request_bind_input(loaded.request, 0, loaded.tensors[0]));
    spy.transfers = 0;
    assert_ok(tenon_infer_request_infer(loaded.request));
    assert_int_equal(spy.transfers, 1);
    expect_right_outputs(loaded.core, loaded.network, loaded.request);
}

static void load_running_sum(void)
{
    build(running_sum);
    assert_ok(tenon_network_tie(loaded.network, 1, OPTIONS("next"), OPTIONS("total")));
    load(NULL);
}

static tenon_status start_sum(void)
{
    tenon_tensor *input = NULL;
    TRY(create_request());
    TRY(tenon_infer_request_get_input(loaded.request, 1, &input));
    ((int64_t *)tenon_tensor_data(input))[1] = 1;
    TRY(tenon_infer_request_get_input(loaded.request, 0, &input));
    return write_counting(input);
}

/* Each step adds 2 x. */
static tenon_status check_sum(size_t steps)
{
    tenon_tensor *total = NULL;
    TRY(tenon_infer_request_read_state(loaded.request, 0, &total));
    for (size_t index = 0; index < ELEMENTS; index++) {
        assert_int_equal(((const float *)tenon_tensor_data(total))[index], 2 * steps * index);
    }
    tenon_tensor_release(total);
    return TENON_OK;
}

static void test_state_stays_on_the_device_and_inputs_go_up_together(void **state)
{
    (void)state;
    load_running_sum();
    const size_t network_bytes = spy.device_bytes;
    assert_ok(start_sum());
    assert_int_equal(spy.device_bytes, network_bytes + 2 * BYTES);
    assert_ok(tenon_infer_request_infer(loaded.request));
    const spy_state before = spy;
    assert_ok(tenon_infer_request_infer(loaded.request));
    /* One transfer has both inputs, and two more have the output and the fault. */
    assert_int_equal(spy.transfers - before.transfers, 3);
    assert_in_range(spy.read_bytes - before.read_bytes, BYTES, 2 * BYTES - 1);
    assert_ok(check_sum(2));
}

/* Repeats `work` with each of its OpenCL calls failing in turn. */
static void fail_each_call(tenon_status (*work)(void))
{
    assert_ok(work());
    release_tensors();
    const size_t device_bytes = spy.device_bytes;
    long call = 0;
    do {
        spy.failing_call = spy.calls + ++call;
        spy.failed = NULL;
        const tenon_status status = work();
        spy.failing_call = 0;
        const bool was_allocating = strstr(tenon_last_error(), "could not allocate");
        const tenon_status failure = was_allocating ? TENON_OUT_OF_MEMORY : TENON_DEVICE_ERROR;
        expect_status(status, spy.failed ? failure : TENON_OK, "OpenCL");
        release_tensors();
        assert_int_equal(spy.device_bytes, device_bytes);
        assert_ok(work());
        release_tensors();
    } while (spy.failed);
    assert_true(call > 10);
    tenon_properties *properties = NULL;
    assert_ok(tenon_core_get_device_properties(loaded.core, "OPENCL", &properties));
    assert_string_equal(tenon_properties_find(properties, "tensor_bytes"), "0");
    tenon_properties_release(properties);
}

static tenon_status run_identity(void)
{
    TRY(bind_new_tensors());
    return infer_power(1);
}

/* Pieces along the middle axis are rows with a pitch. */
static void test_each_call_fails_in_a_split_batch(void **state)
{
    (void)state;
    build(wide_identity);
    assert_ok(tenon_network_set_layout(loaded.network, "x", "?N?"));
    assert_ok(tenon_network_set_layout(loaded.network, "y", "?N?"));
    assert_ok(tenon_network_set_batch(loaded.network, ROWS));
    tenon_plan *plan = NULL;
    assert_ok(tenon_core_plan_network(loaded.core, loaded.network, "OPENCL", NULL, &plan));
    char limit[64];
    snprintf(limit, sizeof limit, "memory_limit=%ju",
             (uintmax_t)(plan->peak_device_bytes - plan->working_bytes / 4));
    tenon_plan_release(plan);
    load(OPTIONS(limit));
    assert_ok(bind_new_tensors());
    spy.transfers = 0;
    assert_ok(tenon_infer_request_infer(loaded.request));
    assert_true(spy.transfers >= 4);
    release_tensors();
    fail_each_call(run_identity);
}

/* A failed inference leaves the state as it was. */
static tenon_status run_sum(void)
{
    TRY(start_sum());
    for (size_t steps = 0; steps < 2; steps++) {
        const tenon_status status = tenon_infer_request_infer(loaded.request);
        if (status != TENON_OK) {
            assert_ok(check_sum(steps));
            assert_ok(tenon_infer_request_infer(loaded.request));
            assert_ok(check_sum(steps + 1));
            return status;
        }
    }
    return check_sum(2);
}

static void test_each_call_fails_with_state(void **state)
{
    (void)state;
    load_running_sum();
    fail_each_call(run_sum);
}

/* ---- The application's own memory ---- */

static cl_context shared_context(void)
{
    void *context = NULL;
    assert_ok(
        tenon_executable_network_get_native_handle(loaded.executable, "cl_context", &context));
    return context;
}

/* Wraps the memory, and gives up the application's own reference. */
static tenon_status wrap(cl_mem memory, size_t index)
{
    const tenon_status status = tenon_executable_network_wrap_tensor(
        loaded.executable, TENON_F32, WHOLE, "cl_mem", memory, &loaded.tensors[index]);
    clReleaseMemObject(memory);
    return status;
}

static cl_mem create_memory(cl_context context, cl_mem_flags flags, size_t bytes)
{
    /* The application's calls are not among those that are counted to the failing one. */
    spy.calls--;
    const long failing_call = spy.failing_call;
    spy.failing_call = 0;
    cl_mem memory = clCreateBuffer(context, flags, bytes, NULL, NULL);
    spy.failing_call = failing_call;
    assert_non_null(memory);
    return memory;
}

static tenon_status run_on_wrapped_memory(void)
{
    TRY(wrap(create_memory(shared_context(), 0, BYTES), 0));
    TRY(wrap(create_memory(shared_context(), 0, BYTES + 100), 1));
    TRY(write_counting(loaded.tensors[0]));
    TRY(create_request());
    TRY(tenon_infer_request_bind_input(loaded.request, 0, loaded.tensors[0]));
    TRY(tenon_infer_request_bind_output(loaded.request, 0, loaded.tensors[1]));
    return infer_power(2);
}

static void test_each_call_fails_on_wrapped_memory(void **state)
{
    (void)state;
    build(square);
    load(NULL);
    fail_each_call(run_on_wrapped_memory);
}

static void test_the_application_reads_a_result_on_its_own_queue(void **state)
{
    (void)state;
    build(square);
    load(NULL);
    assert_ok(bind_new_tensors());
    assert_ok(tenon_infer_request_infer(loaded.request));
    void *device = NULL;
    void *memory = NULL;
    assert_ok(
        tenon_executable_network_get_native_handle(loaded.executable, "cl_device_id", &device));
    assert_ok(tenon_tensor_get_native_handle(loaded.tensors[1], "cl_mem", &memory));
    cl_command_queue queue = clCreateCommandQueue(shared_context(), device, 0, NULL);
    float elements[ELEMENTS];
    assert_int_equal(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, BYTES, elements, 0, NULL, NULL),
                     CL_SUCCESS);
    clReleaseCommandQueue(queue);
    expect_powers(elements, 2);
    expect_status(tenon_tensor_get_native_handle(loaded.tensors[1], "CUdeviceptr", &memory),
                  TENON_UNSUPPORTED, "no CUdeviceptr");
}

static void test_unusable_memory_is_refused(void **state)
{
    (void)state;
    build(square);
    load(NULL);
    expect_status(wrap(create_memory(shared_context(), 0, BYTES - 1), 0), TENON_BAD_ARGUMENT,
                  "needs 432 bytes, and the caller's memory has 431");
    expect_status(wrap(create_memory(shared_context(), CL_MEM_READ_ONLY, BYTES), 0),
                  TENON_BAD_ARGUMENT, "to read and write it");
    void *device = NULL;
    assert_ok(
        tenon_executable_network_get_native_handle(loaded.executable, "cl_device_id", &device));
    cl_context other = clCreateContext(NULL, 1, &(cl_device_id){device}, NULL, NULL, NULL);
    expect_status(wrap(create_memory(other, 0, BYTES), 0), TENON_BAD_ARGUMENT,
                  "another cl_context");
    clReleaseContext(other);

    assert_ok(wrap(create_memory(shared_context(), 0, BYTES), 0));
    expect_status(tenon_tensor_set_shape(loaded.tensors[0], SHAPE(ELEMENTS + 1)),
                  TENON_BAD_ARGUMENT, "the caller's memory has 432");
}

static void test_an_output_over_its_input_is_refused(void **state)
{
    (void)state;
    build(square);
    load(NULL);
    assert_ok(bind_new_tensors());
    void *memory = NULL;
    assert_ok(tenon_tensor_get_native_handle(loaded.tensors[0], "cl_mem", &memory));
    tenon_tensor_release(loaded.tensors[2]);
    clRetainMemObject(memory);
    assert_ok(wrap(memory, 2));
    assert_ok(tenon_infer_request_bind_output(loaded.request, 0, loaded.tensors[2]));
    expect_status(tenon_infer_request_infer(loaded.request), TENON_BAD_ARGUMENT, "overlaps");
    assert_ok(tenon_infer_request_bind_output(loaded.request, 0, loaded.tensors[1]));
    assert_ok(infer_power(2));
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, spy_begin, release_all)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_device_tensors_cost_no_transfer_and_no_argument),
        TEST(test_a_device_tensor_needs_no_pipelined_upload),
        TEST(test_state_stays_on_the_device_and_inputs_go_up_together),
        TEST(test_each_call_fails_in_a_split_batch),
        TEST(test_each_call_fails_with_state),
        TEST(test_each_call_fails_on_wrapped_memory),
        TEST(test_the_application_reads_a_result_on_its_own_queue),
        TEST(test_unusable_memory_is_refused),
        TEST(test_an_output_over_its_input_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
