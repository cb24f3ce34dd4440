/* State is what a request keeps from one inference to the next, such as a decoder's key-value cache
 * or the memory of a streaming model. See docs/state.md.
 *
 * Each request has its own. An inference changes it only by succeeding. The state is Tenon's to
 * place, on the host or on a device, so reading it and writing it both copy. */
#ifndef TENON_STATE_H
#define TENON_STATE_H

#include <tenon/status.h>

TENON_BEGIN_DECLARATIONS

/* The capacity of a state that grows, until tenon_network_set_state_capacity changes it. */
#define TENON_DEFAULT_STATE_CAPACITY 2048

/* One tensor of a network's state: a variable of an IR model, or an input with a tied output. */
typedef struct tenon_state {
    size_t size;
    const char *name; /* The name is the variable's, or the input's. */
    tenon_element_type type;
    /* A dimension of the shape may be TENON_DYNAMIC. */
    tenon_shape shape;
    /* The state may grow along one open axis other than the batch, to `capacity` positions.
     * Both members are 0 if it has no such axis. */
    size_t growing_axis;
    int64_t capacity;
} tenon_state;

/* ---- The state of a network ---- */

TENON_API size_t tenon_network_state_count(const tenon_network *network);

/* Returns a state by its position, or NULL past the last one. It is borrowed from the network, and
 * shows later changes to the network. */
TENON_API const tenon_state *tenon_network_state(const tenon_network *network, size_t index);

/* Finds a state's position by its name, or fails with TENON_NOT_FOUND. */
TENON_API tenon_status tenon_network_find_state(const tenon_network *network, const char *name,
                                                size_t *index);

/* Makes `count` states: each named output becomes the named input of the next inference. Both cease
 * to be ports, so the ports after them move up. Such a state starts with the input's default value
 * or else with zeros. Its growing axis starts empty, and any other open axis has the batch's
 * length. */
TENON_API tenon_status tenon_network_tie(tenon_network *network, size_t count,
                                         const char *const *output_names,
                                         const char *const *input_names);

/* Sets the capacity of the named state or, if `name` is NULL, of all that the network has now. A
 * request takes memory for the whole capacity when it is created. An inference that would outgrow
 * the capacity fails with TENON_OUT_OF_MEMORY. */
TENON_API tenon_status tenon_network_set_state_capacity(tenon_network *network, const char *name,
                                                        int64_t capacity);

/* ---- The state of a request. These fail with TENON_BUSY during an inference. ---- */

/* Gives every state its initial value again. */
TENON_API tenon_status tenon_infer_request_reset_state(tenon_infer_request *request);

/* Creates a tensor with a copy of a state. If the model computes the initial value, the call fails
 * with TENON_BAD_ARGUMENT until an inference has succeeded or the state has been written. */
TENON_API tenon_status tenon_infer_request_read_state(tenon_infer_request *request, size_t index,
                                                      tenon_tensor **tensor);

/* Replaces a state with a copy of `tensor` or, if that is NULL, with its initial value. A failed
 * call leaves the state as it was. */
TENON_API tenon_status tenon_infer_request_write_state(tenon_infer_request *request, size_t index,
                                                       const tenon_tensor *tensor);

TENON_END_DECLARATIONS

#endif
