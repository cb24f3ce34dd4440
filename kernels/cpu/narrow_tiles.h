/* The register tiles that multiply a few rows by a panel of narrow weights, without unpacking it to
 * memory. A tile is up to CPU_NARROW_TILE_ROWS rows by a whole panel, over the whole depth.
 *
 * Codes are multiplied as they are, and a group's zero and scale are applied to its sum:
 * (sum(x * code) - zero * sum(x)) * scale. That is exact only while every number is finite, so the
 * caller must check the totals. */
#ifndef TENON_KERNELS_CPU_NARROW_TILES_H
#define TENON_KERNELS_CPU_NARROW_TILES_H

#include "kernels/cpu/narrow_panel.h"

#define TILE_ROWS CPU_NARROW_TILE_ROWS

#define FOR_EACH_ROW(row) _Pragma("GCC unroll 4") for (int(row) = 0; (row) < rows; (row)++)

typedef vector tile_totals[TILE_ROWS][MOST_VECTORS];

/* `left` is what the matching group_preparer wrote or, for weights of floats, the source's rows. */
typedef void narrow_tile(const narrow_panel *panel, const void *left, tile_totals totals);

/* Writes one row of the source as groups. A tile's groups lie as [groups, TILE_ROWS]. */
typedef void group_preparer(const cpu_narrow_matrix *shape, const float *row, void *groups);

/* narrow_floats.c */
#define prepare_float_groups VARIANT(prepare_float_groups)
#define find_float_tile VARIANT(find_float_tile)
group_preparer prepare_float_groups;
narrow_tile *find_float_tile(const cpu_narrow_matrix *shape, int64_t rows);

/* narrow_integers.c, which the baseline build lacks */
#define prepare_integer_groups VARIANT(prepare_integer_groups)
#define find_integer_tile VARIANT(find_integer_tile)
#define find_dot_tile VARIANT(find_dot_tile)
group_preparer prepare_integer_groups;
narrow_tile *find_integer_tile(const cpu_narrow_matrix *shape, int64_t rows);
narrow_tile *find_dot_tile(const cpu_narrow_matrix *shape, int64_t rows);

/* Each size of tile is a function of its own, so that its loop has all the registers. */
#define DEFINE_NARROW_TILE(body, kind, rows)                                                       \
    static void body##_##kind##_##rows(const narrow_panel *panel, const void *left,                \
                                       tile_totals totals)                                         \
    {                                                                                              \
        body(panel, left, kind, rows, totals);                                                     \
    }

/* clang-format off */
#define DEFINE_NARROW_TILES(body, kind)                                                            \
    DEFINE_NARROW_TILE(body, kind, 1) DEFINE_NARROW_TILE(body, kind, 2)                            \
    DEFINE_NARROW_TILE(body, kind, 3) DEFINE_NARROW_TILE(body, kind, 4)
#define NARROW_TILES(body, kind)                                                                   \
    {body##_##kind##_1, body##_##kind##_2, body##_##kind##_3, body##_##kind##_4}
/* clang-format on */

/* Follows the groups of a column through its blocks, with no division for each. */
typedef struct block_cursor {
    int64_t block;
    int64_t codes_left;
} block_cursor;

INLINE void pass_group(block_cursor *cursor, int64_t group_size, int64_t block_size)
{
    cursor->codes_left -= group_size;
    if (cursor->codes_left == 0) {
        *cursor = (block_cursor){cursor->block + 1, block_size};
    }
}

#endif
