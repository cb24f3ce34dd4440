/* BATCH: requests that run at the same time become one batch on the child. Each graph is compiled
 * twice, once for a whole batch and once for a request that runs alone. */
#include "plugins/virtual/batcher.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_ROWS = 8,
    MOST_ROWS = 1024,
    DEFAULT_TIMEOUT = 5, /* Timeouts are in milliseconds. */
    LONGEST_TIMEOUT = 3600 * 1000
};

struct tenon_plugin_context {
    tenon_plugin_model *model;
};

struct tenon_plugin_model {
    child_list devices; /* Only the first child is used. */
    batcher batches;
    size_t streams;
    tenon_plugin_context context; /* All streams share this context. */
    atomic_size_t context_users;
};

struct tenon_plugin_program {
    const tenon_children *children;
    batched_graph parts;
};

static tenon_status open_device(const tenon_host *host, size_t index,
                                tenon_device_description *description, tenon_plugin_device **device)
{
    (void)host;
    (void)index;
    *device = NULL;
    return virtual_describe_device("Concurrent requests gathered into one batch", description);
}

static void destroy_model(tenon_plugin_model *model)
{
    batcher_destroy(&model->batches);
    child_list_close(&model->devices);
    free(model);
}

/* Reads a number of at most `most`, whose digits `ending` must follow. */
static bool read_number(const char *digits, const char *ending, size_t most, size_t *number)
{
    size_t length = strspn(digits, "0123456789");
    *number = strtoul(digits, NULL, 10);
    return length > 0 && strcmp(digits + length, ending) == 0 && *number <= most;
}

/* Cuts a batch size such as "(32)" off the end of a device's name. */
static tenon_status take_rows(const tenon_host *host, char *name, size_t *rows)
{
    char *bracket = strrchr(name, '(');
    *rows = DEFAULT_ROWS;
    if (bracket && (!read_number(bracket + 1, ")", MOST_ROWS, rows) || *rows == 0)) {
        return host->fail(TENON_BAD_ARGUMENT,
                          "'%s' must end in a batch size from 1 to %d, as in BATCH:GPU(32)", name,
                          MOST_ROWS);
    }
    if (bracket) {
        *bracket = '\0';
    }
    if (strcspn(name, ",") < strcspn(name, ":")) {
        return host->fail(TENON_BAD_ARGUMENT, "it takes one device, such as MULTI:%s", name);
    }
    return TENON_OK;
}

/* The child's name may be a list of its own, so it goes to the core whole. */
static tenon_status open_child(tenon_plugin_model *model, const tenon_host *host,
                               const tenon_model_settings *settings, char *name)
{
    tenon_status status = take_rows(host, name, &model->batches.rows);
    if (status != TENON_OK) {
        return status;
    }
    size_t rows = model->batches.rows;
    const child_list_request request = {.list = *name ? name : NULL,
                                        .is_one_name = true,
                                        .option =
                                            host->option(host, "hint") ? NULL : "hint=throughput",
                                        .streams = (settings->streams + rows - 1) / rows};
    return child_list_open(&model->devices, host, request);
}

static tenon_status start_batcher(tenon_plugin_model *model, const tenon_host *host,
                                  tenon_model_settings *settings)
{
    const char *timeout = host->option(host, "batch_timeout");
    size_t milliseconds = DEFAULT_TIMEOUT;
    if (timeout && !read_number(timeout, "", LONGEST_TIMEOUT, &milliseconds)) {
        return host->fail(TENON_BAD_ARGUMENT, "batch_timeout takes whole milliseconds, up to %d",
                          LONGEST_TIMEOUT);
    }
    const char *list = child_list_names(host, settings);
    char *name = strdup(list ? list : "");
    if (!name) {
        return virtual_out_of_memory(host);
    }
    tenon_status status = open_child(model, host, settings, name);
    free(name);
    if (status != TENON_OK) {
        return status;
    }
    batcher *batches = &model->batches;
    const tenon_child *child = model->devices.members[0];
    if (settings->streams == 0) {
        settings->streams = (child->streams + 1) * batches->rows;
    }
    settings->threads = child->threads;
    model->streams = settings->streams;
    batches->host = host;
    batches->timeout = (int64_t)milliseconds * 1000000;
    batches->child_streams = child->streams;
    batches->count = (settings->streams + batches->rows - 1) / batches->rows;
    return batcher_start(batches);
}

static tenon_status create_model(tenon_plugin_device *device, const tenon_host *host,
                                 tenon_model_settings *settings, tenon_plugin_model **model)
{
    (void)device;
    tenon_plugin_model *created = calloc(1, sizeof *created);
    if (!created) {
        return virtual_out_of_memory(host);
    }
    created->context.model = created;
    tenon_status status = start_batcher(created, host, settings);
    if (status != TENON_OK) {
        destroy_model(created);
        return status;
    }
    *model = created;
    return TENON_OK;
}

static const char *decline(tenon_plugin_model *model, const tenon_node *node)
{
    return model->devices.children->decline(model->devices.members[0], node);
}

