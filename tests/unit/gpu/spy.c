#include "tests/unit/gpu/spy.h"

#include "tests/unit/gpu/fixture.h"

#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <string.h>

#define REAL(function) (__extension__(__typeof__(function) *) dlsym(RTLD_NEXT, #function))

spy_state spy;

int spy_begin(void **state)
{
    (void)state;
    spy = (spy_state){0};
    return 0;
}

int spy_end(void **state)
{
    static const char *const names[SPY_KINDS] = {"contexts", "queues",   "programs", "kernels",
                                                 "buffers",  "mappings", "events"};
    (void)state;
    for (size_t kind = 0; kind < SPY_KINDS; kind++) {
        if (spy.acquired[kind] != spy.released[kind]) {
            fail_msg("%s: %ld were acquired and %ld released", names[kind], spy.acquired[kind],
                     spy.released[kind]);
        }
    }
    return 0;
}

static bool is_doomed(const char *function, cl_int *code)
{
    if (++spy.calls != spy.failing_call) {
        return false;
    }
    spy.failed = function;
    if (code) {
        *code = CL_OUT_OF_RESOURCES;
    }
    return true;
}

static void *acquire(spy_kind kind, void *object)
{
    spy.acquired[kind] += object != NULL;
    return object;
}

/* Gives the value of the real call, unless this is the call that must fail. */
#define TRY(function, ...)                                                                         \
    (is_doomed(#function, NULL) ? CL_OUT_OF_RESOURCES : REAL(function)(__VA_ARGS__))
#define CREATE(kind, function, ...)                                                                \
    (is_doomed(#function, code) ? NULL : acquire(kind, REAL(function)(__VA_ARGS__, code)))

/* The names of OpenCL's parameters are longer than these lines have room for. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
    const cl_int code = TRY(clGetPlatformIDs, room, platforms, count);
    *count = *count > 0;
    return code;
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room,
                      cl_device_id *devices, cl_uint *count)
{
    const cl_int code = TRY(clGetDeviceIDs, platform, type, room, devices, count);
    *count = *count > 0;
    return code;
}

static cl_int give_text(const char *text, size_t room, void *value, size_t *bytes)
{
    const size_t needed = strlen(text) + 1;
    if (value && room < needed) {
        return CL_INVALID_VALUE;
    }
    if (value) {
        memcpy(value, text, needed);
    }
    if (bytes) {
        *bytes = needed;
    }
    return CL_SUCCESS;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info property, size_t room, void *value,
                       size_t *bytes)
{
    const spy_overrides *overrides = &spy.overrides;
    const cl_bool is_unified = !overrides->has_own_memory;
    const cl_device_fp_config nothing = 0;
    const struct {
        cl_device_info property;
        bool applies;
        const void *value;
    } lies[] = {
        {CL_DEVICE_TYPE, overrides->type != 0, &overrides->type},
        {CL_DEVICE_LOCAL_MEM_TYPE, overrides->local_memory != 0, &overrides->local_memory},
        {CL_DEVICE_MAX_COMPUTE_UNITS, overrides->compute_units != 0, &overrides->compute_units},
        {CL_DEVICE_MAX_CLOCK_FREQUENCY, overrides->megahertz != 0, &overrides->megahertz},
        {CL_DEVICE_MAX_MEM_ALLOC_SIZE, overrides->largest_buffer != 0, &overrides->largest_buffer},
        {CL_DEVICE_LOCAL_MEM_SIZE, overrides->local_bytes != 0, &overrides->local_bytes},
        {CL_DEVICE_HOST_UNIFIED_MEMORY, true, &is_unified},
        {CL_DEVICE_DOUBLE_FP_CONFIG, overrides->lacks_f64, &nothing},
    };
    const char *extensions =
        overrides->is_nvidia ? "cl_nv_device_attribute_query" : overrides->extensions;
    if (extensions && property == CL_DEVICE_EXTENSIONS) {
        return give_text(extensions, room, value, bytes);
    }
    if (overrides->is_nvidia && property == CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) {
        *(cl_uint *)value = 9;
        return CL_SUCCESS;
    }
    const cl_int code = TRY(clGetDeviceInfo, device, property, room, value, bytes);
    for (size_t row = 0; code == CL_SUCCESS && row < COUNT_OF(lies); row++) {
        if (lies[row].property == property && lies[row].applies) {
            memcpy(value, lies[row].value, room);
        }
    }
    return code;
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
                           const cl_device_id *devices,
                           void (*notify)(const char *, const void *, size_t, void *), void *data,
                           cl_int *code)
{
    return CREATE(SPY_CONTEXT, clCreateContext, properties, count, devices, notify, data);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int *code)
{
    return CREATE(SPY_QUEUE, clCreateCommandQueue, context, device, properties);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **texts,
                                     const size_t *lengths, cl_int *code)
{
    return CREATE(SPY_PROGRAM, clCreateProgramWithSource, context, count, texts, lengths);
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *devices,
                                     const size_t *lengths, const unsigned char **binaries,
                                     cl_int *statuses, cl_int *code)
{
    return CREATE(SPY_PROGRAM, clCreateProgramWithBinary, context, count, devices, lengths,
                  binaries, statuses);
}

cl_int clGetProgramInfo(cl_program program, cl_program_info property, size_t room, void *value,
                        size_t *bytes)
{
    return TRY(clGetProgramInfo, program, property, room, value, bytes);
}

cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *code)
{
    return CREATE(SPY_KERNEL, clCreateKernel, program, name);
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info property, size_t room, void *value,
                                size_t *bytes)
{
    const cl_int code = TRY(clGetKernelWorkGroupInfo, kernel, device, property, room, value, bytes);
    if (spy.overrides.kernel_group_size != 0 && property == CL_KERNEL_WORK_GROUP_SIZE) {
        *(size_t *)value = spy.overrides.kernel_group_size;
    }
    return code;
}

static bool exceeds_local_memory(cl_kernel kernel)
{
    cl_ulong bytes = 0;
    if (spy.overrides.local_bytes != 0) {
        REAL(clGetKernelWorkGroupInfo)
        (kernel, NULL, CL_KERNEL_LOCAL_MEM_SIZE, sizeof bytes, &bytes, NULL);
    }
    return bytes > spy.overrides.local_bytes;
}

static size_t device_bytes_of(cl_mem buffer)
{
    cl_mem_flags flags = 0;
    size_t bytes = 0;
    REAL(clGetMemObjectInfo)(buffer, CL_MEM_FLAGS, sizeof flags, &flags, NULL);
    REAL(clGetMemObjectInfo)(buffer, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
    return flags & CL_MEM_ALLOC_HOST_PTR ? 0 : bytes;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void *data,
                      cl_int *code)
{
    assert_true(spy.overrides.largest_buffer == 0 || bytes <= spy.overrides.largest_buffer);
    cl_mem buffer = CREATE(SPY_BUFFER, clCreateBuffer, context, flags, bytes, data);
    spy.device_bytes += buffer ? device_bytes_of(buffer) : 0;
    if (spy.device_bytes > spy.peak_device_bytes) {
        spy.peak_device_bytes = spy.device_bytes;
    }
    return buffer;
}

cl_int clGetMemObjectInfo(cl_mem buffer, cl_mem_info property, size_t room, void *value,
                          size_t *bytes)
{
    return TRY(clGetMemObjectInfo, buffer, property, room, value, bytes);
}

cl_int clRetainMemObject(cl_mem buffer)
{
    const cl_int code = TRY(clRetainMemObject, buffer);
    if (code == CL_SUCCESS) {
        spy.acquired[SPY_BUFFER]++;
        spy.device_bytes += device_bytes_of(buffer);
    }
    return code;
}

cl_int clReleaseMemObject(cl_mem buffer)
{
    spy.device_bytes -= device_bytes_of(buffer);
    spy.released[SPY_BUFFER]++;
    return REAL(clReleaseMemObject)(buffer);
}

#define RELEASE(kind, function, type)                                                              \
    cl_int function(type object)                                                                   \
    {                                                                                              \
        spy.released[kind]++;                                                                      \
        return REAL(function)(object);                                                             \
    }

RELEASE(SPY_CONTEXT, clReleaseContext, cl_context)
RELEASE(SPY_QUEUE, clReleaseCommandQueue, cl_command_queue)
RELEASE(SPY_PROGRAM, clReleaseProgram, cl_program)
RELEASE(SPY_KERNEL, clReleaseKernel, cl_kernel)
RELEASE(SPY_EVENT, clReleaseEvent, cl_event)

cl_int clRetainProgram(cl_program program)
{
    const cl_int code = TRY(clRetainProgram, program);
    spy.acquired[SPY_PROGRAM] += code == CL_SUCCESS;
    return code;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                      const char *options, void (*notify)(cl_program, void *), void *data)
{
    spy.builds++;
    if (spy.before_build) {
        spy.before_build();
    }
    if (is_doomed(__func__, NULL)) {
        /* These options make the compiler write a real build log. */
        options = "-Dkernel=! -Dvoid=!";
    }
    return REAL(clBuildProgram)(program, count, devices, options, notify, data);
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device,
                             cl_program_build_info property, size_t room, void *value,
                             size_t *bytes)
{
    return TRY(clGetProgramBuildInfo, program, device, property, room, value, bytes);
}

cl_int clSetMemObjectDestructorCallback(cl_mem buffer, void (*notify)(cl_mem, void *), void *data)
{
    return TRY(clSetMemObjectDestructorCallback, buffer, notify, data);
}

static void note_argument(cl_kernel kernel, cl_mem buffer)
{
    spy_races *races = spy.races;
    assert_true(races->argument_count < COUNT_OF(races->arguments));
    races->arguments[races->argument_count++] = (spy_use){kernel, buffer};
}

static void note_upload(cl_event event, cl_mem buffer)
{
    spy_races *races = spy.races;
    assert_true(races->upload_count < COUNT_OF(races->uploads));
    races->uploads[races->upload_count++] = (spy_use){event, buffer};
}

/* Both queues are in order, so a wait covers the earlier uploads and the later launches. */
static void find_races(cl_kernel kernel, const cl_event *wait)
{
    spy_races *races = spy.races;
    for (size_t upload = races->awaited_count; wait && upload < races->upload_count; upload++) {
        races->awaited_count =
            races->uploads[upload].user == *wait ? upload + 1 : races->awaited_count;
    }
    for (size_t upload = races->awaited_count; upload < races->upload_count; upload++) {
        for (size_t index = 0; index < races->argument_count; index++) {
            const spy_use *argument = &races->arguments[index];
            races->count +=
                argument->user == kernel && argument->buffer == races->uploads[upload].buffer;
        }
    }
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t bytes, const void *value)
{
    if (spy.races && value && bytes == sizeof(cl_mem)) {
        note_argument(kernel, *(const cl_mem *)value);
    }
    spy.arguments_set++;
    return TRY(clSetKernelArg, kernel, index, bytes, value);
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info property, size_t room, void *value,
                               size_t *bytes)
{
    const cl_int code = TRY(clGetEventProfilingInfo, event, property, room, value, bytes);
    if (spy.fastest_group_size != 0) {
        const cl_ulong duration = spy.last_group_size == spy.fastest_group_size ? 1000 : 2000;
        *(cl_ulong *)value = property == CL_PROFILING_COMMAND_END ? duration : 0;
    }
    return code;
}

cl_int clFlush(cl_command_queue queue)
{
    return TRY(clFlush, queue);
}

cl_int clGetEventInfo(cl_event event, cl_event_info property, size_t room, void *value,
                      size_t *bytes)
{
    const cl_int code = TRY(clGetEventInfo, event, property, room, value, bytes);
    if (spy.aborts_commands && property == CL_EVENT_COMMAND_EXECUTION_STATUS) {
        *(cl_int *)value = CL_OUT_OF_RESOURCES;
    }
    return code;
}

cl_int clFinish(cl_command_queue queue)
{
    spy.waits++;
    return TRY(clFinish, queue);
}

/* Every command ends with these parameters. */
#define EVENTS cl_uint wait_count, const cl_event *waits, cl_event *event
#define ENQUEUE(function, ...)                                                                     \
    count_event(TRY(function, __VA_ARGS__, wait_count, waits, event), event)

static cl_int count_event(cl_int code, const cl_event *event)
{
    spy.acquired[SPY_EVENT] += code == CL_SUCCESS && event;
    return code;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                              const size_t *origin, const size_t *items, const size_t *group,
                              EVENTS)
{
    if (exceeds_local_memory(kernel)) {
        return CL_OUT_OF_RESOURCES;
    }
    if (spy.races) {
        find_races(kernel, waits);
    }
    const cl_int code = ENQUEUE(clEnqueueNDRangeKernel, queue, kernel, rank, origin, items, group);
    char name[64] = "";
    clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    spy.portable_gemms += strcmp(name, "tiled_gemm") == 0;
    spy.launches++;
    spy.last_group_size = group[0];
    spy.last_groups = items[0] / group[0];
    if (spy.after_launch) {
        spy.after_launch();
    }
    return code;
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, EVENTS)
{
    return ENQUEUE(clEnqueueMarkerWithWaitList, queue);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                            size_t bytes, const void *data, EVENTS)
{
    spy.transfers++;
    spy.written_bytes += bytes;
    const cl_int code = ENQUEUE(clEnqueueWriteBuffer, queue, buffer, blocks, offset, bytes, data);
    if (spy.races && event) {
        note_upload(*event, buffer);
    }
    return code;
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                           size_t bytes, void *data, EVENTS)
{
    spy.transfers++;
    spy.read_bytes += bytes;
    return ENQUEUE(clEnqueueReadBuffer, queue, buffer, blocks, offset, bytes, data);
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem source, cl_mem destination,
                           size_t source_offset, size_t destination_offset, size_t bytes, EVENTS)
{
    spy.transfers++;
    return ENQUEUE(clEnqueueCopyBuffer, queue, source, destination, source_offset,
                   destination_offset, bytes);
}

/* A rectangle has these parameters, for its two sides. */
#define RECTANGLE                                                                                  \
    const size_t *origin, const size_t *other_origin, const size_t *region, size_t row_pitch,      \
        size_t slice_pitch, size_t other_row_pitch, size_t other_slice_pitch
#define SAME_RECTANGLE                                                                             \
    origin, other_origin, region, row_pitch, slice_pitch, other_row_pitch, other_slice_pitch

cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks, RECTANGLE,
                                const void *data, EVENTS)
{
    spy.transfers++;
    spy.written_bytes += region[0] * region[1];
    return ENQUEUE(clEnqueueWriteBufferRect, queue, buffer, blocks, SAME_RECTANGLE, data);
}

cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks, RECTANGLE,
                               void *data, EVENTS)
{
    spy.transfers++;
    spy.read_bytes += region[0] * region[1];
    return ENQUEUE(clEnqueueReadBufferRect, queue, buffer, blocks, SAME_RECTANGLE, data);
}

cl_int clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem source, cl_mem destination, RECTANGLE,
                               EVENTS)
{
    spy.transfers++;
    return ENQUEUE(clEnqueueCopyBufferRect, queue, source, destination, SAME_RECTANGLE);
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                           size_t pattern_bytes, size_t offset, size_t bytes, EVENTS)
{
    return ENQUEUE(clEnqueueFillBuffer, queue, buffer, pattern, pattern_bytes, offset, bytes);
}

void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags,
                         size_t offset, size_t bytes, EVENTS, cl_int *code)
{
    void *data = CREATE(SPY_MAPPING, clEnqueueMapBuffer, queue, buffer, blocks, flags, offset,
                        bytes, wait_count, waits, event);
    spy.acquired[SPY_EVENT] += data && event;
    return data;
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem buffer, void *data, EVENTS)
{
    spy.released[SPY_MAPPING]++;
    return count_event(REAL(clEnqueueUnmapMemObject)(queue, buffer, data, wait_count, waits, event),
                       event);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
