#include "core/virtual/parts.h"

#include "core/base/bounds.h"
#include "core/batch/copies.h"
#include "core/graph/excerpt.h"
#include "core/passes/passes.h"
#include "core/program/estimate.h"
#include "core/program/memory_need.h"
#include "core/program/run.h"

#include <stdlib.h>
#include <string.h>

typedef struct device_part {
    tenon_part facts;
    struct device_part *next; /* in its child's list of compiled parts */
    bool is_compiled;
    device_engine *engine;
    region memory;
    graph *source;              /* the part's nodes, until they are compiled */
    tenon_part_request request; /* a copy, with its own array of nodes */
    device_program program;
    /* The ports of the child's graph, for each of its streams. */
    tenon_run_tensor *ports;
    const tenon_run_tensor **port_pointers;
} device_part;

static void excerpt_one(graph *target, void *node)
{
    excerpt_node(target, node);
}

const char *parts_decline(const tenon_child *child, const tenon_node *node)
{
    device_engine *engine = engine_of_child(child);
    const char *reason = program_decline(engine, node);
    graph *alone;
    if (reason == NULL || graph_create(&alone) != TENON_OK) {
        return reason;
    }
    device_program program = {0};
    bool expands = graph_try(alone, excerpt_one, (void *)node) == TENON_OK &&
                   program_adapt(&program, engine, alone) == TENON_OK &&
                   program.declined_count == 0;
    program_destroy(&program, engine);
    graph_destroy(alone);
    return expands ? NULL : reason;
}

static void excerpt(graph *target, void *argument)
{
    device_part *made = argument;
    excerpt_part(target, &made->request, &made->memory, &made->facts);
    if (made->request.copies > 1) {
        const batch_axes first = {graph_allocate(target, target->input_count, sizeof(size_t)),
                                  graph_allocate(target, target->output_count, sizeof(size_t))};
        rows_stack(target, first, made->request.copies);
        graph_rewrite(target, simplify_movement);
    }
}

static tenon_status measure(device_part *made)
{
    tenon_part_request *request = &made->request;
    if (request->node_count > 0) {
        request->nodes = region_copy(&made->memory, request->nodes,
                                     request->node_count * sizeof *request->nodes);
        if (request->nodes == NULL) {
            return FAIL_OUT_OF_MEMORY();
        }
    }
    TRY(graph_create(&made->source));
    TRY(graph_try(made->source, excerpt, made));
    TRY(program_adapt(&made->program, made->engine, made->source));
    tenon_status status = program_measure(&made->program, made->engine);
    /* A virtual child that has no room is judged with the rest, when the parts are estimated. */
    return made->program.lacks_room ? TENON_OK : status;
}

tenon_status part_create(const tenon_child *child, const tenon_part_request *request,
                         tenon_part **created)
{
    *created = NULL;
    device_part *made = malloc(sizeof *made);
    if (made == NULL) {
        return host_explained(FAIL_OUT_OF_MEMORY());
    }
    *made = (device_part){.facts = {sizeof made->facts, child},
                          .engine = engine_of_child(child),
                          .request = *request};
    tenon_status status = measure(made);
    if (status != TENON_OK) {
        part_destroy(&made->facts);
        return host_explained(status);
    }
    *created = &made->facts;
    return TENON_OK;
}

static uint64_t port_count(const device_part *part)
{
    return part->program.published.graph.input_count + part->program.published.graph.output_count;
}

/* If the child expanded some nodes, its nodes no longer match the parent's, which then all get the
 * part's peak. */
static void describe_nodes(const device_part *part, size_t streams, tenon_memory_estimate *estimate)
{
    const tenon_part_request *request = &part->request;
    const device_program *inner = &part->program;
    size_t count = request->node_count > 0 ? request->node_count : request->graph->node_count;
    bool is_alike = inner->published.graph.node_count == count;
    for (size_t position = 0; position < count; position++) {
        size_t index = request->node_count > 0 ? request->nodes[position]->index : position;
        if (estimate->live_bytes != NULL) {
            uint64_t live = is_alike ? inner->live_bytes[position] : inner->estimate.working_bytes;
            estimate->live_bytes[index] =
                saturated_product(live, part->engine->settings.streams) / streams;
        }
        if (estimate->devices != NULL) {
            const char *deeper = is_alike ? inner->devices[position] : NULL;
            estimate->devices[index] = deeper != NULL ? deeper : part->facts.child->name;
        }
    }
}

