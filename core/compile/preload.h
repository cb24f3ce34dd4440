/* Compiling into a shape cache before any inference asks. */
#ifndef TENON_CORE_COMPILE_PRELOAD_H
#define TENON_CORE_COMPILE_PRELOAD_H

#include "core/compile/shape_cache.h"

/* Compiles the first stage and commits its memory, if the inputs' shapes are known. If they are
 * not, this reserves the weights and compiles a trial: see core/compile/trials.h. */
tenon_status preload_network(shape_cache *cache);

/* Compiles the first stage for these shapes, one for each input, and commits its memory. */
tenon_status preload_shapes(shape_cache *cache, const tenon_shape *shapes);

#endif
