#include "core/quantization/layers.h"

#include <string.h>

#define NONE SIZE_MAX

typedef struct finder {
    const source_model *model;
    layer_list *found;
    size_t *layer_of;    /* by node */
    size_t *measured_of; /* by value */
} finder;

/* Only a node that is written in the main graph, and has a result, can be edited. */
static bool is_a(const source_node *node, const char *type)
{
    return node != NULL && node->file_offset != 0 && node->output_count > 0 &&
           node->outputs[0] != TENON_NO_VALUE && strcmp(node->type, type) == 0;
}

static tenon_status count_uses(const source_node *node, void *argument)
{
    size_t *uses = argument;
    for (size_t index = 0; index < node->input_count; index++) {
        if (node->inputs[index] != TENON_NO_VALUE) {
            uses[node->inputs[index]]++;
        }
    }
    for (size_t index = 0; index < node->attribute_count; index++) {
        const source_graph *nested = node->attributes[index].graph;
        for (size_t output = 0; nested != NULL && output < nested->output_count; output++) {
            uses[nested->outputs[output]]++;
        }
    }
    return TENON_OK;
}

/* NULL for a value that is no plain constant. */
static const source_tensor *constant_of(const finder *state, tenon_value_id id)
{
    const source_node *producer = state->found->producers[id];
    while (is_a(producer, "Identity") && producer->input_count == 1 &&
           producer->inputs[0] != TENON_NO_VALUE) {
        id = producer->inputs[0];
        producer = state->found->producers[id];
    }
    const source_attribute *given =
        is_a(producer, "Constant") ? source_find_attribute(producer, "value") : NULL;
    return given != NULL ? given->tensor : state->model->values[id].tensor;
}

static bool has_two_inputs(const source_node *node)
{
    return node->input_count >= 2 && node->inputs[0] != TENON_NO_VALUE &&
           node->inputs[1] != TENON_NO_VALUE;
}

static bool describe_layer(const finder *state, const source_node *node, layer *described)
{
    bool is_convolution = is_a(node, "Conv");
    if ((!is_convolution && !is_a(node, "Gemm") && !is_a(node, "MatMul")) ||
        !has_two_inputs(node) || constant_of(state, node->inputs[0]) != NULL) {
        return false;
    }
    const source_attribute *flag = source_find_attribute(node, "transB");
    bool is_transposed = flag != NULL && flag->integers != NULL && flag->integers[0] != 0;
    const source_tensor *weights = constant_of(state, node->inputs[1]);
    *described = (layer){node, weights, is_convolution || is_transposed ? 0 : 1};
    return weights != NULL && weights->type == TENON_F32 && weights->bytes > 0 &&
           (is_convolution ? weights->shape.rank > 2 : weights->shape.rank == 2);
}

static size_t measure(finder *state, tenon_value_id id)
{
    if (state->measured_of[id] == NONE) {
        state->measured_of[id] = state->found->measured_count;
        state->found->measured[state->found->measured_count++] = id;
    }
    return state->measured_of[id];
}

static void add_read(finder *state, byte_read read)
{
    state->found->reads[state->found->read_count++] = read;
}

/* A pool's input and output have the same steps, so that nothing is rounded twice. */
static void add_layer(finder *state, const source_node *node, layer described)
{
    layer_list *found = state->found;
    tenon_value_id input = node->inputs[0];
    const source_node *pool = found->producers[input];
    bool is_new = state->measured_of[input] == NONE;
    described.measured = measure(state, input);
    add_read(state, (byte_read){node, 0, found->count, described.measured});
    if (is_new && is_a(pool, "MaxPool") && pool->outputs[0] == input && pool->input_count == 1 &&
        pool->inputs[0] != TENON_NO_VALUE && found->uses[pool->inputs[0]] == 1) {
        add_read(state, (byte_read){pool, 0, found->count, described.measured});
    }
    state->layer_of[node - state->model->graph.nodes] = found->count;
    found->items[found->count++] = described;
}

/* The convolution that alone gives a value, through a batch norm if there is one, or NONE. */
static size_t convolution_before(const finder *state, tenon_value_id id)
{
    const layer_list *found = state->found;
    const source_node *producer = found->producers[id];
    if (found->uses[id] == 1 && is_a(producer, "BatchNormalization") && has_two_inputs(producer)) {
        return convolution_before(state, producer->inputs[0]);
    }
    return found->uses[id] == 1 && is_a(producer, "Conv")
               ? state->layer_of[producer - state->model->graph.nodes]
               : NONE;
}

/* Of two convolutions, the later takes the earlier as its residual. A sum with a constant is a
 * bias, however that constant is made, and only a layer's input or output is surely none. */
static void add_residual(finder *state, const source_node *sum)
{
    const size_t layers[] = {convolution_before(state, sum->inputs[0]),
                             convolution_before(state, sum->inputs[1])};
    size_t own = layers[0] == NONE || (layers[1] != NONE && layers[1] > layers[0]);
    tenon_value_id residual = sum->inputs[1 - own];
    if (layers[own] != NONE && (layers[1 - own] != NONE || state->measured_of[residual] != NONE)) {
        add_read(state, (byte_read){sum, 1 - own, layers[own], measure(state, residual)});
    }
}

static void index_values(finder *state)
{
    const source_graph *body = &state->model->graph;
    layer_list *found = state->found;
    source_visit(body, count_uses, found->uses);
    for (size_t index = 0; index < body->output_count; index++) {
        found->uses[body->outputs[index]]++;
    }
    for (const source_node *node = body->nodes; node < body->nodes + body->node_count; node++) {
        for (size_t index = 0; index < node->output_count; index++) {
            if (node->outputs[index] != TENON_NO_VALUE) {
                found->producers[node->outputs[index]] = node;
            }
        }
    }
    memset(state->layer_of, 0xff, body->node_count * sizeof(size_t));
    memset(state->measured_of, 0xff, state->model->value_count * sizeof(size_t));
}

tenon_status layers_find(const source_model *model, region *memory, layer_list *found)
{
    const source_graph *body = &model->graph;
    *found = (layer_list){
        .items = region_allocate(memory, body->node_count, sizeof *found->items),
        .reads = region_allocate(memory, body->node_count, sizeof *found->reads),
        .measured = region_allocate(memory, body->node_count, sizeof *found->measured),
        .uses = region_allocate(memory, model->value_count, sizeof *found->uses),
        .producers = region_allocate(memory, model->value_count, sizeof *found->producers),
    };
    finder state = {model, found, region_allocate(memory, body->node_count, sizeof(size_t)),
                    region_allocate(memory, model->value_count, sizeof(size_t))};
    if (!found->items || !found->reads || !found->measured || !found->uses || !found->producers ||
        !state.layer_of || !state.measured_of) {
        return FAIL_OUT_OF_MEMORY();
    }
    index_values(&state);
    for (const source_node *node = body->nodes; node < body->nodes + body->node_count; node++) {
        layer described;
        if (describe_layer(&state, node, &described)) {
            add_layer(&state, node, described);
        } else if (is_a(node, "Add") && has_two_inputs(node)) {
            add_residual(&state, node);
        }
    }
    if (found->count == 0) {
        return FAIL(TENON_UNSUPPORTED, "the model has no Conv, Gemm or MatMul with constant f32 "
                                       "weights to quantize; is it quantized already?");
    }
    return TENON_OK;
}
