/* Device tensors, on the device that the command line names. Its registry also has OTHER, a second
 * device with buffers. */
#include "tests/unit/core/models.h"

static const char *device;

#define FLOATS(shape, ...) make_tensor(TENON_F32, shape, NUMBERS(__VA_ARGS__))
#define TRIPLE(...) FLOATS(DIMENSIONS(1, 3), __VA_ARGS__)

/* Moves a host tensor's elements to a model's device, and releases it. */
static tenon_tensor *to_device(const loaded_model *model, tenon_tensor *given)
{
    tenon_tensor *tensor = NULL;
    assert_ok(tenon_executable_network_create_tensor(model->executable, tenon_tensor_type(given),
                                                     &DIMENSIONS(0), &tensor));
    assert_ok(tenon_tensor_copy(tensor, given));
    tenon_tensor_release(given);
    return tensor;
}

static void assert_holds(const tenon_tensor *tensor, tenon_tensor *expected)
{
    tenon_tensor *copy = NULL;
    assert_ok(tenon_tensor_convert(tensor, tenon_tensor_type(tensor), &copy));
    assert_tensor(copy, expected);
    tenon_tensor_release(copy);
}

/* Infers into a tensor of `owner`'s device, which is bound to the model's last output. */
static void assert_infers(const loaded_model *model, const loaded_model *owner,
                          tenon_tensor *expected)
{
    const size_t last = tenon_network_output_count(model->network) - 1;
    tenon_tensor *output = to_device(owner, TRIPLE(-7, -7, -7));
    assert_ok(tenon_infer_request_bind_output(model->request, last, output));
    assert_ok(tenon_infer_request_infer(model->request));
    assert_holds(output, expected);
    tenon_tensor_release(output);
}

/* Runs a model on tensors of its own device, and then on those of another. */
static void assert_gives(tenon_network *network, tenon_tensor *input, tenon_tensor *expected)
{
    loaded_model model = load_network(network, device, NULL);
    loaded_model other = load_text(SHIFT_MODEL(SIZE(1)), "OTHER", NULL);
    const loaded_model *owners[] = {&model, &other};
    for (size_t index = 0; index < COUNT_OF(owners); index++) {
        bind_input(&model, 0, to_device(owners[index], tenon_tensor_retain(input)));
        assert_infers(&model, owners[index], tenon_tensor_retain(expected));
    }
    tenon_tensor_release(input);
    tenon_tensor_release(expected);
    unload(&other);
    unload(&model);
}

static void a_plain_model_takes_tensors_of_any_device(void **state)
{
    (void)state;
    assert_gives(read_text(SHIFT_MODEL(SIZE(1))), TRIPLE(1, -30, 3), TRIPLE(11, 0, 33));
}

static void stages_segments_and_rows_take_device_tensors(void **state)
{
    (void)state;
    assert_gives(read_text(STAGED_MODEL), FLOATS(DIMENSIONS(1, 4), 1, -2, 3, 0), FLOATS(SCALAR, 8));
    assert_gives(read_text(SCAN_AND_SEQUENCE_MODEL), FLOATS(DIMENSIONS(1, 20), 1, 2, 3, [19] = 4),
                 FLOATS(DIMENSIONS(2), 10, 10));
    tenon_network *rows = read_text(STAGED_MODEL);
    assert_ok(tenon_network_set_batch(rows, 2));
    assert_gives(rows, FLOATS(DIMENSIONS(2, 4), 1, -2, 3, 0, 1, 1, 1, -1),
                 FLOATS(DIMENSIONS(2), 8, 9));
}

static void outputs_that_nothing_computes_reach_the_device(void **state)
{
    (void)state;
    assert_gives(
        read_text(MODEL(17, INPUT("x", F32) OUTPUT("y") NODE("Identity", "'x'", "'y'", ""))),
        TRIPLE(1, 2, 3), TRIPLE(1, 2, 3));
    assert_gives(read_text(MODEL(17, INPUT("x", F32) OUTPUT("y") NODE("Shape", "'x'", "'s'", "")
                                         NODE("Cast", "'s'", "'y'", INTEGER("to", 1)))),
                 TRIPLE(1, 2, 3), FLOATS(DIMENSIONS(2), 1, 3));
}

static void elements_on_the_device_decide_a_shape(void **state)
{
    (void)state;
    loaded_model model =
        load_text(MODEL(17, INPUT("end", F32) OUTPUT("y") F32_CONSTANT("one", "", 1)
                                NODE("Range", "'one', 'end', 'one'", "'y'", "")),
                  device, NULL);
    for (int round = 0; round < 2; round++) {
        bind_input(&model, 0, to_device(&model, FLOATS(SCALAR, 3)));
        assert_infers(&model, &model, FLOATS(DIMENSIONS(2), 1, 2));
        bind_input(&model, 0, to_device(&model, FLOATS(SCALAR, 5)));
        assert_infers(&model, &model, FLOATS(DIMENSIONS(4), 1, 2, 3, 4));
    }
    assert_int_equal(number_of(&model, "cached_shapes"), 2);
    unload(&model);
}

