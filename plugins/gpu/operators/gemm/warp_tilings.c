#include "plugins/gpu/operators/gemm/warp_tilings.h"

#include "kernels/opencl/product_parameters.h"

#include <stdio.h>
#include <string.h>

/* Costs are in nanoseconds. A compute unit takes its tiles in turn. A sum also has a latency of its
 * own, which shows when there are too few tiles to hide it. */
typedef struct tiling_cost {
    float per_tile_chunk;
    float per_tile;
    float per_chunk;
    float per_launch;
} tiling_cost;

/* A tiling is not offered where it has no cost. */
typedef struct costed_tiling {
    warp_tiling tiling;
    tiling_cost on_hopper;       /* This is for f16, where warp groups can be used. */
    tiling_cost on_tensor_cores; /* This is for f16 elsewhere, and for tf32 and bytes. */
    tiling_cost in_f32;
} costed_tiling;

/* The costs are least-squares fits to `tenon bench -pc -p tiling=NAME`, over the layers of vision
 * and language models at batches from 1 to 32. The first is from an H200, where its choice takes 3%
 * longer than the best on average. The others are from an H100, and choose within 8%. */
/* clang-format off */
#define NAMED(name) name, "integer_" name
static const costed_tiling tilings[] = {
    {{NAMED("warps_128x128"),       128, 128, 2, 2, 1,  8, 3}, {0},                   {86, 1570, 11, 4050}, {369, 3740, 25, 2930}},
    {{NAMED("warps_64x128"),         64, 128, 2, 2, 1,  8, 3}, {0},                   {41,  840, 24, 4150}, {198, 1140, 39, 4160}},
    {{NAMED("warps_64x64"),          64,  64, 2, 2, 1,  8, 4}, {0},                   {29,  350, 10, 4410}, {106,  400, 28, 4100}},
    {{NAMED("warps_128x32"),        128,  32, 4, 1, 1,  8, 3}, {0},                   {30,  410, 17, 4470}, {108,  370, 27, 4460}},
    {{NAMED("warps_128x32_short"),  128,  32, 4, 1, 1,  4, 4}, {34.5F, 320, 20, 4260}, {35,  450, 28, 4090}, {113,  330, 51, 4290}},
    {{NAMED("warps_64x32_split_2"),  64,  32, 2, 1, 2, 16, 4}, {0},                   {19,  220,  4, 4500}, { 62,  180,  8, 4750}},
    {{NAMED("warps_32x32_split_2"),  32,  32, 2, 1, 2,  8, 6}, {0},                   {11,  150,  9, 4560}, { 36,  140, 15, 4290}},
    {{NAMED("warps_32x32_split_4"),  32,  32, 1, 1, 4, 16, 5}, {10.6F, 240,  2, 4730}, {12,  140,  3, 5170}, { 34,  160,  5, 4650}},
    {{NAMED("warps_16x32_split_8"),  16,  32, 1, 1, 8, 32, 4}, { 6.5F, 410,  3, 4610}, { 9,  270,  2, 4340}, { 20,  240,  2, 4380}},

    {{NAMED("groups_128x256"),      128, 256, 8, 1, 1, 8, 4, true, 1, 1}, {93.5F, 2440,  0, 4020}, {90, 5290, 10, 1030}},
    {{NAMED("groups_128x192"),      128, 192, 8, 1, 1, 8, 5, true, 1, 1}, {77.7F, 1540,  0, 4040}, {79, 3030,  0, 3160}},
    {{NAMED("groups_128x128"),      128, 128, 8, 1, 1, 8, 3, true, 0, 2}, {0},                     {51, 2080, 12, 3440}},
    {{NAMED("groups_128x64"),       128,  64, 8, 1, 1, 8, 4, true, 0, 2}, {0},                     {41,  680,  7, 4030}},
    {{NAMED("groups_64x128"),        64, 128, 4, 1, 1, 8, 3, true, 0, 3}, {0},                     {24, 1070, 25, 3910}},
    {{NAMED("groups_64x64"),         64,  64, 4, 1, 1, 8, 4, true, 0, 3}, {0},                     {20,  390, 10, 4310}},
    {{NAMED("groups_128x32"),       128,  32, 8, 1, 1, 8, 3, true, 0, 3}, {26.3F,  400, 10, 4300}},
    {{NAMED("groups_128x128_deep"), 128, 128, 8, 1, 1, 8, 6, true, 1, 1}, {55.6F, 1200,  0, 3920}},
    {{NAMED("groups_128x96_deep"),  128,  96, 8, 1, 1, 8, 4, true, 1, 2}, {41.7F, 1010,  7, 4080}},
    {{NAMED("groups_128x64_deep"),  128,  64, 8, 1, 1, 8, 4, true, 1, 2}, {34.9F,  670,  4, 4000}},
    {{NAMED("groups_64x128_deep"),   64, 128, 4, 1, 1, 8, 4, true, 1, 2}, {30.7F,  640,  3, 4300}},
    {{NAMED("groups_64x64_deep"),    64,  64, 4, 1, 1, 8, 6, true, 1, 2}, {21.6F,  310,  2, 4350}},
    {{NAMED("groups_64x32_deep"),    64,  32, 4, 1, 1, 8, 8, true, 1, 2}, {16.2F,  180,  4, 4400}},
};
/* clang-format on */

