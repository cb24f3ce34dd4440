/* The life of a request. Under its lock it is in one of four states:
 *
 *     is_busy  in_callback
 *        -          -         idle
 *        x          -         queued or running; whoever runs it has its tensors to itself
 *        -          x         its callback is running
 *        x          x         the same, and it has been started again, to be queued afterwards
 */
#include "core/api/bindings.h"
#include "core/api/executable_network.h"
#include "core/api/network.h"
#include "core/base/process.h"
#include "core/execute/inference.h"

#include <stdlib.h>

struct tenon_infer_request {
    task work;
    tenon_executable_network *executable;
    bindings ports;
    request_execution execution;

    pthread_mutex_t lock;
    pthread_cond_t has_changed;
    size_t references;
    bool is_busy;
    bool in_callback;
    bool wants_callback; /* whether the current inference ends in the callback */
    bool is_closing;     /* the last reference has gone */
    /* The last reference went in the callback, so the worker must destroy the request. */
    bool is_orphan;
    bool has_results;
    pthread_t callback_thread;
    tenon_infer_callback callback;
    void *user_data;

    saved_error outcome; /* of the latest inference */
};

static bool is_idle(const tenon_infer_request *request)
{
    return !request->is_busy && !request->in_callback;
}

static bool is_own_callback(const tenon_infer_request *request)
{
    return request->in_callback && pthread_equal(request->callback_thread, pthread_self());
}

static bool await_change(tenon_infer_request *request, deadline end)
{
    return scheduler_wait(end, &request->has_changed, &request->lock);
}

/* Unlocks a closing request that is idle, and destroys it unless its callback has retained it. */
static void close_and_unlock(tenon_infer_request *request)
{
    bool is_wanted = request->references > 0;
    request->is_closing = false;
    request->is_orphan = false;
    pthread_mutex_unlock(&request->lock);
    if (is_wanted) {
        return;
    }
    tenon_executable_network *executable = request->executable;
    execution_destroy(&request->execution);
    bindings_destroy(&request->ports);
    pthread_cond_destroy(&request->has_changed);
    pthread_mutex_destroy(&request->lock);
    free(request);
    executable->engine->request_count--;
    tenon_executable_network_release(executable);
}

/* Runs an inference that has begun, and returns with the lock held. */
static void run_and_lock(tenon_infer_request *request)
{
    tenon_tensor **tensors = request->ports.tensors;
    tenon_status status =
        inference_run(&request->execution, tensors, tensors + request->ports.setup->input_count);
    bindings_unpin(&request->ports);
    pthread_mutex_lock(&request->lock);
    request->is_busy = false;
    request->has_results = status == TENON_OK;
    error_save(&request->outcome, status);
}

static void call_back(tenon_infer_request *request)
{
    tenon_infer_callback callback = request->callback;
    void *user_data = request->user_data;
    tenon_status status = error_restore(&request->outcome);
    request->in_callback = true;
    request->callback_thread = pthread_self();
    pthread_mutex_unlock(&request->lock);
    callback(request, status, user_data);
    pthread_mutex_lock(&request->lock);
    request->in_callback = false;
    if (request->is_busy) {
        (void)scheduler_submit(&request->executable->workers, &request->work);
        if (request->execution.is_cancelled) {
            scheduler_expedite(&request->executable->workers, &request->work);
        }
    }
}

static void work(task *self)
{
    tenon_infer_request *request = (tenon_infer_request *)self;
    run_and_lock(request);
    if (request->wants_callback && request->callback != NULL) {
        call_back(request);
    }
    pthread_cond_broadcast(&request->has_changed);
    if (request->is_orphan && is_idle(request)) {
        close_and_unlock(request);
    } else {
        pthread_mutex_unlock(&request->lock);
    }
}

static random_state new_random_state(tenon_executable_network *executable)
{
    const uint64_t *seed = &executable->engine->services.options.seed;
    return random_fork(random_start(*seed != NO_SEED ? seed : NULL), executable->requests_made++);
}

static tenon_status create_tensors(tenon_infer_request *made, tenon_executable_network *executable)
{
    const model_setup *setup = &executable->network->setup;
    const tensor_home home = {executable->devices, executable->engine->tensor_home};
    request_state *state = &made->execution.state;
    tenon_status status = request_state_create(state, setup, executable->engine, home);
    if (status == TENON_OK) {
        status = bindings_create(&made->ports, setup, home);
    }
    if (status != TENON_OK) {
        request_state_destroy(state);
    }
    return status;
}

