#include "tools/command/job/arguments.h"

#include "tools/common/files.h"
#include "tools/common/shapes.h"
#include "tools/common/ties.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_TOLERANCE 1e-3

static const server_flags default_server = {.reload_seconds = 0.5,
                                            .host = "127.0.0.1",
                                            .port = 8000,
                                            .max_batch = 32,
                                            .batch_budget_ms = 50,
                                            .max_queue = 256,
                                            .max_connections = 512,
                                            .max_body = 64 << 20,
                                            .max_buffered = 1 << 30,
                                            .timeout_seconds = 60};

static bool parse_percentile(const flag_rule *rule, const char *text, void *field)
{
    const double *percentile = field;
    return (flag_number.parse(rule, text, field) && *percentile > 50 && *percentile <= 100) ||
           FAIL_USAGE("expected a number over 50, up to 100");
}

static bool parse_channels(const flag_rule *rule, const char *text, void *field)
{
    (void)rule;
    channel_values *channels = field;
    channels->count = 0;
    bool valid = true;
    do {
        const char *start = text + (channels->count > 0);
        char *end = NULL;
        double number = strtod(start, &end);
        valid = end != start && isfinite(number);
        channels->values[channels->count++] = number;
        text = end + strspn(end, " ");
    } while (valid && *text == ',' && channels->count < MAX_CHANNELS);
    return (valid && *text == '\0' && channels->count != 2) ||
           FAIL_USAGE("expected one number or three, such as 127.5 or 123.7,116.3,103.5");
}

/* Adds the library's option that a flag such as -cache_dir stands for. */
static bool parse_option(const flag_rule *rule, const char *text, void *field)
{
    string_list_add(field, "%s=%s", rule->option_key, text);
    return true;
}

static bool parse_count_option(const flag_rule *rule, const char *text, void *field)
{
    int64_t count = 0;
    return flag_count.parse(rule, text, &count) && parse_option(rule, text, field);
}

/* benchmark_app also knows "tput" and "none". */
static bool parse_hint(const flag_rule *rule, const char *text, void *field)
{
    const char *hint = NULL;
    return strcmp(text, "none") == 0 ||
           (flag_choice.parse(rule, strcmp(text, "tput") == 0 ? "throughput" : text, &hint) &&
            parse_option(rule, hint, field));
}

static bool parse_ids(const flag_rule *rule, const char *text, void *field)
{
    (void)rule;
    id_list *ids = field;
    do {
        char *end = NULL;
        errno = 0;
        int64_t id = strtoll(text, &end, 10);
        if (end == text || errno != 0 || id < 0 || (*end != ',' && *end != '\0')) {
            return FAIL_USAGE("expected whole numbers from 0, with commas between them");
        }
        ids->items = allocated(reallocarray(ids->items, ids->count + 1, sizeof id));
        ids->items[ids->count++] = id;
        text = end;
    } while (*text++ == ',');
    return true;
}

/* Without a name, a model is called as its file is, up to the first dot. */
static bool parse_named_model(const flag_rule *rule, const char *text, void *field)
{
    (void)rule;
    string_list *pairs = field;
    const char *equals = text + strcspn(text, "=/");
    const bool is_named = *equals == '=';
    const char *start = is_named ? text : basename(text);
    const char *name =
        string_list_add(pairs, "%.*s", (int)strcspn(start, is_named ? "=" : "."), start);
    const char *path =
        string_list_add(pairs, "%s", files_expand_home(is_named ? equals + 1 : text));
    for (size_t pair = 0; pair + 2 < pairs->count; pair += 2) {
        if (strcmp(pairs->items[pair], name) == 0) {
            return FAIL_USAGE("another model has the name '%s'", name);
        }
    }
    return (name[0] != '\0' && path[0] != '\0') || FAIL_USAGE("expected NAME=MODEL");
}

static bool parse_bytes(const flag_rule *rule, const char *text, void *field)
{
    (void)rule;
    static const char units[] = "KMG";
    char *end = NULL;
    errno = 0;
    const int64_t count = strtoll(text, &end, 10);
    const char *unit = *end != '\0' ? strchr(units, toupper((unsigned char)*end)) : NULL;
    const int64_t scale = unit ? INT64_C(1) << 10 * (unit - units + 1) : 1;
    return (errno == 0 && count > 0 && end[unit != NULL] == '\0' &&
            !__builtin_mul_overflow(count, scale, (int64_t *)field)) ||
           FAIL_USAGE("expected a number of bytes, which may end in K, M or G");
}

static const flag_type flag_named_models = {parse_named_model, .is_repeatable = true};
static const flag_type flag_bytes = {parse_bytes};
static const flag_type flag_ids = {parse_ids};
static const flag_type flag_more_ids = {parse_ids, .is_repeatable = true};
static const flag_type flag_percentile = {parse_percentile};
static const flag_type flag_channels = {parse_channels};
static const flag_type flag_option = {parse_option};
static const flag_type flag_count_option = {parse_count_option};
static const flag_type flag_hint = {parse_hint};

#define FIELD(name) offsetof(command_arguments, name)

