/* A plan tells how much memory a load will need, without allocating that memory.
 * See docs/memory.md. */
#ifndef TENON_PLAN_H
#define TENON_PLAN_H

#include <tenon/status.h>

TENON_BEGIN_DECLARATIONS

/* One node of the planned graph. A plan lists its steps in running order. */
typedef struct tenon_plan_step {
    size_t size;
    const char *node;
    const char *operation;
    /* The working memory that is in use while the node runs. */
    uint64_t live_bytes;
    /* The device that runs the node. For a virtual device, this is one of its children. */
    const char *device;
    size_t source_count;
    const size_t *sources; /* These are the positions of the steps whose results this one reads. */
} tenon_plan_step;

/* One of the largest tensors of the planned graph. */
typedef struct tenon_plan_tensor {
    size_t size;
    const char *name;
    const char *node; /* This node writes the tensor or, for weights, is the first to read it. */
    bool is_weights;
    tenon_element_type type;
    tenon_shape shape;
    uint64_t bytes;
} tenon_plan_tensor;

/* A plan owns all the strings and lists that it points to. When the batch is split, every member
 * except `batch` and `request_bytes` describes one piece of the batch. */
typedef struct tenon_plan {
    size_t size;
    /* Whether the load would be accepted now. */
    bool fits;
    /* The reason why the load would be refused, or "" if it fits. */
    const char *refusal;
    /* `is_complete` is false when the sizes in a later part of the network depend on data. The
     * figures then cover only the part before that. The rest is held to the same limits when it
     * first runs. It is false too when state grows, and the figures then cover the first
     * inference. */
    bool is_complete;

    /* The weights, in the device's own layouts. */
    uint64_t weights_bytes;
    /* The working memory of one stream. */
    uint64_t working_bytes;
    size_t streams;
    /* The weights, the program, the working memory of all streams and the state of one request. The
     * limits bound this sum. */
    uint64_t peak_device_bytes;
    /* The host memory of one request's tensors. */
    uint64_t request_bytes;
    /* The host memory with one request. It includes the device's memory if that is host memory. */
    uint64_t peak_host_bytes;
    /* The device's and the host's memory together, with memory that they share counted once. */
    uint64_t peak_bytes;
    /* The tightest of the limits on peak_device_bytes. For a virtual device, one of them is the sum
     * of the limits of the children that run the network. */
    uint64_t limit_bytes;

    int64_t batch;       /* The batch is 1 for a network without a batch axis. */
    int64_t batch_piece; /* This many rows run at once. */
    int64_t max_batch;   /* This is the largest batch that runs unsplit, or 0 if none does. */

    size_t step_count;
    const tenon_plan_step *const *steps;
    size_t tensor_count;
    /* The largest tensors, with the largest first. */
    const tenon_plan_tensor *const *tensors;

    /* The memory of the compiled graph, and of the program that the plugin made from it. */
    uint64_t program_bytes;

    /* The memory of one request's state at its capacity, which peak_device_bytes includes. Each
     * further request takes as much again. */
    uint64_t state_bytes;
} tenon_plan;

/* Plans what tenon_core_load_network would do with the same arguments. For a network that does not
 * fit, the call succeeds and the plan's `fits` is false. Dynamic inputs must first be given shapes
 * with tenon_network_reshape. */
TENON_API tenon_status tenon_core_plan_network(tenon_core *core, const tenon_network *network,
                                               const char *device_name, const char *const *options,
                                               tenon_plan **plan);

TENON_API void tenon_plan_release(tenon_plan *plan);

TENON_END_DECLARATIONS

#endif
