#include "plugins/gpu/operators/definitions.h"

#include "kernels/opencl/product_parameters.h"

#include <stdio.h>

const char *gpu_number_name(tenon_element_type type)
{
    if (!tenon_element(type)->is_float) {
        return "long";
    }
    return type == TENON_F64 ? "double" : "float";
}

const char *gpu_number_definitions(tenon_element_type type)
{
    switch (type) {
    case TENON_F32:
        return "#define number float\n#define STORED(type) TENON_F32\n#define IS_REAL 1\n";
    case TENON_F16:
    case TENON_BF16:
        return "#define number float\n#define STORED(type) (type)\n#define IS_REAL 1\n";
    case TENON_F64:
        return "#define number double\n#define STORED(type) TENON_F64\n#define IS_REAL 1\n";
    default:
        return "#define number long\n#define STORED(type) (type)\n#define IS_REAL 0\n";
    }
}

gpu_definitions gpu_define_buffers(tenon_element_type type, const gpu_view *buffers, size_t count)
{
    gpu_definitions definitions;
    definitions.length = (size_t)snprintf(definitions.text, sizeof definitions.text, "%s",
                                          gpu_number_definitions(type));
    int64_t halves = 0;
    for (size_t index = 0; index < count; index++) {
        halves |= (int64_t)(buffers[index].type == TENON_F16) << index;
    }
    gpu_define(&definitions, "HALVES", halves);
    return definitions;
}

void gpu_define(gpu_definitions *definitions, const char *name, int64_t number)
{
    definitions->length += (size_t)snprintf(definitions->text + definitions->length,
                                            sizeof definitions->text - definitions->length,
                                            "#define %s %lld\n", name, (long long)number);
}

void gpu_define_present(gpu_definitions *definitions, const gpu_view *tensors, size_t count)
{
    int64_t present = 0;
    for (size_t index = 0; index < count; index++) {
        present |= (int64_t)(tensors[index].storage.kind != GPU_STORAGE_NONE) << index;
    }
    gpu_define(definitions, "PRESENT", present);
}

void gpu_define_shuffles(gpu_definitions *definitions, const gpu_schedule *schedule)
{
    const bool has_ptx = schedule->options.tier == GPU_TIER_NVIDIA;
    gpu_define(definitions, "HAS_PTX", has_ptx);
    if (!has_ptx && schedule->limits->has_shuffles && !schedule->options.avoids_extensions) {
        gpu_define(definitions, "HAS_SHUFFLES", true);
        gpu_define(definitions, GPU_NEEDS_OPENCL_3, true);
    }
}

tenon_element_type gpu_moved_type(tenon_element_type type)
{
    switch (type) {
    case TENON_F16:
    case TENON_BF16:
        return TENON_U16;
    case TENON_F64:
        return TENON_U64;
    default:
        return type;
    }
}
