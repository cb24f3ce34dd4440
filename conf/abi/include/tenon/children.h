/* What the core offers a virtual device: a way to open other devices, its children, and to run
 * parts of its graphs on them. A plugin reaches these functions through its model's tenon_host. See
 * docs/plugins.md.
 *
 * A child inherits from its parent the options that every device has, except `streams`. If the
 * plugin's model_options include TENON_CHILD_OPTIONS, an option such as "GPU.tier=portable" goes to
 * that child alone. A child's memory also counts towards its parent's. */
#ifndef TENON_CHILDREN_H
#define TENON_CHILDREN_H

#include <tenon/plugin.h>

#define TENON_CHILD_OPTIONS "DEVICE.key"

/* A child is a model on another device. The core owns it, and closes it after its parent. */
typedef struct tenon_child {
    size_t size;
    const char *name;
    const tenon_device_description *description;
    size_t streams;
    size_t threads;
} tenon_child;

/* Says which nodes of a graph to make a part of. */
typedef struct tenon_part_request {
    size_t size;
    const tenon_graph *graph;
    /* A count of 0 asks for the whole graph, and the part then has the graph's ports. */
    size_t node_count;
    const tenon_node *const *nodes; /* The nodes are in running order. */
    /* If `copies` is over 1, one run of the part does that many independent runs. Each port then
     * holds their tensors one after another. */
    int64_t copies;
} tenon_part_request;

/* A part is a set of a graph's nodes that runs on one child. */
typedef struct tenon_part {
    size_t size;
    const tenon_child *child;
    /* The inputs are the values that the nodes read from outside the part, except constants. */
    size_t input_count;
    const tenon_value *const *inputs;
    /* The outputs are the values that the nodes write and that are needed outside the part. */
    size_t output_count;
    const tenon_value *const *outputs;
} tenon_part;

/* A function of this table that fails has set the message, so a plugin can return the status as it
 * is. */
struct tenon_children {
    size_t size;

    /* Call these two from create_model. list_devices gives the names of the registry's devices,
     * available or not, except the virtual ones. The list is NULL-terminated, and lasts as long as
     * the model. */
    tenon_status (*list_devices)(const tenon_host *host, const char *const **names);
    tenon_status (*open_child)(const tenon_host *host, const char *device_name,
                               const char *const *options, const tenon_child **child);

    /* Returns NULL if the child runs the node, as it is or expanded, and otherwise the reason. Call
     * it from decline or estimate. */
    const char *(*decline)(const tenon_child *child, const tenon_node *node);

    /* Creates a part without taking device memory. Call it from estimate or compile. It fails with
     * TENON_UNSUPPORTED if the child declines a node, or if the copies cannot be kept
     * independent. */
    tenon_status (*create_part)(const tenon_child *child, const tenon_part_request *request,
                                tenon_part **part);

    /* Fills in an estimate for parts that run one after another on each child. A plugin adds its
     * own memory afterwards. If a child has no room, the call fails with TENON_OUT_OF_MEMORY, but
     * the estimate is still valid. */
    tenon_status (*estimate_parts)(const tenon_host *host, tenon_part *const *parts, size_t count,
                                   tenon_memory_estimate *estimate);

    /* Compiles the part, and commits all the memory that it needs on the child. */
    tenon_status (*compile_part)(tenon_part *part);

    /* Destroys a part, or does nothing if `part` is NULL. */
    void (*destroy_part)(tenon_part *part);

    /* Waits for one of the child's streams, and runs the part on it. `outer` is the parent's run,
     * which gets the times of the steps. Cancelling `outer` stops the part too, unless `is_shared`
     * says that the part also serves other requests. */
    tenon_status (*run_part)(const tenon_part *part, const tenon_run *outer, bool is_shared,
                             const tenon_run_tensor *const *inputs,
                             const tenon_run_tensor *const *outputs);

    /* Allocates zeroed working memory for a tensor on its way to or from a child. As for a
     * request's tensors, the memory comes from the first child that offers fast host memory.
     * free_host accepts a tensor without data. */
    tenon_status (*allocate_host)(const tenon_host *host, size_t bytes, tenon_run_tensor *memory);
    void (*free_host)(const tenon_host *host, size_t bytes, tenon_run_tensor *memory);

    /* Returns the number of requests that the network has, whether or not they are running. */
    size_t (*count_requests)(const tenon_host *host);

    /* Returns the message of this thread's latest failure. */
    const char *(*last_error)(void);

    /* From minor 1: has the network's new state and device tensors made on this child, in buffers
     * if it has them, and counted against its memory. Call it from create_model, estimate or
     * compile. From then on, a run's tensors may be buffers. The plugin must not touch those, but
     * only pass them to run_part, which copies them through the host for a child that cannot reach
     * them. A plugin that never calls this is given host memory alone. */
    void (*keep_tensors_on)(const tenon_child *child);

    /* From minor 1: returns a number that the plugin may keep from one run of an inference to the
     * next. It is 0 when an inference begins. An inference has a run for each of its stages, pieces
     * and trips. Virtual devices that are nested share the number. */
    size_t *(*inference_note)(const tenon_run *run);
};

#endif
