#include "core/batch/setup.h"

#include "core/source/defaults.h"
#include "core/source/selection.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t port_count(const model_setup *setup)
{
    return setup->input_count + setup->output_count;
}

static void assign_port(setup_port *port, const tenon_port *facts)
{
    snprintf(port->layout, sizeof port->layout, "%s", facts->layout);
    port->facts = *facts;
    port->facts.layout = port->layout;
}

tenon_status setup_create(source_model *model, model_setup *setup)
{
    *setup = (model_setup){NULL, model->graph.input_count, model->graph.output_count};
    size_t capacity = source_input_capacity(model);
    setup->inputs = calloc(capacity + setup->output_count + 1, sizeof *setup->inputs);
    setup->states = calloc(setup->output_count + 1, sizeof *setup->states);
    if (setup->inputs == NULL || setup->states == NULL) {
        setup_destroy(setup);
        return FAIL_OUT_OF_MEMORY();
    }
    setup->model = source_retain(model);
    setup->outputs = setup->inputs + capacity;
    for (size_t index = 0; index < setup->input_count; index++) {
        assign_port(&setup->inputs[index], &model->inputs[index]);
    }
    for (size_t index = 0; index < setup->output_count; index++) {
        assign_port(&setup->outputs[index], &model->outputs[index]);
    }
    for (size_t index = 0; index < model->state_count; index++) {
        setup_add_state(setup, &model->states[index]);
    }
    setup_find_batch_axes(setup);
    return TENON_OK;
}

tenon_status setup_clone(const model_setup *original, model_setup *clone)
{
    TRY(setup_create(original->model, clone));
    setup_assign(clone, original);
    return TENON_OK;
}

void setup_destroy(model_setup *setup)
{
    source_release(setup->model);
    free(setup->inputs);
    free(setup->states);
    free(setup->caches.items);
}

setup_port *setup_port_at(const model_setup *setup, size_t position)
{
    return position < setup->input_count ? &setup->inputs[position]
                                         : &setup->outputs[position - setup->input_count];
}

size_t setup_visible_count(const model_setup *setup, bool is_output)
{
    return (is_output ? setup->output_count : setup->input_count) - setup->state_count;
}

size_t setup_visible_position(const model_setup *setup, bool is_output, size_t index)
{
    size_t position = is_output ? setup->input_count : 0;
    if (setup->state_count == 0) {
        return position + index;
    }
    for (size_t passed = 0;; position++) {
        if (!setup_port_at(setup, position)->is_hidden && passed++ == index) {
            return position;
        }
    }
}

const source_tensor *setup_input_default(const model_setup *setup, size_t position)
{
    const source_tensor *stored = defaults_value_of_input(setup->model, position);
    bool applies = stored != NULL && port_admits(&setup->inputs[position].facts, &stored->shape);
    return applies ? stored : NULL;
}

void setup_add_state(model_setup *setup, const source_state *tie)
{
    setup->inputs[tie->input].is_hidden = true;
    setup->outputs[tie->output].is_hidden = true;
    setup->states[setup->state_count++] =
        (setup_state){.tie = *tie, .capacity = TENON_DEFAULT_STATE_CAPACITY};
}

/* Returns the rank if there is no such axis. The first axis is tried last, since it is often a
 * batch that the other inputs have fixed. */
static size_t find_growing_axis(const setup_port *input)
{
    const tenon_shape *shape = &input->facts.shape;
    for (size_t turn = 1; turn <= shape->rank; turn++) {
        size_t axis = turn % shape->rank;
        if (shape->dimensions[axis] == TENON_DYNAMIC && axis != input->batch_axis) {
            return axis;
        }
    }
    return shape->rank;
}

void setup_describe_states(model_setup *setup)
{
    for (size_t index = 0; index < setup->state_count; index++) {
        setup_state *state = &setup->states[index];
        const setup_port *input = &setup->inputs[state->tie.input];
        const tenon_port *port = &input->facts;
        state->facts = (tenon_state){sizeof state->facts, port->name, port->type, port->shape};
        size_t axis = find_growing_axis(input);
        if (axis < port->shape.rank) {
            state->facts.growing_axis = axis;
            state->facts.capacity = state->capacity;
        }
    }
}

void setup_extend(model_setup *setup, source_model *derived)
{
    source_release(setup->model);
    setup->model = derived;
    for (; setup->input_count < derived->graph.input_count; setup->input_count++) {
        assign_port(&setup->inputs[setup->input_count], &derived->inputs[setup->input_count]);
    }
}

static void copy_port(setup_port *copy, const setup_port *original)
{
    assign_port(copy, &original->facts);
    copy->batch_axis = original->batch_axis;
    copy->is_hidden = original->is_hidden;
}

tenon_status setup_select_outputs(model_setup *clone, const model_setup *original, size_t count,
                                  const size_t *positions)
{
    source_model *derived;
    TRY(selection_derive(original->model, count, positions, &derived));
    setup_extend(clone, derived);
    clone->output_count = count;
    for (size_t index = 0; index < count; index++) {
        copy_port(&clone->outputs[index], &original->outputs[positions[index]]);
    }
    for (size_t index = 0; index < clone->state_count; index++) {
        source_state *tie = &clone->states[index].tie;
        tie->output = selection_find(count, positions, tie->output);
    }
    return TENON_OK;
}

