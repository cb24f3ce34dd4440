/* Attention in f16 on the tensor cores. KEY_WIDTH and VALUE_WIDTH are multiples of 8.
 *
 * A work group takes QUERY_TILE queries, and each warp 16 of them. Their scores against a tile of
 * KEY_TILE keys stay in registers, where the sums of the first product are already laid out as the
 * left operand of the second. Tiles that none of the queries sees are skipped. Keys and values pass
 * through two buffers of local memory, as attention_tiles.cl lays them out.
 *
 * A lane has two queries, which are eight apart. Its score n is of the query n / 2 % 2, and of the
 * key key_of(n) from its own first. Its sums are of the same queries.
 *
 * With a mask, MASK_RUN neighboring keys of it can be loaded at once, and it has MASK_ROWS rows for
 * a lane's queries. The first ROTARY_WIDTH elements of a query still lack their rotation. */
#include "attention_parameters.h"

#include "nvidia/warp.cl"

#include "common/activations.cl"
#include "common/hidden_values.cl"
#include "common/octets.cl"
#include "common/softmax_state.cl"

#define QUERY_TILE WARP_ATTENTION_TILE
#define ITEMS (QUERY_TILE / 16 * WARP_SIZE)

#include "nvidia/attention_tiles.cl"

#define HALF_OVERFLOW 65520.0f /* This is the least magnitude that rounds to infinity in f16. */
#define SCORES (4 * KEY_FRAGMENTS)
#define SUMS (4 * VALUE_FRAGMENTS)
#define KEY_CHUNKS TILE_CHUNKS(KEY_TILE, KEY_WIDTH)
#define STAGE_CHUNKS (KEY_CHUNKS + TILE_CHUNKS(KEY_TILE, VALUE_WIDTH))

INLINE int query_of(int n)
{
    return n / 2 % 2;
}

INLINE int key_of(int n)
{
    return n / 8 * 16 + n / 4 % 2 * 2 + n % 2;
}

/* The four lanes that share a row combine their parts. */
#define ACROSS_ROW(combine, value)                                                                 \
    UNROLL                                                                                         \
    for (int bits = 1; bits <= 2; bits++) {                                                        \
        value = combine(value, from_other_lane(exchange, value, bits));                            \
    }
#define PLUS(a, b) ((a) + (b))

/* `first` is the lane's first key. */
INLINE void load_masks(const attention_parameters *p, global const float *mask, int query,
                       int first, float masks[SCORES])
{
    const int stride = MASK_RUN > 1 ? 1 : p->strides[ATTENTION_MASK][3];
    UNROLL
    for (int n = 0; n < SCORES; n++) {
        const int row = min(query + query_of(n) * 8, p->queries - 1);
        global const float *own = mask + row * p->strides[ATTENTION_MASK][2] + first * stride;
        const bool exists = key_of(n) < p->keys - first;
        if (query_of(n) >= MASK_ROWS) {
            masks[n] = masks[n - 2];
        } else if (MASK_RUN == 1) {
            masks[n] = exists ? own[key_of(n) * stride] : 0;
        } else if (key_of(n) % MASK_RUN == 0) {
            const float4 quad = as_float4(load_if(exists, (global const chunk *)(own + key_of(n))));
            vstore2(quad.xy, 0, masks + n);
            vstore2(quad.zw, 0, masks + n + 4);
        }
    }
}

/* `seen` has the keys that each query sees, and `first` is the lane's first key. */
INLINE void hide_scores(const int2 seen[2], int first, float scores[SCORES])
{
    UNROLL
    for (int n = 0; n < SCORES; n++) {
        const int2 own = seen[query_of(n)] - first;
        const bool is_hidden = key_of(n) >= own.y | (IS_CAUSAL & key_of(n) < own.x);
        scores[n] = is_hidden ? -INFINITY : scores[n];
    }
}

/* The state of the online softmax, for each of a lane's queries. */
typedef struct softmax_state {
    float largest[2];
    float totals[2]; /* A lane adds up only its own keys. */
    float sums[SUMS];
} softmax_state;

/* Turns scores into weights, and scales the state to their new maxima. With SCALES_LATE the scores
 * still lack their scale, which is positive, and one multiply-add then gives each exponent. A mask
 * could overflow there. */
