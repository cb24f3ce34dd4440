#include "core/tensor/tensor.h"

#include "core/base/bounds.h"
#include "core/base/machine.h"
#include "core/base/process.h"
#include "core/base/references.h"
#include "core/base/shape.h"
#include "kernels/reference/reference.h"

#include <stdlib.h>
#include <string.h>

#define ALIGNMENT 64

/* Linux grants memory that it lacks, and then kills the process that touches it. From this size on,
 * asking how much memory there is costs little beside the allocation. */
#define SUSPECT_BYTES (64 * 1024 * 1024)

/* A tensor without elements has this address for its data. */
static _Alignas(ALIGNMENT) char nowhere[1];

tenon_status tensor_create_empty(tensor_home home, tenon_element_type type, tenon_tensor **tensor)
{
    *tensor = malloc(sizeof **tensor);
    if (*tensor == NULL) {
        return FAIL_OUT_OF_MEMORY();
    }
    **tensor = (tenon_tensor){
        .references = 1, .type = type, .shape = SHAPE(0), .data = nowhere, .home = home};
    catalog_retain(home.devices);
    return TENON_OK;
}

/* A forked child must not take the ledger's lock, which another thread may have held. */
static void uncount(const tenon_tensor *tensor, size_t bytes)
{
    if (tensor->is_counted && process_is_usable()) {
        ledger_return_tensor(&tensor->home.holder->ledger, bytes);
    }
}

static void free_data(tenon_tensor *tensor)
{
    if (tensor->data == NULL) {
        uncount(tensor, tensor->capacity);
        buffer_destroy(&tensor->buffer);
    } else if (!tensor->is_from_device) {
        free(tensor->capacity > 0 ? tensor->data : NULL);
    } else if (process_enter() == TENON_OK) {
        const device *owner = tensor->home.offers;
        owner->plugin.free_host(owner->handle, tensor->data, tensor->handle);
        process_leave();
    } else {
        process_abandon(tensor->data);
        process_abandon(tensor->handle);
    }
}

static void *allocate_from_device(const device *offers, size_t bytes, void **handle)
{
    if (offers == NULL || offers->plugin.allocate_host == NULL || process_enter() != TENON_OK) {
        return NULL;
    }
    void *data = offers->plugin.allocate_host(offers->handle, bytes, handle);
    process_leave();
    return data;
}

static tenon_status replace_buffer(tenon_tensor *tensor, size_t bytes)
{
    device *holder = tensor->home.holder;
    uint64_t room;
    TRY(process_check());
    if (tensor->is_counted &&
        !ledger_take_tensor(&holder->ledger, tensor->device_limit, bytes, &room)) {
        return FAIL(TENON_OUT_OF_MEMORY, "a tensor needs %s on %s, and there is room for %s",
                    bytes_text(bytes).text, holder->name, bytes_text(room).text);
    }
    device_buffer created;
    tenon_status status = buffer_create(holder, bytes, &created);
    if (status != TENON_OK) {
        uncount(tensor, bytes);
        return status;
    }
    free_data(tensor);
    tensor->data = NULL;
    tensor->buffer = created;
    tensor->capacity = bytes;
    return TENON_OK;
}

static tenon_status replace_data(tenon_tensor *tensor, size_t bytes)
{
    if (tensor_is_on_device(tensor)) {
        return replace_buffer(tensor, bytes);
    }
    if (bytes >= SUSPECT_BYTES && bytes > machine_memory()) {
        return FAIL(TENON_OUT_OF_MEMORY, "a tensor needs %s, and the host has %s",
                    bytes_text(bytes).text, bytes_text(machine_memory()).text);
    }
    void *handle = NULL;
    void *data = allocate_from_device(tensor->home.offers, bytes, &handle);
    bool is_from_device = data != NULL;
    if (!is_from_device && posix_memalign(&data, ALIGNMENT, bytes) != 0) {
        return FAIL(TENON_OUT_OF_MEMORY, "out of host memory for a tensor of %s",
                    bytes_text(bytes).text);
    }
    free_data(tensor);
    tensor->data = data;
    tensor->capacity = bytes;
    tensor->is_from_device = is_from_device;
    tensor->handle = is_from_device ? handle : NULL;
    return TENON_OK;
}

