#include "plugins/gpu/operators/fusion/excitation.h"

#include "kernels/opencl/sources.h"
#include "plugins/common/epilogue.h"
#include "plugins/gpu/operators/definitions.h"
#include "plugins/gpu/operators/fusion/lazy.h"
#include "plugins/gpu/operators/fusion/reduction.h"
#include "plugins/gpu/operators/gemm/description.h"
#include "plugins/gpu/operators/packing.h"
#include "plugins/gpu/schedule/placement.h"

enum {
    OCTET = 8,
    LEAST_SLAB_OCTETS = 8, /* These fill a memory transaction. */
    NVIDIA_ITEMS = 512,
    /* A compute unit reads about this many elements from its cache in the time of a launch. */
    ELEMENTS_PER_LAUNCH = 160 * 1024,
    /* The block saves this many launches. */
    SAVED_LAUNCHES = 3
};

typedef struct dense_layer {
    gpu_view weights; /* These are [inputs, outputs]. */
    epilogue rest;
} dense_layer;

typedef struct block {
    const tenon_value *image;
    dense_layer layers[2];
    const tenon_value *result;
} block;

/* ---- Matching ---- */

static bool is_mean_of_pixels(const tenon_node *node)
{
    const tenon_operation *operation = node->operation;
    const tenon_shape *shape = &node->inputs[0]->shape;
    return operation->kind == TENON_OPERATOR_REDUCE &&
           operation->as.reduce.function == TENON_REDUCE_MEAN &&
           node->inputs[0]->type == TENON_F32 && shape->rank > 2 &&
           operation->as.reduce.axes == (UINT32_C(1) << shape->rank) - 4;
}

/* Moves `*value` on past any reshapes, and returns its only reader, or NULL. */
static const tenon_node *next_node(const tenon_value **value)
{
    const tenon_node *node = sole_consumer(*value);
    while (node && node->operation->kind == TENON_OPERATOR_RESHAPE) {
        *value = node->outputs[0];
        node = sole_consumer(*value);
    }
    return node;
}

/* Gives the weights of a node that multiplies each of `batch` rows by one constant matrix. */
static bool find_weights(const gpu_schedule *schedule, const tenon_node *node, int64_t batch,
                         gpu_view *weights)
{
    const tenon_operation *operation = node->operation;
    const bool is_conv = operation->kind == TENON_OPERATOR_CONV;
    if (!is_conv &&
        (operation->kind != TENON_OPERATOR_MATMUL || operation->as.matmul.transpose_a)) {
        return false;
    }
    const tenon_shape *from = &node->inputs[0]->shape;
    const tenon_shape *to = &node->outputs[0]->shape;
    const size_t axis = is_conv ? 1 : from->rank - 1;
    const tenon_shape shape = {2, {from->dimensions[axis], to->dimensions[axis]}};
    const bool is_transposed = is_conv || operation->as.matmul.transpose_b;
    const gpu_view pattern =
        gpu_view_contiguous(TENON_F32, &shape, is_transposed ? 0 : GPU_LAST_AXIS);
    for (size_t index = 0; is_conv && index + 2 < from->rank; index++) {
        if (operation->as.conv.window.pads_before[index] != 0) {
            return false;
        }
    }
    return node->inputs[1]->kind == TENON_VALUE_CONSTANT &&
           tenon_shape_elements(&node->inputs[1]->shape) == tenon_shape_elements(&shape) &&
           (!is_conv || operation->as.conv.groups == 1) &&
           tenon_shape_elements(from) == batch * shape.dimensions[0] &&
           tenon_shape_elements(to) == batch * shape.dimensions[1] &&
           gpu_view_compose(&schedule->views[node->inputs[1]->id], &pattern, weights);
}

static bool accepts_bias(void *context, const epilogue *matched, const tenon_value *term)
{
    const gpu_view *weights = context;
    const tenon_shape *shape = &term->shape;
    const size_t axis =
        matched->result->producer->operation->kind == TENON_OPERATOR_CONV ? 1 : shape->rank - 1;
    return term->kind == TENON_VALUE_CONSTANT &&
           shape->dimensions[axis] == weights->shape.dimensions[1] &&
           tenon_shape_elements(shape) == shape->dimensions[axis];
}

