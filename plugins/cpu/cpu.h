/* The types that all parts of the CPU plugin share. The compiler turns a graph into a list of
 * steps, each a oneDNN primitive or a kernel of our own, and a context runs them in order. See
 * docs/cpu.md. */
#ifndef TENON_PLUGINS_CPU_H
#define TENON_PLUGINS_CPU_H

#include "kernels/cpu/kernels.h"
#include "kernels/cpu/narrow_jobs.h"
#include "plugins/common/weight_cache.h"
#include "plugins/common/workspace.h"
#include "plugins/cpu/threads/pool.h"

#include <oneapi/dnnl/dnnl.h>

#define CPU_ALIGNMENT 64
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

struct tenon_plugin_device {
    dnnl_engine_t engine;
    const cpu_kernels *kernels;
    const char *instruction_set; /* This names the kernels, and the extensions that they use. */
    cpu_byte_instructions byte_instructions;
    cpu_prefetch prefetch; /* Weights that do not fit the cache are prefetched in this order. */
    uint32_t precisions;
    /* This needs VNNI, without which oneDNN saturates its sums at 16 bits. */
    bool has_exact_int8;
    bool has_amx;      /* Then oneDNN multiplies bytes and bf16 faster than our own kernels. */
    bool has_bf16_dot; /* Our own kernels multiply bf16 on this processor. */
    char name[64];
    char driver[64];
};

struct tenon_plugin_model {
    const tenon_host *host;
    const tenon_plugin_device *device;
    bool profiling;
    bool uses_bf16; /* GEMMs round their factors to bf16. */
    bool uses_winograd;
    bool flushes_denormals; /* Every step does, and not only those that ask for it. */
    size_t streams;
    int threads;              /* Each stream has this many threads. */
    double share_elements;    /* A step gets a thread for each so many elements. */
    processor_set processors; /* The thread that loaded the model may run on these. */
    weight_cache weights;
    uint64_t programs_begun;
};

typedef enum location_kind {
    LOCATION_NONE,
    LOCATION_SLOT, /* A slot lies in the context's working memory. */
    LOCATION_INPUT,
    LOCATION_OUTPUT,
    LOCATION_WEIGHTS
} location_kind;

/* A location says where an operand's first element lies. */
typedef struct location {
    location_kind kind;
    size_t index;   /* This numbers the slot, the port, or the program's weights. */
    int64_t offset; /* The offset counts bytes. */
} location;

#define STEP_OPERANDS 11

typedef struct step step;

/* A call holds what one run of a step needs. */
typedef struct step_call {
    const tenon_host *host;
    const tenon_run *run;
    size_t stream;
    dnnl_stream_t queue;
    thread_pool *pool;
    void *operands[STEP_OPERANDS];
} step_call;

struct step {
    tenon_status (*run)(const step *self, const step_call *call);
    const tenon_node *node; /* Of the nodes that the step computes, this is the first. */
    const char *implementation;
    int threads; /* A step with a kernel has no more threads than tasks. */
    /* Denormals count as zero on every thread of the step. By default only GEMMs, convolutions and
     * attention may ask for this, since a denormal factor can cost them a hundred cycles. */
    bool flushes_denormals;
    location operands[STEP_OPERANDS];
    void *job;          /* The step owns its job, whose type `run` knows. */
    cpu_kernel *kernel; /* This is NULL unless the step runs a kernel of our own. */
    int64_t tasks;
    /* Within a thread's share, chunks begin only at multiples of this many tasks, because the
     * kernel repeats some preparation in each call. 0 counts as 1. */
    int64_t grain;
    uint64_t operations; /* Profiles show this count of the step's GEMM operations. */
};

struct tenon_plugin_program {
    tenon_plugin_model *model;
    const tenon_graph *graph;
    uint64_t serial; /* The model's programs are numbered from 1. */
    int threads;     /* No step uses more threads. */
    step *steps;
    size_t step_count;
    size_t job_bytes; /* This is the size of all the steps' jobs. */
    workspace space;
    struct weights_use *weights;
    size_t weights_count;
    struct primitive *primitives; /* The primitives form a linked list. */
};

tenon_status cpu_estimate(tenon_plugin_model *model, const tenon_graph *graph,
                          tenon_memory_estimate *estimate);
tenon_status cpu_compile(tenon_plugin_model *model, const tenon_graph *graph,
                         tenon_plugin_program **program);
void cpu_destroy_program(tenon_plugin_program *program);

tenon_status cpu_create_context(tenon_plugin_model *model, size_t stream,
                                tenon_plugin_context **context);
void cpu_destroy_context(tenon_plugin_context *context);
tenon_status cpu_prepare(tenon_plugin_context *context, tenon_plugin_program *program);
tenon_status cpu_run(tenon_plugin_context *context, tenon_plugin_program *program,
                     const tenon_run *run);

#endif
