#include "plugins/gpu/operators/gemm/warp_launch.h"

#include "kernels/opencl/product_parameters.h"
#include "plugins/common/weight_cache.h"
#include "plugins/gpu/operators/definitions.h"
#include "plugins/gpu/operators/gemm/warp_tilings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHORT_TAP_CHUNKS = 4 /* A window's taps are short if they have fewer chunks. */
};

/* Tuning measures the tilings whose cost is within this multiple of the cheapest one's. */
#define WORTH_MEASURING 2.0

/* Each bit of a form adds about this share to a GEMM's cost. */
#define COST_OF_FORM 0.02

typedef struct tiled_gemm {
    const char *definitions; /* These are the kernel's own. */
    warp_problem problem;
    bool has_short_taps;
    int64_t row_axes;
    const char *const *epilogues;
} tiled_gemm;

/* Returns all the kernel's macros, which the caller must free, or NULL when out of memory. */
static char *define_kernel(const tiled_gemm *gemm, const warp_tiling *tiling)
{
    const warp_problem *problem = &gemm->problem;
    const bool uses_groups = tiling->is_for_groups && gpu_warps_have_groups(problem);
    gpu_definitions definitions = {0};
    gpu_define(&definitions, "TILE_ROWS", tiling->rows);
    gpu_define(&definitions, "TILE_COLUMNS", tiling->columns);
    gpu_define(&definitions, "ROW_WARPS", tiling->row_warps);
    gpu_define(&definitions, "COLUMN_WARPS", tiling->column_warps);
    gpu_define(&definitions, "DEPTH_WARPS", tiling->depth_warps);
    gpu_define(&definitions, "TURN_CHUNKS", tiling->turn_chunks);
    gpu_define(&definitions, "STAGES", gpu_warps_stages(tiling, problem));
    gpu_define(&definitions, "BUFFERS", gpu_warps_buffers(tiling, problem));
    gpu_define(&definitions, "LAG", tiling->lag);
    gpu_define(&definitions, "PERSISTS", gpu_warps_persist(tiling, problem));
    gpu_define(&definitions, "SPARE_REGISTERS", gpu_warps_spare_registers(tiling, problem));
    if (uses_groups) {
        gpu_define(&definitions, GPU_NEEDS_HOPPER, 1);
        gpu_define(&definitions, "GROUP_SETS", tiling->columns / 32);
    }
    if (uses_groups && !problem->multiplies_bytes) {
        gpu_define(&definitions, GPU_RESIDENTS, tiling->residents);
    }
    gpu_define(&definitions, "EMULATED", problem->options.tier == GPU_TIER_EMULATED);
    gpu_define(&definitions, "PRECISION", problem->options.precision);
    gpu_define(&definitions, "WINDOWED", problem->is_windowed);
    gpu_define(&definitions, "HAS_SHORT_TAPS", gemm->has_short_taps);
    gpu_define(&definitions, "HAS_MATRICES", problem->matrices > 1);
    gpu_define(&definitions, "ROW_AXES", gemm->row_axes);
    char *text;
    return asprintf(&text, "%s%s", definitions.text, gemm->definitions) < 0 ? NULL : text;
}

static bool has_form(const tiled_gemm *gemm, unsigned form)
{
    return form < FORM_COUNT && (!(form & FORM_WITH_ROW_AXES) || gemm->row_axes < WARP_ROW_AXES) &&
           (form % EPILOGUE_FORMS == 0 || gemm->epilogues[form % EPILOGUE_FORMS]);
}

static tiled_gemm in_form(const tiled_gemm *gemm, unsigned form)
{
    tiled_gemm general = *gemm;
    form = has_form(gemm, form) ? form : 0;
    if (form & FORM_WITH_ROW_AXES) {
        general.row_axes = WARP_ROW_AXES;
    }
    if (form % EPILOGUE_FORMS != 0) {
        general.definitions = gemm->epilogues[form % EPILOGUE_FORMS];
    }
    general.problem.has_residual |= form & FORM_WITH_RESIDUAL;
    return general;
}

