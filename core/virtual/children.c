#include "core/virtual/children.h"

#include "core/base/text.h"
#include "core/program/memory_need.h"
#include "core/virtual/parts.h"

#include <stdlib.h>

/* A registry can make a virtual device its own child. */
#define MAX_GENERATIONS 8

#define ALIGNMENT 64

/* A NULL-terminated list that grows in a region. If an append runs out of memory, `finish` reports
 * it. */
typedef struct string_list {
    region *memory;
    size_t count;
    const char **items;
    bool is_out_of_memory;
} string_list;

static void append(string_list *list, const char *item, bool is_end)
{
    const char **items = region_grow(list->memory, list->items, list->count, sizeof *items);
    list->is_out_of_memory |= items == NULL || (item == NULL && !is_end);
    if (items != NULL) {
        list->items = items;
        items[list->count++] = item;
    }
}

static tenon_status finish(string_list *list, const char *const **items)
{
    append(list, NULL, true);
    *items = list->items;
    return list->is_out_of_memory ? FAIL_OUT_OF_MEMORY() : TENON_OK;
}

static tenon_status list_devices(const tenon_host *table, const char *const **names)
{
    device_engine *parent = engine_of_host(table);
    tenon_properties list = {0};
    tenon_properties *all;
    catalog_list(parent->devices, &list);
    TRY(host_explained(properties_finish(&list, TENON_OK, &all)));
    string_list found = {&parent->services.options.memory};
    for (size_t index = 0; index < tenon_properties_count(all); index++) {
        const char *name = tenon_properties_key(all, index);
        device *target;
        const char *arguments;
        if (*tenon_properties_value(all, index) != '\0' ||
            catalog_find(parent->devices, name, &target, &arguments) != TENON_OK ||
            target->description.kind != TENON_DEVICE_VIRTUAL) {
            append(&found, region_copy_string(found.memory, name), false);
        }
    }
    tenon_properties_release(all);
    return host_explained(finish(&found, names));
}

/* "GPU.tier" is for every GPU, and "GPU.1.tier" for one. */
static bool is_addressed(text scope, const device *child)
{
    return text_equal(scope, text_of(child->name)) ||
           text_equal(scope, text_of(child->entry->name));
}

static tenon_status add_scoped_options(device_engine *parent, const device *child,
                                       string_list *list)
{
    const option_set *set = &parent->services.options;
    for (const option *item = set->items; item < set->items + set->count; item++) {
        const char *dot = strrchr(item->key, '.');
        if (dot == NULL) {
            continue;
        }
        if (!catalog_has(parent->devices, item->key, strcspn(item->key, "."))) {
            return FAIL(TENON_BAD_ARGUMENT, "option '%s' is for a device that the registry lacks",
                        item->key);
        }
        const char *key = NULL;
        if (is_addressed((text){item->key, (size_t)(dot - item->key)}, child)) {
            key = dot + 1;
        } else if (child->description.kind == TENON_DEVICE_VIRTUAL) {
            key = item->key;
        }
        if (key != NULL) {
            append(list, region_format(list->memory, "%s=%s", key, item->value), false);
        }
    }
    return TENON_OK;
}

/* Gathers a child's options: the parent's, then the virtual plugin's, and then those that name the
 * child. Later ones prevail. */
static tenon_status gather_options(device_engine *parent, const char *name,
                                   const char *const *given, region *memory,
                                   const char *const **options)
{
    device *child;
    const char *arguments;
    TRY(catalog_find(parent->devices, name, &child, &arguments));
    string_list list = {memory};
    const option_set *set = &parent->services.options;
    for (const option *item = set->items; item < set->items + set->count; item++) {
        if (options_is_common(item->key) && strcmp(item->key, "streams") != 0) {
            append(&list, region_format(memory, "%s=%s", item->key, item->value), false);
        }
    }
    for (; given != NULL && *given != NULL; given++) {
        append(&list, *given, false);
    }
    TRY(add_scoped_options(parent, child, &list));
    return finish(&list, options);
}

