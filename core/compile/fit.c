#include "core/compile/fit.h"

#include "core/base/bounds.h"
#include "core/batch/states.h"
#include "core/growth/growth.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* The search for the largest batch ends here. */
#define MAX_BATCH (INT64_C(1) << 31)

static uint64_t tensor_bytes(tenon_element_type type, const tenon_shape *shape)
{
    uint64_t bytes = tenon_element(type)->bytes;
    for (size_t axis = 0; axis < shape->rank; axis++) {
        bytes = saturated_product(bytes, (uint64_t)shape->dimensions[axis]);
    }
    return bytes;
}

/* The hidden ports are left out, since they are counted as state. */
static uint64_t count_request_bytes(const batch_job *job, const stage_variant *variant)
{
    const batched_stage *batched = &variant->batched;
    const publication *published = &variant->program.published;
    bool has_inputs = job->entry_point->is_model_start;
    bool has_outputs = has_inputs && batched->stage.end == STAGE_FINISHES;
    uint64_t bytes = 0;
    for (size_t index = 0; index < job->operand_count; index++) {
        if (has_inputs && job->setup->inputs[index].is_hidden) {
            continue;
        }
        operand whole = job->operands[index];
        if (batched->has_batch && batched->axes.inputs[index] != NO_BATCH_AXIS) {
            whole.shape.dimensions[batched->axes.inputs[index]] = batched->rows;
        }
        bytes = saturated_sum(bytes, tensor_bytes(whole.type, &whole.shape));
    }
    for (size_t index = 0; index < published->result_count; index++) {
        if (has_outputs && job->setup->outputs[index].is_hidden) {
            continue;
        }
        const published_result *result = &published->results[index];
        tenon_shape whole = batched_stage_whole_output(batched, index, &result->shape);
        bytes = saturated_sum(bytes, tensor_bytes(result->type, &whole));
    }
    return bytes;
}

void variant_destroy(stage_variant *variant, device_engine *engine)
{
    if (variant != NULL) {
        program_destroy(&variant->program, engine);
        batched_stage_destroy(&variant->batched);
        free(variant);
    }
}

/* Builds and measures a variant. If this fails and still gives the variant, the device has refused
 * it. */
static tenon_status measure_variant(device_engine *engine, const batch_job *job, int64_t rows,
                                    int64_t piece, stage_variant **measured)
{
    *measured = NULL;
    stage_variant *made = calloc(1, sizeof *made);
    if (made == NULL) {
        return FAIL_OUT_OF_MEMORY();
    }
    tenon_status status = batched_stage_create(job, rows, piece, &made->batched);
    if (status == TENON_OK) {
        status = program_adapt(&made->program, engine, made->batched.stage.graph);
    }
    if (status != TENON_OK) {
        variant_destroy(made, engine);
        return status;
    }
    *measured = made;
    /* The shape cache keeps the variant, with a copy of the operands as its key. */
    made->program.owner_bytes =
        sizeof *made + made->batched.memory.total_bytes + job->operand_count * sizeof(operand);
    status = program_measure(&made->program, engine);
    if (status != TENON_OK && !made->program.lacks_room) {
        return status;
    }
    made->need = memory_need_of(engine, &made->program.estimate, count_request_bytes(job, made),
                                made->program.published.reading_bytes);
    memory_need_raise_state(&made->need, states_bytes(job->setup, made->batched.rows));
    TRY(memory_need_check(engine, &made->need));
    return status;
}

static tenon_status probe(device_engine *engine, const batch_job *job, int64_t rows, bool *does_fit)
{
    stage_variant *trial;
    tenon_status status = measure_variant(engine, job, rows, ALL_ROWS, &trial);
    *does_fit = status == TENON_OK && !trial->batched.is_row_by_row;
    bool has_run_out = status == TENON_OUT_OF_MEMORY && trial == NULL;
    variant_destroy(trial, engine);
    return has_run_out ? status : TENON_OK;
}

/* Finds the largest batch that fits, between `low`, which fits or is 0, and `high`, which does not.
 * The step doubles at first, and then halves. */
static tenon_status search(device_engine *engine, const batch_job *job, int64_t low, int64_t high,
                           int64_t *largest)
{
    while (high - low > 1) {
        int64_t rows = low + (int64_t)smaller_of(larger_of(low, 1), (high - low) / 2);
        bool does_fit;
        TRY(probe(engine, job, rows, &does_fit));
        *(does_fit ? &low : &high) = rows;
    }
    *largest = low;
    return TENON_OK;
}

