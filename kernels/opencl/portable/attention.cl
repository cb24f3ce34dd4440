/* Attention for any device, strides and widths. The scores never reach global memory.
 *
 * A work group computes a square tile of queries by output columns, and each work item 4 by 4 of
 * it. For each tile of keys it runs two GEMMs as gemm.cl does, SLICE terms of the sum at a time.
 * The first multiplies queries by keys. The second multiplies their softmax weights, which are kept
 * in local memory, by values. Tiles of keys that none of the queries sees are skipped. */
#include "attention_parameters.h"

#include "common/quads.cl"

#include "common/hidden_values.cl"
#include "common/softmax_state.cl"

#define TILE (4 * GROUP_SIDE)

/* The summed axis is a slice's slow one. The spare quad spreads transposing writes over the
 * banks. */
typedef float4 slice[SLICE][GROUP_SIDE + 1];

/* Copies a block of one head's matrix to local memory, with zeros past `ends`. The sum runs along
 * the matrix's columns if `is_transposed`, and otherwise along its rows. Returns whether the work
 * item has dropped a value. */
INLINE bool copy_slice(const attention_parameters *p, local slice to, int operand, int type,
                       global const char *data, int start, int2 corner, int2 ends,
                       bool is_transposed)
{
    const uint columns = is_transposed ? SLICE : TILE;
    bool has_dropped = false;
    UNROLL
    for (int i = 0; i < SLICE * TILE / GROUP_SIZE; i++) {
        const uint index = (uint)get_local_id(0) + i * GROUP_SIZE;
        const int2 own = (int2)(index / columns, index % columns);
        const int2 point = min(corner + own, ends - 1);
        const int at = start + point.x * p->strides[operand][2] + point.y * p->strides[operand][3];
        const float element = load_float(type, data, at);
        const bool is_inside = corner.x + own.x < ends.x & corner.y + own.y < ends.y;
        const bool drops = IS_CAUSAL & operand == ATTENTION_VALUE & !isfinite(element);
        ((local float *)to[is_transposed ? own.y : own.x])[is_transposed ? own.x : own.y] =
            is_inside & !drops ? element : 0;
        has_dropped |= drops;
    }
    return has_dropped;
}

/* Each of the `sums` holds four queries of one column. */
INLINE void multiply_slices(local const float4 (*queries)[GROUP_SIDE + 1], local slice columns,
                            float4 sums[4])
{
    _Pragma("unroll 8") /* Intel's compiler would load a whole slice first, and spill. */
    for (int k = 0; k < SLICE; k++) {
        const float4 a = queries[k][(uint)get_local_id(0) / GROUP_SIDE];
        const float4 b = columns[k][(uint)get_local_id(0) % GROUP_SIDE];
        sums[0] += a * b.x;
        sums[1] += a * b.y;
        sums[2] += a * b.z;
        sums[3] += a * b.w;
    }
}

/* Returns a query's score, or minus infinity if the query does not see the key. */
INLINE float score_of(const attention_parameters *p, global const float *mask, int length,
                      int query, int key, float product)
{
    const int2 seen = visible_keys(p, length, query);
    const float score = product * p->scale + mask_at(p, mask, query, key);
    return key >= seen.x & key < seen.y ? score : -INFINITY;
}

INLINE float4 weights_of(float4 scores, float4 largest)
{
    return (float4)(weight_of(scores.x, largest.x), weight_of(scores.y, largest.y),
                    weight_of(scores.z, largest.z), weight_of(scores.w, largest.w));
}

/* `corner` is the work item's first query and column. */
INLINE void restore_values(const attention_parameters *p, global const char *values, int start,
                           int length, int2 corner, float4 sums[4])
{
    const int end = visible_keys(p, length, corner.x + 3).y;
    for (int key = visible_keys(p, length, corner.x).x; key < end; key++) {
        UNROLL
        for (int j = 0; j < 4; j++) {
            const int at = start + key * p->strides[ATTENTION_VALUE][2] +
                           min(corner.y + j, p->value_width - 1) * p->strides[ATTENTION_VALUE][3];
            const float value = load_float(VALUE_TYPE, values, at);
#define TERM(i) dropped_term(value, INFINITY, key, visible_keys(p, length, corner.x + i))
            sums[j] += (float4)(TERM(0), TERM(1), TERM(2), TERM(3));
        }
    }
}

