/* The parameters that the host gives each kernel. This file is both C and OpenCL C, and every
 * member has 32 bits, so that the two languages lay it out alike.
 *
 * A kernel takes one of these structs, its buffers, and its tensors with the output first. All must
 * fit the 1,024 bytes of arguments that every device allows. Sizes and strides count elements.
 * Attention and the products have their structs in the headers beside this one. */
#ifndef TENON_KERNELS_OPENCL_PARAMETERS_H
#define TENON_KERNELS_OPENCL_PARAMETERS_H

#define GPU_MAX_RANK 12
#define GPU_MAX_OPERANDS 8
#define GPU_SPATIAL_RANK 3

/* A tensor's handle has its offset in bytes below this bit, and the number of its buffer, counted
 * from 1, above. An absent tensor's handle is 0. */
#define GPU_BUFFER_SHIFT 56

/* Every kernel takes at least so many buffers: the working memory, the weights and one port's. */
#define GPU_USUAL_BUFFERS 3

/* Every kernel's list has room for at least so many tensors. */
#define GPU_USUAL_TENSORS 8

/* For n from 0 to 2^31 - 1, n / value is (mul_hi(n, multiplier) + n) >> shift. */
typedef struct gpu_divisor {
    int value;
    unsigned multiplier;
    unsigned shift;
} gpu_divisor;

typedef struct gpu_axis {
    gpu_divisor size;
    int strides[GPU_MAX_OPERANDS];
} gpu_axis;

/* A space is two loop nests, one inside the other, with each operand's strides along them. The axes
 * run from the fastest to the slowest, and the first `inner_rank` of them are the inner nest. */
typedef struct gpu_space {
    int inner_rank;
    int rank;
    int inner_count;
    int outer_count;
    gpu_axis axes[GPU_MAX_RANK];
} gpu_space;

enum {
    GPU_FAULT_NONE,
    GPU_FAULT_INDEX,
    GPU_FAULT_REGION
};

/* A kernel reports here the first value that it cannot work with. */
typedef struct gpu_fault {
    int kind;
    int axis_size;
    int node;
    unsigned index_low;
    unsigned index_high;
} gpu_fault;

#define GPU_TICKETS 256

/* Each run begins by clearing these. Work groups count in the tickets how many have finished. */
typedef struct gpu_signals {
    gpu_fault fault;
    int tickets[GPU_TICKETS];
} gpu_signals;

/* An indexing says how an operand of indices picks along an axis of another operand. */
typedef struct gpu_indexing {
    int type;
    int axis_size;
    int axis_stride;
    int node; /* A fault names the node with this index. */
} gpu_indexing;

/* A window slides over depth, height and width. Its first tap lies at `starts` plus the offsets of
 * the three operands from WINDOW_ORIGIN on, which have no memory and only count coordinates. */
typedef struct gpu_window {
    gpu_divisor sizes[GPU_SPATIAL_RANK];
    int starts[GPU_SPATIAL_RANK];
    int dilations[GPU_SPATIAL_RANK];
    int input_sizes[GPU_SPATIAL_RANK];
    int input_strides[GPU_SPATIAL_RANK];
} gpu_window;

#define WINDOW_ORIGIN (GPU_MAX_OPERANDS - GPU_SPATIAL_RANK)

/* ---- warp_group.cl ---- */

/* This mark begins a line of PTX that the host must uncomment. */
#define GPU_HOPPER_MARK "//sm_90a:"

/* Such a kernel begins with this line, which the host removes. The driver then spends no time on
 * machine code for the version that never runs. */
#define GPU_HOPPER_STUB "exit; //before_sm_90a"

/* The macro of this name is defined only for a program that has such lines. */
#define GPU_NEEDS_HOPPER "USES_GROUPS"

/* Such a program may define this macro as the number of work groups that a compute unit must have
 * the registers for. OpenCL C cannot say so, and the host adds it to the PTX. */
#define GPU_RESIDENTS "RESIDENTS"

/* ---- fused.cl, reduction.cl and tail.cl ---- */

/* A generated expression reads its sizes, strides and attributes from so many numbers. */
#define EXPRESSION_NUMBERS 208
#define TAIL_NUMBERS 56
#define TAIL_BUFFERS 4

typedef struct fused_parameters {
    int runs;
    int length;        /* A run has this many elements. */
    gpu_divisor lanes; /* This many work items, a power of two, share a run. */
    int numbers[EXPRESSION_NUMBERS];
} fused_parameters;

/* This function of reduction.cl finds means and variances. The others are tenon_reduce_functions.
 */
#define REDUCTION_MOMENTS 0

typedef struct reduction_parameters {
    int rows;
    int length; /* A slice of a row has this many runs. */
    int lanes;  /* This many work items, a power of two, share a slice. */
    gpu_divisor slices;
    int output_type;
    int numbers[EXPRESSION_NUMBERS];
} reduction_parameters;

/* This ends the parameters of a kernel that may have a tail. The host appends the numbers. */
#ifdef EXPRESSION
#define TAIL_PARAMETERS int numbers[TAIL_NUMBERS];
#else
#define TAIL_PARAMETERS
#endif

/* ---- movement.cl ---- */

enum {
    GATHER_OUTPUT,
    GATHER_INPUT,
    GATHER_INDICES
};

typedef struct gather_parameters {
    gpu_space space;
    gpu_indexing indexing;
    int type;
} gather_parameters;

typedef struct pad_axis {
    gpu_divisor size;
    int before;
    int input_size;
    int input_stride;
    int output_stride;
} pad_axis;

typedef struct pad_parameters {
    pad_axis axes[GPU_MAX_RANK]; /* The fastest axis comes first. */
    int rank;
    int count;
    int mode;
    int type;
} pad_parameters;

