/* The plugin ABI. A plugin is a shared library that exports tenon_plugin_entry. It does not link
 * against libtenon: all that it needs of the core is in tenon_host. See docs/plugins.md.
 *
 *     device    one per registry entry and index
 *       buffer    one per tensor that stays in the device's memory; these are optional
 *       model     one per loaded network; it owns the packed weights
 *         program   one per set of shapes
 *         context   one per stream; it owns the working memory, which serves every program
 *
 * The core destroys children before their parent. A function that fails returns host->fail(...)
 * on the thread that called it, and leaves nothing to destroy.
 *
 * Majors must match, and minors only append. The core zeroes each struct that a plugin fills, and
 * takes a function that is past the table's `size` to be NULL. */
#ifndef TENON_PLUGIN_H
#define TENON_PLUGIN_H

#include <tenon/graph.h>
#include <tenon/status.h>

TENON_BEGIN_DECLARATIONS

#define TENON_ABI_MAJOR 1
#define TENON_ABI_MINOR 1

/* Each plugin defines these structs, which the core never looks into. */
typedef struct tenon_plugin_device tenon_plugin_device;
typedef struct tenon_plugin_buffer tenon_plugin_buffer;
typedef struct tenon_plugin_model tenon_plugin_model;
typedef struct tenon_plugin_program tenon_plugin_program;
typedef struct tenon_plugin_context tenon_plugin_context;

/* ---- What the core offers ---- */

/* A piece of memory that is in use from step `first_use` to step `last_use`, both included. This
 * struct never gains members. */
typedef struct tenon_buffer {
    uint64_t bytes;
    size_t first_use;
    size_t last_use;
    /* The planner sets the arena and the offset in it. */
    size_t arena;
    uint64_t offset;
} tenon_buffer;

#define TENON_MAX_ARENAS 64

/* A job for the memory planner. */
typedef struct tenon_arena_plan {
    size_t size;
    tenon_buffer *buffers;
    size_t buffer_count;
    uint64_t alignment; /* Every offset is a multiple of this power of two. */
    /* The size at which the planner begins another arena, or 0 for a single arena. A buffer that is
     * larger than this gets an arena to itself. */
    uint64_t arena_limit;
    /* The planner sets the number of arenas and their sizes. */
    size_t arena_count;
    uint64_t arena_bytes[TENON_MAX_ARENAS];
} tenon_arena_plan;

typedef enum tenon_memory_kind {
    TENON_MEMORY_WEIGHTS = 1,
    TENON_MEMORY_WORKING = 2
} tenon_memory_kind;

/* Memory for one input or output of a run. */
typedef struct tenon_run_tensor {
    size_t size;
    void *data; /* The data is host memory, aligned only to the element's size. */
    /* If `data` lies in memory from this device's allocate_host, this is the handle that came with
     * it. */
    void *handle;
    /* From minor 1: if `buffer` is not NULL, the tensor begins `offset` bytes into it, and `data`
     * is NULL. The offset is a multiple of the element's size. Only a plugin that has buffers is
     * given one, at any port and in any run. The two ports of a TENON_OPERATOR_UPDATE_SLICE always
     * come to such a plugin as one buffer, at a multiple of TENON_UPDATE_ALIGNMENT. */
    tenon_plugin_buffer *buffer;
    size_t offset;
} tenon_run_tensor;

#define TENON_UPDATE_ALIGNMENT 256

/* The tensors of one run. Its outputs overlap neither each other nor an input. */
typedef struct tenon_run {
    size_t size;
    /* The inputs and outputs are in the graph's order. A plugin must not write to an input. */
    const tenon_run_tensor *const *inputs;
    const tenon_run_tensor *const *outputs;
} tenon_run;

/* The time of one step, which may cover several fused nodes. */
typedef struct tenon_step_time {
    size_t size;
    const tenon_node *node; /* This is the first node of the step. */
    const char *implementation;
    uint64_t nanoseconds;
    /* The arithmetic operations, with a multiply-add counted as two, and the fewest bytes that the
     * step must read and write. Each is 0 if the plugin does not count it. */
    uint64_t operations;
    uint64_t bytes;
} tenon_step_time;

/* The host is the table of the core's functions that a plugin may call. Each device and each model
 * gets its own host, which lasts as long as that device or model. Any thread may call its
 * functions. */
typedef struct tenon_host tenon_host;
typedef struct tenon_children tenon_children;
struct tenon_host {
    size_t size;
    uint32_t minor;

    /* Sets this thread's error message, and returns `status`. */
    tenon_status (*fail)(tenon_status status, const char *format, ...)
        __attribute__((format(printf, 2, 3)));

