#include "core/program/memory_need.h"

#include "core/base/bounds.h"
#include "core/base/shape.h"

static bool keeps_state_on_host(const device_engine *engine)
{
    const device *holder = engine_tensor_holder(engine)->target;
    return !device_has_buffers(holder) || holder->description.uses_host_memory;
}

memory_need memory_need_of(const device_engine *engine, const tenon_memory_estimate *estimate,
                           uint64_t request_bytes, uint64_t reading_bytes)
{
    uint64_t working = saturated_product(estimate->working_bytes, engine->settings.streams);
    uint64_t tensors = saturated_sum(estimate->weights_bytes, working);
    uint64_t shared = engine->target->description.uses_host_memory
                          ? tensors
                          : smaller_of(estimate->shared_bytes, tensors);
    /* The buffer for reading weights is gone before the working memory and the requests come. */
    uint64_t shared_weights = smaller_of(shared, estimate->weights_bytes);
    uint64_t running = saturated_sum(request_bytes, shared - shared_weights);
    uint64_t on_host = saturated_sum(saturated_sum(estimate->host_bytes, shared_weights),
                                     larger_of(running, reading_bytes));
    memory_need need = {.device_bytes = saturated_sum(tensors, estimate->program_bytes),
                        .request_bytes = request_bytes,
                        .host_bytes = saturated_sum(on_host, estimate->program_bytes),
                        .shared_bytes = shared,
                        .largest_buffer_bytes = estimate->largest_buffer_bytes,
                        .is_state_on_host = keeps_state_on_host(engine)};
    memory_need_raise_state(&need, ledger_state_bytes(&engine->account));
    return need;
}

void memory_need_raise_state(memory_need *need, uint64_t bytes)
{
    uint64_t more = saturated_difference(bytes, need->state_bytes);
    need->state_bytes += more;
    need->device_bytes = saturated_sum(need->device_bytes, more);
    if (need->is_state_on_host) {
        need->host_bytes = saturated_sum(need->host_bytes, more);
        need->shared_bytes = saturated_sum(need->shared_bytes, more);
    }
}

uint64_t memory_need_limit(const device_engine *engine)
{
    return ledger_limit(&engine->account);
}

uint64_t memory_need_planned_limit(const device_engine *engine)
{
    uint64_t own = memory_need_limit(engine);
    if (engine->first_child == NULL) {
        return own;
    }
    uint64_t on_host = 0;
    uint64_t elsewhere = 0;
    for (const device_engine *child = engine->first_child; child != NULL;
         child = child->next_sibling) {
        uint64_t *sum = child->target->description.uses_host_memory ? &on_host : &elsewhere;
        *sum = saturated_sum(*sum, child->is_unused ? 0 : memory_need_planned_limit(child));
    }
    on_host = smaller_of(on_host, engine->target->host_memory_bytes);
    return smaller_of(own, saturated_sum(on_host, elsewhere));
}

bool memory_need_has_room(device_engine *engine, uint64_t more_bytes)
{
    memory_count held = ledger_held(&engine->target->ledger, &engine->account);
    return saturated_sum(memory_total(held), more_bytes) <= memory_need_limit(engine);
}

static tenon_status check_limits(const device_engine *engine, const memory_need *need)
{
    const device *target = engine->target;
    uint64_t limit = engine->services.options.memory_limit;
    memory_room room = ledger_room(&engine->account);
    if (need->device_bytes > limit) {
        return FAIL(TENON_OUT_OF_MEMORY, "the network needs %s on %s, and memory_limit is %s",
                    bytes_text(need->device_bytes).text, target->name, bytes_text(limit).text);
    }
    if (need->device_bytes > saturated_difference(room.limit, room.others_bytes)) {
        error_set("the network needs %s on %s, and %s %s", bytes_text(need->device_bytes).text,
                  target->name, room.is_chosen ? "device_memory_limit is" : "the device has",
                  bytes_text(room.limit).text);
        if (room.others_bytes > 0) {
            error_append(", of which other networks and tensors have %s",
                         bytes_text(room.others_bytes).text);
        }
        return TENON_OUT_OF_MEMORY;
    }
    uint64_t buffer = need->largest_buffer_bytes;
    if (buffer > target->description.largest_buffer_bytes) {
        return FAIL(TENON_OUT_OF_MEMORY,
                    "the network needs one buffer of %s, and the largest that %s has is %s",
                    bytes_text(buffer).text, target->name,
                    bytes_text(target->description.largest_buffer_bytes).text);
    }
    uint64_t request_limit = engine->services.options.request_limit;
    if (need->request_bytes > request_limit) {
        return FAIL(TENON_OUT_OF_MEMORY, "the request's tensors need %s, and request_limit is %s",
                    bytes_text(need->request_bytes).text, bytes_text(request_limit).text);
    }
    if (need->host_bytes > target->host_memory_bytes) {
        return FAIL(TENON_OUT_OF_MEMORY,
                    "the network and one request need %s of host memory, and the host has %s",
                    bytes_text(need->host_bytes).text, bytes_text(target->host_memory_bytes).text);
    }
    return TENON_OK;
}

tenon_status memory_need_check(const device_engine *engine, const memory_need *need)
{
    tenon_status status = check_limits(engine, need);
    if (status != TENON_OK && need->state_bytes > 0) {
        error_append("; state takes %s at its capacity", bytes_text(need->state_bytes).text);
    }
    return status;
}
