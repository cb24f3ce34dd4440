/* The parts of tenon-conformance that tests do not use. The command reads its settings, runs each
 * test in a child process, and reports the results. */
#ifndef TENON_CONFORMANCE_HARNESS_H
#define TENON_CONFORMANCE_HARNESS_H

#include "tests/conformance/ops/subjects.h"

#include <stdatomic.h>
#include <stdio.h>

enum {
    EXIT_USAGE = 2,
    MAX_JOBS = 256,
    MAX_OPTIONS = 64,
    MAX_DRIVERS = 32,
    MAX_FIGURES = 32
};

typedef struct command_settings {
    const char *program;
    const char *device; /* At least one of the device and the plugin is set. */
    const char *plugin;
    model_flags model;
    const char *options[MAX_OPTIONS + 1];
    const char *suites; /* Each of these two is a list with commas, or NULL for all. */
    const char *tests;
    const char *junit_path;
    int64_t seed;
    int64_t timeout_seconds;
    int64_t jobs;
    bool quick;
    bool soak;
    bool quiet;
    bool json;
    bool list;
    bool help;
} command_settings;

/* The settings are written once, before the first test. */
extern command_settings settings;

void parse_arguments(char **arguments);
_Noreturn void refuse_usage(const char *format, ...) PRINTF_LIKE(1);

typedef enum test_outcome {
    OUTCOME_UNFINISHED,
    OUTCOME_PASSED,
    OUTCOME_SKIPPED,
    OUTCOME_FAILED,
    OUTCOME_CRASHED,
    OUTCOME_HUNG
} test_outcome;

typedef struct figure_list {
    size_t count;
    struct {
        char name[160];
        double value;
    } items[MAX_FIGURES];
} figure_list;

/* A test's result lies in memory that the child shares with the command, so it outlives a crash. */
typedef struct test_result {
    const conformance_suite *suite;
    conformance_test test;
    const test_subject *subject; /* The subject is NULL except in a suite's subject test. */
    atomic_ulong signs_of_life;
    test_outcome outcome;
    char seen[2048]; /* This says what a failed test saw, or why a test was skipped. */
    char current_case[8192];
    char operators[512];
    size_t cases;
    uint64_t accepted; /* Bit N is set if the device accepted the operator of subject N. */
    figure_list figures;
    figure_list declined;
    char output[8192]; /* This is the start of what the child printed. */
    double seconds;
} test_result;

static inline bool result_is_failure(const test_result *result)
{
    return result->outcome >= OUTCOME_FAILED;
}

/* Returns zeroed memory that the command shares with its children. */
void *allocate_shared(size_t bytes);

/* Lists the tests that the flags choose, or refuses flags that would run nothing. */
test_result *select_tests(size_t *count);

/* Runs each result's test in a child process, `settings.jobs` at a time, and fills in the rest of
 * the result. It prints the results in order to `progress`, unless that is NULL. */
void supervise_tests(test_result *results, size_t count, FILE *progress);

/* Runs result->test inside a child process of supervise_tests, and exits. */
_Noreturn void test_main(test_result *result);

/* Ends the test if a process that it started has given a verdict. */
void test_adopt_verdict(void);

/* What the device's name and the options come to. Only a core can tell, so a child works it out
 * before the suites. */
typedef struct target_setup {
    char device[1024];
    char full_name[256];
    char plugin_name[64]; /* With --plugin, the library is registered under this name. */
    const char *plugin_options[MAX_OPTIONS + 1];
    const char *load_options[MAX_OPTIONS + 1];
    size_t driver_count;
    char drivers[MAX_DRIVERS][80]; /* These devices have the property driver_bytes. */
} target_setup;

extern target_setup *setup;

/* Registers the operators of --extensions. */
tenon_status add_extensions(tenon_core *core);

/* Fills in the setup, opens the device, and tries the options on it. */
void set_up_target(const void *unused);

/* Fails if the device accepts an operator whose own test ran no case. Its argument is the results
 * of the run, among which it comes after the ops suite's. */
void check_coverage(const void *results);

typedef struct run_report {
    const char *device_name;
    const test_result *results; /* The results of one suite are adjacent. */
    size_t count;
} run_report;

typedef struct suite_totals {
    const conformance_suite *suite;
    const test_result *results;
    size_t count;
    size_t passed;
    size_t skipped;
    size_t failed;
    size_t declined;
    double seconds;
} suite_totals;

/* Steps to the report's next suite, or returns false after the last. Start with zeroed totals. */
bool report_next_suite(const run_report *report, suite_totals *totals);

/* Returns whether a suite passed. A suite that ran nothing has failed. */
bool suite_passed(const suite_totals *totals);
bool report_passed(const run_report *report);

/* Returns the subject's test in a suite, or NULL if the run has none. */
const test_result *find_subject_result(const suite_totals *totals, const test_subject *subject);

const char *outcome_name(test_outcome outcome);

/* Returns the command line that repeats one test. The caller frees it. */
char *repeat_command(const test_result *result);

/* Prints the reason, and ends the command as failed. */
_Noreturn void fail_command(const char *subject, const char *reason);

/* These functions wrap open_memstream and fflush, and end the command on an error. */
FILE *open_text(char **text, size_t *length);
void finish_writing(FILE *stream, const char *name);

/* Replaces with '?' whatever JSON or XML may not hold: control characters, U+FFFE, U+FFFF and bytes
 * that are not UTF-8. A plugin's messages and a path may hold any bytes. */
void make_printable(char *text);

void print_result(FILE *stream, const test_result *result);
void print_summary(FILE *stream, const run_report *report);
void print_json(FILE *stream, const run_report *report);
void print_junit(FILE *stream, const run_report *report);

#endif