    void (*log)(const tenon_host *host, tenon_log_level level, const char *format, ...)
        __attribute__((format(printf, 3, 4)));

    /* Returns the value of an option, or NULL if it is not set. */
    const char *(*option)(const tenon_host *host, const char *key);

    /* Copies part of a constant. Read all the parts of one constant before going on to the next,
     * because a folded constant is computed when it is first read, and only the latest one is
     * kept. */
    tenon_status (*read_constant)(const tenon_value *constant, size_t offset, size_t bytes,
                                  void *destination);

    /* Places buffers in arenas, so that buffers that are in use at the same step do not overlap.
     * The same plan always gets the same placement. */
    tenon_status (*plan_arenas)(tenon_arena_plan *plan);

    /* Reports a model's device memory, through that model's host. `bytes` is positive when memory
     * is taken, and negative when it is given back. */
    void (*count_memory)(const tenon_host *host, tenon_memory_kind kind, int64_t bytes);

    /* Returns whether the run should stop with TENON_CANCELLED. The call is cheap enough to make
     * between steps. */
    bool (*is_cancelled)(const tenon_run *run);

    /* Reports the time of a step, when the model is profiling. For one run, only one thread at a
     * time may call it. */
    void (*record_time)(const tenon_run *run, const tenon_step_time *time);

    /* The remaining members are set in a model's host, and are NULL in a device's host. */

    /* Adds a property to the loaded network, or changes it. */
    tenon_status (*set_property)(const tenon_host *host, const char *key, const char *text);

    /* These two let compile read what `save` wrote under a key, for exactly this graph, weights,
     * options, device and versions. saved_bytes returns 0 if nothing was saved. read_saved returns
     * false if it found damage, and may then have written anything to `destination`. */
    size_t (*saved_bytes)(const tenon_host *host, uint64_t key);
    bool (*read_saved)(const tenon_host *host, uint64_t key, void *destination);

    /* These functions are for virtual devices. See <tenon/children.h>. */
    const tenon_children *children;
};

/* The bytes that a transfer moves to or from a buffer: `row_count` rows of `row_bytes` each, and
 * never none. On each side, the first row begins at the offset, and each further row a pitch after
 * the one before. A pitch is at least `row_bytes`. The core has checked that the rows lie within
 * the buffers, and that the two sides do not overlap. */
typedef struct tenon_transfer {
    size_t size;
    size_t row_bytes;
    size_t row_count;
    size_t source_offset;
    size_t source_pitch;
    size_t destination_offset;
    size_t destination_pitch;
} tenon_transfer;

/* The destination of a plugin's `save`, which is valid only during that call. */
typedef struct tenon_saving {
    size_t size;
    /* Whether to save packed weights. It is false for an exported file, which holds the model's
     * own. */
    bool wants_weights;
    /* Saves bytes under a key. If that key has been written already, the call does nothing. */
    tenon_status (*write)(const struct tenon_saving *saving, uint64_t key, const void *data,
                          size_t bytes);
} tenon_saving;

/* ---- What a plugin offers ---- */

typedef enum tenon_device_kind {
    TENON_DEVICE_CPU = 1,
    TENON_DEVICE_GPU = 2,
    TENON_DEVICE_ACCELERATOR = 3,
    /* A reference implementation, or an accelerator's API on the CPU. AUTO takes it only as a last
     * resort. */
    TENON_DEVICE_EMULATED = 4,
    /* A device that hands its work to other devices. */
    TENON_DEVICE_VIRTUAL = 5
} tenon_device_kind;

typedef enum tenon_precision {
    TENON_PRECISION_F32 = 1,
    TENON_PRECISION_TF32 = 2,
    TENON_PRECISION_BF16 = 4,
    TENON_PRECISION_F16 = 8
} tenon_precision;

typedef enum tenon_hint {
    TENON_HINT_LATENCY = 1,
    TENON_HINT_THROUGHPUT = 2
} tenon_hint;

/* The description of a device, which open_device fills in. Its strings must last as long as the
 * device. */
typedef struct tenon_device_description {
    size_t size;
    const char *full_name;
    /* The name and version of the driver or library that the plugin runs on. */
    const char *driver;
    tenon_device_kind kind;
    /* The tenon_precision bits of the precisions that the device offers. f32 need not be listed. */
    uint32_t precisions;
    /* Whether the device's memory is host memory, so that the host's limits bound it too. */
    bool uses_host_memory;
    /* The size of the device's memory, or 0 for the size of the host's. */
    uint64_t memory_bytes;
    /* The size of the largest single allocation, or 0 for no limit. */
    uint64_t largest_buffer_bytes;
    /* From minor 1: whether the load of a network with open dimensions should compile it at a few
     * usual lengths, and fail if the device refuses all of them. Leave this false if the device
     * takes only particular shapes. */
    bool wants_trials;
} tenon_device_description;

