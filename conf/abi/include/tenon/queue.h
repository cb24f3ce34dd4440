/* A queue is a pool of requests for one executable network. The caller submits inputs as they come,
 * and gets the results in a callback. Any number of threads may use a queue at once. */
#ifndef TENON_QUEUE_H
#define TENON_QUEUE_H

#include <tenon/infer_request.h>

TENON_BEGIN_DECLARATIONS

typedef struct tenon_queue tenon_queue;

/* Creates a queue of `request_count` requests, or, if that is 0, of enough to keep the device busy.
 * The callback is called once for each submission, with that submission's `user_data`, and may run
 * on several threads at once. It reads the outputs from the request, and retains those that it
 * needs later. It must not start the request or keep it. A network with state is refused, since
 * any request may get any submission. */
TENON_API tenon_status tenon_queue_create(tenon_executable_network *executable,
                                          size_t request_count, tenon_infer_callback callback,
                                          tenon_queue **queue);

TENON_API size_t tenon_queue_request_count(const tenon_queue *queue);

/* Waits for a free request, copies the inputs into it and starts it, so the caller may reuse the
 * inputs as soon as this call returns. NULL stands for an input's default value. If the call fails,
 * as with TENON_TIMED_OUT, the callback is not called. When the queue's own callback submits to a
 * full queue, the call does not wait but fails with TENON_BUSY. */
TENON_API tenon_status tenon_queue_submit(tenon_queue *queue, const tenon_tensor *const *inputs,
                                          size_t input_count, void *user_data,
                                          int64_t timeout_milliseconds);

/* Waits until every submission and its callback have ended. Returns the first failure among the
 * inferences that have ended since the last such wait. */
TENON_API tenon_status tenon_queue_wait_all(tenon_queue *queue, int64_t timeout_milliseconds);

/* Asks every inference that is under way to end early. */
TENON_API tenon_status tenon_queue_cancel(tenon_queue *queue);

TENON_API tenon_queue *tenon_queue_retain(tenon_queue *queue);

/* The last release waits as tenon_queue_wait_all does, unless the queue's callback is what calls
 * it. */
TENON_API void tenon_queue_release(tenon_queue *queue);

TENON_END_DECLARATIONS

#endif
