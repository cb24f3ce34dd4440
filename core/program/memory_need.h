/* The memory that an estimate comes to on an engine, and the limits that it is held against. */
#ifndef TENON_CORE_PROGRAM_MEMORY_NEED_H
#define TENON_CORE_PROGRAM_MEMORY_NEED_H

#include "core/engine/engine.h"

typedef struct memory_need {
    uint64_t device_bytes;  /* the weights, program, streams and state, which the limits bound */
    uint64_t request_bytes; /* the operands and results of the whole batch */
    uint64_t host_bytes;    /* all host memory: one request's, and the device's if that is such */
    uint64_t shared_bytes;  /* the host memory among the weights, the streams and the state */
    uint64_t largest_buffer_bytes;
    uint64_t state_bytes; /* of all requests, and of one at least */
    bool is_state_on_host;
} memory_need;

/* `reading_bytes` is the host memory that reading a constant takes. */
memory_need memory_need_of(const device_engine *engine, const tenon_memory_estimate *estimate,
                           uint64_t request_bytes, uint64_t reading_bytes);

/* Raises the need's state to `bytes`, unless it is that large already. */
void memory_need_raise_state(memory_need *need, uint64_t bytes);

/* Fails with TENON_OUT_OF_MEMORY if the need is past a limit, which the message names. */
tenon_status memory_need_check(const device_engine *engine, const memory_need *need);

/* Returns the tightest limit on a need's device_bytes. */
uint64_t memory_need_limit(const device_engine *engine);

/* Returns that limit, or the sum of the limits of the children that a virtual device uses, if that
 * is less. The children that use host memory have only that one memory between them. */
uint64_t memory_need_planned_limit(const device_engine *engine);

/* Returns whether the engine stays within that limit if it takes so much more than it holds. */
bool memory_need_has_room(device_engine *engine, uint64_t more_bytes);

#endif
