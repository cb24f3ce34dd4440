/* Finds out at load whether the device can launch a kernel that has been built. */
#ifndef TENON_PLUGINS_GPU_DEVICE_KERNEL_CHECK_H
#define TENON_PLUGINS_GPU_DEVICE_KERNEL_CHECK_H

#include "plugins/gpu/device/device.h"

typedef struct gpu_kernel_needs {
    const char *name;
    const char *entry; /* The program has the kernel under this name. */
    size_t group_size;
    size_t parameter_bytes;
    size_t buffer_count;
    size_t handle_count;
    /* The kernel may declare more local memory than the device reports, since NVIDIA's cards have
     * more. It must return at once if all its parameters are zero. */
    bool may_exceed_local_memory;
} gpu_kernel_needs;

/* Fails with TENON_UNSUPPORTED if the device cannot launch the kernel. */
tenon_status gpu_kernel_check(const tenon_plugin_device *device, cl_program program,
                              const gpu_kernel_needs *needs);

#endif
