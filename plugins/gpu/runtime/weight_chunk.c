#include "plugins/gpu/runtime/weight_chunk.h"

#include <string.h>

enum {
    STRIP_COLUMNS = 8,
    F32_INFINITY = 0x7f800000,
    F16_INFINITY = 0x7c00,
    F16_NAN = 0x7e00,
    /* An f32 has this many more bits of fraction than an f16. */
    EXTRA_FRACTION_BITS = 13,
    /* These two are in the place of an f32's exponent. */
    EXTRA_BIAS = (127 - 15) << 23,
    LEAST_NORMAL_F16 = (127 - 14) << 23
};

static void gather_strided(const gpu_weight_chunk *chunk, const char *source)
{
    const gpu_view *view = &chunk->weights->source;
    const int64_t bytes = (int64_t)tenon_element(view->type)->bytes;
    const size_t last = view->shape.rank - 1;
    const int64_t length = view->shape.dimensions[last];
    const int64_t step = view->strides[last];
    const int64_t end = chunk->first + chunk->count;
    char *target = chunk->elements;
    for (int64_t first = chunk->first; first < end;) {
        int64_t at = view->offset;
        int64_t number = first;
        for (size_t axis = view->shape.rank; axis-- > 0;) {
            at += number % view->shape.dimensions[axis] * view->strides[axis];
            number /= view->shape.dimensions[axis];
        }
        const int64_t row_end = gpu_lesser(first - first % length + length, end);
        for (; first < row_end; first++) {
            /* With a constant size, the usual cases compile to one instruction. */
            if (bytes == sizeof(float)) {
                memcpy(target, source + at * bytes, sizeof(float));
            } else if (bytes == 1) {
                *target = source[at];
            } else {
                memcpy(target, source + at * bytes, (size_t)bytes);
            }
            target += bytes;
            at += step;
        }
    }
}

/* Gathers whole rows of a transposed matrix of f32. A strip of columns uses each line of the source
 * while that is in the cache. */
static void gather_transposed(const float *source, int64_t stride, int64_t rows, int64_t length,
                              float *restrict target)
{
    for (int64_t strip = 0; strip < length; strip += STRIP_COLUMNS) {
        const int64_t end = gpu_lesser(strip + STRIP_COLUMNS, length);
        for (int64_t row = 0; row < rows; row++) {
            for (int64_t column = strip; column < end; column++) {
                target[row * length + column] = source[row + column * stride];
            }
        }
    }
}

static void clear_off_diagonal(const gpu_weight_chunk *chunk)
{
    const gpu_weights *weights = chunk->weights;
    float *elements = (float *)chunk->elements;
    for (int64_t index = 0; weights->blocks > 1 && index < chunk->count; index++) {
        const int64_t number = chunk->first + index;
        const int64_t distance = number / weights->block_length - number / weights->group_length;
        elements[index] = distance % weights->blocks == 0 ? elements[index] : 0;
    }
}

void gpu_chunk_gather(const gpu_weight_chunk *chunk, const char *source)
{
    const gpu_view *view = &chunk->weights->source;
    const int64_t length = gpu_view_row_length(view);
    if (view->type == TENON_F32 && view->shape.rank == 2 && view->strides[0] == 1 &&
        chunk->first % length == 0 && chunk->count % length == 0) {
        gather_transposed((const float *)source + view->offset + chunk->first / length,
                          view->strides[1], chunk->count / length, length,
                          (float *)chunk->elements);
    } else {
        gather_strided(chunk, source);
    }
    clear_off_diagonal(chunk);
}

static int32_t choose(bool condition, int32_t chosen, int32_t other)
{
    return (chosen & -condition) | (other & (condition - 1));
}

/* Counts the steps of a denormal f16 in a magnitude of at most LEAST_NORMAL_F16. Every operation
 * on floats is exact, so the rounding mode does not matter. */
static int32_t count_denormal_steps(int32_t magnitude)
{
    float steps;
    memcpy(&steps, &magnitude, sizeof steps);
    steps *= 0x1p24F;
    const int32_t whole = (int32_t)steps;
    const float rest = steps - (float)whole;
    return whole + ((rest > 0.5F) | ((rest == 0.5F) & whole));
}

/* Rounds the bits of an f32 to nearest even. It has no branch, so that its loop is vectorized. */
static uint16_t narrow_to_f16(uint32_t bits)
{
    const int32_t magnitude = (int32_t)(bits & 0x7fffffff);
    const bool is_denormal = magnitude < LEAST_NORMAL_F16;
    const int32_t under_half = (1 << (EXTRA_FRACTION_BITS - 1)) - 1;
    const int32_t is_odd = magnitude >> EXTRA_FRACTION_BITS & 1;
    /* Rounding may carry into the exponent. */
    const int32_t normal = (magnitude - EXTRA_BIAS + under_half + is_odd) >> EXTRA_FRACTION_BITS;
    int32_t half = count_denormal_steps(choose(is_denormal, magnitude, 0));
    half = choose(is_denormal, half, choose(normal < F16_INFINITY, normal, F16_INFINITY));
    half = choose(magnitude > F32_INFINITY, F16_NAN, half);
    return (uint16_t)((bits >> 16 & 0x8000) | (uint32_t)half);
}

static void narrow_all(const uint32_t *floats, int64_t count, uint16_t *halves)
{
    for (int64_t index = 0; index < count; index++) {
        halves[index] = narrow_to_f16(floats[index]);
    }
}

size_t gpu_chunk_convert(const gpu_weight_chunk *chunk, char *target)
{
    const gpu_weights *weights = chunk->weights;
    const size_t bytes = tenon_element(weights->type)->bytes;
    const size_t padding_bytes = (size_t)weights->padding * bytes;
    char *end = target;
    int64_t left = weights->padding > 0 ? weights->run - chunk->first % weights->run : INT64_MAX;
    for (int64_t index = 0; index < chunk->count; left = weights->run) {
        const int64_t count = gpu_lesser(left, chunk->count - index);
        if (weights->type == weights->source.type) {
            memcpy(end, chunk->elements + (size_t)index * bytes, (size_t)count * bytes);
        } else {
            narrow_all((const uint32_t *)chunk->elements + index, count, (uint16_t *)end);
        }
        index += count;
        end += (size_t)count * bytes;
        if (count == left) {
            memset(end, 0, padding_bytes);
            end += padding_bytes;
        }
    }
    return (size_t)(end - target);
}

size_t gpu_chunk_sum(const gpu_weight_chunk *chunk, int32_t *open_sum, int32_t *sums)
{
    const int64_t run = chunk->weights->run;
    size_t sum_count = 0;
    int32_t sum = *open_sum;
    int64_t left = run - chunk->first % run;
    for (int64_t index = 0; index < chunk->count; index++) {
        sum += (int8_t)chunk->elements[index];
        if (--left == 0) {
            sums[sum_count++] = sum;
            sum = 0;
            left = run;
        }
    }
    *open_sum = sum;
    return sum_count * sizeof *sums;
}
