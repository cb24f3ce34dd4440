#include "plugins/gpu/runtime/weights.h"

#include "plugins/gpu/runtime/slabs.h"
#include "plugins/gpu/runtime/weight_chunk.h"

#include <stdlib.h>

enum {
    CHUNK_BYTES = 1024 * 1024,
    CHUNK_ELEMENTS = CHUNK_BYTES / sizeof(double),
    /* Padding can double a chunk: it has 8 bytes for an element, which may become 16. */
    MOST_GROWTH = 2
};

/* Weights pass through this host memory on their way to the device. */
typedef struct staging_buffers {
    char *chunk;
    char *converted; /* This holds the chunk in another type, or with padding. */
    /* `source` keeps the whole of the latest constant that was reordered, because a transposed
     * convolution packs many parts of one constant. */
    const tenon_value *constant;
    char *source;
    uint64_t source_bytes;
    int32_t sum; /* This is the sum so far of a run that goes on in the next chunk. */
} staging_buffers;

static bool is_converted(const gpu_weights *weights)
{
    return weights->type != weights->source.type || weights->padding > 0;
}

static bool is_summed(const gpu_weights *weights)
{
    return weights->source.type == TENON_I8 && weights->type == TENON_I32;
}

static weight_key key_of(const gpu_weights *weights)
{
    const gpu_view *source = &weights->source;
    weight_key key = {weights->constant->constant_id, 0};
    if (!gpu_view_is_row_major(source) || gpu_view_bytes(source) != weights->constant->bytes) {
        const size_t axes_bytes = source->shape.rank * sizeof(int64_t);
        const int64_t start[] = {(int64_t)tenon_element(source->type)->bytes, source->offset};
        key.packing = weight_packing_hash(key.packing, start, sizeof start);
        key.packing = weight_packing_hash(key.packing, source->shape.dimensions, axes_bytes);
        key.packing = weight_packing_hash(key.packing, source->strides, axes_bytes);
    }
    if (is_converted(weights)) {
        const int64_t form[] = {weights->type, weights->padding,
                                weights->padding || is_summed(weights) ? weights->run : 0};
        key.packing = weight_packing_hash(key.packing, form, sizeof form);
    }
    if (weights->blocks > 1) {
        const int64_t form[] = {weights->blocks, weights->block_length, weights->group_length};
        key.packing = weight_packing_hash(key.packing, form, sizeof form);
    }
    return key;
}

static void add_to_estimate(const tenon_plugin_model *model, const gpu_weights *weights,
                            tenon_memory_estimate *estimate)
{
    const uint64_t bytes = gpu_slab_share(&model->device->limits, weights->bytes);
    estimate->weights_bytes += bytes;
    if (weight_cache_find(&model->weights, key_of(weights))) {
        estimate->held_weights_bytes += bytes;
    }
    if (bytes > estimate->largest_buffer_bytes) {
        estimate->largest_buffer_bytes = bytes;
    }
}

tenon_status gpu_weights_estimate(tenon_plugin_model *model, const gpu_schedule *schedule,
                                  tenon_memory_estimate *estimate)
{
    /* A temporary cache counts each set of weights once, however many steps use it. */
    weight_cache seen = {0};
    cached_weights **held = calloc(schedule->weights_count + 1, sizeof *held);
    bool has_memory = held != NULL;
    uint64_t largest_source = 0;
    for (size_t index = 0; has_memory && index < schedule->weights_count; index++) {
        const gpu_weights *weights = &schedule->weights[index];
        if (!weights->is_used) {
            continue;
        }
        held[index] = weight_cache_acquire(&seen, key_of(weights));
        has_memory = held[index] != NULL;
        if (has_memory && held[index]->users == 1) {
            add_to_estimate(model, weights, estimate);
        }
        if (!gpu_view_is_row_major(&weights->source) && weights->constant->bytes > largest_source) {
            largest_source = weights->constant->bytes;
        }
    }
    estimate->host_bytes += (1 + MOST_GROWTH) * CHUNK_BYTES + largest_source;
    for (size_t index = 0; held && index < schedule->weights_count; index++) {
        if (held[index]) {
            weight_cache_release(&seen, held[index]);
        }
    }
    free(held);
    return has_memory ? TENON_OK : gpu_out_of_memory(model->host);
}

static tenon_status stage_constant(const tenon_host *host, staging_buffers *staging,
                                   const tenon_value *constant)
{
    if (staging->constant == constant) {
        return TENON_OK;
    }
    /* The memory serves the next constant too, since new pages cost more than filling them. */
    if (constant->bytes > staging->source_bytes) {
        free(staging->source);
        staging->source = malloc(constant->bytes);
        staging->source_bytes = constant->bytes;
    }
    staging->constant = constant;
    return staging->source ? host->read_constant(constant, 0, constant->bytes, staging->source)
                           : gpu_out_of_memory(host);
}

