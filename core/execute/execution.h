/* What one request holds while it runs: the tensors that pass between stages, and the memory that
 * the next inference will use again. One thread at a time uses it. */
#ifndef TENON_CORE_EXECUTE_EXECUTION_H
#define TENON_CORE_EXECUTE_EXECUTION_H

#include "core/compile/shape_cache.h"
#include "core/execute/request_state.h"
#include "core/tensor/stack.h"

/* An execution is ready when it is zeroed, `cache` is set and `state` is created. */
typedef struct request_execution {
    shape_cache *cache;
    atomic_bool is_cancelled;
    timing_list timings;
    request_state state;

    random_state random; /* the request's own, from which each inference and stage forks */
    uint64_t inference_count;
    uint64_t stage_count; /* the stages that this inference has finished */
    size_t note;          /* a virtual device's, from one run of this inference to the next */

    tensor_stack stack;           /* the operands and results of the stages that are under way */
    tenon_tensor **slots;         /* by source id: the values that later stages read */
    tenon_tensor *const *outputs; /* the request's own, which the last stage writes */
    uint64_t reported_bytes;      /* this request's part of the engine's intermediate_bytes */

    size_t capacity; /* of each of the next three arrays, which serve one stage at a time */
    operand *operands;
    tenon_run_tensor *ports;
    const tenon_run_tensor **port_pointers;
} request_execution;

/* Makes the three arrays hold at least this many entries. They may lose what they held. */
tenon_status execution_make_room(request_execution *execution, size_t count);

/* Pushes each of the model's inputs. They lie at the bottom of the stack throughout an inference.
 */
tenon_status execution_push_inputs(request_execution *execution, tenon_tensor *const *inputs);

/* Pushes a tensor for a stage's result. For the last stage, that is the request's output `index`.
 */
tenon_status execution_push_result(request_execution *execution, bool is_last, size_t index,
                                   tenon_element_type type, const tenon_shape *shape);

/* Puts a tensor in a value's slot, which retains it. It does nothing for TENON_NO_VALUE. */
void execution_bind(request_execution *execution, tenon_value_id id, tenon_tensor *tensor);

/* Reads the tensor in a slot, which must have one element. */
tenon_status execution_read_integer(const request_execution *execution, tenon_value_id id,
                                    int64_t *number);

/* Empties the stack and the slots, at the end of an inference. */
void execution_drop_tensors(request_execution *execution);

void execution_destroy(request_execution *execution);

#endif
