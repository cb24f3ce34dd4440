/* A request runs one inference at a time, with tensors that no other request writes to. Use one
 * request for each inference that is to be in flight.
 *
 * Any thread may call any function here. While an inference is queued or running, every function
 * except wait, cancel, retain and release fails with TENON_BUSY. */
#ifndef TENON_INFER_REQUEST_H
#define TENON_INFER_REQUEST_H

#include <tenon/status.h>

TENON_BEGIN_DECLARATIONS

/* Gives the input tensor for the caller to fill. It is borrowed until another tensor is bound to
 * that input. If the port is dynamic, first give the tensor a shape with tenon_tensor_set_shape. */
TENON_API tenon_status tenon_infer_request_get_input(tenon_infer_request *request, size_t index,
                                                     tenon_tensor **tensor);

/* Gives an output of the latest inference, or fails with TENON_BAD_ARGUMENT if that inference did
 * not succeed. The tensor is borrowed until the request's next inference. Retain it to keep it
 * longer: later inferences then write to another tensor. An output that the caller has bound is
 * overwritten even if it is retained. */
TENON_API tenon_status tenon_infer_request_get_output(tenon_infer_request *request, size_t index,
                                                      tenon_tensor **tensor);

/* These functions do the same for a port's name, or fail with TENON_NOT_FOUND. */
TENON_API tenon_status tenon_infer_request_get_input_by_name(tenon_infer_request *request,
                                                             const char *name,
                                                             tenon_tensor **tensor);
TENON_API tenon_status tenon_infer_request_get_output_by_name(tenon_infer_request *request,
                                                              const char *name,
                                                              tenon_tensor **tensor);

/* These functions make the request read from, or write to, the caller's tensor, which the request
 * retains. A NULL tensor brings back the request's own. An inference gives a bound output the
 * result's shape. A bound output must not overlap any other tensor of the request. */
TENON_API tenon_status tenon_infer_request_bind_input(tenon_infer_request *request, size_t index,
                                                      tenon_tensor *tensor);
TENON_API tenon_status tenon_infer_request_bind_output(tenon_infer_request *request, size_t index,
                                                       tenon_tensor *tensor);

/* Runs an inference, and returns when it has ended. The request's callback is not called. */
TENON_API tenon_status tenon_infer_request_infer(tenon_infer_request *request);

/* Queues an inference, and returns without waiting for it. If this call succeeds, the request's
 * callback is called exactly once for that inference. Leave the inputs unchanged until it ends. */
TENON_API tenon_status tenon_infer_request_start(tenon_infer_request *request);

#define TENON_WAIT_FOREVER (-1)

/* Waits until the inference and its callback have ended, along with any inference that the callback
 * started on this request. Returns the status of the last of those inferences. After
 * TENON_TIMED_OUT the inference goes on, and the caller may wait again. */
TENON_API tenon_status tenon_infer_request_wait(tenon_infer_request *request,
                                                int64_t timeout_milliseconds);

/* Asks the current inference, if there is one, to end early with TENON_CANCELLED. This call does
 * not wait, and the inference may still succeed. */
TENON_API tenon_status tenon_infer_request_cancel(tenon_infer_request *request);

/* Reports that a started inference has ended. The callback runs on one of Tenon's threads, and
 * never twice at once for one request. If `status` is a failure, tenon_last_error() has its
 * message. The callback may read the outputs, start the request again and release anything. An
 * inference that is started while the callback runs begins once the callback has returned. */
typedef void (*tenon_infer_callback)(tenon_infer_request *request, tenon_status status,
                                     void *user_data);

/* Sets the callback for the inferences that are started from now on. NULL removes it. */
TENON_API tenon_status tenon_infer_request_set_callback(tenon_infer_request *request,
                                                        tenon_infer_callback callback,
                                                        void *user_data);

/* The time of one step on the device, which may cover several fused nodes. */
typedef struct tenon_timing {
    size_t size;
    /* The name of the step's first node, and its canonical operator. */
    const char *node;
    const char *operation;
    /* The device's name for the code that ran. */
    const char *implementation;
    uint64_t nanoseconds;
    /* The arithmetic operations, with a multiply-add counted as two, and the fewest bytes that the
     * step must read and write. Each is 0 if the device does not count it. */
    uint64_t operations;
    uint64_t bytes;
} tenon_timing;

/* Gives the steps of the latest inference, which are borrowed until the next one. The network must
 * have been loaded with the option profiling=on. */
TENON_API tenon_status tenon_infer_request_get_timings(tenon_infer_request *request,
                                                       const tenon_timing *const **timings,
                                                       size_t *count);

TENON_API tenon_infer_request *tenon_infer_request_retain(tenon_infer_request *request);

/* The last release waits for a started inference and its callback, unless that callback is what
 * calls it. Once the last release has begun, a start fails with TENON_CANCELLED. */
TENON_API void tenon_infer_request_release(tenon_infer_request *request);

TENON_END_DECLARATIONS

#endif
