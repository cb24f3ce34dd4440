/* The input's share of the gates is one product for all steps. Only the state's is per step. */
#include "core/lowering/recurrent.h"

#include "core/base/bounds.h"
#include "core/lowering/arithmetic.h"
#include "core/lowering/limits.h"
#include "core/lowering/movement.h"

#include <strings.h>

typedef value *activation_formula(graph *target, value *x, gate_activation parameters);

static value *affine(graph *target, value *x, gate_activation parameters)
{
    return compose_shift(target, compose_scale(target, x, parameters.alpha), parameters.beta);
}

static value *scaled_tanh(graph *target, value *x, gate_activation parameters)
{
    value *curve = emit_unary(target, TENON_UNARY_TANH, compose_scale(target, x, parameters.beta));
    return compose_scale(target, curve, parameters.alpha);
}

static value *softsign(graph *target, value *x, gate_activation parameters)
{
    (void)parameters;
    return compose_softsign(target, x);
}

static value *thresholded_relu(graph *target, value *x, gate_activation parameters)
{
    return compose_threshold(target, x, parameters.alpha);
}

typedef struct known_activation {
    gate_activation defaults;
    size_t parameter_count;
    tenon_unary_function function;
    activation_formula *formula; /* where there is no such function */
} known_activation;

static const known_activation known_activations[] = {
    {{"Affine", 1, 0}, 2, .formula = affine},
    {{"Elu", 1}, 1, TENON_UNARY_ELU},
    {{"HardSigmoid", 0.2F, 0.5F}, 2, TENON_UNARY_HARD_SIGMOID},
    {{"LeakyRelu", 0.01F}, 1, TENON_UNARY_LEAKY_RELU},
    {{"Relu"}, 0, TENON_UNARY_RELU},
    {{"ScaledTanh", 1, 1}, 2, .formula = scaled_tanh},
    {{"Sigmoid"}, 0, TENON_UNARY_SIGMOID},
    {{"Softplus"}, 0, TENON_UNARY_SOFTPLUS},
    {{"Softsign"}, 0, .formula = softsign},
    {{"Tanh"}, 0, TENON_UNARY_TANH},
    {{"ThresholdedRelu", 1}, 1, .formula = thresholded_relu},
};

static const known_activation *find_activation(graph *target, const char *name)
{
    for (size_t index = 0; index < COUNT_OF(known_activations); index++) {
        if (strcasecmp(known_activations[index].defaults.name, name) == 0) {
            return &known_activations[index];
        }
    }
    graph_raise(target, TENON_UNSUPPORTED, "the activation '%s' is unknown", name);
}

gate_activation default_gate_activation(graph *target, const char *name, size_t *parameter_count)
{
    const known_activation *known = find_activation(target, name);
    *parameter_count = known->parameter_count;
    return known->defaults;
}

/* A layer, with what all of its steps share. */
typedef struct unrolling {
    graph *target;
    const recurrent_layer *layer;
    int64_t units;
    value *recurrence_bias; /* the part that cannot be added to the input's share beforehand */
} unrolling;

static value *activate(const unrolling *cell, size_t index, value *x)
{
    gate_activation chosen = cell->layer->activations[index];
    if (chosen.name == NULL) {
        chosen.name = index == 0 && cell->layer->cell != RECURRENT_PLAIN ? "Sigmoid" : "Tanh";
    }
    const known_activation *known = find_activation(cell->target, chosen.name);
    return known->formula != NULL
               ? known->formula(cell->target, x, chosen)
               : emit_activation(cell->target, known->function, x, chosen.alpha, chosen.beta);
}

static value *open_gate(const unrolling *cell, size_t activation, value *x)
{
    float clip = cell->layer->clip;
    x = clip > 0 ? emit_activation(cell->target, TENON_UNARY_CLIP, x, -clip, clip) : x;
    return activate(cell, activation, x);
}

/* One gate's part of an axis that runs through all of them. */
static value *gate_of(const unrolling *cell, value *x, size_t axis, size_t gate)
{
    size_t place = cell->layer->gates != NULL ? cell->layer->gates[gate] : gate;
    return emit_slice(cell->target, x, axis, (int64_t)place * cell->units, cell->units, 1);
}

static value *recur(const unrolling *cell, value *hidden, value *recurrence)
{
    return emit_matmul(cell->target, hidden, recurrence, false, true);
}

static recurrent_state step_plain(const unrolling *cell, value *input, recurrent_state state)
{
    value *share = recur(cell, state.hidden, cell->layer->recurrence);
    return (recurrent_state){open_gate(cell, 0, compose_add(cell->target, share, input))};
}

static recurrent_state step_gru(const unrolling *cell, value *input, recurrent_state state)
{
    graph *target = cell->target;
    value *recurrence = cell->layer->recurrence;
    value *share =
        compose_bias(target, recur(cell, state.hidden, recurrence), cell->recurrence_bias);
    value *sums = compose_add(target, share, input);
    value *update = open_gate(cell, 0, gate_of(cell, sums, 1, 0));
    value *reset = open_gate(cell, 0, gate_of(cell, sums, 1, 1));
    value *memory = cell->layer->linear_before_reset
                        ? compose_multiply(target, reset, gate_of(cell, share, 1, 2))
                        : recur(cell, compose_multiply(target, reset, state.hidden),
                                gate_of(cell, recurrence, 0, 2));
    value *fresh = open_gate(cell, 1, compose_add(target, memory, gate_of(cell, input, 1, 2)));
    value *kept = compose_multiply(target, update, compose_subtract(target, state.hidden, fresh));
    return (recurrent_state){compose_add(target, fresh, kept)};
}

