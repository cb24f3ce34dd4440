#include "plugins/gpu/device/device.h"

#include "plugins/gpu/device/discovery.h"

#include <CL/cl_ext.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* NVIDIA's compiler takes f16 arithmetic without listing it. Older cards do it slowly. */
    LEAST_HALF_CAPABILITY = 7,
    LEAST_WARP_CAPABILITY = 8,
    HOPPER_CAPABILITY = 9,
    QUAD_BYTES = 4 * sizeof(double), /* This is the widest vector that a kernel moves. */
    /* A processor gets the narrow side. A quarter of the work items suit it
     * better, and compile faster. */
    WIDE_GROUP_SIDE = 16,
    NARROW_GROUP_SIDE = 8
};

/* OpenCL has no query for these two, so each maker has the least of its recent GPUs. */
typedef struct maker_traits {
    cl_uint vendor;
    int64_t lanes; /* A compute unit does this many multiply-adds in a cycle. */
    int64_t registers;
} maker_traits;

static const maker_traits makers[] = {
    {0x10de, 64, 255}, /* NVIDIA */
    {0x1002, 64, 224}, /* AMD has 256, but its compiler needs more than NVIDIA's for a kernel. */
    {0x8086, 8, 128},  /* Intel */
    {0, 8, 64},        /* The last row is for all others, such as Arm. */
};

typedef struct reported_limits {
    cl_uint vendor;
    cl_uint megahertz;
    cl_uint compute_units;
    size_t group_size;
    size_t item_sizes[16];
    cl_ulong local_bytes;
    cl_device_local_mem_type local_type;
    cl_ulong memory_bytes;
    cl_ulong largest_buffer_bytes;
    cl_uint alignment_bits;
    cl_bool unified_memory;
    cl_device_fp_config f32;
    cl_device_fp_config f64;
    cl_device_fp_config f16;
    bool has_dot_product;
    bool has_shuffles;
    cl_uint nvidia_capability; /* This is the major compute capability. */
} reported_limits;

/* Reads a property that only a device with some extension may be asked for. */
static cl_int read_extended(cl_device_id id, const char *extension, cl_device_info property,
                            size_t bytes, void *value)
{
    bool is_there;
    const cl_int code = gpu_find_extension(id, extension, &is_there);
    return is_there ? clGetDeviceInfo(id, property, bytes, value, NULL) : code;
}

static cl_int read_extensions(cl_device_id id, reported_limits *limits)
{
    cl_int code = gpu_find_extension(id, "cl_khr_integer_dot_product", &limits->has_dot_product);
    if (code == CL_SUCCESS) {
        code = gpu_find_extension(id, "cl_khr_subgroup_shuffle", &limits->has_shuffles);
    }
    if (code == CL_SUCCESS) {
        code = read_extended(id, "cl_khr_fp16", CL_DEVICE_HALF_FP_CONFIG, sizeof limits->f16,
                             &limits->f16);
    }
    if (code == CL_SUCCESS) {
        code =
            read_extended(id, "cl_nv_device_attribute_query", CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV,
                          sizeof limits->nvidia_capability, &limits->nvidia_capability);
    }
    return code;
}

static cl_int read_limits(cl_device_id id, reported_limits *limits)
{
#define INTO(member) sizeof limits->member, &limits->member
    const struct {
        cl_device_info property;
        size_t bytes;
        void *value;
    } queries[] = {
        {CL_DEVICE_VENDOR_ID, INTO(vendor)},
        {CL_DEVICE_MAX_CLOCK_FREQUENCY, INTO(megahertz)},
        {CL_DEVICE_MAX_COMPUTE_UNITS, INTO(compute_units)},
        {CL_DEVICE_MAX_WORK_GROUP_SIZE, INTO(group_size)},
        {CL_DEVICE_MAX_WORK_ITEM_SIZES, INTO(item_sizes)},
        {CL_DEVICE_LOCAL_MEM_SIZE, INTO(local_bytes)},
        {CL_DEVICE_LOCAL_MEM_TYPE, INTO(local_type)},
        {CL_DEVICE_GLOBAL_MEM_SIZE, INTO(memory_bytes)},
        {CL_DEVICE_MAX_MEM_ALLOC_SIZE, INTO(largest_buffer_bytes)},
        {CL_DEVICE_MEM_BASE_ADDR_ALIGN, INTO(alignment_bits)},
        {CL_DEVICE_HOST_UNIFIED_MEMORY, INTO(unified_memory)},
        {CL_DEVICE_SINGLE_FP_CONFIG, INTO(f32)},
        {CL_DEVICE_DOUBLE_FP_CONFIG, INTO(f64)},
    };
#undef INTO
    cl_int code = CL_SUCCESS;
    for (size_t row = 0; code == CL_SUCCESS && row < sizeof queries / sizeof queries[0]; row++) {
        code = clGetDeviceInfo(id, queries[row].property, queries[row].bytes, queries[row].value,
                               NULL);
    }
    return code == CL_SUCCESS ? read_extensions(id, limits) : code;
}

static const maker_traits *find_maker(cl_uint vendor)
{
    const maker_traits *row = makers;
    while (row->vendor != 0 && row->vendor != vendor) {
        row++;
    }
    return row;
}

