/* Cases of attention, and of the rotation of its queries and keys. */
#include "tests/conformance/ops/cases/cases.h"

#include <math.h>

/* The variants are without a mask, with one, and with one that leaves some queries no key. */
tenon_value_id attention_case(trial *self, unsigned variant)
{
    tenon_element_type type = case_type(self, FLOATS);
    int64_t batch = random_dimension(2);
    int64_t heads = random_dimension(3);
    int64_t queries = case_dimension(self, 129);
    int64_t keys = random_dimension(200);
    int64_t depth = one_in(2) ? ONE_SIZE_OF(32, 64, 128) : random_dimension(65);
    int64_t width = one_in(4) ? random_dimension(65) : depth;
    tenon_value_id operands[4] = {[3] = TENON_NO_VALUE};
    operands[0] =
        trial_input(self, random_tensor(type, SHAPE(batch, heads, queries, depth), -2, 2));
    operands[1] = trial_input(self, random_tensor(type, SHAPE(batch, heads, keys, depth), -2, 2));
    operands[2] = trial_operand(self, random_terms(type, SHAPE(batch, heads, keys, width)));
    if (variant == 2) {
        tenon_shape shape = random_broadcast(SHAPE(batch, heads, queries, keys));
        shape.dimensions[3] = one_in(6) ? 1 : keys;
        operands[3] =
            trial_operand(self, random_logits(type, &shape, 3, one_in(2) ? -INFINITY : -1e4));
    }
    if (variant == 3) {
        operands[3] =
            trial_operand(self, random_logits(type, SHAPE(1, 1, queries, 1), 2, -INFINITY));
    }
    self->accuracy.magnitude = 0.5;
    tenon_operation operation = {.kind = TENON_OPERATOR_ATTENTION,
                                 .as.attention = {1 / sqrtf((float)depth), variant == 3}};
    return trial_node(self, operation, operands, 4);
}

/* Makes NaN of all that lies past each row's length, along an axis of an f64 tensor. */
static tenon_tensor *spoil_past(tenon_tensor *reals, size_t axis, const tenon_tensor *lengths)
{
    const tenon_shape *shape = tenon_tensor_shape(reals);
    const int64_t *length = tenon_tensor_data(lengths);
    int64_t row_elements = tenon_shape_product(shape, 1, shape->rank);
    int64_t stride = tenon_shape_product(shape, axis + 1, shape->rank);
    double *values = tenon_tensor_data(reals);
    for (int64_t i = 0; i < tenon_shape_elements(shape); i++) {
        if (i / stride % shape->dimensions[axis] >= length[i / row_elements]) {
            values[i] = NAN;
        }
    }
    return reals;
}

static tenon_tensor *random_cache(const tenon_shape *shape, const tenon_tensor *lengths)
{
    tenon_tensor *reals = random_tensor(TENON_F64, shape, -2, 2);
    return lengths ? spoil_past(reals, 2, lengths) : reals;
}

/* Gives the first head two values that must reach only the queries that see them: an infinity at
 * the first query's position, which a window hides from later ones, and NaN at the last query's. */
static void plant_hidden_values(tenon_tensor *reals, int64_t queries, const tenon_tensor *lengths)
{
    const int64_t length = *(const int64_t *)tenon_tensor_data(lengths);
    const int64_t width = tenon_tensor_shape(reals)->dimensions[3];
    double *values = tenon_tensor_data(reals);
    if (width > 2) {
        values[(length - queries) * width] = INFINITY;
        values[length * width - 1] = NAN;
    }
}

/* Masked queries may be left with no key, so only those cases ask for zeros. */
static tenon_operation grouped_operation(unsigned variant, int64_t depth, int64_t keys)
{
    bool is_any = variant == GROUPED_ANY;
    bool has_window = variant == GROUPED_WINDOW || (is_any && one_in(4));
    bool is_causal =
        has_window || variant == GROUPED_TOKEN || variant == GROUPED_CHUNK || (is_any && one_in(2));
    int64_t window = has_window ? 1 + (int64_t)random_below((size_t)keys) : 0;
    return (tenon_operation){
        .kind = TENON_OPERATOR_GROUPED_ATTENTION,
        .as.grouped_attention = {window, 1 / sqrtf((float)depth), is_any, is_causal}};
}

