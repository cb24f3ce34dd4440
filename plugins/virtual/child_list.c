#include "plugins/virtual/child_list.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

tenon_status virtual_out_of_memory(const tenon_host *host)
{
    return host->fail(TENON_OUT_OF_MEMORY, "out of host memory");
}

tenon_status virtual_append_text(const tenon_host *host, char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *addition;
    int length = vasprintf(&addition, format, arguments);
    va_end(arguments);
    if (length < 0) {
        return virtual_out_of_memory(host);
    }
    char *joined;
    length = asprintf(&joined, "%s%s", *text ? *text : "", addition);
    free(addition);
    if (length < 0) {
        return virtual_out_of_memory(host);
    }
    free(*text);
    *text = joined;
    return TENON_OK;
}

const char *child_list_names(const tenon_host *host, const tenon_model_settings *settings)
{
    return settings->arguments ? settings->arguments : host->option(host, CHILD_LIST_OPTION);
}

bool child_list_is_emulated(const tenon_child *child)
{
    return child->description->kind == TENON_DEVICE_EMULATED;
}

/* Opens one child. A wrong option is the user's mistake, so it fails even for an optional
 * device. */
static tenon_status add_member(child_list *self, const char *name, size_t streams, bool is_optional)
{
    const tenon_host *host = self->host;
    if (self->count == CHILD_LIST_LIMIT) {
        return host->fail(TENON_UNSUPPORTED, "there are over %d devices", CHILD_LIST_LIMIT);
    }
    char option[32];
    (void)snprintf(option, sizeof option, "streams=%zu", streams);
    const char *const options[] = {option, self->option, NULL};
    tenon_status status = self->children->open_child(host, name, options + (streams == 0),
                                                     &self->members[self->count]);
    if (status == TENON_OK) {
        self->count++;
    } else if (is_optional && status != TENON_BAD_ARGUMENT && status != TENON_OUT_OF_MEMORY) {
        status = virtual_append_text(host, &self->absent, "%s: %s; ", name,
                                     self->children->last_error());
    }
    return status;
}

static tenon_status add_listed(child_list *self, const child_list_request *request, char *list)
{
    size_t count = 1;
    for (const char *comma = list; (comma = strchr(comma, ',')) != NULL; comma++) {
        count++;
    }
    tenon_status status = TENON_OK;
    for (size_t index = 0; status == TENON_OK && index < count; index++) {
        const char *name = strsep(&list, ",");
        name += strspn(name, " ");
        if (*name == '\0') {
            return self->host->fail(TENON_BAD_ARGUMENT,
                                    "the list of devices '%s' has an empty name", request->list);
        }
        size_t streams = request->streams;
        if (request->shares_streams && streams > 0) {
            streams = streams > index ? (streams - index + count - 1) / count : 1;
        }
        status = add_member(self, name, streams, request->allows_absence);
    }
    return status;
}

static int rank_of(const tenon_child *child)
{
    switch (child->description->kind) {
    case TENON_DEVICE_GPU:
        return 0;
    case TENON_DEVICE_ACCELERATOR:
        return 1;
    case TENON_DEVICE_CPU:
        return 2;
    default:
        return 3;
    }
}

/* Tells whether a child is an earlier one under another name. GPU and OPENCL may be two names for
 * one card, while GPU.0 and GPU.1 are two cards. */
static bool is_alias(const child_list *self, size_t member)
{
    const tenon_child *child = self->members[member];
    size_t length = strcspn(child->name, ".");
    for (size_t index = 0; index < member; index++) {
        const tenon_child *other = self->members[index];
        bool is_sibling = strncmp(other->name, child->name, length + 1) == 0;
        if (!is_sibling && rank_of(other) == rank_of(child) && other->description->driver[0] &&
            strcmp(other->description->full_name, child->description->full_name) == 0 &&
            strcmp(other->description->driver, child->description->driver) == 0) {
            return true;
        }
    }
    return false;
}

