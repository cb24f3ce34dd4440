/* The subcommands that give answers: run and verify. */
#include "tests/unit/command/shell.h"

#include <math.h>

#define CLASSES 10

static void assert_rows_are_the_stored_output(const char *path, int64_t rows)
{
    tenon_tensor *actual = read_tensor(path);
    tenon_tensor *stored = read_tensor(OUTPUT);
    assert_true(tenon_shape_equal(tenon_tensor_shape(actual), &(tenon_shape){2, {rows, CLASSES}}));
    const float *values = tenon_tensor_data(actual);
    const float *expected = tenon_tensor_data(stored);
    for (int64_t index = 0; index < rows * CLASSES; index++) {
        assert_true(fabsf(values[index] / expected[index % CLASSES] - 1) < 1e-4F);
    }
    tenon_tensor_release(actual);
    tenon_tensor_release(stored);
}

static void run_writes_outputs_into_a_new_folder(void **state)
{
    (void)state;
    tenon(0, "run " MODEL "-i " INPUT " -o new/results");
    assert_rows_are_the_stored_output("new/results/output_0.npy", 1);
    tenon(0, "run " MODEL "-i pixels=" INPUT " -b 3 -o new/results");
    assert_rows_are_the_stored_output("new/results/output_0.npy", 3);
    tenon(0, "run " MODEL "-i pixels=digits/test_data_set_0 -b 2 -o new/results");
    assert_rows_are_the_stored_output("new/results/output_0.npy", 2);
}

static void run_takes_another_type_and_no_batch_axis(void **state)
{
    (void)state;
    tenon_tensor *input = read_tensor(INPUT);
    tenon_tensor *doubles = NULL;
    assert_int_equal(tenon_tensor_convert(input, TENON_F64, &doubles), TENON_OK);
    assert_int_equal(tenon_tensor_set_shape(doubles, &(tenon_shape){2, {8, 8}}), TENON_OK);
    write_tensor(doubles, "a=b.npy");
    tenon_tensor_release(input);
    assert_contains(tenon(0, "run " MODEL "-i a=b.npy -o .")->errors, "from f64 to f32");
    assert_rows_are_the_stored_output("output_0.npy", 1);
}

static void run_labels_each_picture_of_a_folder(void **state)
{
    (void)state;
    shell("(printf '\\357\\273\\277'; sed 's/$/\\r/' digits/labels.txt; echo) >windows.txt");
    const outcome *result =
        tenon(0, "run " MODEL "-i digits/pictures -b 10 -labels windows.txt --json");
    json_t *rows = member(result->json, "outputs/0/top");
    for (size_t digit = 0; digit < CLASSES; digit++) {
        assert_int_equal(number_at(json_array_get(rows, digit), "0/class"), digit);
    }
    assert_string_equal(text_at(rows, "0/0/label"), "zero");
    assert_string_equal(text_at(rows, "9/0/label"), "nine");
}

static void scale_stored_output(float factor)
{
    shell("cp \"$DIGITS/test_data_set_0/output_0.pb\" " OUTPUT);
    tenon_tensor *stored = read_tensor(OUTPUT);
    for (size_t index = 0; index < CLASSES; index++) {
        ((float *)tenon_tensor_data(stored))[index] *= factor;
    }
    write_tensor(stored, OUTPUT);
}

static void verify_draws_the_line_at_the_tolerance(void **state)
{
    (void)state;
    assert_int_equal(number_at(tenon(0, "verify -d REF -b 5 digits --json")->json, "passed"), 1);
    tenon(0, "verify -d REF -- digits");
    scale_stored_output(1.0009F);
    tenon(0, "verify -d REF digits");
    tenon(1, "verify -d REF digits -tolerance 1e-4");
    scale_stored_output(1.0011F);
    json_t *report = tenon(1, "verify -d REF digits --json")->json;
    assert_string_equal(text_at(report, "folders/0/verdict"), "wrong");
    assert_float_equal(number_at(report, "folders/0/outputs/0/relative_error"), 1.1e-3, 1e-5);
    scale_stored_output(NAN);
    assert_contains(tenon(1, "verify -d REF digits")->output, "10 of 10 elements differ");
}

static void verify_passes_no_folder_that_it_could_not_check(void **state)
{
    (void)state;
    shell("for copy in no_data no_output extra other_shape; do cp -r digits $copy; done && "
          "rm -r no_data/test_data_set_0 no_output/*/output_0.pb && "
          "cp " OUTPUT " extra/test_data_set_0/output_1.pb && "
          "cp " INPUT " other_shape/test_data_set_0/output_0.pb");
    json_t *report =
        tenon(1, "verify -d REF --json absent no_data no_output extra other_shape digits")->json;
    assert_int_equal(number_at(report, "failed"), 4);
    assert_string_equal(text_at(report, "folders/4/verdict"), "wrong");
    assert_string_equal(text_at(report, "folders/5/verdict"), "passed");
    assert_contains(tenon(1, "verify -d REF digits -p memory_limit=1K")->output, "1 refused");
    assert_contains(tenon(1, "verify -d REF ''")->output, "1 failed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SHELL_TEST(run_writes_outputs_into_a_new_folder),
        SHELL_TEST(run_takes_another_type_and_no_batch_axis),
        SHELL_TEST(run_labels_each_picture_of_a_folder),
        SHELL_TEST(verify_draws_the_line_at_the_tolerance),
        SHELL_TEST(verify_passes_no_folder_that_it_could_not_check),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
