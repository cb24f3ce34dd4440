/* A schedule is a graph in the form of kernel launches over planned memory. translation.h makes
 * one, and the operators add their launches to it. */
#ifndef TENON_PLUGINS_GPU_SCHEDULE_SCHEDULE_H
#define TENON_PLUGINS_GPU_SCHEDULE_SCHEDULE_H

#include "plugins/common/workspace.h"
#include "plugins/gpu/device/kernel_text.h"
#include "plugins/gpu/device/limits.h"
#include "plugins/gpu/schedule/space.h"

/* A kernel names the code that a step runs. All of its strings but `definitions` must be static. */
typedef struct gpu_kernel {
    const char *source;
    const char *definitions; /* These macros go before the source. */
    const char *name;
    const char *label;            /* Profiles show the label, or the name if the label is NULL. */
    bool may_exceed_local_memory; /* See gpu_kernel_needs. */
    bool prefetches;              /* The parameters begin with a gpu_prefetch. See prefetch.h. */
} gpu_kernel;

/* An argument is a place in device memory. */
typedef struct gpu_argument {
    gpu_storage storage;
    uint64_t offset; /* The offset counts bytes. */
} gpu_argument;

/* No kernel takes more buffers than this. */
#define GPU_MAX_ARGUMENTS 20

#define GPU_MAX_VARIANTS 32

/* A variant has more general forms, whose programs other launches may have too. In a byte that
 * names a variant, the form counts in these units. */
#define GPU_FORM_UNIT GPU_MAX_VARIANTS
#define GPU_MAX_OFFERS 48

/* One more program is worth building only if it saves an inference this many nanoseconds. */
#define GPU_PROGRAM_PRICE 4000

/* An offer is a way to run a launch. See program_sharing.h. */
typedef struct gpu_offer {
    uint32_t program; /* This is a hash of the definitions. */
    uint16_t delay;   /* The launch takes this many nanoseconds longer than it must. */
    uint8_t variant;  /* This includes the form. */
} gpu_offer;

/* A choice is between variants of a launch, such as tilings, which use the same memory. Tuning
 * measures them. A launch that has no variants leaves it zeroed. */
typedef struct gpu_choice {
    uint32_t candidates; /* This has a bit for the number of each variant. */
    uint8_t taken;
    uint8_t form;
    uint8_t offer_count;
    gpu_offer offers[GPU_MAX_OFFERS]; /* The first is the fastest. */
} gpu_choice;

typedef struct gpu_step {
    const tenon_node *node;
    gpu_kernel kernel;
    gpu_entry_name entry;
    void *parameters; /* The step owns this block, which ends with the kernel's definitions. */
    size_t parameter_bytes;
    gpu_argument arguments[GPU_MAX_ARGUMENTS];
    size_t argument_count;
    size_t buffer_count;   /* The kernel takes this many cl_mems. See arguments.h. */
    uint32_t overwritable; /* This has a bit for each argument that the output could overwrite. */
    size_t groups;
    size_t group_size;
    size_t repeats; /* This counts the launches after the first. */
    gpu_choice choice;
    uint64_t operations;
    uint64_t bytes; /* The step moves about this many bytes. */
} gpu_step;

/* Weights are a constant as the device holds it: the elements of `source`, in row-major order. */
typedef struct gpu_weights {
    const tenon_value *constant;
    gpu_view source; /* The source is a view of the constant. */
    /* The type is the source's, or f16 for a source of f32. For a source of i8 it may be i32, and
     * each run is then replaced by its sum. */
    tenon_element_type type;
    int64_t run;     /* Padding follows every run of this many elements. */
    int64_t padding; /* Each run is followed by this many zeros. */
    /* With several blocks, the elements are rows of so many blocks, each of `block_length`. A group
     * of `group_length` elements keeps only its own block in each row, and has zeros elsewhere. */
    int64_t blocks;
    int64_t block_length;
    int64_t group_length;
    uint64_t bytes;
    bool is_used;
} gpu_weights;

typedef enum gpu_value_state {
    GPU_VALUE_UNPLACED,
    GPU_VALUE_RESERVED, /* The value has a place, but no step has written it yet. */
    GPU_VALUE_READY,
    /* The value has the view of its node's first input, and its readers' kernels apply the node. */
    GPU_VALUE_DEFERRED,
    GPU_VALUE_FUSED /* The value exists only within a kernel. */
} gpu_value_state;

#define GPU_MAX_PIECES 4

/* A piece is a part of the graph's only input that is uploaded by itself. See
 * pipelined_upload.h. */
typedef struct gpu_piece {
    size_t first_step; /* This is the first step that needs the piece. */
    size_t start;      /* The piece begins so many bytes into the input. */
    size_t bytes;
    gpu_argument place;
} gpu_piece;