static const flag_rule rules[] = {
    {"run", "i", "[NAME=]FILE", &flag_texts, FIELD(inputs),
     "an input, as .npy, ONNX .pb or a picture; once for\n"
     "each input, in the model's order when unnamed"},
    {"run", "o", "DIR", &flag_path, FIELD(output), "write DIR/output_0.npy, ..."},
    {"run", "labels", "FILE", &flag_path, FIELD(labels), "the classes' names, one a line"},
    {"run", "top", "N", &flag_count, FIELD(top), "show the N best classes (5 with -labels)"},

    {"verify", "tolerance", "ERROR", &flag_number, FIELD(tolerance),
     "the largest relative L2 error that passes (1e-3)"},

    {"info", "graphviz", "FILE", &flag_path, FIELD(graphviz), "draw the nodes by device, for dot"},

    {"compile", "o", "FILE", &flag_path, FIELD(output), "the .tenon file to write"},

    {"calibrate", "data", "DIR", &flag_path, FIELD(data),
     "a folder of .npy files or pictures; for several\n"
     "inputs, a folder within it for each, by name"},
    {"calibrate", "o", "FILE", &flag_path, FIELD(output), "the ONNX file to write"},
    {"calibrate", "method", "percentile|minmax|entropy", &flag_choice, FIELD(method),
     "how ranges are chosen (percentile)"},
    {"calibrate", "percentile", "P", &flag_percentile, FIELD(percentile),
     "for that method (99.999)"},
    {"calibrate", "keep_float", "LAYER", &flag_texts, FIELD(keep_float),
     "leave a layer in float; takes * and ?; repeatable"},
    {"calibrate", "statistics", "FILE", &flag_path, FIELD(statistics),
     "also save the statistics, even after Ctrl-C"},
    {"calibrate", "resume", "FILE", &flag_path, FIELD(resume),
     "begin with saved statistics; -data then adds to them"},

    {"plan", "svg", "FILE", &flag_path, FIELD(svg), "also draw live memory into an SVG file"},

    {"generate", "ids", "ID,ID,...", &flag_ids, FIELD(generation.prompt), "the prompt"},
    {"generate", "n", "COUNT", &flag_count, FIELD(generation.count), "the tokens to generate"},
    {"generate", "stop", "ID", &flag_more_ids, FIELD(generation.stops),
     "end after this token; repeatable"},
    {"generate", "temperature", "T", &flag_number, FIELD(generation.temperature),
     "draw each token, at this temperature"},
    {"generate", "top_k", "K", &flag_whole_number, FIELD(generation.top_k),
     "draw only among the K likeliest"},
    {"generate", "top_p", "P", &flag_number, FIELD(generation.top_p),
     "and only among the fewest with this probability"},
    {"generate", "seed", "N", &flag_whole_number, FIELD(generation.seed), "of the draws (0)"},
    {"generate", "chunk", "N", &flag_count, FIELD(generation.chunk),
     "the prompt's tokens in one inference (256)"},

    {"serve", "m", "NAME=MODEL", &flag_named_models, FIELD(server.models),
     "serve a model's file under a name; repeatable"},
    {"serve", "repository", "DIR", &flag_path, FIELD(server.repository),
     "serve each DIR/NAME/VERSION/model.onnx"},
    {"serve", "output", "NAME=OUTPUT", &flag_options, FIELD(server.outputs),
     "compute only such outputs of that model; repeatable"},
    {"serve", "reload", "SECONDS", &flag_number, FIELD(server.reload_seconds),
     "look for changed files this often, or 0 for never (0.5)"},
    {"serve", "host", "ADDRESS", &flag_text, FIELD(server.host), "listen here (127.0.0.1)"},
    {"serve", "port", "PORT", &flag_whole_number, FIELD(server.port),
     "and on this port, or 0 for any that is free (8000)"},
    {"serve", "hint", "latency|throughput", &flag_hint, FIELD(options),
     "what the defaults aim for (throughput)", "hint"},
    {"serve", "max_batch", "ROWS", &flag_count, FIELD(server.max_batch),
     "the most rows that are gathered in a batch (32)"},
    {"serve", "batch_budget", "MS", &flag_number, FIELD(server.batch_budget_ms),
     "the time that others' rows may add to a request (50)"},
    {"serve", "batch_wait", "MS", &flag_number, FIELD(server.batch_wait_ms),
     "the time that a request waits for others (0)"},
    {"serve", "max_queue", "N", &flag_count, FIELD(server.max_queue),
     "the requests that may wait for one model (256)"},
    {"serve", "max_connections", "N", &flag_count, FIELD(server.max_connections),
     "the clients that may be connected (512)"},
    {"serve", "max_body", "BYTES", &flag_bytes, FIELD(server.max_body),
     "the size of a request, compressed or not (64M)"},
    {"serve", "max_buffered", "BYTES", &flag_bytes, FIELD(server.max_buffered),
     "the memory of all requests and answers in flight (1G)"},
    {"serve", "timeout", "SECONDS", &flag_number, FIELD(server.timeout_seconds),
     "for a client to idle, to send a body or to read one (60)"},
    {"serve", "log_requests", NULL, &flag_switch, FIELD(server.logs_requests),
     "log every request, and not only those that fail"},

    {"bench", "t", "SECONDS", &flag_number, FIELD(seconds),
     "run at least this long (5 without -niter)"},
    {"bench", "niter", "N", &flag_count, FIELD(iterations), "run at least N inferences"},
    {"bench", "hint", "latency|throughput", &flag_hint, FIELD(options),
     "what the defaults aim for (latency)", "hint"},
    {"bench", "api", "sync|async", &flag_choice, FIELD(api),
     "sync for one request, async for several by default"},
    {"bench", "nireq", "N", &flag_count, FIELD(requests),
     "requests in flight (as many as suit the device)"},
    {"bench", "nstreams", "N", &flag_count_option, FIELD(options), "-p streams=N", "streams"},
    {"bench", "nthreads", "N", &flag_count_option, FIELD(options), "-p threads=N", "threads"},
    {"bench", "infer_precision", "TYPE", &flag_option, FIELD(options), "-p precision=TYPE",
     "precision"},
    {"run bench compile serve", "cache_dir", "DIR", &flag_option, FIELD(options),
     "-p cache_dir=DIR", "cache_dir"},
    {"bench", "pc", NULL, &flag_switch, FIELD(profile), "time each step on the device"},
    {"bench", "pause", NULL, &flag_switch, FIELD(pauses),
     "after warming up, wait for standard input to end"},
    {"bench", "i", "[NAME=]PATH", &flag_texts, FIELD(inputs),
     "a file or a folder of files in place of random data"},

    {"run bench compile calibrate", "mean", "M[,M,M]", &flag_channels, FIELD(pictures.mean),
     "subtract this from pixels, which are 0 to 255"},
    {"run bench compile calibrate", "scale", "S[,S,S]", &flag_channels, FIELD(pictures.scale),
     "then divide them by this"},
    {"run bench compile calibrate", "bgr", NULL, &flag_switch, FIELD(pictures.bgr),
     "give a picture's channels as blue, green, red;\n-mean and -scale follow that order"},
    {"run bench compile", "resize", "nearest|linear|cubic|smooth", &flag_choice,
     FIELD(pictures.resize), "resize pictures on the device, with this filter"},

    {NULL, "m", "MODEL", &flag_path, FIELD(model), "the model's file"},
    {NULL, "weights", "FILE", &flag_path, FIELD(weights),
     "the model's weights, if they are not beside it; not for serve"},
    {NULL, "d", "DEVICE", &flag_text, FIELD(device), "a device that 'tenon devices' lists (AUTO)"},
    {NULL, "b", "BATCH", &flag_count, FIELD(batch), "set the batch size"},
    {NULL, "shape", "'NAME[1,3,224,224]'", &flag_shapes, FIELD(shapes),
     "reshape an input, or all if unnamed; repeatable"},
    {NULL, "layout", "'NAME[NHWC]'", &flag_port_texts, FIELD(layouts),
     "say what a port's axes are; repeatable"},
    {NULL, "tie", "OUTPUT=INPUT", &flag_ties, FIELD(ties),
     "make state of an output and an input; repeatable"},
    {NULL, "capacity", "N", &flag_count, FIELD(capacity), "the length that state may grow to"},
    {NULL, "p", "KEY=VALUE", &flag_options, FIELD(options),
     "an option, such as memory_limit=2G; repeatable"},
    {NULL, "extensions", "LIBRARY", &flag_texts, FIELD(extensions),
     "a library of custom operators; repeatable"},
    {NULL, "json", NULL, &flag_switch, FIELD(json), "print the result as JSON"},
    {NULL, "verbose", NULL, &flag_switch, FIELD(verbose), "show the library's log"},
    {NULL, "help", NULL, &flag_switch, FIELD(help), "show this help"},
};

static flag_table flags_of(const char *subcommand)
{
    return (flag_table){rules, sizeof rules / sizeof rules[0], subcommand};
}

bool arguments_parse(char **argv, command_arguments *arguments)
{
    *arguments = (command_arguments){.tolerance = DEFAULT_TOLERANCE, .server = default_server};
    const flag_table table = flags_of(argv[0]);
    return flags_parse(&table, argv + 1, arguments, &arguments->operands);
}

void arguments_destroy(command_arguments *arguments)
{
    string_list_clear(&arguments->operands);
    string_list_clear(&arguments->shapes);
    string_list_clear(&arguments->layouts);
    string_list_clear(&arguments->ties);
    string_list_clear(&arguments->options);
    string_list_clear(&arguments->inputs);
    string_list_clear(&arguments->keep_float);
    string_list_clear(&arguments->server.models);
    string_list_clear(&arguments->server.outputs);
    free(arguments->generation.prompt.items);
    free(arguments->generation.stops.items);
}

void arguments_print_flags(const char *subcommand)
{
    const flag_table table = flags_of(subcommand);
    flags_print_help(&table);
}
