/* Attention for one query, which reads the keys and values where they lie, and takes time by their
 * run-time length.
 *
 * A work group serves HEADS heads that share their keys. A team of TEAM work items spans the WIDTH
 * of a head, an octet each, and takes TURN keys at once, with an online softmax of its own. All
 * teams' keys make a tile. The tiles are dealt in turn to `splits` work groups, and those that get
 * none do nothing. The teams' results are merged in local memory, and the splits' in `partials`,
 * both in a fixed order. With MERGES_SPLITS, the split that finishes last does that. Otherwise the
 * kernel merge_splits follows, since OpenCL orders no memory between work groups.
 *
 * With APPENDS, the newest key and value are not in the cache yet. Each work group makes its own
 * copy of them, and one writes them there. The query and that key may need an RMS normalization and
 * a rotation first. */
#include "attention_parameters.h"

#include "common/team.cl"

#include "common/octets.cl"
#include "common/rotation.cl"
#include "common/softmax_state.cl"

#define TEAMS (GROUP_SIZE / TEAM)
#define TILE (TEAMS * TURN)

/* The staged vectors are the queries, then the newest key and value. */
#define NEW_KEY HEADS
#define NEW_VALUE (HEADS + 1)
#define VECTORS (HEADS + 2 * APPENDS)

/* A record is a head's sums over some keys, followed by its largest score and its total weight. */
#define RECORD (WIDTH + DECODE_RECORD_EXTRA)
#define RECORD_QUADS (TEAMS * HEADS * RECORD / 4)
#define SCRATCH_QUADS (TURN * HEADS * GROUP_SIZE / 4)
#define MERGED_AT_ONCE 8

#if HAS_PTX
#define FENCE() asm volatile("fence.acq_rel.gpu;" ::: "memory")
#define PUBLISH(place, value) (*(volatile global float *)(place) = (value))
#define PUBLISHED(place) (*(volatile global const float *)(place))
#elif MERGES_SPLITS
#define FENCE() mem_fence(CLK_GLOBAL_MEM_FENCE)
#define PUBLISH(place, value) atomic_xchg((global int *)(place), as_int(value))
#define PUBLISHED(place) as_float(atomic_or((global int *)(place), 0))
#else
#define PUBLISH(place, value) (*(place) = (value))
#define PUBLISHED(place) (*(place))
#endif

/* A share is what one work group has to do. */
typedef struct share {
    int batch;
    int key_head;
    int first_head;
    int heads;   /* This is under HEADS for the last of a group's heads. */
    int part;    /* This numbers the work groups that share a head of keys, within a split. */
    int cluster; /* This numbers the sets of work groups that differ only in their split. */
    int split;
    int splits; /* This counts the splits that have keys, and is at least 1. */
    int2 keys;
} share;

INLINE share share_of(const decode_parameters *p, global const char *lengths)
{
    share own = {.split = GROUP_INDEX};
    own.cluster = take_digit(&own.split, p->clusters);
    own.batch = own.cluster;
    own.part = take_digit(&own.batch, p->parts);
    const int group_heads = p->attention.group_heads.value;
    own.key_head = take_digit(&own.batch, p->key_heads);
    own.first_head = own.key_head * group_heads + own.part * HEADS;
    own.heads = min(HEADS, group_heads - own.part * HEADS);
    own.keys = visible_keys(&p->attention, length_of(&p->attention, lengths, own.batch), 0);
    const int tiles = (uint)(own.keys.y - own.keys.x + TILE - 1) / TILE;
    own.splits = clamp(tiles, 1, p->splits.value);
    return own;
}

/* Returns where one of the share's heads starts. Those past its last repeat that one. */
INLINE int own_head(const decode_parameters *p, share own, int operand, int head)
{
    const int clamped = own.first_head + min(head, own.heads - 1);
    return head_offset(&p->attention, operand, own.batch, clamped);
}

/* ---- Merging. A state is one column's sum, the largest score and the total weight. ---- */

#define EMPTY_STATE (float3)(0, -INFINITY, 0)

