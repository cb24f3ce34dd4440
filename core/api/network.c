/* The functions of <tenon/network.h>: a network's ports, and the changes to them. */
#include "core/api/network.h"

#include "core/base/references.h"
#include "core/base/sized.h"
#include "core/base/text.h"
#include "core/batch/outputs.h"
#include "core/batch/states.h"
#include "core/lowering/preprocessing/node.h"
#include "core/source/defaults.h"
#include "core/source/model_operators.h"

#include <inttypes.h>
#include <stdlib.h>

static tenon_status wrap(source_model *model, tenon_network **network)
{
    tenon_network *made = malloc(sizeof *made);
    tenon_status status = made != NULL ? setup_create(model, &made->setup) : FAIL_OUT_OF_MEMORY();
    if (status != TENON_OK) {
        free(made);
        return status;
    }
    atomic_init(&made->references, 1);
    *network = made;
    return TENON_OK;
}

/* Infers the outputs after a change that is not to blame if the model does not lower. */
static tenon_status infer_leniently(model_setup *setup)
{
    return outputs_infer(setup) == TENON_OUT_OF_MEMORY ? TENON_OUT_OF_MEMORY : TENON_OK;
}

/* Lowering stops at the first unknown operator, so a failure names the others too. */
static tenon_status infer_strictly(model_setup *setup)
{
    tenon_status status = outputs_infer(setup);
    if (status == TENON_UNSUPPORTED) {
        TRY(model_operators_refuse_unknown(setup->model));
    }
    return status == TENON_OK ? states_check_shapes(setup) : status;
}

tenon_status network_create(source_model *model, network_check check, tenon_network **network)
{
    TRY(wrap(model, network));
    model_setup *setup = &(*network)->setup;
    if (check == NETWORK_IS_UNSETTLED) {
        return TENON_OK;
    }
    tenon_status status =
        check == NETWORK_MUST_LOWER ? outputs_infer(setup) : infer_leniently(setup);
    if (status != TENON_OK) {
        tenon_network_release(*network);
        *network = NULL;
    }
    return status;
}

tenon_status tenon_network_clone(const tenon_network *network, tenon_network **clone)
{
    REQUIRE_ARGUMENTS(clone, network);
    TRY(wrap(network->setup.model, clone));
    setup_assign(&(*clone)->setup, &network->setup);
    return TENON_OK;
}

tenon_network *tenon_network_retain(tenon_network *network)
{
    if (network != NULL) {
        reference_add(&network->references);
    }
    return network;
}

void tenon_network_release(tenon_network *network)
{
    if (network != NULL && reference_drop(&network->references)) {
        setup_destroy(&network->setup);
        free(network);
    }
}

size_t tenon_network_input_count(const tenon_network *network)
{
    return network != NULL ? setup_visible_count(&network->setup, false) : 0;
}

size_t tenon_network_output_count(const tenon_network *network)
{
    return network != NULL ? setup_visible_count(&network->setup, true) : 0;
}

static const tenon_port *visible_port(const model_setup *setup, bool is_output, size_t index)
{
    return &setup_port_at(setup, setup_visible_position(setup, is_output, index))->facts;
}

const tenon_port *tenon_network_input(const tenon_network *network, size_t index)
{
    return index < tenon_network_input_count(network) ? visible_port(&network->setup, false, index)
                                                      : NULL;
}

const tenon_port *tenon_network_output(const tenon_network *network, size_t index)
{
    return index < tenon_network_output_count(network) ? visible_port(&network->setup, true, index)
                                                       : NULL;
}

const tenon_port *tenon_network_default_input(const tenon_network *network, size_t index)
{
    const source_model *origin = network != NULL ? source_origin(network->setup.model) : NULL;
    return origin != NULL && index < origin->default_count ? &origin->defaults[index].port : NULL;
}

bool tenon_network_input_has_default(const tenon_network *network, size_t index)
{
    if (index >= tenon_network_input_count(network)) {
        return false;
    }
    const model_setup *setup = &network->setup;
    return setup_input_default(setup, setup_visible_position(setup, false, index)) != NULL;
}