enum {
    UPDATE_CACHE,
    UPDATE_SOURCE,
    UPDATE_POSITION
};

typedef struct update_slice_parameters {
    gpu_space space;
    int cache_type;
    int update_type;
    int axis_stride;
    int last_position;
} update_slice_parameters;

/* ---- strips.cl ---- */

typedef struct strip_parameters {
    int count; /* This counts the work items. */
    gpu_divisor quads;
    gpu_divisor strips;
    gpu_divisor rows;
    int columns;
    int row_stride;
    int starts[2];
    gpu_divisor dilations[2];
    int input_sizes[2];
    int counted_ends[2];  /* An average counts no tap from here on. */
    int input_strides[3]; /* The strides are of the batch, the rows and the columns. */
    int output_strides[3];
    int residual_strides[3];
    float alpha; /* Alpha and beta belong to the activation. */
    float beta;
    TAIL_PARAMETERS
} strip_parameters;

/* ---- excitation.cl ---- */

enum {
    EXCITATION_OUTPUT,
    EXCITATION_IMAGE,
    EXCITATION_SQUEEZED,
    EXCITATION_HIDDEN_WEIGHTS,
    EXCITATION_HIDDEN_BIAS,
    EXCITATION_GATE_WEIGHTS,
    EXCITATION_GATE_BIAS,
    EXCITATION_BUFFERS
};

/* A work item loads this many pixels at once. */
#define EXCITATION_BATCH 4

typedef struct excitation_parameters {
    int channels;
    int hidden; /* The first layer has this many outputs. */
    int pixels;
    int squeezed_rows;
    int slab_octets;
    gpu_divisor channel_slabs;
    gpu_divisor pixel_slabs;
    int image_strides[2]; /* The strides are of the batch, and of the pixels or rows. */
    int output_strides[2];
    int squeezed_strides[2];
    float alphas[2]; /* These belong to the two layers' activations. */
    float betas[2];
} excitation_parameters;

/* ---- repack.cl ---- */

typedef struct repack_parameters {
    gpu_space space; /* The space covers the rows. */
    gpu_divisor quads;
    int length; /* A row of the input has this many elements. */
    int stride; /* This stride runs along a row of the input. */
} repack_parameters;

/* ---- rows.cl ---- */

enum {
    ROWS_OUTPUT,
    ROWS_INPUT,
    ROWS_SCALE,
    ROWS_BIAS,
    ROWS_INDICES = ROWS_SCALE
};

typedef struct rows_parameters {
    gpu_space space; /* The inner nest runs along a row, and the outer one counts rows. */
    int type;
    int output_type;
    int factor_type; /* The scale and the bias have this type. */
    int lanes;       /* This many work items, a power of two, share a row. */
    int lane_step;   /* A row's work items lie this far apart within the work group. */
    int function;    /* An operator without a function puts its one flag here. */
    float epsilon;
    gpu_indexing indexing;
} rows_parameters;

/* ---- selection.cl ---- */

enum {
    RANKING_OUTPUT,
    RANKING_INPUT,
    RANKING_ORDER,
    RANKING_POSITIONS
};

/* One pass merges this many sorted runs. */
#define RANKING_RUNS 8

typedef struct ranking_parameters {
    gpu_space space; /* The inner nest runs along a row, and the outer one counts rows. */
    int type;
    gpu_divisor length;
    gpu_divisor count; /* Only this many of the best elements are wanted. */
    int smallest;
    int run; /* The runs that are sorted so far have this length. */
} ranking_parameters;

typedef struct suppression_parameters {
    int classes;
    int boxes;
    int limit;
    float overlap_threshold;
    float score_threshold;
} suppression_parameters;

typedef struct listing_parameters {
    int length; /* This counts the flags. */
    int capacity;
    int strides[2]; /* These are the list's strides. */
    int classes;
    int boxes;
} listing_parameters;

/* ---- window.cl and roi_align.cl ---- */

enum {
    WINDOW_OUTPUT,
    WINDOW_INPUT
};

typedef struct pool_parameters {
    gpu_space space;
    gpu_window window;
    int padded_ends[GPU_SPATIAL_RANK];
    int function;
    int type;
    int output_type;
} pool_parameters;

/* The window's sizes are the widths of the resize tables, and its origin says where to read
 * them. */
typedef struct resize_parameters {
    gpu_space space;
    gpu_window window;
    int type;
} resize_parameters;

/* A region comes from the input data, so this limit keeps it from asking for endless work. */
#define ROI_ALIGN_LONGEST_CELL 4096

typedef struct roi_align_parameters {
    gpu_space space;
    gpu_window window;
    gpu_indexing indexing; /* This picks each region's image from the batch. */
    int type;
    int height;
    int width;
    int samples;
    float scale;
    int half_pixel;
    int maximum;
} roi_align_parameters;

enum {
    RECURRENT_OUTPUT,
    RECURRENT_LAST_STATE,
    RECURRENT_PROJECTIONS,
    RECURRENT_WEIGHTS,
    RECURRENT_STATE,
    RECURRENT_BIAS,
    RECURRENT_LENGTHS,
    RECURRENT_SCRATCH,
    RECURRENT_BUFFERS
};

/* A work group holds this many floats of hidden state, which fit the 32 KiB of every device. */
#define RECURRENT_FACTORS 3072
#define RECURRENT_PLANES 4

typedef struct recurrent_parameters {
    int steps;
    int rows;
    int directions;
    int units;
    int reverse;
    int lanes; /* A work group has this many units, a power of two. */
    int unit_blocks;
    int launch_phases;
    int output_strides[4];
    int last_state_strides[4];
    int projection_strides[4];
    int state_strides[4];
} recurrent_parameters;

#endif
