/* The tiles of warp_attention.cl in local memory, and its two products.
 *
 * A line is a query, a key or a value. A tile is cut into panels of eight chunks a line, each laid
 * out as warp_group.cl needs. Zeros pad a line to an even number of chunks. */
#include "nvidia/warp_group.cl"

#define PANEL_CHUNKS 8
#define STEPS_OF(width) (((width) + 15) / 16) /* A step of a product takes two chunks. */
#define PANELS_OF(width) (((width) + 63) / 64)
#define TILE_CHUNKS(lines, width) ((lines) * PANELS_OF(width) * PANEL_CHUNKS)

#define KEY_STEPS STEPS_OF(KEY_WIDTH)
#define KEY_FRAGMENTS (KEY_TILE / 8)

INLINE int place_of(int lines, uint line, uint position)
{
    return (position / PANEL_CHUNKS * lines + line) * PANEL_CHUNKS +
           (position % PANEL_CHUNKS ^ line % 8);
}

typedef struct head_lines {
    global const char *data;
    int type;
    int stride;
    int width;
    int count; /* Lines from this one on are taken as zeros. */
} head_lines;

INLINE float8 load_floats(head_lines from, int line, int column)
{
    return widen_octet(from.type, load_octet(from.type, from.data, line * from.stride + column));
}

INLINE chunk pack_octet(float8 x)
{
    return (chunk)(pack_halves(x.s0, x.s1), pack_halves(x.s2, x.s3), pack_halves(x.s4, x.s5),
                   pack_halves(x.s6, x.s7));
}

/* A type other than f16 is converted on the way, so its copy is not asynchronous. */
INLINE void copy_octet(local chunk *to, head_lines from, int line, int column)
{
    const bool is_present = line < from.count & column < from.width;
    if (from.type == TENON_F16) {
        const int at = is_present ? line * from.stride + column : 0;
        copy_chunk(to, (global const chunk *)((global const ushort *)from.data + at), is_present,
                   false);
    } else {
        const float8 x = load_floats(from, is_present ? line : 0, is_present ? column : 0);
        *to = is_present ? pack_octet(x) : 0;
    }
}

/* A work item always moves the same chunk of a panel, for lines that are LINE_STEP apart. */
#define LINE_STEP (ITEMS / PANEL_CHUNKS)
#define OWN_LINE ((uint)get_local_id(0) / PANEL_CHUNKS)
#define OWN_POSITION ((uint)get_local_id(0) % PANEL_CHUNKS)

/* Fragments give a lane two keys in every eight. So every 16 keys are shuffled, to give it four
 * neighbors, whose mask is one load. */
INLINE int key_of_line(uint line)
{
    return line % 8 / 2 * 4 + line / 8 * 2 + line % 2;
}

/* The work item copies the line `first`, and every LINE_STEP-th after it. */
INLINE void copy_tile(local chunk *to, head_lines from, int first, const int lines)
{
    UNROLL
    for (int panel = 0; panel < PANELS_OF(from.width); panel++) {
        const uint position = panel * PANEL_CHUNKS + OWN_POSITION;
        local chunk *own = to + place_of(lines, OWN_LINE, position);
        if (position < 2 * STEPS_OF(from.width)) {
            UNROLL
            for (int line = 0; line < lines; line += LINE_STEP) {
                copy_octet(own + line * PANEL_CHUNKS, from, first + line, 8 * position);
            }
        }
    }
}

/* Zeroes the halves that are not finite in the chunks that the work item has copied to a tile of
 * values, and returns whether there were any. */
INLINE bool drop_values(local chunk *values)
{
    bool has_dropped = false;
    for (uint position = OWN_POSITION; position < VALUE_WIDTH / 8; position += PANEL_CHUNKS) {
        UNROLL
        for (int line = 0; line < KEY_TILE; line += LINE_STEP) {
            local chunk *own = values + place_of(KEY_TILE, OWN_LINE + line, position);
            /* Only an exponent of all ones carries into the sign. */
            const chunk signs = ((*own & 0x7c007c00U) + 0x04000400U) & 0x80008000U;
            if (signs.x | signs.y | signs.z | signs.w) {
                *own &= ~((signs >> 15) * 0xffffU);
                has_dropped = true;
            }
        }
    }
    return has_dropped;
}