static bool is_among(const model_setup *setup, size_t position, unsigned kinds)
{
    bool is_input = position < setup->input_count;
    if (setup_port_at(setup, position)->is_hidden) {
        return is_input && (kinds & STATE_INPUTS);
    }
    return kinds & (is_input ? VISIBLE_INPUTS : VISIBLE_OUTPUTS);
}

static const char *name_of_kinds(unsigned kinds)
{
    if (kinds & VISIBLE_INPUTS) {
        return kinds & VISIBLE_OUTPUTS ? "port" : "input";
    }
    return kinds & VISIBLE_OUTPUTS ? "output" : "state";
}

tenon_status network_find_port(const model_setup *setup, unsigned kinds, const char *name,
                               size_t *position)
{
    size_t count = setup->input_count + setup->output_count;
    for (*position = 0; *position < count; ++*position) {
        if (is_among(setup, *position, kinds) &&
            strcmp(setup_port_at(setup, *position)->facts.name, name) == 0) {
            return TENON_OK;
        }
    }
    error_set("the network has no %s '%s'; it has", name_of_kinds(kinds), name);
    size_t listed = 0;
    for (size_t other = 0; other < count; other++) {
        if (is_among(setup, other, kinds)) {
            error_append("%s '%s'", listed++ > 0 ? "," : "",
                         setup_port_at(setup, other)->facts.name);
        }
    }
    error_append("%s", listed == 0 ? " none" : "");
    return TENON_NOT_FOUND;
}

/* Gives the application's number for a port, which counts only the ports of its kind. */
static tenon_status find_index(const model_setup *setup, unsigned kind, const char *name,
                               size_t *index)
{
    size_t position;
    TRY(network_find_port(setup, kind, name, &position));
    *index = 0;
    for (size_t earlier = 0; earlier < position; earlier++) {
        *index += is_among(setup, earlier, kind);
    }
    return TENON_OK;
}

tenon_status tenon_network_find_input(const tenon_network *network, const char *name, size_t *index)
{
    if (network == NULL || name == NULL || index == NULL) {
        return FAIL_NULL_ARGUMENT();
    }
    return find_index(&network->setup, VISIBLE_INPUTS, name, index);
}

tenon_status tenon_network_find_output(const tenon_network *network, const char *name,
                                       size_t *index)
{
    if (network == NULL || name == NULL || index == NULL) {
        return FAIL_NULL_ARGUMENT();
    }
    return find_index(&network->setup, VISIBLE_OUTPUTS, name, index);
}

tenon_status network_conclude(tenon_network *network, model_setup *changed, tenon_status status)
{
    if (status == TENON_OK) {
        setup_assign(&network->setup, changed);
    }
    setup_destroy(changed);
    return status;
}

static tenon_status add_inputs(model_setup *setup, size_t count, const char *const *names)
{
    source_model *extended;
    TRY(defaults_add_inputs(setup->model, count, names, &extended));
    setup_extend(setup, extended);
    setup_find_batch_axes(setup);
    return infer_leniently(setup);
}

tenon_status tenon_network_add_inputs(tenon_network *network, size_t count,
                                      const char *const *names)
{
    if (network == NULL || (count > 0 && names == NULL)) {
        return FAIL_NULL_ARGUMENT();
    }
    model_setup changed;
    TRY(setup_clone(&network->setup, &changed));
    return network_conclude(network, &changed, add_inputs(&changed, count, names));
}

/* Fills `positions` with those of the named outputs, and then with those of the states' outputs. */
static tenon_status find_selected(const model_setup *setup, size_t count, const char *const *names,
                                  size_t *positions)
{
    for (size_t index = 0; index < count; index++) {
        if (names[index] == NULL) {
            return FAIL(TENON_BAD_ARGUMENT, "the name of output %zu is NULL", index);
        }
        TRY(network_find_port(setup, VISIBLE_OUTPUTS, names[index], &positions[index]));
        positions[index] -= setup->input_count;
    }
    for (size_t index = 0; index < setup->state_count; index++) {
        positions[count + index] = setup->states[index].tie.output;
    }
    return TENON_OK;
}

