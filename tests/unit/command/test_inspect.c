/* The subcommands that run nothing: devices, info and plan. */
#include "tests/unit/command/shell.h"

#include <expat.h>
#include <stdlib.h>

static void devices_gives_the_reason_for_an_unavailable_one(void **state)
{
    (void)state;
    shell("printf '[gone]\\nlibrary = gone.so\\n[ref]\\nlibrary = \"%s/libtenon_ref.so\"\\n' "
          "\"${TENON_PLUGINS%/*}\" >plugins.ini");
    shell("TENON_PLUGINS=plugins.ini \"$TENON\" devices --json >devices.json");
    json_t *devices = json_load_file("devices.json", 0, NULL);
    assert_int_equal(json_array_size(devices), 2);
    assert_string_equal(text_at(devices, "0/name"), "GONE");
    assert_true(json_is_false(member(devices, "0/available")));
    assert_string_equal(text_at(devices, "0/full_name"), "");
    assert_contains(text_at(devices, "0/reason"), "gone.so");
    assert_string_equal(text_at(devices, "1/name"), "REF");
    assert_true(json_is_true(member(devices, "1/available")));
    assert_string_not_equal(text_at(devices, "1/full_name"), "");
    json_decref(devices);
    assert_contains(tenon(1, "devices -d ABACUS")->output, "unavailable");
}

static void info_follows_the_batch(void **state)
{
    (void)state;
    json_t *info = tenon(0, "info --m=digits/model.onnx --d ref -b 7 -json")->json;
    assert_string_equal(text_at(info, "inputs/0/name"), "pixels");
    assert_string_equal(text_at(info, "outputs/0/type"), "f32");
    assert_int_equal(number_at(info, "outputs/0/shape/0"), 7);
    assert_int_equal(number_at(info, "outputs/0/shape/1"), 10);
    assert_int_equal(number_at(info, "operators/Conv"), 3);
    assert_int_equal(json_array_size(member(info, "unsupported")), 0);
    assert_contains(tenon(0, "info " MODEL "-shape 'pixels[?, 1, 8, 8]'")->output, "[?,1,8,8]");
}

static void the_largest_batch_of_a_plan_is_the_one_that_loads(void **state)
{
    (void)state;
#define LIMITED MODEL "-p memory_limit=256K -p batch_split=off --json "
    json_t *plan = tenon(0, "plan " LIMITED)->json;
    assert_in_range(number_at(plan, "weights_bytes"), 60000, 70000);
    assert_true(number_at(plan, "working_bytes") >= (16 + 32) * 8 * 8 * sizeof(float));
    assert_true(number_at(plan, "peak_bytes") >=
                number_at(plan, "weights_bytes") + number_at(plan, "working_bytes"));
    int largest = (int)number_at(plan, "max_batch");
    for (int excess = 0; excess <= 1; excess++) {
        char line[256];
        snprintf(line, sizeof line, "plan " LIMITED "-b %d", largest + excess);
        assert_int_equal(json_is_true(member(tenon(0, line)->json, "fits")), !excess);
        snprintf(line, sizeof line, "bench " LIMITED "-niter 1 -b %d", largest + excess);
        tenon(excess, line);
    }
    const char *text = tenon(0, "plan " MODEL "-p memory_limit=256K -b 1000")->output;
    assert_contains(text, "################");
    assert_contains(text, "fits in pieces");
}

static void count_element(void *counts, const char *name, const char **attributes)
{
    (void)attributes;
    json_int_t count = json_integer_value(json_object_get(counts, name));
    json_object_set_new(counts, name, json_integer(count + 1));
}

/* Counts the elements of a well-formed XML file by name. */
static json_t *count_elements(const char *path)
{
    json_t *counts = json_object();
    char *text = read_text(path);
    XML_Parser parser = XML_ParserCreate(NULL);
    XML_SetUserData(parser, counts);
    XML_SetStartElementHandler(parser, count_element);
    assert_int_equal(XML_Parse(parser, text, (int)strlen(text), true), XML_STATUS_OK);
    XML_ParserFree(parser);
    free(text);
    return counts;
}

static void names_from_a_model_stay_text(void **state)
{
    (void)state;
    /* Each new name is as long as the old, which keeps the file valid. */
    shell("LC_ALL=C sed 's|/layers/layers|<b/>\\&\"\\x1b[2J%s>>|g; s|pixels|p\\xffxels|g' "
          "digits/model.onnx >'<i>.onnx'");
    const outcome *result = tenon(0, "plan -m '<i>.onnx' -d REF -svg plan.svg --json");
    assert_contains(text_at(result->json, "largest_tensors/0/node"), "<b/>&\"\x1b[2J%s");
    json_t *counts = count_elements("plan.svg");
    assert_null(json_object_get(counts, "b"));
    assert_int_equal(number_at(counts, "title"), json_array_size(member(result->json, "steps")));
    json_decref(counts);
    assert_contains(tenon(0, "plan -m '<i>.onnx' -d REF")->output, "<b/>&\"?[2J%s");
    tenon(0, "info -m '<i>.onnx' -d REF -graphviz split.dot");
    shell("grep -qF '<b/>&amp;\\\"?[2J%s>>' split.dot");
    result = tenon(0, "info -m '<i>.onnx' --json");
    assert_string_equal(text_at(result->json, "inputs/0/name"), "p?xels");
    shell("LC_ALL=C sed 's|Softmax|Renames|g' digits/model.onnx >renamed.onnx");
    assert_int_equal(number_at(tenon(0, "info -m renamed.onnx --json")->json, "operators/Renames"),
                     1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SHELL_TEST(devices_gives_the_reason_for_an_unavailable_one),
        SHELL_TEST(info_follows_the_batch),
        SHELL_TEST(the_largest_batch_of_a_plan_is_the_one_that_loads),
        SHELL_TEST(names_from_a_model_stay_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