/* Only the last variant has lengths that are shorter than the queries, or out of range. */
static tenon_tensor *random_lengths(unsigned variant, int64_t batch, int64_t queries, int64_t keys)
{
    if (variant != GROUPED_ANY) {
        return random_tensor(TENON_I64, SHAPE(batch), (double)queries, (double)keys + 1);
    }
    return one_in(3) ? NULL : random_tensor(TENON_I64, SHAPE(batch), -2, (double)keys + 3);
}

tenon_value_id grouped_attention_case(trial *self, unsigned variant)
{
    tenon_element_type type = case_type(self, FLOATS & ~(1 << TENON_F64));
    int64_t batch = random_dimension(2);
    int64_t groups = random_dimension(3);
    int64_t heads = groups * ONE_OF(1, 2, 3, 4, 7);
    int64_t queries = variant <= GROUPED_MASKED_TOKEN ? 1 : random_dimension(70);
    int64_t keys = queries + random_dimension(200) - 1;
    int64_t depth = one_in(3) ? random_dimension(65) : ONE_SIZE_OF(32, 64, 80, 128);
    int64_t width = one_in(6) ? random_dimension(65) : depth;
    tenon_tensor *lengths = random_lengths(variant, batch, queries, keys);

    tenon_value_id operands[] = {[TENON_ATTENTION_MASK] = TENON_NO_VALUE, TENON_NO_VALUE};
    operands[TENON_ATTENTION_QUERY] =
        trial_input(self, random_tensor(TENON_F32, SHAPE(batch, heads, queries, depth), -2, 2));
    operands[TENON_ATTENTION_KEY] = trial_input(
        self, converted(random_cache(SHAPE(batch, groups, keys, depth), lengths), type));
    tenon_tensor *values = random_cache(SHAPE(batch, groups, keys, width), lengths);
    if (variant == GROUPED_CHUNK || variant == GROUPED_WINDOW) {
        plant_hidden_values(values, queries, lengths);
    }
    operands[TENON_ATTENTION_VALUE] = trial_input(self, converted(values, type));
    if (variant == GROUPED_MASKED_TOKEN || variant == GROUPED_MASKED_CHUNK) {
        const tenon_shape shape = *SHAPE(batch, one_in(3) ? heads : 1, queries, keys);
        tenon_tensor *mask = random_tensor(TENON_F64, &shape, -3, 3);
        operands[TENON_ATTENTION_MASK] =
            trial_input(self, converted(spoil_past(mask, 3, lengths), TENON_F32));
    } else if (variant == GROUPED_ANY && one_in(2)) {
        const tenon_shape shape = random_broadcast(SHAPE(batch, heads, queries, keys));
        operands[TENON_ATTENTION_MASK] =
            trial_operand(self, random_logits(TENON_F32, &shape, 3, -INFINITY));
    }
    if (lengths != NULL) {
        operands[TENON_ATTENTION_LENGTHS] = trial_operand(self, lengths);
    }
    self->accuracy.magnitude = 0.5;
    return trial_node(self, grouped_operation(variant, depth, keys), operands, COUNT_OF(operands));
}

/* The variants have the members of a pair apart, and side by side. */
tenon_value_id rotary_case(trial *self, unsigned variant)
{
    int64_t batch = random_dimension(2);
    int64_t heads = random_dimension(4);
    int64_t tokens = case_dimension(self, 40);
    int64_t pairs = one_in(2) ? ONE_SIZE_OF(16, 32, 64) : random_dimension(40);
    int64_t width = 2 * pairs + (one_in(3) ? random_dimension(20) : 0);
    tenon_shape table = random_broadcast(SHAPE(batch, heads, tokens, 1));
    table.dimensions[3] = 2 * pairs;
    tenon_value_id x =
        trial_input(self, random_terms(TENON_F32, SHAPE(batch, heads, tokens, width)));
    tenon_value_id cosines = trial_operand(self, random_tensor(TENON_F32, &table, -1, 1));
    tenon_value_id sines = trial_operand(self, random_tensor(TENON_F32, &table, -1, 1));
    self->accuracy.magnitude = 1;
    const tenon_operation operation = {.kind = TENON_OPERATOR_ROTARY, .as.rotary = {variant == 2}};
    return NODE(self, operation, x, cosines, sines);
}
