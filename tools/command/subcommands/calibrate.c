/* `tenon calibrate` writes an 8-bit model from sample data. */
#include "tools/command/accuracy/drift.h"
#include "tools/command/subcommands/subcommand.h"
#include "tools/common/files.h"

#include <fnmatch.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    BAR_WIDTH = 30,
    SHOWN_LAYERS = 5
};

static tenon_calibrator *_Atomic running_calibrator;

static void interrupt(int signal_number)
{
    (void)signal_number;
    /* NOLINTNEXTLINE(bugprone-signal-handler): it only sets a flag */
    tenon_calibrator_cancel(running_calibrator);
}

typedef struct collection_state {
    /* The reader comes first, since samples_fill gets a pointer to this struct. */
    sample_reader reader;
    int bar_length; /* as it was last drawn */
} collection_state;

/* A terminal gets one line that is redrawn, and a log a few lines. */
static void show_progress(uint64_t batches, void *user_data)
{
    (void)batches;
    collection_state *state = user_data;
    const sample_reader *reader = &state->reader;
    bool is_terminal = isatty(STDERR_FILENO);
    int length = (int)fmin(BAR_WIDTH, (double)BAR_WIDTH * (double)reader->files_begun /
                                          (double)reader->file_count);
    if (length >= state->bar_length + (is_terminal ? 1 : BAR_WIDTH / 5) ||
        (length == BAR_WIDTH && state->bar_length < length)) {
        char bar[BAR_WIDTH + 1] = "";
        memset(bar, '#', (size_t)length);
        fprintf(stderr, "[%-*s] %zu of %zu files%s", BAR_WIDTH, bar, reader->files_begun,
                reader->file_count, is_terminal && length < BAR_WIDTH ? "\r" : "\n");
        state->bar_length = length;
    }
}

static bool collect(const command_job *job, tenon_calibrator *calibrator, collection_state *state)
{
    const tenon_batch_source source = {sizeof source, samples_fill, show_progress, state};
    const struct sigaction handler = {.sa_handler = interrupt, .sa_flags = SA_RESTART};
    struct sigaction on_interrupt;
    struct sigaction on_terminate;
    running_calibrator = calibrator;
    sigaction(SIGINT, &handler, &on_interrupt);
    sigaction(SIGTERM, &handler, &on_terminate);
    tenon_status status = tenon_calibrator_collect(calibrator, &source);
    sigaction(SIGINT, &on_interrupt, NULL);
    sigaction(SIGTERM, &on_terminate, NULL);
    if (status == TENON_CANCELLED && job->arguments.statistics) {
        return succeeded(tenon_calibrator_save_statistics(calibrator, job->arguments.statistics)) &&
               FAIL("interrupted; %s has the statistics so far", job->arguments.statistics);
    }
    if (!succeeded(status)) {
        bool is_alone = job->arguments.batch <= 1;
        return status != TENON_CANCELLED &&
               FAIL("%s%s: %s", is_alone ? "" : "the batch that ends with ", state->reader.path,
                    failure_message());
    }
    return !state->reader.has_failed;
}

static tenon_range_method find_method(const command_arguments *arguments)
{
    if (!arguments->method || strcmp(arguments->method, "percentile") == 0) {
        return TENON_RANGE_PERCENTILE;
    }
    return strcmp(arguments->method, "entropy") == 0 ? TENON_RANGE_ENTROPY : TENON_RANGE_MIN_MAX;
}

static bool write_model(const command_job *job, tenon_calibrator *calibrator)
{
    const command_arguments *arguments = &job->arguments;
    tenon_quantization quantization = {sizeof quantization, find_method(arguments),
                                       arguments->percentile,
                                       (const char *const *)arguments->keep_float.items};
    /* A symbolic link to the statistics may have led nowhere until they were saved. */
    return (!arguments->statistics ||
            succeeded(tenon_calibrator_save_statistics(calibrator, arguments->statistics))) &&
           files_check_distinct(arguments->output, arguments->statistics, "the statistics") &&
           succeeded(tenon_calibrator_write_model(calibrator, &quantization, arguments->output));
}

static double error_of(const json_t *layer)
{
    return hypot(number_of(layer, "input_error"), number_of(layer, "weights_error"));
}

/* The layers that lose most come first. */
static void report_layers(command_job *job, const tenon_calibrator *calibrator)
{
    json_t *layers = json_array();
    const tenon_layer_loss *loss;
    for (size_t index = 0; (loss = tenon_calibrator_layer(calibrator, index)) != NULL; index++) {
        json_t *layer = json_pack("{so so sb so so}", "node", report_text(loss->node), "operation",
                                  report_text(loss->operation), "quantized", loss->is_quantized,
                                  "input_error", report_number(loss->input_error), "weights_error",
                                  report_number(loss->weights_error));
        size_t position = index;
        while (position > 0 && error_of(json_array_get(layers, position - 1)) < error_of(layer)) {
            position--;
        }
        json_array_insert_new(layers, position, layer);
    }
    job->report =
        json_pack("{so so so}", "file", report_text(job->arguments.output), "batches",
                  report_count(tenon_calibrator_batch_count(calibrator)), "layers", layers);
}

