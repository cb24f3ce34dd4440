/* Turns a chunk of a constant into the form in which the device keeps it. A chunk is `count`
 * elements of the weights' source view, from the row-major number `first` on. */
#ifndef TENON_PLUGINS_GPU_RUNTIME_WEIGHT_CHUNK_H
#define TENON_PLUGINS_GPU_RUNTIME_WEIGHT_CHUNK_H

#include "plugins/gpu/schedule/schedule.h"

typedef struct gpu_weight_chunk {
    const gpu_weights *weights;
    int64_t first;
    int64_t count;
    char *elements;
} gpu_weight_chunk;

/* Fills the chunk from `source`, which holds the whole constant. */
void gpu_chunk_gather(const gpu_weight_chunk *chunk, const char *source);

/* Converts and pads a chunk of f32 or of bytes, and returns the bytes that it wrote. */
size_t gpu_chunk_convert(const gpu_weight_chunk *chunk, char *target);

/* Writes the sum of each run that ends in a chunk of i8, and returns the bytes that it wrote.
 * `open_sum` carries a run's sum so far from one chunk to the next. */
size_t gpu_chunk_sum(const gpu_weight_chunk *chunk, int32_t *open_sum, int32_t *sums);

#endif