INLINE float3 merge_states(float3 state, const float3 others[MERGED_AT_ONCE])
{
    float largest = state.y;
    UNROLL
    for (int i = 0; i < MERGED_AT_ONCE; i++) {
        largest = fmax(largest, others[i].y);
    }
    float2 sums = state.xz * weight_of(state.y, largest);
    UNROLL
    for (int i = 0; i < MERGED_AT_ONCE; i++) {
        sums += others[i].xz * weight_of(others[i].y, largest);
    }
    return (float3)(sums.x, largest, sums.y);
}

INLINE float3 merge_teams(local const float *records, int head, int column)
{
    float3 state = EMPTY_STATE;
    UNROLL
    for (int first = 0; first < TEAMS; first += MERGED_AT_ONCE) {
        float3 others[MERGED_AT_ONCE];
        UNROLL
        for (int i = 0; i < MERGED_AT_ONCE; i++) {
            local const float *record = records + ((first + i) * HEADS + head) * RECORD;
            others[i] = first + i < TEAMS ? (float3)(record[column], vload2(0, record + WIDTH))
                                          : EMPTY_STATE;
        }
        state = merge_states(state, others);
    }
    return state;
}

INLINE global float *record_of(const decode_parameters *p, global char *partials, share own,
                               int split, int head)
{
    return (global float *)partials +
           ((own.cluster * p->splits.value + split) * HEADS + head) * RECORD;
}

INLINE void store_result(const attention_parameters *p, global char *output, share own, int head,
                         int column, float3 state)
{
    const int at = head_offset(p, ATTENTION_OUTPUT, own.batch, own.first_head + head) +
                   column * p->strides[ATTENTION_OUTPUT][3];
    store_real(ATTENTION_OUTPUT, output, at, final_value(p, state.x, state.z));
}

INLINE void finish_splits(const decode_parameters *p, global char *output, global char *partials,
                          share own)
{
    for (uint index = get_local_id(0); index < own.heads * WIDTH; index += GROUP_SIZE) {
        float3 state = EMPTY_STATE;
        for (int first = 0; first < own.splits; first += 2 * MERGED_AT_ONCE) {
            float3 others[2 * MERGED_AT_ONCE];
            UNROLL
            for (int i = 0; i < 2 * MERGED_AT_ONCE; i++) {
                global float *record = record_of(p, partials, own, first + i, index / WIDTH);
                others[i] = EMPTY_STATE;
                if (first + i < own.splits) {
                    others[i] = (float3)(PUBLISHED(record + index % WIDTH),
                                         PUBLISHED(record + WIDTH), PUBLISHED(record + WIDTH + 1));
                }
            }
            state = merge_states(merge_states(state, others), others + MERGED_AT_ONCE);
        }
        store_result(&p->attention, output, own, index / WIDTH, index % WIDTH, state);
    }
}

/* ---- The query, and the newest key and value ---- */

typedef struct head_source {
    global const char *data;
    int type;
    int start;
    int stride;
    global const float *scale; /* This is null unless the head is normalized. */
} head_source;

INLINE float head_element(head_source from, int column)
{
    return load_float(from.type, from.data, from.start + column * from.stride);
}

INLINE float scaled_element(head_source from, int column)
{
    return head_element(from, column) * (NORMALIZES && from.scale ? from.scale[column] : 1);
}

/* A team stages one vector. Its members take the columns in turn. The rotation is linear, so the
 * normalization's factor can come last. */