static void preprocessing_reads_a_device_tensor(void **state)
{
    (void)state;
    tenon_network *network = read_text(SHIFT_MODEL(SIZE(1)));
    const tenon_preprocessing steps = {sizeof steps, TENON_U8};
    assert_ok(tenon_network_preprocess(network, "x", &steps));
    assert_gives(network, make_tensor(TENON_U8, DIMENSIONS(1, 3), NUMBERS(1, 2, 200)),
                 TRIPLE(11, 22, 230));
}

static void check_submission(tenon_infer_request *request, tenon_status status, void *result)
{
    tenon_tensor *output = NULL;
    if (status == TENON_OK && tenon_infer_request_get_output(request, 0, &output) == TENON_OK) {
        (void)tenon_tensor_copy(result, output);
    }
}

static void a_queue_a_file_and_a_conversion_take_a_device_tensor(void **state)
{
    (void)state;
    loaded_model model = load_text(SHIFT_MODEL(SIZE(1)), device, NULL);
    tenon_tensor *tensor = to_device(&model, TRIPLE(1, 2, 3));
    tenon_queue *queue = NULL;
    assert_ok(tenon_queue_create(model.executable, 1, check_submission, &queue));
    const tenon_tensor *inputs[] = {tensor};
    assert_ok(tenon_queue_submit(queue, inputs, 1, tensor, TENON_WAIT_FOREVER));
    tenon_queue_release(queue);
    unload(&model);

    tenon_tensor *copies[2] = {NULL};
    assert_ok(tenon_tensor_write_file(tensor, "tensor.npy"));
    assert_ok(tenon_tensor_read_file("tensor.npy", &copies[0]));
    assert_tensor(copies[0], TRIPLE(11, 22, 33));
    assert_ok(tenon_tensor_convert(tensor, TENON_I32, &copies[1]));
    assert_tensor(copies[1], make_tensor(TENON_I32, DIMENSIONS(1, 3), NUMBERS(11, 22, 33)));
    assert_failure(tenon_tensor_copy(tensor, copies[1]), TENON_BAD_ARGUMENT, "the source is i32");

    assert_ok(tenon_tensor_set_shape(tensor, &DIMENSIONS(2)));
    assert_holds(tensor, FLOATS(DIMENSIONS(2), 11, 22));
    assert_ok(tenon_tensor_set_shape(tensor, &DIMENSIONS(4)));
    assert_holds(tensor, FLOATS(DIMENSIONS(4), 0, 0, 0, 0));
    tenon_tensor_release(copies[0]);
    tenon_tensor_release(copies[1]);
    tenon_tensor_release(tensor);
}

static void state_is_written_from_another_device(void **state)
{
    (void)state;
    loaded_model model = load_network(read_tied(SUM_MODEL(SIZE(1))), device, NULL);
    loaded_model other = load_text(SHIFT_MODEL(SIZE(1)), "OTHER", NULL);
    tenon_tensor *total = to_device(&other, FLOATS(DIMENSIONS(1, 2), 10, 20));
    assert_ok(tenon_infer_request_write_state(model.request, 0, total));
    bind_input(&model, 0, total);
    assert_infers(&model, &model, FLOATS(DIMENSIONS(1, 2), 20, 40));
    assert_state(&model, 0, FLOATS(DIMENSIONS(1, 2), 20, 40));
    unload(&other);
    unload(&model);
}

/* ---- These name their own devices. ---- */

static long long held_on(const char *name)
{
    tenon_properties *properties = NULL;
    assert_ok(tenon_core_get_device_properties(harness_core(), name, &properties));
    const long long bytes = strtoll(tenon_properties_find(properties, "held_bytes"), NULL, 10);
    tenon_properties_release(properties);
    return bytes;
}

static void each_device_says_where_its_tensors_lie(void **state)
{
    (void)state;
    static const char *const homes[][2] = {
        {"OTHER", "OTHER"},          {"REF", NULL},
        {"AUTO:OTHER,REF", "OTHER"}, {"HETERO:OTHER,REF", "OTHER"},
        {"HETERO:REF,OTHER", NULL},  {"MULTI:OTHER,BUFFERED", NULL},
        {"BATCH:OTHER(2)", NULL},
    };
    for (size_t row = 0; row < COUNT_OF(homes); row++) {
        loaded_model model = load_text(SHIFT_MODEL(SIZE(1)), homes[row][0], NULL);
        tenon_tensor *tensor = to_device(&model, TRIPLE(1, 2, 3));
        void *handle = NULL;
        if (homes[row][1] != NULL) {
            assert_string_equal(tenon_tensor_device(tensor), homes[row][1]);
            assert_null(tenon_tensor_data(tensor));
            assert_non_null(strstr(tenon_last_error(), "tenon_tensor_copy"));
        } else {
            assert_null(tenon_tensor_device(tensor));
            assert_non_null(tenon_tensor_data(tensor));
        }
        assert_failure(tenon_tensor_get_native_handle(tensor, "cl_mem", &handle), TENON_UNSUPPORTED,
                       "no cl_mem");
        tenon_tensor_release(tensor);
        assert_failure(tenon_executable_network_wrap_tensor(model.executable, TENON_F32, &SCALAR,
                                                            "cl_mem", &handle, &tensor),
                       TENON_UNSUPPORTED, "cannot wrap a cl_mem");
        unload(&model);
    }
}

