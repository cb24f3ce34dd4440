/* The flags, the exit status and the reports of tenon-conformance. */
#include "tests/unit/conformance/command.h"

#include <expat.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

/* The first test crashes, and the second passes. */
#define MIXED_RUN FAULTY " -p fault=crash_past_limit --seed 7 --test batch.largest,batch.changing"

static void wrong_usage_is_explained(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"", "give -d DEVICE, --plugin LIBRARY or both"},
        {"-d REF --quick --soak", "give either --quick or --soak"},
        {"-d REF --shape 'x[1]'", "give -m MODEL"},
        {"-d REF -m model.onnx --shape 'x[one]'", "a dimension is a whole number"},
        {"-d REF -m model.onnx --suite ops", "the suites for a model are leak, batch and"},
        {"-d REF --suite leaks", "there is no suite \"leaks\""},
        {"-d REF --suite leak,", "there is no suite \"\""},
        {"-d REF --suite leak --test batch.split", "no test of the chosen suites"},
        {"-d REF -p streams", "KEY=VALUE"},
        {"-d REF --seed -1", "whole number"},
        {"-d REF --timeout 0", "whole number from 1"},
        {"-d REF --jobs 0", "whole number from 1"},
        {"-d REF --jobs 257", "--jobs may be at most 256"},
        {"-d REF --fast", "unknown flag --fast"},
        {"-d", "-d needs a value"},
        {"-d ''", "-d needs a value"},
        {"-d REF -p =2", "KEY=VALUE"},
        {"-d REF --so", "unknown flag --so"},
        {"-d REF --seed 1 --seed 2", "--seed is given twice"},
        {"-d REF leak", "unexpected argument \"leak\""},
        {"-d REF --suite leak,batch --test batch.split", "no test of the suite \"leak\""},
        {"--list --json", "--list runs nothing"},
    };
    for (size_t index = 0; index < sizeof cases / sizeof cases[0]; index++) {
        const command_result *result = run_conformance("%s 2>&1", cases[index][0]);
        assert_contains(result->output, cases[index][1]);
        assert_int_equal(result->status, 2);
    }
}

static void unusable_device_gets_one_message(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"-d NOWHERE", "NOWHERE"},
        {"--plugin no_such_library.so", "no_such_library.so"},
        {"-d HETERO:CPU,REF " FAULTY, "is none of these devices; call it FAULTY"},
        {"-d REF -m no_such_model.onnx", "no_such_model.onnx"},
        {"-d REF " DIGITS " -i no_such_input.npy", "no_such_input.npy"},
        {"-d REF " DIGITS " --shape 'nothing[1]'", "nothing"},
        {"-d REF " DIGITS " -p memory_limit=1K", "memory_limit"},
        {FAULTY " " DIGITS, "FAULTY cannot run"},
        {"-d REF -p colour=blue", "colour"},
        {"-d REF --junit /no/such/folder/report.xml", "/no/such/folder/report.xml"},
    };
    for (size_t index = 0; index < sizeof cases / sizeof cases[0]; index++) {
        const command_result *result = run_conformance("%s 2>&1", cases[index][0]);
        assert_contains(result->output, cases[index][1]);
        assert_null(strstr(result->output, "promised"));
        assert_int_equal(result->status, 1);
    }
}

static void failure_is_told_in_full_and_costs_one_test(void **state)
{
    (void)state;
    const command_result *result = run_conformance(MIXED_RUN);
    assert_int_equal(result->status, 1);
    assert_contains(result->output, "crashed  batch.largest");
    assert_contains(result->output, "promised: The largest batch");
    assert_contains(result->output, "seen:     the process died of signal 6");
    assert_contains(result->output, "-p fault=crash_past_limit --test batch.largest --seed 7\n");
    assert_contains(result->output, "passed   batch.changing");
    assert_contains(result->output, "batch              1       1        0");
    assert_contains(result->output, "Sample device: FAILED");
}

static void tests_that_run_at_once_are_reported_in_order(void **state)
{
    (void)state;
    const command_result *result = run_conformance(
        FAULTY " -p fault=hang --timeout 2 --jobs 2 --test concurrency.serial,ops.conv,ops.pool");
    const char *hung = strstr(result->output, "hung     concurrency.serial");
    assert_non_null(hung);
    assert_contains(hung, "skipped  ops.conv");
    assert_contains(hung, "skipped  ops.pool");
    assert_int_equal(result->status, 1);
}

