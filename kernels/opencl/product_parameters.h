/* The parameters of the kernels of matrix products and convolutions. The rules of parameters.h
 * hold. */
#ifndef TENON_KERNELS_OPENCL_PRODUCT_PARAMETERS_H
#define TENON_KERNELS_OPENCL_PRODUCT_PARAMETERS_H

#include "parameters.h"

/* ---- gemm.cl ---- */

enum {
    GEMM_OUTPUT,
    GEMM_A,
    GEMM_B,
    GEMM_BIAS,
    GEMM_RESIDUAL,
    GEMM_BUFFERS
};

typedef struct gemm_parameters {
    /* The inner nest covers a matrix's rows, and the outer one counts matrices. */
    gpu_space space;
    int type;
    int columns;
    int column_strides[GEMM_BUFFERS];
    int whole_quads[GEMM_BUFFERS]; /* Four elements of the buffer can move as one vector. */

    int depth; /* Each sum has this many terms. */
    int a_depth_stride;
    int b_depth_stride;
    gpu_window window;
    gpu_divisor channels; /* Each tap of the window has this much of the depth. */

    gpu_divisor column_quads;
    gpu_divisor rows;
    gpu_divisor column_tiles;
    gpu_divisor row_tiles;
    gpu_divisor slices;
    int slice_depth;

    float alpha; /* Alpha and beta belong to the activation. */
    float beta;
    int residual_is_last;
} gemm_parameters;

/* ---- quantized.cl ---- */

/* A run is this many consecutive codes of a row, which share their scale. */
#define QUANTIZED_RUN 16

typedef struct quantized_matrix {
    int width;
    gpu_divisor runs;       /* Each row is padded to this many runs. */
    gpu_divisor block_runs; /* A block has this many runs. */
    int blocks;
} quantized_matrix;

typedef struct dequantize_parameters {
    quantized_matrix matrix;
    int first_row;
    int rows;
    gpu_divisor quads; /* A row of the output has this many quads. */
} dequantize_parameters;

enum {
    QUANTIZED_GATHER_OUTPUT,
    QUANTIZED_GATHER_INDICES,
    QUANTIZED_GATHER_COLUMN /* This operand has no memory, and only counts the position in a row. */
};

typedef struct quantized_gather_parameters {
    gpu_space space;
    gpu_indexing indexing;
    quantized_matrix matrix;
} quantized_gather_parameters;

/* ---- gemv.cl ---- */

enum {
    GEMV_INPUT,
    GEMV_NORM_SCALE,
    GEMV_NORM_BIAS,
    GEMV_RESIDUAL,
    GEMV_LEVELS,
    GEMV_FIRST_PART
};

/* These buffers follow for each part. */
enum {
    GEMV_OUTPUT,
    GEMV_WEIGHTS,
    GEMV_BIAS,
    GEMV_SCALES,
    GEMV_ZEROS,
    GEMV_PART_BUFFERS
};

#define GEMV_RMS_NORM 1
#define GEMV_LAYER_NORM 2
#define GEMV_MOST_PARTS 3
#define GEMV_SPARE_QUADS 2

/* Each pair of strides leads from row to row, and from column to column. */
typedef struct gemv_part {
    int first_group;
    int columns;
    int line_stride; /* This leads along the depth of weights that lie as [depth, columns]. */
    int output_type;
    int output_strides[2];
    int bias_type;
    int bias_strides[2];
} gemv_part;

typedef struct gemv_parameters {
    gemv_part parts[GEMV_MOST_PARTS];
    quantized_matrix matrix; /* A matrix of floats has only the width and the runs. */
    int rows;
    gpu_divisor row_tiles;
    int input_quads;
    int input_stride;
    int residual_type;
    int residual_strides[2];
    int residual_is_last;
    float epsilon;
    float alpha; /* Alpha and beta belong to the activation. */
    float beta;
} gemv_parameters;

/* ---- warp_gemm.cl ---- */

/* A row's number is turned into these offsets. */
enum {
    WARP_OUTPUT,
    WARP_A,
    WARP_RESIDUAL,
    WARP_DOWN, /* This and the next are the coordinates of the corner of the row's window. */
    WARP_ACROSS,
    WARP_OFFSETS
};

enum {
    WARP_NO_RESIDUAL,
    WARP_RESIDUAL_FIRST,
    WARP_RESIDUAL_LAST
};