KERNEL attention(attention_parameters p, MEMORY, tensor_list tensors)
{
    enum { output, query, key, value, mask, lengths };
    local slice left;
    local slice right;
    local float4 weights[TILE][GROUP_SIDE + 1];
    local float4 parts[GROUP_SIDE][GROUP_SIDE + 1];
    const uint down = (uint)get_local_id(0) / GROUP_SIDE;
    const uint across = (uint)get_local_id(0) % GROUP_SIDE;
    int batch = GROUP_INDEX;
    const int first_column = take_digit(&batch, p.column_tiles) * TILE;
    const int first_query = take_digit(&batch, p.query_tiles) * TILE;
    const int head = take_digit(&batch, p.heads);
    const int own_query = first_query + 4 * down;
#define HEAD(operand) head_offset(&p, operand, batch, head)
    global const float *head_mask = (global const float *)START(mask) + HEAD(ATTENTION_MASK);
    const int length = length_of(&p, OPTIONAL(lengths), batch);
    const int2 seen = visible_tiles(&p, length, first_query, TILE, TILE);

    float4 largest = -INFINITY;
    float4 total = 0;
    float4 sums[4] = {0, 0, 0, 0};
    bool has_dropped = false;
    for (int first = seen.x; first < seen.y; first += TILE) {
        float4 scores[4] = {0, 0, 0, 0};
        for (int k = 0; k < p.key_width; k += SLICE) {
            barrier(CLK_LOCAL_MEM_FENCE);
            copy_slice(&p, left, ATTENTION_QUERY, QUERY_TYPE, START(query), HEAD(ATTENTION_QUERY),
                       (int2)(first_query, k), (int2)(p.queries, p.key_width), true);
            copy_slice(&p, right, ATTENTION_KEY, KEY_TYPE, START(key), HEAD(ATTENTION_KEY),
                       (int2)(first, k), (int2)(seen.y, p.key_width), true);
            barrier(CLK_LOCAL_MEM_FENCE);
            multiply_slices(left, right, scores);
        }

        float4 raised = largest;
        UNROLL
        for (int j = 0; j < 4; j++) {
            const int own_key = first + 4 * across + j;
#define SCORE(i) score_of(&p, head_mask, length, own_query + i, own_key, scores[j].s##i)
            scores[j] = (float4)(SCORE(0), SCORE(1), SCORE(2), SCORE(3));
            raised = fmax(raised, scores[j]);
        }
        parts[across][down] = raised;
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLL
        for (int other = 0; other < GROUP_SIDE; other++) {
            raised = fmax(raised, parts[other][down]);
        }
        const float4 decay = weights_of(largest, raised);
        largest = raised;
        total *= decay;
        UNROLL
        for (int j = 0; j < 4; j++) {
            const float4 weight = weights_of(scores[j], largest);
            weights[4 * across + j][down] = weight;
            total += weight;
            sums[j] *= decay;
        }

        for (int k = 0; k < TILE; k += SLICE) {
            has_dropped |= copy_slice(&p, right, ATTENTION_VALUE, VALUE_TYPE, START(value),
                                      HEAD(ATTENTION_VALUE), (int2)(first + k, first_column),
                                      (int2)(seen.y, p.value_width), false);
            barrier(CLK_LOCAL_MEM_FENCE);
            multiply_slices(weights + k, right, sums);
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }

    if (IS_CAUSAL && is_any_in_group((local int *)left, has_dropped)) {
        restore_values(&p, START(value), HEAD(ATTENTION_VALUE), length,
                       (int2)(own_query, first_column + 4 * across), sums);
    }
    parts[across][down] = total;
    barrier(CLK_LOCAL_MEM_FENCE);
    total = 0;
    UNROLL
    for (int other = 0; other < GROUP_SIDE; other++) {
        total += parts[other][down];
    }
    const float totals[4] = {total.x, total.y, total.z, total.w};
    UNROLL
    for (int j = 0; j < 4; j++) {
        const float column_sums[4] = {sums[j].x, sums[j].y, sums[j].z, sums[j].w};
        const int column = first_column + 4 * across + j;
        UNROLL
        for (int i = 0; i < 4; i++) {
            const int at = HEAD(ATTENTION_OUTPUT) +
                           (own_query + i) * p.strides[ATTENTION_OUTPUT][2] +
                           column * p.strides[ATTENTION_OUTPUT][3];
            if (own_query + i < p.queries && column < p.value_width) {
                store_real(ATTENTION_OUTPUT, START(output), at,
                           final_value(&p, column_sums[i], totals[i]));
            }
        }
    }
}