INLINE void stage_vector(const decode_parameters *p, local float *staged, local float *scratch,
                         int vector, head_source from, global const float *cosines,
                         global const float *sines)
{
    const uint member = (uint)get_local_id(0) % TEAM;
    float elements[8] = {0};
    float squares = 0;
    UNROLL
    for (int i = 0; i < 8 && vector < VECTORS; i++) {
        const int column = min((int)member + i * TEAM, WIDTH - 1);
        const float element = member + i * TEAM < WIDTH ? head_element(from, column) : 0;
        squares += element * element;
        elements[i] = scaled_element(from, column);
#if ROTATES
        const int paired = min(column, p->pairing.width - 1);
        const int distance = distance_to_partner(p->pairing, paired);
        const float rotated = rotate_element(elements[i], scaled_element(from, paired + distance),
                                             distance, cosines[paired], sines[paired]);
        elements[i] = column == paired && vector != NEW_VALUE ? rotated : elements[i];
#endif
    }
    float factor = 1;
#if NORMALIZES
    sum_over_team(scratch, &squares, 1, TEAM);
    factor = from.scale ? rsqrt(squares / WIDTH + p->epsilon) : 1;
#endif
    UNROLL
    for (int i = 0; i < 8; i++) {
        if (vector < VECTORS && member + i * TEAM < WIDTH) {
            const float element = elements[i] * factor;
            staged[vector * WIDTH + member + i * TEAM] =
                vector < HEADS ? element : narrow_float(KEY_TYPE, element);
        }
    }
}

#define FLOATS_OF(operand) ((global const float *)operands[operand])

INLINE head_source source_of(const decode_parameters *p, global char *const *operands, share own,
                             int vector)
{
#define NEW_HEAD(strides) own.batch * strides[0] + own.key_head * strides[1], strides[3]
    if (APPENDS && vector == NEW_KEY) {
        return (head_source){operands[DECODE_NEW_KEY], NEW_KEY_TYPE, NEW_HEAD(p->new_key_strides),
                             FLOATS_OF(DECODE_KEY_SCALE)};
    }
    if (APPENDS && vector == NEW_VALUE) {
        return (head_source){operands[DECODE_NEW_VALUE], NEW_VALUE_TYPE,
                             NEW_HEAD(p->new_value_strides), 0};
    }
    return (head_source){operands[ATTENTION_QUERY], QUERY_TYPE,
                         own_head(p, own, ATTENTION_QUERY, vector),
                         p->attention.strides[ATTENTION_QUERY][3], FLOATS_OF(DECODE_QUERY_SCALE)};
}

INLINE void stage_vectors(const decode_parameters *p, global char *const *operands, share own,
                          local float *staged, local float *scratch)
{
    const int table = own.batch * p->table_stride;
    UNROLL
    for (int first = 0; first < VECTORS; first += TEAMS) {
        const int vector = first + (uint)get_local_id(0) / TEAM;
        stage_vector(p, staged, scratch, vector, source_of(p, operands, own, vector),
                     FLOATS_OF(DECODE_COSINES) + table, FLOATS_OF(DECODE_SINES) + table);
    }
}

INLINE float8 staged_octet(local const float4 *staged, int vector, uint member)
{
    local const float4 *quads = staged + vector * (WIDTH / 4) + 2 * member;
    return member < WIDTH / 8 ? (float8)(quads[0], quads[1]) : 0;
}

/* ---- The keys ---- */

typedef struct cache_arrays {
    global char *keys; /* The keys and the values start at their head. */
    global char *values;
    global const float *masks[HEADS];
    int newest; /* This position is not read from memory. It is -1 without APPENDS. */
} cache_arrays;

INLINE cache_arrays cache_of(const decode_parameters *p, global char *const *operands, share own)
{
    cache_arrays cache = {
        operands[ATTENTION_KEY] + ELEMENT_BYTES(KEY_TYPE) * own_head(p, own, ATTENTION_KEY, 0),
        operands[ATTENTION_VALUE] + ELEMENT_BYTES(KEY_TYPE) * own_head(p, own, ATTENTION_VALUE, 0),
    };
    UNROLL
    for (int head = 0; head < HEADS; head++) {
        cache.masks[head] = FLOATS_OF(ATTENTION_MASK) + own_head(p, own, ATTENTION_MASK, head);
    }
    global const long *position = (global const long *)operands[DECODE_POSITION];
    cache.newest = APPENDS ? clamp(*position, 0L, p->attention.keys - 1L) : -1;
    return cache;
}

