#include "core/lowering/stages/control.h"

#include "core/lowering/attributes.h"
#include "core/lowering/stages/sequences.h"

/* A loop with more trips is interpreted. So is a loop whose unrolling takes the stage past this
 * many nodes, as nested loops soon would. */
enum {
    MAX_UNROLLED_TRIPS = 64,
    MAX_UNROLLED_NODES = 16 * 1024
};

bool control_is_interpreted(const source_node *node)
{
    return node->lower == lower_if || node->lower == lower_loop || sequence_is_read_by(node);
}

static const source_graph *graph_attribute(const source_node *node, const char *name)
{
    const source_attribute *found = source_find_attribute(node, name);
    return found != NULL ? found->graph : NULL;
}

const source_graph *control_branch(const source_node *node, bool condition)
{
    return graph_attribute(node, condition ? "then_branch" : "else_branch");
}

const source_graph *control_loop_body(const source_node *node)
{
    return graph_attribute(node, "body");
}

/* An interpreted node never reaches the end of its lowering, so its operands are checked here
 * first. The status is not TENON_UNSUPPORTED, because that would hand the node to the
 * interpreter. */
static void refuse_other_operands(lowering *context, const char *const *graph_names,
                                  size_t input_count)
{
    for (; *graph_names != NULL; graph_names++) {
        attribute_find(context, *graph_names);
    }
    for (size_t index = 0; index < input_count; index++) {
        lowering_optional_input(context, index);
    }
    refuse_unread_operands(context, TENON_BAD_MODEL);
}

void lower_if(lowering *context)
{
    const source_node *node = context->node;
    for (int side = 0; side < 2; side++) {
        const source_graph *branch = control_branch(node, side);
        REQUIRE(context->graph,
                branch && branch->input_count == 0 && branch->output_count == node->output_count,
                "it needs two branches, each with no input and %zu outputs", node->output_count);
    }
    refuse_other_operands(context, (const char *[]){"then_branch", "else_branch", NULL}, 1);
    bool condition = known_integer(context, lowering_input(context, 0)) != 0;
    context->graph->has_branched = true;
    value **results = lowering_inline(context, control_branch(node, condition), NULL);
    for (size_t index = 0; index < node->output_count; index++) {
        lowering_set_output(context, index, results[index]);
    }
}

/* Returns a trip count or a condition that is a constant. A loop that depends on data is
 * interpreted, because it is not worth unrolling again for each number of trips. */
static int64_t constant_integer(lowering *context, const value *source)
{
    if (source == NULL || source->constant == NULL) {
        if (context->is_exploring) {
            context->graph->has_branched = true;
            return 1;
        }
        graph_raise(context->graph, TENON_UNSUPPORTED, "the loop's course depends on data");
    }
    return known_integer(context, source);
}

static const source_graph *checked_body(lowering *context)
{
    const source_node *node = context->node;
    const source_graph *body = control_loop_body(node);
    REQUIRE(context->graph,
            body != NULL && node->input_count >= 2 && body->input_count == node->input_count &&
                body->output_count + 1 >= body->input_count &&
                body->output_count > node->output_count,
            "its body's inputs and outputs do not match its own");
    REQUIRE(context->graph,
            lowering_optional_input(context, 0) || lowering_optional_input(context, 1),
            "it has neither a trip count nor a condition, so it would never end");
    for (size_t index = 2; index < node->input_count; index++) {
        lowering_input(context, index);
    }
    refuse_other_operands(context, (const char *[]){"body", NULL}, node->input_count);
    return body;
}

void lower_loop(lowering *context)
{
    graph *target = context->graph;
    const source_graph *body = checked_body(context);
    size_t carried_count = body->input_count - 2;
    size_t scanned_count = body->output_count - 1 - carried_count;
    value **arguments = graph_allocate(target, body->input_count, sizeof *arguments);
    for (size_t index = 1; index < body->input_count; index++) {
        arguments[index] = lowering_optional_input(context, index);
    }
    bool has_condition = arguments[1] != NULL;
    if (!has_condition) {
        arguments[1] = emit_integer(target, TENON_BOOL, 1);
    }

    int64_t limit = constant_integer(context, lowering_optional_input(context, 0));
    value *(*slices)[MAX_UNROLLED_TRIPS] = graph_allocate(target, scanned_count, sizeof *slices);
    size_t trips = 0;
    for (; (int64_t)trips < limit && (!has_condition || constant_integer(context, arguments[1]));
         trips++) {
        *context->unrolled_nodes += body->node_count + 1;
        if (trips == MAX_UNROLLED_TRIPS || *context->unrolled_nodes > MAX_UNROLLED_NODES) {
            graph_raise(target, TENON_UNSUPPORTED, "the loop is too long to unroll");
        }
        arguments[0] = emit_integer(target, TENON_I64, (int64_t)trips);
        value **results = lowering_inline(context, body, arguments);
        for (size_t index = 0; index <= carried_count; index++) {
            arguments[1 + index] = results[index];
        }
        for (size_t index = 0; index < scanned_count; index++) {
            slices[index][trips] = emit_unsqueeze(target, results[1 + carried_count + index], 0);
        }
    }
    if (trips == 0 && scanned_count > 0) {
        graph_raise(target, TENON_UNSUPPORTED, "the loop makes no trip to take shapes from");
    }

    for (size_t index = 0; index < carried_count; index++) {
        lowering_set_output(context, index, arguments[2 + index]);
    }
    for (size_t index = 0; index < scanned_count; index++) {
        lowering_set_output(context, carried_count + index,
                            emit_concat(target, slices[index], trips, 0));
    }
}
