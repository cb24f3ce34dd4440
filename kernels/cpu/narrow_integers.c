/* The tiles that multiply codes by a source that was rounded to i8, with a scale for each group.
 *
 * One instruction multiplies a field of each of a word's four bytes by four numbers of the source,
 * and adds the products. With a dot instruction the sums have 32 bits. Otherwise they have 16,
 * which hold a whole group of fields of up to 4 bits, so codes of 8 bits are then multiplied as two
 * nibbles. */
#include "kernels/cpu/integer_vector.h"
#include "kernels/cpu/narrow_tiles.h"

#if defined(__aarch64__)
#include "kernels/cpu/neon/round_group.h"
#else
#include "kernels/cpu/x86/round_group.h"
#endif

/* Returns the shuffle that puts side by side the four numbers that meet one field of a word. */
static const uint8_t *order_of_fields(int64_t bits)
{
    static const uint8_t orders[][16] = {{0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15},
                                         {0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15},
                                         {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}};
    return orders[bits / 4];
}

void prepare_integer_groups(const cpu_narrow_matrix *shape, const float *row, void *groups)
{
    const field_order order = load_order(order_of_fields(shape->bits));
    const int64_t size = cpu_narrow_group(shape);
    cpu_integer_group *group = groups;
    for (int64_t first = 0; first < shape->depth; first += size, group += TILE_ROWS) {
        const int64_t count = cpu_min(size, shape->depth - first);
        if (count == CPU_NARROW_GROUP) {
            round_group(row + first, order, group);
        } else {
            float padded[CPU_NARROW_GROUP] = {0};
            memcpy(padded, row + first, (size_t)count * sizeof *row);
            round_group(padded, order, group);
        }
    }
}

/* ---- The tiles ---- */

/* Without a dot instruction, each lane holds two sums of 16 bits. */
typedef integer_vector tile_sums[TILE_ROWS][MOST_VECTORS];

/* A tile's form is constant, so that its loops unroll. */
typedef struct tile_form {
    int bits;
    int rows;
    int group_size;
    bool uses_dot;
} tile_form;

/* Returns how much is taken off a code before it is multiplied. */
INLINE uint32_t code_offset(tile_form form)
{
    const bool is_whole_byte = form.bits == 8 && form.uses_dot;
    return is_whole_byte * LEVEL_OFFSET;
}

/* Adds the products of the field at `shift` in each byte of a word, and four numbers from `first`.
 */
INLINE void add_field(tile_form form, const uint32_t *words, int shift,
                      const cpu_integer_group *groups, int first, tile_sums sums)
{
    const int rows = form.rows;
    const int field_bits = form.bits == 8 && !form.uses_dot ? 4 : form.bits;
    integer_vector fields[MOST_VECTORS];
    FOR_EACH_PART (part) {
        fields[part] = field_of_bytes(load_words(words + part * LANES), shift, field_bits);
        fields[part] ^= (int32_t)(code_offset(form) * 0x01010101U);
    }
    FOR_EACH_ROW (row) {
        int32_t four;
        memcpy(&four, groups[row].numbers + first, sizeof four);
        FOR_EACH_PART (part) {
            if (form.uses_dot) {
                sums[row][part] = add_dot_products_by(sums[row][part], fields[part], four);
                continue;
            }
            sums[row][part] = (integer_vector)((word_vector)sums[row][part] +
                                               multiply_bytes(fields[part], splat_integer(four)));
            /* This keeps GCC from reordering the additions, which spills the sums. */
            sums[row][part] = (integer_vector)in_register((vector)sums[row][part]);
        }
    }
}

/* Sums a group's products. `nibble` is 1 for the high halves of codes of 8 bits. */
INLINE void sum_group(tile_form form, const uint32_t *words, const cpu_integer_group *groups,
                      int nibble, cpu_prefetch prefetch, tile_sums sums)
{
    const int rows = form.rows;
    const int bits = form.bits;
    FOR_EACH_ROW (row) {
        FOR_EACH_PART (part) {
            sums[row][part] = splat_integer(0);
        }
    }
#pragma GCC unroll 8
    for (int first = 0; first < form.group_size; first += 32 / bits, words += WIDEST_PANEL) {
        read_ahead(prefetch, words, WIDEST_PANEL * sizeof *words);
#pragma GCC unroll 4
        for (int field = 0; field < 8 / bits; field++) {
            add_field(form, words, field * bits + 4 * nibble, groups, first + 4 * field, sums);
        }
    }
}

