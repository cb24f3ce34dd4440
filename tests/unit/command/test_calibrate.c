/* What calibrate makes of its folder. tests/python/test_int8.py judges the model that it writes. */
#include "tests/unit/command/awkward_model.h"
#include "tests/unit/command/shell.h"

#define AWKWARD "calibrate -m awkward.onnx -d REF -data data -o new.onnx --json"

static void only_npy_files_and_pictures_are_samples(void **state)
{
    (void)state;
    shell("mkdir data data/folder.npy && cp digits/pictures/1_one.png data/ONE.PNG && "
          "(printf 'P5 8 8 255 '; head -c 64 /dev/zero) >data/black.pnm && "
          "cp " OUTPUT " digits/labels.txt data && touch data/._ONE.PNG");
    json_t *report = tenon(0, "calibrate " MODEL "-data data -o new.onnx --json")->json;
    assert_int_equal(number_at(report, "batches"), 2);
}

static void an_exported_files_settings_give_no_false_comparison(void **state)
{
    (void)state;
    tenon(0, "compile " MODEL "-b 2 -o pairs.tenon");
    json_t *report =
        tenon(0, "calibrate -m pairs.tenon -d REF -data digits/pictures -o new.onnx --json")->json;
    assert_int_equal(number_at(report, "batches"), 5);
    assert_null(json_object_get(report, "outputs"));
}

static void write_awkward_case(void)
{
    write_awkward_model("awkward.onnx");
    tenon_tensor *one = NULL;
    assert_int_equal(tenon_tensor_create(TENON_F32, &(tenon_shape){2, {1, 1}}, &one), TENON_OK);
    *(float *)tenon_tensor_data(one) = 1;
    write_tensor(one, "one.npy");
    shell("mkdir -p up data/b && cp one.npy up && cp one.npy data/b");
}

static void an_inputs_name_does_not_lead_out_of_the_folder(void **state)
{
    (void)state;
    write_awkward_case();
    tenon_fails(1, AWKWARD, "needs a folder '%2E.%2Fup'");
}

static void an_output_of_nan_is_not_said_to_be_unmoved(void **state)
{
    (void)state;
    write_awkward_case();
    shell("mv up data/%2E.%2Fup");
    assert_true(json_is_null(member(tenon(0, AWKWARD)->json, "outputs/0/relative_error")));
}

static void a_picture_that_cannot_be_read_is_not_left_out_in_silence(void **state)
{
    (void)state;
    shell("printf 'RIFF....WEBPVP8 ' >digits/pictures/photo.webp");
    assert_contains(tenon(0, "calibrate " MODEL "-data digits/pictures -o new.onnx")->errors,
                    "leaving out 1 of the pictures, such as photo.webp");
    tenon_fails(1, "run " MODEL "-i digits/pictures -b 11", "WebP pictures are not read");
}

/* The signal follows the first line of progress, when most of the samples are still to come. */
static void a_signal_keeps_the_statistics_and_the_earlier_model(void **state)
{
    (void)state;
    tenon_tensor *rows = NULL;
    assert_int_equal(tenon_tensor_create(TENON_F32, &(tenon_shape){4, {200, 1, 8, 8}}, &rows),
                     TENON_OK);
    memset(tenon_tensor_data(rows), 0, tenon_tensor_bytes(rows));
    write_tensor(rows, "rows.npy");
    shell("mkdir data && for n in $(seq 15); do ln rows.npy data/$n.npy; done && echo old >model");
    shell("for signal in INT TERM; do "
          "sh -c 'echo $$ >pid; exec \"$TENON\" calibrate " MODEL
          "-data data -o model -statistics $0' $signal 2>&1 | "
          "{ read -r line; kill -s $signal $(cat pid); grep -q 'has the statistics so far'; } && "
          "test $(cat model) = old || exit; done");
    json_t *report = tenon(0, "calibrate " MODEL "-resume TERM -o model --json")->json;
    assert_in_range(number_at(report, "batches"), 1, 2999);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SHELL_TEST(only_npy_files_and_pictures_are_samples),
        SHELL_TEST(an_inputs_name_does_not_lead_out_of_the_folder),
        SHELL_TEST(an_exported_files_settings_give_no_false_comparison),
        SHELL_TEST(an_output_of_nan_is_not_said_to_be_unmoved),
        SHELL_TEST(a_picture_that_cannot_be_read_is_not_left_out_in_silence),
        SHELL_TEST(a_signal_keeps_the_statistics_and_the_earlier_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