static bool check_flags(const command_arguments *arguments)
{
    if (!arguments->output || (!arguments->data && !arguments->resume)) {
        return FAIL_USAGE("calibrate needs --data DIR and -o FILE.onnx");
    }
    if (arguments->percentile != 0 && find_method(arguments) != TENON_RANGE_PERCENTILE) {
        note("-percentile has no effect with -method %s", arguments->method);
    }
    return true;
}

/* -statistics may name the file of -resume, since the new statistics include the old. */
static bool check_outputs(const command_job *job, sample_reader *reader)
{
    const command_arguments *arguments = &job->arguments;
    return job_check_output(job, arguments->output) &&
           job_check_output(job, arguments->statistics) &&
           files_check_distinct(arguments->output, arguments->statistics, "the statistics") &&
           files_check_distinct(arguments->output, arguments->resume, "the statistics") &&
           (!arguments->data || (samples_check_output(reader, arguments->output) &&
                                 samples_check_output(reader, arguments->statistics)));
}

static bool report_drift(command_job *job, sample_reader *reader)
{
    if (!files_can_be_read_back(job->arguments.output)) {
        note("%s cannot be read back, so the outputs are not compared", job->arguments.output);
        return true;
    }
    if (fnmatch("*.tenon", job->arguments.model, FNM_CASEFOLD) == 0) {
        note("%s lacks any shapes and preprocessing that %s has, so the outputs are not compared",
             job->arguments.output, job->arguments.model);
        return true;
    }
    return drift_report(job, reader, job->arguments.output);
}

static bool calibrate(command_job *job)
{
    const command_arguments *arguments = &job->arguments;
    collection_state state = {0};
    tenon_calibrator *calibrator = NULL;
    bool done = check_flags(arguments) && job_read(job, arguments->model) &&
                (!arguments->data || samples_open(&state.reader, job)) &&
                check_outputs(job, &state.reader) &&
                succeeded(tenon_calibrator_create(job->core, job->network, arguments->device,
                                                  job_options(job), &calibrator)) &&
                (!arguments->resume ||
                 succeeded(tenon_calibrator_load_statistics(calibrator, arguments->resume))) &&
                (!arguments->data || collect(job, calibrator, &state)) &&
                write_model(job, calibrator);
    if (done) {
        report_layers(job, calibrator);
    }
    tenon_calibrator_release(calibrator);
    done = done && (!arguments->data || report_drift(job, &state.reader));
    samples_close(&state.reader);
    return done;
}

static void print_report(json_t *report)
{
    print("Wrote %s, from %lld batches\n", text_of(report, "file"), count_of(report, "batches"));
    const json_t *outputs = json_object_get(report, "outputs");
    if (outputs) {
        print("\nOutputs against the original's, on %lld of them\n",
              count_of(report, "compared_batches"));
    }
    for (size_t index = 0; index < json_array_size(outputs); index++) {
        const json_t *output = json_array_get(outputs, index);
        if (json_is_null(json_object_get(output, "relative_error"))) {
            print("  %s: of another shape, or not finite\n", text_of(output, "name"));
        } else {
            print("  %s: moved by %.2f%%, with the same largest element in %.1f%% of its lines\n",
                  text_of(output, "name"), 100 * number_of(output, "relative_error"),
                  100 * number_of(output, "top_agreement"));
        }
    }
    const json_t *layers = json_object_get(report, "layers");
    print("\nOf %zu layers, these lose most; -keep_float leaves one as it was\n  %8s %8s\n",
          json_array_size(layers), "input", "weights");
    for (size_t index = 0; index < json_array_size(layers) && index < SHOWN_LAYERS; index++) {
        const json_t *layer = json_array_get(layers, index);
        print("  %7.2f%% %7.2f%%  %s\n", 100 * number_of(layer, "input_error"),
              100 * number_of(layer, "weights_error"), text_of(layer, "node"));
    }
}

const subcommand calibrate_subcommand = {
    .name = "calibrate",
    .summary = "Quantize an ONNX model to 8 bits, from sample data",
    .usage = "-m MODEL --data DIR -o FILE.onnx",
    .description =
        "Measures a model on a folder of samples, in constant memory, and writes it with\n"
        "QuantizeLinear and DequantizeLinear. A few hundred typical samples are enough.\n\n"
        "  tenon calibrate -m resnet50.onnx --data photos -o resnet50_int8.onnx \\\n"
        "      -mean 123.675,116.28,103.53 -scale 58.395,57.12,57.375",
    .needs_model = true,
    .run = calibrate,
    .print = print_report,
};
