/* A builder makes a network in code, from the canonical operators. Only one thread at a time may
 * use a builder.
 *
 * A builder remembers its first failure: later calls do nothing, and tenon_builder_finish reports
 * that failure. A graph can therefore be written as nested calls and checked once. */
#ifndef TENON_BUILDER_H
#define TENON_BUILDER_H

#include <tenon/operation.h>
#include <tenon/status.h>

TENON_BEGIN_DECLARATIONS

typedef struct tenon_builder tenon_builder;

TENON_API tenon_status tenon_builder_create(tenon_core *core, const char *name,
                                            tenon_builder **builder);

/* Adds an input, and returns its value. A dimension may be TENON_DYNAMIC. */
TENON_API tenon_value_id tenon_builder_add_input(tenon_builder *builder, const char *name,
                                                 tenon_element_type type, const tenon_shape *shape);

/* Adds a constant with a copy of `data`, and returns its value. */
TENON_API tenon_value_id tenon_builder_add_constant(tenon_builder *builder, tenon_element_type type,
                                                    const tenon_shape *shape, const void *data);

/* Adds a node, and returns its first output. A second output has the next id. `name` may be NULL,
 * and an optional input may be TENON_NO_VALUE. One dimension of a reshape may be TENON_DYNAMIC, to
 * take the size that the others leave. */
TENON_API tenon_value_id tenon_builder_add_node(tenon_builder *builder, const char *name,
                                                const tenon_operation *operation,
                                                const tenon_value_id *inputs, size_t input_count);

TENON_API void tenon_builder_add_output(tenon_builder *builder, const char *name,
                                        tenon_value_id id);

/* Creates the network. If its inputs are static, the nodes are first checked against each other.
 * After this call, the builder can only be released. */
TENON_API tenon_status tenon_builder_finish(tenon_builder *builder, tenon_network **network);

TENON_API void tenon_builder_release(tenon_builder *builder);

TENON_END_DECLARATIONS

#endif
