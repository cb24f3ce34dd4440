/* The weights of a network that cannot be compiled whole when it is loaded.
 *
 * Whatever its requests bring, it will need at least its weights. Each of these reserves that much,
 * or fails with TENON_OUT_OF_MEMORY, so that the load fails rather than the first request. */
#ifndef TENON_CORE_COMPILE_LEAST_WEIGHTS_H
#define TENON_CORE_COMPILE_LEAST_WEIGHTS_H

#include "core/compile/fit.h"

/* Reserves the weights of a network that has a dynamic input. */
tenon_status least_weights_of_open_shapes(device_engine *engine, const model_setup *setup);

/* Reserves the weights of a model of several stages. The stages may take turns in memory, so only
 * the largest one counts. */
tenon_status least_weights_of_stages(device_engine *engine, const source_model *model);

#endif
