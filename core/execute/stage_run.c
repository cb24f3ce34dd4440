#include "core/execute/stage_run.h"

#include "core/base/bounds.h"
#include "core/program/run.h"
#include "core/tensor/slices.h"

#define LARGEST_FETCHED_STATE (16 * 1024)

/* Any operand's elements may decide what a stage computes, so lowering gets host copies of those on
 * a device. A large state is left out, since it may be a cache of many megabytes. */
static tenon_status fetch_operands(request_execution *execution, const cached_stage *start,
                                   size_t first, size_t count)
{
    const model_setup *setup = execution->cache->setup;
    for (size_t index = 0; index < count; index++) {
        const tenon_tensor *tensor = execution->stack.live.items[first + index];
        bool is_state = start == &execution->cache->first_stage && index < setup->input_count &&
                        setup->inputs[index].is_hidden;
        if (tensor->data == NULL && (!is_state || tensor->bytes <= LARGEST_FETCHED_STATE)) {
            tenon_tensor *copy;
            TRY(tensor_stack_push_new(&execution->stack, tensor->type, &tensor->shape, &copy));
            TRY(tensor_assign(copy, tensor));
            execution->operands[index].data = copy->data;
        }
    }
    return TENON_OK;
}

tenon_status stage_run_acquire(request_execution *execution, cached_stage *start, size_t first,
                               cache_entry **acquired)
{
    TRY(host_check_cancellation(&execution->is_cancelled));
    size_t count = execution->stack.live.count - first;
    TRY(execution_make_room(execution, count));
    for (size_t index = 0; index < count; index++) {
        const tenon_tensor *tensor = execution->stack.live.items[first + index];
        execution->operands[index] =
            (operand){tensor->type, tensor->shape, tensor->data, tensor->half_type};
    }
    *acquired = shape_cache_find(execution->cache, start, count, execution->operands);
    if (*acquired != NULL) {
        return TENON_OK;
    }
    TRY(fetch_operands(execution, start, first, count));
    TRY(shape_cache_acquire(execution->cache, start, count, execution->operands, acquired));
    tensor_stack_cut(&execution->stack, first + count);
    return TENON_OK;
}

/* A stage that is running, at one piece of its batch. */
typedef struct piece_run {
    request_execution *execution;
    const stage_variant *variant;
    size_t first_operand; /* these two are positions on the stack */
    size_t first_result;
    int64_t first_row;
} piece_run;

/* The part of a tensor that belongs to the piece. */
typedef struct piece_view {
    tenon_tensor *whole;
    size_t axis; /* NO_BATCH_AXIS if the part is the whole tensor */
    int64_t start;
    tenon_shape shape;
} piece_view;

static piece_view view_of(const piece_run *job, size_t position, const size_t *axes, size_t index)
{
    const batched_stage *batched = &job->variant->batched;
    tenon_tensor *whole = job->execution->stack.live.items[position + index];
    piece_view view = {whole, NO_BATCH_AXIS, 0, whole->shape};
    if (batched->piece != batched->rows && axes[index] != NO_BATCH_AXIS && whole->bytes > 0) {
        int64_t unit = whole->shape.dimensions[axes[index]] / batched->rows;
        view.axis = axes[index];
        view.start = unit * job->first_row;
        view.shape.dimensions[view.axis] = unit * batched->piece;
    }
    return view;
}

static piece_view view_of_result(const piece_run *job, size_t index)
{
    return view_of(job, job->first_result, job->variant->batched.axes.outputs, index);
}

/* A part that is not contiguous in memory is copied through a tensor of its own. */
static bool is_scattered(const piece_view *view)
{
    return view->axis != NO_BATCH_AXIS && tenon_shape_product(&view->shape, 0, view->axis) > 1;
}

