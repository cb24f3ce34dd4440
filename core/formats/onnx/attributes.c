/* The attributes of a node. */
#include "core/formats/onnx/reader.h"

#include <string.h>

/* Some writers leave out a zero or an empty string, and give only the kind. */
enum attribute_kind {
    KIND_REAL = 1,
    KIND_INTEGER = 2,
    KIND_TEXT = 3
};

static void *copy_one(reader *state, const void *item, size_t bytes)
{
    return memcpy(reader_keep(state, 1, bytes), item, bytes);
}

static void *read_list(reader *state, const wire_field *list, size_t element_bytes, size_t *count)
{
    *count = wire_count_numbers(list);
    void *items = reader_keep(state, *count, element_bytes);
    wire_read_numbers(list, element_bytes, items);
    return *count > 0 ? items : NULL;
}

static const char *const *read_texts(reader *state, const wire_field *list)
{
    const char **texts = reader_keep(state, list->count, sizeof *texts);
    for (size_t index = 0; index < list->count; index++) {
        texts[index] = wire_text(state->source, list->spans[index], &state->model->memory);
    }
    return texts;
}

/* A writer may set the other kinds' fields to zero, so a stated kind decides. */
static bool holds(const onnx_Attribute *message, enum attribute_kind kind, bool is_present)
{
    return message->kind != 0 ? message->kind == kind : is_present;
}

static source_attribute read_value(reader *state, scope *names, const onnx_Attribute *message)
{
    source_attribute result = {.count = 1};
    if (holds(message, KIND_REAL, message->has_real)) {
        result.reals = copy_one(state, &message->real, sizeof message->real);
    } else if (holds(message, KIND_INTEGER, message->has_integer)) {
        result.integers = copy_one(state, &message->integer, sizeof message->integer);
    } else if (holds(message, KIND_TEXT, message->text.count > 0)) {
        const char *text = reader_keep_text(state, &message->text);
        result.texts = copy_one(state, &text, sizeof text);
    } else if (message->tensor.count > 0) {
        result.tensor = read_weights(state, wire_last(&message->tensor), NULL);
    } else if (message->sparse_tensor.count > 0) {
        result.tensor = read_sparse_weights(state, wire_last(&message->sparse_tensor), NULL);
    } else if (message->graph.count > 0) {
        source_graph *body = reader_keep(state, 1, sizeof *body);
        read_graph(state, names, wire_last(&message->graph), body);
        result.graph = body;
    } else if (message->texts.count > 0) {
        result.count = message->texts.count;
        result.texts = read_texts(state, &message->texts);
    } else if (message->reals.count > 0) {
        result.reals = read_list(state, &message->reals, sizeof(float), &result.count);
    } else {
        result.integers = read_list(state, &message->integers, sizeof(int64_t), &result.count);
    }
    return result;
}

static const source_attribute *find(attribute_list list, const char *name)
{
    for (size_t index = 0; index < list.count; index++) {
        if (strcmp(list.items[index].name, name) == 0) {
            return &list.items[index];
        }
    }
    return NULL;
}

static tenon_status count_node(const source_node *node, void *state)
{
    (void)node;
    count_nodes(state, 1);
    return TENON_OK;
}

attribute_list read_attributes(reader *state, scope *names, const wire_field *field,
                               attribute_list arguments)
{
    if (field->count > MAX_ATTRIBUTES) {
        wire_raise(state->source, TENON_UNSUPPORTED, "%zu attributes are over the limit of %d",
                   field->count, MAX_ATTRIBUTES);
    }
    source_attribute *items = reader_keep(state, field->count, sizeof *items);
    size_t count = 0;
    for (size_t index = 0; index < field->count; index++) {
        onnx_Attribute message;
        wire_decode(state->source, field->spans[index], onnx_Attribute_fields, &message);
        const char *reference = reader_scratch_text(state, &message.reference);
        if (*reference == '\0') {
            items[count] = read_value(state, names, &message);
        } else {
            const source_attribute *argument = find(arguments, reference);
            if (argument == NULL) {
                continue;
            }
            /* A graph is shared and not read again, but each reference is walked and lowered. */
            if (argument->graph != NULL) {
                source_visit(argument->graph, count_node, state);
            }
            items[count] = *argument;
        }
        items[count++].name = reader_keep_text(state, &message.name);
    }
    return (attribute_list){count, items};
}
