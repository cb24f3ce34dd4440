/* Preprocessing as a part of the network. */
#include "tests/unit/core/models.h"

#include <math.h>

#define IDENTITY(sizes)                                                                            \
    MODEL(17, SHAPED_INPUT("x", F32, sizes) OUTPUT("y") NODE("Identity", "'x'", "'y'", ""))
#define PICTURE IDENTITY(SIZE(1) SIZE(3) SIZE(1) SIZE(2))
#define STEPS(...) (&(const tenon_preprocessing){sizeof(tenon_preprocessing), __VA_ARGS__})

static void assert_gives(loaded_model *model, tenon_tensor *input, tenon_tensor *expected)
{
    bind_input(model, 0, input);
    assert_ok(tenon_infer_request_infer(model->request));
    assert_output(model, 0, expected);
}

static void pixels_become_normalized_planes_on_every_device(void **state)
{
    (void)state;
    const char *const devices[] = {"REF", "CPU", "OPENCL"};
    for (size_t index = 0; index < COUNT_OF(devices); index++) {
        tenon_network *network = read_text(PICTURE);
        const tenon_port *port = tenon_network_input(network, 0);
        assert_ok(tenon_network_preprocess(network, "x",
                                           STEPS(TENON_U8, "nhwc", "NCHW", 0, true, 3,
                                                 (float[]){1, 2, 3}, 3, (float[]){1, 2, 4})));
        assert_int_equal(port->type, TENON_U8);
        assert_string_equal(port->layout, "NHWC");
        assert_shape(&port->shape, DIMENSIONS(1, 1, 2, 3));
        assert_ok(tenon_network_set_batch(network, 2));
        loaded_model model = load_network(network, devices[index], NULL);
        assert_gives(&model,
                     make_tensor(TENON_U8, DIMENSIONS(2, 1, 2, 3),
                                 NUMBERS(7, 4, 2, 255, 202, 101, 3, 2, 1, 11, 8, 5)),
                     make_tensor(TENON_F32, DIMENSIONS(2, 3, 1, 2),
                                 NUMBERS(1, 100, 1, 100, 1, 63, 0, 4, 0, 3, 0, 2)));
        unload(&model);
    }
}

static void a_resize_takes_pictures_of_any_size(void **state)
{
    (void)state;
    tenon_network *network = read_text(IDENTITY(SIZE(1) SIZE(4)));
    assert_ok(tenon_network_preprocess(network, "x",
                                       STEPS(.model_layout = "HW", .resize = TENON_RESIZE_LINEAR)));
    assert_shape(&tenon_network_input(network, 0)->shape, DIMENSIONS(TENON_DYNAMIC, TENON_DYNAMIC));
    loaded_model model = load_network(network, "REF", NULL);
    assert_gives(&model, make_tensor(TENON_F32, DIMENSIONS(1, 2), NUMBERS(0, 4)),
                 make_tensor(TENON_F32, DIMENSIONS(1, 4), NUMBERS(0, 1, 3, 4)));
    assert_gives(&model, make_tensor(TENON_F32, DIMENSIONS(2, 8), NULL),
                 make_tensor(TENON_F32, DIMENSIONS(1, 4), NUMBERS(5.5, 7.5, 9.5, 11.5)));
    unload(&model);
}

static void wrong_steps_name_their_cause_and_change_nothing(void **state)
{
    (void)state;
    const struct {
        const tenon_preprocessing *steps;
        const char *cause;
    } cases[] = {
        {STEPS(.layout = "NHWC"), "letters of the model's"},
        {STEPS(.layout = "NHWD", .model_layout = "NCHW"), "letters of the model's"},
        {STEPS(.model_layout = "CHW"), "one letter for each axis"},
        {STEPS(.model_layout = "NCCW"), "different letters"},
        {STEPS(.resize = TENON_RESIZE_CUBIC), "with H and W"},
        {STEPS(.reverse_channels = true), "with C"},
        {STEPS(.model_layout = "NCHW", .mean_count = 2, .mean = (float[]){1, 2}), "for 3 channels"},
        {STEPS(.mean_count = 1, .mean = (float[]){NAN}), "finite"},
        {STEPS(.scale_count = 1, .scale = (float[]){0}), "not 0"},
        {STEPS(.scale_count = 1), "NULL"},
        {STEPS(.type = 99), "unknown"},
        {&(const tenon_preprocessing){0}, "sizeof"},
    };
    tenon_network *network = read_text(PICTURE);
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        assert_failure(tenon_network_preprocess(network, "x", cases[index].steps),
                       TENON_BAD_ARGUMENT, cases[index].cause);
        assert_shape(&tenon_network_input(network, 0)->shape, DIMENSIONS(1, 3, 1, 2));
    }
    assert_failure(tenon_network_preprocess(network, "y", STEPS(TENON_U8)), TENON_NOT_FOUND, "'x'");
    assert_ok(tenon_network_preprocess(network, "x", STEPS(TENON_U8)));
    assert_failure(tenon_network_preprocess(network, "x", STEPS(TENON_I8)), TENON_BAD_ARGUMENT,
                   "already");
    tenon_network_release(network);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pixels_become_normalized_planes_on_every_device),
        cmocka_unit_test(a_resize_takes_pictures_of_any_size),
        cmocka_unit_test(wrong_steps_name_their_cause_and_change_nothing),
    };
    return cmocka_run_group_tests(tests, harness_start, harness_stop);
}
