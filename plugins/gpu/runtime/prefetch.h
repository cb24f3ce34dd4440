/* Lets each GEMM fetch the weights of the next steps into the device's cache. A model's weights
 * seldom fit that cache, and a small GEMM has too little work to hide the wait for them. */
#ifndef TENON_PLUGINS_GPU_RUNTIME_PREFETCH_H
#define TENON_PLUGINS_GPU_RUNTIME_PREFETCH_H

#include "plugins/common/weight_cache.h"
#include "plugins/gpu/schedule/schedule.h"

/* Fills the gpu_prefetch of each step whose kernel has one. `weights` has an entry, with its place
 * in a slab, for each of the schedule's weights that is used. */
void gpu_plan_prefetches(gpu_schedule *schedule, cached_weights *const *weights);

#endif
