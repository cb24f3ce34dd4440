/* What each pass leaves of a graph, and that it computes what the graph did. */
#include "tests/unit/core/models.h"

#include <math.h>
#include <string.h>

typedef struct pass_case {
    const char *name;
    const char *operations;
    const char *model;
} pass_case;

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are joined as text */
#define ON_X(sizes, graph) MODEL(17, SHAPED_INPUT("x", F32, sizes) OUTPUT("y") graph)
#define MATRICES SIZE(2) SIZE(3) SIZE(4)

#define I8 "3"
#define F64 "11"
#define F64_SCALAR(name, number) INITIALIZER(name, F64, "", "double_data: " #number)

/* clang-format off */
#define SCORES                                                                                     \
    F32_CONSTANT("two", "", 2)                                                                     \
    NODE("Transpose", "'x'", "'keys'", INTEGERS("perm", 0, 2, 1))                                  \
    NODE("MatMul", "'x', 'keys'", "'scores'", "")                                                  \
    NODE("Div", "'scores', 'two'", "'scaled'", "")

#define PROJECTION(name, order, ...)                                                               \
    F32_CONSTANT(name "w", "2, 4", __VA_ARGS__) F32_CONSTANT(name "b", "4", 0.5, -1, 2, 0)         \
    NODE("MatMul", "'x', '" name "w'", "'" name "1'", "")                                          \
    NODE("Add", "'" name "b', '" name "1'", "'" name "2'", "")                                     \
    NODE("Reshape", "'" name "2', 'heads'", "'" name "3'", "")                                     \
    NODE("Transpose", "'" name "3'", "'" name "'", ATTRIBUTE("perm", "integers", "[" order "]"))

#define ROTATION(x, halves, y)                                                                     \
    F32_CONSTANT("cosines", "2, 4", 1, 0.5, 0.25, -1, 2, 0, 0.5, 1)                                \
    F32_CONSTANT("sines", "2, 4", 0, 1, -0.5, 0.25, 1, 2, -1, 0.5)                                 \
    NODE("Mul", x ", 'cosines'", "'direct'", "")                                                   \
    NODE("Split", x, "'front', 'back'", INTEGER("axis", 3))                                        \
    NODE("Neg", "'back'", "'minus'", "") NODE("Concat", halves, "'turned'", INTEGER("axis", 3))    \
    NODE("Mul", "'turned', 'sines'", "'crossed'", "") NODE("Add", "'direct', 'crossed'", y, "")

/* With so many tokens, a mask is too large to be folded. */
#define TOKENS SIZE(1) SIZE(1) SIZE(260) SIZE(2)
#define FEW_TOKENS SIZE(1) SIZE(1) SIZE(3) SIZE(2)
#define POSITIONS                                                                                  \
    I64_CONSTANT("first", "", 0) I64_CONSTANT("end", "", 260) I64_CONSTANT("step", "", 1)          \
    I64_CONSTANT("axis", "1", 1) F32_CONSTANT("zero", "", 0)                                       \
    NODE("Range", "'first', 'end', 'step'", "'columns'", "")                                       \
    NODE("Unsqueeze", "'columns', 'axis'", "'rows'", "")
#define PADDING                                                                                    \
    NODE("ReduceMax", "'keys'", "'tops'", INTEGERS("axes", 2))                                     \
    NODE("Less", "'zero', 'tops'", "'is_real'", "")
#define HIDE_UNLESS(condition, fill)                                                               \
    F32_CONSTANT("fill", "", fill) NODE("Where", condition ", 'zero', 'fill'", "'mask'", "")
#define MASKED(sizes, mask) ON_X(sizes,                                                            \
    NODE("Transpose", "'x'", "'keys'", INTEGERS("perm", 0, 1, 3, 2)) mask                          \
    NODE("MatMul", "'x', 'keys'", "'scores'", "") NODE("Add", "'scores', 'mask'", "'sums'", "")    \
    NODE("Softmax", "'sums'", "'weights'", "") NODE("MatMul", "'weights', 'x'", "'y'", ""))

#define HALVES(parts) ON_X(MATRICES,                                                               \
    NODE("Split", "'x'", "'front', 'back'", INTEGER("axis", 2))                                    \
    NODE("Neg", "'back'", "'minus'", "") NODE("Concat", parts, "'y'", INTEGER("axis", 2)))