tenon_status tensor_resize(tenon_tensor *tensor, tenon_element_type type, const tenon_shape *shape)
{
    size_t bytes;
    TRY(shape_bytes(type, shape, TENON_BAD_ARGUMENT, &bytes));
    if (bytes > tensor->capacity && (tensor->is_wrapped || tensor->is_fixed)) {
        return FAIL(TENON_BAD_ARGUMENT, "%s %s needs %zu bytes, and the caller's memory has %zu",
                    tenon_element(type)->name, shape_text(shape).text, bytes, tensor->capacity);
    }
    if (bytes > tensor->capacity) {
        TRY(replace_data(tensor, bytes));
    }
    tenon_shape tidy = {shape->rank};
    memcpy(tidy.dimensions, shape->dimensions, shape->rank * sizeof *shape->dimensions);
    tensor->type = type;
    tensor->half_type = 0;
    tensor->shape = tidy;
    tensor->bytes = bytes;
    tensor->awaits_shape = false;
    return TENON_OK;
}

memory_place tensor_place(const tenon_tensor *tensor, size_t offset, size_t pitch)
{
    return (memory_place){tensor->data, tensor->data == NULL ? &tensor->buffer : NULL, offset,
                          pitch};
}

tenon_status tensor_assign(tenon_tensor *destination, const tenon_tensor *source)
{
    TRY(tensor_resize(destination, source->type, &source->shape));
    return place_copy(tensor_place(destination, 0, 0), tensor_place(source, 0, 0), source->bytes);
}

bool tensor_is_unshared(const tenon_tensor *tensor)
{
    return atomic_load_explicit(&tensor->references, memory_order_acquire) == 1;
}

bool tensor_pin(tenon_tensor *tensor, bool to_write)
{
    int pins = tensor->pins;
    while (to_write ? pins == 0 : pins >= 0) {
        if (atomic_compare_exchange_weak(&tensor->pins, &pins, to_write ? -1 : pins + 1)) {
            return true;
        }
    }
    return false;
}

void tensor_unpin(tenon_tensor *tensor)
{
    tensor->pins += tensor->pins < 0 ? 1 : -1;
}

bool tensors_overlap(const tenon_tensor *a, const tenon_tensor *b)
{
    if (a->data == NULL || b->data == NULL) {
        return false;
    }
    uintptr_t a_start = (uintptr_t)a->data;
    uintptr_t b_start = (uintptr_t)b->data;
    return larger_of(a_start, b_start) < smaller_of(a_start + a->bytes, b_start + b->bytes);
}

tenon_status tensor_deliver(tenon_status status, tenon_tensor **tensor)
{
    if (status != TENON_OK) {
        tenon_tensor_release(*tensor);
        *tensor = NULL;
    }
    return status;
}

tenon_status tenon_tensor_create(tenon_element_type type, const tenon_shape *shape,
                                 tenon_tensor **tensor)
{
    REQUIRE_ARGUMENTS(tensor, shape);
    TRY(tensor_create_empty((tensor_home){0}, type, tensor));
    return tensor_deliver(tenon_tensor_set_shape(*tensor, shape), tensor);
}

tenon_status tenon_tensor_wrap(tenon_element_type type, const tenon_shape *shape, void *data,
                               size_t capacity, tenon_release_callback release, void *user_data,
                               tenon_tensor **tensor)
{
    REQUIRE_ARGUMENTS(tensor, shape && (data || capacity == 0));
    size_t alignment = tenon_element(type)->bytes;
    if (alignment > 0 && (uintptr_t)data % alignment != 0) {
        return FAIL(TENON_BAD_ARGUMENT, "memory for %s must be aligned to %zu bytes",
                    tenon_element(type)->name, alignment);
    }
    TRY(tensor_create_empty((tensor_home){0}, type, tensor));
    (*tensor)->is_wrapped = true;
    (*tensor)->data = data != NULL ? data : nowhere;
    (*tensor)->capacity = capacity;
    TRY(tensor_deliver(tensor_resize(*tensor, type, shape), tensor));
    (*tensor)->release = release;
    (*tensor)->user_data = user_data;
    return TENON_OK;
}

