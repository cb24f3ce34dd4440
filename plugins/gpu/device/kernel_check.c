#include "plugins/gpu/device/kernel_check.h"

enum {
    MOST_PARAMETER_BYTES = 1024
};

/* Launches one work group, with parameters of zero and no buffers. */
static cl_int launch_idly(const tenon_plugin_device *device, cl_kernel kernel,
                          const gpu_kernel_needs *needs)
{
    static const cl_ulong zeros[MOST_PARAMETER_BYTES / sizeof(cl_ulong)];
    cl_command_queue queue = device->connection->queue;
    cl_int code = clSetKernelArg(kernel, 0, needs->parameter_bytes, zeros);
    const size_t last = needs->buffer_count + 1;
    for (cl_uint index = 1; code == CL_SUCCESS && index <= last; index++) {
        const size_t bytes = index < last ? sizeof(cl_mem) : needs->handle_count * sizeof(cl_ulong);
        code = clSetKernelArg(kernel, index, bytes, zeros);
    }
    if (code == CL_SUCCESS) {
        code = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &needs->group_size,
                                      &needs->group_size, 0, NULL, NULL);
    }
    return code == CL_SUCCESS ? clFinish(queue) : code;
}

/* NVIDIA's cards have more local memory than they report. Only some kernels can try how much. */
static bool can_exceed_report(const tenon_plugin_device *device, cl_kernel kernel,
                              const gpu_kernel_needs *needs)
{
    return needs->may_exceed_local_memory ? launch_idly(device, kernel, needs) == CL_SUCCESS
                                          : device->limits.has_warps;
}

static tenon_status check(const tenon_plugin_device *device, cl_kernel kernel,
                          const gpu_kernel_needs *needs)
{
    size_t most_items = 0;
    cl_ulong local_bytes = 0;
    cl_int code = clGetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_WORK_GROUP_SIZE,
                                           sizeof most_items, &most_items, NULL);
    if (code == CL_SUCCESS) {
        code = clGetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_LOCAL_MEM_SIZE,
                                        sizeof local_bytes, &local_bytes, NULL);
    }
    if (code != CL_SUCCESS) {
        return gpu_check(device->host, code, "give the limits of the kernel %s", needs->name);
    }
    /* NVIDIA's driver answers 256 for every kernel, however many work items it can have. */
    if (most_items < needs->group_size && !device->limits.has_warps) {
        return device->host->fail(TENON_UNSUPPORTED,
                                  "the kernel %s needs work groups of %zu, and %s allows it %zu",
                                  needs->name, needs->group_size, device->name, most_items);
    }
    if (local_bytes > device->limits.local_bytes && !can_exceed_report(device, kernel, needs)) {
        return device->host->fail(TENON_UNSUPPORTED,
                                  "%s cannot launch the kernel %s, with %zu bytes of local memory",
                                  device->name, needs->name, (size_t)local_bytes);
    }
    return TENON_OK;
}

tenon_status gpu_kernel_check(const tenon_plugin_device *device, cl_program program,
                              const gpu_kernel_needs *needs)
{
    cl_int code = CL_SUCCESS;
    cl_kernel kernel = clCreateKernel(program, needs->entry, &code);
    if (!kernel) {
        return gpu_check(device->host, code, "set up the kernel %s", needs->name);
    }
    const tenon_status status = check(device, kernel, needs);
    clReleaseKernel(kernel);
    return status;
}