/* The second query sees no key at all. */
#define FILLED(keys, values) ON_X(SIZE(2) SIZE(3) SIZE(2),                                         \
    F32_CONSTANT("w", "2, 2", 1, 0.5, -0.5, 0.25) F32_CONSTANT("fill", "", -3e38)                  \
    INITIALIZER("is_hidden", BOOL, "3, 3", "int32_data: [0, 1, 0, 1, 1, 1, 1, 0, 0]")              \
    NODE("MatMul", "'x', 'w'", "'tokens'", "")                                                     \
    NODE("Add", "'tokens', 'x'", "'mixed'", "") NODE("Div", "'tokens', 'tokens'", "'ratios'", "")  \
    NODE("Transpose", keys, "'keys'", INTEGERS("perm", 0, 2, 1))                                   \
    NODE("MatMul", "'tokens', 'keys'", "'scores'", "")                                             \
    NODE("Where", "'is_hidden', 'fill', 'scores'", "'masked'", "")                                 \
    NODE("Softmax", "'masked'", "'weights'", "") NODE("MatMul", "'weights', " values, "'y'", ""))

static const pass_case cases[] = {
    {"gelu", "gelu", ON_X(MATRICES,
        F32_CONSTANT("root", "", 1.4142135) F32_CONSTANT("one", "", 1) F32_CONSTANT("half", "", 0.5)
        NODE("Div", "'x', 'root'", "'a'", "")
        NODE("Erf", "'a'", "'b'", "")
        NODE("Add", "'b', 'one'", "'c'", "")
        NODE("Mul", "'x', 'c'", "'d'", "")
        NODE("Mul", "'d', 'half'", "'y'", ""))},
    {"nearly_gelu", "divide erf add multiply multiply", ON_X(MATRICES,
        F32_CONSTANT("root", "", 1.5) F32_CONSTANT("one", "", 1) F32_CONSTANT("half", "", 0.5)
        NODE("Div", "'x', 'root'", "'a'", "")
        NODE("Erf", "'a'", "'b'", "")
        NODE("Add", "'b', 'one'", "'c'", "")
        NODE("Mul", "'x', 'c'", "'d'", "")
        NODE("Mul", "'d', 'half'", "'y'", ""))},
    {"factored_gelu", "gelu_tanh", ON_X(MATRICES,
        F32_CONSTANT("root", "", 0.79788456) F32_CONSTANT("cubic", "", 0.044715)
        F32_CONSTANT("one", "", 1) F32_CONSTANT("half", "", 0.5)
        NODE("Mul", "'x', 'root'", "'a'", "")
        NODE("Mul", "'x', 'cubic'", "'b'", "")
        NODE("Mul", "'b', 'x'", "'c'", "")
        NODE("Add", "'c', 'one'", "'d'", "")
        NODE("Mul", "'a', 'd'", "'e'", "")
        NODE("Tanh", "'e'", "'f'", "")
        NODE("Add", "'f', 'one'", "'gate'", "")
        NODE("Mul", "'x', 'half'", "'g'", "")
        NODE("Mul", "'g', 'gate'", "'y'", ""))},
    {"silu", "silu", ON_X(MATRICES,
        NODE("Sigmoid", "'x'", "'gate'", "")
        NODE("Mul", "'gate', 'x'", "'y'", ""))},
    {"layer_norm", "normalize", ON_X(MATRICES,
        F32_CONSTANT("two", "", 2) F32_CONSTANT("epsilon", "", 1e-5)
        F32_CONSTANT("scale", "4", 1, 2, 3, 4)
        NODE("ReduceMean", "'x'", "'mean'", INTEGERS("axes", -1))
        NODE("Sub", "'x', 'mean'", "'d'", "")
        NODE("Pow", "'d', 'two'", "'squares'", "")
        NODE("ReduceMean", "'squares'", "'variance'", INTEGERS("axes", -1))
        NODE("Add", "'variance', 'epsilon'", "'safe'", "")
        NODE("Sqrt", "'safe'", "'root'", "")
        NODE("Div", "'d', 'root'", "'unit'", "")
        NODE("Mul", "'unit', 'scale'", "'y'", ""))},
    {"attention", "reshape attention reshape", ON_X(MATRICES, SCORES
        NODE("Softmax", "'scaled'", "'weights'", "")
        NODE("MatMul", "'weights', 'x'", "'y'", ""))},
    {"attention_with_a_flattened_softmax", "reshape attention reshape", ON_X(MATRICES, SCORES
        NODE("Shape", "'scaled'", "'shape'", "")
        NODE("Flatten", "'scaled'", "'rows'", INTEGER("axis", 2))
        NODE("Softmax", "'rows'", "'flat'", "")
        NODE("Reshape", "'flat', 'shape'", "'weights'", "")
        NODE("MatMul", "'weights', 'x'", "'y'", ""))},
    {"softmax_over_two_axes", "reshape softmax reshape", ON_X(MATRICES,
        NODE("Shape", "'x'", "'shape'", "")
        NODE("Flatten", "'x'", "'rows'", INTEGER("axis", 1))
        NODE("Softmax", "'rows'", "'flat'", "")
        NODE("Reshape", "'flat', 'shape'", "'y'", ""))},
    {"guarded_attention", "reshape attention reshape", ON_X(MATRICES, SCORES
        F32_CONSTANT("mask", "3, 1", 0, -inf, 1) F32_CONSTANT("zero", "", 0)
        NODE("Add", "'scaled', 'mask'", "'masked'", "")
        NODE("Softmax", "'masked'", "'weights'", "")
        NODE("IsNaN", "'weights'", "'undefined'", "")
        NODE("Where", "'undefined', 'zero', 'weights'", "'guarded'", "")
        NODE("MatMul", "'guarded', 'x'", "'y'", ""))},
    {"attention_with_two_masks_and_a_view", "reshape attention reshape", ON_X(MATRICES, SCORES
        F32_CONSTANT("bias", "2, 1, 3", 0, 1, 2, -1, 0.5, 3) F32_CONSTANT("mask", "3, 1", 0, -2, 1)
        I64_CONSTANT("view", "4", 1, 2, 3, 3) I64_CONSTANT("stack", "3", 2, 3, 3)
        NODE("Add", "'bias', 'scaled'", "'biased'", "")
        NODE("Mul", "'biased', 'two'", "'sharper'", "")
        NODE("Reshape", "'sharper', 'view'", "'heads'", "")
        NODE("Add", "'heads', 'mask'", "'masked'", "")
        NODE("Softmax", "'masked'", "'shares'", "")
        NODE("Reshape", "'shares', 'stack'", "'weights'", "")
        NODE("MatMul", "'weights', 'x'", "'y'", ""))},
    {"cosine_attention", "multiply reshape reshape attention reshape", ON_X(MATRICES,
        F32_CONSTANT("scales", "2, 1, 1", 0.25, -0.5)
        NODE("Transpose", "'x'", "'keys'", INTEGERS("perm", 0, 2, 1))
        NODE("MatMul", "'x', 'keys'", "'scores'", "")
        NODE("Mul", "'scores', 'scales'", "'scaled'", "")
        NODE("Softmax", "'scaled'", "'weights'", "")
        NODE("MatMul", "'weights', 'x'", "'y'", ""))},
    {"attention_in_windows", "reshape attention reshape", ON_X(SIZE(2) SIZE(2) MATRICES,
        F32_CONSTANT("mask", "2, 1, 1, 3", 0, 1, 2, -1, 0.5, 3)
        NODE("Transpose", "'x'", "'keys'", INTEGERS("perm", 0, 1, 2, 4, 3))
        NODE("MatMul", "'x', 'keys'", "'scores'", "")
        NODE("Add", "'scores', 'mask'", "'masked'", "")
        NODE("Softmax", "'masked'", "'weights'", "")
        NODE("MatMul", "'weights', 'x'", "'y'", ""))},
    {"attention_in_groups", "reduce_mean reshape reshape grouped_attention reshape",
        ON_X(SIZE(2) SIZE(2) MATRICES,
        NODE("ReduceMean", "'x'", "'shared'", INTEGERS("axes", 2))
        NODE("Transpose", "'shared'", "'keys'", INTEGERS("perm", 0, 1, 2, 4, 3))
        NODE("MatMul", "'x', 'keys'", "'scores'", "")
        NODE("Softmax", "'scores'", "'weights'", "")
        NODE("MatMul", "'weights', 'shared'", "'y'", ""))},
    {"filled_self_attention", "matmul reshape attention reshape", FILLED("'tokens'", "'tokens'")},
    {"fill_that_may_hide_a_nan", "matmul matmul select softmax matmul", FILLED("'tokens'", "'x'")},
    {"fill_over_foreign_keys", "matmul add matmul select softmax matmul",
        FILLED("'mixed'", "'tokens'")},
    {"fill_over_divided_keys", "matmul divide matmul select softmax matmul",
        FILLED("'ratios'", "'tokens'")},
    {"dense_block", "negate concat exp concat", ON_X(MATRICES,
        NODE("Neg", "'x'", "'a'", "")
        NODE("Concat", "'x', 'a'", "'b'", INTEGER("axis", 1))
        NODE("Exp", "'b'", "'c'", "")
        NODE("Concat", "'x', 'a', 'c', 'x'", "'y'", INTEGER("axis", 1)))},
    {"slices_that_rejoin", "copy negate concat", HALVES("'minus', 'front', 'back', 'minus'")},
    {"slices_out_of_order", "copy copy negate concat", HALVES("'back', 'front', 'minus'")},
    {"one_slice_twice", "copy copy negate concat", HALVES("'front', 'front', 'minus'")},
    {"repeated_heads", "concat grouped_attention", ON_X(SIZE(1) SIZE(2) SIZE(3) SIZE(4),
        I64_CONSTANT("axis", "1", 2) I64_CONSTANT("times", "5", 1, 1, 2, 1, 1)
        I64_CONSTANT("heads", "4", 1, 4, 3, 4)
        NODE("Concat", "'x', 'x'", "'query'", INTEGER("axis", 1))
        NODE("Unsqueeze", "'x', 'axis'", "'single'", "")
        NODE("Expand", "'single', 'times'", "'repeated'", "")
        NODE("Reshape", "'repeated', 'heads'", "'values'", "")
        NODE("Transpose", "'values'", "'keys'", INTEGERS("perm", 0, 1, 3, 2))
        NODE("MatMul", "'query', 'keys'", "'scores'", "")
        NODE("Softmax", "'scores'", "'weights'", "")
        NODE("MatMul", "'weights', 'values'", "'y'", ""))},
    {"causal_positions", "grouped_attention", MASKED(TOKENS, POSITIONS
        NODE("LessOrEqual", "'columns', 'rows'", "'is_seen'", "") HIDE_UNLESS("'is_seen'", -3e38))},
    {"causal_but_for_one_key", "less_or_equal select reshape attention", MASKED(TOKENS, POSITIONS
        NODE("Add", "'rows', 'step'", "'next'", "")
        NODE("LessOrEqual", "'columns', 'next'", "'is_seen'", "") HIDE_UNLESS("'is_seen'", -inf))},
    {"causal_window", "grouped_attention", MASKED(TOKENS, POSITIONS I64_CONSTANT("reach", "", 7)
        NODE("Sub", "'rows', 'columns'", "'age'", "")
        NODE("Less", "'age', 'reach'", "'is_near'", "")
        NODE("GreaterOrEqual", "'rows', 'columns'", "'is_past'", "")
        NODE("And", "'is_near', 'is_past'", "'is_seen'", "") HIDE_UNLESS("'is_seen'", -inf))},
    {"causal_triangle", "grouped_attention", MASKED(TOKENS,
        F32_CONSTANT("fill", "", -inf) I64_CONSTANT("square", "2", 260, 260)
        I64_CONSTANT("k", "", 1) NODE("Expand", "'fill', 'square'", "'full'", "")
        NODE("Trilu", "'full', 'k'", "'mask'", ""))},
    {"causal_constant", "grouped_attention", MASKED(FEW_TOKENS,
        F32_CONSTANT("mask", "3, 3", 0, -inf, -inf, 0, 0, -inf, -inf, 0, 0))},
    {"causal_but_for_one_score", "attention", MASKED(FEW_TOKENS,
        F32_CONSTANT("mask", "3, 3", 0, -inf, -inf, 0, 0, -inf, 0, 0, 1))},
    {"causal_but_for_a_small_fill", "attention", MASKED(FEW_TOKENS,
        F32_CONSTANT("mask", "3, 3", 0, -9, -9, 0, 0, -9, 0, 0, 0))},
    {"causal_with_padding", "copy reduce_maximum less and select grouped_attention",
        MASKED(TOKENS, POSITIONS PADDING NODE("LessOrEqual", "'columns', 'rows'", "'is_past'", "")
        NODE("And", "'is_past', 'is_real'", "'is_seen'", "") HIDE_UNLESS("'is_seen'", -inf))},
    /* A query whose earlier keys are all padding takes the mean of the later keys too. */
    {"causal_with_padding_and_a_finite_fill",
        "copy reduce_maximum less less_or_equal reshape and select attention",
        MASKED(TOKENS, POSITIONS PADDING NODE("LessOrEqual", "'columns', 'rows'", "'is_past'", "")
        NODE("And", "'is_past', 'is_real'", "'is_seen'", "") HIDE_UNLESS("'is_seen'", -3e38))},
    {"padding_for_each_query", "copy reduce_maximum less select attention", MASKED(FEW_TOKENS,
        F32_CONSTANT("zero", "", 0) I64_CONSTANT("square", "2", 3, 3) PADDING
        NODE("Expand", "'is_real', 'square'", "'is_seen'", "") HIDE_UNLESS("'is_seen'", -inf))},
    {"rotary", "rotary", ON_X(SIZE(1) SIZE(2) SIZE(2) SIZE(4),
        ROTATION("'x'", "'minus', 'front'", "'y'"))},
    {"partial_rotary", "rotary", ON_X(SIZE(1) SIZE(2) SIZE(2) SIZE(8),
        NODE("Split", "'x'", "'first', 'rest'", INTEGER("axis", 3))
        ROTATION("'first'", "'minus', 'front'", "'rotated'")
        NODE("Concat", "'rotated', 'rest'", "'y'", INTEGER("axis", 3)))},
    {"outer_product", "multiply", ON_X(SIZE(2) SIZE(1) SIZE(4),
        F32_CONSTANT("frequencies", "3, 1", 1, 0.1, 0.01)
        NODE("MatMul", "'frequencies', 'x'", "'y'", ""))},
    {"rotation_the_other_way", "multiply copy copy negate concat multiply add",
        ON_X(SIZE(1) SIZE(2) SIZE(2) SIZE(4), ROTATION("'x'", "'front', 'minus'", "'y'"))},
    {"projections", "matmul add copy copy copy attention", ON_X(SIZE(2) SIZE(3) SIZE(2),
        I64_CONSTANT("heads", "4", 2, 3, 2, 2)
        PROJECTION("q", "0, 2, 1, 3", 1, 2, 3, 4, 5, 6, 7, 8)
        PROJECTION("k", "0, 2, 3, 1", 0.1, 0, -0.1, 0.2, 0, 0.3, 0.1, -0.2)
        PROJECTION("v", "0, 2, 1, 3", 2, -1, 4, 0, 3, 1, -2, 5)
        NODE("MatMul", "'q', 'k'", "'scores'", "")
        NODE("Softmax", "'scores'", "'weights'", "")
        NODE("MatMul", "'weights', 'v'", "'y'", ""))},
    {"scaled_projection", "matmul add copy copy copy attention", ON_X(SIZE(2) SIZE(3) SIZE(2),
        I64_CONSTANT("heads", "4", 2, 3, 2, 2) F32_CONSTANT("scale", "", 0.3)
        F32_CONSTANT("w", "2, 4", 1, 2, 3, 4, 5, 6, 7, 8)
        NODE("MatMul", "'x', 'w'", "'unscaled'", "")
        NODE("Mul", "'unscaled', 'scale'", "'rows'", "")
        NODE("Reshape", "'rows', 'heads'", "'tokens'", "")
        NODE("Transpose", "'tokens'", "'q'", INTEGERS("perm", 0, 2, 1, 3))
        PROJECTION("k", "0, 2, 3, 1", 0.1, 0, -0.1, 0.2, 0, 0.3, 0.1, -0.2)
        PROJECTION("v", "0, 2, 1, 3", 2, -1, 4, 0, 3, 1, -2, 5)
        NODE("MatMul", "'q', 'k'", "'scores'", "")
        NODE("Softmax", "'scores'", "'weights'", "")
        NODE("MatMul", "'weights', 'v'", "'y'", ""))},
    {"long_recipe", "add", ON_X(SIZE(2) SIZE(1),
        I64_CONSTANT("shape", "2", 1, 512) F32_CONSTANT("one", "", 1)
        NODE("Expand", "'one', 'shape'", "'a'", "") NODE("Add", "'a', 'a'", "'b'", "")
        NODE("Add", "'b', 'b'", "'c'", "") NODE("Add", "'c', 'c'", "'d'", "")
        NODE("Add", "'d', 'd'", "'e'", "") NODE("Add", "'e', 'e'", "'f'", "")
        NODE("Add", "'f', 'f'", "'g'", "") NODE("Add", "'g', 'g'", "'h'", "")
        NODE("Add", "'x', 'h'", "'y'", ""))},
    {"batch_norm", "conv", ON_X(SIZE(1) SIZE(2) SIZE(3) SIZE(3),
        F32_CONSTANT("w", "2, 2, 1, 1", 1, 2, 3, 4) F32_CONSTANT("p", "2", 0.5, 3)
        NODE("Conv", "'x', 'w'", "'c'", "")
        NODE("BatchNormalization", "'c', 'p', 'p', 'p', 'p'", "'y'", ""))},
    {"block_along_one_axis", "reshape conv relu conv add reshape", ON_X(MATRICES,
        F32_CONSTANT("w", "3, 3, 1", 1, 2, 3, 4, -5, 6, 7, -8, 9) F32_CONSTANT("p", "3", 0.5, 3, 2)
        NODE("Conv", "'x', 'w'", "'c'", "")
        NODE("BatchNormalization", "'c', 'p', 'p', 'p', 'p'", "'normal'", "")
        NODE("Relu", "'normal'", "'inner'", "")
        NODE("Conv", "'inner', 'w'", "'outer'", "")
        NODE("Add", "'inner', 'outer'", "'y'", ""))},
    {"transposes_that_cancel", "relu", ON_X(MATRICES,
        NODE("Transpose", "'x'", "'a'", INTEGERS("perm", 1, 2, 0))
        NODE("Transpose", "'a'", "'b'", INTEGERS("perm", 2, 0, 1))
        NODE("Relu", "'b'", "'y'", ""))},
    {"even_gather", "copy", ON_X(MATRICES,
        I64_CONSTANT("places", "2, 2", -1, 1, 2, 0)
        NODE("Gather", "'x', 'places'", "'y'", INTEGER("axis", 2)))},
    {"uneven_gather", "gather", ON_X(MATRICES,
        I64_CONSTANT("places", "2, 2", 3, 1, 2, 1)
        NODE("Gather", "'x', 'places'", "'y'", INTEGER("axis", 2)))},
    {"duplicates", "multiply add multiply add", ON_X(MATRICES,
        F32_CONSTANT("three", "", 3) F32_CONSTANT("also_three", "", 3) F32_CONSTANT("four", "", 4)
        NODE("Mul", "'x', 'three'", "'a'", "")
        NODE("Mul", "'x', 'also_three'", "'b'", "")
        NODE("Add", "'a', 'b'", "'c'", "")
        NODE("Mul", "'x', 'four'", "'d'", "")
        NODE("Add", "'c', 'd'", "'y'", ""))},
    {"square", "multiply", ON_X(MATRICES,
        F32_CONSTANT("two", "", 2)
        NODE("Pow", "'x', 'two'", "'y'", ""))},
    {"nearly_silu_in_f64", "cast sigmoid multiply multiply", ON_X(MATRICES,
        F64_SCALAR("over_one", 1.000001)
        NODE("Cast", "'x'", "'wide'", INTEGER("to", 11))
        NODE("Sigmoid", "'wide'", "'gate'", "")
        NODE("Mul", "'wide', 'over_one'", "'product'", "")
        NODE("Mul", "'product', 'gate'", "'y'", ""))},
    {"attention_with_an_f64_scale", "cast matmul divide softmax matmul", ON_X(MATRICES,
        F64_SCALAR("three", 3)
        NODE("Cast", "'x'", "'wide'", INTEGER("to", 11))
        NODE("Transpose", "'wide'", "'keys'", INTEGERS("perm", 0, 2, 1))
        NODE("MatMul", "'wide', 'keys'", "'scores'", "")
        NODE("Div", "'scores', 'three'", "'scaled'", "")
        NODE("Softmax", "'scaled'", "'weights'", "")
        NODE("MatMul", "'weights', 'wide'", "'y'", ""))},
    {"norm_with_an_f64_epsilon", "cast multiply reduce_mean add sqrt divide", ON_X(MATRICES,
        F64_SCALAR("epsilon", 0.1)
        NODE("Cast", "'x'", "'wide'", INTEGER("to", 11))
        NODE("Mul", "'wide', 'wide'", "'squares'", "")
        NODE("ReduceMean", "'squares'", "'variance'", INTEGERS("axes", -1))
        NODE("Add", "'variance', 'epsilon'", "'safe'", "")
        NODE("Sqrt", "'safe'", "'root'", "")
        NODE("Div", "'wide', 'root'", "'y'", ""))},
};
/* clang-format on */

