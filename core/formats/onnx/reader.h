/* What the parts of the ONNX model reader share. All of it runs under wire_try. */
#ifndef TENON_CORE_FORMATS_ONNX_READER_H
#define TENON_CORE_FORMATS_ONNX_READER_H

#include "core/formats/name_table.h"
#include "core/formats/onnx/tensor.h"
#include "core/source/source.h"

/* Of graphs within nodes and of function calls, together. */
#define MAX_NESTING 64

/* Of all graphs, with functions inlined. */
#define MAX_NODES 1000000

/* Of one node. */
#define MAX_ATTRIBUTES 256

typedef struct external_file {
    const char *location;
    const blob *file;
} external_file;

/* The version of each imported domain, as an int64_t. */
typedef name_table operator_sets;

typedef struct model_function {
    onnx_Function message;
    operator_sets versions;
} model_function;

typedef struct reader {
    wire *source;
    source_model *model;
    const blob *weights;

    operator_sets versions;
    name_table functions; /* of model_function, by function_key */
    size_t external_count;
    external_file *externals;

    size_t nesting;
    size_t node_count;
} reader;

/* The names of one graph or one call of a function. */
typedef struct scope scope;

/* The attributes that a function's nodes may refer to: the call's, then the defaults. */
typedef struct attribute_list {
    size_t count;
    const source_attribute *items;
} attribute_list;

/* ---- model.c ---- */

/* Zeroed arrays and text that last as long as the model, or only while it is read. */
void *reader_keep(reader *state, size_t count, size_t element_bytes);
void *reader_scratch(reader *state, size_t count, size_t element_bytes);
const char *reader_keep_text(reader *state, const wire_field *field);
const char *reader_scratch_text(reader *state, const wire_field *field);

/* "" for ONNX's own, however the file spells it. */
const char *reader_domain(reader *state, const wire_field *field);

const char *function_key(reader *state, const char *domain, const char *name,
                         const wire_field *overload);

/* ---- graph.c ---- */

/* Adds to the model's nodes, and raises at the limit. */
void count_nodes(reader *state, size_t count);

/* `outer` is NULL for the model's own graph, which also gives the model its ports. */
void read_graph(reader *state, scope *outer, wire_span span, source_graph *result);

/* ---- ports.c ---- */

tenon_port read_port(reader *state, const char *name, const onnx_Port *message, bool needs_type);

/* ---- attributes.c ---- */

/* Resolves references to `arguments`, and leaves out those that it lacks. */
attribute_list read_attributes(reader *state, scope *names, const wire_field *field,
                               attribute_list arguments);

/* ---- weights.c. `name` may be NULL. ---- */

const source_tensor *read_weights(reader *state, wire_span span, const char **name);
const source_tensor *read_sparse_weights(reader *state, wire_span span, const char **name);

/* ---- external.c ---- */

/* Sets the file and offset of a tensor whose size is set. */
void locate_external_data(reader *state, const wire_field *entries, source_tensor *tensor);

#endif