static tenon_status select_outputs(model_setup *changed, const model_setup *setup, size_t count,
                                   const char *const *names)
{
    size_t total = count + setup->state_count;
    size_t *positions = calloc(total, sizeof *positions);
    tenon_status status =
        positions != NULL ? find_selected(setup, count, names, positions) : FAIL_OUT_OF_MEMORY();
    if (status == TENON_OK) {
        status = setup_select_outputs(changed, setup, total, positions);
    }
    free(positions);
    return status == TENON_OK ? infer_leniently(changed) : status;
}

tenon_status tenon_network_select_outputs(tenon_network *network, size_t count,
                                          const char *const *names)
{
    if (network == NULL || names == NULL) {
        return FAIL_NULL_ARGUMENT();
    }
    if (count == 0) {
        return FAIL(TENON_BAD_ARGUMENT, "at least one output must be selected");
    }
    model_setup changed;
    TRY(setup_clone(&network->setup, &changed));
    return network_conclude(network, &changed,
                            select_outputs(&changed, &network->setup, count, names));
}

static tenon_status set_shape(setup_port *input, const tenon_shape *shape)
{
    size_t rank = strlen(input->layout);
    tenon_status status = shape_check_declared(input->facts.type, shape);
    if (status == TENON_OK && rank > 0 && rank != shape->rank) {
        status = FAIL(TENON_BAD_ARGUMENT, "the shape %s does not match its layout %s",
                      shape_text(shape).text, input->layout);
    }
    if (status != TENON_OK) {
        return FAIL_WITHIN(status, "input '%s'", input->facts.name);
    }
    input->facts.has_rank = true;
    input->facts.shape = (tenon_shape){shape->rank};
    memcpy(input->facts.shape.dimensions, shape->dimensions, shape->rank * sizeof(int64_t));
    return TENON_OK;
}

static tenon_status reshape(model_setup *setup, size_t count, const char *const *names,
                            const tenon_shape *shapes)
{
    for (size_t position = 0; position < count; position++) {
        if (names[position] == NULL) {
            return FAIL(TENON_BAD_ARGUMENT, "the name of input %zu is NULL", position);
        }
        size_t index;
        TRY(network_find_port(setup, VISIBLE_INPUTS | STATE_INPUTS, names[position], &index));
        TRY(set_shape(&setup->inputs[index], &shapes[position]));
    }
    setup_find_batch_axes(setup);
    tenon_status status = infer_strictly(setup);
    return status == TENON_OK ? status : FAIL_WITHIN(status, "at the new shapes");
}

tenon_status tenon_network_reshape(tenon_network *network, size_t count, const char *const *names,
                                   const tenon_shape *shapes)
{
    if (network == NULL || (count > 0 && (names == NULL || shapes == NULL))) {
        return FAIL_NULL_ARGUMENT();
    }
    model_setup changed;
    TRY(setup_clone(&network->setup, &changed));
    return network_conclude(network, &changed, reshape(&changed, count, names, shapes));
}

static tenon_status set_batch(model_setup *setup, int64_t batch)
{
    bool has_axis = false;
    for (size_t index = 0; index < setup->input_count; index++) {
        setup_port *input = &setup->inputs[index];
        if (input->batch_axis != NO_BATCH_AXIS && input->facts.has_rank) {
            tenon_shape shape = input->facts.shape;
            shape.dimensions[input->batch_axis] = batch;
            TRY(set_shape(input, &shape));
            has_axis = true;
        }
    }
    if (!has_axis && batch != 1) {
        return FAIL(TENON_BAD_ARGUMENT, "no input has a batch axis; a layout with N names one");
    }
    if (batch != 1) {
        TRY(states_check_batch_axes(setup));
    }
    setup->is_batch_set = true;
    setup_describe_states(setup);
    return infer_strictly(setup);
}