void setup_assign(model_setup *target, const model_setup *source)
{
    target->input_count = source->input_count;
    target->output_count = source->output_count;
    for (size_t index = 0; index < port_count(source); index++) {
        copy_port(setup_port_at(target, index), setup_port_at(source, index));
    }
    target->state_count = source->state_count;
    for (size_t index = 0; index < source->state_count; index++) {
        target->states[index] = source->states[index];
        target->states[index].is_cache = false;
    }
    source_model *before = target->model;
    target->model = source_retain(source->model);
    source_release(before);
    target->declared_batch = source->declared_batch;
    target->is_batch_set = source->is_batch_set;
}

static void name_dimensions(tenon_port *port, const tenon_port *declared)
{
    size_t rank = port->has_rank && port->shape.rank == declared->shape.rank ? port->shape.rank : 0;
    for (size_t axis = 0; axis < TENON_MAX_RANK; axis++) {
        bool is_open = axis < rank && port->shape.dimensions[axis] == TENON_DYNAMIC;
        port->dimension_names[axis] = is_open ? declared->dimension_names[axis] : NULL;
    }
}

void setup_name_dimensions(model_setup *setup)
{
    for (size_t index = 0; index < setup->input_count; index++) {
        name_dimensions(&setup->inputs[index].facts, &setup->model->inputs[index]);
    }
    for (size_t index = 0; index < setup->output_count; index++) {
        name_dimensions(&setup->outputs[index].facts, &setup->model->outputs[index]);
    }
}

static size_t named_axis(const setup_port *port)
{
    const char *letter = strchr(port->layout, 'N');
    return letter != NULL ? (size_t)(letter - port->layout) : NO_BATCH_AXIS;
}

/* An input that was given another rank has lost the meaning of its axes. */
static size_t possible_axis(const setup_port *input, const tenon_port *declared)
{
    size_t axis = input->layout[0] == '\0' ? 0 : named_axis(input);
    if (!input->facts.has_rank) {
        return axis;
    }
    bool keeps_rank = !declared->has_rank || declared->shape.rank == input->facts.shape.rank;
    return keeps_rank && axis < input->facts.shape.rank ? axis : NO_BATCH_AXIS;
}

static int64_t declared_length(const tenon_port *declared, size_t axis)
{
    return declared->has_rank ? declared->shape.dimensions[axis] : TENON_DYNAMIC;
}

/* Rates how likely an axis is to be the batch. A first axis of 2 may as well be a stack of
 * states. A state only follows the batch of the other inputs. */
static int confidence(const setup_port *input, int64_t length)
{
    if (input->is_hidden) {
        return 1;
    }
    if (input->layout[0] != '\0') {
        return 4;
    }
    return length == 1 || length == TENON_DYNAMIC ? 3 : 2;
}

void setup_find_batch_axes(model_setup *setup)
{
    int best = 0;
    for (size_t index = 0; index < setup->input_count; index++) {
        setup_port *input = &setup->inputs[index];
        bool is_shared = input->layout[0] == '\0' && defaults_is_added_input(setup->model, index);
        input->batch_axis =
            is_shared ? NO_BATCH_AXIS : possible_axis(input, &setup->model->inputs[index]);
        if (input->batch_axis == NO_BATCH_AXIS) {
            continue;
        }
        int64_t length = declared_length(&setup->model->inputs[index], input->batch_axis);
        if (confidence(input, length) > best) {
            best = confidence(input, length);
            setup->declared_batch = length;
        }
    }
    for (size_t index = 0; index < setup->input_count; index++) {
        setup_port *input = &setup->inputs[index];
        if (input->layout[0] == '\0' &&
            declared_length(&setup->model->inputs[index], 0) != setup->declared_batch) {
            input->batch_axis = NO_BATCH_AXIS;
        }
    }
    for (size_t index = 0; index < setup->output_count; index++) {
        size_t axis = named_axis(&setup->outputs[index]);
        setup->outputs[index].batch_axis = axis == NO_BATCH_AXIS ? 0 : axis;
    }
    for (size_t index = 0; index < setup->state_count; index++) {
        const source_state *tie = &setup->states[index].tie;
        if (setup->inputs[tie->input].batch_axis != NO_BATCH_AXIS) {
            setup->outputs[tie->output].batch_axis = setup->inputs[tie->input].batch_axis;
        }
    }
    setup_describe_states(setup);
}

int64_t setup_rows(const model_setup *setup)
{
    for (size_t index = 0; index < setup->input_count; index++) {
        const setup_port *input = &setup->inputs[index];
        const tenon_shape *shape = &input->facts.shape;
        if (input->batch_axis < shape->rank && shape->dimensions[input->batch_axis] > 1) {
            return shape->dimensions[input->batch_axis];
        }
    }
    return 1;
}

const tenon_port *setup_dynamic_input(const model_setup *setup)
{
    for (size_t index = 0; index < setup->input_count; index++) {
        const tenon_port *port = &setup->inputs[index].facts;
        if (!port_is_static(port)) {
            return port;
        }
    }
    return NULL;
}

bool port_is_static(const tenon_port *port)
{
    return port->has_rank && shape_is_static(&port->shape);
}

bool port_admits(const tenon_port *port, const tenon_shape *shape)
{
    bool admits = port->shape.rank == shape->rank;
    for (size_t axis = 0; admits && axis < shape->rank; axis++) {
        int64_t length = port->shape.dimensions[axis];
        admits = length == TENON_DYNAMIC || length == shape->dimensions[axis];
    }
    return admits || !port->has_rank;
}
