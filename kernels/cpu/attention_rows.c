/* Attention of one query, as in a decoder's step. Each head of the group is a row, and vectors lie
 * along the width of a key or a value.
 *
 * Memory bounds this method, and an Intel core gets most when many pages are read side by side, as
 * read_ahead.h explains. The order of the keys does not matter. So they are cut into LANES runs,
 * and a tile is the next key of each run. All the heads use a tile while it is in cache. */
#include "kernels/cpu/attention_task.h"
#include "kernels/cpu/read_ahead.h"

#define BLOCK CPU_ATTENTION_KEYS
#define TILE_HEADS 4
#define TILES_AHEAD 2

typedef struct row_task {
    const attention_group *group;
    int64_t query;
    int64_t heads;
    int64_t key_width; /* Both widths are rounded up to whole vectors. */
    int64_t value_width;
    int64_t partial_floats;
    float *queries; /* The queries are [heads, key_width], and are scaled. */
    float *scores;  /* The scores are [heads, BLOCK]. */
    float *partials;
} row_task;

/* Lane L of tile T is the key first + L * lane_step + T * tile_step. */
typedef struct key_block {
    int64_t first;
    int64_t count;
    int64_t lane_step;
    int64_t tile_step;
} key_block;

/* These are the rows of a block's keys or values. The strides count bytes. */
typedef struct block_rows {
    const char *start;
    int64_t lane_stride;
    int64_t tile_stride;
    int64_t row_bytes;
    int64_t count;
    tenon_element_type type;
} block_rows;

#if LANES == 16
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30
#define ODD_LANES 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31
#elif LANES == 8
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14
#define ODD_LANES 1, 3, 5, 7, 9, 11, 13, 15
#else
#define EVEN_LANES 0, 2, 4, 6
#define ODD_LANES 1, 3, 5, 7
#endif

/* Returns the sums of neighboring lanes: first those of `left`, and then those of `right`. */
INLINE vector add_neighbors(vector left, vector right)
{
    return __builtin_shufflevector(left, right, EVEN_LANES) +
           __builtin_shufflevector(left, right, ODD_LANES);
}

/* Lane N of the result is the sum of vector N. */
INLINE vector sum_each(vector sums[LANES])
{
#pragma GCC unroll 4
    for (int count = LANES / 2; count > 0; count /= 2) {
#pragma GCC unroll 8
        for (int index = 0; index < count; index++) {
            sums[index] = add_neighbors(sums[2 * index], sums[2 * index + 1]);
        }
    }
    return sums[0];
}

/* Rows that are not whole vectors are copied. Their block's keys must be consecutive. */
static block_rows find_rows(const row_task *task, size_t operand, key_block block)
{
    const attention_group *group = task->group;
    const char *start = cache_row(group, operand, block.first);
    int64_t stride = group->job->common.strides[operand][2] * cache_element_bytes(group);
    tenon_element_type type = group->job->cache_type;
    if (cache_width(group, operand) % LANES != 0) {
        const cache_block copy =
            read_cache(group, operand, (key_range){block.first, block.first + block.count});
        start = (const char *)copy.start;
        stride = copy.stride * (int64_t)sizeof(float);
        type = TENON_F32;
    }
    return (block_rows){start,
                        block.lane_step * stride,
                        block.tile_step * stride,
                        cache_width(group, operand) * cache_element_bytes(group),
                        block.count,
                        type};
}

/* Each pass over a tile prefetches some lanes of a later tile, so that memory never idles. */
INLINE void fetch_lanes(const block_rows *tile, int64_t first, int64_t count)
{
    const char *row = tile->start + TILES_AHEAD * tile->tile_stride + first * tile->lane_stride;
    for (int64_t lane = first; lane < cpu_min(first + count, LANES); lane++) {
        for (int64_t offset = 0; offset < tile->row_bytes; offset += AHEAD_LINE_BYTES) {
            __builtin_prefetch(row + offset);
        }
        row += tile->lane_stride;
    }
}

/* Returns the scores of a tile's first `count` keys. The remaining lanes repeat the last. */
INLINE vector score_tile(const float *query, int64_t width, block_rows tile, int64_t count,
                         tenon_element_type type)
{
    vector sums[LANES];
#pragma GCC unroll 16
    for (int lane = 0; lane < LANES; lane++) {
        sums[lane] = splat(0);
    }
    for (int64_t index = 0; index < width; index += LANES) {
        const vector part = load(query + index);
        const char *row = tile.start + index * float_bytes(type);
#pragma GCC unroll 16
        for (int lane = 0; lane < LANES; lane++) {
            KEEP_IN_REGISTER(row);
            sums[lane] += part * load_floats(row, type, 0);
            row += lane + 1 < count ? tile.lane_stride : 0;
        }
    }
    return sum_each(sums);
}

