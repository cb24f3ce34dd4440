/* Trying a network at the load, when its real shapes are not known yet.
 *
 * A trial is a variant at some usual shapes that never runs. Compiling it packs the weights for the
 * real variants, and shows whether the device can run the network at all. */
#ifndef TENON_CORE_COMPILE_TRIALS_H
#define TENON_CORE_COMPILE_TRIALS_H

#include "core/compile/shape_cache.h"

/* The lengths to try for the open dimensions. A model with windows and strides needs the longer
 * ones. */
extern const int64_t trial_lengths[3];

/* Creates the first stage's job with this length for each open dimension. The length is cut to what
 * caches can take in place. */
tenon_status trial_job_create(const device_engine *engine, const model_setup *setup, int64_t length,
                              first_stage_job *first);

/* Loads a network that has a dynamic input. It fails only if the device wants trials, and refuses
 * the network at every length that suits the model. */
tenon_status trials_of_open_inputs(shape_cache *cache);

/* Does the same for a network in which only state has open dimensions. `job` is its first
 * inference, so a lack of memory for that fails the load too. */
tenon_status trial_of_growing_state(shape_cache *cache, const batch_job *job);

/* Fails if the device wants trials, and declines a node that follows a size that depends on data.
 * Such sizes are guessed. A model that branches or loops passes, since it may skip that node. */
tenon_status trial_of_later_stages(device_engine *engine, const batch_job *job);

#endif