/* Offers the forms of a tiling that lose less time than a program is worth. */
static void offer_tiling(gpu_schedule *schedule, const tiled_gemm *gemm, size_t number, double cost,
                         double least_cost, gpu_choice *choice)
{
    const warp_tiling *tiling = gpu_warps_tiling(number);
    for (unsigned form = 0; form < FORM_COUNT && choice->offer_count < GPU_MAX_OFFERS; form++) {
        const double delay = cost * (1 + COST_OF_FORM * __builtin_popcount(form)) - least_cost;
        const tiled_gemm general = in_form(gemm, form);
        /* A form that keeps the work groups from persisting costs far more. */
        if (!has_form(gemm, form) || delay >= GPU_PROGRAM_PRICE ||
            gpu_warps_count_groups(tiling, &general.problem) !=
                gpu_warps_count_groups(tiling, &gemm->problem)) {
            continue;
        }
        char *text = define_kernel(&general, tiling);
        schedule->out_of_memory |= !text;
        choice->offers[choice->offer_count++] =
            (gpu_offer){text ? (uint32_t)weight_packing_hash(0, text, strlen(text)) : 0,
                        (uint16_t)delay, (uint8_t)(number + form * GPU_FORM_UNIT)};
        free(text);
    }
}

static gpu_choice choose_tiling(gpu_schedule *schedule, const tiled_gemm *gemm)
{
    size_t order[WARP_TILING_COUNT];
    double costs[WARP_TILING_COUNT];
    const size_t count = gpu_warps_rank_tilings(&gemm->problem, order, costs);
    gpu_choice choice = {.taken = (uint8_t)order[0]};
    size_t candidates = 0;
    for (; candidates < count && costs[candidates] <= WORTH_MEASURING * costs[0]; candidates++) {
        choice.candidates |= UINT32_C(1) << order[candidates];
    }
    if (!gpu_schedule_take_tuned(schedule, &choice) && !gemm->problem.options.tiling) {
        for (size_t rank = 0; rank < candidates; rank++) {
            offer_tiling(schedule, gemm, order[rank], costs[rank], costs[0], &choice);
        }
    }
    return choice;
}

/* Work groups that run at one time share the smaller factor, so each part of the larger is read
 * from memory once. */
static void describe_tiles(const warp_tiling *tiling, const warp_problem *problem,
                           warp_gemm_parameters *parameters)
{
    const int64_t row_tiles = gpu_divide_up(problem->rows, tiling->rows);
    parameters->tiles = gpu_count_of(gpu_warps_count_tiles(tiling, problem));
    parameters->inner_row_tiles = gpu_divisor_of(problem->rows < problem->columns ? row_tiles : 1);
    parameters->column_tiles = gpu_divisor_of(gpu_divide_up(problem->columns, tiling->columns));
}

void gpu_warps_launch_tiles(gpu_schedule *schedule, const gpu_gemm *gemm, gpu_launch launch,
                            const char *const epilogues[EPILOGUE_FORMS],
                            warp_gemm_parameters *parameters)
{
    const bool is_windowed = gemm->kind == GPU_GEMM_CONVOLUTION;
    /* A chunk of bytes takes the tensor cores as long as one of halves. */
    const bool multiplies_bytes = gemm->operands[GEMM_A].type == TENON_U8;
    gpu_options options = schedule->options;
    options.precision = multiplies_bytes ? TENON_PRECISION_F16 : options.precision;
    const tiled_gemm tiled = {
        .definitions = launch.kernel.definitions,
        .problem = {schedule->limits, options, parameters->rows, parameters->columns,
                    parameters->chunks, parameters->matrices.value, multiplies_bytes, is_windowed,
                    gemm->operands[GEMM_RESIDUAL].storage.kind != GPU_STORAGE_NONE},
        .has_short_taps = is_windowed && parameters->tap_chunks.value < SHORT_TAP_CHUNKS,
        .row_axes = is_windowed || parameters->axes[1].size.value > 1 ? WARP_ROW_AXES : 1,
        .epilogues = epilogues,
    };
    launch.choice = choose_tiling(schedule, &tiled);
    const warp_tiling *tiling = gpu_warps_tiling(launch.choice.taken);
    const tiled_gemm general = in_form(&tiled, launch.choice.form);
    char *definitions = define_kernel(&general, tiling);
    if (!definitions) {
        schedule->out_of_memory = true;
        return;
    }
    describe_tiles(tiling, &tiled.problem, parameters);
    launch.kernel.definitions = definitions;
    launch.kernel.may_exceed_local_memory = true;
    launch.kernel.prefetches = true;
    launch.kernel.label = multiplies_bytes ? tiling->integer_label : tiling->name;
    launch.group_size = WARP_SIZE * tiling->row_warps * tiling->column_warps * tiling->depth_warps;
    launch.items = gpu_warps_count_groups(tiling, &general.problem) * launch.group_size;
    launch.multiply_adds = tenon_shape_elements(&gemm->operands[GEMM_OUTPUT].shape) * gemm->depth *
                           (gemm->is_gated ? 2 : 1);
    gpu_schedule_launch(schedule, &launch);
    free(definitions);
}