static tenon_memory_estimate add_up(const device_engine *child, tenon_part *const *parts,
                                    size_t count, const device_part **short_of_room)
{
    tenon_memory_estimate sum = {0};
    for (size_t index = 0; index < count; index++) {
        const device_part *part = (const device_part *)parts[index];
        if (part->engine == child) {
            program_add_estimate(&part->program, &sum);
            *short_of_room = part->program.lacks_room ? part : *short_of_room;
        }
    }
    return sum;
}

static bool has_part(const device_engine *child, tenon_part *const *parts, size_t count)
{
    bool found = false;
    for (size_t index = 0; index < count; index++) {
        found |= ((const device_part *)parts[index])->engine == child;
    }
    return found;
}

static void mark_unused_children(device_engine *parent, tenon_part *const *parts, size_t count)
{
    for (device_engine *child = parent->first_child; child != NULL; child = child->next_sibling) {
        child->is_unused = count > 0 && !has_part(child, parts, count);
    }
}

tenon_status parts_estimate(const tenon_host *table, tenon_part *const *parts, size_t count,
                            tenon_memory_estimate *estimate)
{
    device_engine *parent = engine_of_host(table);
    size_t streams = parent->settings.streams;
    tenon_memory_estimate total = {
        .size = estimate->size, .live_bytes = estimate->live_bytes, .devices = estimate->devices};
    uint64_t working = 0;
    tenon_status verdict = TENON_OK;
    const device_part *short_of_room = NULL;
    for (const device_engine *child = parent->first_child; child != NULL;
         child = child->next_sibling) {
        const tenon_memory_estimate sum = add_up(child, parts, count, &short_of_room);
        const memory_need need = memory_need_of(child, &sum, 0, 0);
        total.weights_bytes = saturated_sum(total.weights_bytes, sum.weights_bytes);
        total.held_weights_bytes += sum.held_weights_bytes;
        total.host_bytes = saturated_sum(total.host_bytes, sum.host_bytes);
        total.program_bytes = saturated_sum(total.program_bytes, sum.program_bytes);
        /* The parent counts the state itself. */
        uint64_t shared = need.shared_bytes - (need.is_state_on_host ? need.state_bytes : 0);
        total.shared_bytes = saturated_sum(total.shared_bytes, shared);
        working =
            saturated_sum(working, saturated_product(sum.working_bytes, child->settings.streams));
        verdict = verdict == TENON_OK ? memory_need_check(child, &need) : verdict;
    }
    if (verdict == TENON_OK && short_of_room != NULL) {
        verdict = program_measure(&((device_part *)short_of_room)->program, short_of_room->engine);
    }
    total.working_bytes = working / streams + (working % streams != 0);
    /* A plugin's own estimate ends where the struct did at its minor. */
    bool has_program_bytes = parent->plugin->minor >= 1;
    memcpy(estimate, &total,
           has_program_bytes ? sizeof total : offsetof(tenon_memory_estimate, program_bytes));
    for (size_t index = 0; index < count; index++) {
        describe_nodes((const device_part *)parts[index], streams, estimate);
    }
    /* A plugin that only tries some children asks for no figures for each node. */
    bool is_trial = estimate->live_bytes == NULL;
    if (!is_trial) {
        mark_unused_children(parent, parts, count);
    }
    parent->child_lacks_room = verdict != TENON_OK;
    return host_explained(verdict);
}

/* Each child keeps the arena of its largest program, so several together may outgrow what the
 * parent reserved for any one graph. */
static bool is_within_parents_limit(const device_part *part)
{
    device_engine *engine = part->engine;
    const tenon_memory_estimate *estimate = &part->program.estimate;
    uint64_t weights = saturated_difference(estimate->weights_bytes, estimate->held_weights_bytes);
    uint64_t needed = program_will_run(engine) ? estimate->working_bytes : 0;
    uint64_t working = saturated_difference(needed, engine->working_bytes);
    uint64_t more = saturated_sum(weights, saturated_product(working, engine->settings.streams));
    more = saturated_sum(more, estimate->program_bytes);
    return memory_need_has_room(engine->parent, more);
}

static tenon_status reserve_and_compile(device_part *part)
{
    device_engine *engine = part->engine;
    /* An earlier part may have brought weights that this one shares. */
    TRY(program_measure(&part->program, engine));
    if (!is_within_parents_limit(part) || !program_reserve(&part->program, engine)) {
        return FAIL(TENON_OUT_OF_MEMORY,
                    "%s has no room for %s of weights and %s of working memory",
                    engine->target->name, bytes_text(part->program.estimate.weights_bytes).text,
                    bytes_text(part->program.estimate.working_bytes).text);
    }
    return program_compile(&part->program, engine);
}

