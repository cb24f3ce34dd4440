/* Each of these activations is a constant times x times a "gate" of x, and exporters multiply the
 * three in every order. So this finds the gate first, and then counts the product's factors. */
#include "core/base/bounds.h"
#include "core/passes/match.h"
#include "core/passes/rules.h"

#include <math.h>

#define MAX_PRODUCT_DEPTH 4

typedef struct gate {
    const value *result;
    value *x;
    tenon_unary_function function;
    /* The whole product must have this constant factor. */
    double factor;
} gate;

/* This describes an elementwise product as factor * x^powers * gate^gates. */
typedef struct product {
    const value *x;
    const value *gate;
    double factor;
    double powers;
    int gates;
    /* This is the narrowest type in which a part of the factor was written. */
    tenon_element_type factor_type;
} product;

static void record_written_type(product *factors, const value *scalar)
{
    if (written_type(scalar) != scalar->type) {
        factors->factor_type = written_type(scalar);
    }
}

static bool count_factors(graph *target, const value *term, int depth, product *factors)
{
    double number;
    if (term == factors->x) {
        factors->powers++;
        return true;
    }
    if (term == factors->gate) {
        factors->gates++;
        return true;
    }
    if (match_scalar(target, term, &number)) {
        factors->factor *= number;
        record_written_type(factors, term);
        return true;
    }
    if (match_with_scalar(target, term, TENON_BINARY_POWER, &number) == factors->x) {
        factors->powers += number;
        return true;
    }
    if (depth == MAX_PRODUCT_DEPTH) {
        return false;
    }
    const value *dividend = match_with_scalar(target, term, TENON_BINARY_DIVIDE, &number);
    if (dividend != NULL) {
        factors->factor /= number;
        record_written_type(factors, term->producer->inputs[1]);
        return count_factors(target, dividend, depth + 1, factors);
    }
    const graph_node *multiply = match_binary(term, TENON_BINARY_MULTIPLY);
    return multiply != NULL && count_factors(target, multiply->inputs[0], depth + 1, factors) &&
           count_factors(target, multiply->inputs[1], depth + 1, factors);
}

static bool is_product(graph *target, const value *term, double factor, const value *x,
                       double powers, const value *gate_result)
{
    product factors = {x, gate_result, .factor = 1, .factor_type = term->type};
    return count_factors(target, term, 0, &factors) && factors.powers == powers &&
           factors.gates == (gate_result != NULL) &&
           is_written_as(factors.factor, factor, factors.factor_type);
}

/* Returns the x in factor * x, or NULL. */
static value *unscaled(graph *target, const value *term, double factor)
{
    double number;
    value *x = match_with_scalar(target, term, TENON_BINARY_MULTIPLY, &number);
    if (x == NULL) {
        x = match_with_scalar(target, term, TENON_BINARY_DIVIDE, &number);
    }
    return x != NULL && is_product(target, term, factor, x, 1, NULL) ? x : NULL;
}

/* Returns the x in x + addend, or NULL. */
static value *unshifted(graph *target, const value *term, double addend)
{
    double number;
    value *x = match_with_scalar(target, term, TENON_BINARY_ADD, &number);
    return x != NULL && number == addend ? x : NULL;
}

/* Returns the x in (sqrt(2 / pi) * x) * (1 + 0.044715 * x^2), or NULL. */
static value *factored_polynomial_operand(graph *target, const value *term)
{
    const graph_node *multiply = match_binary(term, TENON_BINARY_MULTIPLY);
    for (size_t side = 0; multiply != NULL && side < 2; side++) {
        value *x = unscaled(target, multiply->inputs[side], sqrt(2 / M_PI));
        const value *square = unshifted(target, multiply->inputs[!side], 1);
        if (x != NULL && square != NULL && is_product(target, square, 0.044715, x, 2, NULL)) {
            return x;
        }
    }
    return NULL;
}

/* Returns the x in sqrt(2 / pi) * (x + 0.044715 * x^3), or NULL. */
static value *gelu_polynomial_operand(graph *target, const value *term)
{
    const graph_node *sum = match_binary(unscaled(target, term, sqrt(2 / M_PI)), TENON_BINARY_ADD);
    for (size_t side = 0; sum != NULL && side < 2; side++) {
        if (is_product(target, sum->inputs[!side], 0.044715, sum->inputs[side], 3, NULL)) {
            return sum->inputs[side];
        }
    }
    return factored_polynomial_operand(target, term);
}

/* Returns the operand of a unary function with these two parameters, or NULL. */
static value *activation_operand(const value *term, tenon_unary_function function, double alpha,
                                 double beta)
{
    value *x = match_unary(term, function);
    bool matches = x != NULL &&
                   is_written_as(term->producer->operation.as.unary.alpha, alpha, x->type) &&
                   is_written_as(term->producer->operation.as.unary.beta, beta, x->type);
    return matches ? x : NULL;
}

static bool match_gate(graph *target, const value *term, gate *found)
{
    const value *less_one = unshifted(target, term, 1);
    const gate gates[] = {
        {term, match_unary(term, TENON_UNARY_SIGMOID), TENON_UNARY_SILU, 1},
        {term, activation_operand(term, TENON_UNARY_HARD_SIGMOID, 1.0 / 6, 0.5),
         TENON_UNARY_HARD_SWISH, 1},
        {term, unshifted(target, activation_operand(term, TENON_UNARY_CLIP, 0, 6), 3),
         TENON_UNARY_HARD_SWISH, 1.0 / 6},
        {term, unscaled(target, match_unary(less_one, TENON_UNARY_ERF), M_SQRT1_2),
         TENON_UNARY_GELU, 0.5},
        {term, gelu_polynomial_operand(target, match_unary(less_one, TENON_UNARY_TANH)),
         TENON_UNARY_GELU_TANH, 0.5},
    };
    for (size_t index = 0; index < COUNT_OF(gates); index++) {
        if (gates[index].x != NULL) {
            *found = gates[index];
            return true;
        }
    }
    return false;
}

/* Looks beneath `term` for a gate that makes `whole` an activation. */
static bool find_gate(graph *target, const value *whole, const value *term, int depth, gate *found)
{
    if (match_gate(target, term, found)) {
        return is_product(target, whole, found->factor, found->x, 1, term);
    }
    const graph_node *node = match_binary(term, TENON_BINARY_MULTIPLY);
    if (node == NULL) {
        node = match_binary(term, TENON_BINARY_DIVIDE);
    }
    return node != NULL && depth < 2 &&
           (find_gate(target, whole, node->inputs[0], depth + 1, found) ||
            find_gate(target, whole, node->inputs[1], depth + 1, found));
}

value *recognize_activation(graph *target, graph_node *node)
{
    const value *result = node->outputs[0];
    gate found;
    if (node->operation.kind != TENON_OPERATOR_BINARY || !tenon_element(result->type)->is_float ||
        !find_gate(target, result, result, 0, &found)) {
        return NULL;
    }
    return emit_unary(target, found.function, found.x);
}