static tenon_status convert_from_device(const tenon_tensor *tensor, tenon_element_type type,
                                        tenon_tensor **converted)
{
    tenon_tensor *copy;
    TRY(tensor_create_empty((tensor_home){0}, tensor->type, &copy));
    TRY(tensor_deliver(tensor_assign(copy, tensor), &copy));
    if (type == tensor->type) {
        *converted = copy;
        return TENON_OK;
    }
    tenon_status status = tenon_tensor_convert(copy, type, converted);
    tenon_tensor_release(copy);
    return status;
}

tenon_status tenon_tensor_convert(const tenon_tensor *tensor, tenon_element_type type,
                                  tenon_tensor **converted)
{
    REQUIRE_ARGUMENTS(converted, tensor);
    if (tensor_is_on_device(tensor)) {
        return convert_from_device(tensor, type, converted);
    }
    TRY(tenon_tensor_create(type, &tensor->shape, converted));
    if (tensor->bytes > 0) {
        const tenon_operation cast = {sizeof cast, TENON_OPERATOR_CAST, {.cast = {type}}};
        const reference_tensor input = {tensor->type, &tensor->shape, tensor->data};
        const reference_tensor output = {type, &tensor->shape, (*converted)->data};
        reference_run(&(reference_call){&cast, 1, &input, &output});
    }
    return TENON_OK;
}

tenon_status tenon_tensor_set_shape(tenon_tensor *tensor, const tenon_shape *shape)
{
    if (tensor == NULL || shape == NULL) {
        return FAIL_NULL_ARGUMENT();
    }
    if (!tensor_pin(tensor, true)) {
        return FAIL(TENON_BUSY, "an inference is using the tensor");
    }
    size_t capacity = tensor->capacity;
    tenon_status status = tensor_resize(tensor, tensor->type, shape);
    if (tensor->capacity != capacity && tensor->data != NULL) {
        memset(tensor->data, 0, tensor->capacity);
    }
    tensor_unpin(tensor);
    return status;
}

void tenon_tensor_fix_memory(tenon_tensor *tensor)
{
    if (tensor != NULL) {
        tensor->is_fixed = true;
    }
}

tenon_element_type tenon_tensor_type(const tenon_tensor *tensor)
{
    return tensor == NULL ? 0 : tensor->type;
}

const tenon_shape *tenon_tensor_shape(const tenon_tensor *tensor)
{
    return tensor == NULL ? NULL : &tensor->shape;
}

size_t tenon_tensor_bytes(const tenon_tensor *tensor)
{
    return tensor == NULL ? 0 : tensor->bytes;
}

void *tenon_tensor_data(const tenon_tensor *tensor)
{
    if (tensor != NULL && tensor_is_on_device(tensor)) {
        error_set("the tensor lies on %s, so tenon_tensor_copy must fetch its elements",
                  tensor->home.holder->name);
        return NULL;
    }
    return tensor == NULL ? NULL : tensor->data;
}

tenon_tensor *tenon_tensor_retain(tenon_tensor *tensor)
{
    if (tensor != NULL) {
        reference_add(&tensor->references);
    }
    return tensor;
}

void tenon_tensor_release(tenon_tensor *tensor)
{
    if (tensor == NULL || !reference_drop(&tensor->references)) {
        return;
    }
    if (!tensor->is_wrapped || tensor->data == NULL) {
        free_data(tensor);
    } else if (tensor->release != NULL) {
        tensor->release(tensor->user_data);
    }
    catalog_release(tensor->home.devices);
    free(tensor);
}
