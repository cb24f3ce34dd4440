/* The main loop of the NVIDIA tier's GEMMs. The kernel defines RUN, the number of neighboring
 * columns that a work item stores at once.
 *
 * Both operands lie in 16-byte chunks along the depth: `a` by rows, which for a convolution are
 * channels-last pixels, and `b` by columns. A "line" is a row of `a` or a column of `b`.
 *
 * A work group computes TILE_ROWS by TILE_COLUMNS sums. In each turn of its main loop it copies
 * TURN_CHUNKS chunks of every line into one of STAGES buffers of local memory, while it multiplies
 * those that arrived earlier. Only BUFFERS buffers are allocated, which is fewer for a short sum.
 * With PERSISTS a work group takes one tile after another, and its copies run ahead into the next.
 *
 * The group's warps divide the tile into ROW_WARPS by COLUMN_WARPS parts, and each turn into
 * DEPTH_WARPS parts. DEPTH_WARPS lets a small grid split its sums without a second launch.
 *
 * A PRECISION of f16 or tf32 uses the tensor cores. With f32, the same fragments go through
 * ordinary multiply-adds. With USES_GROUPS, group_sums.cl multiplies instead.
 *
 * With HAS_MATRICES there are several GEMMs, as for the groups of a convolution. The columns of `b`
 * may be in several PARTS, each with its own buffer. They follow each other or, with IS_GATED, take
 * turns.
 *
 * The kernel also defines INTEGERS, which multiplies u8 by i8 wherever a PRECISION of f16 would
 * multiply halves, and PADS_WITH_CHUNK, which pads an image with a given chunk and not zeros. */
#include "nvidia/warp.cl"

#include "common/gemm_rows.cl"
#include "nvidia/warp_group.cl"

#if INTEGERS
typedef int sum_type;
typedef int4 fragment;
#define as_fragment as_int4
#else
typedef float sum_type;
typedef float4 fragment;
#define as_fragment as_float4
#endif

#ifdef USES_GROUPS
#include "nvidia/group_sums.cl"
#else
#define DECLARE_GROUP_SUMS()
#endif

#define ITEMS (WARP_SIZE * ROW_WARPS * COLUMN_WARPS * DEPTH_WARPS)
#define WARP_ROWS (TILE_ROWS / ROW_WARPS)
#define WARP_COLUMNS (TILE_COLUMNS / COLUMN_WARPS)
#define WARP_CHUNKS (TURN_CHUNKS / DEPTH_WARPS)
#define ROW_FRAGMENTS (WARP_ROWS / 16)
#define COLUMN_FRAGMENTS (WARP_COLUMNS / 8)

/* A work item always copies the same chunk of a turn, for lines that are LINE_STEP apart. That is a
 * power of two, and at least 8. */
#define LINE_STEP (ITEMS / TURN_CHUNKS)
#define A_COPIES (TILE_ROWS / LINE_STEP)
#define B_COPIES (TILE_COLUMNS / LINE_STEP)

/* A warp group's multiplications may still be reading the buffers of the last LAG turns. */
#define TURNS_AHEAD (STAGES - 1 - LAG)

#define STAGE_CHUNKS ((TILE_ROWS + TILE_COLUMNS) * TURN_CHUNKS)
#define PARTIAL_CHUNKS ((DEPTH_WARPS - 1) * TILE_ROWS * TILE_COLUMNS / 4)
#define LOCAL_CHUNKS                                                                               \
    (BUFFERS * STAGE_CHUNKS > PARTIAL_CHUNKS ? BUFFERS * STAGE_CHUNKS : PARTIAL_CHUNKS)

typedef fragment fragments[ROW_FRAGMENTS][COLUMN_FRAGMENTS];

/* Returns a chunk's place in a buffer. The exclusive or is a swizzle, which puts the same chunk of
 * eight lines into eight different banks. */
INLINE int place_of(int line, int position)
{
    return line * TURN_CHUNKS + (position ^ (TURN_CHUNKS == 4 ? line / 2 % 4 : line % 8));
}

/* These two return the g and the q of warp.cl. Without tensor cores any assignment works, and local
 * memory serves a warp twice as fast when lanes 1 apart share their rows and lanes 2 apart their
 * columns. */
