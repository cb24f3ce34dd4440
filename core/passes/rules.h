/* The rules that rewrite a graph. The comment on each names the file that defines it. */
#ifndef TENON_CORE_PASSES_RULES_H
#define TENON_CORE_PASSES_RULES_H

#include "core/graph/graph.h"

/* Merges chains of reshapes and copies, drops those that move nothing, and turns a gather whose
 * indices are evenly spaced into a copy. Reshapes that cancel around a softmax are dropped too. See
 * simplify.c. */
rewrite_rule simplify_movement;

/* Where a concatenation has all the slices of a value in order, it takes that value in their place.
 * See rejoin_slices.c. */
rewrite_rule rejoin_slices;

/* Replaces the arithmetic that exporters write for GELU, SiLU and hard swish with one node. See
 * recognize_activation.c. */
rewrite_rule recognize_activation;

/* Does the same for layer norm and RMS norm. See recognize_normalization.c. */
rewrite_rule recognize_normalization;

/* Does the same for a rotary embedding. It must see the slices before they are merged with other
 * copies. See recognize_rotary.c. */
rewrite_rule recognize_rotary;

/* A model of 16-bit floats computes a softmax or a bare norm in f32, and casts the result back.
 * This drops that rounding, which would stand between nodes that belong in one kernel. See
 * recognize_normalization.c. */
rewrite_rule keep_unrounded;

/* Replaces the arithmetic of scaled dot-product attention. See recognize_attention.c. */
rewrite_rule recognize_attention;

/* Makes an attention read its keys and values without repeating or widening them first. See
 * group_heads.c. */
rewrite_rule group_heads;

/* Moves the squeeze that follows a convolution along one axis past the elementwise nodes after it.
 * See sink_squeezes.c. */
rewrite_rule sink_squeezes;

/* Folds constant scales, shifts and exponents, zero padding and transposes into the node beside
 * them. A scale or shift near either end of f32's range is not folded. See absorb.c. */
rewrite_rule absorb_neighbour;

/* Replaces the arithmetic that IR has for a quantize with one node. Moves the scales that follow a
 * product of bare integers into its factors. See dynamic_quantization.c. */
rewrite_rule recognize_dynamic_quantization;

/* Where activations have a scale for each channel, moves those scales into the convolution that
 * writes them and the depthwise one that reads them. See channel_scales.c. */
rewrite_rule fold_channel_scales;

/* Makes quantized activations u8, and keeps them u8 through reshapes, copies, concatenations and
 * maximum pools. See integers.c. */
rewrite_rule keep_in_bytes;

/* Constant folding turns quantized weights into floats. Where a matmul or convolution has a
 * quantized input too, this makes its weights a dequantize of bytes again, so that a device can
 * compute in integers. See integers.c. */
rewrite_rule restore_integer_weights;

/* Where only the weights of a matmul or a gather are quantized, this gives them back their codes,
 * so that a device can keep them packed. See keep_weights_packed.c. */
rewrite_rule keep_weights_packed;

/* Merges the three matmuls that give an attention its queries, keys and values. See
 * merge_projections.c. */
rewrite_rule merge_projections;

/* Eliminates common subexpressions: nodes with the same operation and inputs become one, and a
 * concatenation that begins as an earlier one does extends that one. See merge_duplicates.c. */
void merge_duplicates(graph *target);

/* Turns the causal part of each attention's mask into its causality, and shrinks the rest. It
 * returns whether anything changed. See simplify_masks.c. */
bool simplify_masks(graph *target);

/* Replaces a node that the device declined with simpler nodes, where that is possible. See
 * expand.c. */
rewrite_rule expand_declined;

#endif
