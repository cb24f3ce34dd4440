#include "core/program/run.h"

#include "core/program/staging.h"

#include <time.h>

static tenon_status prepare(const device_program *program, device_engine *engine,
                            engine_stream *stream)
{
    TRY(engine_grow_exchange(engine, stream, program->exchange_bytes));
    for (size_t index = 0; index < program->segments.count; index++) {
        TRY(prepare(&program->segment_programs[index], engine, stream));
    }
    if (program->serial == 0 || stream->prepared == program->serial) {
        return TENON_OK;
    }
    if (!stream->has_context) {
        TRY(host_relay(&engine->services, engine->plugin->create_context(
                                              engine->model, stream->index, &stream->context)));
        stream->has_context = true;
    }
    stream->prepared = 0;
    TRY(host_relay(&engine->services, engine->plugin->prepare(stream->context, program->handle)));
    stream->prepared = program->serial;
    return TENON_OK;
}

/* The streams go back in the order that keeps the first of them in front. */
tenon_status program_prepare_all(const device_program *program, device_engine *engine)
{
    stream_pool *pool = &engine->streams;
    for (size_t index = 0; index < pool->count; index++) {
        streams_take(pool, NULL);
    }
    tenon_status status = TENON_OK;
    for (size_t index = 0; status == TENON_OK && index < pool->count; index++) {
        status = prepare(program, engine, &pool->items[index]);
    }
    for (size_t index = pool->count; index-- > 0;) {
        streams_return(pool, &pool->items[index]);
    }
    return status;
}

/* The times of a scan's steps add up in one entry for each kernel. */
static tenon_status run_steps(const device_program *program, device_engine *engine,
                              engine_stream *stream, segment_step step, host_run run)
{
    size_t first_timing = run.timings != NULL ? run.timings->cursor : 0;
    const random_state random = run.random;
    for (; step.taken < step.segment->steps; step.taken++) {
        if (run.timings != NULL) {
            run.timings->cursor = first_timing;
        }
        run.random = random_fork(random, (uint64_t)step.taken);
        run.run = segment_bind_ports(&step, &program->published);
        TRY(program_run_on(program, engine, stream, &run));
    }
    return TENON_OK;
}

static uint64_t nanoseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static tenon_status run_on_host(const device_program *whole, const segment_step *step,
                                const host_run *run)
{
    TRY(host_check_cancellation(run->is_cancelled));
    uint64_t start = nanoseconds_now();
    TRY(segment_run_on_host(step, &run->random));
    if (run->timings != NULL) {
        const tenon_node *node = whole->published.graph.nodes[step->segment->first_node];
        const custom_node *custom = step->segment->custom;
        const tenon_step_time time = {sizeof time, node, custom != NULL ? custom->type : "philox",
                                      nanoseconds_now() - start};
        timings_add(run->timings, &time);
    }
    return TENON_OK;
}

/* The program's own values lie at the end of its exchange, behind those of its segments. */
static tenon_status run_segments(const device_program *whole, device_engine *engine,
                                 engine_stream *stream, const host_run *run)
{
    const segment_list *list = &whole->segments;
    TRY(engine_grow_exchange(engine, stream, whole->exchange_bytes));
    size_t offset = whole->exchange_bytes - list->exchange_bytes;
    char *exchange = stream->exchange + offset;
    for (size_t index = 0; index < list->count; index++) {
        const segment_step first = {list, &list->items[index], &run->run, stream->index, exchange};
        TRY(segment_runs_on_host(first.segment)
                ? run_on_host(whole, &first, run)
                : run_steps(&whole->segment_programs[index], engine, stream, first, *run));
    }
    return TENON_OK;
}

static tenon_status run_on_plugin(const device_program *program, device_engine *engine,
                                  engine_stream *stream, const host_run *run)
{
    TRY(prepare(program, engine, stream));
    tenon_status status = engine->plugin->run(stream->context, program->handle, &run->run);
    return host_relay(&engine->services, status);
}

tenon_status program_bind_result(const published_result *result, const tenon_run_tensor *tensor,
                                 tenon_run_tensor *outputs)
{
    if (result->constant == NULL) {
        outputs[result->port] = *tensor;
        return TENON_OK;
    }
    size_t elements = (size_t)tenon_shape_elements(&result->shape);
    return place_copy(place_of_run_tensor(tensor), place_on_host(result->constant),
                      elements * tenon_element(result->type)->bytes);
}

tenon_status program_run_on(const device_program *program, device_engine *engine,
                            engine_stream *stream, const host_run *run)
{
    TRY(host_check_cancellation(run->is_cancelled));
    bool has_segments = program->segments.count > 0;
    if (!has_segments && program->serial == 0) {
        return TENON_OK;
    }
    host_run staged = *run;
    TRY(staging_begin(program, engine, stream, &run->run, &staged.run));
    TRY(has_segments ? run_segments(program, engine, stream, &staged)
                     : run_on_plugin(program, engine, stream, &staged));
    return staging_finish(program, engine, stream, &run->run, &staged.run);
}

tenon_status program_run(const device_program *program, device_engine *engine, const host_run *run)
{
    engine_stream *stream = streams_take(&engine->streams, run->is_cancelled);
    if (stream == NULL) {
        return host_cancelled();
    }
    tenon_status status = program_run_on(program, engine, stream, run);
    streams_return(&engine->streams, stream);
    return status;
}
