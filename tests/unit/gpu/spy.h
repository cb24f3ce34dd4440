/* Stands between the plugin and the real OpenCL driver. It counts objects, fails a chosen call, and
 * makes the driver's first device look like another. One thread at a time may use OpenCL. */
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

/* A zero leaves the truth. */
typedef struct spy_disguise {
    cl_device_type type;
    cl_device_local_mem_type local_memory;
    cl_uint compute_units;
    cl_ulong largest_buffer; /* which is then enforced */
    bool has_own_memory;     /* if not, it always claims to share the host's */
    bool lacks_f64;
    bool is_nvidia;         /* by its word: the compiler still refuses PTX */
    const char *extensions; /* their list, of any length */
} spy_disguise;

typedef struct spy_state {
    spy_disguise disguise;
    long calls;           /* of those that can fail, which releases cannot */
    long doomed_call;     /* the one that fails, counting from 1 */
    const char *failed;   /* its name, once it has */
    bool aborts_commands; /* which only their events then tell */
    void (*after_launch)(void);

    long acquired[SPY_KINDS]; /* creations and retains */
    long released[SPY_KINDS];
    long builds;
    long launches;
    size_t written_bytes;
    size_t read_bytes;
    size_t device_bytes; /* of the buffers that exist, but for pinned ones */
} spy_state;

extern spy_state spy;

/* cmocka fixtures: the second fails if any object was not released exactly once. */
int spy_begin(void **state);
int spy_end(void **state);

#endif
