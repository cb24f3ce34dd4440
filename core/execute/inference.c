#include "core/execute/inference.h"

#include "core/base/process.h"
#include "core/execute/in_place_run.h"
#include "core/execute/interpreter.h"
#include "core/execute/stage_run.h"
#include "core/tensor/slices.h"

static tenon_status push_row(request_execution *execution, int64_t rows, int64_t row)
{
    const model_setup *setup = execution->cache->setup;
    for (size_t index = 0; index < setup->input_count; index++) {
        tenon_tensor *whole = execution->stack.live.items[index];
        size_t axis = setup->inputs[index].batch_axis;
        if (axis >= whole->shape.rank || whole->shape.dimensions[axis] != rows) {
            TRY(tensor_stack_push(&execution->stack, whole));
            continue;
        }
        tenon_shape shape = whole->shape;
        shape.dimensions[axis] = 1;
        tenon_tensor *part;
        TRY(tensor_stack_push_new(&execution->stack, whole->type, &shape, &part));
        TRY(slice_read(whole, axis, row, part));
    }
    return TENON_OK;
}

static tenon_shape as_list(const tenon_tensor *part)
{
    return part->shape.rank == 0 ? SHAPE(1) : part->shape;
}

/* Rows may give different lengths along the batch axis, as lists of detections do. */
static tenon_status join_rows(request_execution *execution, int64_t rows, size_t index)
{
    const model_setup *setup = execution->cache->setup;
    const char *name = setup->outputs[index].facts.name;
    size_t axis = setup->outputs[index].batch_axis;
    size_t first = setup->input_count + index;
    const tenon_tensor *leader = execution->stack.live.items[first];
    tenon_shape whole = as_list(leader);
    if (axis >= whole.rank) {
        return FAIL(TENON_BAD_MODEL, "output '%s' has no axis %zu for the batch", name, axis);
    }
    for (int64_t row = 1; row < rows; row++) {
        const tenon_tensor *part = execution->stack.live.items[first + row * setup->output_count];
        tenon_shape shape = as_list(part);
        int64_t length = shape.dimensions[axis];
        shape.dimensions[axis] = whole.dimensions[axis];
        if (part->type != leader->type || !tenon_shape_equal(&shape, &whole)) {
            return FAIL(TENON_UNSUPPORTED,
                        "output '%s' is %s for one row and %s for another, so they make no batch",
                        name, shape_text(&leader->shape).text, shape_text(&part->shape).text);
        }
        whole.dimensions[axis] += length;
    }
    TRY(execution_push_result(execution, true, index, leader->type, &whole));
    int64_t start = 0;
    for (int64_t row = 0; row < rows; row++) {
        const tenon_tensor *part = execution->stack.live.items[first + row * setup->output_count];
        TRY(slice_write(execution->outputs[index], axis, start, part));
        start += as_list(part).dimensions[axis];
    }
    return TENON_OK;
}

static tenon_status run_row_by_row(request_execution *execution, int64_t rows)
{
    if (rows == 0) {
        return FAIL(
            TENON_UNSUPPORTED,
            "the batch is empty, so its outputs have no shapes: the network runs one row "
            "at a time, since its shapes depend on data or its rows may not be independent");
    }
    for (int64_t row = 0; row < rows; row++) {
        size_t first = execution->stack.live.count;
        execution->timings.cursor = 0;
        TRY(push_row(execution, rows, row));
        TRY(interpreter_run(execution, &execution->cache->first_stage, first, NULL, false));
    }
    for (size_t index = 0; index < execution->cache->setup->output_count; index++) {
        TRY(join_rows(execution, rows, index));
    }
    return TENON_OK;
}

static tenon_status run_stages(request_execution *execution, tenon_tensor *const *inputs)
{
    TRY(execution_push_inputs(execution, inputs));
    size_t first = execution->stack.live.count;
    TRY(execution_push_inputs(execution, inputs));
    cache_entry *held;
    TRY(stage_run_acquire(execution, &execution->cache->first_stage, first, &held));
    if (!held->variant->batched.is_row_by_row) {
        return interpreter_run(execution, &execution->cache->first_stage, first, held, true);
    }
    int64_t rows = held->variant->batched.rows;
    shape_cache_release(execution->cache, held);
    tensor_stack_cut(&execution->stack, first);
    return run_row_by_row(execution, rows);
}

static tenon_status infer(request_execution *execution, tenon_tensor **inputs,
                          tenon_tensor **outputs)
{
    TRY(request_state_begin(&execution->state, inputs));
    bool is_settled;
    tenon_status status = in_place_run(execution, inputs, outputs, &is_settled);
    if (is_settled) {
        return status;
    }
    tensor_stack_cut(&execution->stack, 0);
    timings_clear(&execution->timings);
    TRY(request_state_attach(&execution->state, inputs, outputs));
    return run_stages(execution, inputs);
}

tenon_status inference_run(request_execution *execution, tenon_tensor **inputs,
                           tenon_tensor **outputs)
{
    TRY(process_enter());
    execution->outputs = outputs;
    timings_clear(&execution->timings);
    tenon_status status = infer(execution, inputs, outputs);
    if (status == TENON_OK) {
        request_state_commit(&execution->state);
    }
    execution->inference_count++;
    execution->stage_count = 0;
    execution->note = 0;
    execution_drop_tensors(execution);
    process_leave();
    return status;
}