/* Fills the tile of queries, and rotates them. The rotation's halves are whole octets. What lies
 * past the end repeats the last, so that no load needs a branch. */
INLINE void rotate_queries(local chunk *to, head_lines from, head_lines cosines, head_lines sines,
                           int first)
{
    UNROLL
    for (int n = 0; n < QUERY_TILE / LINE_STEP * PANELS_OF(KEY_WIDTH); n++) {
        const int line = OWN_LINE + n * LINE_STEP % QUERY_TILE;
        const int query = min(first + line, from.count - 1);
        const int position = OWN_POSITION + n * LINE_STEP / QUERY_TILE * PANEL_CHUNKS;
        const int column = min(8 * position, KEY_WIDTH - 8);
        const int angle = min(column, ROTARY_WIDTH - 8);
        const int distance = angle < ROTARY_WIDTH / 2 ? ROTARY_WIDTH / 2 : -ROTARY_WIDTH / 2;
        const float8 own = load_floats(from, query, column);
        const float8 partner = load_floats(from, query, angle + distance);
        const float8 rotated =
            own * load_floats(cosines, query, angle) +
            (distance > 0 ? -partner : partner) * load_floats(sines, query, angle);
        to[place_of(QUERY_TILE, line, position)] = pack_octet(column == angle ? rotated : own);
    }
}

#ifdef USES_GROUPS

/* The sums past the values' width are of whatever lies in the panel, and are never stored. */
#define VALUE_FRAGMENTS ((VALUE_WIDTH + 31) / 32 * 4)

/* These are the operands, and their names, for the sums of so many columns. */
#define FRAGMENT_SUMS(x, n) "+f"(x[n]), "+f"(x[n + 1]), "+f"(x[n + 2]), "+f"(x[n + 3])
#define SUMS_16(x, n) FRAGMENT_SUMS(x, n), FRAGMENT_SUMS(x, n + 4)
#define SUMS_32(x, n) SUMS_16(x, n), SUMS_16(x, n + 8)
#define SUMS_64(x, n) SUMS_32(x, n), SUMS_32(x, n + 16)
#define NAMES_32 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define NAMES_64                                                                                   \
    NAMES_32 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define GROUP_PRODUCT(columns)                                                                     \
    HOPPER "wgmma.mma_async.sync.aligned.m64n" AS_TEXT(columns) "k16.f32.f16.f16 {"                \
    FOR(NAMES_, columns) "}, "

/* The queries are read from local memory. If they stayed in registers for the whole loop, the
 * assembler of CUDA 13.0 would overwrite them with the weights. */
#define MULTIPLY_KEYS(scores, queries, keys, adds)                                                 \
    asm volatile(GROUP_PRODUCT(KEY_TILE) "%[a], %[b], " #adds ", 1, 1, 0, 0;"                      \
                 : FOR(SUMS_, KEY_TILE)(scores, 0)                                                 \
                 : [a] "l"(queries), [b] "l"(keys)                                                 \
                 : "memory")

#define MULTIPLY_VALUES(columns, sums, first, weights, values)                                     \
    asm volatile(GROUP_PRODUCT(columns) "{%[a0], %[a1], %[a2], %[a3]}, %[b], 1, 1, 1, 1;"          \
                 : SUMS_##columns(sums, first)                                                     \
                 : [a0] "r"(weights.x), [a1] "r"(weights.y), [a2] "r"(weights.z),                  \
                   [a3] "r"(weights.w), [b] "l"(values)                                            \
                 : "memory")

/* Keeps the compiler from touching these sums on the wrong side of BEGIN_GROUP or AWAIT_GROUP. */
INLINE void pin_sums(float *sums, const int count)
{
    UNROLL
    for (int n = 0; n < count; n++) {
        asm volatile("" : "+f"(sums[n]) : : "memory");
    }
}