INLINE void score_block(const row_task *task, block_rows keys, tenon_element_type type)
{
    const int64_t width = task->key_width;
    const int64_t lanes = cpu_divide_up(LANES, task->heads);
    for (int64_t key = 0; key < keys.count; key += LANES, keys.start += keys.tile_stride) {
        for (int64_t head = 0; head < task->heads; head++) {
            const float *query = task->queries + head * width;
            float *scores = task->scores + head * BLOCK + key;
            fetch_lanes(&keys, head * lanes, lanes);
            store(scores, keys.count - key < LANES
                              ? score_tile(query, width, keys, keys.count - key, type)
                              : score_tile(query, width, keys, LANES, type));
        }
    }
}

static void add_mask(const row_task *task, int64_t head, key_block block)
{
    const int64_t stride = task->group->job->common.strides[CPU_ATTENTION_MASK][3];
    const float *mask = row_of(task->group, CPU_ATTENTION_MASK, head, task->query);
    float *scores = task->scores + head * BLOCK;
    for (int64_t key = block.first, done = 0; done < block.count; key += block.tile_step) {
        const int64_t lanes = cpu_min(block.count - done, LANES);
        for (int64_t lane = 0; lane < lanes; lane++, done++) {
            scores[done] += mask[(key + lane * block.lane_step) * stride];
        }
    }
}

/* Turns one head's scores into weights, and brings its partial to their scale. */
static void weigh_head(const row_task *task, int64_t head, int64_t count)
{
    float *scores = task->scores + head * BLOCK;
    float *partial = task->partials + head * task->partial_floats;
    const vector previous = load(largest_of(partial, task->partial_floats));
    vector largest = previous;
    for (int64_t key = 0; key < count; key += LANES) {
        largest = at_least(largest, load_next(scores + key, count - key, -INFINITY));
    }
    largest = across_lanes(largest, at_least);
    const vector offset = score_offset(largest);
    const vector decay = weight_of(previous - offset);
    vector totals = splat(0);
    for (int64_t key = 0; key < count; key += LANES) {
        const vector weights = weight_of(load_next(scores + key, count - key, -INFINITY) - offset);
        store(scores + key, weights);
        totals += weights;
    }
    scale_row(partial, partial, task->value_width, decay[0]);
    store(largest_of(partial, task->partial_floats), largest);
    store(totals_of(partial, task->partial_floats),
          load(totals_of(partial, task->partial_floats)) * decay + totals);
}

#define FOR_EACH_SUM(head, part)                                                                   \
    _Pragma("GCC unroll 4") for (int(head) = 0; (head) < heads; (head)++)                          \
        _Pragma("GCC unroll 4") for (int(part) = 0; (part) < vectors; (part)++)

/* A pass adds one tile's weighted values to some heads' sums, in some vectors of columns. */
typedef struct value_pass {
    int64_t key; /* The tile begins with this key of the block. */
    int64_t head;
    int64_t column;
} value_pass;

INLINE void add_sums(const row_task *task, const block_rows *tile, tenon_element_type type,
                     value_pass pass, int heads, int vectors)
{
    const float *weights = task->scores + pass.head * BLOCK + pass.key;
    float *partials = task->partials + pass.head * task->partial_floats + pass.column;
    const char *row = tile->start + pass.column * float_bytes(type);
    const int64_t count = cpu_min(tile->count - pass.key, LANES);
    vector sums[TILE_HEADS][MOST_VECTORS];
    FOR_EACH_SUM (head, part) {
        sums[head][part] = load(partials + head * task->partial_floats + part * LANES);
    }
#pragma GCC unroll 2
    for (int64_t lane = 0; lane < count; lane++, row += tile->lane_stride) {
        FOR_EACH_SUM (head, part) {
            sums[head][part] += weights[head * BLOCK + lane] * load_floats(row, type, part * LANES);
        }
    }
    FOR_EACH_SUM (head, part) {
        store(partials + head * task->partial_floats + part * LANES, sums[head][part]);
    }
}

INLINE void add_pass(const row_task *task, const block_rows *tile, tenon_element_type type,
                     value_pass pass, int vectors)
{
    switch (task->heads - pass.head) {
    case 1:
        add_sums(task, tile, type, pass, 1, vectors);
        break;
    case 2:
        add_sums(task, tile, type, pass, 2, vectors);
        break;
    case 3:
        add_sums(task, tile, type, pass, 3, vectors);
        break;
    default:
        add_sums(task, tile, type, pass, TILE_HEADS, vectors);
    }
}

INLINE void add_values(const row_task *task, block_rows values, tenon_element_type type)
{
    const int64_t width = task->value_width;
    const int64_t passes = cpu_divide_up(task->heads, TILE_HEADS) *
                           (width / WIDEST_PANEL + width % WIDEST_PANEL / LANES);
    const int64_t lanes = cpu_divide_up(LANES, passes);
    for (int64_t key = 0; key < values.count; key += LANES, values.start += values.tile_stride) {
        int64_t fetched = 0;
        for (value_pass pass = {key}; pass.column < width;) {
            const bool is_wide = pass.column + WIDEST_PANEL <= width;
            for (pass.head = 0; pass.head < task->heads; pass.head += TILE_HEADS) {
                fetch_lanes(&values, fetched, lanes);
                fetched += lanes;
                if (is_wide) {
                    add_pass(task, &values, type, pass, MOST_VECTORS);
                } else {
                    add_pass(task, &values, type, pass, 1);
                }
            }
            pass.column += is_wide ? WIDEST_PANEL : LANES;
        }
    }
}