INLINE int own_row(uint lane)
{
    return PRECISION == TENON_PRECISION_F32 ? (lane >> 1 & 1) | (lane >> 2 & 6) : lane / 4;
}

INLINE int own_pair(uint lane)
{
    return PRECISION == TENON_PRECISION_F32 ? (lane & 1) | (lane >> 1 & 2) : lane % 4;
}

/* Returns the column that a line of `b` holds. Fragments give a lane two columns in every eight, so
 * the lines are shuffled to make those columns neighbors in the output. The lane then stores whole
 * chunks. The shuffle only moves bits, so the columns of two numbers that share none add up. */
INLINE int column_of_line(uint line)
{
    const uint span = RUN == 16 ? 64 : 32;
    const uint own = line % span / 8 * 2 + line % 2;
    return line / span * span + own / RUN * 4 * RUN + line % 8 / 2 * RUN + own % RUN;
}

/* ---- Copying ---- */

/* Offsets count chunks. Rows and columns past the end are filled with zeros: if they repeated the
 * last, all the work groups would queue for that one line of the cache. */
typedef struct sources {
    global const chunk *a;
    global const chunk *padding;
    image_place rows[A_COPIES];
    global const chunk *b_parts[B_COPIES];
    int b_lines[B_COPIES];
    int2 remaining; /* So many rows and columns exist, from the work item's first on. */
} sources;

/* Picks the buffer of the part that has a column, and makes `*column` count within that part. */
INLINE global const char *find_part(const warp_gemm_parameters *p, global const char *const *parts,
                                    int *column)
{
    global const char *found = parts[0];
#if IS_GATED
    found = *column % 2 == 0 ? found : parts[1];
    *column /= 2;
#elif PARTS > 1
    const int whole = *column;
    UNROLL
    for (int part = 1; part < PARTS; part++) {
        found = whole >= p->part_starts[part] ? parts[part] : found;
        *column = whole >= p->part_starts[part] ? whole - p->part_starts[part] : *column;
    }
#endif
    return found;
}

INLINE void find_sources(const warp_gemm_parameters *p, global const char *const *b, int matrix,
                         int2 first, sources *from)
{
    const uint line = (uint)get_local_id(0) / TURN_CHUNKS;
    first += (int2)(line, column_of_line(line));
    from->remaining = (int2)(p->rows, p->columns) - first;
    UNROLL
    for (int i = 0; i < A_COPIES; i++) {
        from->rows[i] = place_of_row(p, min(first.x + i * LINE_STEP, p->rows - 1));
    }
    UNROLL
    for (int i = 0; i < B_COPIES; i++) {
        int column = min(first.y + column_of_line(i * LINE_STEP), p->columns - 1);
        from->b_parts[i] = (global const chunk *)find_part(p, b, &column);
        from->b_lines[i] = matrix * p->matrix_strides[GEMM_B] + column * p->chunks;
    }
}

/* The address of an absent chunk is never read, and may be anything. With HAS_SHORT_TAPS, the
 * pixels come through the compute unit's own cache, which is slower but reads each sector once. */
INLINE void copy_turn(const warp_gemm_parameters *p, const sources *from, int turn,
                      local chunk *stage)
{
    const uint position = (uint)get_local_id(0) % TURN_CHUNKS;
    local chunk *own = stage + place_of((uint)get_local_id(0) / TURN_CHUNKS, position);
    const int k = turn * TURN_CHUNKS + position;
    const bool exists = k < p->chunks;
    const image_place tap = place_of_chunk(p, exists || !WINDOWED ? k : 0);
    UNROLL
    for (int i = 0; i < A_COPIES; i++) {
        const bool is_inside = is_in_image(p, from->rows[i], tap);
        const bool has_row = WINDOWED || i * LINE_STEP < from->remaining.x;
        copy_chunk(own + i * ITEMS,
                   PADS_WITH_CHUNK && !is_inside ? from->padding
                                                 : from->a + (from->rows[i].at + tap.at),
                   exists & has_row & (is_inside | PADS_WITH_CHUNK), HAS_SHORT_TAPS);
    }
    UNROLL
    for (int i = 0; i < B_COPIES; i++) {
        copy_chunk(own + (A_COPIES + i) * ITEMS, from->b_parts[i] + (from->b_lines[i] + k),
                   exists & column_of_line(i * LINE_STEP) < from->remaining.y, false);
    }
}