INLINE void begin_scores(local chunk *exchange, local const chunk *queries, local const chunk *keys,
                         float scores[4 * KEY_FRAGMENTS])
{
    BEGIN_GROUP();
    MULTIPLY_KEYS(scores, describe_lines(queries, 0), describe_lines(keys, 0), 0);
    UNROLL
    for (int step = 1; step < KEY_STEPS; step++) {
        MULTIPLY_KEYS(scores, describe_lines(queries, place_of(QUERY_TILE, 0, 2 * step)),
                      describe_lines(keys, place_of(KEY_TILE, 0, 2 * step)), 1);
    }
    END_GROUP();
}

INLINE void end_scores(float scores[4 * KEY_FRAGMENTS])
{
    AWAIT_GROUP(0);
    pin_sums(scores, 4 * KEY_FRAGMENTS);
}

INLINE void add_values(local chunk *exchange, const uint4 weights[KEY_TILE / 16],
                       local const chunk *values, float sums[4 * VALUE_FRAGMENTS])
{
    pin_sums(sums, 4 * VALUE_FRAGMENTS);
    BEGIN_GROUP();
    UNROLL
    for (int step = 0; step < KEY_TILE / 16; step++) {
        UNROLL
        for (int j = 0; j < VALUE_FRAGMENTS; j += PANEL_CHUNKS) {
            const ulong lines = describe_lines(values, place_of(KEY_TILE, 16 * step, j));
            if (j + PANEL_CHUNKS <= VALUE_FRAGMENTS) {
                MULTIPLY_VALUES(64, sums, 4 * j, weights[step], lines);
            } else {
                MULTIPLY_VALUES(32, sums, 4 * j, weights[step], lines);
            }
        }
    }
    END_GROUP();
    AWAIT_GROUP(0);
    pin_sums(sums, 4 * VALUE_FRAGMENTS);
}

#else

#define VALUE_FRAGMENTS (2 * STEPS_OF(VALUE_WIDTH))

/* Adds to the sums of two neighboring fragments. */
INLINE void multiply_twice(local chunk *exchange, uint4 a, uint4 b, float *sums)
{
    vstore4(multiply_f16(exchange, a, b.xy, vload4(0, sums)), 0, sums);
    vstore4(multiply_f16(exchange, a, b.zw, vload4(1, sums)), 1, sums);
}

INLINE void begin_scores(local chunk *exchange, local const chunk *queries, local const chunk *keys,
                         float scores[4 * KEY_FRAGMENTS])
{
    const uint lane = (uint)get_local_id(0) % WARP_SIZE;
    const uint query = (uint)get_local_id(0) / WARP_SIZE * 16 + lane % 16;
    UNROLL
    for (int n = 0; n < 4 * KEY_FRAGMENTS; n++) {
        scores[n] = 0;
    }
    UNROLL
    for (int step = 0; step < KEY_STEPS; step++) {
        const uint4 a =
            load_matrices(exchange, queries + place_of(QUERY_TILE, query, 2 * step + lane / 16));
        local const chunk *own =
            keys + place_of(KEY_TILE, lane % 8 + lane / 16 * 8, 2 * step + lane / 8 % 2);
        UNROLL
        for (int j = 0; j < KEY_FRAGMENTS; j += 2) {
            const uint4 b = load_matrices(exchange, own + 8 * j * PANEL_CHUNKS);
            multiply_twice(exchange, a, b, scores + 4 * j);
        }
    }
}

#define end_scores(scores)

INLINE void add_values(local chunk *exchange, const uint4 weights[KEY_TILE / 16],
                       local const chunk *values, float sums[4 * VALUE_FRAGMENTS])
{
    const uint lane = (uint)get_local_id(0) % WARP_SIZE;
    UNROLL
    for (int step = 0; step < KEY_TILE / 16; step++) {
        UNROLL
        for (int j = 0; j < VALUE_FRAGMENTS; j += 2) {
            local const chunk *own = values + place_of(KEY_TILE, lane % 16, j + lane / 16);
            const uint4 b = load_transposed_matrices(exchange, own + 16 * step * PANEL_CHUNKS);
            multiply_twice(exchange, weights[step], b, sums + 4 * j);
        }
    }
}

#endif