/* Each type has functions of its own, whose loads are known. */
typedef void block_function(const row_task *task, block_rows rows);

#define DEFINE_FOR_TYPE(type)                                                                      \
    static void score_##type(const row_task *task, block_rows keys)                                \
    {                                                                                              \
        score_block(task, keys, type);                                                             \
    }                                                                                              \
    static void add_##type(const row_task *task, block_rows values)                                \
    {                                                                                              \
        add_values(task, values, type);                                                            \
    }

DEFINE_FOR_TYPE(TENON_F32)
DEFINE_FOR_TYPE(TENON_F16)
DEFINE_FOR_TYPE(TENON_BF16)

static const struct {
    block_function *score;
    block_function *add;
} typed[] = {[TENON_F32] = {score_TENON_F32, add_TENON_F32},
             [TENON_F16] = {score_TENON_F16, add_TENON_F16},
             [TENON_BF16] = {score_TENON_BF16, add_TENON_BF16}};

static void attend_block(const row_task *task, key_block block)
{
    const block_rows keys = find_rows(task, CPU_ATTENTION_KEY, block);
    typed[keys.type].score(task, keys);
    for (int64_t head = 0; head < task->heads; head++) {
        if (task->group->operands[CPU_ATTENTION_MASK] != NULL) {
            add_mask(task, head, block);
        }
        weigh_head(task, head, block.count);
    }
    const block_rows values = find_rows(task, CPU_ATTENTION_VALUE, block);
    typed[values.type].add(task, values);
}

/* A run's length is odd, or the rows of a tile would compete for a few sets of the cache. The keys
 * that are left over are read in order. */
static void attend_keys(const row_task *task, key_range keys)
{
    const cpu_attention_job *job = &task->group->job->common;
    const bool is_ragged = job->key_width % LANES != 0 || job->value_width % LANES != 0;
    const int64_t most = is_ragged ? 0 : (keys.end - keys.first) / LANES;
    const int64_t run = most % 2 == 0 ? cpu_max(most - 1, 0) : most;
    for (int64_t tile = 0; tile < run; tile += BLOCK / LANES) {
        const int64_t count = cpu_min((run - tile) * LANES, BLOCK);
        attend_block(task, (key_block){keys.first + tile, count, run, 1});
    }
    for (int64_t first = keys.first + run * LANES; first < keys.end; first += BLOCK) {
        attend_block(task, (key_block){first, cpu_min(keys.end - first, BLOCK), 1, LANES});
    }
}

void attend_rows(const attention_group *group, int64_t query, key_range keys, float *partials)
{
    const cpu_attention_job *job = &group->job->common;
    const row_task task = {.group = group,
                           .query = query,
                           .heads = group->job->group,
                           .key_width = whole_vectors(job->key_width),
                           .value_width = whole_vectors(job->value_width),
                           .partial_floats = cpu_partial_floats(group->job),
                           .queries = group->scratch + group->parts.queries,
                           .scores = group->scratch + group->parts.scores,
                           .partials = partials};
    memset(partials, 0, (size_t)(task.heads * task.partial_floats) * sizeof *partials);
    for (int64_t head = 0; head < task.heads; head++) {
        scale_row(task.queries + head * task.key_width,
                  row_of(group, CPU_ATTENTION_QUERY, head, query), job->key_width, job->scale);
        store(largest_of(partials + head * task.partial_floats, task.partial_floats),
              splat(-INFINITY));
    }
    attend_keys(&task, keys);
}

void merge_partials(const attention_group *group, int64_t head, int64_t query, float *partials,
                    int64_t splits)
{
    const int64_t floats = cpu_partial_floats(group->job);
    const int64_t stride = group->job->group * floats;
    float *merged = partials + head * floats;
    vector largest = splat(-INFINITY);
    for (int64_t split = 0; split < splits; split++) {
        largest = at_least(largest, load(largest_of(merged + split * stride, floats)));
    }
    vector totals = splat(0);
    for (int64_t split = 0; split < splits; split++) {
        float *partial = merged + split * stride;
        const vector decay = weight_of(load(largest_of(partial, floats)) - score_offset(largest));
        totals += load(totals_of(partial, floats)) * decay;
        for (int64_t index = 0; index < group->job->common.value_width; index += LANES) {
            const vector earlier = split > 0 ? load(merged + index) : splat(0);
            store(merged + index, earlier + load(partial + index) * decay);
        }
    }
    write_result(group, row_of(group, CPU_ATTENTION_OUTPUT, head, query), merged,
                 across_lanes(totals, add)[0]);
}
