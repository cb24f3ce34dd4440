/* The spy stands between the plugin and the real OpenCL driver. It counts objects, fails a chosen
 * call, and makes the driver's first device report other properties. Several threads may build
 * programs at once, and otherwise only one may use OpenCL. */
#ifndef TENON_TESTS_GPU_SPY_H
#define TENON_TESTS_GPU_SPY_H

#include <CL/cl.h>
#include <stdbool.h>

typedef enum spy_kind {
    SPY_CONTEXT,
    SPY_QUEUE,
    SPY_PROGRAM,
    SPY_KERNEL,
    SPY_BUFFER,
    SPY_MAPPING,
    SPY_EVENT,
    SPY_KINDS
} spy_kind;

/* These properties replace the device's own. A member that is zero replaces nothing. */
typedef struct spy_overrides {
    cl_device_type type;
    cl_device_local_mem_type local_memory;
    cl_uint compute_units;
    cl_uint megahertz;
    cl_ulong largest_buffer;  /* The spy also enforces this limit. */
    cl_ulong local_bytes;     /* The spy also refuses to launch a kernel that has more. */
    size_t kernel_group_size; /* Every kernel claims to allow so many work items. */
    bool has_own_memory;      /* If false, the device always claims to share the host's memory. */
    bool lacks_f64;
    bool is_nvidia; /* The device claims to be NVIDIA's, but its compiler still refuses PTX. */
    const char *extensions; /* This list may have any length. */
} spy_overrides;

/* These make a device that is scheduled as a small GPU is. Oclgrind's own clock is so slow that
 * launches would be cut into several. */
#define SPY_SMALL_GPU                                                                              \
    ((spy_overrides){.local_memory = CL_LOCAL, .compute_units = 2, .megahertz = 3000})

typedef struct spy_use {
    const void *user; /* This is a kernel, or the event of an upload. */
    cl_mem buffer;
} spy_use;

/* A race is a launch that has a buffer which another queue may still be writing. */
typedef struct spy_races {
    long count;
    spy_use arguments[1024];
    size_t argument_count;
    spy_use uploads[16];
    size_t upload_count;
    size_t awaited_count;
} spy_races;

typedef struct spy_state {
    spy_overrides overrides;
    _Atomic long calls;   /* This counts the calls that can fail, which releases cannot. */
    long failing_call;    /* The call with this number fails, counting from 1. */
    const char *failed;   /* This is the name of the call that failed. */
    bool aborts_commands; /* Commands fail, and only their events report it. */
    void (*after_launch)(void);
    spy_races *races; /* The spy looks for races if this is not NULL. */
    /* If this is not 0, a launch with such work groups seems to be the fastest of all. */
    size_t fastest_group_size;

    _Atomic long acquired[SPY_KINDS]; /* This counts creations and retains. */
    _Atomic long released[SPY_KINDS];
    _Atomic long builds;
    void (*before_build)(void);
    long launches;
    long portable_gemms; /* This counts the launches of the portable tier's GEMM. */
    long waits;
    long transfers; /* This counts reads, writes and copies. */
    long arguments_set;
    size_t last_group_size;
    size_t last_groups;
    size_t written_bytes;
    size_t read_bytes;
    size_t device_bytes; /* This is the size of the buffers that exist, except for pinned ones. */
    size_t peak_device_bytes;
} spy_state;

extern spy_state spy;

/* These are cmocka's set-up and tear-down. The second fails if any object was not released exactly
 * once. */
int spy_begin(void **state);
int spy_end(void **state);

#endif
