/* The jobs of the kernels that read narrow weights: constants that stay in memory as codes of 2, 4
 * or 8 bits, or as 16-bit floats. With few rows, they read weights of f32 too. kernels.h explains
 * jobs and tasks. */
#ifndef TENON_KERNELS_CPU_NARROW_JOBS_H
#define TENON_KERNELS_CPU_NARROW_JOBS_H

#include "kernels/cpu/kernels.h"

enum {
    CPU_NARROW_TILE_ROWS = 4,
    CPU_NARROW_MANY_ROWS = 48, /* From here on, multiplying takes far longer than reading. */
    /* A group is a run of codes that share a scale and are summed together. It has one of these two
     * sizes. */
    CPU_NARROW_SMALL_GROUP = 16,
    CPU_NARROW_GROUP = 32
};

/* How a kernel prefetches its weights. read_ahead.h explains the two orders. */
typedef enum cpu_prefetch {
    CPU_PREFETCH_NONE, /* The weights stay in cache, and reading ahead would only displace them. */
    CPU_PREFETCH_IN_ORDER,
    CPU_PREFETCH_ACROSS_PAGES
} cpu_prefetch;

/* A narrow matrix is cut into panels of `widest_panel` columns, so that a vector's lanes are
 * neighboring columns. Each of its arrays is [panels, items, widest_panel], padded with zeros. An
 * item is a block's scale or zero, a weight of floats, or a 32-bit word of consecutive codes. */
typedef struct cpu_narrow_matrix {
    int64_t depth;
    int64_t columns;
    int64_t bits;                  /* With 16 or 32, the weights are floats, and have no blocks. */
    int64_t block_size;            /* A block is whole groups. */
    tenon_element_type float_type; /* This is the type of the scales, or of such weights. */
    tenon_element_type zero_type;
    cpu_prefetch prefetch;
} cpu_narrow_matrix;

static inline bool cpu_narrow_has_codes(const cpu_narrow_matrix *matrix)
{
    return matrix->bits < 16;
}

static inline int64_t cpu_narrow_group(const cpu_narrow_matrix *matrix)
{
    return matrix->block_size % CPU_NARROW_GROUP == 0 ? CPU_NARROW_GROUP : CPU_NARROW_SMALL_GROUP;
}

static inline int64_t cpu_narrow_blocks(const cpu_narrow_matrix *matrix)
{
    return cpu_divide_up(matrix->depth, matrix->block_size);
}

/* Returns the words of codes in a column, which is padded to whole groups. */
static inline int64_t cpu_narrow_words(const cpu_narrow_matrix *matrix)
{
    return cpu_divide_up(matrix->depth, CPU_NARROW_GROUP) * matrix->bits;
}

/* Both kernels take these operands. Those after the weights are optional. */
enum {
    CPU_NARROW_OUTPUT,
    CPU_NARROW_SOURCE, /* The GEMM's source is [rows, depth], and the gather's is its indices. */
    CPU_NARROW_WEIGHTS,
    CPU_NARROW_SCALES,
    CPU_NARROW_ZEROS,
    CPU_NARROW_LEVELS, /* There are 16 levels, and only CPU_NARROW_UNPACKED reads them. */
    CPU_NARROW_BIAS,
    CPU_NARROW_RESIDUAL, /* The residual lies like the output, and may be the output. */
    CPU_NARROW_SCRATCH
};

typedef enum cpu_narrow_method {
    /* Part of a panel is unpacked to floats, which the ordinary microkernel multiplies. */
    CPU_NARROW_UNPACKED,
    CPU_NARROW_FLOATS,   /* Weights become floats in registers, once for each tile of rows. */
    CPU_NARROW_INTEGERS, /* The source is rounded to i8. The baseline build lacks this. */
    CPU_NARROW_DOT       /* This is the same, with a dot instruction. */
} cpu_narrow_method;

/* One group of a row of the source, as the methods that work in registers read it. */
typedef struct cpu_float_group {
    float numbers[CPU_NARROW_GROUP];
    float sum;
} cpu_float_group;

typedef struct cpu_integer_group {
    int8_t numbers[CPU_NARROW_GROUP];
    float scale;
    float sum; /* This is the sum of the integers, before the scale. */
} cpu_integer_group;

/* The tasks are [blocks of rows, panels]. */
typedef struct cpu_narrow_gemm_job {
    cpu_narrow_matrix weights;
    cpu_narrow_method method;
    cpu_activation activation;
    int64_t rows;
    int64_t block_rows;
    int64_t block_depth; /* This much of a panel, in whole groups, is unpacked at a time. */
    /* Each thread has room for that part of a panel, and then for the groups of a block of rows, in
     * whole tiles. */
    int64_t scratch_bytes;
} cpu_narrow_gemm_job;

/* A task is one index, which is within range and picks a column of the matrix. */
typedef struct cpu_narrow_gather_job {
    cpu_narrow_matrix weights;
    tenon_element_type index_type;
} cpu_narrow_gather_job;

#endif
