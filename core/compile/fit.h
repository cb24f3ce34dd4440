/* Fitting a stage into memory: whole, or else in pieces of its batch. Nothing here takes device
 * memory. A plan and a load both use this module, so they cannot disagree. */
#ifndef TENON_CORE_COMPILE_FIT_H
#define TENON_CORE_COMPILE_FIT_H

#include "core/batch/batched_stage.h"
#include "core/program/estimate.h"
#include "core/program/memory_need.h"

/* A variant is one stage at one set of shapes, measured and ready to compile. */
typedef struct stage_variant {
    batched_stage batched;
    device_program program;
    memory_need need;
} stage_variant;

/* Gives the variant that fits. If none does, this fails with TENON_OUT_OF_MEMORY and still gives
 * the variant for the whole batch. After any other failure, the variant is NULL. */
tenon_status fit_choose(device_engine *engine, const batch_job *job, stage_variant **variant);

/* Does the same, but gives no variant after any failure. */
tenon_status fit_choose_or_none(device_engine *engine, const batch_job *job,
                                stage_variant **variant);

/* Does what fit_choose does, for a request's first inference: caches grow in place where they can.
 * A device may lay out other weights for that variant than for one that copies its caches. */
tenon_status fit_choose_first(device_engine *engine, const batch_job *job, stage_variant **variant);

/* Finds the largest batch that fits unsplit, or 0. `known` is the variant that fit_choose gave, and
 * `does_fit` says whether that call succeeded. */
tenon_status fit_largest_batch(device_engine *engine, const batch_job *job,
                               const stage_variant *known, bool does_fit, int64_t *largest);

/* `variant` may be NULL. */
void variant_destroy(stage_variant *variant, device_engine *engine);

#endif
