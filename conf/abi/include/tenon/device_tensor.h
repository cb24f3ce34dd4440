/* A device tensor lies in a device's memory. Bind it as an output of one request and an input of
 * another, and its elements never pass through the host. See docs/device_tensors.md.
 *
 * It is a tenon_tensor, and every function that takes one takes it, except that tenon_tensor_data
 * gives NULL. tenon_tensor_copy moves its elements. A network on another device may use it too, but
 * copies it through the host. It keeps its device open, and may outlast the network.
 *
 * When a call or an inference ends, the device has finished with its tensors. Tenon never waits for
 * the application's own commands, so finish those before Tenon uses the memory. */
#ifndef TENON_DEVICE_TENSOR_H
#define TENON_DEVICE_TENSOR_H

#include <tenon/status.h>

TENON_BEGIN_DECLARATIONS

/* Creates a tensor of zeros on the network's device. Its memory counts in that device's held_bytes,
 * and against device_memory_limit. If the device keeps no tensors of its own, as the CPU does not,
 * the tensor lies in host memory. */
TENON_API tenon_status tenon_executable_network_create_tensor(tenon_executable_network *executable,
                                                              tenon_element_type type,
                                                              const tenon_shape *shape,
                                                              tenon_tensor **tensor);

/* Returns the name of the device that holds the tensor, or NULL if it lies in host memory. The name
 * is borrowed from the tensor. */
TENON_API const char *tenon_tensor_device(const tenon_tensor *tensor);

/* Gives `destination` the shape and the elements of `source`. Each may lie on the host or on any
 * device, and they must have the same type. The destination grows as by tenon_tensor_set_shape. The
 * call fails with TENON_BUSY while an inference is using the destination or writing the source. */
TENON_API tenon_status tenon_tensor_copy(tenon_tensor *destination, const tenon_tensor *source);

/* ---- Sharing memory with the driver's own API ----
 *
 * A native handle is an object of that API, and `kind` is the name of its type. The GPU plugin has
 * "cl_context", "cl_device_id" and "cl_mem". These calls fail with TENON_UNSUPPORTED on a device
 * that lacks the kind. */

/* Gives an object of the network's device, such as the context that the application's memory must
 * be created in. It is borrowed from the executable network. */
TENON_API tenon_status tenon_executable_network_get_native_handle(
    tenon_executable_network *executable, const char *kind, void **handle);

/* Creates a device tensor over the application's memory, from its first byte on, without copying
 * it. The tensor holds a reference to the memory, and cannot outgrow it. The memory is not counted.
 */
TENON_API tenon_status tenon_executable_network_wrap_tensor(tenon_executable_network *executable,
                                                            tenon_element_type type,
                                                            const tenon_shape *shape,
                                                            const char *kind, void *handle,
                                                            tenon_tensor **tensor);

/* Gives the memory of a device tensor, which holds its elements in row-major order from the first
 * byte on. It is borrowed until the tensor is released or outgrows it. */
TENON_API tenon_status tenon_tensor_get_native_handle(const tenon_tensor *tensor, const char *kind,
                                                      void **handle);

TENON_END_DECLARATIONS

#endif