static bool refuses_residual(void *context, const epilogue *matched, const tenon_value *term)
{
    (void)context, (void)matched, (void)term;
    return false;
}

static bool accepts_activation(void *context, const epilogue *matched, const tenon_operation *unary)
{
    (void)context, (void)matched, (void)unary;
    return true;
}

static bool match_block(const gpu_schedule *schedule, const tenon_node *mean, block *found)
{
    found->image = mean->inputs[0];
    const tenon_value *value = mean->outputs[0];
    for (dense_layer *layer = found->layers; layer < found->layers + 2; layer++) {
        const tenon_node *node = next_node(&value);
        if (!node || node->inputs[0] != value ||
            !find_weights(schedule, node, found->image->shape.dimensions[0], &layer->weights)) {
            return false;
        }
        const epilogue_policy policy = {&layer->weights, accepts_bias, refuses_residual,
                                        accepts_activation};
        layer->rest = epilogue_match(node, &policy);
        if (layer->rest.bias && layer->rest.bias->kind != TENON_VALUE_CONSTANT) {
            return false;
        }
        value = layer->rest.result;
    }
    const tenon_node *product = next_node(&value);
    if (!product || product->operation->kind != TENON_OPERATOR_BINARY ||
        product->operation->as.binary.function != TENON_BINARY_MULTIPLY) {
        return false;
    }
    found->result = product->outputs[0];
    return product->inputs[product->inputs[0] == value] == found->image &&
           tenon_shape_equal(&value->shape, &mean->outputs[0]->shape);
}

/* ---- Launching ---- */

/* Gives an image the axes [batch, channels, pixels]. Returns false if it has no whole octets. */
static bool flatten(gpu_view *image)
{
    const int64_t *sizes = image->shape.dimensions;
    const tenon_shape shape = {
        3, {sizes[0], sizes[1], tenon_shape_product(&image->shape, 2, image->shape.rank)}};
    const gpu_view pattern = gpu_view_contiguous(image->type, &shape, GPU_LAST_AXIS);
    return gpu_view_compose(image, &pattern, image) && gpu_view_has_runs(image, 1, OCTET);
}

static int64_t count_items(const gpu_schedule *schedule)
{
    return schedule->options.tier == GPU_TIER_NVIDIA ? NVIDIA_ITEMS : schedule->limits->group_size;
}

static excitation_parameters divide_work(const gpu_schedule *schedule, const block *found,
                                         const gpu_view *image, const gpu_view *output)
{
    const int64_t items = count_items(schedule);
    const int64_t *sizes = image->shape.dimensions;
    /* Every work group repeats the first layer, so a compute unit should get only one. */
    const int64_t wanted = schedule->limits->compute_units / sizes[0];
    const int64_t even = wanted > 0 ? gpu_divide_up(sizes[1] / OCTET, wanted) : INT64_MAX;
    const int64_t most_octets =
        gpu_lesser(even > LEAST_SLAB_OCTETS ? even : LEAST_SLAB_OCTETS, items / OCTET);
    const int64_t channel_slabs = gpu_divide_up(sizes[1] / OCTET, most_octets);
    const int64_t octets = gpu_divide_up(sizes[1] / OCTET, channel_slabs);
    const int64_t most = gpu_divide_up(sizes[2], items / octets * EXCITATION_BATCH);
    excitation_parameters parameters = {
        .channels = (int)sizes[1],
        .hidden = (int)found->layers[0].weights.shape.dimensions[1],
        .pixels = (int)sizes[2],
        .slab_octets = (int)octets,
        .channel_slabs = gpu_divisor_of(channel_slabs),
        .pixel_slabs = gpu_divisor_of(gpu_lesser(wanted / channel_slabs, most)),
        .image_strides = {(int)image->strides[0], (int)image->strides[2]},
        .output_strides = {(int)output->strides[0], (int)output->strides[2]},
    };
    for (size_t index = 0; index < 2; index++) {
        const gpu_activation activation = gpu_activation_of(found->layers[index].rest.activation);
        parameters.alphas[index] = activation.alpha;
        parameters.betas[index] = activation.beta;
    }
    return parameters;
}