static void destroy_parts(const tenon_children *children, const batched_graph *parts)
{
    children->destroy_part(parts->single);
    children->destroy_part(parts->batch);
}

/* A graph that cannot be stacked still runs, one request at a time. */
static tenon_status create_parts(const tenon_plugin_model *model, batched_graph *parts)
{
    const child_list *devices = &model->devices;
    tenon_status status = child_list_create_part(devices, 0, parts->graph, 1, &parts->single);
    if (status != TENON_OK || model->batches.rows == 1 || model->streams == 1) {
        return status;
    }
    status = child_list_create_part(devices, 0, parts->graph, (int64_t)model->batches.rows,
                                    &parts->batch);
    return status == TENON_UNSUPPORTED || status == TENON_BAD_MODEL ? TENON_OK : status;
}

static tenon_status estimate_memory(tenon_plugin_model *model, const tenon_graph *graph,
                                    tenon_memory_estimate *estimate)
{
    const child_list *devices = &model->devices;
    batched_graph estimated = {graph};
    tenon_status status = create_parts(model, &estimated);
    if (status == TENON_OK) {
        tenon_part *const parts[] = {estimated.single, estimated.batch};
        status = devices->children->estimate_parts(devices->host, parts, estimated.batch ? 2 : 1,
                                                   estimate);
    }
    for (size_t index = 0; estimated.batch && index < model->batches.count; index++) {
        uint64_t bytes = batcher_bytes(&model->batches, graph);
        estimate->working_bytes =
            virtual_saturating_add(estimate->working_bytes, bytes / model->streams + 1);
        estimate->shared_bytes = virtual_saturating_add(estimate->shared_bytes, bytes);
    }
    destroy_parts(devices->children, &estimated);
    return status;
}

static tenon_status complete(const tenon_plugin_model *model, batched_graph *parts)
{
    const child_list *devices = &model->devices;
    const tenon_host *host = devices->host;
    tenon_status status = create_parts(model, parts);
    if (status != TENON_OK) {
        return status;
    }
    if (!parts->batch && model->batches.rows > 1 && model->streams > 1) {
        host->log(host, TENON_LOG_WARNING, "requests will run one by one: %s",
                  devices->children->last_error());
    }
    status = parts->batch ? devices->children->compile_part(parts->batch) : TENON_OK;
    if (status == TENON_OK) {
        status = devices->children->compile_part(parts->single);
    }
    if (status == TENON_OK) {
        status = child_list_report_devices(devices, &parts->single, 1);
    }
    char rows[24];
    (void)snprintf(rows, sizeof rows, "%zu", parts->batch ? model->batches.rows : 1);
    return status == TENON_OK ? host->set_property(host, "batch_size", rows) : status;
}

static void destroy_program(tenon_plugin_program *program)
{
    destroy_parts(program->children, &program->parts);
    free(program);
}

static tenon_status compile(tenon_plugin_model *model, const tenon_graph *graph,
                            tenon_plugin_program **program)
{
    tenon_plugin_program *created = malloc(sizeof *created);
    if (!created) {
        return virtual_out_of_memory(model->devices.host);
    }
    *created = (tenon_plugin_program){model->devices.children, {graph}};
    tenon_status status = complete(model, &created->parts);
    if (status != TENON_OK) {
        destroy_program(created);
        return status;
    }
    *program = created;
    return TENON_OK;
}

static tenon_status create_context(tenon_plugin_model *model, size_t stream,
                                   tenon_plugin_context **context)
{
    (void)stream;
    model->context_users++;
    *context = &model->context;
    return TENON_OK;
}

static void destroy_context(tenon_plugin_context *context)
{
    if (--context->model->context_users == 0) {
        batcher_shrink(&context->model->batches);
    }
}

static tenon_status prepare(tenon_plugin_context *context, tenon_plugin_program *program)
{
    return batcher_prepare(&context->model->batches, &program->parts);
}

static tenon_status run_program(tenon_plugin_context *context, tenon_plugin_program *program,
                                const tenon_run *run)
{
    return batcher_run(&context->model->batches, &program->parts, run);
}

const tenon_plugin *tenon_plugin_entry(void)
{
    static const char *const options[] = {CHILD_LIST_OPTION, "batch_timeout", TENON_CHILD_OPTIONS,
                                          NULL};
    static const tenon_plugin plugin = {
        .size = sizeof plugin,
        .major = TENON_ABI_MAJOR,
        .minor = TENON_ABI_MINOR,
        .version = TENON_VERSION,
        .model_options = options,
        .open_device = open_device,
        .close_device = virtual_close_device,
        .create_model = create_model,
        .destroy_model = destroy_model,
        .decline = decline,
        .estimate = estimate_memory,
        .compile = compile,
        .destroy_program = destroy_program,
        .create_context = create_context,
        .destroy_context = destroy_context,
        .prepare = prepare,
        .run = run_program,
    };
    return &plugin;
}
