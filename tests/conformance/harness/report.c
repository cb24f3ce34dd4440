/* Adds up the results, and writes them for people to read. */
#include "tests/conformance/harness/harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *outcome_name(test_outcome outcome)
{
    static const char *const names[] = {
        [OUTCOME_UNFINISHED] = "unfinished", [OUTCOME_PASSED] = "passed",
        [OUTCOME_SKIPPED] = "skipped",       [OUTCOME_FAILED] = "failed",
        [OUTCOME_CRASHED] = "crashed",       [OUTCOME_HUNG] = "hung",
    };
    return names[outcome];
}

bool report_next_suite(const run_report *report, suite_totals *totals)
{
    const test_result *end = report->results + report->count;
    const test_result *result =
        totals->results == NULL ? report->results : totals->results + totals->count;
    if (result == end) {
        return false;
    }
    *totals = (suite_totals){.suite = result->suite, .results = result};
    for (; result < end && result->suite == totals->suite; result++) {
        totals->count++;
        totals->passed += result->outcome == OUTCOME_PASSED;
        totals->skipped += result->outcome == OUTCOME_SKIPPED;
        totals->failed += result_is_failure(result);
        totals->seconds += result->seconds;
        for (size_t index = 0; index < result->declined.count; index++) {
            totals->declined += (size_t)result->declined.items[index].value;
        }
    }
    return true;
}

const test_result *find_subject_result(const suite_totals *totals, const test_subject *subject)
{
    for (size_t index = 0; index < totals->count; index++) {
        if (totals->results[index].subject == subject) {
            return &totals->results[index];
        }
    }
    return NULL;
}

bool suite_passed(const suite_totals *totals)
{
    return totals->passed > 0 && totals->failed == 0;
}

bool report_passed(const run_report *report)
{
    bool passed = report->count > 0;
    for (suite_totals totals = {0}; report_next_suite(report, &totals);) {
        passed = passed && suite_passed(&totals);
    }
    return passed;
}

/* Prints a word of a command line, in quotes if a shell needs them. */
static void print_word(FILE *stream, const char *word)
{
    const char *plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/";
    if (word[strspn(word, plain)] == '\0') {
        fputs(word, stream);
        return;
    }
    fputc('\'', stream);
    for (; *word != '\0'; word++) {
        fprintf(stream, *word == '\'' ? "'\\'%c" : "%c", *word);
    }
    fputc('\'', stream);
}

/* Prints nothing if `value` is NULL. */
static void print_flag(FILE *stream, const char *flag, const char *value)
{
    if (value != NULL) {
        fprintf(stream, " %s ", flag);
        print_word(stream, value);
    }
}

static void print_model_flags(FILE *stream, const model_flags *model)
{
    print_flag(stream, "-m", model->path);
    string_list shapes = {0};
    for (size_t pair = 0; pair < model->shapes.count; pair += 2) {
        char *const *parts = &model->shapes.items[pair];
        print_flag(stream, "--shape", string_list_add(&shapes, "%s[%s]", parts[0], parts[1]));
    }
    string_list_clear(&shapes);
    for (size_t index = 0; index < model->inputs.count; index++) {
        print_flag(stream, "-i", model->inputs.items[index]);
    }
    for (size_t index = 0; index < model->extensions.count; index++) {
        print_flag(stream, "--extensions", model->extensions.items[index]);
    }
}

char *repeat_command(const test_result *result)
{
    char *command = NULL;
    size_t length = 0;
    FILE *stream = open_text(&command, &length);
    print_word(stream, settings.program);
    print_flag(stream, "--plugin", settings.plugin);
    print_flag(stream, "-d", settings.device);
    print_model_flags(stream, &settings.model);
    for (const char *const *option = settings.options; *option != NULL; option++) {
        print_flag(stream, "-p", *option);
    }
    const bool needs_others = result->test.run == check_coverage;
    fprintf(stream, needs_others ? " --suite %s" : " --test %s.%s", result->suite->name,
            result->test.name);
    fprintf(stream, " --seed %ju%s%s", (uintmax_t)settings.seed, settings.quick ? " --quick" : "",
            settings.soak ? " --soak" : "");
    fclose(stream);
    make_printable(command);
    return command;
}