_Static_assert(sizeof tilings / sizeof tilings[0] == WARP_TILING_COUNT, "the count is the table's");

enum {
    /* This is at the nominal speed, which the tensor cores far exceed. */
    LONGEST_UNCUT_MICROSECONDS = 200000,
    LISTED_NAME_BYTES = 32,
    SMALLEST_STAGE_CHUNKS = 512,
    SHORT_SUM_TURNS = 3,
    UNIT_REGISTERS = 64 * 1024,
    MOST_REGISTERS = 255,
    USUAL_REGISTERS = 128,    /* A work item gets these if its tiling does not count residents. */
    MAIN_LOOP_REGISTERS = 56, /* These hold addresses and factors. */
    AMPLE_REGISTERS = 128,
    /* The epilogue, the alignment and the driver take at most this much local memory. */
    SPARE_LOCAL_BYTES = 4096
};

tenon_status gpu_warps_find_tiling(const tenon_host *host, const char *name,
                                   const warp_tiling **tiling)
{
    *tiling = NULL;
    if (!name || strcmp(name, "auto") == 0) {
        return TENON_OK;
    }
    char names[WARP_TILING_COUNT * LISTED_NAME_BYTES];
    char *end = names;
    for (const costed_tiling *row = tilings; row < tilings + WARP_TILING_COUNT; row++) {
        if (strcmp(name, row->tiling.name) == 0) {
            *tiling = &row->tiling;
            return TENON_OK;
        }
        snprintf(end, LISTED_NAME_BYTES, ", %s", row->tiling.name);
        end += strlen(end);
    }
    return host->fail(TENON_BAD_ARGUMENT, "tiling=%s is not one of auto%s", name, names);
}

const warp_tiling *gpu_warps_tiling(size_t number)
{
    return &tilings[number].tiling;
}

int64_t gpu_warps_count_tiles(const warp_tiling *tiling, const warp_problem *problem)
{
    return problem->matrices * gpu_divide_up(problem->rows, tiling->rows) *
           gpu_divide_up(problem->columns, tiling->columns);
}

/* In f32, the factors take all the registers that there are. */
int64_t gpu_warps_spare_registers(const warp_tiling *tiling, const warp_problem *problem)
{
    if (problem->options.precision == TENON_PRECISION_F32) {
        return 0;
    }
    const int64_t items = WARP_SIZE * tiling->row_warps * tiling->column_warps;
    const int64_t registers =
        tiling->residents > 0
            ? gpu_lesser(UNIT_REGISTERS / (items * tiling->residents), MOST_REGISTERS)
            : USUAL_REGISTERS;
    return registers - tiling->rows * tiling->columns / items - MAIN_LOOP_REGISTERS;
}

/* A launch with one work group for each compute unit is never cut, so it must not be long. */
static bool is_brief(const warp_problem *problem)
{
    const double operations = (double)problem->matrices * (double)problem->rows *
                              (double)problem->columns * (double)problem->chunks * WARP_CHUNK_BYTES;
    return operations < (double)problem->limits->nominal_speed * LONGEST_UNCUT_MICROSECONDS;
}

/* Where a compute unit holds several work groups, they hide each other's start and end. The next
 * tile's addresses take registers, which a window or a residual may need. */
bool gpu_warps_persist(const warp_tiling *tiling, const warp_problem *problem)
{
    const bool is_plain = !problem->is_windowed && !problem->has_residual;
    return tiling->residents == 1 && !problem->multiplies_bytes && is_brief(problem) &&
           (is_plain || gpu_warps_spare_registers(tiling, problem) >= AMPLE_REGISTERS);
}