static void coverage_waits_for_the_tests_before_it(void **state)
{
    (void)state;
    const command_result *result = run_conformance("-d REF --jobs 2 --test ops.conv,ops.coverage");
    assert_contains(result->output, "passed   ops.coverage");
}

static void junit_report_has_both_outcomes(void **state)
{
    (void)state;
    const char *report =
        run_conformance(MIXED_RUN " --junit report.xml >/dev/null; cat report.xml")->output;
    assert_contains(report, "<testsuite name=\"batch\" tests=\"2\" failures=\"1\" skipped=\"0\"");
    assert_contains(report, "<failure message=\"the process died of signal 6");
    assert_contains(report, "<testcase classname=\"batch\" name=\"changing\"");
    assert_contains(report, "</testsuites>\n");
}

static void any_bytes_stay_text_in_the_reports(void **state)
{
    (void)state;
    /* The command that repeats the test holds the plugin's path. */
    const char *link = "<&\x01\xff.so";
    unlink(link);
    assert_int_equal(symlink(FAULTY_PATH, link), 0);
    const command_result *result =
        run_conformance("--plugin './%s' -p fault=markup --test batch.changing --json --junit "
                        "markup.xml 2>/dev/null",
                        link);
    unlink(link);
    json_t *report = json_loads(result->output, 0, NULL);
    const char *repeat = NULL;
    const char *output = NULL;
    assert_int_equal(json_unpack(report, "{s[{s[{ss ss}]}]}", "suites", "tests", "repeat", &repeat,
                                 "output", &output),
                     0);
    assert_contains(repeat, "<&??.so");
    assert_contains(output, "</failure>]]>&\"?[2J???\n");
    json_decref(report);

    const char *xml = run_conformance("--list >/dev/null; cat markup.xml")->output;
    XML_Parser parser = XML_ParserCreate(NULL);
    assert_int_equal(XML_Parse(parser, xml, (int)strlen(xml), true), XML_STATUS_OK);
    XML_ParserFree(parser);
}

static void no_earlier_report_outlives_a_failure(void **state)
{
    (void)state;
    assert_int_equal(run_conformance("-d REF --test batch.peak --junit earlier.xml")->status, 0);
    const command_result *result =
        run_conformance("-d NOWHERE --junit earlier.xml 2>/dev/null; cat earlier.xml");
    assert_string_equal(result->output, "");
}

static void a_full_disk_is_a_failure(void **state)
{
    (void)state;
    assert_int_equal(run_conformance("--list >/dev/full 2>&1")->status, 1);
    assert_int_equal(run_conformance("--help >/dev/full 2>&1")->status, 1);
    assert_int_equal(run_conformance("-d REF --test batch.peak --junit /dev/full 2>&1")->status, 1);
}

static void json_report_has_the_figures(void **state)
{
    (void)state;
    const command_result *result = run_conformance("-d ref --test leak.requests --json");
    assert_int_equal(result->status, 0);
    json_t *report = json_loads(result->output, 0, NULL);
    int passed = 0;
    double steps = 0;
    assert_int_equal(json_unpack(report, "{sb s[{s[{s{sF}}]}]}", "passed", &passed, "suites",
                                 "tests", "figures", "steps", &steps),
                     0);
    assert_true(passed);
    assert_true(steps >= 1000);
    json_decref(report);
}

static void quiet_report_has_only_what_did_not_pass(void **state)
{
    (void)state;
    const char *arguments = FAULTY " --test leak.requests,ops.conv";
    assert_contains(run_conformance("%s", arguments)->output, "leak.requests");
    const command_result *result = run_conformance("%s --quiet", arguments);
    assert_null(strstr(result->output, "leak.requests"));
    assert_contains(result->output, "ops.conv");
}

static void suite_that_ran_nothing_fails(void **state)
{
    (void)state;
    const command_result *result = run_conformance(FAULTY " --test ops.conv");
    assert_contains(result->output, "it runs only add");
    assert_contains(result->output, "ran nothing, so it has failed");
    assert_int_equal(result->status, 1);
}

static void a_report_replaces_no_plugin(void **state)
{
    (void)state;
    const command_result *result =
        run_conformance("--list >/dev/null; cp " FAULTY_PATH " kept.so && ln -sf kept.so kept.xml");
    assert_int_equal(result->status, 0);
    result = run_conformance("--plugin ./kept.so --test batch.peak --junit kept.xml 2>&1");
    assert_contains(result->output, "would replace the plugin");
    assert_int_equal(result->status, 1);
}