static tenon_status compile(device_part *part)
{
    device_engine *engine = part->engine;
    size_t ports = port_count(part) * engine->settings.streams;
    part->ports = region_allocate(&part->memory, ports, sizeof *part->ports);
    part->port_pointers = region_allocate(&part->memory, ports, sizeof *part->port_pointers);
    if (part->ports == NULL || part->port_pointers == NULL) {
        return FAIL_OUT_OF_MEMORY();
    }
    for (size_t index = 0; index < ports; index++) {
        part->port_pointers[index] = &part->ports[index];
    }
    const tenon_status status = reserve_and_compile(part);
    TRY(status == TENON_BUSY ? reserve_and_compile(part) : status);
    part->is_compiled = true;
    part->next = engine->parts;
    engine->parts = part;
    engine->has_parts = true;
    graph_destroy(part->source);
    part->source = NULL;
    return program_will_run(engine) ? program_prepare_all(&part->program, engine) : TENON_OK;
}

tenon_status part_compile(tenon_part *facts)
{
    return host_explained(compile((device_part *)facts));
}

void part_destroy(tenon_part *facts)
{
    if (facts == NULL) {
        return;
    }
    device_part *part = (device_part *)facts;
    device_engine *engine = part->engine;
    if (part->is_compiled) {
        device_part **link = &engine->parts;
        while (*link != part) {
            link = &(*link)->next;
        }
        *link = part->next;
    }
    program_destroy(&part->program, engine);
    if (engine->parts == NULL) {
        engine->has_parts = false;
        engine_destroy_contexts(engine);
        (void)ledger_reserve(&engine->account, 0);
    }
    graph_destroy(part->source);
    region_destroy(&part->memory);
    free(part);
}

/* A handle means something only to the device that gave it. */
static tenon_run_tensor pass_down(const device_part *part, const tenon_run_tensor *given)
{
    bool is_at_home = part->engine->tensor_home == part->engine->parent->tensor_home;
    tenon_run_tensor passed = place_to_run_tensor(place_of_run_tensor(given));
    passed.handle = is_at_home ? given->handle : NULL;
    return passed;
}

static tenon_status locate_ports(const device_part *part, const tenon_run_tensor *const *inputs,
                                 const tenon_run_tensor *const *outputs, tenon_run_tensor *ports)
{
    const publication *published = &part->program.published;
    for (size_t port = 0; port < published->graph.input_count; port++) {
        ports[port] = pass_down(part, inputs[published->input_sources[port]]);
    }
    for (size_t index = 0; index < published->result_count; index++) {
        const tenon_run_tensor output = pass_down(part, outputs[index]);
        TRY(program_bind_result(&published->results[index], &output,
                                ports + published->graph.input_count));
    }
    return TENON_OK;
}

tenon_status part_run(const tenon_part *facts, const tenon_run *outer, bool is_shared,
                      const tenon_run_tensor *const *inputs, const tenon_run_tensor *const *outputs)
{
    static const atomic_bool never = false;
    const device_part *part = (const device_part *)facts;
    const host_run *given = (const host_run *)outer;
    const atomic_bool *is_cancelled = is_shared ? &never : given->is_cancelled;
    engine_stream *stream = streams_take(&part->engine->streams, is_cancelled);
    if (stream == NULL) {
        return host_explained(host_cancelled());
    }
    size_t first = stream->index * port_count(part);
    tenon_status status = locate_ports(part, inputs, outputs, part->ports + first);
    const host_run run = {
        {sizeof(tenon_run), part->port_pointers + first,
         part->port_pointers + first + part->program.published.graph.input_count},
        is_cancelled,
        given->timings,
        .note = given->note,
    };
    if (status == TENON_OK) {
        status = program_run_on(&part->program, part->engine, stream, &run);
    }
    streams_return(&part->engine->streams, stream);
    return host_explained(status);
}

tenon_status parts_export(device_engine *parent, archive_writer *writer)
{
    for (device_engine *child = parent->first_child; child != NULL; child = child->next_sibling) {
        for (const device_part *part = child->parts; part != NULL; part = part->next) {
            TRY(program_export(&part->program, child, writer));
        }
        TRY(parts_export(child, writer));
    }
    return TENON_OK;
}