#define WARP_CHUNK_BYTES 16
#define WARP_ROW_AXES 3
#define WARP_MOST_PARTS 3

typedef struct warp_row_axis {
    gpu_divisor size;
    int strides[WARP_OFFSETS];
} warp_row_axis;

#define PREFETCH_LINE_BYTES 128
#define PREFETCH_RANGES 4

/* A range counts lines of the cache from the start of `b`, and may lie before it. */
typedef struct gpu_line_range {
    int first;
    int end;
} gpu_line_range;

/* These are weights that later steps will read. */
typedef struct gpu_prefetch {
    gpu_line_range ranges[PREFETCH_RANGES];
} gpu_prefetch;

/* Every size and stride that concerns `a` and `b` counts chunks. */
typedef struct warp_gemm_parameters {
    gpu_prefetch prefetch;
    int rows;
    int columns;
    int chunks; /* Each sum has this many chunks. */
    int tiles;
    gpu_divisor inner_row_tiles; /* If this is not 1, it is all of them, and they count fastest. */
    gpu_divisor column_tiles;
    int output_stride; /* These three strides lead from column to column. */
    int bias_stride;
    int residual_stride;
    float alpha; /* Alpha and beta belong to the activation. */
    float beta;
    int skips_activation;
    warp_row_axis axes[WARP_ROW_AXES]; /* The fastest axis comes first. */
    int part_starts[WARP_MOST_PARTS];  /* A part's columns begin here. */
    gpu_divisor matrices;
    int matrix_strides[GEMM_BUFFERS];

    gpu_divisor tap_chunks;
    gpu_divisor window_width;
    int starts[2];
    int dilations[2];
    int input_sizes[2];
    int input_strides[2];
    TAIL_PARAMETERS
} warp_gemm_parameters;

/* ---- integer_gemm.cl, warp_integer_gemm.cl, level_windows.cl and unfold.cl ---- */

/* The macro of this name is defined only for a program that is built as OpenCL C 3.0, since
 * compilers offer subgroups and the integer dot product to no earlier version. */
#define GPU_NEEDS_OPENCL_3 "NEEDS_OPENCL_3"

/* These buffers follow those of a GEMM of floats. */
enum {
    INTEGER_SOURCE_SCALE = GEMM_BUFFERS,
    INTEGER_SOURCE_ZERO,
    INTEGER_WEIGHT_SCALES,
    INTEGER_WEIGHT_SUMS,
    INTEGER_BUFFERS
};

enum {
    INTEGER_NO_RESIDUAL,
    INTEGER_RESIDUAL,
    INTEGER_RESIDUAL_AFTER_ROUNDING /* The sums are quantized before the residual is added. */
};

/* The members apply in their order. Bounds are those of levels, less the zero point. */
typedef struct integer_epilogue {
    int scale_stride; /* These two strides lead from column to column. */
    int bias_stride;
    float factor; /* This multiplies the scales and the biases. */
    float lowest_sum;
    float highest_sum;
    float sum_scale;
    float residual_scale;
    float residual_offset;
    float alpha; /* Alpha and beta belong to the activation. */
    float beta;
    float last_factor;
    float low;
    float high;
    float zero_point;
} integer_epilogue;

typedef struct integer_gemm_parameters {
    warp_gemm_parameters gemm;
    integer_epilogue epilogue;
} integer_gemm_parameters;

typedef struct level_window_parameters {
    gpu_space space; /* The space covers the output's strips of pixels. */
    gpu_window window;
    gpu_divisor runs;
    int channels;
    int width; /* This is the output's. */
    int channel_strides[GEMM_BUFFERS];
    int pixel_strides[GEMM_BUFFERS];
    integer_epilogue epilogue;
} level_window_parameters;

enum {
    UNFOLD_OUTPUT,
    UNFOLD_INPUT,
    UNFOLD_ORIGIN /* This operand has no memory, and only counts the pixels before a window. */
};

typedef struct unfold_parameters {
    gpu_space space;   /* The space covers the output's rows. */
    gpu_divisor parts; /* So many work items share a row. */
    gpu_divisor channels;
    int channel_stride;
    int taps;
    int start;
    int dilation;
    int width;
    int pixel_stride;
    float scale;
    float inverse_scale;
} unfold_parameters;

#endif