static tenon_status add_all(child_list *self, const child_list_request *request)
{
    const char *const *names;
    tenon_status status = self->children->list_devices(self->host, &names);
    for (; status == TENON_OK && *names != NULL; names++) {
        size_t place = self->count;
        status = add_member(self, *names, request->streams, true);
        if (self->count == place) {
            continue;
        }
        if (is_alias(self, place)) {
            self->count--;
            continue;
        }
        const tenon_child *newest = self->members[place];
        for (; place > 0 && rank_of(self->members[place - 1]) > rank_of(newest); place--) {
            self->members[place] = self->members[place - 1];
        }
        self->members[place] = newest;
    }
    return status;
}

tenon_status child_list_open(child_list *self, const tenon_host *host, child_list_request request)
{
    *self = (child_list){host, host->children, request.option};
    tenon_status status;
    if (request.list && request.is_one_name) {
        status = add_member(self, request.list, request.streams, false);
    } else if (request.list) {
        char *list = strdup(request.list);
        status = list ? add_listed(self, &request, list) : virtual_out_of_memory(host);
        free(list);
    } else {
        status = add_all(self, &request);
    }
    if (status == TENON_OK && self->count == 0) {
        return host->fail(TENON_NOT_FOUND, "%sno device is left",
                          self->absent ? self->absent : "the registry has no real ones, so ");
    }
    return status;
}

void child_list_close(child_list *self)
{
    free(self->absent);
}

size_t child_list_first_to_run(const child_list *self, const tenon_node *node, const char **reason)
{
    *reason = NULL;
    /* A first child that cannot grow a cache in place should get the concatenation, and not lose
     * the whole decoder to a later child. */
    size_t count = node->operation->kind == TENON_OPERATOR_UPDATE_SLICE ? 1 : self->count;
    for (size_t index = 0; index < count; index++) {
        const char *own = self->children->decline(self->members[index], node);
        if (!own) {
            *reason = NULL;
            return index;
        }
        *reason = *reason ? *reason : own;
    }
    return self->count;
}

tenon_status child_list_create_part(const child_list *self, size_t member, const tenon_graph *graph,
                                    int64_t copies, tenon_part **part)
{
    const tenon_part_request request = {sizeof request, graph, .copies = copies};
    return self->children->create_part(self->members[member], &request, part);
}

tenon_status child_list_report_devices(const child_list *self, tenon_part *const *parts,
                                       size_t count)
{
    char *names = NULL;
    tenon_status status = TENON_OK;
    for (size_t member = 0; status == TENON_OK && member < self->count; member++) {
        size_t index = 0;
        while (index < count && parts[index]->child != self->members[member]) {
            index++;
        }
        if (index < count) {
            status = virtual_append_text(self->host, &names, "%s%s", names ? "," : "",
                                         self->members[member]->name);
        }
    }
    if (status == TENON_OK) {
        status = self->host->set_property(self->host, "execution_devices", names);
    }
    free(names);
    return status;
}

/* A virtual device offers every precision, and leaves it to the children to refuse one. */
tenon_status virtual_describe_device(const char *full_name, tenon_device_description *description)
{
    description->full_name = full_name;
    description->driver = "Tenon " TENON_VERSION;
    description->kind = TENON_DEVICE_VIRTUAL;
    description->wants_trials = true;
    description->precisions =
        TENON_PRECISION_F32 | TENON_PRECISION_TF32 | TENON_PRECISION_BF16 | TENON_PRECISION_F16;
    return TENON_OK;
}

void virtual_close_device(tenon_plugin_device *device)
{
    (void)device;
}

void virtual_destroy_context(tenon_plugin_context *context)
{
    (void)context;
}

tenon_status virtual_prepare(tenon_plugin_context *context, tenon_plugin_program *program)
{
    (void)context;
    (void)program;
    return TENON_OK;
}