static gpu_limits derive_limits(const reported_limits *reported, bool is_cpu)
{
    /* With this cap on buffers, the core splits a batch before a tensor of floats outgrows the
     * kernels' indices. */
    const uint64_t indexable_bytes = (uint64_t)GPU_MAX_ELEMENTS * sizeof(float);
    /* Some GPUs report no local memory of their own too, such as Mali and those under rusticl. */
    const bool is_processor = is_cpu && reported->local_type != CL_LOCAL;
    size_t side = is_processor ? NARROW_GROUP_SIDE : WIDE_GROUP_SIDE;
    while (side > 1 &&
           (side * side > reported->group_size || side * side > reported->item_sizes[0])) {
        side /= 2;
    }
    const uint64_t alignment = reported->alignment_bits / 8;
    const maker_traits *maker = find_maker(is_cpu ? 0 : reported->vendor);
    const bool has_halves =
        reported->f16 & CL_FP_DENORM || reported->nvidia_capability >= LEAST_HALF_CAPABILITY;
    return (gpu_limits){
        .compute_units = reported->compute_units,
        .group_side = (int64_t)side,
        .group_size = (int64_t)(side * side),
        .registers = is_cpu ? INT64_MAX : maker->registers,
        .nominal_speed = (uint64_t)maker->lanes * reported->compute_units * reported->megahertz,
        .local_bytes = reported->local_bytes,
        .is_processor = is_processor,
        .has_f64 = reported->f64 != 0,
        .has_half_math = has_halves && !is_processor,
        .has_warp_groups = reported->nvidia_capability == HOPPER_CAPABILITY,
        .has_warps = reported->nvidia_capability >= LEAST_WARP_CAPABILITY,
        .alignment = alignment > QUAD_BYTES ? alignment : QUAD_BYTES,
        .largest_buffer_bytes = reported->largest_buffer_bytes < indexable_bytes
                                    ? reported->largest_buffer_bytes
                                    : indexable_bytes,
    };
}

static tenon_status read_names(tenon_plugin_device *device)
{
    char version[128] = "";
    char driver[96] = "";
    cl_int code =
        gpu_read_device_text(device->id, CL_DEVICE_NAME, device->name, sizeof device->name);
    if (code == CL_SUCCESS) {
        code = gpu_read_device_text(device->id, CL_DEVICE_VERSION, version, sizeof version);
    }
    if (code == CL_SUCCESS) {
        code = gpu_read_device_text(device->id, CL_DRIVER_VERSION, driver, sizeof driver);
    }
    if (code == CL_SUCCESS && strverscmp(version, "OpenCL 1.2") < 0) {
        return device->host->fail(TENON_UNSUPPORTED, "%s has %s, and Tenon needs OpenCL 1.2",
                                  device->name, version);
    }
    snprintf(device->driver, sizeof device->driver, "%s, driver %s", version, driver);
    return gpu_check(device->host, code, "name the device");
}

static tenon_status describe(tenon_plugin_device *device, tenon_device_description *description)
{
    reported_limits reported = {0};
    tenon_status status = read_names(device);
    if (status == TENON_OK) {
        status =
            gpu_check(device->host, read_limits(device->id, &reported), "read the device's limits");
    }
    if (status != TENON_OK) {
        return status;
    }
    const bool is_processor = description->kind == TENON_DEVICE_EMULATED;
    device->limits = derive_limits(&reported, is_processor);
    device->limits.is_simulated = strstr(device->driver, "Oclgrind") != NULL;
    const bool has_version_3 = strverscmp(device->driver, "OpenCL 3.0") >= 0;
    device->limits.has_dot_product = reported.has_dot_product && has_version_3;
    device->limits.has_shuffles = reported.has_shuffles && has_version_3 && !is_processor;
    device->limits.has_own_memory = !is_processor && !reported.unified_memory;

    /* Warnings are off because some compilers print them. Exact division lets quantizers round as
     * REF does. SLOW_DENORMALS is set on a CPU, which may take sixty times as long over denormals,
     * whereas a GPU takes no longer. */
    const bool divides_exactly = reported.f32 & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    snprintf(device->build_options, sizeof device->build_options,
             "-w -DGROUP_SIDE=%d -DSLOW_DENORMALS=%d%s", (int)device->limits.group_side,
             is_processor, divides_exactly ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");

    description->full_name = device->name;
    description->driver = device->driver;
    description->precisions = TENON_PRECISION_F32 | TENON_PRECISION_TF32 | TENON_PRECISION_F16;
    description->uses_host_memory = !device->limits.has_own_memory;
    description->memory_bytes = reported.memory_bytes;
    description->largest_buffer_bytes = device->limits.largest_buffer_bytes;
    description->wants_trials = true;
    return TENON_OK;
}

tenon_status gpu_device_open(const tenon_host *host, size_t index,
                             tenon_device_description *description, tenon_plugin_device **device)
{
    tenon_plugin_device *opened = calloc(1, sizeof *opened);
    if (!opened) {
        return gpu_out_of_memory(host);
    }
    opened->host = host;
    tenon_status status = gpu_find_device(host, index, &opened->id, &description->kind);
    if (status == TENON_OK) {
        status = describe(opened, description);
    }
    if (status == TENON_OK) {
        const char *keeps = host->option(host, "keep_context");
        opened->connection = gpu_connection_open(opened->id, !keeps || strcmp(keeps, "on") == 0);
        status = opened->connection ? TENON_OK : gpu_out_of_memory(host);
    }
    if (status != TENON_OK) {
        gpu_device_close(opened);
        return status;
    }
    *device = opened;
    return TENON_OK;
}

void gpu_device_close(tenon_plugin_device *device)
{
    gpu_connection_close(device->connection);
    free(device);
}
