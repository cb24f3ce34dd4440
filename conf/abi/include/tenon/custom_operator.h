/* Operators of the application's own, which run on the host between the nodes of any device.
 * See docs/custom_operators.md. An extension library needs only this header, and does not link
 * against libtenon. */
#ifndef TENON_CUSTOM_OPERATOR_H
#define TENON_CUSTOM_OPERATOR_H

#include <tenon/status.h>

#include <string.h>

TENON_BEGIN_DECLARATIONS

/* One attribute of a node. A single value is a list of one. An array is NULL if the values are not
 * of its kind. IR does not say which kind it means, so its whole numbers are in both number arrays.
 */
typedef struct tenon_attribute {
    size_t size;
    const char *name;
    size_t count;
    const int64_t *integers;
    const float *reals;
    const char *const *texts;
} tenon_attribute;

/* One node of a model. It lasts until `destroy` has been called for it. */
typedef struct tenon_custom_node {
    size_t size;
    const char *name;
    int64_t version; /* of its operator set, as the model gives it, or 0 */
    size_t input_count;
    size_t output_count;
    size_t attribute_count;
    const tenon_attribute *const *attributes;

    /* The operator's user_data, or whatever `create` has put in its place. */
    void *state;

    /* Sets this thread's error message and returns `status`, for the operator's functions to
     * return. Tenon puts the node's name before the message. */
    tenon_status (*fail)(tenon_status status, const char *format, ...)
        __attribute__((format(printf, 2, 3)));
} tenon_custom_node;

/* A dense tensor in host memory. Its data is aligned only to the size of an element. */
typedef struct tenon_custom_tensor {
    size_t size;
    tenon_element_type type;
    tenon_shape shape;
    void *data;
} tenon_custom_tensor;

/* Takes one pointer for each of the node's inputs and outputs. That of an absent input is NULL. */
typedef tenon_status (*tenon_custom_function)(const tenon_custom_node *node,
                                              const tenon_custom_tensor *const *inputs,
                                              tenon_custom_tensor *const *outputs);

/* Zero the members that you do not set. Tenon copies the struct and its strings. */
typedef struct tenon_custom_operator {
    size_t size; /* sizeof(tenon_custom_operator) */

    /* In ONNX, a node has this operator if both match. In IR, which has no domains, a layer that
     * Tenon does not know has it if the type matches. */
    const char *domain;
    const char *type;

    /* The attributes that the operator reads, as a NULL-terminated list, or NULL for none. A node
     * that has any other is refused. */
    const char *const *attributes;

    /* Promises that axis 0 of the inputs and the outputs is the batch, and that each row of the
     * outputs depends only on the same row of the inputs. A batch can then be changed or split.
     * Otherwise the rows of a changed batch are run one by one. */
    bool rows_are_independent;

    /* The exceptions to that promise: bit N is set if input N has no rows, as weights have none. */
    uint64_t shared_inputs;

    /* Sets each output's type and shape. An input has its data only if it is a constant of up to
     * 64 KiB. Tenon calls this for each set of shapes, on any thread, and maybe several times. */
    tenon_custom_function infer_shapes;

    /* Writes every element of the outputs, which overlap nothing. It must not change the inputs.
     * The outputs must depend only on the inputs and the attributes, since Tenon may skip or repeat
     * a call. Several requests may call it at once, for the same node. */
    tenon_custom_function run;

    /* Optional: `create` is called for each node when a model is read, and may set `*state`. If it
     * fails, so does the read. `destroy` follows a successful `create`, when nothing uses the model
     * any more. */
    tenon_status (*create)(const tenon_custom_node *node, void **state);
    void (*destroy)(void *state);

    /* Optional: `release` is called with `user_data` when neither the core nor any model needs the
     * operator any more. A failed registration does not call it. */
    void *user_data;
    tenon_release_callback release;
} tenon_custom_operator;

/* Returns the node's attribute of that name, or NULL. */
static inline const tenon_attribute *tenon_custom_attribute(const tenon_custom_node *node,
                                                            const char *name)
{
    for (size_t index = 0; index < node->attribute_count; index++) {
        if (strcmp(node->attributes[index]->name, name) == 0) {
            return node->attributes[index];
        }
    }
    return NULL;
}

/* Makes the operator known to the networks that this core reads from now on. It replaces an earlier
 * operator of the same domain and type. */
TENON_API tenon_status tenon_core_register_operator(tenon_core *core,
                                                    const tenon_custom_operator *custom);

/* Loads an extension library, which is never unloaded, and registers its operators in order.
 * If one of them is refused, those before it stay registered. */
TENON_API tenon_status tenon_core_add_extension(tenon_core *core, const char *library_path);

/* The one function that an extension library exports. It returns the library's operators as a
 * NULL-terminated list. */
TENON_API const tenon_custom_operator *const *tenon_extension_entry(void);

TENON_END_DECLARATIONS

#endif