static tenon_status check_depth(const device_engine *parent)
{
    size_t generations = 0;
    for (; parent != NULL; parent = parent->parent) {
        generations++;
    }
    if (generations >= MAX_GENERATIONS) {
        return FAIL(TENON_BAD_ARGUMENT, "virtual devices lie %d deep: does one name itself?",
                    MAX_GENERATIONS);
    }
    return TENON_OK;
}

static tenon_status open_child(const tenon_host *table, const char *name, const char *const *given,
                               const tenon_child **child)
{
    device_engine *parent = engine_of_host(table);
    TRY(host_explained(check_depth(parent)));
    region memory = {0};
    const char *const *options;
    device_engine *made;
    tenon_status status = gather_options(parent, name, given, &memory, &options);
    if (status == TENON_OK) {
        status = engine_create_child(parent, name, options, &made);
    }
    region_destroy(&memory);
    if (status != TENON_OK) {
        return host_explained(status);
    }
    made->as_child =
        (tenon_child){sizeof made->as_child, made->target->name, &made->target->description,
                      made->settings.streams, made->settings.threads};
    *child = &made->as_child;
    return TENON_OK;
}

/* A header before the data records where the memory came from, since a device's handle may be
 * NULL. */
static tenon_status allocate_host(const tenon_host *table, size_t bytes, tenon_run_tensor *memory)
{
    const device *home = engine_of_host(table)->tensor_home;
    /* A plugin's own struct ends where it did at the plugin's minor. */
    bool has_buffer = engine_of_host(table)->plugin->minor >= 1;
    const tenon_run_tensor empty = {has_buffer ? sizeof empty : offsetof(tenon_run_tensor, buffer)};
    memcpy(memory, &empty, empty.size);
    /* A device may need more than it estimated, if a child refused to compile a part. */
    if (!memory_need_has_room(engine_of_host(table), bytes)) {
        return host_explained(FAIL(TENON_OUT_OF_MEMORY,
                                   "the memory limit leaves no room for %s between the devices",
                                   bytes_text(bytes).text));
    }
    void *block = home->plugin.allocate_host != NULL
                      ? home->plugin.allocate_host(home->handle, ALIGNMENT + bytes, &memory->handle)
                      : NULL;
    bool is_from_device = block != NULL;
    if (!is_from_device) {
        memory->handle = NULL;
        if (posix_memalign(&block, ALIGNMENT, ALIGNMENT + bytes) != 0) {
            return host_explained(FAIL_OUT_OF_MEMORY());
        }
    }
    *(bool *)block = is_from_device;
    memory->data = memset((char *)block + ALIGNMENT, 0, bytes);
    table->count_memory(table, TENON_MEMORY_WORKING, (int64_t)bytes);
    return TENON_OK;
}

static void free_host(const tenon_host *table, size_t bytes, tenon_run_tensor *memory)
{
    if (memory->data == NULL) {
        return;
    }
    const device *home = engine_of_host(table)->tensor_home;
    void *block = (char *)memory->data - ALIGNMENT;
    if (*(bool *)block) {
        home->plugin.free_host(home->handle, block, memory->handle);
    } else {
        free(block);
    }
    memory->data = NULL;
    table->count_memory(table, TENON_MEMORY_WORKING, -(int64_t)bytes);
}

static size_t count_requests(const tenon_host *table)
{
    return engine_root(engine_of_host(table))->request_count;
}

static void keep_tensors_on(const tenon_child *child)
{
    engine_keep_tensors_on(engine_of_child(child));
}

static size_t *inference_note(const tenon_run *run)
{
    return ((const host_run *)run)->note;
}

const tenon_children children_table = {
    .size = sizeof children_table,
    .list_devices = list_devices,
    .open_child = open_child,
    .decline = parts_decline,
    .create_part = part_create,
    .estimate_parts = parts_estimate,
    .compile_part = part_compile,
    .destroy_part = part_destroy,
    .run_part = part_run,
    .allocate_host = allocate_host,
    .free_host = free_host,
    .count_requests = count_requests,
    .last_error = tenon_last_error,
    .keep_tensors_on = keep_tensors_on,
    .inference_note = inference_note,
};
