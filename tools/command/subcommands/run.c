/* `tenon run` runs a model once, and shows or writes its outputs. */
#include "tools/command/inputs/inputs.h"
#include "tools/command/job/defaults.h"
#include "tools/command/reports/classes.h"
#include "tools/command/subcommands/subcommand.h"
#include "tools/command/timing/clock.h"
#include "tools/common/files.h"

#include <math.h>
#include <sys/resource.h>

#define DEFAULT_TOP 5
#define SHOWN_VALUES 10

typedef struct run_state {
    input_assignment assignment;
    string_list labels;
    tenon_infer_request *request;
} run_state;

static bool check_every_input_given(const command_job *job, const input_assignment *assignment)
{
    for (size_t index = 0; index < assignment->count; index++) {
        const tenon_port *port = tenon_network_input(job->network, index);
        if (assignment->sources[index].files.count == 0 &&
            !defaults_cover_input(job->network, index)) {
            return FAIL_USAGE("the input '%s', %s %s, needs -i FILE", port->name,
                              tenon_element(port->type)->name, shape_text(&port->shape).text);
        }
    }
    return true;
}

/* A folder fills the rows of a batch, and nobody would notice a file left out or used twice. */
static bool check_every_file_used(const command_job *job, const input_assignment *assignment)
{
    for (size_t index = 0; index < assignment->count; index++) {
        const input_source *source = &assignment->sources[index];
        if (source->files.count > 1 && source->next != source->files.count) {
            return FAIL_USAGE("the input '%s' has a batch of %zu, but its folder has %zu files; "
                              "-b %zu makes each a row",
                              tenon_network_input(job->network, index)->name, source->next,
                              source->files.count, source->files.count);
        }
    }
    return true;
}

static void add_summary(json_t *output, const tenon_tensor *numbers)
{
    const double *values = tenon_tensor_data(numbers);
    int64_t count = tenon_shape_elements(tenon_tensor_shape(numbers));
    json_t *first_values = json_array();
    double minimum = NAN;
    double maximum = NAN;
    for (int64_t index = 0; index < count; index++) {
        minimum = fmin(minimum, values[index]);
        maximum = fmax(maximum, values[index]);
        if (index < SHOWN_VALUES) {
            json_array_append_new(first_values, report_number(values[index]));
        }
    }
    json_object_set_new(output, "elements", json_integer(count));
    json_object_set_new(output, "min", report_number(minimum));
    json_object_set_new(output, "max", report_number(maximum));
    json_object_set_new(output, "first_values", first_values);
}

static bool check_output(const command_job *job, const run_state *state, const char *path)
{
    return job_check_output(job, path) && inputs_check_output(&state->assignment, path) &&
           files_check_distinct(path, job->arguments.labels, "the labels");
}

/* Every output holds a descriptor until all are complete, and a model may have thousands. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* The paths are checked once the folder exists, since a path with ".." leads nowhere before. */
static bool write_outputs(const command_job *job, const run_state *state)
{
    size_t count = tenon_network_output_count(job->network);
    const tenon_tensor **tensors = allocated(calloc(count + 1, sizeof *tensors));
    string_list paths = {0};
    bool done = files_create_folder(job->arguments.output);
    for (size_t index = 0; done && index < count; index++) {
        const char *path =
            string_list_add(&paths, "%s/output_%zu.npy", job->arguments.output, index);
        tenon_tensor *tensor = NULL;
        done = check_output(job, state, path) &&
               succeeded(tenon_infer_request_get_output(state->request, index, &tensor));
        tensors[index] = tensor;
    }
    raise_descriptor_limit();
    done = done &&
           succeeded(tenon_tensor_write_files(count, tensors, (const char *const *)paths.items));
    json_t *outputs = json_object_get(job->report, "outputs");
    for (size_t index = 0; done && index < count; index++) {
        json_object_set_new(json_array_get(outputs, index), "file",
                            report_text(paths.items[index]));
    }
    string_list_clear(&paths);
    free(tensors);
    return done;
}

static bool add_output(const command_job *job, const run_state *state, size_t index,
                       json_t *outputs)
{
    tenon_tensor *tensor = NULL;
    tenon_tensor *numbers = NULL;
    if (!succeeded(tenon_infer_request_get_output(state->request, index, &tensor)) ||
        !succeeded(tenon_tensor_convert(tensor, TENON_F64, &numbers))) {
        return false;
    }
    const command_arguments *arguments = &job->arguments;
    const tenon_shape *shape = tenon_tensor_shape(tensor);
    json_t *output = report_tensor(tenon_network_output(job->network, index)->name,
                                   tenon_tensor_type(tensor), shape);
    json_array_append_new(outputs, output);
    add_summary(output, numbers);
    if (arguments->labels ? classes_count(shape) == (int64_t)state->labels.count
                          : arguments->top > 0) {
        int64_t top = arguments->top > 0 ? arguments->top : DEFAULT_TOP;
        json_object_set_new(output, "top", classes_report(numbers, top, &state->labels));
    }
    tenon_tensor_release(numbers);
    return true;
}

