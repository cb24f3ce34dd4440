/* The tiles that multiply in f32, and turn narrow weights into floats in registers.
 *
 * A code is masked where it lies in its half of the word, and is not shifted down. The source is
 * scaled beforehand to make up for that, so a vector of weights costs a mask and a conversion. */
#include "kernels/cpu/narrow_tiles.h"

#define HALF_WORD_BITS 16

/* Every product is this much too large, so that scaling makes no number of the source denormal. */
#define EXCESS 0x1p16F

/* One row alone has too few sums to hide the latency of an addition, so it gets several chains. */
#define MOST_CHAINS (8 / MOST_VECTORS)
#define CHAINS(rows) ((rows) == 1 ? MOST_CHAINS : 1)
#define FOR_EACH_CHAIN(chain, first, count)                                                        \
    _Pragma("GCC unroll 4") for (int(chain) = (first); (chain) < (count); (chain)++)

void prepare_float_groups(const cpu_narrow_matrix *shape, const float *row, void *groups)
{
    float factors[CPU_NARROW_GROUP];
    for (int64_t index = 0; index < CPU_NARROW_GROUP; index++) {
        factors[index] = (float)((int32_t)EXCESS >> (index * shape->bits % HALF_WORD_BITS));
    }
    const int64_t size = cpu_narrow_group(shape);
    cpu_float_group *group = groups;
    for (int64_t first = 0; first < shape->depth; first += size, group += TILE_ROWS) {
        vector sum = splat(0);
        for (int64_t index = 0; index < size; index += LANES) {
            const int64_t remaining = shape->depth - first - index;
            const vector numbers =
                remaining > 0 ? load_next(row + first + index, remaining, 0) : splat(0);
            store(group->numbers + index, numbers * load(factors + index));
            sum += numbers;
        }
        group->sum = across_lanes(sum, add)[0] * EXCESS;
    }
}

INLINE void clear_sums(int rows, tile_totals sums[MOST_CHAINS])
{
    const int chains = CHAINS(rows);
    FOR_EACH_CHAIN (chain, 0, chains) {
        FOR_EACH_ROW (row) {
            FOR_EACH_PART (part) {
                sums[chain][row][part] = splat(0);
            }
        }
    }
}

INLINE vector join_chains(tile_totals sums[MOST_CHAINS], int rows, int row, int part)
{
    const int chains = CHAINS(rows);
    vector sum = sums[0][row][part];
    FOR_EACH_CHAIN (chain, 1, chains) {
        sum += sums[chain][row][part];
    }
    return sum;
}

/* Adds the products of one word of each column. Its codes meet the groups' numbers from `first`. */
INLINE void add_word(const uint32_t *words, const cpu_float_group *groups, int64_t first, int bits,
                     int rows, tile_totals sums[MOST_CHAINS])
{
#pragma GCC unroll 16
    for (int field = 0; field < 32 / bits; field++) {
        const int shift = field * bits % HALF_WORD_BITS;
        FOR_EACH_PART (part) {
            const vector_bits half = load_words(words + part * LANES) >> (field * bits - shift);
            const vector codes = codes_to_floats(half & (((1U << bits) - 1) << shift));
            FOR_EACH_ROW (row) {
                sums[field % CHAINS(rows)][row][part] += groups[row].numbers[first + field] * codes;
            }
        }
    }
}

INLINE void multiply_codes(const narrow_panel *panel, const cpu_float_group *groups, int bits,
                           int rows, tile_totals totals)
{
    const cpu_narrow_matrix *shape = panel->shape;
    const int64_t size = cpu_narrow_group(shape);
    const uint32_t *words = panel->weights;
    block_cursor cursor = {0, shape->block_size};
    memset(totals, 0, (size_t)rows * sizeof totals[0]);
    for (int64_t done = 0; done < shape->depth; done += size, groups += TILE_ROWS) {
        tile_totals sums[MOST_CHAINS];
        clear_sums(rows, sums);
#pragma GCC unroll 1
        for (int64_t first = 0; first < size; first += 32 / bits, words += WIDEST_PANEL) {
            read_ahead(shape->prefetch, words, WIDEST_PANEL * sizeof *words);
            add_word(words, groups, first, bits, rows, sums);
        }
        const block_parameters block = load_block(panel, cursor.block, bits);
        FOR_EACH_ROW (row) {
            FOR_EACH_PART (part) {
                const vector sum = join_chains(sums, rows, row, part);
                totals[row][part] +=
                    (sum - groups[row].sum * block.zeros[part]) * block.scales[part];
            }
        }
        pass_group(&cursor, size, shape->block_size);
    }
    FOR_EACH_ROW (row) {
        FOR_EACH_PART (part) {
            totals[row][part] *= 1 / EXCESS;
        }
    }
}

INLINE void add_step(const narrow_panel *panel, const float *left, int64_t step,
                     tenon_element_type type, int rows, tile_totals sums)
{
    FOR_EACH_PART (part) {
        const vector weights = load_item(panel->weights, type, step, part);
        FOR_EACH_ROW (row) {
            sums[row][part] += left[row * panel->shape->depth + step] * weights;
        }
    }
}

INLINE void multiply_floats(const narrow_panel *panel, const float *left, tenon_element_type type,
                            int rows, tile_totals totals)
{
    const int64_t depth = panel->shape->depth;
    const int chains = CHAINS(rows);
    const int64_t step_bytes = WIDEST_PANEL * float_bytes(type);
    tile_totals sums[MOST_CHAINS];
    clear_sums(rows, sums);
    int64_t step = 0;
    for (; step + chains <= depth; step += chains) {
        read_ahead(panel->shape->prefetch, (const char *)panel->weights + step * step_bytes,
                   (size_t)(chains * step_bytes));
        FOR_EACH_CHAIN (chain, 0, chains) {
            add_step(panel, left, step + chain, type, rows, sums[chain]);
        }
    }
    for (; step < depth; step++) {
        add_step(panel, left, step, type, rows, sums[0]);
    }
    FOR_EACH_ROW (row) {
        FOR_EACH_PART (part) {
            totals[row][part] = join_chains(sums, rows, row, part);
        }
    }
}

DEFINE_NARROW_TILES(multiply_codes, 2)
DEFINE_NARROW_TILES(multiply_codes, 4)
DEFINE_NARROW_TILES(multiply_codes, 8)
DEFINE_NARROW_TILES(multiply_floats, TENON_F16)
DEFINE_NARROW_TILES(multiply_floats, TENON_BF16)
DEFINE_NARROW_TILES(multiply_floats, TENON_F32)

narrow_tile *find_float_tile(const cpu_narrow_matrix *shape, int64_t rows)
{
    static narrow_tile *const of_codes[][TILE_ROWS] = {NARROW_TILES(multiply_codes, 2),
                                                       NARROW_TILES(multiply_codes, 4),
                                                       NARROW_TILES(multiply_codes, 8)};
    static narrow_tile *const of_floats[][TILE_ROWS] = {
        [TENON_F32] = NARROW_TILES(multiply_floats, TENON_F32),
        [TENON_F16] = NARROW_TILES(multiply_floats, TENON_F16),
        [TENON_BF16] = NARROW_TILES(multiply_floats, TENON_BF16)};
    return cpu_narrow_has_codes(shape) ? of_codes[shape->bits / 4][rows - 1]
                                       : of_floats[shape->float_type][rows - 1];
}
