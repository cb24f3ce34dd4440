/* The functions of <tenon/queue.h>. A queue is made of ordinary requests. Each submission keeps the
 * queue alive until its callback has ended, so the queue is destroyed by whichever comes last: the
 * application's release, or a callback. */
#include "core/api/bindings.h"
#include "core/api/executable_network.h"
#include "core/api/network.h"
#include "core/base/process.h"

#include <stdlib.h>
#include <tenon/tenon.h>

#define MAX_REQUESTS 65536

typedef struct slot {
    struct slot *next_free;
    tenon_queue *queue;
    tenon_infer_request *request;
    void *user_data;
} slot;

struct tenon_queue {
    tenon_executable_network *executable;
    tenon_infer_callback callback;
    pthread_mutex_t lock;
    pthread_cond_t has_changed;
    size_t references;
    bool is_orphan; /* the last reference went in a callback */
    size_t busy;
    slot *free;
    saved_error first_failure;
    size_t slot_count;
    slot slots[];
};

/* The queue whose callback this thread is in. */
static _Thread_local const tenon_queue *calling_back;

static void destroy(tenon_queue *queue)
{
    for (size_t index = 0; index < queue->slot_count; index++) {
        tenon_infer_request_release(queue->slots[index].request);
    }
    tenon_executable_network_release(queue->executable);
    pthread_cond_destroy(&queue->has_changed);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

static void give_back(slot *used)
{
    tenon_queue *queue = used->queue;
    pthread_mutex_lock(&queue->lock);
    used->next_free = queue->free;
    queue->free = used;
    bool is_last = --queue->busy == 0 && queue->is_orphan && queue->references == 0;
    pthread_cond_broadcast(&queue->has_changed);
    pthread_mutex_unlock(&queue->lock);
    if (is_last) {
        destroy(queue);
    }
}

static void call_back(tenon_infer_request *request, tenon_status status, void *argument)
{
    slot *used = argument;
    tenon_queue *queue = used->queue;
    pthread_mutex_lock(&queue->lock);
    if (queue->first_failure.status == TENON_OK) {
        error_save(&queue->first_failure, status);
    }
    pthread_mutex_unlock(&queue->lock);
    calling_back = queue;
    queue->callback(request, status, used->user_data);
    calling_back = NULL;
    give_back(used);
}

static tenon_status create_requests(tenon_queue *queue)
{
    for (size_t index = queue->slot_count; index-- > 0;) {
        slot *made = &queue->slots[index];
        *made = (slot){queue->free, queue};
        queue->free = made;
        TRY(tenon_executable_network_create_request(queue->executable, &made->request));
        TRY(tenon_infer_request_set_callback(made->request, call_back, made));
    }
    return TENON_OK;
}

tenon_status tenon_queue_create(tenon_executable_network *executable, size_t request_count,
                                tenon_infer_callback callback, tenon_queue **queue)
{
    REQUIRE_ARGUMENTS(queue, executable && callback);
    if (request_count > MAX_REQUESTS) {
        return FAIL(TENON_BAD_ARGUMENT, "a queue has at most %d requests", MAX_REQUESTS);
    }
    const tenon_state *state = tenon_network_state(executable->network, 0);
    if (state != NULL) {
        return FAIL(TENON_UNSUPPORTED,
                    "a queue gives a submission to any request, so it cannot keep state '%s'; "
                    "create a request for each sequence",
                    state->name);
    }
    /* By default there is one request more than can run at once, so that the next inputs can be
     * copied meanwhile. */
    size_t count = request_count > 0 ? request_count : executable->engine->settings.streams + 1;
    tenon_queue *made = calloc(1, sizeof *made + count * sizeof(slot));
    if (made == NULL) {
        return FAIL_OUT_OF_MEMORY();
    }
    *made = (tenon_queue){.executable = tenon_executable_network_retain(executable),
                          .callback = callback,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .has_changed = PTHREAD_COND_INITIALIZER,
                          .references = 1,
                          .slot_count = count};
    tenon_status status = create_requests(made);
    if (status != TENON_OK) {
        destroy(made);
        return status;
    }
    *queue = made;
    return TENON_OK;
}

size_t tenon_queue_request_count(const tenon_queue *queue)
{
    return queue != NULL ? queue->slot_count : 0;
}

static tenon_status take_slot(tenon_queue *queue, deadline end, slot **taken)
{
    while (queue->free == NULL) {
        if (calling_back == queue) {
            return FAIL(TENON_BUSY, "the queue is full, and its own callback cannot wait for room");
        }
        if (!scheduler_wait(end, &queue->has_changed, &queue->lock) && queue->free == NULL) {
            return FAIL(TENON_TIMED_OUT, "the queue is still full");
        }
    }
    *taken = queue->free;
    queue->free = queue->free->next_free;
    queue->busy++;
    return TENON_OK;
}

/* Copies an input into the request's own tensor, whose memory the device may reach faster. */
static tenon_status copy_input(tenon_infer_request *request, const tenon_network *network,
                               size_t index, const tenon_tensor *given)
{
    /* A callback may have bound a tensor of the application's, which must not be overwritten. */
    TRY(tenon_infer_request_bind_input(request, index, NULL));
    tenon_tensor *own;
    TRY(tenon_infer_request_get_input(request, index, &own));
    if (given == NULL) {
        return bindings_copy_default(&network->setup, index, own);
    }
    const tenon_port *port = tenon_network_input(network, index);
    if (tenon_tensor_type(given) != port->type || !port_admits(port, tenon_tensor_shape(given))) {
        return FAIL(TENON_BAD_ARGUMENT, "input '%s' is %s %s, and the tensor is %s %s", port->name,
                    tenon_element(port->type)->name, shape_text(&port->shape).text,
                    tenon_element(tenon_tensor_type(given))->name,
                    shape_text(tenon_tensor_shape(given)).text);
    }
    return tenon_tensor_copy(own, given);
}

static tenon_status start(slot *taken, const tenon_tensor *const *inputs, size_t count)
{
    const tenon_network *network = taken->queue->executable->network;
    if (count != tenon_network_input_count(network)) {
        return FAIL(TENON_BAD_ARGUMENT, "the network has %zu inputs, and %zu were given",
                    tenon_network_input_count(network), count);
    }
    for (size_t index = 0; index < count; index++) {
        TRY(copy_input(taken->request, network, index, inputs[index]));
    }
    return tenon_infer_request_start(taken->request);
}

tenon_status tenon_queue_submit(tenon_queue *queue, const tenon_tensor *const *inputs,
                                size_t input_count, void *user_data, int64_t timeout_milliseconds)
{
    if (queue == NULL || (inputs == NULL && input_count > 0)) {
        return FAIL_NULL_ARGUMENT();
    }
    TRY(process_check());
    slot *taken;
    pthread_mutex_lock(&queue->lock);
    tenon_status status = take_slot(queue, deadline_after(timeout_milliseconds), &taken);
    pthread_mutex_unlock(&queue->lock);
    TRY(status);
    taken->user_data = user_data;
    status = start(taken, inputs, input_count);
    if (status != TENON_OK) {
        give_back(taken);
    }
    return status;
}

static tenon_status wait_all(tenon_queue *queue, deadline end)
{
    while (queue->busy > 0) {
        if (!scheduler_wait(end, &queue->has_changed, &queue->lock) && queue->busy > 0) {
            return FAIL(TENON_TIMED_OUT, "%zu inferences have not ended in time, and go on",
                        queue->busy);
        }
    }
    tenon_status status = error_restore(&queue->first_failure);
    queue->first_failure.status = TENON_OK;
    return status;
}

tenon_status tenon_queue_wait_all(tenon_queue *queue, int64_t timeout_milliseconds)
{
    if (queue == NULL) {
        return FAIL_NULL_ARGUMENT();
    }
    if (calling_back == queue) {
        return FAIL(TENON_BUSY, "a queue's callback cannot wait for itself");
    }
    TRY(process_check_fork());
    pthread_mutex_lock(&queue->lock);
    tenon_status status = wait_all(queue, deadline_after(timeout_milliseconds));
    pthread_mutex_unlock(&queue->lock);
    return status;
}

tenon_status tenon_queue_cancel(tenon_queue *queue)
{
    if (queue == NULL) {
        return FAIL_NULL_ARGUMENT();
    }
    for (size_t index = 0; index < queue->slot_count; index++) {
        TRY(tenon_infer_request_cancel(queue->slots[index].request));
    }
    return TENON_OK;
}

tenon_queue *tenon_queue_retain(tenon_queue *queue)
{
    if (queue != NULL && process_check_fork() == TENON_OK) {
        pthread_mutex_lock(&queue->lock);
        queue->references++;
        pthread_mutex_unlock(&queue->lock);
    }
    return queue;
}

void tenon_queue_release(tenon_queue *queue)
{
    if (queue == NULL || process_check_fork() != TENON_OK) {
        return;
    }
    pthread_mutex_lock(&queue->lock);
    /* The caller's reference is kept during the wait, so that a callback's own reference is never
     * the last. */
    while (queue->references == 1 && queue->busy > 0 && calling_back != queue) {
        scheduler_wait(NO_DEADLINE, &queue->has_changed, &queue->lock);
    }
    bool is_last = --queue->references == 0;
    queue->is_orphan = is_last && queue->busy > 0;
    is_last &= !queue->is_orphan;
    pthread_mutex_unlock(&queue->lock);
    if (is_last) {
        destroy(queue);
    }
}
