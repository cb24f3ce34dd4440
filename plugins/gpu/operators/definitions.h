/* Writes the macros that go before a kernel's source, and tell it its types and its tiling. */
#ifndef TENON_PLUGINS_GPU_DEFINITIONS_H
#define TENON_PLUGINS_GPU_DEFINITIONS_H

#include "plugins/gpu/schedule/schedule.h"

typedef struct gpu_definitions {
    char text[768];
    size_t length;
} gpu_definitions;

/* Returns the macros that quads.cl needs, for a kernel that computes in `type`. */
gpu_definitions gpu_define_buffers(tenon_element_type type, const gpu_view *buffers, size_t count);
void gpu_define(gpu_definitions *definitions, const char *name, int64_t number);

/* Tells a kernel which of its tensors are present, as DECLARE_OPERANDS needs. */
void gpu_define_present(gpu_definitions *definitions, const gpu_view *tensors, size_t count);

/* Says how a kernel's work items exchange values: by PTX, within subgroups, or in local memory. */
void gpu_define_shuffles(gpu_definitions *definitions, const gpu_schedule *schedule);

/* Returns the name of the OpenCL type that an element type is computed in. */
const char *gpu_number_name(tenon_element_type type);

/* Returns the macros that number.cl needs. */
const char *gpu_number_definitions(tenon_element_type type);

/* Returns the type in which kernels move elements of `type` without changing a bit. */
tenon_element_type gpu_moved_type(tenon_element_type type);

#endif