static void a_report_replaces_no_model(void **state)
{
    (void)state;
    const command_result *result = run_conformance("--list >/dev/null; cp '" DIGITS_PATH
                                                   "' kept.onnx && ln -sf kept.onnx model.xml");
    assert_int_equal(result->status, 0);
    result = run_conformance("-d REF -m kept.onnx --junit model.xml 2>&1");
    assert_contains(result->output, "would replace the model");
    assert_int_equal(result->status, 1);
}

static void a_plugin_runs_under_a_virtual_device(void **state)
{
    (void)state;
    /* The plugin's name comes from its file, or is the one that the registry lacks. */
    const char *const devices[] = {"HETERO:FAULTY,REF", "hetero:npu,ref", "'BATCH:Faulty.0(2)'"};
    for (size_t index = 0; index < sizeof devices / sizeof devices[0]; index++) {
        const char *flags = FAULTY " -p streams=2 --test concurrency.serial";
        assert_int_equal(run_conformance("%s -d %s", flags, devices[index])->status, 0);
        const command_result *result =
            run_conformance("%s -d %s -p fault=last_column", flags, devices[index]);
        assert_contains(result->output, "column 17");
    }
    const command_result *result = run_conformance(
        FAULTY " -d HETERO:FAULTY,REF -p FAULTY.fault=last_column --test concurrency.serial");
    assert_contains(result->output, "column 17");
    assert_contains(result->output, "faulty.so -d HETERO:FAULTY,REF -p FAULTY.fault=last_column");
    assert_int_equal(
        run_conformance(FAULTY " -d HETERO:FAULTY,REF --quick " DIGITS " --suite batch")->status,
        0);
}

static void a_plugin_is_tested_in_place_of_its_installed_namesake(void **state)
{
    (void)state;
    unlink("libtenon_ref.so");
    assert_int_equal(symlink(FAULTY_REF_PATH, "libtenon_ref.so"), 0);
    const char *const devices[] = {"", "-d HETERO:REF,CPU"};
    for (size_t index = 0; index < sizeof devices / sizeof devices[0]; index++) {
        const command_result *result = run_conformance(
            "--plugin ./libtenon_ref.so %s -p fault=counted_padding --test ops.pool",
            devices[index]);
        assert_contains(result->output, "wrong elements");
    }
}

static void declined_cases_use_up_no_count(void **state)
{
    (void)state;
    const command_result *result =
        run_conformance(FAULTY_REF " -p fault=few_windows --test ops.conv,ops.select --json");
    assert_int_equal(result->status, 0);
    json_t *report = json_loads(result->output, 0, NULL);
    int cases = 0;
    assert_int_equal(json_unpack(report, "{s{s{si}}}", "cases", "conv", "ops", &cases), 0);
    assert_true(cases >= 8);
    json_decref(report);
}

static void the_summary_gives_cases_by_operator(void **state)
{
    (void)state;
    const command_result *result = run_conformance(FAULTY " --test '*.pool,*.reshape'");
    assert_contains(result->output,
                    "cases by operator            leak        batch  concurrency          ops\n"
                    "reshape                         2            6            1 ");
    assert_contains(result->output,
                    "pool                      skipped      skipped      skipped      skipped\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wrong_usage_is_explained),
        cmocka_unit_test(unusable_device_gets_one_message),
        cmocka_unit_test(failure_is_told_in_full_and_costs_one_test),
        cmocka_unit_test(tests_that_run_at_once_are_reported_in_order),
        cmocka_unit_test(coverage_waits_for_the_tests_before_it),
        cmocka_unit_test(junit_report_has_both_outcomes),
        cmocka_unit_test(any_bytes_stay_text_in_the_reports),
        cmocka_unit_test(no_earlier_report_outlives_a_failure),
        cmocka_unit_test(a_full_disk_is_a_failure),
        cmocka_unit_test(json_report_has_the_figures),
        cmocka_unit_test(quiet_report_has_only_what_did_not_pass),
        cmocka_unit_test(suite_that_ran_nothing_fails),
        cmocka_unit_test(a_report_replaces_no_plugin),
        cmocka_unit_test(a_report_replaces_no_model),
        cmocka_unit_test(a_plugin_runs_under_a_virtual_device),
        cmocka_unit_test(a_plugin_is_tested_in_place_of_its_installed_namesake),
        cmocka_unit_test(declined_cases_use_up_no_count),
        cmocka_unit_test(the_summary_gives_cases_by_operator),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