tenon_status tenon_network_set_batch(tenon_network *network, int64_t batch)
{
    if (network == NULL) {
        return FAIL_NULL_ARGUMENT();
    }
    model_setup changed;
    TRY(setup_clone(&network->setup, &changed));
    tenon_status status = network_conclude(network, &changed, set_batch(&changed, batch));
    return status == TENON_OK ? status : FAIL_WITHIN(status, "at batch %" PRId64, batch);
}

static tenon_status set_layout(setup_port *port, const char *layout)
{
    size_t rank = strlen(layout);
    if (rank > TENON_MAX_RANK ||
        (rank > 0 && port->facts.has_rank && rank != port->facts.shape.rank)) {
        return FAIL(TENON_BAD_ARGUMENT,
                    "the layout %s does not have one letter for each axis of %s", layout,
                    shape_text(&port->facts.shape).text);
    }
    memset(port->layout, 0, sizeof port->layout);
    for (size_t axis = 0; axis < rank; axis++) {
        char letter = ascii_upper(layout[axis]);
        if (letter != '?' && (letter < 'A' || letter > 'Z' || strchr(port->layout, letter))) {
            return FAIL(TENON_BAD_ARGUMENT, "the layout %s must be different letters, or ?",
                        layout);
        }
        port->layout[axis] = letter;
    }
    return TENON_OK;
}

static tenon_status lay_out(model_setup *setup, const char *name, const char *layout)
{
    size_t index;
    TRY(network_find_port(setup, VISIBLE_INPUTS | VISIBLE_OUTPUTS | STATE_INPUTS, name, &index));
    tenon_status status = set_layout(setup_port_at(setup, index), layout);
    if (status != TENON_OK) {
        return FAIL_WITHIN(status, "port '%s'", name);
    }
    setup_find_batch_axes(setup);
    return infer_leniently(setup);
}

tenon_status tenon_network_set_layout(tenon_network *network, const char *port_name,
                                      const char *layout)
{
    if (network == NULL || port_name == NULL || layout == NULL) {
        return FAIL_NULL_ARGUMENT();
    }
    model_setup changed;
    TRY(setup_clone(&network->setup, &changed));
    return network_conclude(network, &changed, lay_out(&changed, port_name, layout));
}

tenon_status network_restore_port(tenon_network *network, size_t index, const tenon_shape *shape,
                                  const char *layout)
{
    setup_port *port = setup_port_at(&network->setup, index);
    port->layout[0] = '\0';
    if (index >= network->setup.input_count) {
        port->facts.has_rank = false;
    } else if (shape != NULL) {
        TRY(set_shape(port, shape));
    }
    return set_layout(port, layout);
}

tenon_status network_settle(model_setup *setup)
{
    setup_find_batch_axes(setup);
    return infer_leniently(setup);
}

static tenon_status preprocess(model_setup *setup, const char *name,
                               const tenon_preprocessing *given)
{
    size_t index;
    TRY(network_find_port(setup, VISIBLE_INPUTS, name, &index));
    setup_port *input = &setup->inputs[index];
    preprocessing steps;
    source_model *extended;
    tenon_status status = preprocessing_describe(given, index, &input->facts, &steps);
    if (status == TENON_OK) {
        status = preprocessing_attach(setup->model, &steps, &extended);
    }
    if (status != TENON_OK) {
        return FAIL_WITHIN(status, "preprocessing '%s'", name);
    }
    setup_extend(setup, extended);
    preprocessing_change_port(&steps, &input->facts);
    TRY(set_layout(input, steps.layout));
    setup_find_batch_axes(setup);
    return infer_leniently(setup);
}

tenon_status tenon_network_preprocess(tenon_network *network, const char *input_name,
                                      const tenon_preprocessing *steps)
{
    if (network == NULL || input_name == NULL || steps == NULL) {
        return FAIL_NULL_ARGUMENT();
    }
    tenon_preprocessing known;
    TRY(SIZED_COPY(tenon_preprocessing, scale, steps, &known));
    model_setup changed;
    TRY(setup_clone(&network->setup, &changed));
    return network_conclude(network, &changed, preprocess(&changed, input_name, &known));
}