static loaded_model infer_with(const pass_case *subject, const char *option)
{
    loaded_model model = load_text(subject->model, "REF", option);
    tenon_tensor *input = NULL;
    assert_ok(tenon_infer_request_get_input(model.request, 0, &input));
    float *numbers = tenon_tensor_data(input);
    for (int64_t index = 0; index < tenon_shape_elements(tenon_tensor_shape(input)); index++) {
        numbers[index] = 2 * sinf((float)index * 1.7F);
    }
    assert_ok(tenon_infer_request_infer(model.request));
    return model;
}

static void check_case(void **state)
{
    const pass_case *subject = *state;
    loaded_model plain = infer_with(subject, "passes=off");
    loaded_model optimized = infer_with(subject, NULL);
    tenon_tensor *expected = NULL;
    assert_ok(tenon_infer_request_get_output(plain.request, 0, &expected));
    assert_output(&optimized, 0, tenon_tensor_retain(expected));

    tenon_plan *plan = NULL;
    assert_ok(tenon_core_plan_network(harness_core(), optimized.network, "REF", NULL, &plan));
    char operations[256] = "";
    for (size_t index = 0; index < plan->step_count; index++) {
        size_t length = strlen(operations);
        snprintf(operations + length, sizeof operations - length, "%s%s", index > 0 ? " " : "",
                 plan->steps[index]->operation);
    }
    assert_string_equal(operations, subject->operations);
    tenon_plan_release(plan);
    unload(&plain);
    unload(&optimized);
}