INLINE void multiply_groups(tile_form form, const narrow_panel *panel,
                            const cpu_integer_group *groups, tile_totals totals)
{
    const cpu_narrow_matrix *shape = panel->shape;
    const int rows = form.rows;
    const int size = form.group_size;
    const bool has_nibbles = form.bits == 8 && !form.uses_dot;
    const cpu_prefetch prefetch = rows < TILE_ROWS ? shape->prefetch : CPU_PREFETCH_NONE;
    const uint32_t *words = panel->weights;
    block_cursor cursor = {0, shape->block_size};
    for (int64_t done = 0; done < shape->depth; done += size, groups += TILE_ROWS) {
        tile_sums low;
        tile_sums high;
        sum_group(form, words, groups, 0, prefetch, low);
        if (has_nibbles) {
            sum_group(form, words, groups, 1, CPU_PREFETCH_NONE, high);
        }
        const block_parameters block = load_block(panel, cursor.block, form.bits);
        FOR_EACH_ROW (row) {
            const float row_sum = groups[row].sum;
            const float row_scale = groups[row].scale;
            FOR_EACH_PART (part) {
                integer_vector sum =
                    form.uses_dot ? low[row][part] : add_word_pairs((word_vector)low[row][part]);
                if (has_nibbles) {
                    sum += multiply_words((word_vector)high[row][part], 16 + (word_vector){0});
                }
                const vector centered = integers_to_floats(sum) -
                                        row_sum * (block.zeros[part] - (float)code_offset(form));
                totals[row][part] += centered * (row_scale * block.scales[part]);
            }
        }
        words += size * form.bits / 32 * WIDEST_PANEL;
        pass_group(&cursor, size, shape->block_size);
    }
}

INLINE void multiply_tile(const narrow_panel *panel, const cpu_integer_group *groups, int bits,
                          int rows, bool uses_dot, tile_totals totals)
{
    memset(totals, 0, (size_t)rows * sizeof totals[0]);
    if (cpu_narrow_group(panel->shape) == CPU_NARROW_GROUP) {
        multiply_groups((tile_form){bits, rows, CPU_NARROW_GROUP, uses_dot}, panel, groups, totals);
    } else {
        multiply_groups((tile_form){bits, rows, CPU_NARROW_SMALL_GROUP, uses_dot}, panel, groups,
                        totals);
    }
}

INLINE void multiply_integers(const narrow_panel *panel, const cpu_integer_group *groups, int bits,
                              int rows, tile_totals totals)
{
    multiply_tile(panel, groups, bits, rows, false, totals);
}

INLINE void multiply_with_dot(const narrow_panel *panel, const cpu_integer_group *groups, int bits,
                              int rows, tile_totals totals)
{
    multiply_tile(panel, groups, bits, rows, true, totals);
}

DEFINE_NARROW_TILES(multiply_integers, 2)
DEFINE_NARROW_TILES(multiply_integers, 4)
DEFINE_NARROW_TILES(multiply_integers, 8)
DEFINE_NARROW_TILES(multiply_with_dot, 2)
DEFINE_NARROW_TILES(multiply_with_dot, 4)
DEFINE_NARROW_TILES(multiply_with_dot, 8)

narrow_tile *find_integer_tile(const cpu_narrow_matrix *shape, int64_t rows)
{
    static narrow_tile *const tiles[][TILE_ROWS] = {NARROW_TILES(multiply_integers, 2),
                                                    NARROW_TILES(multiply_integers, 4),
                                                    NARROW_TILES(multiply_integers, 8)};
    return tiles[shape->bits / 4][rows - 1];
}

narrow_tile *find_dot_tile(const cpu_narrow_matrix *shape, int64_t rows)
{
    static narrow_tile *const tiles[][TILE_ROWS] = {NARROW_TILES(multiply_with_dot, 2),
                                                    NARROW_TILES(multiply_with_dot, 4),
                                                    NARROW_TILES(multiply_with_dot, 8)};
    return tiles[shape->bits / 4][rows - 1];
}