static value *peeping_gate(const unrolling *cell, value *sums, size_t gate, value *memory)
{
    graph *target = cell->target;
    value *sum = gate_of(cell, sums, 1, gate);
    if (cell->layer->peepholes != NULL) {
        value *weights = emit_slice(target, cell->layer->peepholes, 0, (int64_t)gate * cell->units,
                                    cell->units, 1);
        sum = compose_add(target, sum, compose_multiply(target, memory, weights));
    }
    return open_gate(cell, 0, sum);
}

static recurrent_state step_lstm(const unrolling *cell, value *input, recurrent_state state)
{
    graph *target = cell->target;
    value *sums = compose_add(target, recur(cell, state.hidden, cell->layer->recurrence), input);
    value *admit = peeping_gate(cell, sums, 0, state.cell);
    value *keep = cell->layer->couples_forget
                      ? compose_subtract(target, emit_scalar(target, admit->type, 1), admit)
                      : peeping_gate(cell, sums, 2, state.cell);
    value *fresh = compose_multiply(target, admit, open_gate(cell, 1, gate_of(cell, sums, 1, 3)));
    value *memory = compose_add(target, compose_multiply(target, keep, state.cell), fresh);
    value *show = peeping_gate(cell, sums, 1, memory);
    return (recurrent_state){compose_multiply(target, show, activate(cell, 2, memory)), memory};
}

static recurrent_state (*const steps[])(const unrolling *, value *, recurrent_state) = {
    [RECURRENT_PLAIN] = step_plain,
    [RECURRENT_GRU] = step_gru,
    [RECURRENT_LSTM] = step_lstm,
};

static void expect_list(graph *target, const value *list, int64_t length, const char *role)
{
    if (list != NULL) {
        expect_shape(target, list, SHAPE(length), role);
    }
}

static unrolling check_layer(graph *target, const value *x, const recurrent_layer *layer)
{
    expect_rank(target, x, 3, 3, "the input");
    expect_rank(target, layer->recurrence, 2, 2, "the recurrence");
    int64_t units = layer->recurrence->shape.dimensions[1];
    int64_t width = units * layer->cell;
    expect_shape(target, layer->recurrence, SHAPE(width, units), "the recurrence");
    expect_shape(target, layer->weights, SHAPE(width, x->shape.dimensions[2]),
                 "the weights' shape");
    expect_list(target, layer->bias, width, "the bias");
    expect_list(target, layer->recurrence_bias, width, "the recurrence's bias");
    expect_list(target, layer->peepholes, 3 * units, "the peepholes' shape");
    expect_list(target, layer->lengths, x->shape.dimensions[1], "the lengths' shape");
    return (unrolling){target, layer, units};
}

static value *starting_state(const unrolling *cell, const value *x, value *given)
{
    tenon_shape shape = SHAPE(x->shape.dimensions[1], cell->units);
    if (given == NULL) {
        return compose_fill(cell->target, x->type, shape, 0);
    }
    expect_shape(cell->target, given, shape, "the initial state");
    return given;
}

/* [B, 1], or NULL where no row ends early: exporters often spell out the full length. */
static value *row_ends(graph *target, value *lengths, int64_t step_count)
{
    if (lengths == NULL || lengths->bytes == 0) {
        return NULL;
    }
    value *ends = emit_cast(target, lengths, TENON_I64);
    value *shortest = emit_reduce(target, TENON_REDUCE_MINIMUM, ends, AXIS_BIT(0));
    if (shortest->constant != NULL &&
        *(const int64_t *)graph_data(target, shortest) >= step_count) {
        return NULL;
    }
    return emit_unsqueeze(target, ends, 1);
}

static value *input_shares(unrolling *cell, value *x)
{
    graph *target = cell->target;
    const recurrent_layer *layer = cell->layer;
    value *bias = layer->bias;
    if (layer->cell == RECURRENT_GRU && layer->linear_before_reset) {
        cell->recurrence_bias = layer->recurrence_bias;
    } else if (layer->recurrence_bias != NULL) {
        bias = compose_bias(target, layer->recurrence_bias, bias);
    }
    return compose_bias(target, emit_matmul(target, x, layer->weights, false, true), bias);
}

value *compose_recurrent(graph *target, value *x, const recurrent_layer *layer,
                         recurrent_state *state)
{
    unrolling cell = check_layer(target, x, layer);
    state->hidden = starting_state(&cell, x, state->hidden);
    state->cell = layer->cell == RECURRENT_LSTM ? starting_state(&cell, x, state->cell) : NULL;
    int64_t count = x->shape.dimensions[0];
    if (count == 0) {
        return compose_fill(target, x->type, SHAPE(0, x->shape.dimensions[1], cell.units), 0);
    }
    check_unrolling(target, count);
    value *inputs = input_shares(&cell, x);
    value *ends = row_ends(target, layer->lengths, count);

    value **results = graph_allocate(target, (size_t)count, sizeof(value *));
    for (int64_t taken = 0; taken < count; taken++) {
        check_unrolling(target, count);
        int64_t time = layer->is_reverse ? count - 1 - taken : taken;
        recurrent_state next =
            steps[layer->cell](&cell, compose_pick(target, inputs, 0, time), *state);
        results[time] = next.hidden;
        if (ends != NULL) {
            value *is_running =
                emit_binary(target, TENON_BINARY_LESS, emit_integer(target, TENON_I64, time), ends);
            results[time] = compose_mask(target, is_running, next.hidden, 0);
            next.hidden = emit_select(target, is_running, next.hidden, state->hidden);
            next.cell = next.cell ? emit_select(target, is_running, next.cell, state->cell) : NULL;
        }
        *state = next;
    }
    return compose_stack(target, results, (size_t)count, 0);
}