tenon_status fit_largest_batch(device_engine *engine, const batch_job *job,
                               const stage_variant *known, bool does_fit, int64_t *largest)
{
    const batched_stage *batched = &known->batched;
    if (!batched->has_batch || batched->is_row_by_row) {
        *largest = does_fit;
        return TENON_OK;
    }
    if (does_fit && batched->piece == batched->rows) {
        return search(engine, job, batched->rows, MAX_BATCH + 1, largest);
    }
    return search(engine, job, 0, batched->rows, largest);
}

static tenon_status measure_pieces(device_engine *engine, const batch_job *job, int64_t rows,
                                   int64_t largest, stage_variant **variant)
{
    /* Without an option, the limit is the whole device, and other processes need some of that. */
    bool is_chosen = engine->services.options.memory_limit != NO_LIMIT ||
                     ledger_room(&engine->account).is_chosen;
    int64_t most = is_chosen ? largest : (largest + 1) / 2;
    tenon_status status;
    do {
        /* All pieces have one size and the last overlaps the one before, so equal shares waste the
         * least. */
        int64_t pieces = (rows - 1) / (int64_t)larger_of(most, 1) + 1;
        int64_t piece = (rows - 1) / pieces + 1;
        status = measure_variant(engine, job, rows, piece, variant);
        if (status != TENON_OK) {
            most = *variant != NULL ? piece / 2 : 0;
            variant_destroy(*variant, engine);
            *variant = NULL;
        }
    } while (status != TENON_OK && most > 0);
    return status;
}

/* Replaces a whole batch that was refused with pieces, or says in the refusal why it cannot. */
static tenon_status split(device_engine *engine, const batch_job *job, tenon_status verdict,
                          stage_variant **variant)
{
    char refusal[ERROR_CAPACITY];
    snprintf(refusal, sizeof refusal, "%s", tenon_last_error());
    int64_t rows = (*variant)->batched.rows;
    int64_t largest;
    TRY(fit_largest_batch(engine, job, *variant, false, &largest));
    if (largest < 1) {
        return FAIL(verdict, "%s%s", refusal,
                    verdict == TENON_OUT_OF_MEMORY ? "; the largest batch that fits is 0" : "");
    }
    stage_variant *pieces;
    if (!engine->services.options.batch_split) {
        error_set("batch_split is off");
    } else if (measure_pieces(engine, job, rows, largest, &pieces) == TENON_OK) {
        variant_destroy(*variant, engine);
        *variant = pieces;
        return TENON_OK;
    }
    return FAIL(verdict,
                "%s; the largest batch that fits is %" PRId64 ", and the batch of %" PRId64
                " is not split because %s",
                refusal, largest, rows, tenon_last_error());
}

tenon_status fit_choose(device_engine *engine, const batch_job *job, stage_variant **variant)
{
    tenon_status status = measure_variant(engine, job, ALL_ROWS, ALL_ROWS, variant);
    /* A device may decline a node for its size alone, so that is worth a split too. */
    if ((status == TENON_OUT_OF_MEMORY || status == TENON_UNSUPPORTED) && *variant != NULL &&
        (*variant)->batched.has_batch) {
        status = split(engine, job, status, variant);
    }
    if (status != TENON_OK && status != TENON_OUT_OF_MEMORY) {
        variant_destroy(*variant, engine);
        *variant = NULL;
    }
    return status;
}

tenon_status fit_choose_or_none(device_engine *engine, const batch_job *job,
                                stage_variant **variant)
{
    tenon_status status = fit_choose(engine, job, variant);
    if (status != TENON_OK) {
        variant_destroy(*variant, engine);
        *variant = NULL;
    }
    return status;
}

tenon_status fit_choose_first(device_engine *engine, const batch_job *job, stage_variant **variant)
{
    const cache_set *caches = &job->setup->caches;
    batch_job in_place = *job;
    in_place.is_in_place = caches->count > 0 && growth_is_after_reset(caches, job->operands);
    if (in_place.is_in_place && fit_choose_or_none(engine, &in_place, variant) == TENON_OK) {
        return TENON_OK;
    }
    return fit_choose(engine, job, variant);
}
