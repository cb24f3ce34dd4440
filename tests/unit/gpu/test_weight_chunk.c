/* Tests the host's work on weights: rounding to f16, padding and transposing. */
#include "plugins/gpu/runtime/weight_chunk.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <fenv.h>
#include <math.h>

enum {
    F16_INFINITY = 0x7c00,
    F16_SIGN = 0x8000,
    COPIES = 9 /* These fill vectors, and leave one element over. */
};

/* For infinity, this is the power of two that rounding compares with. */
static float value_of(int bits)
{
    const int exponent = bits >> 10;
    return ldexpf((float)((bits & 0x3ff) + (exponent > 0 ? 0x400 : 0)),
                  (exponent > 0 ? exponent : 1) - 25);
}

static void assert_narrows_to(float value, int bits)
{
    const gpu_weights weights = {.source.type = TENON_F32, .type = TENON_F16};
    float floats[COPIES];
    uint16_t halves[COPIES];
    for (int index = 0; index < COPIES; index++) {
        floats[index] = copysignf(value, index % 2 == 0 ? 1 : -1);
    }
    const gpu_weight_chunk chunk = {&weights, 0, COPIES, (char *)floats};
    assert_int_equal(gpu_chunk_convert(&chunk, (char *)halves), sizeof halves);
    for (int index = 0; index < COPIES; index++) {
        assert_int_equal(halves[index], bits | (index % 2 == 0 ? 0 : F16_SIGN));
    }
}

static void floats_round_to_the_nearest_even_half_in_any_mode(void **state)
{
    (void)state;
    const int modes[] = {FE_UPWARD, FE_TOWARDZERO, FE_TONEAREST};
    for (size_t mode = 0; mode < sizeof modes / sizeof modes[0]; mode++) {
        assert_int_equal(fesetround(modes[mode]), 0);
        for (int bits = 0; bits < F16_INFINITY; bits++) {
            const float tie = (value_of(bits) + value_of(bits + 1)) / 2;
            assert_narrows_to(value_of(bits), bits);
            assert_narrows_to(nextafterf(tie, 0), bits);
            assert_narrows_to(tie, bits + bits % 2);
            assert_narrows_to(nextafterf(tie, INFINITY), bits + 1);
        }
        assert_narrows_to(1e-40F, 0);
        assert_narrows_to(3e38F, F16_INFINITY);
        assert_narrows_to(INFINITY, F16_INFINITY);
        assert_narrows_to(NAN, 0x7e00);
    }
}

static void padding_follows_runs_that_span_chunks(void **state)
{
    (void)state;
    const gpu_weights weights = {.source.type = TENON_I8, .type = TENON_I8, .run = 3, .padding = 2};
    char elements[] = {3, 4, 5, 6, 7};
    const char expected[] = {3, 0, 0, 4, 5, 6, 0, 0, 7};
    char padded[sizeof expected];
    const gpu_weight_chunk chunk = {&weights, 2, sizeof elements, elements};
    assert_int_equal(gpu_chunk_convert(&chunk, padded), sizeof expected);
    assert_memory_equal(padded, expected, sizeof expected);
}

static void any_chunk_of_a_transposed_matrix_is_gathered(void **state)
{
    (void)state;
    enum {
        ROWS = 3,
        LENGTH = 11,
        ELEMENTS = ROWS * LENGTH
    };
    const gpu_weights weights = {
        .source = {.type = TENON_F32, .shape = {2, {ROWS, LENGTH}}, .strides = {1, ROWS}}};
    float source[ELEMENTS];
    for (int number = 0; number < ELEMENTS; number++) {
        source[number % LENGTH * ROWS + number / LENGTH] = (float)number;
    }
    for (int first = 0; first < ELEMENTS; first++) {
        float gathered[ELEMENTS];
        const gpu_weight_chunk chunk = {&weights, first, ELEMENTS - first, (char *)gathered};
        gpu_chunk_gather(&chunk, (const char *)source);
        for (int index = 0; index < chunk.count; index++) {
            assert_int_equal(gathered[index], first + index);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_round_to_the_nearest_even_half_in_any_mode),
        cmocka_unit_test(padding_follows_runs_that_span_chunks),
        cmocka_unit_test(any_chunk_of_a_transposed_matrix_is_gathered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