tenon_status tenon_executable_network_create_request(tenon_executable_network *executable,
                                                     tenon_infer_request **request)
{
    REQUIRE_ARGUMENTS(request, executable);
    TRY(process_check());
    tenon_infer_request *made = malloc(sizeof *made);
    if (made == NULL) {
        return FAIL_OUT_OF_MEMORY();
    }
    *made = (tenon_infer_request){.work.run = work,
                                  .execution.cache = &executable->cache,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .has_changed = PTHREAD_COND_INITIALIZER,
                                  .references = 1};
    tenon_status status = create_tensors(made, executable);
    if (status != TENON_OK) {
        free(made);
        return status;
    }
    made->execution.random = new_random_state(executable);
    executable->engine->request_count++;
    made->executable = tenon_executable_network_retain(executable);
    *request = made;
    return TENON_OK;
}

/* A forked child may have inherited the lock from a thread that it lacks. */
static tenon_status lock(tenon_infer_request *request, const char *function)
{
    if (request == NULL) {
        return FAIL(TENON_BAD_ARGUMENT, "%s: the request is NULL", function);
    }
    TRY(process_check_fork());
    pthread_mutex_lock(&request->lock);
    return TENON_OK;
}

static tenon_status unlock(tenon_infer_request *request, tenon_status status)
{
    pthread_mutex_unlock(&request->lock);
    return status;
}

static tenon_status check_not_busy(const tenon_infer_request *request)
{
    return request->is_busy ? FAIL(TENON_BUSY, "the request's inference has not ended") : TENON_OK;
}

static tenon_status lock_unless_busy(tenon_infer_request *request, const char *function)
{
    TRY(lock(request, function));
    return request->is_busy ? unlock(request, check_not_busy(request)) : TENON_OK;
}

static tenon_status check_results(const tenon_infer_request *request)
{
    if (!request->has_results) {
        return FAIL(TENON_BAD_ARGUMENT, "there are no results until an inference has succeeded");
    }
    return TENON_OK;
}

tenon_status tenon_infer_request_get_input(tenon_infer_request *request, size_t index,
                                           tenon_tensor **tensor)
{
    REQUIRE_ARGUMENTS(tensor, request);
    TRY(lock_unless_busy(request, __func__));
    return unlock(request, bindings_get_input(&request->ports, index, tensor));
}

tenon_status tenon_infer_request_get_output(tenon_infer_request *request, size_t index,
                                            tenon_tensor **tensor)
{
    REQUIRE_ARGUMENTS(tensor, request);
    TRY(lock_unless_busy(request, __func__));
    tenon_status status = check_results(request);
    if (status == TENON_OK) {
        status = bindings_get_output(&request->ports, index, tensor);
    }
    return unlock(request, status);
}

tenon_status tenon_infer_request_get_input_by_name(tenon_infer_request *request, const char *name,
                                                   tenon_tensor **tensor)
{
    REQUIRE_ARGUMENTS(tensor, request && name);
    size_t index;
    TRY(tenon_network_find_input(request->executable->network, name, &index));
    return tenon_infer_request_get_input(request, index, tensor);
}

tenon_status tenon_infer_request_get_output_by_name(tenon_infer_request *request, const char *name,
                                                    tenon_tensor **tensor)
{
    REQUIRE_ARGUMENTS(tensor, request && name);
    size_t index;
    TRY(tenon_network_find_output(request->executable->network, name, &index));
    return tenon_infer_request_get_output(request, index, tensor);
}

/* The old tensor is released without the lock, since that may call the application. */
static tenon_status bind_and_unlock(tenon_infer_request *request, bool is_output, size_t index,
                                    tenon_tensor *tensor)
{
    tenon_tensor_retain(tensor);
    tenon_status status = bindings_exchange(&request->ports, is_output, index, &tensor);
    pthread_mutex_unlock(&request->lock);
    tenon_tensor_release(tensor);
    return status;
}

tenon_status tenon_infer_request_bind_input(tenon_infer_request *request, size_t index,
                                            tenon_tensor *tensor)
{
    TRY(lock_unless_busy(request, __func__));
    return bind_and_unlock(request, false, index, tensor);
}

tenon_status tenon_infer_request_bind_output(tenon_infer_request *request, size_t index,
                                             tenon_tensor *tensor)
{
    TRY(lock_unless_busy(request, __func__));
    return bind_and_unlock(request, true, index, tensor);
}

tenon_status tenon_infer_request_reset_state(tenon_infer_request *request)
{
    TRY(lock_unless_busy(request, __func__));
    request_state_reset(&request->execution.state);
    return unlock(request, TENON_OK);
}

tenon_status tenon_infer_request_read_state(tenon_infer_request *request, size_t index,
                                            tenon_tensor **tensor)
{
    REQUIRE_ARGUMENTS(tensor, request);
    TRY(lock_unless_busy(request, __func__));
    return unlock(request, request_state_read(&request->execution.state, index, tensor));
}

tenon_status tenon_infer_request_write_state(tenon_infer_request *request, size_t index,
                                             const tenon_tensor *tensor)
{
    TRY(lock_unless_busy(request, __func__));
    return unlock(request, request_state_write(&request->execution.state, index, tensor));
}

