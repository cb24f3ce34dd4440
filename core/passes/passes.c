#include "core/passes/passes.h"

#include "core/base/bounds.h"
#include "core/graph/scan.h"

static rewrite_rule *const rules[] = {
    recognize_rotary,     simplify_movement,       recognize_dynamic_quantization,
    recognize_activation, recognize_normalization, keep_unrounded,
    recognize_attention,  simplify_movement,       group_heads,
    sink_squeezes,        absorb_neighbour,        fold_channel_scales,
    keep_in_bytes,        restore_integer_weights, keep_weights_packed,
    merge_projections,    rejoin_slices,
};

void passes_optimize(graph *target)
{
    graph_rewrite_in_turn(target, rules, COUNT_OF(rules));
    merge_duplicates(target);
    if (simplify_masks(target)) {
        merge_duplicates(target);
    }

    for (size_t index = 0; index < target->node_count; index++) {
        scan *loop = target->nodes[index]->scan;
        if (loop != NULL) {
            graph_swap_body(target, &loop->body);
            passes_optimize(target);
            graph_swap_body(target, &loop->body);
        }
    }
}