INLINE void append_newest(const attention_parameters *p, const cache_arrays *cache,
                          local const float *staged)
{
    for (int column = get_local_id(0); column < WIDTH; column += GROUP_SIZE) {
        store_float(KEY_TYPE, cache->keys, cache->newest * p->strides[ATTENTION_KEY][2] + column,
                    staged[NEW_KEY * WIDTH + column]);
        store_float(KEY_TYPE, cache->values,
                    cache->newest * p->strides[ATTENTION_VALUE][2] + column,
                    staged[NEW_VALUE * WIDTH + column]);
    }
}

typedef struct fetched_key {
    uint8 key;
    uint8 value;
    float masks[HEADS];
} fetched_key;

INLINE void fetch_keys(const attention_parameters *p, const cache_arrays *cache, int first, int end,
                       fetched_key fetched[TURN])
{
    const int column = (uint)get_local_id(0) % TEAM * 8;
    UNROLL
    for (int step = 0; step < TURN; step++) {
        const int key = first + step * TEAMS;
        fetched[step].key = 0;
        fetched[step].value = 0;
        if (key < end && key != cache->newest && column < WIDTH) {
            fetched[step].key =
                load_octet(KEY_TYPE, cache->keys, key * p->strides[ATTENTION_KEY][2] + column);
            fetched[step].value =
                load_octet(KEY_TYPE, cache->values, key * p->strides[ATTENTION_VALUE][2] + column);
        }
        UNROLL
        for (int head = 0; head < HEADS; head++) {
            fetched[step].masks[head] =
                key < end ? mask_at(p, cache->masks[head], 0, key) : -INFINITY;
        }
    }
}

typedef struct head_state {
    float8 query;
    float8 sums;
    float largest;
    float total;
} head_state;

INLINE float dot_octets(float8 a, float8 b)
{
    const float4 quad = a.lo * b.lo + a.hi * b.hi;
    return (quad.x + quad.y) + (quad.z + quad.w);
}

/* Adds a team's keys of one tile to its heads. The staged key lies `newest_distance` after the
 * first of them. */
INLINE void add_keys(const attention_parameters *p, local const float4 *staged,
                     local float *scratch, const fetched_key fetched[TURN], int newest_distance,
                     head_state heads[HEADS])
{
    const uint member = (uint)get_local_id(0) % TEAM;
    float scores[TURN * HEADS];
    float8 values[TURN];
    UNROLL
    for (int step = 0; step < TURN; step++) {
        float8 key = widen_octet(KEY_TYPE, fetched[step].key);
        values[step] = widen_octet(KEY_TYPE, fetched[step].value);
        if (APPENDS && newest_distance == step * TEAMS) {
            key = staged_octet(staged, NEW_KEY, member);
            values[step] = staged_octet(staged, NEW_VALUE, member);
        }
        UNROLL
        for (int head = 0; head < HEADS; head++) {
            scores[head * TURN + step] = dot_octets(heads[head].query, key);
        }
    }
    sum_over_team(scratch, scores, TURN * HEADS, TEAM);
    UNROLL
    for (int head = 0; head < HEADS; head++) {
        head_state *state = &heads[head];
        float *own = scores + head * TURN;
        float raised = state->largest;
        UNROLL
        for (int step = 0; step < TURN; step++) {
            own[step] = own[step] * p->scale + fetched[step].masks[head];
            raised = fmax(raised, own[step]);
        }
        const float decay = weight_of(state->largest, raised);
        state->largest = raised;
        state->total *= decay;
        state->sums *= decay;
        UNROLL
        for (int step = 0; step < TURN; step++) {
            const float weight = weight_of(own[step], raised);
            state->total += weight;
            state->sums += weight * values[step];
        }
    }
}

INLINE void write_records(local float4 *records, const head_state heads[HEADS])
{
    const uint member = (uint)get_local_id(0) % TEAM;
    UNROLL
    for (int head = 0; head < HEADS; head++) {
        local float4 *record = records + ((uint)get_local_id(0) / TEAM * HEADS + head) * RECORD / 4;
        if (member < WIDTH / 8) {
            record[2 * member] = heads[head].sums.lo;
            record[2 * member + 1] = heads[head].sums.hi;
        }
        if (member == 0) {
            record[WIDTH / 4] = (float4)(heads[head].largest, heads[head].total, 0, 0);
        }
    }
}

