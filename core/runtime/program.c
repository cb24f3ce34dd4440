#include "core/runtime/program.h"

#include "core/base/bounds.h"
#include "core/graph/operators.h"
#include "core/passes/passes.h"
#include "core/runtime/shortcut.h"

#define MAX_DECLINES_NAMED 8

typedef struct adaptation {
    program *code;
    engine *runner;
} adaptation;

const char *program_decline(const engine *runner, const tenon_node *node)
{
    if (node->minor > runner->plugin->minor) {
        return "the plugin is older than this form of the operator";
    }
    return runner->plugin->decline(runner->model, node);
}

/* An expansion may hold nodes that are declined in turn. Each is simpler, so this ends. */
static void adapt(graph *source, void *argument)
{
    const adaptation *job = argument;
    program *code = job->code;
    do {
        graph_publish(source, &code->published);
        code->declined_count = 0;
        for (size_t index = 0; index < source->node_count; index++) {
            const tenon_node *node = code->published.graph.nodes[index];
            source->nodes[index]->is_declined = program_decline(job->runner, node) != NULL;
            code->declined_count += source->nodes[index]->is_declined;
        }
    } while (code->declined_count > 0 && graph_rewrite(source, expand_declined));
}

tenon_status program_adapt(program *code, engine *runner, graph *source)
{
    return graph_try(source, adapt, &(adaptation){code, runner});
}

void program_list_declined(const program *code, engine *runner, tenon_properties *list)
{
    const tenon_graph *published = &code->published.graph;
    const char *previous = NULL;
    for (size_t index = 0; index < published->node_count; index++) {
        const tenon_node *node = published->nodes[index];
        const char *reason = program_decline(runner, node);
        /* One node of the model may have become many. */
        if (reason != NULL && node->name != previous) {
            const char *text =
                region_format(&list->memory, "%s: %s", operation_name(node->operation), reason);
            list->is_out_of_memory |= text == NULL;
            properties_add(list, node->name, text != NULL ? text : "");
            previous = node->name;
        }
    }
}

static tenon_status refuse_declined(const program *code, engine *runner)
{
    tenon_properties list = {0};
    tenon_properties *declined;
    program_list_declined(code, runner, &list);
    TRY(properties_finish(&list, TENON_OK, &declined));
    size_t count = tenon_properties_count(declined);
    error_set("device %s cannot run", runner->target->name);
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

tenon_status program_measure(program *code, engine *runner)
{
    if (code->declined_count > 0) {
        return refuse_declined(code, runner);
    }
    const tenon_graph *published = &code->published.graph;
    uint64_t *live_bytes =
        region_allocate(&code->published.memory, published->node_count, sizeof *live_bytes);
    const char **devices =
        region_allocate(&code->published.memory, published->node_count, sizeof *devices);
    if (live_bytes == NULL || devices == NULL) {
        return FAIL_OUT_OF_MEMORY();
    }
    code->estimate = (tenon_memory_estimate){sizeof code->estimate, .live_bytes = live_bytes,
                                             .devices = devices};
    if (published->node_count == 0) {
        return TENON_OK;
    }
    runner->child_lacks_room = false;
    tenon_status status = runner->plugin->estimate(runner->model, published, &code->estimate);
    code->lacks_room = status == TENON_OUT_OF_MEMORY && runner->child_lacks_room;
    return host_relay(&runner->services, status);
}

/* A reservation never shrinks, so shapes that have run cannot lose their room to a neighbour. */
bool program_reserve(const program *code, engine *runner)
{
    const tenon_memory_estimate *estimate = &code->estimate;
    uint64_t held = ledger_held(&runner->target->books, &runner->memory).weights_bytes;
    uint64_t more = saturated_difference(estimate->weights_bytes, estimate->held_weights_bytes);
    uint64_t working = larger_of(runner->working_bytes, estimate->working_bytes);
    uint64_t bytes = saturated_sum(saturated_sum(held, more),
                                   saturated_product(working, runner->settings.streams));
    if (bytes > runner->services.options.memory_limit ||
        !ledger_reserve(&runner->memory, larger_of(bytes, runner->memory.reserved))) {
        return false;
    }
    runner->working_bytes = working;
    return true;
}

tenon_status program_compile(program *code, engine *runner)
{
    const tenon_graph *published = &code->published.graph;
    if (published->node_count > 0) {
        TRY(shortcut_begin(code, runner));
        tenon_status status = host_relay(
            &runner->services, runner->plugin->compile(runner->model, published, &code->handle));
        shortcut_end(code, runner, status == TENON_OK);
        TRY(status);
        code->serial = ++runner->programs_made;
    }
    publication_close_constants(&code->published);
    return TENON_OK;
}

static tenon_status prepare(const program *code, engine *runner, stream *lane)
{
    if (lane->prepared == code->serial) {
        return TENON_OK;
    }
    if (!lane->has_context) {
        TRY(host_relay(&runner->services,
                       runner->plugin->create_context(runner->model, lane->index, &lane->context)));
        lane->has_context = true;
    }
    lane->prepared = 0;
    TRY(host_relay(&runner->services, runner->plugin->prepare(lane->context, code->handle)));
    lane->prepared = code->serial;
    return TENON_OK;
}

/* It takes every stream, and gives them back in the order that keeps the first in front. */
tenon_status program_prepare_all(const program *code, engine *runner)
{
    stream_pool *pool = &runner->streams;
    if (code->serial == 0) {
        return TENON_OK;
    }
    for (size_t index = 0; index < pool->count; index++) {
        streams_take(pool);
    }
    tenon_status status = TENON_OK;
    for (size_t index = 0; status == TENON_OK && index < pool->count; index++) {
        status = prepare(code, runner, &pool->items[index]);
    }
    for (size_t index = pool->count; index-- > 0;) {
        streams_return(pool, &pool->items[index]);
    }
    return status;
}

tenon_status program_run_on(const program *code, engine *runner, stream *lane, const host_run *run)
{
    if (code->serial == 0) {
        return TENON_OK;
    }
    TRY(host_check_cancellation(run->is_cancelled));
    TRY(prepare(code, runner, lane));
    tenon_status status = runner->plugin->run(lane->context, code->handle, &run->run);
    return host_relay(&runner->services, status);
}

tenon_status program_run(const program *code, engine *runner, const host_run *run)
{
    stream *lane = streams_take(&runner->streams);
    tenon_status status = program_run_on(code, runner, lane, run);
    streams_return(&runner->streams, lane);
    return status;
}

void program_destroy(program *code, engine *runner)
{
    if (code->serial != 0) {
        runner->plugin->destroy_program(code->handle);
    }
    publication_destroy(&code->published);
}