/* Returns the rows that the kernel averages. `rounds` work groups run on each compute unit. */
static gpu_view squeeze(gpu_schedule *schedule, const gpu_view *image, int64_t rounds,
                        excitation_parameters *parameters)
{
    const bool is_small = rounds * parameters->pixels * parameters->channels <= ELEMENTS_PER_LAUNCH;
    const gpu_view rows = is_small ? *image : gpu_schedule_sliced_means(schedule, image);
    parameters->squeezed_rows = is_small ? parameters->pixels : (int)rows.shape.dimensions[0];
    parameters->squeezed_strides[0] = is_small ? (int)rows.strides[0] : parameters->channels;
    parameters->squeezed_strides[1] = (int)rows.strides[is_small ? 2 : 0];
    return rows;
}

static void launch(gpu_schedule *schedule, const block *found, gpu_view *buffers,
                   const excitation_parameters *parameters, int64_t groups)
{
    for (size_t index = 0; index < 2; index++) {
        const dense_layer *layer = &found->layers[index];
        gpu_view *pair = &buffers[index == 0 ? EXCITATION_HIDDEN_WEIGHTS : EXCITATION_GATE_WEIGHTS];
        pair[0] =
            gpu_schedule_pack_as(schedule, &layer->weights, gpu_factor_type(schedule, TENON_F32),
                                 gpu_round_up(gpu_view_row_length(&layer->weights), OCTET));
        pair[1] = gpu_schedule_stored(schedule, layer->rest.bias);
    }
    gpu_definitions definitions = gpu_define_buffers(TENON_F32, buffers, EXCITATION_BUFFERS);
    gpu_define(&definitions, "ITEMS", count_items(schedule));
    gpu_define(&definitions, "HIDDEN_ACTIVATION",
               gpu_activation_of(found->layers[0].rest.activation).function);
    gpu_define(&definitions, "GATE_ACTIVATION",
               gpu_activation_of(found->layers[1].rest.activation).function);
    gpu_schedule_launch(schedule,
                        &(gpu_launch){
                            .kernel = {opencl_excitation_source, definitions.text, "excite"},
                            .parameters = parameters,
                            .parameter_bytes = sizeof *parameters,
                            .buffers = buffers,
                            .buffer_count = EXCITATION_BUFFERS,
                            .items = groups * count_items(schedule),
                            .group_size = count_items(schedule),
                        });
}

bool gpu_schedule_excitation(gpu_schedule *schedule, const tenon_node *node)
{
    block found;
    if (!is_mean_of_pixels(node) || !match_block(schedule, node, &found) ||
        gpu_natural_axis(schedule, found.image) != 1 || count_items(schedule) < OCTET) {
        return false;
    }
    gpu_materialize(schedule, found.image);
    gpu_view buffers[EXCITATION_BUFFERS] = {gpu_reserve(schedule, found.result, 1),
                                            schedule->views[found.image->id]};
    gpu_view *image = &buffers[EXCITATION_IMAGE];
    if (!flatten(&buffers[EXCITATION_OUTPUT]) || !flatten(image)) {
        return false;
    }
    excitation_parameters parameters =
        divide_work(schedule, &found, image, &buffers[EXCITATION_OUTPUT]);
    const int64_t groups =
        image->shape.dimensions[0] * parameters.channel_slabs.value * parameters.pixel_slabs.value;
    const int64_t rounds = gpu_divide_up(groups, schedule->limits->compute_units);
    if (parameters.channels > OCTET * count_items(schedule) ||
        parameters.hidden > count_items(schedule) ||
        rounds * parameters.channels * parameters.hidden > SAVED_LAUNCHES * ELEMENTS_PER_LAUNCH) {
        return false;
    }
    buffers[EXCITATION_SQUEEZED] = squeeze(schedule, image, rounds, &parameters);
    launch(schedule, &found, buffers, &parameters, groups);
    for (const tenon_value *value = node->outputs[0]; value != found.result;
         value = value->consumers[0]->outputs[0]) {
        schedule->states[value->id] = GPU_VALUE_FUSED;
    }
    schedule->states[found.result->id] = GPU_VALUE_READY;
    return true;
}