static bool add_outputs(command_job *job, const run_state *state)
{
    json_t *outputs = json_array();
    json_object_set_new(job->report, "outputs", outputs);
    bool has_classes = false;
    for (size_t index = 0; index < tenon_network_output_count(job->network); index++) {
        if (!add_output(job, state, index, outputs)) {
            return false;
        }
        has_classes = has_classes || json_object_get(json_array_get(outputs, index), "top");
    }
    return has_classes || !job->arguments.labels ||
           FAIL("%s has %zu labels, but no output has that many classes", job->arguments.labels,
                state->labels.count);
}

static bool infer_once(command_job *job, run_state *state)
{
    const command_arguments *arguments = &job->arguments;
    double start = clock_milliseconds();
    if ((arguments->labels && !classes_read_labels(arguments->labels, &state->labels)) ||
        !job_read(job, arguments->model) || !inputs_assign(job, &state->assignment) ||
        !check_every_input_given(job, &state->assignment) ||
        !inputs_preprocess(job, &state->assignment) || !job_load(job)) {
        return false;
    }
    double load_time = clock_milliseconds() - start;
    if (!succeeded(tenon_executable_network_create_request(job->executable, &state->request)) ||
        !inputs_fill(job, &state->assignment, state->request) ||
        !check_every_file_used(job, &state->assignment)) {
        return false;
    }
    start = clock_milliseconds();
    if (!succeeded(tenon_infer_request_infer(state->request))) {
        return false;
    }
    double infer_time = clock_milliseconds() - start;
    if (!job_report_load(job)) {
        return false;
    }
    json_object_set_new(job->report, "load_ms", json_real(load_time));
    json_object_set_new(job->report, "infer_ms", json_real(infer_time));
    if (!add_outputs(job, state)) {
        return false;
    }
    if (arguments->output && !write_outputs(job, state)) {
        json_decref(job->report);
        job->report = NULL;
        return false;
    }
    return true;
}

static bool run(command_job *job)
{
    run_state state = {0};
    bool done = infer_once(job, &state);
    tenon_infer_request_release(state.request);
    string_list_clear(&state.labels);
    inputs_destroy(&state.assignment);
    return done;
}

static void print_classes(const json_t *rows)
{
    for (size_t row = 0; row < json_array_size(rows); row++) {
        const json_t *classes = json_array_get(rows, row);
        if (json_array_size(rows) > 1) {
            print("  row %zu\n", row);
        }
        for (size_t position = 0; position < json_array_size(classes); position++) {
            const json_t *entry = json_array_get(classes, position);
            print("  %10.4f  class %-5lld %s\n", number_of(entry, "score"),
                  count_of(entry, "class"), text_of(entry, "label"));
        }
    }
}

static void print_values(const json_t *output)
{
    const json_t *values = json_object_get(output, "first_values");
    print(" ");
    for (size_t index = 0; index < json_array_size(values); index++) {
        const json_t *value = json_array_get(values, index);
        if (json_is_null(value)) {
            print(" not-finite");
        } else {
            print(" %g", json_real_value(value));
        }
    }
    if (count_of(output, "elements") > SHOWN_VALUES) {
        print(" ... from %g to %g", number_of(output, "min"), number_of(output, "max"));
    }
    print("\n");
}

static void print_outputs(json_t *report)
{
    const json_t *outputs = json_object_get(report, "outputs");
    for (size_t index = 0; index < json_array_size(outputs); index++) {
        const json_t *output = json_array_get(outputs, index);
        const char *file = text_of(output, "file");
        print("%s: %s%s%s\n", text_of(output, "name"), tensor_text(output).text,
              file[0] != '\0' ? ", in " : "", file);
        if (json_object_get(output, "top")) {
            print_classes(json_object_get(output, "top"));
        } else {
            print_values(output);
        }
    }
    print("%s loaded in %.1f ms and inferred in %.2f ms\n", text_of(report, "execution_devices"),
          number_of(report, "load_ms"), number_of(report, "infer_ms"));
}

const subcommand run_subcommand = {
    .name = "run",
    .summary = "Run a model once on tensor files or pictures",
    .usage = "-m MODEL -i [NAME=]FILE... [-o DIR]",
    .description =
        "Runs a model once and shows its outputs. A tensor may lack the batch axis, and is\n"
        "converted to the input's type. A picture is stretched to the input's size. With -b,\n"
        "one file is repeated in every row, and a folder gives a row for each file.\n\n"
        "  tenon run -m resnet50.onnx -i cat.png -labels imagenet.txt \\\n"
        "      -mean 123.675,116.28,103.53 -scale 58.395,57.12,57.375",
    .needs_model = true,
    .run = run,
    .print = print_outputs,
};
