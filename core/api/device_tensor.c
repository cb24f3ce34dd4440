/* The functions of <tenon/device_tensor.h>. */
#include "core/api/executable_network.h"
#include "core/base/bounds.h"
#include "core/tensor/tensor.h"

#include <tenon/device_tensor.h>

static tensor_home home_of(const tenon_executable_network *executable)
{
    device_engine *engine = executable->engine;
    return (tensor_home){executable->devices, engine->tensor_home,
                         engine_tensor_holder(engine)->target};
}

tenon_status tenon_executable_network_create_tensor(tenon_executable_network *executable,
                                                    tenon_element_type type,
                                                    const tenon_shape *shape, tenon_tensor **tensor)
{
    REQUIRE_ARGUMENTS(tensor, executable && shape);
    TRY(tensor_create_empty(home_of(executable), type, tensor));
    (*tensor)->is_counted = true;
    (*tensor)->device_limit = engine_tensor_holder(executable->engine)->account.device_limit;
    return tensor_deliver(tenon_tensor_set_shape(*tensor, shape), tensor);
}

const char *tenon_tensor_device(const tenon_tensor *tensor)
{
    return tensor != NULL && tensor_is_on_device(tensor) ? tensor->home.holder->name : NULL;
}

/* The caller has pinned both tensors. */
static tenon_status copy(tenon_tensor *destination, const tenon_tensor *source)
{
    if (destination->type != source->type) {
        return FAIL(TENON_BAD_ARGUMENT, "the source is %s, and the destination is %s",
                    tenon_element(source->type)->name, tenon_element(destination->type)->name);
    }
    tenon_tensor reshaped = {.data = destination->data,
                             .bytes = smaller_of(source->bytes, destination->capacity)};
    if (tensors_overlap(&reshaped, source)) {
        return FAIL(TENON_BAD_ARGUMENT, "the memory of the two tensors overlaps");
    }
    return tensor_assign(destination, source);
}

tenon_status tenon_tensor_copy(tenon_tensor *destination, const tenon_tensor *source)
{
    if (destination == NULL || source == NULL) {
        return FAIL_NULL_ARGUMENT();
    }
    if (destination == source) {
        return TENON_OK;
    }
    /* A pin is no part of a tensor's value. */
    tenon_tensor *pinned = (tenon_tensor *)source;
    if (!tensor_pin(pinned, false)) {
        return FAIL(TENON_BUSY, "an inference is writing the source");
    }
    tenon_status status;
    if (tensor_pin(destination, true)) {
        status = copy(destination, source);
        tensor_unpin(destination);
    } else {
        status = FAIL(TENON_BUSY, "an inference is using the destination");
    }
    tensor_unpin(pinned);
    return status;
}

tenon_status tenon_executable_network_get_native_handle(tenon_executable_network *executable,
                                                        const char *kind, void **handle)
{
    REQUIRE_ARGUMENTS(handle, executable && kind);
    return buffer_native_handle(home_of(executable).holder, NULL, kind, handle);
}

static tenon_status wrap(tenon_tensor *tensor, const tenon_shape *shape, const char *kind,
                         void *handle)
{
    TRY(buffer_wrap(tensor->home.holder, kind, handle, &tensor->buffer));
    tensor->is_wrapped = true;
    tensor->data = NULL;
    tensor->capacity = tensor->buffer.bytes;
    return tensor_resize(tensor, tensor->type, shape);
}

tenon_status tenon_executable_network_wrap_tensor(tenon_executable_network *executable,
                                                  tenon_element_type type, const tenon_shape *shape,
                                                  const char *kind, void *handle,
                                                  tenon_tensor **tensor)
{
    REQUIRE_ARGUMENTS(tensor, executable && shape && kind && handle);
    TRY(tensor_create_empty(home_of(executable), type, tensor));
    return tensor_deliver(wrap(*tensor, shape, kind, handle), tensor);
}

tenon_status tenon_tensor_get_native_handle(const tenon_tensor *tensor, const char *kind,
                                            void **handle)
{
    REQUIRE_ARGUMENTS(handle, tensor && kind);
    if (!tensor_is_on_device(tensor)) {
        return FAIL(TENON_UNSUPPORTED, "the tensor lies in host memory, so it has no %s", kind);
    }
    if (tensor->capacity == 0) {
        return FAIL(TENON_BAD_ARGUMENT, "the tensor has never had elements, so it has no memory");
    }
    return buffer_native_handle(tensor->home.holder, &tensor->buffer, kind, handle);
}
