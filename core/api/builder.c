/* The functions of <tenon/builder.h>. A builder writes a source model whose nodes are canonical
 * already. */
#include "core/api/network.h"
#include "core/base/sized.h"
#include "core/graph/operators/table.h"
#include "core/lowering/canonical.h"

#include <stdlib.h>
#include <string.h>
#include <tenon/builder.h>

struct tenon_builder {
    source_model *model;
    tenon_element_type *types; /* by value id */
    tenon_value_id *inputs;
    tenon_value_id *outputs;
    source_node *nodes;
    saved_error failure;
};

tenon_status tenon_builder_create(tenon_core *core, const char *name, tenon_builder **builder)
{
    REQUIRE_ARGUMENTS(builder, core && name);
    source_model *model;
    TRY(source_create(&model));
    model->name = region_copy_string(&model->memory, name);
    model->format = "canonical operators";
    *builder = model->name != NULL ? calloc(1, sizeof **builder) : NULL;
    if (*builder == NULL) {
        source_release(model);
        return FAIL_OUT_OF_MEMORY();
    }
    (*builder)->model = model;
    return TENON_OK;
}

void tenon_builder_release(tenon_builder *builder)
{
    if (builder != NULL) {
        source_release(builder->model);
        free(builder);
    }
}

static bool is_sound(const tenon_builder *builder)
{
    return builder != NULL && builder->failure.status == TENON_OK;
}

/* Keeps a failure for tenon_builder_finish. */
static bool succeeds(tenon_builder *builder, tenon_status status, const char *kind,
                     const char *name)
{
    if (status != TENON_OK) {
        error_prepend("%s%s%s", kind, name != NULL ? " " : "", name != NULL ? name : "");
    }
    error_save(&builder->failure, status);
    return status == TENON_OK;
}

/* Makes room for one more element in the array that `array` points to. */
static tenon_status grow(tenon_builder *builder, void *array, size_t count, size_t element_bytes)
{
    void *items;
    memcpy(&items, array, sizeof items);
    items = region_grow(&builder->model->memory, items, count, element_bytes);
    if (items == NULL) {
        return FAIL_OUT_OF_MEMORY();
    }
    memcpy(array, &items, sizeof items);
    return TENON_OK;
}

static tenon_status add_value(tenon_builder *builder, const char *name, tenon_element_type type,
                              const source_tensor *tensor, tenon_value_id *id)
{
    if (name == NULL) {
        return FAIL_OUT_OF_MEMORY();
    }
    TRY(grow(builder, &builder->types, builder->model->value_count, sizeof *builder->types));
    TRY(source_add_value(builder->model, name, tensor, id));
    builder->types[*id] = type;
    return TENON_OK;
}

static tenon_status check_value(const tenon_builder *builder, tenon_value_id id)
{
    if (id >= builder->model->value_count) {
        return FAIL(TENON_BAD_ARGUMENT, "%u is no value of this builder", (unsigned)id);
    }
    return TENON_OK;
}

static tenon_status add_port(tenon_builder *builder, tenon_port **ports, size_t count,
                             const char *name)
{
    for (size_t index = 0; index < count; index++) {
        if (strcmp((*ports)[index].name, name) == 0) {
            return FAIL(TENON_BAD_ARGUMENT, "the name is taken");
        }
    }
    TRY(grow(builder, ports, count, sizeof **ports));
    const char *copy = region_copy_string(&builder->model->memory, name);
    (*ports)[count] = (tenon_port){sizeof **ports, copy, .layout = ""};
    return copy != NULL ? TENON_OK : FAIL_OUT_OF_MEMORY();
}

static tenon_status add_input(tenon_builder *builder, const char *name, tenon_element_type type,
                              const tenon_shape *shape, tenon_value_id *id)
{
    if (name == NULL || shape == NULL) {
        return FAIL_NULL_ARGUMENT();
    }
    source_model *model = builder->model;
    size_t count = model->graph.input_count;
    TRY(shape_check_declared(type, shape));
    TRY(add_port(builder, &model->inputs, count, name));
    tenon_port *port = &model->inputs[count];
    port->type = type;
    port->has_rank = true;
    port->shape = *shape;
    TRY(grow(builder, &builder->inputs, count, sizeof *builder->inputs));
    TRY(add_value(builder, port->name, type, NULL, id));
    builder->inputs[model->graph.input_count++] = *id;
    return TENON_OK;
}

tenon_value_id tenon_builder_add_input(tenon_builder *builder, const char *name,
                                       tenon_element_type type, const tenon_shape *shape)
{
    tenon_value_id id = TENON_NO_VALUE;
    bool is_added = is_sound(builder) &&
                    succeeds(builder, add_input(builder, name, type, shape, &id), "input", name);
    return is_added ? id : TENON_NO_VALUE;
}

static tenon_status add_constant(tenon_builder *builder, tenon_element_type type,
                                 const tenon_shape *shape, const void *data, tenon_value_id *id)
{
    source_model *model = builder->model;
    source_tensor description = {type};
    if (shape != NULL) {
        TRY(shape_bytes(type, shape, TENON_BAD_ARGUMENT, &description.bytes));
    }
    if (shape == NULL || (data == NULL && description.bytes > 0)) {
        return FAIL_NULL_ARGUMENT();
    }
    description.shape = *shape;
    description.data = region_copy(&model->memory, data != NULL ? data : "", description.bytes);
    if (description.data == NULL) {
        return FAIL_OUT_OF_MEMORY();
    }
    const source_tensor *tensor;
    TRY(source_add_tensor(model, &description, &tensor));
    const char *name = region_format(&model->memory, "constant_%zu", model->value_count);
    return add_value(builder, name, type, tensor, id);
}

