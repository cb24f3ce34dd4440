/* A tensor is a block of memory with an element type and a shape. Only one thread at a time may
 * change a tensor. The tensors that this header creates lie on the host, and those of
 * <tenon/device_tensor.h> on a device. */
#ifndef TENON_TENSOR_H
#define TENON_TENSOR_H

#include <tenon/status.h>

TENON_BEGIN_DECLARATIONS

/* Creates a tensor that is filled with zeros. */
TENON_API tenon_status tenon_tensor_create(tenon_element_type type, const tenon_shape *shape,
                                           tenon_tensor **tensor);

/* Creates a tensor over `capacity` bytes of the caller's memory, without copying them. `data` must
 * be aligned to the element's size. The memory must last until Tenon calls `release`. If `release`
 * is NULL, the memory must last until the tensor and the requests that it is bound to have been
 * released. A failed call does not call `release`. */
TENON_API tenon_status tenon_tensor_wrap(tenon_element_type type, const tenon_shape *shape,
                                         void *data, size_t capacity,
                                         tenon_release_callback release, void *user_data,
                                         tenon_tensor **tensor);

/* Creates a tensor from a NumPy .npy file or an ONNX TensorProto. The file's content decides which
 * of the two it is. */
TENON_API tenon_status tenon_tensor_read_file(const char *path, tenon_tensor **tensor);

/* Writes a NumPy .npy file. NumPy has no bf16, so a bf16 tensor is written as f32. */
TENON_API tenon_status tenon_tensor_write_file(const tenon_tensor *tensor, const char *path);

/* Writes each tensor to its path, as a .npy file. No older file is replaced until all the new ones
 * are complete, so a failure does not leave a mix of two results. Until then, the call holds one
 * file descriptor for each file. */
TENON_API tenon_status tenon_tensor_write_files(size_t count, const tenon_tensor *const *tensors,
                                                const char *const *paths);

/* Creates a tensor with the same values in another type, by the rules of TENON_OPERATOR_CAST. */
TENON_API tenon_status tenon_tensor_convert(const tenon_tensor *tensor, tenon_element_type type,
                                            tenon_tensor **converted);

/* Changes the tensor's shape. If the new shape fits in the tensor's memory, the address and the
 * bytes stay as they are. Otherwise the tensor gets new memory that is filled with zeros, or, if it
 * wraps the caller's memory, the call fails with TENON_BAD_ARGUMENT. The call fails with TENON_BUSY
 * while an inference is using the tensor. */
TENON_API tenon_status tenon_tensor_set_shape(tenon_tensor *tensor, const tenon_shape *shape);

/* Keeps a tensor that the caller created at its present address for good, so that the address can
 * be shared. A shape that does not fit then fails, as it does for wrapped memory. */
TENON_API void tenon_tensor_fix_memory(tenon_tensor *tensor);

/* The shape and the data are borrowed from the tensor. The data may move when the shape changes, so
 * ask for it again after tenon_tensor_set_shape. For a tensor on a device, the data is NULL. */
TENON_API tenon_element_type tenon_tensor_type(const tenon_tensor *tensor);
TENON_API const tenon_shape *tenon_tensor_shape(const tenon_tensor *tensor);
TENON_API size_t tenon_tensor_bytes(const tenon_tensor *tensor);
TENON_API void *tenon_tensor_data(const tenon_tensor *tensor);

TENON_API tenon_tensor *tenon_tensor_retain(tenon_tensor *tensor);
TENON_API void tenon_tensor_release(tenon_tensor *tensor);

TENON_END_DECLARATIONS

#endif
