#include "core/lowering/onnx/element_types.h"

#include "core/base/bounds.h"
#include "core/base/error.h"

static const struct {
    tenon_element_type type;
    const char *unsupported_name;
} types[] = {
    [1] = {TENON_F32},          [2] = {TENON_U8},
    [3] = {TENON_I8},           [4] = {TENON_U16},
    [5] = {TENON_I16},          [6] = {TENON_I32},
    [7] = {TENON_I64},          [8] = {0, "string"},
    [9] = {TENON_BOOL},         [10] = {TENON_F16},
    [11] = {TENON_F64},         [12] = {TENON_U32},
    [13] = {TENON_U64},         [14] = {0, "complex64"},
    [15] = {0, "complex128"},   [16] = {TENON_BF16},
    [17] = {0, "float8e4m3fn"}, [18] = {0, "float8e4m3fnuz"},
    [19] = {0, "float8e5m2"},   [20] = {0, "float8e5m2fnuz"},
    [21] = {0, "uint4"},        [22] = {0, "int4"},
    [23] = {0, "float4e2m1"},   [24] = {0, "float8e8m0"},
    [25] = {0, "uint2"},        [26] = {0, "int2"},
};

tenon_status onnx_element_type(int64_t code, tenon_element_type *type)
{
    if (code <= 0) {
        return FAIL(TENON_BAD_MODEL, "it has no element type");
    }
    if (code >= (int64_t)COUNT_OF(types)) {
        return FAIL(TENON_UNSUPPORTED, "element type number %lld is unknown", (long long)code);
    }
    if (types[code].type == 0) {
        return FAIL(TENON_UNSUPPORTED, "the element type %s is not supported",
                    types[code].unsupported_name);
    }
    *type = types[code].type;
    return TENON_OK;
}