/* ---- Multiplying ---- */

/* This says where a warp's part of a stage begins. */
typedef struct warp_part {
    uint row;
    uint column;
    uint position;
} warp_part;

INLINE uint4 load_factors(local chunk *exchange, local const chunk *row)
{
    const uint4 words = load_matrices(exchange, row);
    if (PRECISION == TENON_PRECISION_F16) {
        return words;
    }
    return (uint4)(round_to_tf32(words.x), round_to_tf32(words.y), round_to_tf32(words.z),
                   round_to_tf32(words.w));
}

#if INTEGERS
#define multiply_fragments multiply_bytes
#elif PRECISION == TENON_PRECISION_F16
#define multiply_fragments multiply_f16
#else
#define multiply_fragments multiply_tf32
#endif

/* Multiplies two chunks of each line on the tensor cores. */
INLINE void multiply_on_tensor_cores(local chunk *exchange, local const chunk *stage,
                                     warp_part part, int step, fragments sums)
{
    const uint lane = (uint)get_local_id(0) % WARP_SIZE;
    const uint position = part.position + 2 * step;
    local const chunk *a = stage + place_of(part.row + lane % 16, position + lane / 16);
    local const chunk *b = stage + place_of(TILE_ROWS + part.column + lane % 8 + lane / 16 * 8,
                                            position + lane / 8 % 2);
    uint4 rows[ROW_FRAGMENTS];
    uint4 columns[COLUMN_FRAGMENTS / 2];
    UNROLL
    for (int i = 0; i < ROW_FRAGMENTS; i++) {
        rows[i] = load_factors(exchange, a + i * 16 * TURN_CHUNKS);
    }
    UNROLL
    for (int j = 0; j < COLUMN_FRAGMENTS / 2; j++) {
        columns[j] = load_factors(exchange, b + j * 16 * TURN_CHUNKS);
    }
    UNROLL
    for (int j = 0; j < COLUMN_FRAGMENTS; j++) {
        const uint2 column = j % 2 == 0 ? columns[j / 2].xy : columns[j / 2].zw;
        UNROLL
        for (int i = 0; i < ROW_FRAGMENTS; i++) {
            sums[i][j] = multiply_fragments(exchange, rows[i], column, sums[i][j]);
        }
    }
}

#if PRECISION == TENON_PRECISION_F32
#define ADD_PRODUCTS(k)                                                                            \
    UNROLL                                                                                         \
    for (int i = 0; i < ROW_FRAGMENTS; i++) {                                                      \
        sums[i][j] = fma((float4)(rows[i][0].k, rows[i][0].k, rows[i][1].k, rows[i][1].k),         \
                         (float4)(even.k, odd.k, even.k, odd.k), sums[i][j]);                      \
    }

/* Multiplies one chunk of each line with ordinary multiply-adds. */
INLINE void multiply_by_lanes(local const chunk *stage, warp_part part, int step, fragments sums)
{
    const uint lane = (uint)get_local_id(0) % WARP_SIZE;
    const uint position = part.position + step;
    const uint column = TILE_ROWS + part.column + 2 * own_pair(lane);
    local const chunk *a = stage + place_of(part.row + own_row(lane), position);
    local const chunk *even_b = stage + place_of(column, position);
    local const chunk *odd_b = stage + place_of(column + 1, position);
    float4 rows[ROW_FRAGMENTS][2];
    UNROLL
    for (int i = 0; i < 2 * ROW_FRAGMENTS; i++) {
        rows[i / 2][i % 2] = as_float4(a[i * 8 * TURN_CHUNKS]);
    }
    UNROLL
    for (int j = 0; j < COLUMN_FRAGMENTS; j++) {
        const float4 even = as_float4(even_b[j * 8 * TURN_CHUNKS]);
        const float4 odd = as_float4(odd_b[j * 8 * TURN_CHUNKS]);
        ADD_PRODUCTS(x)
        ADD_PRODUCTS(y)
        ADD_PRODUCTS(z)
        ADD_PRODUCTS(w)
    }
}
#endif