INLINE void weigh_scores(const attention_parameters *p, local chunk *exchange, softmax_state *state,
                         float scores[SCORES])
{
    const float factor = SCALES_LATE ? p->scale * M_LOG2E_F : M_LOG2E_F;
    float raised[2] = {state->largest[0], state->largest[1]};
    UNROLL
    for (int n = 0; n < SCORES; n += 2) {
        raised[query_of(n)] = fmax(raised[query_of(n)], fmax(scores[n], scores[n + 1]));
    }
    float decays[2];
    UNROLL
    for (int row = 0; row < 2; row++) {
        ACROSS_ROW(fmax, raised[row])
        const float earlier = state->largest[row];
        state->largest[row] = raised[row];
        raised[row] = raised[row] == -INFINITY ? 0 : raised[row];
        decays[row] = fast_exp2((earlier - raised[row]) * factor);
        state->totals[row] *= decays[row];
    }
    UNROLL
    for (int n = 0; n < SUMS; n++) {
        state->sums[n] *= decays[query_of(n)];
    }
    UNROLL
    for (int n = 0; n < SCORES; n++) {
        const float largest = raised[query_of(n)];
        scores[n] = fast_exp2(SCALES_LATE ? fma(scores[n], factor, -largest * factor)
                                          : (scores[n] - largest) * factor);
        state->totals[query_of(n)] += scores[n];
    }
}

INLINE void pack_weights(const float scores[SCORES], uint4 weights[SCORES / 8])
{
    UNROLL
    for (int step = 0; step < SCORES / 8; step++) {
        const float *own = scores + 8 * step;
        weights[step] = (uint4)(pack_halves(own[0], own[1]), pack_halves(own[2], own[3]),
                                pack_halves(own[4], own[5]), pack_halves(own[6], own[7]));
    }
}

/* `seen` has the keys that each query sees. */
INLINE void restore_values(head_lines values, const int2 seen[2], float sums[SUMS])
{
    const int first_column = (uint)get_local_id(0) % 4 * 2;
    _Pragma("unroll 1")
    for (int key = seen[0].x; key < seen[1].y; key++) {
        UNROLL
        for (int n = 0; n < VALUE_WIDTH / 2; n++) {
            const int at = key * values.stride + first_column + n / 4 * 8 + n % 2;
            const float value = load_float(values.type, values.data, at);
            sums[n] += dropped_term(value, HALF_OVERFLOW, key, seen[query_of(n)]);
        }
    }
}

/* Stores the first `count` of the work group's queries. Halves go through a tile in local memory,
 * since a lane has too few neighbors of them to fill a sector. */
