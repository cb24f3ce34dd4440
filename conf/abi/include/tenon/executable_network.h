/* An executable network is a network that is loaded on a device. It holds the weights and the
 * streams, and creates the requests that run on them. Any number of threads may use it at once. */
#ifndef TENON_EXECUTABLE_NETWORK_H
#define TENON_EXECUTABLE_NETWORK_H

#include <tenon/status.h>
#include <tenon/types.h>

TENON_BEGIN_DECLARATIONS

/* Creates a request, which keeps the executable network alive. A request takes host memory for its
 * tensors, and no device memory unless the network has state. That counts against the limits. */
TENON_API tenon_status tenon_executable_network_create_request(tenon_executable_network *executable,
                                                               tenon_infer_request **request);

/* Compiles the network for the shapes of the `count` named inputs, and commits the memory that they
 * need, so that the first inference at them is as fast as later ones. Each input or state with an
 * open dimension must be named. A part of the model whose sizes depend on computed data is still
 * compiled by the first inference that reaches it. */
TENON_API tenon_status tenon_executable_network_prepare(tenon_executable_network *executable,
                                                        size_t count, const char *const *names,
                                                        const tenon_shape *shapes);

/* Succeeds if Tenon can prove that, at the shapes of the `count` named inputs, each row of the
 * batch gets what it would get as a batch of 1, but for rounding. Rows from different callers may
 * then be joined along each input's batch axis, and each output cut into equal parts along its own.
 *
 * TENON_UNSUPPORTED gives the reason why that is not proved. The answer holds only for these
 * shapes, and takes nearly as long as compiling for them, so keep it. */
TENON_API tenon_status tenon_executable_network_check_rows(tenon_executable_network *executable,
                                                           size_t count, const char *const *names,
                                                           const tenon_shape *shapes);

/* Returns the network as it was at the load, so that the caller can read its ports. It is borrowed
 * from the executable network. */
TENON_API const tenon_network *
tenon_executable_network_get_network(const tenon_executable_network *executable);

/* Describes the loaded network. The keys are the options in force (hint, precision, streams,
 * threads and so on), those that the device adds, and these:
 * - device, device_name and execution_devices say where the network runs.
 * - optimal_requests is the number of requests in flight that keeps the device busy.
 * - held_bytes is the sum of weights_bytes, program_bytes, working_bytes (of all streams) and
 *   state_bytes (of all requests), and peak_bytes is the most that it has been.
 * - intermediate_bytes is the host memory that the requests keep for values between stages.
 * - cached_shapes counts the sets of shapes that are compiled.
 * - batch_piece is the number of rows that run at once, at the latest shapes.
 * - cache_hits and cache_misses count the lookups of compiled blobs. */
TENON_API tenon_status tenon_executable_network_get_properties(tenon_executable_network *executable,
                                                               tenon_properties **properties);

/* Writes a .tenon file, which every later release can read. The file holds the model with its
 * shapes, layouts, ties and preprocessing, and the device's compiled blobs for the shapes that it
 * has compiled so far. An older file at `path` is replaced only on success. A path that leads to
 * the model or its weights is refused, but a network that was read from a .tenon file may be
 * written back to that file. */
TENON_API tenon_status tenon_executable_network_export(tenon_executable_network *executable,
                                                       const char *path);

TENON_API tenon_executable_network *
tenon_executable_network_retain(tenon_executable_network *executable);
TENON_API void tenon_executable_network_release(tenon_executable_network *executable);

TENON_END_DECLARATIONS

#endif