static tenon_status locate(const piece_run *job, const piece_view *view, bool is_input,
                           tenon_run_tensor *port)
{
    tenon_tensor *tensor = view->whole;
    size_t offset = 0;
    if (is_scattered(view)) {
        TRY(tensor_stack_push_new(&job->execution->stack, tensor->type, &view->shape, &tensor));
        if (is_input) {
            TRY(slice_read(view->whole, view->axis, view->start, tensor));
        }
    } else if (view->axis != NO_BATCH_AXIS) {
        offset = tensor->bytes / (size_t)tensor->shape.dimensions[view->axis] * (size_t)view->start;
    }
    bool is_at_home = tensor->home.offers == job->execution->cache->engine->tensor_home;
    *port = place_to_run_tensor(tensor_place(tensor, offset, 0));
    port->handle = is_at_home ? tensor->handle : NULL;
    return TENON_OK;
}

static tenon_status locate_inputs(const piece_run *job)
{
    const publication *published = &job->variant->program.published;
    for (size_t port = 0; port < published->graph.input_count; port++) {
        piece_view view = view_of(job, job->first_operand, job->variant->batched.axes.inputs,
                                  published->input_sources[port]);
        TRY(locate(job, &view, true, &job->execution->ports[port]));
    }
    return TENON_OK;
}

static tenon_status locate_results(const piece_run *job)
{
    const publication *published = &job->variant->program.published;
    for (size_t index = 0; index < published->result_count; index++) {
        const published_result *result = &published->results[index];
        piece_view view = view_of_result(job, index);
        tenon_run_tensor place;
        TRY(locate(job, &view, false, &place));
        TRY(program_bind_result(result, &place,
                                job->execution->ports + published->graph.input_count));
    }
    return TENON_OK;
}

static random_state random_state_of(const piece_run *job)
{
    const request_execution *execution = job->execution;
    random_state random = random_fork(execution->random, execution->inference_count);
    random.first_row = job->first_row;
    random.rows = job->variant->batched.rows;
    return random_fork(random, execution->stage_count);
}

static tenon_status run_piece(const piece_run *job)
{
    request_execution *execution = job->execution;
    device_engine *engine = execution->cache->engine;
    const device_program *program = &job->variant->program;
    size_t first_spare = execution->stack.live.count;
    TRY(locate_inputs(job));
    size_t staged = execution->stack.live.count;
    TRY(locate_results(job));

    const host_run run = {
        {sizeof(tenon_run), execution->port_pointers,
         execution->port_pointers + program->published.graph.input_count},
        &execution->is_cancelled,
        engine->settings.profiling ? &execution->timings : NULL,
        random_state_of(job),
        &execution->note,
    };
    TRY(program_run(program, engine, &run));

    for (size_t index = 0; staged < execution->stack.live.count; index++) {
        piece_view view = view_of_result(job, index);
        if (is_scattered(&view)) {
            TRY(slice_write(view.whole, view.axis, view.start,
                            execution->stack.live.items[staged++]));
        }
    }
    tensor_stack_cut(&execution->stack, first_spare);
    return TENON_OK;
}

tenon_status stage_run(request_execution *execution, const stage_variant *variant, size_t first,
                       bool is_last)
{
    const batched_stage *batched = &variant->batched;
    const publication *published = &variant->program.published;
    piece_run job = {execution, variant, first, execution->stack.live.count};
    TRY(execution_make_room(execution,
                            published->graph.input_count + published->graph.output_count + 1));
    for (size_t index = 0; index < published->result_count; index++) {
        tenon_shape shape =
            batched_stage_whole_output(batched, index, &published->results[index].shape);
        TRY(execution_push_result(execution, is_last, index, published->results[index].type,
                                  &shape));
        execution->stack.live.items[job.first_result + index]->half_type =
            batched->stage.half_types[index];
    }

    size_t first_timing = execution->timings.cursor;
    TRY(run_piece(&job));
    while (job.first_row + batched->piece < batched->rows) {
        job.first_row =
            (int64_t)smaller_of(job.first_row + batched->piece, batched->rows - batched->piece);
        execution->timings.cursor = first_timing;
        TRY(run_piece(&job));
    }
    /* A stage that asks is run again with the answers, and must then draw the same numbers. */
    execution->stage_count += batched->stage.end != STAGE_ASKS;
    return TENON_OK;
}