/* The options that every device has, parsed. create_model may change `threads`, `streams` and
 * `needs_own_threads`. */
typedef struct tenon_model_settings {
    size_t size;
    /* The text after the colon in a virtual device's name, or NULL. */
    const char *arguments;
    tenon_hint hint;
    tenon_precision precision; /* The core has checked that the device offers this precision. */
    bool profiling;
    /* The host threads of all streams together. The plugin may lower this to the number that it
     * uses. */
    size_t threads;
    /* The number of runs that happen at once. If it is 0, the plugin may choose a number. If the
     * plugin leaves it at 0, there is one stream. */
    size_t streams;
    /* The plugin sets this to keep its runs off the application's threads. */
    bool needs_own_threads;
} tenon_model_settings;

/* Upper bounds of the memory that compile and prepare will take for a graph. The plugin's estimate
 * fills them in. */
typedef struct tenon_memory_estimate {
    size_t size;
    uint64_t weights_bytes;
    /* The part of weights_bytes that the model already holds for other programs. */
    uint64_t held_weights_bytes;
    /* The working memory of one context. */
    uint64_t working_bytes;
    /* The size of the largest single allocation. */
    uint64_t largest_buffer_bytes;
    /* Any other host memory, such as staging buffers, libraries and thread stacks. */
    uint64_t host_bytes;
    /* If `live_bytes` is not NULL, it has one zero for each node. The plugin may set each to the
     * working memory that is in use at that node. */
    uint64_t *live_bytes;
    /* For a virtual device, estimate_parts sets these two. shared_bytes is the part of the weights
     * and of all contexts that is host memory. If `devices` is not NULL, it gets the name of the
     * child that runs each node. */
    uint64_t shared_bytes;
    const char **devices;
    /* From minor 1: the host memory that the compiled program keeps for as long as it lasts, such
     * as its steps and generated code. It is not part of host_bytes. The core counts it. */
    uint64_t program_bytes;
} tenon_memory_estimate;

/* The table that a plugin gives the core. Every function is required unless its comment says that
 * it is optional. */
