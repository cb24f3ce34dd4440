/* The tensor that stands at each port of one request. The request makes one call at a time to these
 * functions. An index is the application's, which does not count the hidden ports. */
#ifndef TENON_CORE_BINDINGS_H
#define TENON_CORE_BINDINGS_H

#include "core/batch/setup.h"
#include "core/tensor/tensor.h"

typedef struct bindings {
    const model_setup *setup;
    tensor_home home;
    struct binding *ports;  /* the inputs, and then the outputs */
    tenon_tensor **tensors; /* in the same order, those of the latest inference; borrowed */
} bindings;

tenon_status bindings_create(bindings *set, const model_setup *setup, tensor_home home);
void bindings_destroy(bindings *set);

tenon_status bindings_get_input(bindings *set, size_t index, tenon_tensor **tensor);
tenon_status bindings_get_output(const bindings *set, size_t index, tenon_tensor **tensor);

/* Gives `tensor` the default value of an input, or fails if the input has none. */
tenon_status bindings_copy_default(const model_setup *setup, size_t index, tenon_tensor *tensor);

/* Binds `*tensor` to a port, taking over the caller's reference. `*tensor` is then the tensor that
 * was bound before, for the caller to release. */
tenon_status bindings_exchange(bindings *set, bool is_output, size_t index, tenon_tensor **tensor);

/* Checks and pins a tensor for each port, and puts them in `tensors`. */
tenon_status bindings_pin(bindings *set);
void bindings_unpin(bindings *set);

#endif