int64_t gpu_warps_count_groups(const warp_tiling *tiling, const warp_problem *problem)
{
    const int64_t tiles = gpu_warps_count_tiles(tiling, problem);
    return gpu_warps_persist(tiling, problem) ? gpu_lesser(tiles, problem->limits->compute_units)
                                              : tiles;
}

/* A main loop needs one stage to multiply, one to fill, and those that lag. */
static int64_t least_stages(const warp_tiling *tiling)
{
    return 2 + tiling->lag;
}

static int64_t stages_with_room(const warp_tiling *tiling, const warp_problem *problem)
{
    const int64_t room = (int64_t)problem->limits->local_bytes - SPARE_LOCAL_BYTES;
    const int64_t bytes = (tiling->rows + tiling->columns) * tiling->turn_chunks * WARP_CHUNK_BYTES;
    return problem->options.spares_local_memory ? gpu_lesser(room / bytes, tiling->stages)
                                                : tiling->stages;
}

int64_t gpu_warps_stages(const warp_tiling *tiling, const warp_problem *problem)
{
    const int64_t stages = stages_with_room(tiling, problem);
    return stages > least_stages(tiling) ? stages : least_stages(tiling);
}

/* A short sum needs fewer buffers, which lets a compute unit hold more tiles at once. That is worth
 * a program of its own only if the unit has more than one. */
int64_t gpu_warps_buffers(const warp_tiling *tiling, const warp_problem *problem)
{
    const int64_t turns = gpu_divide_up(problem->chunks, tiling->turn_chunks);
    const bool is_crowded = gpu_warps_count_tiles(tiling, problem) > problem->limits->compute_units;
    const int64_t stages = gpu_warps_stages(tiling, problem);
    const bool is_short = turns <= SHORT_SUM_TURNS && !gpu_warps_persist(tiling, problem);
    return is_crowded && is_short ? gpu_lesser(turns, stages) : stages;
}

static const tiling_cost *cost_of(const costed_tiling *row, const warp_problem *problem)
{
    if (problem->options.precision == TENON_PRECISION_F32) {
        return &row->in_f32;
    }
    return gpu_warps_have_groups(problem) && !problem->multiplies_bytes ? &row->on_hopper
                                                                        : &row->on_tensor_cores;
}

static double estimate(const costed_tiling *row, const warp_problem *problem)
{
    const warp_tiling *tiling = &row->tiling;
    const tiling_cost *cost = cost_of(row, problem);
    const double own_tiles = (double)gpu_divide_up(gpu_warps_count_tiles(tiling, problem),
                                                   problem->limits->compute_units);
    const double chunks = (double)gpu_round_up(problem->chunks, tiling->turn_chunks);
    return own_tiles * (chunks * cost->per_tile_chunk + cost->per_tile) + chunks * cost->per_chunk +
           cost->per_launch;
}

static bool can_take(const costed_tiling *row, const warp_problem *problem)
{
    const warp_tiling *tiling = &row->tiling;
    if (problem->options.tiling) {
        return tiling == problem->options.tiling;
    }
    /* The smallest stages are always on offer, so that some tiling is. They fit 32 KiB. */
    const bool is_smallest =
        (tiling->rows + tiling->columns) * tiling->turn_chunks <= SMALLEST_STAGE_CHUNKS;
    return cost_of(row, problem)->per_launch > 0 &&
           (!tiling->is_for_groups || gpu_warps_have_groups(problem)) &&
           (is_smallest || stages_with_room(tiling, problem) >= least_stages(tiling));
}

size_t gpu_warps_rank_tilings(const warp_problem *problem, size_t order[WARP_TILING_COUNT],
                              double costs[WARP_TILING_COUNT])
{
    size_t count = 0;
    for (size_t number = 0; number < WARP_TILING_COUNT; number++) {
        if (!can_take(&tilings[number], problem)) {
            continue;
        }
        const double cost = estimate(&tilings[number], problem);
        size_t rank = count++;
        for (; rank > 0 && costs[rank - 1] > cost; rank--) {
            costs[rank] = costs[rank - 1];
            order[rank] = order[rank - 1];
        }
        costs[rank] = cost;
        order[rank] = number;
    }
    return count;
}