/* The small inputs lie side by side in one block, after the fault. See packed_upload.h. */
typedef struct gpu_input_block {
    gpu_argument place; /* The place has no storage if the inputs are uploaded one by one. */
    size_t *offsets;    /* Each input has its offset in the block, or GPU_NOT_PACKED. */
} gpu_input_block;

#define GPU_NOT_PACKED SIZE_MAX

typedef struct gpu_schedule {
    const tenon_host *host;
    const tenon_graph *graph;
    const gpu_limits *limits;
    gpu_options options;
    bool out_of_memory; /* This flag stays set, so operators need not check for failures. */

    /* These three are indexed by value id, and exist only while the schedule is being made. */
    gpu_view *views;
    gpu_value_state *states;
    /* A lazy normalization of long rows has their means here, followed by their variances. */
    gpu_storage *statistics;
    const tenon_node *node; /* This node is being scheduled. */
    /* New values get this size on their first axis, or their own if it is 0. */
    int64_t piece_rows;

    gpu_step *steps;
    size_t step_count;
    size_t step_capacity;
    gpu_weights *weights;
    size_t weights_count;
    size_t weights_capacity;
    gpu_piece pieces[GPU_MAX_PIECES];
    size_t piece_count;
    workspace memory;
    gpu_argument *ports; /* The graph's inputs come first, then its outputs. All are row-major. */
    gpu_input_block input_block;
    gpu_view fault; /* This holds the gpu_signals. It has no storage if no step uses them. */
} gpu_schedule;

void gpu_schedule_destroy(gpu_schedule *schedule);

/* Returns the piece that lies in some storage, or NULL. */
const gpu_piece *gpu_schedule_piece_in(const gpu_schedule *schedule, const gpu_storage *storage);

/* ---- Functions for making a schedule ---- */

typedef struct gpu_launch {
    gpu_kernel kernel;
    const void *parameters;
    size_t parameter_bytes;
    const gpu_view *buffers; /* The output comes first. */
    size_t buffer_count;
    /* This has a bit for each buffer of which a work item reads only the elements that it then
     * writes. */
    uint32_t read_in_place;
    int64_t items;      /* The number of work items is rounded up to whole work groups. */
    int64_t group_size; /* A size of 0 means the device's usual one. */
    int64_t multiply_adds;
    /* The kernel is launched so many more times. REPEAT_INDEX counts the launches from 0. */
    int64_t repeats;
    gpu_choice choice;
} gpu_launch;

/* Takes the variant that was chosen for the next step. Returns false if that is no candidate. */
bool gpu_schedule_take_tuned(const gpu_schedule *schedule, gpu_choice *choice);

/* Adds a step for the current node. It copies the launch's parameters and definitions. */
void gpu_schedule_launch(gpu_schedule *schedule, const gpu_launch *launch);

/* Marks a view's storage as in use at a step, and returns where the view begins. Inputs arrive at
 * step 0, and outputs leave at the step after the last. */
gpu_argument gpu_schedule_use(gpu_schedule *schedule, const gpu_view *view, size_t step);

/* Returns a view of a constant as it lies in the model. That form reaches the device only if a step
 * uses it. */
gpu_view gpu_schedule_constant(gpu_schedule *schedule, const tenon_value *constant);

/* Tells whether a graph's input is the first operand of an UPDATE_SLICE. The core gives a buffer
 * for such an input in every run, so it takes no working memory. */
bool gpu_is_updated_in_place(const tenon_value *input);

/* Gives a view new working memory. */
void gpu_schedule_allocate(gpu_schedule *schedule, gpu_view *view);

/* Arranges for a view of a constant to be packed at load. Returns false if the view is not of a
 * constant, or if strides cannot describe it. See gpu_schedule_pack_as. */
bool gpu_schedule_pack_weights(gpu_schedule *schedule, const gpu_view *view,
                               tenon_element_type type, int64_t length, gpu_view *packed);

/* Packs a view of a whole constant of f32, whose first axis counts groups, as block-diagonal
 * matrices of so many groups each. Every row becomes `blocks` times as long. */
gpu_view gpu_schedule_pack_diagonal(gpu_schedule *schedule, const gpu_view *view,
                                    tenon_element_type type, int64_t blocks);

/* Arranges for a view of an i8 constant, as the model has it, to be packed in rows of `run`
 * elements, with zeros up to `length`. A length of 0 packs only the i32 sum of each row. */
gpu_view gpu_schedule_pack_runs(gpu_schedule *schedule, const gpu_view *view, int64_t run,
                                int64_t length);

/* Returns the buffer in which kernels report a value that they cannot work with. */
gpu_view gpu_schedule_fault(gpu_schedule *schedule);

/* Returns GPU_TICKETS counters, which are zero before and after each step. */
gpu_view gpu_schedule_tickets(gpu_schedule *schedule);

#endif
