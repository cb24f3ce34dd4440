/* Describes what a schedule depends on besides its graph: the device's limits and the model's
 * options. */
#ifndef TENON_PLUGINS_GPU_DEVICE_LIMITS_H
#define TENON_PLUGINS_GPU_DEVICE_LIMITS_H

#include <tenon/plugin.h>

/* Kernels index with 32 bits, which is much faster than 64 on a GPU. The margin lets them round a
 * count up to whole tiles. */
#define GPU_MAX_ELEMENTS (INT32_MAX - 65535)

/* The limits are all that scheduling knows of a device. */
typedef struct gpu_limits {
    int64_t compute_units;
    int64_t group_side; /* A portable work group is a square with this many work items a side. */
    int64_t group_size;
    int64_t registers; /* A work item can keep this many 32-bit values without spilling. */
    /* The device does about so many operations in a microsecond, going by what it reports. */
    uint64_t nominal_speed;
    uint64_t local_bytes;
    bool is_processor;   /* The device is a CPU, whose local memory is ordinary memory. */
    bool has_own_memory; /* The device's memory is separate from the host's. */
    bool is_simulated;   /* The device is Oclgrind, which checks every access. */
    bool has_f64;
    bool has_half_math;   /* The device computes in f16, with denormals, and is no processor. */
    bool has_shuffles;    /* The work items of a subgroup can exchange values. */
    bool has_dot_product; /* The device has OpenCL 3.0 and cl_khr_integer_dot_product. */
    bool has_warp_groups; /* The device runs the PTX of warp_group.cl. */
    bool has_warps;       /* The device runs the PTX of warp.cl. */
    uint64_t alignment;   /* Buffers are aligned to this many bytes. */
    uint64_t largest_buffer_bytes;
} gpu_limits;

typedef enum gpu_tier {
    GPU_TIER_PORTABLE,
    GPU_TIER_NVIDIA,
    GPU_TIER_EMULATED /* This tier runs the NVIDIA kernels on any device, for tests. */
} gpu_tier;

/* The options are all that scheduling knows of a model's settings. */
typedef struct gpu_options {
    tenon_precision precision;
    /* No precision was asked for, so a product that the model declares in f16 may run in f16. The
     * precision above is then that of the current node. */
    bool follows_model;
    gpu_tier tier;
    /* Every GEMM of the NVIDIA tier takes this tiling. If it is NULL, each chooses its own. */
    const struct warp_tiling *tiling;
    /* The tilings keep to the local memory that the device reports, since it refused more. */
    bool spares_local_memory;
    /* The portable kernels keep to OpenCL C 1.2, since the driver refused one that did not. */
    bool avoids_extensions;
    /* Tuning, or the sharing of programs, gives the variant of each step here, for as long as the
     * schedule is being made. */
    const uint8_t *tuned;
    size_t tuned_count;
} gpu_options;

static inline int64_t gpu_divide_up(int64_t count, int64_t size)
{
    return (count + size - 1) / size;
}

static inline int64_t gpu_round_up(int64_t count, int64_t size)
{
    return gpu_divide_up(count, size) * size;
}

static inline int64_t gpu_lesser(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* Returns the least power of two that is at least `count`. */
static inline int64_t gpu_power_of_two(int64_t count)
{
    return count > 1 ? INT64_C(2) << (63 - __builtin_clzll((uint64_t)count - 1)) : 1;
}

#endif
