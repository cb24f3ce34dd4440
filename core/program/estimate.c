#include "core/program/estimate.h"

#include "core/base/bounds.h"
#include "core/program/staging.h"

#include <string.h>

#define MAX_DECLINES_NAMED 8

static tenon_status refuse_declined(const device_program *program, device_engine *engine)
{
    tenon_properties list = {0};
    tenon_properties *declined;
    program_list_declined(program, engine, &list);
    TRY(properties_finish(&list, TENON_OK, &declined));
    size_t count = tenon_properties_count(declined);
    error_set("device %s cannot run", engine->target->name);
    for (size_t index = 0; index < smaller_of(count, MAX_DECLINES_NAMED); index++) {
        error_append("%s node '%s' (%s)", index > 0 ? "," : "",
                     tenon_properties_key(declined, index),
                     tenon_properties_value(declined, index));
    }
    if (count > MAX_DECLINES_NAMED) {
        error_append(", and %zu more", count - MAX_DECLINES_NAMED);
    }
    tenon_properties_release(declined);
    return TENON_UNSUPPORTED;
}

/* Gives the segment's nodes their figures in the whole graph. A scan's node stands for its body. */
static void describe_segment(device_program *whole, size_t position)
{
    const segment *current = &whole->segments.items[position];
    const device_program *program = &whole->segment_programs[position];
    for (size_t index = 0; index < current->node_count; index++) {
        uint64_t live = current->is_scan || segment_runs_on_host(current)
                            ? program->estimate.working_bytes
                            : program->live_bytes[index];
        whole->live_bytes[current->first_node + index] =
            saturated_sum(live, whole->segments.exchange_bytes);
        if (index < program->published.graph.node_count) {
            whole->devices[current->first_node + index] = program->devices[index];
        }
    }
}

static tenon_status measure_segments(device_program *whole, device_engine *engine)
{
    tenon_memory_estimate *estimate = &whole->estimate;
    tenon_status verdict = TENON_OK;
    uint64_t working = 0;
    whole->lacks_room = false;
    for (size_t index = 0; index < whole->segments.count; index++) {
        device_program *program = &whole->segment_programs[index];
        program->is_segment = true;
        tenon_status status = program_measure(program, engine);
        if (status != TENON_OK && !program->lacks_room) {
            return status;
        }
        verdict = status != TENON_OK ? status : verdict;
        program_add_estimate(program, estimate);
        /* On a virtual device, the segments may take their working memory on different children. */
        uint64_t own = program->estimate.working_bytes - program->exchange_bytes;
        working =
            engine->first_child != NULL ? saturated_sum(working, own) : larger_of(working, own);
        describe_segment(whole, index);
    }
    whole->lacks_room = verdict != TENON_OK;
    estimate->working_bytes = saturated_sum(working, whole->exchange_bytes);
    uint64_t exchanges = saturated_product(whole->exchange_bytes, engine->settings.streams);
    estimate->shared_bytes = saturated_sum(estimate->shared_bytes, exchanges);
    return verdict;
}

static tenon_status ask_for_estimate(device_program *program, device_engine *engine)
{
    if (program->published.graph.node_count == 0) {
        return TENON_OK;
    }
    if (program->segments.count > 0) {
        return measure_segments(program, engine);
    }
    engine->child_lacks_room = false;
    tenon_status status =
        engine->plugin->estimate(engine->model, &program->published.graph, &program->estimate);
    staging_estimate(program, engine);
    program->lacks_room = status == TENON_OUT_OF_MEMORY && engine->child_lacks_room;
    return host_relay(&engine->services, status);
}

/* A program may be measured again, and then fills the same arrays. */
static tenon_status clear_estimate(device_program *program)
{
    size_t count = program->published.graph.node_count;
    if (program->live_bytes == NULL) {
        program->live_bytes = region_allocate(&program->published.memory, count, sizeof(uint64_t));
        program->devices = region_allocate(&program->published.memory, count, sizeof(const char *));
    }
    if (program->live_bytes == NULL || program->devices == NULL) {
        return FAIL_OUT_OF_MEMORY();
    }
    program->estimate = (tenon_memory_estimate){
        .size = sizeof program->estimate,
        .live_bytes = memset(program->live_bytes, 0, count * sizeof *program->live_bytes),
        .devices = memset(program->devices, 0, count * sizeof *program->devices)};
    return TENON_OK;
}

tenon_status program_measure(device_program *program, device_engine *engine)
{
    if (program->declined_count > 0) {
        return refuse_declined(program, engine);
    }
    TRY(clear_estimate(program));
    tenon_status status = ask_for_estimate(program, engine);

    /* Segments count themselves, and so do the parts on a virtual device's children. */
    uint64_t core_bytes = program->published.memory.total_bytes + program->owner_bytes;
    bool has_inner_programs = program->segments.count > 0 || engine->first_child != NULL;
    program->estimate.program_bytes = saturated_sum(program->estimate.program_bytes, core_bytes);
    program->counted_bytes = has_inner_programs ? core_bytes : program->estimate.program_bytes;
    return status;
}

void program_add_estimate(const device_program *program, tenon_memory_estimate *sum)
{
    const tenon_memory_estimate *own = &program->estimate;
    sum->weights_bytes = saturated_sum(sum->weights_bytes, own->weights_bytes);
    sum->held_weights_bytes += own->held_weights_bytes;
    sum->working_bytes = larger_of(sum->working_bytes, own->working_bytes);
    sum->largest_buffer_bytes = larger_of(sum->largest_buffer_bytes, own->largest_buffer_bytes);
    sum->host_bytes = saturated_sum(sum->host_bytes, own->host_bytes);
    sum->shared_bytes = saturated_sum(sum->shared_bytes, own->shared_bytes);
    sum->program_bytes = saturated_sum(sum->program_bytes, own->program_bytes);
}

bool program_will_run(device_engine *engine)
{
    return !engine_root(engine)->is_compiling_trial;
}

bool program_reserve(const device_program *program, device_engine *engine)
{
    const tenon_memory_estimate *estimate = &program->estimate;
    memory_count held = ledger_held(&engine->target->ledger, &engine->account);
    uint64_t more = saturated_difference(estimate->weights_bytes, estimate->held_weights_bytes);
    uint64_t shared = saturated_sum(held.weights_bytes + held.program_bytes,
                                    saturated_sum(more, estimate->program_bytes));
    uint64_t working = engine->working_bytes;
    uint64_t exchange = engine->exchange_bytes;
    if (program_will_run(engine)) {
        working = larger_of(working, estimate->working_bytes - program->exchange_bytes);
        exchange = larger_of(exchange, program->exchange_bytes);
    }
    uint64_t streams =
        saturated_product(saturated_sum(working, exchange), engine->settings.streams);
    if (!engine_reserve(engine, saturated_sum(shared, streams))) {
        return false;
    }
    engine->working_bytes = working;
    engine->exchange_bytes = exchange;
    return true;
}