INLINE void store_results(const attention_parameters *p, const softmax_state *state,
                          local chunk *tile, global char *output, int count)
{
    const uint lane = (uint)get_local_id(0) % WARP_SIZE;
    const int stride = p->strides[ATTENTION_OUTPUT][2];
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL
    for (int n = 0; n < VALUE_WIDTH / 2; n += 2) {
        const int line = (uint)get_local_id(0) / WARP_SIZE * 16 + lane / 4 + 8 * query_of(n);
        const float total = state->totals[query_of(n)];
        const float2 pair = (float2)(final_value(p, state->sums[n], total),
                                     final_value(p, state->sums[n + 1], total));
        if (IS_HALF(ATTENTION_OUTPUT)) {
            local uint *words = (local uint *)(tile + place_of(QUERY_TILE, line, n / 4));
            words[lane % 4] = pack_halves(pair.x, pair.y);
        } else if (line < count) {
            global float2 *pairs = (global float2 *)((global float *)output + line * stride);
            pairs[n / 4 * 4 + lane % 4] = pair;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL
    for (int n = 0; IS_HALF(ATTENTION_OUTPUT) && n < 4 * PANELS_OF(VALUE_WIDTH); n++) {
        const int line = OWN_LINE + n % 4 * LINE_STEP;
        const int position = OWN_POSITION + n / 4 * PANEL_CHUNKS;
        if (line < count & position < VALUE_WIDTH / 8) {
            ((global chunk *)((global ushort *)output + line * stride))[position] =
                tile[place_of(QUERY_TILE, line, position)];
        }
    }
}

INLINE void copy_stage(local chunk *stage, head_lines keys, head_lines values, int first)
{
    if (first < keys.count) {
        copy_tile(stage, keys, first + key_of_line(OWN_LINE), KEY_TILE);
        copy_tile(stage + KEY_CHUNKS, values, first + key_of_line(OWN_LINE), KEY_TILE);
    }
    END_COPIES();
}

WARP_KERNEL(ITEMS)
warp_attention(attention_parameters p, MEMORY, tensor_list tensors)
{
    enum { output, query, key, value, mask, lengths, cosines, sines };
    local chunk memory[2 * STAGE_CHUNKS + TILE_CHUNKS(QUERY_TILE, KEY_WIDTH)]
        __attribute__((aligned(1024)));
    DECLARE_EXCHANGE(ITEMS);
    BEGIN_KERNEL();
    local chunk *const query_tile = memory + 2 * STAGE_CHUNKS;
    if (p.queries == 0) {
        return; /* The load is trying whether the device has this much local memory. */
    }
    const uint lane = (uint)get_local_id(0) % WARP_SIZE;
    /* The last queries see the most keys, so their work groups go first. */
    int batch = FIRST_GROUP + get_num_groups(0) - 1 - get_group_id(0);
    const int inner_tile = IS_CAUSAL ? 0 : take_digit(&batch, p.query_tiles);
    const int head = take_digit(&batch, p.heads);
    int outer_tile = batch;
    batch = IS_CAUSAL ? take_digit(&outer_tile, p.rows) : batch;
    const int first_query = (IS_CAUSAL ? outer_tile : inner_tile) * QUERY_TILE;
    const int own_query = first_query + (uint)get_local_id(0) / WARP_SIZE * 16 + lane / 4;
    const int length = length_of(&p, OPTIONAL(lengths), batch);
    const int2 seen = visible_tiles(&p, length, first_query, QUERY_TILE, KEY_TILE);
    const int2 seen_by_all = (int2)(visible_keys(&p, length, first_query + QUERY_TILE - 1).x,
                                    visible_keys(&p, length, first_query).y);
    const int2 own_seen[2] = {visible_keys(&p, length, own_query),
                              visible_keys(&p, length, own_query + 8)};
#define HEAD(name, operand, type)                                                                  \
    (START(name) + ELEMENT_BYTES(type) * head_offset(&p, operand, batch, head))
#define LINES(name, operand, type, width, count)                                                   \
    (head_lines){HEAD(name, operand, type), type, p.strides[operand][2], width, count}
    const head_lines keys = LINES(key, ATTENTION_KEY, KEY_TYPE, KEY_WIDTH, seen.y);
    const head_lines values = LINES(value, ATTENTION_VALUE, VALUE_TYPE, VALUE_WIDTH, seen.y);
    global const float *head_mask = (global const float *)HEAD(mask, ATTENTION_MASK, TENON_F32);

    const head_lines queries = LINES(query, ATTENTION_QUERY, QUERY_TYPE, KEY_WIDTH, p.queries);
#if ROTARY_WIDTH > 0
#define TABLE(name)                                                                                \
    (head_lines){START(name) + 4L * (batch * p.table_strides[0] + head * p.table_strides[1]),      \
                 TENON_F32, p.table_strides[2]}
    copy_stage(memory, keys, values, seen.x);
    rotate_queries(query_tile, queries, TABLE(cosines), TABLE(sines), first_query);
#else
    copy_tile(query_tile, queries, first_query + OWN_LINE, QUERY_TILE);
    copy_stage(memory, keys, values, seen.x);
#endif
    float masks[SCORES];
    if (MASKED) {
        load_masks(&p, head_mask, own_query, seen.x + lane % 4 * 4, masks);
    }

    softmax_state state = {{-INFINITY, -INFINITY}};
    int stage = 0;
    bool has_dropped = false;
    for (int first = seen.x; first < seen.y; first += KEY_TILE) {
        const int own_key = first + lane % 4 * 4;
        AWAIT_COPIES(0);
        if (IS_CAUSAL && (first < seen_by_all.x || first + KEY_TILE > seen_by_all.y)) {
            has_dropped |= drop_values(memory + stage + KEY_CHUNKS);
        }
        FENCE_COPIES_FOR_GROUP();
        barrier(CLK_LOCAL_MEM_FENCE);
        float scores[SCORES];
        begin_scores(exchange, query_tile, memory + stage, scores);
        copy_stage(memory + STAGE_CHUNKS - stage, keys, values, first + KEY_TILE);
        end_scores(scores);
        UNROLL
        for (int n = 0; !SCALES_LATE && n < SCORES; n++) {
            scores[n] = fma(scores[n], p.scale, MASKED ? masks[n] : 0);
        }
        if (first < own_seen[1].x || first + KEY_TILE > own_seen[0].y) {
            hide_scores(own_seen, own_key, scores);
        }
        weigh_scores(&p, exchange, &state, scores);
        uint4 weights[SCORES / 8];
        pack_weights(scores, weights);
        if (MASKED && first + KEY_TILE < seen.y) {
            load_masks(&p, head_mask, own_query, own_key + KEY_TILE, masks);
        }
        add_values(exchange, weights, memory + stage + KEY_CHUNKS, state.sums);
        stage = STAGE_CHUNKS - stage;
    }

    AWAIT_COPIES(0); /* Queries that see no key have not waited yet. */
    if (IS_CAUSAL && is_any_in_group((local int *)memory, has_dropped)) {
        restore_values(values, own_seen, state.sums);
    }
    UNROLL
    for (int row = 0; row < 2; row++) {
        ACROSS_ROW(PLUS, state.totals[row])
    }
    const int type = IS_HALF(ATTENTION_OUTPUT) ? TENON_F16 : TENON_F32;
    store_results(&p, &state, memory,
                  HEAD(output, ATTENTION_OUTPUT, type) +
                      ELEMENT_BYTES(type) * first_query * p.strides[ATTENTION_OUTPUT][2],
                  p.queries - first_query);
}
