/* What the core knows of a tensor beyond <tenon/tensor.h>. */
#ifndef TENON_CORE_TENSOR_H
#define TENON_CORE_TENSOR_H

#include "core/devices/buffer.h"
#include "core/devices/catalog.h"

#include <tenon/tensor.h>

/* Where a tensor takes its memory from. Zeroed, it stands for ordinary host memory. */
typedef struct tensor_home {
    catalog *devices; /* a tensor retains it, which keeps the device open */
    device *offers;   /* a device that may offer faster host memory */
    device *holder;   /* if this device has buffers, the tensor lies in one */
} tensor_home;

struct tenon_tensor {
    atomic_size_t references;
    /* The number of inferences that are reading the tensor, or -1 while one is writing it. */
    atomic_int pins;
    tenon_element_type type;
    /* Between stages, this is as in `operand`. Resizing the tensor clears it. */
    tenon_element_type half_type;
    bool awaits_shape; /* a dynamic input's tensor that has no shape yet */
    bool is_sequence;  /* only between stages: see core/tensor/sequence.h */
    tenon_shape shape;
    size_t bytes;
    size_t held_count; /* a sequence's memory begins with this many references to other tensors */

    void *data; /* NULL if the elements lie in `buffer` */
    device_buffer buffer;
    bool is_counted; /* the tensor counts its buffer in the ledger, which a state leaves to its
                        request */
    uint64_t device_limit; /* the device_memory_limit of the network that made a counted tensor */
    size_t capacity;
    tensor_home home;
    void *handle; /* the device's name for the memory, if `is_from_device` */
    bool is_from_device;

    bool is_wrapped;
    bool is_fixed; /* the application has shared the memory's address, so it must not move */
    tenon_release_callback release;
    void *user_data;
};

/* Creates a tensor that has no elements yet. */
tenon_status tensor_create_empty(tensor_home home, tenon_element_type type, tenon_tensor **tensor);

/* Hands over a new tensor, or releases it if `status` says that making it failed. */
tenon_status tensor_deliver(tenon_status status, tenon_tensor **tensor);

/* Whether the tensor keeps its elements, once it has any, in a device's buffer. */
static inline bool tensor_is_on_device(const tenon_tensor *tensor)
{
    return device_has_buffers(tensor->home.holder);
}

/* Changes the type and shape, even while an inference is using the tensor. New memory is not
 * cleared. */
tenon_status tensor_resize(tenon_tensor *tensor, tenon_element_type type, const tenon_shape *shape);

/* Returns the place that is `offset` bytes into the tensor's memory, on the host or on a device.
 * The functions of core/devices/buffer.h copy between such places. */
memory_place tensor_place(const tenon_tensor *tensor, size_t offset, size_t pitch);

/* Gives `destination` the type, the shape and the elements of `source`. */
tenon_status tensor_assign(tenon_tensor *destination, const tenon_tensor *source);

/* Whether the caller's reference is the only one. */
bool tensor_is_unshared(const tenon_tensor *tensor);

/* Marks the tensor as used by an inference. This returns false if another inference is writing the
 * tensor or, when `to_write` is set, using it at all. */
bool tensor_pin(tenon_tensor *tensor, bool to_write);
void tensor_unpin(tenon_tensor *tensor);

bool tensors_overlap(const tenon_tensor *a, const tenon_tensor *b);

#endif
