#include "core/devices/catalog.h"

#include "core/base/process.h"
#include "core/base/references.h"
#include "core/base/text.h"

#include <stdlib.h>

#define DEFAULT_DEVICE "AUTO"

tenon_status catalog_create(const char *registry_path, catalog **created)
{
    catalog *devices = malloc(sizeof *devices);
    if (devices == NULL) {
        return FAIL_OUT_OF_MEMORY();
    }
    *devices = (catalog){
        .references = 1, .lock = PTHREAD_MUTEX_INITIALIZER, .log.lock = PTHREAD_MUTEX_INITIALIZER};
    tenon_status status = registry_load(&devices->entries, registry_path);
    if (status != TENON_OK) {
        catalog_release(devices);
        return status;
    }
    *created = devices;
    return TENON_OK;
}

catalog *catalog_retain(catalog *devices)
{
    if (devices != NULL) {
        reference_add(&devices->references);
    }
    return devices;
}

void catalog_release(catalog *devices)
{
    if (devices == NULL || !reference_drop(&devices->references)) {
        return;
    }
    if (process_enter() != TENON_OK) {
        process_abandon(devices);
        return;
    }
    while (devices->opened != NULL) {
        device *first = devices->opened;
        devices->opened = first->next;
        device_close(first);
    }
    registry_destroy(&devices->entries);
    free(devices);
    process_leave();
}

tenon_status catalog_register(catalog *devices, const char *name, const char *library_path,
                              const char *const *options)
{
    pthread_mutex_lock(&devices->lock);
    tenon_status status = registry_add(&devices->entries, name, library_path, options);
    pthread_mutex_unlock(&devices->lock);
    return status;
}

tenon_status catalog_add_file(catalog *devices, const char *path)
{
    pthread_mutex_lock(&devices->lock);
    tenon_status status = registry_add_file(&devices->entries, path);
    pthread_mutex_unlock(&devices->lock);
    return status;
}

/* A failure is not remembered, so a device that comes later can still be opened. */
static tenon_status open_once(catalog *devices, const registry_entry *entry, size_t index,
                              device **found)
{
    for (*found = devices->opened; *found != NULL; *found = (*found)->next) {
        if ((*found)->entry == entry && (*found)->index == index) {
            return TENON_OK;
        }
    }
    TRY(device_open(entry, index, &devices->log, found));
    (*found)->next = devices->opened;
    devices->opened = *found;
    return TENON_OK;
}

static tenon_status refuse_name(const device_registry *entries, text name)
{
    error_set("unknown device '%.*s'; the registry has ", (int)name.length, name.start);
    for (size_t index = 0; index < entries->count; index++) {
        error_append("%s%s", index > 0 ? ", " : "", entries->entries[index]->name);
    }
    error_append("%s", entries->count == 0 ? "none" : "");
    return TENON_NOT_FOUND;
}

static tenon_status open_by_name(catalog *devices, text name, device **found)
{
    const char *dot = memchr(name.start, '.', name.length);
    size_t length = dot == NULL ? name.length : (size_t)(dot - name.start);
    const registry_entry *entry = registry_find(&devices->entries, name.start, length);
    size_t digits = dot == NULL ? 0 : strspn(dot + 1, "0123456789");
    if (entry == NULL || (dot != NULL && (digits == 0 || length + 1 + digits != name.length))) {
        return refuse_name(&devices->entries, name);
    }
    return open_once(devices, entry, dot == NULL ? 0 : strtoul(dot + 1, NULL, 10), found);
}

/* A registry that the user wrote may well lack the default device. */
static const char *default_name(catalog *devices)
{
    pthread_mutex_lock(&devices->lock);
    const device_registry *entries = &devices->entries;
    bool has_default =
        entries->count == 0 || registry_find(entries, DEFAULT_DEVICE, strlen(DEFAULT_DEVICE));
    const char *name = has_default ? DEFAULT_DEVICE : entries->entries[0]->name;
    pthread_mutex_unlock(&devices->lock);
    return name;
}

bool catalog_has(catalog *devices, const char *name, size_t length)
{
    pthread_mutex_lock(&devices->lock);
    bool is_there = registry_find(&devices->entries, name, length) != NULL;
    pthread_mutex_unlock(&devices->lock);
    return is_there;
}

tenon_status catalog_find(catalog *devices, const char *name, device **found,
                          const char **arguments)
{
    name = name == NULL ? default_name(devices) : name;
    size_t length = strcspn(name, ":");
    *arguments = name[length] == ':' ? name + length + 1 : NULL;
    pthread_mutex_lock(&devices->lock);
    tenon_status status = open_by_name(devices, text_trim((text){name, length}), found);
    pthread_mutex_unlock(&devices->lock);
    /* Other runtimes number their cards after a colon, so "GPU:1" must not quietly mean the first
     * card. */
    if (status == TENON_OK && *arguments != NULL &&
        (*found)->description.kind != TENON_DEVICE_VIRTUAL) {
        return FAIL(TENON_BAD_ARGUMENT,
                    "'%s': only a virtual device takes text after a colon; a dot picks one of "
                    "several, as in %s.0",
                    name, (*found)->entry->name);
    }
    return status;
}

static void list_entry(catalog *devices, const registry_entry *entry, tenon_properties *list)
{
    size_t count = 1;
    for (size_t index = 0; index < count; index++) {
        device *found;
        if (open_once(devices, entry, index, &found) == TENON_OK) {
            count = found->sibling_count;
            properties_add(list, found->name, "");
            continue;
        }
        const char *name =
            index == 0 ? entry->name : region_format(&list->memory, "%s.%zu", entry->name, index);
        list->is_out_of_memory |= name == NULL;
        properties_add(list, name ? name : "", tenon_last_error());
    }
}

void catalog_list(catalog *devices, tenon_properties *list)
{
    pthread_mutex_lock(&devices->lock);
    for (size_t index = 0; index < devices->entries.count; index++) {
        list_entry(devices, devices->entries.entries[index], list);
    }
    pthread_mutex_unlock(&devices->lock);
}

void catalog_list_files(catalog *devices, tenon_properties *list)
{
    pthread_mutex_lock(&devices->lock);
    const device_registry *entries = &devices->entries;
    for (size_t index = 0; index < entries->file_count; index++) {
        properties_add(list, entries->files[index], "the registry");
    }
    for (size_t index = 0; index < entries->count; index++) {
        const char *library = entries->entries[index]->library;
        if (library != NULL && tenon_properties_find(list, library) == NULL) {
            properties_add(list, library, "the plugin");
        }
    }
    pthread_mutex_unlock(&devices->lock);
}