/* XXH3 gives these two the same hash if their types are its seeds. */
static void short_constants_of_two_types_stay_apart(void **state)
{
    (void)state;
    /* clang-format off */
    loaded_model model = load_text(
        MODEL(17, INPUT("a", U8) INPUT("b", I8) OUTPUT("c") OUTPUT("d")
              INITIALIZER("unsigned", U8, "3", "int32_data: [1, 1, 1]")
              INITIALIZER("signed", I8, "3", "int32_data: [1, 1, 5]")
              NODE("Add", "'a', 'unsigned'", "'c'", "")
              NODE("Add", "'b', 'signed'", "'d'", "")), "REF", NULL);
    /* clang-format on */
    bind_input(&model, 0, make_tensor(TENON_U8, DIMENSIONS(3), NULL));
    bind_input(&model, 1, make_tensor(TENON_I8, DIMENSIONS(3), NULL));
    assert_ok(tenon_infer_request_infer(model.request));
    assert_output(&model, 0, make_tensor(TENON_U8, DIMENSIONS(3), NUMBERS(2, 3, 4)));
    assert_output(&model, 1, make_tensor(TENON_I8, DIMENSIONS(3), NUMBERS(2, 3, 8)));
    unload(&model);
}

int main(void)
{
    struct CMUnitTest tests[1 + COUNT_OF(cases)] = {
        cmocka_unit_test(short_constants_of_two_types_stay_apart)};
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        tests[1 + index] = (struct CMUnitTest){cases[index].name, check_case,
                                               .initial_state = (void *)&cases[index]};
    }
    return cmocka_run_group_tests(tests, harness_start, harness_stop);
}