static void tensors_count_against_the_limit_of_their_device(void **state)
{
    (void)state;
    const char *const limit = "device_memory_limit=1M";
    loaded_model model = load_text(SHIFT_MODEL(SIZE(1)), "OTHER", limit);
    const long long before = held_on("OTHER");
    tenon_tensor *tensors[2] = {NULL};
    assert_ok(tenon_executable_network_create_tensor(model.executable, TENON_U8,
                                                     &DIMENSIONS(600000), &tensors[0]));
    assert_int_equal(held_on("OTHER"), before + 600000);
    assert_failure(tenon_executable_network_create_tensor(model.executable, TENON_U8,
                                                          &DIMENSIONS(600000), &tensors[1]),
                   TENON_OUT_OF_MEMORY, "on OTHER, and there is room for");
    assert_null(tensors[1]);
    unload(&model);
    assert_failure(load_file("model.onnx", "OTHER", "device_memory_limit=600000", &model),
                   TENON_OUT_OF_MEMORY, "600000 bytes");
    unload(&model);
    tenon_tensor_release(tensors[0]);
    assert_int_equal(held_on("OTHER"), 0);
}

static void the_limit_holds_before_a_network_has_compiled(void **state)
{
    (void)state;
    loaded_model model = load_text(SHIFT_MODEL(OPEN_SIZE), "OTHER", "device_memory_limit=1M");
    tenon_tensor *tensor = NULL;
    assert_failure(tenon_executable_network_create_tensor(model.executable, TENON_U8,
                                                          &DIMENSIONS(2000000), &tensor),
                   TENON_OUT_OF_MEMORY, "on OTHER, and there is room for");
    unload(&model);
}

static loaded_model load_long_history(const char *name, const char *option)
{
    tenon_network *network = read_tied(HISTORY_MODEL);
    assert_ok(tenon_network_set_state_capacity(network, NULL, 100000));
    assert_ok(tenon_network_reshape(network, 1, OPTIONS("x"), &DIMENSIONS(1, 3)));
    assert_ok(tenon_network_set_batch(network, 1));
    return load_network(network, name, OPTIONS(option));
}

static void state_counts_against_the_child_that_holds_it(void **state)
{
    (void)state;
    loaded_model model = load_long_history("HETERO:OTHER,REF", "OTHER.memory_limit=1M");
    const long long bytes = number_of(&model, "state_bytes");
    assert_in_range(held_on("OTHER"), bytes, bytes + 100000);
    tenon_infer_request *requests[2] = {NULL};
    tenon_status status = TENON_OK;
    for (size_t index = 0; status == TENON_OK && index < COUNT_OF(requests); index++) {
        status = tenon_executable_network_create_request(model.executable, &requests[index]);
    }
    assert_failure(status, TENON_OUT_OF_MEMORY, "within memory_limit");
    tenon_infer_request_release(requests[0]);
    assert_int_equal(number_of(&model, "state_bytes"), bytes);
    unload(&model);
    assert_int_equal(held_on("OTHER"), 0);
}

static void auto_passes_over_a_device_without_room_for_the_state(void **state)
{
    (void)state;
    loaded_model model = load_long_history("AUTO:OTHER,BUFFERED", "OTHER.memory_limit=300K");
    bind_input(&model, 0, to_device(&model, TRIPLE(1, -2, 3)));
    assert_infers(&model, &model, TRIPLE(1, 0, 3));
    assert_property(&model, "execution_devices", "BUFFERED");
    assert_int_equal(held_on("OTHER"), 0);
    assert_true(held_on("BUFFERED") > number_of(&model, "state_bytes"));
    assert_int_equal(number_of(&model, "intermediate_bytes") / 1000, 0);
    unload(&model);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest of_any_device[] = {
        cmocka_unit_test(a_plain_model_takes_tensors_of_any_device),
        cmocka_unit_test(stages_segments_and_rows_take_device_tensors),
        cmocka_unit_test(outputs_that_nothing_computes_reach_the_device),
        cmocka_unit_test(elements_on_the_device_decide_a_shape),
        cmocka_unit_test(preprocessing_reads_a_device_tensor),
        cmocka_unit_test(a_queue_a_file_and_a_conversion_take_a_device_tensor),
        cmocka_unit_test(state_is_written_from_another_device),
    };
    const struct CMUnitTest of_named_devices[] = {
        cmocka_unit_test(each_device_says_where_its_tensors_lie),
        cmocka_unit_test(tensors_count_against_the_limit_of_their_device),
        cmocka_unit_test(the_limit_holds_before_a_network_has_compiled),
        cmocka_unit_test(state_counts_against_the_child_that_holds_it),
        cmocka_unit_test(auto_passes_over_a_device_without_room_for_the_state),
    };
    device = argv[argc - 1];
    return argc > 1 ? cmocka_run_group_tests(of_any_device, harness_start, harness_stop)
                    : cmocka_run_group_tests(of_named_devices, harness_start, harness_stop);
}
