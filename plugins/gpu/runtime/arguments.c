#include "plugins/gpu/runtime/arguments.h"

#include "plugins/gpu/runtime/slabs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The size of this format bounds its text, since a count of tensors is shorter than "%zu". */
#define EXTRA_ARGUMENTS "#define TENSOR_COUNT %zu\n#define EXTRA_BUFFERS(each, handle)"

typedef struct placement {
    const workspace *memory;
    cached_weights *const *weights;
    const size_t *slot_ports;
} placement;

/* A run may put a port in a buffer of its own. */
static bool lie_together(const placement *places, const gpu_storage *a, const gpu_storage *b)
{
    if (a->kind != b->kind) {
        return false;
    }
    if (a->kind == GPU_STORAGE_WEIGHTS) {
        return gpu_slab_buffer(places->weights[a->index]) ==
               gpu_slab_buffer(places->weights[b->index]);
    }
    return places->slot_ports[a->index] == places->slot_ports[b->index] &&
           workspace_locate(places->memory, a->index).arena ==
               workspace_locate(places->memory, b->index).arena;
}

static size_t count_buffers(const placement *places, const gpu_step *step)
{
    size_t count = 0;
    for (size_t index = 0; index < step->argument_count; index++) {
        const gpu_storage *storage = &step->arguments[index].storage;
        bool is_new = storage->kind != GPU_STORAGE_NONE;
        for (size_t earlier = 0; is_new && earlier < index; earlier++) {
            is_new = !lie_together(places, &step->arguments[earlier].storage, storage);
        }
        count += is_new;
    }
    return count > GPU_USUAL_BUFFERS ? count : GPU_USUAL_BUFFERS;
}

static bool define_extra_arguments(gpu_step *step)
{
    const size_t kept_bytes = step->parameter_bytes + strlen(step->kernel.definitions);
    const size_t most_added_bytes =
        sizeof EXTRA_ARGUMENTS + step->buffer_count * sizeof " each(99, handle)";
    char *block = realloc(step->parameters, kept_bytes + most_added_bytes);
    if (!block) {
        return false;
    }
    step->parameters = block;
    step->kernel.definitions = block + step->parameter_bytes;
    char *end = block + kept_bytes;
    end += sprintf(end, EXTRA_ARGUMENTS, gpu_count_handles(step));
    for (size_t number = GPU_USUAL_BUFFERS + 1; number <= step->buffer_count; number++) {
        end += sprintf(end, " each(%zu, handle)", number);
    }
    stpcpy(end, "\n");
    return true;
}

size_t gpu_count_handles(const gpu_step *step)
{
    return step->argument_count > GPU_USUAL_TENSORS ? step->argument_count : GPU_USUAL_TENSORS;
}

bool gpu_count_buffers(gpu_schedule *schedule, cached_weights *const *weights,
                       const size_t *slot_ports)
{
    const placement places = {&schedule->memory, weights, slot_ports};
    bool has_memory = true;
    for (size_t index = 0; has_memory && index < schedule->step_count; index++) {
        gpu_step *step = &schedule->steps[index];
        step->buffer_count = count_buffers(&places, step);
        if (step->buffer_count > GPU_USUAL_BUFFERS || step->argument_count > GPU_USUAL_TENSORS) {
            has_memory = define_extra_arguments(step);
        }
    }
    return has_memory;
}

/* Adds the address's buffer to `buffers`, which ends at its first NULL, unless it is there. */
static cl_ulong make_handle(gpu_address address, cl_mem *buffers)
{
    if (!address.buffer) {
        return 0;
    }
    size_t index = 0;
    while (buffers[index] && buffers[index] != address.buffer) {
        index++;
    }
    buffers[index] = address.buffer;
    return (cl_ulong)(index + 1) << GPU_BUFFER_SHIFT | address.offset;
}

cl_int gpu_set_tensors(cl_kernel kernel, const gpu_step *step, const gpu_address *addresses)
{
    cl_mem buffers[GPU_MAX_ARGUMENTS] = {0};
    cl_ulong handles[GPU_MAX_ARGUMENTS] = {0};
    for (size_t index = 0; index < step->argument_count; index++) {
        handles[index] = make_handle(addresses[index], buffers);
    }
    cl_uint next = 1;
    cl_int code = CL_SUCCESS;
    for (size_t index = 0; code == CL_SUCCESS && index < step->buffer_count; index++) {
        code = clSetKernelArg(kernel, next++, sizeof(cl_mem), &buffers[index]);
    }
    const size_t list_bytes = gpu_count_handles(step) * sizeof *handles;
    return code == CL_SUCCESS ? clSetKernelArg(kernel, next, list_bytes, handles) : code;
}
