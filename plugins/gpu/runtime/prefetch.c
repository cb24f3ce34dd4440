#include "plugins/gpu/runtime/prefetch.h"

#include "kernels/opencl/product_parameters.h"

enum {
    /* More than this would evict tensors that are still needed, from a cache of 50 MB. */
    MOST_BYTES = 12 * 1024 * 1024,
    /* Ranges that are this close are fetched as one. */
    WIDEST_GAP_LINES = 64
};

/* A step with more operations hides the wait for its own weights, and may evict later ones. */
#define MOST_OPERATIONS (UINT64_C(1) << 32)

_Static_assert(offsetof(warp_gemm_parameters, prefetch) == 0 &&
                   offsetof(integer_gemm_parameters, gemm) == 0,
               "a step's parameters begin with its gpu_prefetch");

/* Adds lines to a range that they are close to, or else as a new one if there is room. */
static void add_range(gpu_prefetch *prefetch, int first, int end)
{
    for (gpu_line_range *range = prefetch->ranges; range < prefetch->ranges + PREFETCH_RANGES;
         range++) {
        if (range->first == range->end) {
            *range = (gpu_line_range){first, end};
            return;
        }
        if (first <= range->end + WIDEST_GAP_LINES && range->first <= end + WIDEST_GAP_LINES) {
            range->first = first < range->first ? first : range->first;
            range->end = end > range->end ? end : range->end;
            return;
        }
    }
}

static const cached_weights *weights_at(cached_weights *const *weights, const gpu_step *step,
                                        size_t argument)
{
    const gpu_storage *storage = &step->arguments[argument].storage;
    return storage->kind == GPU_STORAGE_WEIGHTS ? weights[storage->index] : NULL;
}

/* Adds the weights of the steps up to the next one that prefetches. The kernel reaches only the
 * slab that holds its own weights. */
static void plan_step(const gpu_step *step, const gpu_step *end, cached_weights *const *weights)
{
    const cached_weights *own = weights_at(weights, step, GEMM_B);
    if (!own) {
        return;
    }
    const int64_t origin = (int64_t)(own->offset + step->arguments[GEMM_B].offset);
    uint64_t room = MOST_BYTES;
    for (const gpu_step *later = step + 1; later < end && later->operations <= MOST_OPERATIONS;
         later++) {
        for (size_t argument = 0; argument < later->argument_count; argument++) {
            const cached_weights *entry = weights_at(weights, later, argument);
            if (entry && entry->bytes <= room && entry->memory == own->memory) {
                const int64_t start = (int64_t)entry->offset - origin;
                add_range(step->parameters, (int)(start / PREFETCH_LINE_BYTES),
                          (int)((start + (int64_t)entry->bytes) / PREFETCH_LINE_BYTES));
                room -= entry->bytes;
            }
        }
        if (later->kernel.prefetches) {
            return;
        }
    }
}

void gpu_plan_prefetches(gpu_schedule *schedule, cached_weights *const *weights)
{
    /* Only Hopper is known to have a cache that is large enough. */
    if (!schedule->limits->has_warp_groups) {
        return;
    }
    for (size_t index = 0; index < schedule->step_count; index++) {
        if (schedule->steps[index].kernel.prefetches) {
            plan_step(&schedule->steps[index], schedule->steps + schedule->step_count, weights);
        }
    }
}
