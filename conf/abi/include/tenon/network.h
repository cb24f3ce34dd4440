/* A network is a model that has been read but not yet loaded on a device. This header inspects its
 * ports, and changes their shapes, batch, layouts and preprocessing.
 *
 * Many threads may read or load a network at once, but no other thread may use it during a change.
 * A failed change leaves the network as it was. */
#ifndef TENON_NETWORK_H
#define TENON_NETWORK_H

#include <tenon/status.h>

TENON_BEGIN_DECLARATIONS

TENON_API size_t tenon_network_input_count(const tenon_network *network);
TENON_API size_t tenon_network_output_count(const tenon_network *network);

/* These functions return a port by its position in the model, or NULL past the last one. The port
 * is borrowed from the network, and shows later changes to the network. */
TENON_API const tenon_port *tenon_network_input(const tenon_network *network, size_t index);
TENON_API const tenon_port *tenon_network_output(const tenon_network *network, size_t index);

/* These functions find a port's position by its name, or fail with TENON_NOT_FOUND. */
TENON_API tenon_status tenon_network_find_input(const tenon_network *network, const char *name,
                                                size_t *index);
TENON_API tenon_status tenon_network_find_output(const tenon_network *network, const char *name,
                                                 size_t *index);

/* Returns an input that has a default value in the model, by its position among those, or NULL past
 * the last one. Such an input is a constant until tenon_network_add_inputs names it. */
TENON_API const tenon_port *tenon_network_default_input(const tenon_network *network, size_t index);

/* Makes inputs of the `count` named defaults, numbered in that order after the present inputs. A
 * name that is an input already is passed over. A request's own tensor for such an input starts
 * with the default value, unless the input is reshaped to exclude it, or preprocessed. All rows of
 * a batch share the input, unless it is given a layout with N. */
TENON_API tenon_status tenon_network_add_inputs(tenon_network *network, size_t count,
                                                const char *const *names);

/* Tells whether a request's own tensor for an input starts with a default value. */
TENON_API bool tenon_network_input_has_default(const tenon_network *network, size_t index);

/* Keeps only the `count` named outputs, numbered in that order, and drops the nodes that neither
 * they nor a state need. The inputs stay as they are. An output port that was borrowed before then
 * shows the output that now has its number, and must not be used if there is none. */
TENON_API tenon_status tenon_network_select_outputs(tenon_network *network, size_t count,
                                                    const char *const *names);

/* Gives the `count` named inputs new shapes, all at once, and infers the outputs' shapes. A
 * dimension may be TENON_DYNAMIC. The model then runs as it is written, at the new shapes: use
 * tenon_network_set_batch for rows that must stay independent. A name may also be a state's. */
TENON_API tenon_status tenon_network_reshape(tenon_network *network, size_t count,
                                             const char *const *names, const tenon_shape *shapes);

/* Sets the batch axis of every input that has one, to a count or to TENON_DYNAMIC. The rows of the
 * batch are independent of each other: a model that was exported for batch 1 runs as that many
 * copies of itself. docs/api.md covers the other cases. */
TENON_API tenon_status tenon_network_set_batch(tenon_network *network, int64_t batch);

/* Says what the axes of an input, output or state are, as in "NCHW" or "?N?". Without a layout the
 * batch is axis 0. An input whose layout has no N is shared by all rows of a batch. */
TENON_API tenon_status tenon_network_set_layout(tenon_network *network, const char *port_name,
                                                const char *layout);

typedef enum tenon_resize_filter {
    TENON_RESIZE_NEAREST = 1,
    TENON_RESIZE_LINEAR = 2,
    TENON_RESIZE_CUBIC = 3,
    /* This filter is linear, and when it shrinks a picture it averages every pixel that it
     * covers. */
    TENON_RESIZE_SMOOTH = 4
} tenon_resize_filter;

/* The steps that turn the caller's tensors into those that the model expects. They apply in the
 * order of the members. Zero the members that you do not set. */
typedef struct tenon_preprocessing {
    size_t size; /* sizeof(tenon_preprocessing) */
    /* The element type of the caller's tensors. */
    tenon_element_type type;
    /* The layout of the caller's tensors, such as "NHWC". It has the model's letters in any
     * order. */
    const char *layout;
    /* The layout that the model expects, which is needed if the input has no layout yet. */
    const char *model_layout;
    /* With a filter, the caller's tensors may have any height and width. */
    tenon_resize_filter resize;
    /* Whether to turn RGB into BGR, or BGR into RGB. */
    bool reverse_channels;
    /* The mean is subtracted, and the result is divided by the scale. Each is one number for all
     * channels, or one for each of up to 16 channels, in the model's order. */
    size_t mean_count;
    const float *mean;
    size_t scale_count;
    const float *scale;
} tenon_preprocessing;

/* Makes preprocessing a part of the network, so that it runs on the device. Call this at most once
 * for each input. The input's port then describes the caller's tensors. `steps` is copied. */
TENON_API tenon_status tenon_network_preprocess(tenon_network *network, const char *input_name,
                                                const tenon_preprocessing *steps);

/* Describes the model. The keys are name, format, producer, nodes and weights_bytes. An ONNX model
 * adds ir_version, producer_name, domain, description, graph_description and any version. */
TENON_API tenon_status tenon_network_get_properties(const tenon_network *network,
                                                    tenon_properties **properties);

/* Lists the keys and values that the model's author stored in it: ONNX's metadata_props, or the
 * rt_info of an IR, where a nested key is a path such as "model_info/labels". */
TENON_API tenon_status tenon_network_get_metadata(const tenon_network *network,
                                                  tenon_properties **metadata);

/* Lists the model's operators. Each key is an operator as the model names it, and its value is the
 * number of such nodes. */
TENON_API tenon_status tenon_network_list_operators(const tenon_network *network,
                                                    tenon_properties **operators);

/* Lists in the same way only those operators that Tenon does not know. A network that has any
 * cannot be loaded. */
TENON_API tenon_status tenon_network_list_unknown_operators(const tenon_network *network,
                                                            tenon_properties **operators);

/* Creates a network with the same model and the same changes, without reading a file. A later
 * change to either network does not touch the other. */
TENON_API tenon_status tenon_network_clone(const tenon_network *network, tenon_network **clone);

TENON_API tenon_network *tenon_network_retain(tenon_network *network);
TENON_API void tenon_network_release(tenon_network *network);

TENON_END_DECLARATIONS

#endif