static void print_failure(FILE *stream, const test_result *result)
{
    fprintf(stream, "    promised: %s\n", result->test.promise);
    fprintf(stream, "    seen:     %s\n", result->seen);
    if (result->current_case[0] != '\0') {
        fprintf(stream, "    case:     %s\n", result->current_case);
    }
    char *command = repeat_command(result);
    fprintf(stream, "    repeat:   %s\n", command);
    free(command);
    if (result->output[0] != '\0') {
        fprintf(stream, "    it printed:\n%s\n", result->output);
    }
}

static void print_figures(FILE *stream, const char *prefix, const figure_list *list)
{
    for (size_t index = 0; index < list->count; index++) {
        fprintf(stream, "    %s%s: ", prefix, list->items[index].name);
        const double value = list->items[index].value;
        if (isnan(value)) {
            fputs("not applicable\n", stream);
        } else {
            fprintf(stream, value == floor(value) ? "%.0f\n" : "%.4g\n", value);
        }
    }
}

void print_result(FILE *stream, const test_result *result)
{
    if (settings.quiet && result->outcome == OUTCOME_PASSED) {
        return;
    }
    fprintf(stream, "%-8s %s.%s (%.1f s)\n", outcome_name(result->outcome), result->suite->name,
            result->test.name, result->seconds);
    print_figures(stream, "", &result->figures);
    print_figures(stream, "declined, ", &result->declined);
    if (result->outcome == OUTCOME_SKIPPED) {
        fprintf(stream, "    %s\n", result->seen);
    } else if (result_is_failure(result)) {
        print_failure(stream, result);
    }
}

static bool has_subject(const run_report *report, const test_subject *subject)
{
    bool has = false;
    for (size_t index = 0; index < report->count; index++) {
        has |= report->results[index].subject == subject;
    }
    return has;
}

static void print_cell(FILE *stream, const test_result *result)
{
    if (result == NULL) {
        fprintf(stream, " %12s", "");
    } else if (result->outcome == OUTCOME_PASSED) {
        fprintf(stream, " %12zu", result->cases);
    } else {
        fprintf(stream, " %12s", outcome_name(result->outcome));
    }
}

/* Prints a subject's row of the table of cases, or the heading if `subject` is NULL. */
static void print_cases(FILE *stream, const run_report *report, const test_subject *subject)
{
    fprintf(stream, "%-20s", subject != NULL ? subject->name : "cases by operator");
    for (suite_totals totals = {0}; report_next_suite(report, &totals);) {
        if (totals.suite->subject_test.run == NULL) {
            continue;
        }
        if (subject == NULL) {
            fprintf(stream, " %12s", totals.suite->name);
        } else {
            print_cell(stream, find_subject_result(&totals, subject));
        }
    }
    fputc('\n', stream);
}

static void print_cases_by_operator(FILE *stream, const run_report *report)
{
    size_t rows = 0;
    for (const test_subject *subject = subjects; subject < subjects + subject_count; subject++) {
        if (!has_subject(report, subject)) {
            continue;
        }
        if (rows++ == 0) {
            fputc('\n', stream);
            print_cases(stream, report, NULL);
        }
        print_cases(stream, report, subject);
    }
}

void print_summary(FILE *stream, const run_report *report)
{
    print_cases_by_operator(stream, report);
    fprintf(stream, "\n%-12s %7s %7s %8s %15s %8s\n", "suite", "passed", "failed", "skipped",
            "cases declined", "seconds");
    for (suite_totals totals = {0}; report_next_suite(report, &totals);) {
        fprintf(stream, "%-12s %7zu %7zu %8zu %15zu %8.1f%s\n", totals.suite->name, totals.passed,
                totals.failed, totals.skipped, totals.declined, totals.seconds,
                totals.skipped == totals.count ? "  ran nothing, so it has failed" : "");
    }
    fprintf(stream, "\n%s: %s\n", report->device_name, report_passed(report) ? "PASSED" : "FAILED");
}
