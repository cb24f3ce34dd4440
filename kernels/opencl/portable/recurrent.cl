/* The steps of a recurrent layer. The host defines CELL, its GATES, ROWS and HELD_DEPTH.
 *
 * A work group takes ROWS rows and `lanes` units of one direction. Its work items are
 * [slices, lanes]: neighbors take neighboring units, so they read weights [directions, depth,
 * gates, units] side by side, and each slice sums its part of the depth. Slice N then owns row N,
 * whose state it keeps in registers. What the weights multiply lies in local memory.
 *
 * A phase is a product and the gates that follow it. A GRU that resets first has two in a step. If
 * a group has all the units, a launch takes many phases. Otherwise it takes one, since the next
 * needs what other groups wrote. Between launches the state is in the scratch buffer. */
#include "common/quads.cl"

#define PHASES (CELL == TENON_CELL_GRU ? 2 : 1)

/* The scratch buffer has these planes, each [rows, directions, units]. */
enum {
    PLANE_HIDDEN,
    PLANE_CARRIED,
    PLANE_FACTORS /* There are two of these, which launches read and write in turn. */
};

typedef struct unit_state {
    float hidden;
    float carried; /* This is an LSTM's cell state, or a GRU's update gate between its phases. */
    float factor;  /* The next phase multiplies the weights by this. */
} unit_state;

INLINE int offset_in(const int strides[4], int first, int row, int direction, int unit)
{
    return first * strides[0] + row * strides[1] + direction * strides[2] + unit * strides[3];
}

INLINE float flush_factor(float factor)
{
    return flush_factors((float4)factor).x;
}

/* Each slice holds the weights of HELD_DEPTH neighboring depths in registers for the whole launch.
 * The array has one spare depth, since HELD_DEPTH may be 0 and an array cannot be empty. */
typedef float held_weights[HELD_DEPTH + 1][GATES];

INLINE void hold_weights(held_weights held, global const float *weights, int units, int slice)
{
    UNROLL
    for (int index = 0; index < HELD_DEPTH * GATES; index++) {
        held[index / GATES][index % GATES] =
            flush_factor(weights[(slice * HELD_DEPTH * GATES + index) * units]);
    }
}

/* Sums one slice of the depth for the gates from `first_gate` up to `end_gate`. With its
 * arguments in a struct, NVIDIA's compiler made wide layers up to twice as slow. */
INLINE void multiply(float sums[ROWS][GATES], local const float *factors, held_weights held,
                     global const float *weights, int units, int slice, int slices, int first_gate,
                     int end_gate)
{
    UNROLL
    for (int index = 0; index < HELD_DEPTH; index++) {
        UNROLL
        for (int gate = first_gate; gate < end_gate; gate++) {
            UNROLL
            for (int row = 0; row < ROWS; row++) {
                sums[row][gate] +=
                    held[index][gate] * factors[row * units + slice * HELD_DEPTH + index];
            }
        }
    }

#pragma unroll 8
    for (int depth = slices * HELD_DEPTH + slice; depth < units; depth += slices) {
        UNROLL
        for (int gate = first_gate; gate < end_gate; gate++) {
            const float weight = flush_factor(weights[(depth * GATES + gate) * units]);
            UNROLL
            for (int row = 0; row < ROWS; row++) {
                sums[row][gate] += weight * factors[row * units + depth];
            }
        }
    }
}

/* `x` is a unit's projections, and `sums` is its products. */
INLINE unit_state apply_gates(unit_state state, int phase, const float x[GATES],
                              const float sums[GATES], float bias)
{
    const float first = x[0] + sums[0];
#if GATES == 1
    state.hidden = CELL == TENON_CELL_TANH ? tanh(first) : first < 0 ? 0 : first;
#elif GATES == 4
    state.carried =
        sigmoid_float(x[2] + sums[2]) * state.carried + sigmoid_float(first) * tanh(x[3] + sums[3]);
    state.hidden = sigmoid_float(x[1] + sums[1]) * tanh(state.carried);
#else
    float recurrence = sums[2];
    if (phase == 0) {
        const float reset = sigmoid_float(x[1] + sums[1]);
        state.carried = sigmoid_float(first);
        if (PHASES == 2) {
            state.factor = reset * state.hidden;
            return state;
        }
        recurrence = reset * (recurrence + bias);
    }
    state.hidden = state.carried * state.hidden + (1 - state.carried) * tanh(x[2] + recurrence);
#endif
    state.factor = state.hidden;
    return state;
}

#define FLOATS(buffer) ((global float *)START(buffer))

