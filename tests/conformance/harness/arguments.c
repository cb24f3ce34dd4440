/* Reads the flags of tenon-conformance. */
#include "tests/conformance/harness/harness.h"
#include "tools/common/shapes.h"
#include "tools/common/ties.h"

#include <stdarg.h>
#include <stdlib.h>

command_settings settings = {.seed = 1, .timeout_seconds = 60, .jobs = 1};

/* Adds a KEY=VALUE to an array of MAX_OPTIONS. */
static bool add_option(const flag_rule *rule, const char *text, void *field)
{
    static string_list given;
    if (given.count == MAX_OPTIONS) {
        return FAIL_USAGE("at most %d options may be given", MAX_OPTIONS);
    }
    ((const char **)field)[given.count] = text;
    return flag_options.parse(rule, text, &given);
}

static const flag_type flag_option_array = {add_option, .is_repeatable = true};

#define FIELD(name) offsetof(command_settings, name)

static const flag_rule rules[] = {
    {NULL, "d", "DEVICE", &flag_text, FIELD(device), "a device of the registry"},
    {NULL, "plugin", "LIBRARY", &flag_path, FIELD(plugin),
     "a plugin that need not be in the registry; -d may then\nname it, as in HETERO:ACME,CPU"},
    {NULL, "m", "MODEL", &flag_path, FIELD(model.path),
     "test leak, batch and concurrency on this model"},
    {NULL, "shape", "'NAME[1,3,224,224]'", &flag_shapes, FIELD(model.shapes),
     "the shape of an input of the model (repeatable)"},
    {NULL, "tie", "OUTPUT=INPUT", &flag_ties, FIELD(model.ties),
     "make state of an output and an input (repeatable)"},
    {NULL, "capacity", "N", &flag_count, FIELD(model.capacity),
     "the length that state may grow to"},
    {NULL, "i", "[NAME=]FILE", &flag_texts, FIELD(model.inputs),
     "an input of the model, as .npy or ONNX .pb (repeatable)"},
    {NULL, "extensions", "LIBRARY", &flag_texts, FIELD(model.extensions),
     "custom operators that the model needs (repeatable)"},
    {NULL, "p", "KEY=VALUE", &flag_option_array, FIELD(options),
     "an option for the device (repeatable)"},
    {NULL, "suite", "LIST", &flag_text, FIELD(suites),
     "of leak, batch, concurrency, lifecycle, ops\n(default: all)"},
    {NULL, "test", "LIST", &flag_text, FIELD(tests),
     "of names such as leak.inferences, which may hold * and ?"},
    {NULL, "seed", "NUMBER", &flag_whole_number, FIELD(seed),
     "decides all shapes and values (default: 1)"},
    {NULL, "quick", NULL, &flag_switch, FIELD(quick), "run fewer cases of each operator"},
    {NULL, "soak", NULL, &flag_switch, FIELD(soak), "run the full counts, which takes minutes"},
    {NULL, "timeout", "SECONDS", &flag_count, FIELD(timeout_seconds),
     "a test has hung when no call returns for so long\n(default: 60)"},
    {NULL, "jobs", "N", &flag_count, FIELD(jobs), "run so many tests at once (default: 1)"},
    {NULL, "quiet", NULL, &flag_switch, FIELD(quiet), "do not print the tests that pass"},
    {NULL, "json", NULL, &flag_switch, FIELD(json), "write the results as JSON"},
    {NULL, "junit", "FILE", &flag_path, FIELD(junit_path), "also write them as JUnit XML"},
    {NULL, "list", NULL, &flag_switch, FIELD(list),
     "list the tests and their promises, and run nothing"},
    {NULL, "help", NULL, &flag_switch, FIELD(help), "show this help"},
};

static const flag_table flags = {rules, COUNT_OF(rules), .shows_two_dashes = true};

void refuse_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("tenon-conformance: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\nTry tenon-conformance --help.\n", stderr);
    va_end(arguments);
    exit(EXIT_USAGE);
}

static _Noreturn void show_help(void)
{
    puts("usage: tenon-conformance [-d DEVICE] [--plugin LIBRARY] [-m MODEL] [flags]");
    flags_print_help(&flags);
    puts("\nThe exit status is 0 if all that ran passed, 1 if not, and 2 for wrong usage.");
    finish_writing(stdout, "standard output");
    exit(EXIT_SUCCESS);
}

void parse_arguments(char **arguments)
{
    static string_list operands;
    settings.program = arguments[0];
    if (!flags_parse(&flags, arguments + 1, &settings, &operands)) {
        refuse_usage("%s", failure_message());
    }
    if (settings.help) {
        show_help();
    }
    if (operands.count > 0) {
        refuse_usage("unexpected argument \"%s\"", operands.items[0]);
    }
    if (settings.list && (settings.json || settings.junit_path != NULL)) {
        refuse_usage("--list runs nothing, so it has no results for --json or --junit");
    }
    if (!settings.list && settings.device == NULL && settings.plugin == NULL) {
        refuse_usage("give -d DEVICE, --plugin LIBRARY or both");
    }
    if (settings.quick && settings.soak) {
        refuse_usage("give either --quick or --soak");
    }
    if (settings.jobs > MAX_JOBS) {
        refuse_usage("--jobs may be at most %d", MAX_JOBS);
    }
    const model_flags *model = &settings.model;
    if (!model->path && model->shapes.count + model->inputs.count + model->extensions.count > 0) {
        refuse_usage("--shape, -i and --extensions are for a model: give -m MODEL");
    }
    if (!model->path && (model->ties.count > 0 || model->capacity > 0)) {
        refuse_usage("--tie and --capacity are for a model: give -m MODEL");
    }
}
