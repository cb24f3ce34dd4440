/* The macros that every kernel uses, and the functions by which a work item finds its elements in a
 * gpu_space. The host defines GROUP_SIDE for the whole device. */
#include "parameters.h"

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define GROUP_SIZE (GROUP_SIDE * GROUP_SIDE)
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void

/* With everything inlined and unrolled, the parameters are read where they lie and no array needs a
 * stack. */
#define INLINE static inline __attribute__((always_inline))
#ifdef __AMDGCN__
/* The plain pragma would unroll a loop in part, before inlining has made its count a constant. */
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("unroll")
#endif

/* The host may cut a launch into ranges of work groups, so a kernel must not count on its groups
 * running together. It uses GROUP_INDEX, since get_group_id starts again in each range. A launch
 * with no more groups than the device has compute units is never cut. */
#define FIRST_GROUP ((uint)get_global_offset(1))
#define GROUP_INDEX (FIRST_GROUP + (uint)get_group_id(0))
/* A step that is launched many times over all its groups counts those launches here. */
#define REPEAT_INDEX ((int)get_global_offset(2))

/* A kernel takes MEMORY, which is each of its cl_mems once, and then a list with a handle for each
 * tensor. See GPU_BUFFER_SHIFT. The host defines EXTRA_BUFFERS for more than GPU_USUAL_BUFFERS, and
 * TENSOR_COUNT for more than GPU_USUAL_TENSORS. */
#ifndef EXTRA_BUFFERS
#define EXTRA_BUFFERS(each, handle)
#endif
#ifndef TENSOR_COUNT
#define TENSOR_COUNT GPU_USUAL_TENSORS
#endif
#define LATER_BUFFERS(each, handle) each(2, handle) each(3, handle) EXTRA_BUFFERS(each, handle)
#define DECLARE_BUFFER(number, handle) , global char *buffer_##number
#define PICK_BUFFER(number, handle) (uint)(handle >> GPU_BUFFER_SHIFT) == number ? buffer_##number :
#define MEMORY global char *buffer_1 LATER_BUFFERS(DECLARE_BUFFER, )

typedef struct tensor_list {
    ulong handles[TENSOR_COUNT];
} tensor_list;

/* These take a tensor's position in the kernel's argument `tensors`. */
#define IS_PRESENT(position) (tensors.handles[position] != 0)
#define START(position)                                                                            \
    ((LATER_BUFFERS(PICK_BUFFER, tensors.handles[position]) buffer_1) +                            \
     (tensors.handles[position] & ((1UL << GPU_BUFFER_SHIFT) - 1)))
#define OPTIONAL(position) (IS_PRESENT(position) ? START(position) : 0)

/* Declares the starts of all tensors, for a kernel whose PRESENT has a bit for each that it has. */
#define DECLARE_OPERANDS()                                                                         \
    global char *operands[TENSOR_COUNT];                                                           \
    UNROLL                                                                                         \
    for (int operand = 0; operand < TENSOR_COUNT; operand++)                                       \
    operands[operand] = PRESENT >> operand & 1 ? START(operand) : 0

typedef struct offsets {
    int of[GPU_MAX_OPERANDS];
} offsets;

/* Divides `*index` by the divisor in place, and returns the remainder. */
INLINE int take_digit(int *index, gpu_divisor divisor)
{
    const uint whole = *index;
    *index = (mul_hi(whole, divisor.multiplier) + whole) >> divisor.shift;
    return whole - *index * divisor.value;
}

INLINE void advance_along(offsets *at, const gpu_axis *axis, int *index)
{
    const int coordinate = take_digit(index, axis->size);
    UNROLL
    for (int operand = 0; operand < GPU_MAX_OPERANDS; operand++) {
        at->of[operand] += coordinate * axis->strides[operand];
    }
}

/* Intel's and AMD's compilers do not unroll a loop that may end early. To index the axes, they
 * would then copy all the parameters to each work item's memory. */
#define ADVANCE(axis)                                                                              \
    if (axis >= end) {                                                                             \
        return at;                                                                                 \
    }                                                                                              \
    if (axis >= first) {                                                                           \
        advance_along(&at, &space->axes[axis], &index);                                            \
    }

#if GPU_MAX_RANK != 12
#error "advance must name every axis"
#endif

INLINE offsets advance(offsets at, const gpu_space *space, int first, int end, int index)
{
    ADVANCE(0) ADVANCE(1) ADVANCE(2) ADVANCE(3) ADVANCE(4) ADVANCE(5)
    ADVANCE(6) ADVANCE(7) ADVANCE(8) ADVANCE(9) ADVANCE(10) ADVANCE(11)
    return at;
}

INLINE offsets locate_outer(const gpu_space *space, int index)
{
    const offsets origin = {{0}};
    return advance(origin, space, space->inner_rank, space->rank, index);
}

INLINE offsets locate_inner(const gpu_space *space, offsets outer, int index)
{
    return advance(outer, space, 0, space->inner_rank, index);
}

/* Returns the coordinates of a window's first tap. */
INLINE int3 window_origin(const gpu_window *window, offsets at)
{
    return (int3)(window->starts[0] + at.of[WINDOW_ORIGIN],
                  window->starts[1] + at.of[WINDOW_ORIGIN + 1],
                  window->starts[2] + at.of[WINDOW_ORIGIN + 2]);
}

/* Returns the coordinates of the tap with this number. */
INLINE int3 window_tap(const gpu_window *window, int3 origin, int tap)
{
    const int across = take_digit(&tap, window->sizes[2]);
    const int down = take_digit(&tap, window->sizes[1]);
    return origin + (int3)(tap * window->dilations[0], down * window->dilations[1],
                           across * window->dilations[2]);
}

INLINE bool is_within(int3 point, const int sizes[GPU_SPATIAL_RANK])
{
    return (uint)point.x < (uint)sizes[0] && (uint)point.y < (uint)sizes[1] &&
           (uint)point.z < (uint)sizes[2];
}

INLINE int point_offset(const gpu_window *window, int3 point)
{
    return point.x * window->input_strides[0] + point.y * window->input_strides[1] +
           point.z * window->input_strides[2];
}