typedef struct tenon_plugin {
    size_t size; /* sizeof(tenon_plugin) */
    uint32_t major;
    uint32_t minor;
    const char *version; /* This is the plugin's own version. */

    /* The plugin's own options, as NULL-terminated lists, or NULL for none. An entry is "key" for
     * an option that takes any value, or "key=one|two" for a choice. The core checks a choice, and
     * passes it on in the letter case that it has here. Device options come only from the registry.
     * Model options may also be given at a load. */
    const char *const *device_options;
    const char *const *model_options;

    /* Counts the devices. This function is optional, and without it there is one device. If it
     * finds no device, it fails with a message that says what it did find. */
    tenon_status (*count_devices)(const tenon_host *host, size_t *count);

    tenon_status (*open_device)(const tenon_host *host, size_t index,
                                tenon_device_description *description,
                                tenon_plugin_device **device);
    void (*close_device)(tenon_plugin_device *device);

    /* Creates a model without taking device memory, because plans and queries create models too.
     * Several threads may create and use models of one device at once. */
    tenon_status (*create_model)(tenon_plugin_device *device, const tenon_host *host,
                                 tenon_model_settings *settings, tenon_plugin_model **model);
    void (*destroy_model)(tenon_plugin_model *model);

    /* For one model, the core makes only one call at a time to the next four functions. Runs of the
     * model's other programs may go on meanwhile. */

    /* Returns NULL if the node will compile, and otherwise the reason, which must last as long as
     * the model. The answer must depend only on the operation and on the values' types, shapes and
     * constancy, because the links to other nodes may still change. */
    const char *(*decline)(tenon_plugin_model *model, const tenon_node *node);

    /* Estimates the memory of a graph. It must take no device memory and read no large constant,
     * however big the graph is. */
    tenon_status (*estimate)(tenon_plugin_model *model, const tenon_graph *graph,
                             tenon_memory_estimate *estimate);

    /* Compiles a graph, and packs and commits its weights, sharing those that the model's other
     * programs hold. The graph outlasts the program, but its constants may be read only here and in
     * estimate. From minor 1, a plugin that has had to turn to other kernels may fail with
     * TENON_BUSY. The core then estimates the graph again, and calls this once more. */
    tenon_status (*compile)(tenon_plugin_model *model, const tenon_graph *graph,
                            tenon_plugin_program **program);

    /* Destroys a program, and frees the weights that no other program uses. No context is running
     * the program at that time. */
    void (*destroy_program)(tenon_plugin_program *program);

    /* Creates the context of one stream. `stream` is below the model's number of streams, so a
     * program can keep state for each context in an array. A model's programs are destroyed before
     * its contexts. Only one thread at a time uses a context, but it is not always the same
     * thread. */
    tenon_status (*create_context)(tenon_plugin_model *model, size_t stream,
                                   tenon_plugin_context **context);
    void (*destroy_context)(tenon_plugin_context *context);

    /* Readies a context for a program. If the program needs more working memory than the context
     * has, free the old memory before committing the new. The core calls this whenever a context
     * turns to another program. */
    tenon_status (*prepare)(tenon_plugin_context *context, tenon_plugin_program *program);

    /* Runs the program that was last prepared, without allocating. When this function returns, with
     * any status, the device must have finished with the run's tensors, and the context must be
     * able to run again. */
    tenon_status (*run)(tenon_plugin_context *context, tenon_plugin_program *program,
                        const tenon_run *run);

    /* These two are optional, but come as a pair. They give requests host memory that the device
     * reaches faster, aligned to 64 bytes. If allocate_host returns NULL, the core uses ordinary
     * memory. Any thread may call them. */
    void *(*allocate_host)(tenon_plugin_device *device, size_t bytes, void **handle);
    void (*free_host)(tenon_plugin_device *device, void *data, void *handle);

    /* Writes a compiled blob: whatever would make this program compile faster next time, for the
     * cache or an exported file. This function is optional. As with compile, the core makes one
     * call at a time. */
    tenon_status (*save)(tenon_plugin_program *program, const tenon_saving *saving);

    /* From minor 1: gives the device memory that this process holds, as the driver counts it. This
     * function is optional, and any thread may call it. The conformance suite holds the figure
     * against the plugin's estimates and its reports to count_memory. */
    tenon_status (*measure_memory)(tenon_plugin_device *device, uint64_t *bytes);

    /* From minor 1: buffers, which keep state and device tensors in the device's memory between
     * runs. The next six functions are optional, but come together. Without them, those tensors lie
     * in host memory. Any thread may call them, while models run on other buffers. Each returns
     * only when the device has finished. The core counts a buffer's memory, so the plugin does not
     * report it to count_memory. */

    /* Creates a buffer of one byte or more, filled with zeros, and commits its memory. */
    tenon_status (*create_buffer)(tenon_plugin_device *device, size_t bytes,
                                  tenon_plugin_buffer **buffer);
    void (*destroy_buffer)(tenon_plugin_device *device, tenon_plugin_buffer *buffer);

    /* Sets one byte or more to zero. */
    tenon_status (*clear_buffer)(tenon_plugin_device *device, tenon_plugin_buffer *buffer,
                                 size_t offset, size_t bytes);

    /* These three leave the bytes between the destination's rows as they are. A copy's two buffers
     * differ. */
    tenon_status (*read_buffer)(tenon_plugin_device *device, void *destination,
                                tenon_plugin_buffer *source, const tenon_transfer *transfer);
    tenon_status (*write_buffer)(tenon_plugin_device *device, tenon_plugin_buffer *destination,
                                 const void *source, const tenon_transfer *transfer);
    tenon_status (*copy_buffer)(tenon_plugin_device *device, tenon_plugin_buffer *destination,
                                tenon_plugin_buffer *source, const tenon_transfer *transfer);

    /* The next two share objects of the driver's own API with the application. Each is optional for
     * a plugin that has buffers. `kind` is the name of the object's type in that API, such as
     * "cl_mem". A kind that the plugin does not know fails with TENON_UNSUPPORTED. */

    /* Creates a buffer over the application's memory, and gives its size. The buffer keeps that
     * memory alive until it is destroyed. */
    tenon_status (*wrap_buffer)(tenon_plugin_device *device, const char *kind, void *handle,
                                size_t *bytes, tenon_plugin_buffer **buffer);

    /* Lends the object behind a buffer or, if `buffer` is NULL, one of the device's own. */
    tenon_status (*native_handle)(tenon_plugin_device *device, tenon_plugin_buffer *buffer,
                                  const char *kind, void **handle);
} tenon_plugin;

/* Returns the plugin's table, which must last as long as the process. This function is the only
 * symbol that a plugin exports. */
TENON_API const tenon_plugin *tenon_plugin_entry(void);

TENON_END_DECLARATIONS

#endif