tenon_value_id tenon_builder_add_constant(tenon_builder *builder, tenon_element_type type,
                                          const tenon_shape *shape, const void *data)
{
    tenon_value_id id = TENON_NO_VALUE;
    bool is_added =
        is_sound(builder) &&
        succeeds(builder, add_constant(builder, type, shape, data, &id), "a constant", NULL);
    return is_added ? id : TENON_NO_VALUE;
}

static tenon_status check_node(const tenon_builder *builder, const tenon_operation *operation,
                               const tenon_value_id *inputs, size_t input_count)
{
    const operator_facts *facts = operator_lookup(operation->kind);
    if (facts == NULL) {
        return FAIL(TENON_BAD_ARGUMENT, "%d is no operator", (int)operation->kind);
    }
    if (operation->kind == TENON_OPERATOR_UPDATE_SLICE) {
        return FAIL(TENON_BAD_ARGUMENT,
                    "only the core makes %s; use a concat, and tie its output to its first input",
                    facts->name);
    }
    if (input_count < facts->required_inputs || input_count > facts->input_slots) {
        return FAIL(TENON_BAD_ARGUMENT, "%s does not take %zu inputs", facts->name, input_count);
    }
    for (size_t index = 0; index < input_count; index++) {
        if (index < facts->required_inputs || inputs[index] != TENON_NO_VALUE) {
            TRY(check_value(builder, inputs[index]));
        }
    }
    return TENON_OK;
}

static tenon_status add_node(tenon_builder *builder, const char *name, const tenon_operation *given,
                             const tenon_value_id *inputs, size_t input_count, tenon_value_id *id)
{
    if (given == NULL || inputs == NULL) {
        return FAIL_NULL_ARGUMENT();
    }
    region *memory = &builder->model->memory;
    tenon_operation *operation = region_allocate(memory, 1, sizeof *operation);
    if (operation == NULL) {
        return FAIL_OUT_OF_MEMORY();
    }
    TRY(SIZED_COPY(tenon_operation, as, given, operation));
    TRY(check_node(builder, operation, inputs, input_count));
    size_t position = builder->model->graph.node_count;
    const char *type = operation_name(operation);
    tenon_value_id *outputs = region_allocate(memory, MAX_NODE_OUTPUTS, sizeof *outputs);
    const source_node node = {
        .name = name != NULL && *name != '\0' ? region_copy_string(memory, name)
                                              : region_format(memory, "%s_%zu", type, position),
        .type = type,
        .lower = lower_canonical,
        .variant = operation,
        .input_count = input_count,
        .inputs = region_copy(memory, inputs, input_count * sizeof *inputs),
        .output_count = operator_lookup(operation->kind)->outputs,
        .outputs = outputs,
    };
    if (node.inputs == NULL || outputs == NULL) {
        return FAIL_OUT_OF_MEMORY();
    }
    tenon_element_type types[3] = {0};
    for (size_t index = 0; index < input_count && index < 3; index++) {
        types[index] = inputs[index] != TENON_NO_VALUE ? builder->types[inputs[index]] : 0;
    }
    for (size_t index = 0; index < node.output_count; index++) {
        TRY(add_value(builder, node.name, operation_output_type(operation, types, index), NULL,
                      &outputs[index]));
    }
    TRY(grow(builder, &builder->nodes, position, sizeof node));
    builder->nodes[builder->model->graph.node_count++] = node;
    *id = outputs[0];
    return TENON_OK;
}

tenon_value_id tenon_builder_add_node(tenon_builder *builder, const char *name,
                                      const tenon_operation *operation,
                                      const tenon_value_id *inputs, size_t input_count)
{
    tenon_value_id id = TENON_NO_VALUE;
    if (is_sound(builder)) {
        succeeds(builder, add_node(builder, name, operation, inputs, input_count, &id), "node",
                 name);
    }
    return id;
}

static tenon_status add_output(tenon_builder *builder, const char *name, tenon_value_id id)
{
    if (name == NULL) {
        return FAIL_NULL_ARGUMENT();
    }
    source_model *model = builder->model;
    size_t count = model->graph.output_count;
    TRY(check_value(builder, id));
    TRY(add_port(builder, &model->outputs, count, name));
    model->outputs[count].type = builder->types[id];
    TRY(grow(builder, &builder->outputs, count, sizeof *builder->outputs));
    builder->outputs[model->graph.output_count++] = id;
    return TENON_OK;
}

void tenon_builder_add_output(tenon_builder *builder, const char *name, tenon_value_id id)
{
    if (is_sound(builder)) {
        succeeds(builder, add_output(builder, name, id), "output", name);
    }
}

tenon_status tenon_builder_finish(tenon_builder *builder, tenon_network **network)
{
    REQUIRE_ARGUMENTS(network, builder);
    TRY(error_restore(&builder->failure));
    succeeds(builder, FAIL(TENON_BAD_ARGUMENT, "it has finished"), "the builder", NULL);
    source_graph *body = &builder->model->graph;
    if (body->output_count == 0) {
        return FAIL(TENON_BAD_MODEL, "the network has no output");
    }
    body->inputs = builder->inputs;
    body->outputs = builder->outputs;
    body->nodes = builder->nodes;
    return network_create(builder->model, NETWORK_MUST_LOWER, network);
}
