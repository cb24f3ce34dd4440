/* Measures what an OpenCL driver takes to build and to launch a kernel that does nothing. No model
 * can do better, whatever its kernels are. It runs on the first GPU, or on the first device of any
 * type if it is given the argument "all". */
#define CL_TARGET_OPENCL_VERSION 120

#include <CL/cl.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_PLATFORMS = 16,
    MOST_BUFFERS = 8,
    BUFFER_BYTES = 1024,
    LAUNCHES = 100,
    LAUNCH_ROUNDS = 201,
    BUILD_ROUNDS = 5
};

typedef struct device {
    cl_device_id id;
    cl_context context;
    cl_command_queue queue;
} device;

static void check(cl_int code, const char *action)
{
    if (code != CL_SUCCESS) {
        errx(EXIT_FAILURE, "cannot %s: OpenCL error %d", action, code);
    }
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int compare_times(const void *left, const void *right)
{
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median(double *times, size_t count)
{
    qsort(times, count, sizeof *times, compare_times);
    return times[count / 2];
}

static device open_device(cl_device_type type)
{
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count;
    check(clGetPlatformIDs(MOST_PLATFORMS, platforms, &count), "list the drivers");
    device opened = {0};
    cl_int code = CL_DEVICE_NOT_FOUND;
    for (size_t index = 0; code != CL_SUCCESS && index < count && index < MOST_PLATFORMS; index++) {
        code = clGetDeviceIDs(platforms[index], type, 1, &opened.id, NULL);
    }
    check(code, "find a device");
    opened.context = clCreateContext(NULL, 1, &opened.id, NULL, NULL, &code);
    check(code, "create a context");
    opened.queue = clCreateCommandQueue(opened.context, opened.id, 0, &code);
    check(code, "create a queue");
    return opened;
}

/* The kernel's name differs each time, so that no cache of the driver's has it. */
static cl_kernel build_kernel(const device *target, int buffer_count)
{
    char name[64];
    snprintf(name, sizeof name, "empty_%d_%.0f", getpid(), seconds() * 1e6);
    char source[512];
    char *end = source + sprintf(source, "kernel void %s(global int *b0", name);
    for (int index = 1; index < buffer_count; index++) {
        end += sprintf(end, ", global int *b%d", index);
    }
    stpcpy(end, ") {}");

    cl_int code;
    const char *sources[] = {source};
    cl_program program = clCreateProgramWithSource(target->context, 1, sources, NULL, &code);
    check(code, "create a program");
    check(clBuildProgram(program, 1, &target->id, NULL, NULL, NULL), "build a program");
    cl_kernel kernel = clCreateKernel(program, name, &code);
    check(code, "create a kernel");
    clReleaseProgram(program);
    return kernel;
}

static double time_build(const device *target)
{
    double times[BUILD_ROUNDS];
    for (size_t round = 0; round < BUILD_ROUNDS; round++) {
        const double start = seconds();
        cl_kernel kernel = build_kernel(target, 1);
        times[round] = seconds() - start;
        clReleaseKernel(kernel);
    }
    return median(times, BUILD_ROUNDS);
}

static void time_launches(const device *target, int buffer_count)
{
    cl_kernel kernel = build_kernel(target, buffer_count);
    cl_mem buffers[MOST_BUFFERS];
    for (int index = 0; index < buffer_count; index++) {
        cl_int code;
        buffers[index] =
            clCreateBuffer(target->context, CL_MEM_READ_WRITE, BUFFER_BYTES, NULL, &code);
        check(code, "create a buffer");
        check(clSetKernelArg(kernel, (cl_uint)index, sizeof(cl_mem), &buffers[index]),
              "set an argument");
    }
    const size_t items = 1;
    double queued[LAUNCH_ROUNDS];
    double finished[LAUNCH_ROUNDS];
    for (size_t round = 0; round < LAUNCH_ROUNDS; round++) {
        const double start = seconds();
        for (int launch = 0; launch < LAUNCHES; launch++) {
            check(clEnqueueNDRangeKernel(target->queue, kernel, 1, NULL, &items, &items, 0, NULL,
                                         NULL),
                  "launch a kernel");
        }
        queued[round] = (seconds() - start) / LAUNCHES;
        check(clFinish(target->queue), "finish the launches");
        finished[round] = (seconds() - start) / LAUNCHES;
    }
    printf("| %d | %.2f | %.2f |\n", buffer_count, 1e6 * median(queued, LAUNCH_ROUNDS),
           1e6 * median(finished, LAUNCH_ROUNDS));
    for (int index = 0; index < buffer_count; index++) {
        clReleaseMemObject(buffers[index]);
    }
    clReleaseKernel(kernel);
}

int main(int argc, char **argv)
{
    const int takes_all = argc == 2 && strcmp(argv[1], "all") == 0;
    if (argc > 1 && !takes_all) {
        errx(2, "the only argument is \"all\"");
    }
    const device target = open_device(takes_all ? CL_DEVICE_TYPE_ALL : CL_DEVICE_TYPE_GPU);
    char name[256];
    check(clGetDeviceInfo(target.id, CL_DEVICE_NAME, sizeof name, name, NULL), "name the device");
    printf("%s builds an empty program in %.3f s.\n\n", name, time_build(&target));
    puts("| Buffer arguments | Microseconds to queue a launch | Microseconds to finish it |");
    puts("| --- | --- | --- |");
    for (int buffer_count = 1; buffer_count <= MOST_BUFFERS; buffer_count *= 2) {
        time_launches(&target, buffer_count);
    }
    clReleaseCommandQueue(target.queue);
    clReleaseContext(target.context);
    return EXIT_SUCCESS;
}
