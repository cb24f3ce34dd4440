/* The types that applications and plugins share: handles, element types, shapes and ports. Nothing
 * in this header needs libtenon. */
#ifndef TENON_TYPES_H
#define TENON_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TENON_API __attribute__((visibility("default")))

#ifdef __cplusplus
#define TENON_BEGIN_DECLARATIONS extern "C" {
#define TENON_END_DECLARATIONS }
#else
#define TENON_BEGIN_DECLARATIONS
#define TENON_END_DECLARATIONS
#endif

typedef struct tenon_core tenon_core;
typedef struct tenon_network tenon_network;
typedef struct tenon_executable_network tenon_executable_network;
typedef struct tenon_infer_request tenon_infer_request;
typedef struct tenon_tensor tenon_tensor;
typedef struct tenon_properties tenon_properties;

/* Tells the owner of lent memory that Tenon has finished with it. Tenon may call it on any
 * thread. */
typedef void (*tenon_release_callback)(void *user_data);

typedef enum tenon_log_level {
    TENON_LOG_WARNING = 1,
    TENON_LOG_INFO = 2,
    TENON_LOG_DEBUG = 3
} tenon_log_level;

typedef enum tenon_element_type {
    TENON_F32 = 1,
    TENON_F16 = 2,
    TENON_BF16 = 3,
    TENON_F64 = 4,
    TENON_I8 = 5,
    TENON_I16 = 6,
    TENON_I32 = 7,
    TENON_I64 = 8,
    TENON_U8 = 9,
    TENON_U16 = 10,
    TENON_U32 = 11,
    TENON_U64 = 12,
    TENON_BOOL = 13 /* A bool is one byte, 0 or 1. */
} tenon_element_type;

typedef struct tenon_element_traits {
    const char *name; /* The name is like "f32", "u8" or "bool". */
    size_t bytes;     /* The size is 0 for a number that is not an element type. */
    bool is_float;
    bool is_signed;
} tenon_element_traits;

/* Returns the static traits of an element type, and never NULL. */
static inline const tenon_element_traits *tenon_element(tenon_element_type type)
{
    static const tenon_element_traits traits[] = {
        {"unknown", 0, false, false}, {"f32", 4, true, true},    {"f16", 2, true, true},
        {"bf16", 2, true, true},      {"f64", 8, true, true},    {"i8", 1, false, true},
        {"i16", 2, false, true},      {"i32", 4, false, true},   {"i64", 8, false, true},
        {"u8", 1, false, false},      {"u16", 2, false, false},  {"u32", 4, false, false},
        {"u64", 8, false, false},     {"bool", 1, false, false},
    };
    return &traits[(size_t)type < sizeof traits / sizeof traits[0] ? (size_t)type : 0];
}

#define TENON_MAX_RANK 12

/* Marks an open dimension, whose size is settled at each inference. */
#define TENON_DYNAMIC (-1)

/* The dimensions of a tensor. Elements are always dense, and the last axis varies fastest. This
 * struct never gains members, so it has no `size`. */
typedef struct tenon_shape {
    size_t rank;
    int64_t dimensions[TENON_MAX_RANK];
} tenon_shape;

/* Returns the product of the dimensions from `first` up to, but not including, `end`. */
static inline int64_t tenon_shape_product(const tenon_shape *shape, size_t first, size_t end)
{
    int64_t product = 1;
    for (size_t axis = first; axis < end; axis++) {
        product *= shape->dimensions[axis];
    }
    return product;
}

/* Returns the number of elements, which cannot overflow for a static shape that Tenon gave out. */
static inline int64_t tenon_shape_elements(const tenon_shape *shape)
{
    return tenon_shape_product(shape, 0, shape->rank);
}

static inline bool tenon_shape_equal(const tenon_shape *left, const tenon_shape *right)
{
    bool equal = left->rank == right->rank;
    for (size_t axis = 0; equal && axis < left->rank; axis++) {
        equal = left->dimensions[axis] == right->dimensions[axis];
    }
    return equal;
}

/* An input or output of a network. */
typedef struct tenon_port {
    size_t size;
    const char *name;
    tenon_element_type type;
    /* `has_rank` is false when even the rank is settled at each inference. */
    bool has_rank;
    /* A dimension of the shape may be TENON_DYNAMIC. */
    tenon_shape shape;
    /* The layout has a letter or '?' for each axis, and N marks the batch. It is "" when unset. */
    const char *layout;
    /* The model's name for each open dimension, such as "batch". Any other dimension has NULL. */
    const char *dimension_names[TENON_MAX_RANK];
} tenon_port;

#endif
