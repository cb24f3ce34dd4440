/* The canonical graph while it is built and rewritten.
 *
 * Code that builds a graph runs under graph_try, and a failure jumps straight back there. That is
 * safe because such code takes memory only from the graph's region and holds no lock. It lets an
 * operator be a few lines of composition, with no check after each. */
#ifndef TENON_CORE_GRAPH_H
#define TENON_CORE_GRAPH_H

#include "core/base/exception.h"
#include "core/base/shape.h"

#include <tenon/graph.h>

typedef struct graph_node graph_node;

typedef struct value {
    tenon_element_type type;
    tenon_shape shape;
    size_t bytes;
    const char *name;
    graph_node *producer;      /* NULL for an input or a constant */
    struct constant *constant; /* NULL unless its elements are known before the run */
    size_t port;               /* for an input, its position among the graph's */
    size_t uses;               /* by nodes and as an output, when graph_prune last counted */
    struct value *as_f32;      /* NULL, or what its cast to f32 gives, until graph_prune */
    bool is_inexact;           /* the value is a half that was rounded from `as_f32` */
    struct value *replacement; /* what the current pass has put in its place */
    void *note;                /* whatever the current pass wants to record of the value */
} value;

/* No probe has a longer cache than this. */
#define MAX_PROBED_LENGTH (1 << 20)

/* The most outputs that a public operator has. Only an internal node has more. */
#define MAX_NODE_OUTPUTS 2

struct graph_node {
    tenon_operation operation;
    const char *name;           /* of the model's node that it came from */
    const char *operation_name; /* for the messages of its shape rule */
    bool is_declined;           /* the device declined the node when it was last asked */
    size_t input_count;
    value **inputs; /* NULL where an optional one is absent */
    size_t output_count;
    value **outputs;
    struct scan *scan;                /* NULL unless the node is a scan: see core/graph/scan.h */
    const struct custom_node *custom; /* NULL unless its operator is the application's */
    const struct random_draw *draw;   /* NULL unless it draws numbers: see core/graph/random.h */
    bool is_random;                   /* it draws numbers, or is a scan whose body does */
};

/* Whether the core runs the node itself, so that no plugin and no pass may see it. */
static inline bool graph_node_is_internal(const graph_node *node)
{
    return node->scan != NULL || node->custom != NULL || node->draw != NULL;
}

/* Nodes with their inputs and outputs: those of a graph, or of a scan within it. */
typedef struct graph_body {
    size_t node_count;
    graph_node **nodes;
    size_t input_count;
    value **inputs;
    size_t output_count;
    value **outputs;
} graph_body;

typedef struct node_list {
    size_t count;
    graph_node **nodes;
} node_list;

typedef struct graph {
    region memory;
    size_t node_count;
    graph_node **nodes; /* in running order */
    size_t input_count;
    value **inputs;
    size_t output_count;
    value **outputs;

    const char *origin;    /* the name that new nodes get */
    bool widens_halves;    /* see core/graph/halves.h */
    bool has_open_shapes;  /* other shapes will each get a graph of their own */
    bool has_branched;     /* an If or a Loop may skip some nodes in other inferences */
    uint64_t random_count; /* the nodes that have drawn numbers so far */
    /* While a graph is a probe, its nodes must not depend on a length by chance, and `trace` lists
     * them all, the folded ones too. See core/growth/growth.h. */
    bool is_probe;
    node_list trace;
    uint64_t choices; /* a hash of what graph_trace_choice was given */
    /* Gives graph_data the elements of a value that is no constant, or raises. It may be NULL. */
    const void *(*demand)(void *argument, const value *source);
    void *demand_argument;
    void *pass_state; /* whatever the current pass keeps between nodes */
    exception_handler handler;
} graph;

tenon_status graph_create(graph **created);
void graph_destroy(graph *target);

/* Runs `build` in the default floating-point mode, and returns what it raised, or TENON_OK. Calls
 * may nest. */
tenon_status graph_try(graph *target, void (*build)(graph *target, void *argument), void *argument);

/* These need a graph_try around them, as does all that takes a graph and returns no status. */
_Noreturn void graph_raise(graph *target, tenon_status status, const char *format, ...)
    PRINTF_FORMAT(3);

/* Raises a failure whose message is set already. The second does nothing for TENON_OK. */
_Noreturn void graph_pass_on(graph *target, tenon_status status);
void graph_check(graph *target, tenon_status status);

/* Raises TENON_BAD_MODEL unless the condition holds. */
#define REQUIRE(target, condition, ...)                                                            \
    ((condition) ? (void)0 : graph_raise((target), TENON_BAD_MODEL, __VA_ARGS__))

/* Returns a zeroed array that lasts as long as the graph. */
void *graph_allocate(graph *target, size_t count, size_t element_bytes);

/* Returns a value that nothing writes yet, after checking its size. */
value *graph_new_value(graph *target, tenon_element_type type, tenon_shape shape);

value *graph_add_input(graph *target, const char *name, tenon_element_type type, tenon_shape shape);

/* Makes a value the next input, in place of whatever wrote it. */
void graph_adopt_input(graph *target, value *input);
void graph_add_output(graph *target, value *output);
void graph_add_node(graph *target, graph_node *node);

/* Adds the node to the trace, if the graph is a probe. */
void graph_trace_node(graph *target, graph_node *node);

/* Records a comparison of sizes that steered a lowering, and that its nodes need not show. Probes
 * must agree on it. */
void graph_trace_choice(graph *target, bool choice);

/* Exchanges the graph's own nodes, inputs and outputs with `body`. All that works on a graph then
 * works on that body, until the same call exchanges them back. */
void graph_swap_body(graph *target, graph_body *body);

/* Drops the nodes that lead to no output, counts each value's uses and clears its note. */
void graph_prune(graph *target);

/* Prunes the graph and takes its nodes out, for a pass to add again or replace. */
node_list graph_take_nodes(graph *target);

/* Returns what should take the place of the node's first output, or NULL to keep the node. A rule
 * that replaces a node with a second output calls graph_replace for that one. */
typedef value *rewrite_rule(graph *target, graph_node *node);

/* Offers each node but the internal ones to the rule, in running order. It returns true if any node
 * was replaced. */
bool graph_rewrite(graph *target, rewrite_rule *rule);

/* Rewrites by each rule in turn. The rules must leave the values' notes alone. */
void graph_rewrite_in_turn(graph *target, rewrite_rule *const *rules, size_t count);

/* Makes the later nodes of the current rewrite read `replacement` in place of `old`. */
void graph_replace(value *old, value *replacement);

#endif