KERNEL recurrent(recurrent_parameters p, MEMORY, tensor_list tensors)
{
    enum { output, last_state, projections, weights, first_state, bias, lengths, scratch };
    local float factors[RECURRENT_FACTORS];
    local float parts[ROWS][GATES][GROUP_SIZE];

    const int launch = REPEAT_INDEX;
    const int item = get_local_id(0);
    const int lane = item % p.lanes;
    const int slice = item / p.lanes;
    const int slices = GROUP_SIZE / p.lanes;
    const int unit = (int)GROUP_INDEX % p.unit_blocks * p.lanes + lane;
    const int direction = (int)GROUP_INDEX / p.unit_blocks % p.directions;
    const int first_row = (int)GROUP_INDEX / p.unit_blocks / p.directions * ROWS;
    const int row = first_row + slice;
    const bool is_owner = slice < ROWS && row < p.rows && unit < p.units;

    const long plane = (long)p.rows * p.directions * p.units;
    global const float *saved_factors = FLOATS(scratch) + (PLANE_FACTORS + launch % 2) * plane;
    for (int index = item; index < ROWS * p.units; index += GROUP_SIZE) {
        const int source_row = min(first_row + index / p.units, p.rows - 1);
        const int depth = index % p.units;
        factors[index] = flush_factor(
            launch == 0
                ? FLOATS(first_state)[offset_in(p.state_strides, 0, source_row, direction, depth)]
                : saved_factors[(source_row * p.directions + direction) * p.units + depth]);
    }

    unit_state state = {0};
    global float *saved = FLOATS(scratch);
    long length = 0;
    float unit_bias = 0;
    if (is_owner) {
        saved += (row * p.directions + direction) * p.units + unit;
        length = IS_PRESENT(lengths) ? ((global const long *)START(lengths))[row] : p.steps;
        unit_bias = IS_PRESENT(bias) ? FLOATS(bias)[direction * p.units + unit] : 0;
        if (launch == 0) {
            global const float *first =
                FLOATS(first_state) + offset_in(p.state_strides, 0, row, direction, unit);
            state.hidden = first[0];
            state.carried = first[p.state_strides[0]];
        } else {
            state.hidden = saved[PLANE_HIDDEN * plane];
            state.carried = saved[PLANE_CARRIED * plane];
        }
        state.factor = state.hidden;
    }

    global const float *column =
        FLOATS(weights) + direction * GATES * p.units * p.units + min(unit, p.units - 1);
    held_weights held;
    hold_weights(held, column, p.units, slice);

    const int end = min((launch + 1) * p.launch_phases, p.steps * PHASES);
    for (int position = launch * p.launch_phases; position < end; position++) {
        const int phase = position % PHASES;
        const int step = position / PHASES;
        const int time = p.reverse || direction == 1 ? p.steps - 1 - step : step;

        /* The projections are loaded first, so that they arrive during the product. */
        float x[GATES] = {0};
        if (is_owner) {
            UNROLL
            for (int gate = 0; gate < GATES; gate++) {
                x[gate] = FLOATS(projections)[offset_in(p.projection_strides, time, row, direction,
                                                        gate * p.units + unit)];
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        float sums[ROWS][GATES] = {{0}};
        if (phase == 0) {
            multiply(sums, factors, held, column, p.units, slice, slices, 0,
                     PHASES == 2 ? 2 : GATES);
        } else {
            multiply(sums, factors, held, column, p.units, slice, slices, 2, GATES);
        }
        UNROLL
        for (int index = 0; index < ROWS * GATES; index++) {
            parts[index / GATES][index % GATES][item] = sums[index / GATES][index % GATES];
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        if (is_owner) {
            float totals[GATES] = {0};
            for (int source = lane; source < GROUP_SIZE; source += p.lanes) {
                UNROLL
                for (int gate = 0; gate < GATES; gate++) {
                    totals[gate] += parts[slice][gate][source];
                }
            }
            if (time < length) {
                state = apply_gates(state, phase, x, totals, unit_bias);
            }
            factors[slice * p.units + unit] = flush_factor(state.factor);
            if (phase == PHASES - 1) {
                FLOATS(output)[offset_in(p.output_strides, time, row, direction, unit)] =
                    time < length ? state.hidden : 0;
            }
        }
    }

    if (is_owner && end < p.steps * PHASES) {
        saved[PLANE_HIDDEN * plane] = state.hidden;
        saved[PLANE_CARRIED * plane] = state.carried;
        saved[(PLANE_FACTORS + (launch + 1) % 2) * plane] = state.factor;
    } else if (is_owner) {
        global float *last =
            FLOATS(last_state) + offset_in(p.last_state_strides, 0, row, direction, unit);
        last[0] = state.hidden;
        if (CELL == TENON_CELL_LSTM) {
            last[p.last_state_strides[0]] = state.carried;
        }
    }
}
