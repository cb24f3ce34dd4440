/* With precision=f16, what is too large for f16 on its way still ends near the f32 result. In each
 * model the value passes through a product, so that it really is stored as f16.
 *
 *     test_gpu_half_range [DEVICE] */
#include "tests/unit/core/models.h"

#include <math.h>

static const char *device = "OPENCL";

static const float *infer(loaded_model *model, const char *text, const char *name,
                          const char *option, float (*element)(int64_t), int64_t *count)
{
    *model = load_text(text, name, option);
    tenon_tensor *tensor = NULL;
    assert_ok(tenon_infer_request_get_input(model->request, 0, &tensor));
    for (int64_t index = 0; index < tenon_shape_elements(tenon_tensor_shape(tensor)); index++) {
        ((float *)tenon_tensor_data(tensor))[index] = element(index);
    }
    assert_ok(tenon_infer_request_infer(model->request));
    assert_ok(tenon_infer_request_get_output(model->request, 0, &tensor));
    *count = tenon_shape_elements(tenon_tensor_shape(tensor));
    return tenon_tensor_data(tensor);
}

static void assert_near_f32(const char *text, float (*element)(int64_t))
{
    loaded_model models[2];
    int64_t count;
    const float *expected = infer(&models[0], text, "REF", NULL, element, &count);
    const float *actual = infer(&models[1], text, device, "precision=f16", element, &count);
    for (int64_t index = 0; index < count; index++) {
        assert_true(fabsf(actual[index] - expected[index]) <= 4e-3F * (1 + fabsf(expected[index])));
    }
    unload(&models[0]);
    unload(&models[1]);
}

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a string that joins its neighbors */
#define THROUGH_CONV(sizes)                                                                        \
    SHAPED_INPUT("x", F32, SIZE(1) SIZE(1) sizes) OUTPUT("y") F32_CONSTANT("w", "1, 1, 1, 1", 1)   \
    NODE("Conv", "'x', 'w'", "'c'", "")
/* NOLINTEND(bugprone-macro-parentheses) */

#define MASKED_ATTENTION                                                                           \
    MODEL(17, THROUGH_CONV(SIZE(2) SIZE(16)) F32_CONSTANT("mask", "2, 1", -1e12, 0)                \
          NODE("Transpose", "'c'", "'keys'", INTEGERS("perm", 0, 1, 3, 2))                         \
          NODE("MatMul", "'c', 'keys'", "'scores'", "")                                            \
          NODE("Add", "'scores', 'mask'", "'masked'", "")                                          \
          NODE("Softmax", "'masked'", "'weights'", "")                                             \
          NODE("MatMul", "'weights', 'c'", "'y'", ""))

#define SCALED_HEADS                                                                               \
    MODEL(17, SHAPED_INPUT("x", F32, SIZE(1) SIZE(2) SIZE(2) SIZE(16)) OUTPUT("y")                 \
          F32_CONSTANT("scales", "2, 1, 1", 1000, 500)                                             \
          NODE("Transpose", "'x'", "'keys'", INTEGERS("perm", 0, 1, 3, 2))                         \
          NODE("MatMul", "'x', 'keys'", "'scores'", "")                                            \
          NODE("Mul", "'scores', 'scales'", "'scaled'", "")                                        \
          NODE("Softmax", "'scaled'", "'weights'", "")                                             \
          NODE("MatMul", "'weights', 'x'", "'y'", ""))
/* clang-format on */

static float near_300(int64_t index)
{
    return (index % 3 == 0 ? -300.0F : 300.0F) + (float)(index % 7);
}

/* The rows are equal, so the result does not depend on how a mask of -1e12 rounds the scores. */
static float small(int64_t index)
{
    return (float)(index % 16) / 16;
}

static float ten(int64_t index)
{
    (void)index;
    return 10;
}

static void layer_norm_of_large_values(void **state)
{
    (void)state;
    assert_near_f32(MODEL(17, THROUGH_CONV(SIZE(2) SIZE(768)) F32_CONSTANT("one", "1", 1)
                                  NODE("LayerNormalization", "'c', 'one'", "'y'", "")),
                    near_300);
}

static void a_row_masked_with_a_huge_number(void **state)
{
    (void)state;
    assert_near_f32(MASKED_ATTENTION, small);
}

static void heads_with_large_scales(void **state)
{
    (void)state;
    assert_near_f32(SCALED_HEADS, near_300);
}

static void the_mean_of_65536_tens(void **state)
{
    (void)state;
    assert_near_f32(
        MODEL(17, THROUGH_CONV(SIZE(256) SIZE(256)) NODE("ReduceMean", "'c'", "'y'", "")), ten);
}

int main(int count, char **arguments)
{
    device = count > 1 ? arguments[1] : device;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layer_norm_of_large_values),
        cmocka_unit_test(a_row_masked_with_a_huge_number),
        cmocka_unit_test(heads_with_large_scales),
        cmocka_unit_test(the_mean_of_65536_tens),
    };
    return cmocka_run_group_tests(tests, harness_start, harness_stop);
}