static tenon_status fill_chunk(const tenon_host *host, staging_buffers *staging,
                               const gpu_weight_chunk *chunk)
{
    const gpu_weights *weights = chunk->weights;
    const size_t element_bytes = tenon_element(weights->source.type)->bytes;
    if (gpu_view_is_row_major(&weights->source)) {
        return host->read_constant(weights->constant,
                                   (size_t)(weights->source.offset + chunk->first) * element_bytes,
                                   (size_t)chunk->count * element_bytes, chunk->elements);
    }
    const tenon_status status = stage_constant(host, staging, weights->constant);
    if (status == TENON_OK) {
        gpu_chunk_gather(chunk, staging->source);
    }
    return status;
}

/* Returns the chunk as the device keeps it, and gives its size. */
static const char *convert_chunk(staging_buffers *staging, const gpu_weight_chunk *chunk,
                                 size_t *bytes)
{
    const gpu_weights *weights = chunk->weights;
    if (!is_converted(weights)) {
        *bytes = (size_t)chunk->count * tenon_element(weights->type)->bytes;
        return chunk->elements;
    }
    *bytes = is_summed(weights) ? gpu_chunk_sum(chunk, &staging->sum, (int32_t *)staging->converted)
                                : gpu_chunk_convert(chunk, staging->converted);
    return staging->converted;
}

/* A chunk has whole rows where they fit, since those are gathered faster. */
static int64_t chunk_length(const gpu_weights *weights)
{
    const int64_t row = gpu_view_row_length(&weights->source);
    return row > 0 && row < CHUNK_ELEMENTS ? CHUNK_ELEMENTS / row * row : CHUNK_ELEMENTS;
}

static tenon_status upload(tenon_plugin_model *model, staging_buffers *staging,
                           const gpu_weights *weights, cached_weights *entry)
{
    cl_command_queue queue = model->device->connection->queue;
    const int64_t elements = tenon_shape_elements(&weights->source.shape);
    gpu_weight_chunk chunk = {weights, .elements = staging->chunk};
    size_t offset = entry->offset;
    tenon_status status = TENON_OK;
    for (; status == TENON_OK && chunk.first < elements; chunk.first += chunk.count) {
        chunk.count = gpu_lesser(elements - chunk.first, chunk_length(weights));
        status = fill_chunk(model->host, staging, &chunk);
        if (status == TENON_OK) {
            size_t bytes;
            const char *data = convert_chunk(staging, &chunk, &bytes);
            const cl_int code = clEnqueueWriteBuffer(queue, gpu_slab_buffer(entry), CL_TRUE, offset,
                                                     bytes, data, 0, NULL, NULL);
            status = gpu_check(model->host, code, "upload weights");
            offset += bytes;
        }
    }
    entry->is_filled = status == TENON_OK;
    return status;
}

tenon_status gpu_weights_acquire(tenon_plugin_model *model, const gpu_schedule *schedule,
                                 cached_weights **held)
{
    for (size_t index = 0; index < schedule->weights_count; index++) {
        const gpu_weights *weights = &schedule->weights[index];
        if (!weights->is_used) {
            continue;
        }
        held[index] = weight_cache_acquire(&model->weights, key_of(weights));
        if (!held[index]) {
            return gpu_out_of_memory(model->host);
        }
        held[index]->bytes = weights->bytes;
    }
    return gpu_slabs_place(model, held, schedule->weights_count);
}

tenon_status gpu_weights_upload(tenon_plugin_model *model, const gpu_schedule *schedule,
                                cached_weights **held)
{
    staging_buffers staging = {.chunk = calloc(1 + MOST_GROWTH, CHUNK_BYTES)};
    if (!staging.chunk) {
        return gpu_out_of_memory(model->host);
    }
    staging.converted = staging.chunk + CHUNK_BYTES;
    tenon_status status = TENON_OK;
    for (size_t index = 0; status == TENON_OK && index < schedule->weights_count; index++) {
        if (held[index] && !held[index]->is_filled) {
            status = upload(model, &staging, &schedule->weights[index], held[index]);
        }
    }
    free(staging.source);
    free(staging.chunk);
    /* A blocking write may return before other queues can see its data. */
    return status == TENON_OK ? gpu_check(model->host, clFinish(model->device->connection->queue),
                                          "upload weights")
                              : status;
}

void gpu_weights_release(tenon_plugin_model *model, cached_weights **held, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        if (held[index]) {
            gpu_slabs_release(model, held[index]);
        }
    }
}
