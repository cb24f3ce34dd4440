/* A vector times a few columns of a matrix: the inner loop of matmul and conv. */
#ifndef TENON_KERNELS_REFERENCE_PRODUCT_H
#define TENON_KERNELS_REFERENCE_PRODUCT_H

#include "kernels/reference/number.h"

/* Enough independent sums to hide the latency of an addition. */
#define PRODUCT_COLUMNS 8

typedef struct product_vector {
    const reference_tensor *tensor;
    int64_t start;
    int64_t stride;
    int64_t length;
} product_vector;

typedef struct product_matrix {
    const reference_tensor *tensor;
    int64_t start;
    int64_t row_stride;
    int64_t column_stride;
    int64_t columns;
} product_matrix;

/* Adds the vector's dot product with each column to that column's sum. */
void product_accumulate(number *sums, const product_vector *vector, const product_matrix *matrix);

#endif
