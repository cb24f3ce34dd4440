/* Matching what lies between an attention's product of queries and keys, and its softmax. */
#ifndef TENON_CORE_PASSES_ATTENTION_SCORES_H
#define TENON_CORE_PASSES_ATTENTION_SCORES_H

#include "core/graph/graph.h"

/* In f32, adding any real score to a number below this leaves that number. */
#define LARGEST_FILL (-1e30)

/* The scores are scale * head_scales * product + mask, in their own shape. */
typedef struct attention_scores {
    const graph_node *product;
    double scale;
    value *mask;        /* NULL, or a value that broadcasts to the scores */
    value *head_scales; /* NULL, or a constant with a number for each of the product's matrices */
    /* A select or a maximum that hides a score with a huge negative number went into the mask. That
     * no longer hides a score that is NaN or infinite. */
    bool has_fills;
} attention_scores;

/* Returns whether the scores have that form, and nothing else reads a step on the way. */
bool match_attention_scores(graph *target, value *scores, attention_scores *found);

/* Returns whether two values are stacks of equally many matrices of one size. */
bool have_same_matrices(const value *a, const value *b);

#endif
