/* The canonical graph, as a plugin receives it: read-only, with static shapes. The core owns the
 * graph and all that it points to.
 *
 * The core has checked every node against <tenon/operation.h>. It also promises that:
 * - nodes are in running order, and each leads to an output;
 * - every value has at least one element, and its size in bytes fits an int64_t;
 * - every input is read, and every output is a different value that a node writes. */
#ifndef TENON_GRAPH_H
#define TENON_GRAPH_H

#include <tenon/operation.h>

typedef enum tenon_value_kind {
    TENON_VALUE_INPUT = 1,
    TENON_VALUE_CONSTANT = 2,
    TENON_VALUE_INTERMEDIATE = 3,
    TENON_VALUE_OUTPUT = 4 /* Later nodes may read an output too. */
} tenon_value_kind;

typedef struct tenon_node tenon_node;

typedef struct tenon_value {
    size_t size;
    tenon_value_id id;
    const char *name; /* The name is text from the model, so never paste it into source code. */
    tenon_value_kind kind;
    tenon_element_type type;
    tenon_shape shape;
    size_t bytes;
    size_t port; /* For an input or output, this is its position among the graph's. */
    /* The identity of a constant. Equal ids mean equal bytes in all graphs of one model, whatever
     * their shapes. */
    uint64_t constant_id;
    const tenon_node *producer; /* An input or a constant has no producer. */
    /* The consumers are in running order. A node that reads the value twice is listed twice. */
    size_t consumer_count;
    const tenon_node *const *consumers;
    /* Since minor 1: f16 or bf16 for an f32 constant that can be stored in that type without loss,
     * as when the model wrote it so. For every other value, and where the core does not know, it
     * is 0. */
    tenon_element_type widened_from;
} tenon_value;

struct tenon_node {
    size_t size;
    /* The node's position in the graph. */
    size_t index;
    /* The name of the model's node that this one came from. */
    const char *name;
    /* The ABI minor that the node needs. A plugin of an older minor is never shown the node. */
    uint32_t minor;
    const tenon_operation *operation;
    /* The inputs include the operator's optional ones, which are NULL when they are absent. */
    size_t input_count;
    const tenon_value *const *inputs;
    size_t output_count;
    const tenon_value *const *outputs;
};

typedef struct tenon_graph {
    size_t size;
    size_t value_count;
    const tenon_value *const *values; /* A value's id is its position here. */
    size_t node_count;
    const tenon_node *const *nodes;
    size_t input_count;
    const tenon_value *const *inputs;
    size_t output_count;
    const tenon_value *const *outputs;
} tenon_graph;

#endif