/* Merges the teams' records into the result, or into this split's record if there are others. */
INLINE void finish_teams(const decode_parameters *p, global char *const *operands, share own,
                         local const float *records)
{
    for (uint index = get_local_id(0); index < own.heads * WIDTH; index += GROUP_SIZE) {
        const int head = index / WIDTH;
        const int column = index % WIDTH;
        const float3 state = merge_teams(records, head, column);
        if (own.splits == 1) {
            store_result(&p->attention, operands[ATTENTION_OUTPUT], own, head, column, state);
            continue;
        }
        global float *record = record_of(p, operands[DECODE_PARTIALS], own, own.split, head);
        PUBLISH(record + column, state.x);
        if (column == 0) {
            PUBLISH(record + WIDTH, state.y);
            PUBLISH(record + WIDTH + 1, state.z);
        }
    }
}

#if MERGES_SPLITS
/* Tells whether all of a cluster's other splits have published their records, and then clears its
 * counter for the next launch. No work group ever waits for another. */
INLINE bool is_last_split(global int *counter, local int *ticket, share own)
{
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        *ticket = -1;
        if (own.splits > 1) {
            FENCE();
            *ticket = atomic_inc(counter);
            FENCE();
        }
        if (*ticket == own.splits - 1) {
            atomic_and(counter, 0);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    return *ticket == own.splits - 1;
}
#endif

KERNEL decode_attention(decode_parameters p, MEMORY, tensor_list tensors)
{
    DECLARE_OPERANDS();
    local float4 staged[VECTORS * WIDTH / 4];
    local float4 shared[RECORD_QUADS > SCRATCH_QUADS ? RECORD_QUADS : SCRATCH_QUADS];
    local int ticket;
    const share own = share_of(&p, operands[ATTENTION_LENGTHS]);
    const cache_arrays cache = cache_of(&p, operands, own);
    if (own.split >= own.splits) {
        return;
    }
    const int team = (uint)get_local_id(0) / TEAM;
    int first = own.keys.x + own.split * TILE;
    fetched_key fetched[TURN];
    fetch_keys(&p.attention, &cache, first + team, own.keys.y, fetched);
    stage_vectors(&p, operands, own, (local float *)staged, (local float *)shared);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (APPENDS && own.split == 0 && own.part == 0) {
        append_newest(&p.attention, &cache, (local const float *)staged);
    }

    head_state heads[HEADS];
    UNROLL
    for (int head = 0; head < HEADS; head++) {
        const float8 query = staged_octet(staged, head, (uint)get_local_id(0) % TEAM);
        heads[head] = (head_state){query, 0, -INFINITY, 0};
    }
    do {
        const int newest_distance = cache.newest < own.keys.y ? cache.newest - first - team : -1;
        add_keys(&p.attention, staged, (local float *)shared, fetched, newest_distance, heads);
        first += p.splits.value * TILE;
        fetch_keys(&p.attention, &cache, first + team, own.keys.y, fetched);
    } while (first < own.keys.y);
    barrier(CLK_LOCAL_MEM_FENCE);
    write_records(shared, heads);
    barrier(CLK_LOCAL_MEM_FENCE);
    finish_teams(&p, operands, own, (local const float *)shared);
#if MERGES_SPLITS
    if (is_last_split((global int *)operands[DECODE_TICKETS] + own.cluster, &ticket, own)) {
        finish_splits(&p, operands[ATTENTION_OUTPUT], operands[DECODE_PARTIALS], own);
    }
#endif
}

KERNEL merge_splits(decode_parameters p, MEMORY, tensor_list tensors)
{
    DECLARE_OPERANDS();
    const share own = share_of(&p, operands[ATTENTION_LENGTHS]);
    if (own.splits > 1) {
        finish_splits(&p, operands[ATTENTION_OUTPUT], operands[DECODE_PARTIALS], own);
    }
}
