/* Gives a kernel each of its cl_mems once, however many of its tensors lie there, and all its
 * tensors in one list. NVIDIA's driver spends host time on every argument of every launch, and that
 * time bounds small inferences. See MEMORY in space.cl. */
#ifndef TENON_PLUGINS_GPU_RUNTIME_ARGUMENTS_H
#define TENON_PLUGINS_GPU_RUNTIME_ARGUMENTS_H

#include "plugins/gpu/runtime/model.h"
#include "plugins/gpu/schedule/schedule.h"

typedef struct gpu_address {
    cl_mem buffer; /* The buffer is NULL for an absent operand. */
    cl_ulong offset;
} gpu_address;

/* Returns the length of the step's list of tensors, which has handles of 0 at its end. */
size_t gpu_count_handles(const gpu_step *step);

/* Sets each step's `buffer_count`, and adds to its definitions if it has more buffers or tensors
 * than usual. The other two arguments are a program's members of those names. Returns false when
 * out of memory. */
bool gpu_count_buffers(gpu_schedule *schedule, cached_weights *const *weights,
                       const size_t *slot_ports);

/* Sets all arguments but the parameters, given the address of each of the step's tensors. */
cl_int gpu_set_tensors(cl_kernel kernel, const gpu_step *step, const gpu_address *addresses);

#endif