tenon_status tenon_infer_request_set_callback(tenon_infer_request *request,
                                              tenon_infer_callback callback, void *user_data)
{
    TRY(lock_unless_busy(request, __func__));
    request->callback = callback;
    request->user_data = user_data;
    return unlock(request, TENON_OK);
}

tenon_status tenon_infer_request_get_timings(tenon_infer_request *request,
                                             const tenon_timing *const **timings, size_t *count)
{
    REQUIRE_ARGUMENTS(timings, request && count);
    *count = 0;
    TRY(lock_unless_busy(request, __func__));
    const timing_list *list = &request->execution.timings;
    tenon_status status = list->is_out_of_memory ? FAIL_OUT_OF_MEMORY() : check_results(request);
    if (!request->executable->engine->settings.profiling) {
        status = FAIL(TENON_BAD_ARGUMENT, "timings need the option profiling=on");
    }
    if (status == TENON_OK) {
        *timings = (const tenon_timing *const *)list->items;
        *count = list->count;
    }
    return unlock(request, status);
}

static tenon_status begin(tenon_infer_request *request, bool wants_callback)
{
    TRY(check_not_busy(request));
    if (request->is_closing) {
        return FAIL(TENON_CANCELLED, "the request has been released");
    }
    TRY(process_check());
    process_watch();
    request->has_results = false;
    TRY(bindings_pin(&request->ports));
    request->execution.is_cancelled = false;
    request->wants_callback = wants_callback;
    request->is_busy = true;
    return TENON_OK;
}

static tenon_status enqueue(tenon_infer_request *request)
{
    tenon_status status = scheduler_submit(&request->executable->workers, &request->work);
    if (status != TENON_OK) {
        bindings_unpin(&request->ports);
        request->is_busy = false;
    }
    return status;
}

tenon_status tenon_infer_request_start(tenon_infer_request *request)
{
    TRY(lock(request, __func__));
    tenon_status status = begin(request, true);
    return unlock(request, status != TENON_OK || request->in_callback ? status : enqueue(request));
}

static tenon_status infer(tenon_infer_request *request)
{
    while (request->in_callback && !request->is_busy && !is_own_callback(request)) {
        await_change(request, NO_DEADLINE);
    }
    TRY(begin(request, false));
    tenon_executable_network *executable = request->executable;
    if (executable->engine->settings.needs_own_threads &&
        !scheduler_is_current(&executable->workers)) {
        TRY(enqueue(request));
        while (request->is_busy) {
            await_change(request, NO_DEADLINE);
        }
    } else {
        pthread_mutex_unlock(&request->lock);
        run_and_lock(request);
        pthread_cond_broadcast(&request->has_changed);
    }
    return error_restore(&request->outcome);
}

tenon_status tenon_infer_request_infer(tenon_infer_request *request)
{
    TRY(lock(request, __func__));
    return unlock(request, infer(request));
}

static tenon_status wait_until(tenon_infer_request *request, deadline end)
{
    if (is_own_callback(request)) {
        return request->is_busy ? FAIL(TENON_BUSY, "a callback cannot wait for what it started")
                                : error_restore(&request->outcome);
    }
    while (!is_idle(request)) {
        if (!await_change(request, end) && !is_idle(request)) {
            return FAIL(TENON_TIMED_OUT, "the inference has not ended in time, and goes on");
        }
    }
    return error_restore(&request->outcome);
}

tenon_status tenon_infer_request_wait(tenon_infer_request *request, int64_t timeout_milliseconds)
{
    TRY(lock(request, __func__));
    return unlock(request, wait_until(request, deadline_after(timeout_milliseconds)));
}

tenon_status tenon_infer_request_cancel(tenon_infer_request *request)
{
    TRY(lock(request, __func__));
    request->execution.is_cancelled = true;
    scheduler_expedite(&request->executable->workers, &request->work);
    return unlock(request, TENON_OK);
}

tenon_infer_request *tenon_infer_request_retain(tenon_infer_request *request)
{
    if (request != NULL && lock(request, __func__) == TENON_OK) {
        request->references++;
        pthread_mutex_unlock(&request->lock);
    }
    return request;
}

void tenon_infer_request_release(tenon_infer_request *request)
{
    if (request == NULL || lock(request, __func__) != TENON_OK) {
        return;
    }
    if (--request->references > 0 || request->is_closing) {
        pthread_mutex_unlock(&request->lock);
        return;
    }
    request->is_closing = true;
    if (is_own_callback(request)) {
        request->is_orphan = true;
        pthread_mutex_unlock(&request->lock);
        return;
    }
    while (!is_idle(request)) {
        await_change(request, NO_DEADLINE);
    }
    close_and_unlock(request);
}