INLINE void multiply_turn(local chunk *exchange, local const chunk *memory, uint stage,
                          warp_part part, fragments sums)
{
#ifdef USES_GROUPS
    multiply_in_group(memory, stage + part.row / 64 * 64 * TURN_CHUNKS,
                      stage + (TILE_ROWS + part.column) * TURN_CHUNKS);
    AWAIT_GROUP(LAG);
#elif PRECISION != TENON_PRECISION_F32
    UNROLL
    for (int step = 0; step < WARP_CHUNKS / 2; step++) {
        multiply_on_tensor_cores(exchange, memory + stage, part, step, sums);
    }
#else
    _Pragma("unroll 2")
    for (int step = 0; step < WARP_CHUNKS; step++) {
        multiply_by_lanes(memory + stage, part, step, sums);
    }
#endif
}

/* A stage is known by its first chunk in local memory. */
INLINE uint next_stage(uint stage)
{
    return stage == (BUFFERS - 1) * STAGE_CHUNKS ? 0 : stage + STAGE_CHUNKS;
}

/* Adds the partial sums of all DEPTH_WARPS into the first warps. The order is fixed, so results
 * repeat. */
INLINE void add_up_depths(local chunk *memory, fragments sums)
{
    const uint items = ITEMS / DEPTH_WARPS;
    const uint depth = (uint)get_local_id(0) / items;
    const int count = ROW_FRAGMENTS * COLUMN_FRAGMENTS;
    local chunk *own = memory + (uint)get_local_id(0) % items;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (depth > 0) {
        UNROLL
        for (int n = 0; n < count; n++) {
            own[((depth - 1) * count + n) * items] =
                as_uint4(sums[n / COLUMN_FRAGMENTS][n % COLUMN_FRAGMENTS]);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (depth == 0) {
        UNROLL
        for (int n = 0; n < (DEPTH_WARPS - 1) * count; n++) {
            sums[n % count / COLUMN_FRAGMENTS][n % COLUMN_FRAGMENTS] += as_fragment(own[n * items]);
        }
    }
}

/* ---- The main loop ---- */

/* A tile is a work group's part of the output. */
typedef struct tile {
    int2 first; /* This is the tile's first row and column. */
    int matrix;
} tile;

INLINE tile find_tile(const warp_gemm_parameters *p, int index)
{
    const int inner_row = take_digit(&index, p->inner_row_tiles);
    const int column = take_digit(&index, p->column_tiles);
    const int matrix = HAS_MATRICES ? take_digit(&index, p->matrices) : 0;
    return (tile){(int2)((inner_row + index) * TILE_ROWS, column * TILE_COLUMNS), matrix};
}

INLINE warp_part part_of(uint warp)
{
    return (warp_part){warp % ROW_WARPS * WARP_ROWS, warp / ROW_WARPS % COLUMN_WARPS * WARP_COLUMNS,
                       DEPTH_WARPS > 1 ? warp / (ROW_WARPS * COLUMN_WARPS) * WARP_CHUNKS : 0};
}

INLINE warp_part own_part(void)
{
    return part_of((uint)get_local_id(0) / WARP_SIZE);
}

/* The host makes an idle launch to learn whether the device has the local memory. */
INLINE bool is_idle(const warp_gemm_parameters *p)
{
    return p->rows == 0;
}

INLINE int count_turns(const warp_gemm_parameters *p)
{
    return (p->chunks + TURN_CHUNKS - 1) / TURN_CHUNKS;
}

typedef struct pipeline {
    global const char *a;
    global const char *const *b;
    local chunk *memory; /* The memory has LOCAL_CHUNKS. */
    warp_part part;
    uint full_stage; /* This stage is multiplied next. */
    uint free_stage;
    int tile; /* This tile's turn is copied next, from these sources. */
    int turn;
    sources from;
} pipeline;

INLINE void move_to_tile(const warp_gemm_parameters *p, pipeline *line, int index)
{
    const tile next = find_tile(p, index);
    line->tile = index;
    line->turn = 0;
    line->from.a = (global const chunk *)line->a + next.matrix * p->matrix_strides[GEMM_A];
    find_sources(p, line->b, next.matrix, next.first, &line->from);
}

/* Begins a batch of copies, which is empty once the work group's last turn is under way. */
INLINE void copy_next_turn(const warp_gemm_parameters *p, pipeline *line, bool has_buffer)
{
    const int next_tile = line->tile + (int)get_num_groups(0);
    if (PERSISTS && line->turn == count_turns(p) && next_tile < p->tiles) {
        move_to_tile(p, line, next_tile);
    }
    if (has_buffer && line->turn < count_turns(p)) {
        copy_turn(p, &line->from, line->turn, line->memory + line->free_stage);
    }
    END_COPIES();
    line->turn++;
    line->free_stage = next_stage(line->free_stage);
}

/* Begins to copy the first turns of the work group's first tile. */
INLINE void fill_pipeline(const warp_gemm_parameters *p, global const char *a,
                          global const char *const *b, global const char *padding,
                          local chunk *memory, pipeline *line)
{
    *line = (pipeline){a, b, memory, own_part(), .from.padding = (global const chunk *)padding};
#ifdef USES_GROUPS
    line->part = part_of(own_warp());
#endif
    move_to_tile(p, line, GROUP_INDEX);
    _Pragma("unroll 1")
    for (int turn = 0; turn < TURNS_AHEAD; turn++) {
        copy_next_turn(p, line, true);
    }
}

/* The last work groups take the start of each range, since in a long launch the cache may not keep
 * what the early ones fetch. */
INLINE void prefetch_later_weights(const gpu_prefetch *prefetch, global const char *b)
{
    const int items = get_global_size(0);
    const int own = items - 1 - (int)(get_global_id(0) - get_global_offset(0));
    UNROLL
    for (int index = 0; index < PREFETCH_RANGES; index++) {
        const gpu_line_range range = prefetch->ranges[index];
        _Pragma("unroll 1")
        for (int at = range.first + own; at < range.end; at += items) {
            prefetch_if(true, b + (long)at * PREFETCH_LINE_BYTES);
        }
    }
}

/* Multiplies the next tile. Only the warps whose part has the position 0 get whole sums. A turn
 * issues its copies first, since a warp cannot go on until the tensor cores take its last step.
 * The prefetch comes last, so that it does not delay the tile's own loads. */
INLINE void multiply_tile(const warp_gemm_parameters *p, pipeline *line, local chunk *exchange,
                          fragments sums)
{
    UNROLL
    for (int n = 0; n < ROW_FRAGMENTS * COLUMN_FRAGMENTS; n++) {
        sums[n / COLUMN_FRAGMENTS][n % COLUMN_FRAGMENTS] = 0;
    }
#ifdef USES_GROUPS
    clear_group_sums();
#endif
    int turn = 0;
    _Pragma("unroll 1")
    do {
        AWAIT_COPIES(TURNS_AHEAD - 1);
        FENCE_COPIES_FOR_GROUP();
        barrier(CLK_LOCAL_MEM_FENCE);
        copy_next_turn(p, line, BUFFERS > TURNS_AHEAD);
        multiply_turn(exchange, line->memory, line->full_stage, line->part, sums);
        line->full_stage = next_stage(line->full_stage);
    } while (++turn < count_turns(p));
#ifdef USES_GROUPS
    read_group_sums(sums[0]);
#endif
    if (DEPTH_WARPS > 1) {
        add_up_depths(line->memory, sums);
    }
    prefetch_later_weights(&p->prefetch, line->b[0]);
}

/* Returns the row and the column of the lane's first sum. */
INLINE int2 first_own_sum(const tile *own)
{
    const uint lane = (uint)get_local_id(0) % WARP_SIZE;
    const warp_part part = own_part();
    return own->first + (int2)(part.row + own_row(lane), part.column + own_pair(lane) * RUN);
}

/* A lane has runs of RUN neighboring columns, in rows that are eight apart. */
#define OWN_ROWS (2 * ROW_FRAGMENTS)
#define OWN_COLUMNS (2 * COLUMN_FRAGMENTS)
#define OWN_RUNS (OWN_ROWS * OWN_COLUMNS / RUN)

/* `first` is the row and column of the lane's first sum. */
INLINE int2 start_of_run(int2 first, int run)
{
    return first + (int2)(run % OWN_ROWS * 8, run / OWN_ROWS * 4 * RUN);
}

INLINE sum_type own_sum(const fragments sums, int run, int n)
{
    const int row = run % OWN_ROWS;
    const int column = run / OWN_ROWS * RUN + n;
    const fragment four = sums[row / 2][column / 2];
    const fragment pairs = row % 2 == 0 ? four : four.zwxy;
    return column % 2 == 0 ? pairs.x : pairs.y;
}
