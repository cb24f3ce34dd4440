#include "core/devices/buffer.h"

#include "core/base/process.h"
#include "core/base/shape.h"

#include <stdlib.h>
#include <string.h>

/* Ends a call to a plugin that process_enter began. */
static tenon_status leave(const device *owner, tenon_status status)
{
    process_leave();
    return host_relay(&owner->services, status);
}

tenon_status buffer_create(device *owner, size_t bytes, device_buffer *created)
{
    if (bytes > owner->description.largest_buffer_bytes) {
        return FAIL(TENON_OUT_OF_MEMORY, "it needs one buffer of %s, and the largest on %s is %s",
                    bytes_text(bytes).text, owner->name,
                    bytes_text(owner->description.largest_buffer_bytes).text);
    }
    tenon_plugin_buffer *handle = NULL;
    TRY(process_enter());
    TRY(leave(owner, owner->plugin.create_buffer(owner->handle, bytes, &handle)));
    *created = (device_buffer){owner, handle, bytes};
    return TENON_OK;
}

tenon_status buffer_wrap(device *owner, const char *kind, void *native, device_buffer *created)
{
    if (!device_has_buffers(owner) || owner->plugin.wrap_buffer == NULL) {
        return FAIL(TENON_UNSUPPORTED, "device %s cannot wrap a %s", owner->name, kind);
    }
    tenon_plugin_buffer *handle = NULL;
    size_t bytes = 0;
    TRY(process_enter());
    TRY(leave(owner, owner->plugin.wrap_buffer(owner->handle, kind, native, &bytes, &handle)));
    *created = (device_buffer){owner, handle, bytes};
    return TENON_OK;
}

void buffer_destroy(device_buffer *buffer)
{
    if (buffer->owner != NULL && process_enter() == TENON_OK) {
        buffer->owner->plugin.destroy_buffer(buffer->owner->handle, buffer->handle);
        process_leave();
    } else if (buffer->owner != NULL) {
        process_abandon(buffer->handle);
    }
    *buffer = (device_buffer){0};
}

tenon_status buffer_native_handle(device *owner, const device_buffer *buffer, const char *kind,
                                  void **native)
{
    if (!device_has_buffers(owner) || owner->plugin.native_handle == NULL) {
        return FAIL(TENON_UNSUPPORTED, "device %s has no %s", owner->name, kind);
    }
    tenon_plugin_buffer *handle = buffer != NULL ? buffer->handle : NULL;
    TRY(process_enter());
    return leave(owner, owner->plugin.native_handle(owner->handle, handle, kind, native));
}

/* ---- Copying ---- */

static void copy_on_host(char *destination, const char *source, const tenon_transfer *rows)
{
    for (size_t row = 0; row < rows->row_count; row++) {
        memcpy(destination + rows->destination_offset + row * rows->destination_pitch,
               source + rows->source_offset + row * rows->source_pitch, rows->row_bytes);
    }
}

static tenon_status copy_on_device(memory_place destination, memory_place source,
                                   const tenon_transfer *rows)
{
    const device *owner = source.buffer != NULL ? source.buffer->owner : destination.buffer->owner;
    const tenon_plugin *plugin = &owner->plugin;
    TRY(process_enter());
    tenon_status status;
    if (source.buffer == NULL) {
        status = plugin->write_buffer(owner->handle, destination.buffer->handle, source.data, rows);
    } else if (destination.buffer == NULL) {
        status = plugin->read_buffer(owner->handle, destination.data, source.buffer->handle, rows);
    } else {
        status = plugin->copy_buffer(owner->handle, destination.buffer->handle,
                                     source.buffer->handle, rows);
    }
    return leave(owner, status);
}

static tenon_status copy_between_devices(memory_place destination, memory_place source,
                                         size_t row_bytes, size_t row_count)
{
    const memory_place between = {malloc(row_bytes * row_count), .pitch = row_bytes};
    if (between.data == NULL) {
        return FAIL_OUT_OF_MEMORY();
    }
    tenon_status status = place_copy_rows(between, source, row_bytes, row_count);
    if (status == TENON_OK) {
        status = place_copy_rows(destination, between, row_bytes, row_count);
    }
    free(between.data);
    return status;
}

tenon_status place_copy_rows(memory_place destination, memory_place source, size_t row_bytes,
                             size_t row_count)
{
    if (row_bytes == 0 || row_count == 0) {
        return TENON_OK;
    }
    if (row_count == 1 || (destination.pitch == row_bytes && source.pitch == row_bytes)) {
        row_bytes *= row_count;
        row_count = 1;
        destination.pitch = row_bytes;
        source.pitch = row_bytes;
    }
    const tenon_transfer rows = {sizeof rows,  row_bytes,          row_count,        source.offset,
                                 source.pitch, destination.offset, destination.pitch};
    if (destination.buffer == NULL && source.buffer == NULL) {
        copy_on_host(destination.data, source.data, &rows);
        return TENON_OK;
    }
    if (destination.buffer != NULL && source.buffer != NULL &&
        destination.buffer->owner != source.buffer->owner) {
        return copy_between_devices(destination, source, row_bytes, row_count);
    }
    return copy_on_device(destination, source, &rows);
}

tenon_status place_copy(memory_place destination, memory_place source, size_t bytes)
{
    return place_copy_rows(destination, source, bytes, 1);
}

tenon_status place_clear(memory_place place, size_t bytes)
{
    if (bytes == 0) {
        return TENON_OK;
    }
    if (place.buffer == NULL) {
        memset((char *)place.data + place.offset, 0, bytes);
        return TENON_OK;
    }
    const device *owner = place.buffer->owner;
    TRY(process_enter());
    return leave(owner, owner->plugin.clear_buffer(owner->handle, place.buffer->handle,
                                                   place.offset, bytes));
}

/* ---- Run tensors ---- */

tenon_run_tensor place_to_run_tensor(memory_place place)
{
    if (place.buffer == NULL) {
        return (tenon_run_tensor){sizeof(tenon_run_tensor), (char *)place.data + place.offset};
    }
    return (tenon_run_tensor){sizeof(tenon_run_tensor),
                              .buffer = (tenon_plugin_buffer *)place.buffer,
                              .offset = place.offset};
}

/* An older virtual device's tensors end before `buffer`, but always have data. */
memory_place place_of_run_tensor(const tenon_run_tensor *tensor)
{
    if (tensor->data != NULL) {
        return place_on_host(tensor->data);
    }
    return (memory_place){NULL, (const device_buffer *)tensor->buffer, tensor->offset};
}
