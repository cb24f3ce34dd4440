#include "plugins/gpu/operators/fusion/expression.h"

#include "plugins/gpu/operators/definitions.h"
#include "plugins/gpu/operators/fusion/sampling.h"
#include "plugins/gpu/operators/integers/quantization.h"

#include <inttypes.h>
#include <stdio.h>

#define PRINT(...) gpu_listing_print(&expression->listing, __VA_ARGS__)

/* A program has these functions only if it asks for them. See arithmetic.cl. */
#define LIBRARY_UNARIES (UINT64_MAX << TENON_UNARY_ELU)
#define LIBRARY_BINARIES                                                                           \
    (1 << TENON_BINARY_REMAINDER | 1 << TENON_BINARY_MODULO | 1 << TENON_BINARY_POWER)

/* A term is a short OpenCL expression. */
typedef struct term {
    char text[24];
} term;

/* A request asks for a value's elements at an index. */
typedef struct request {
    gpu_index index;
    bool is_complete; /* The kernel asks for each of the value's elements exactly once. */
} request;

static size_t evaluate(gpu_expression *expression, const tenon_value *value, request wanted);

static term number_term(gpu_expression *expression, int64_t number, bool is_literal)
{
    term result;
    if (is_literal) {
        snprintf(result.text, sizeof result.text, "%d", (int)number);
    } else {
        snprintf(result.text, sizeof result.text, "numbers[%zu]",
                 gpu_listing_add_number(&expression->listing, number));
    }
    return result;
}

/* Kernels over single elements are small, and not worth a program for each type and function. */
static bool is_specialized(const gpu_expression *expression)
{
    return expression->frames.run > 1;
}

static term type_term(gpu_expression *expression, tenon_element_type type)
{
    return number_term(expression, type, type == TENON_F32 || is_specialized(expression));
}

/* `used` gets a bit for each function that the term may stand for. */
static term function_term(gpu_expression *expression, int function, uint64_t *used)
{
    const bool is_literal = expression->group->count > 1 || is_specialized(expression);
    *used |= is_literal ? UINT64_C(1) << function : UINT64_MAX;
    return number_term(expression, function, is_literal);
}

void gpu_expression_begin(gpu_expression *expression, const gpu_walk *walk, const gpu_view *output)
{
    expression->listing.buffers[0] = *output;
    expression->listing.buffer_count = 1;
    for (size_t axis = 0; axis < output->shape.rank; axis++) {
        expression->output_index.strides[axis] = output->strides[axis];
    }
    PRINT("#define EXPRESSION");
    gpu_frames_begin(&expression->frames, &expression->listing, walk);
}

void gpu_expression_record(gpu_expression *expression, gpu_evaluation evaluation)
{
    expression->listing.has_failed |= expression->evaluation_count == GPU_MAX_EVALUATIONS;
    if (!expression->listing.has_failed) {
        expression->evaluations[expression->evaluation_count++] = evaluation;
    }
}

size_t gpu_expression_declare(gpu_expression *expression, tenon_element_type type)
{
    PRINT(" %s v%zu[SPAN];", gpu_number_name(type), expression->variable_count);
    return expression->variable_count++;
}

/* ---- Memory ---- */

/* Prints a LOAD or a STORE of a variable, at an offset from the start of a buffer. */
static void print_access(gpu_expression *expression, const char *verb, size_t variable,
                         size_t buffer, gpu_index at)
{
    const gpu_view *view = &expression->listing.buffers[buffer];
    const int64_t stride = gpu_index_run_stride(&expression->frames, &at);
    const term type = type_term(expression, view->type);
    gpu_index absolute = at;
    absolute.offset += view->offset;
    if (expression->width > 1 && stride == 1 &&
        (view->type == TENON_F32 || view->type == TENON_F16 || view->type == TENON_U8) &&
        gpu_index_is_aligned(&expression->frames, &absolute, 1, expression->width)) {
        PRINT(" %s_%s(", verb, view->type == TENON_U8 ? "BYTES" : "PIECES");
    } else {
        PRINT(" %s(%s, %s, ", verb, gpu_number_name(view->type),
              number_term(expression, stride, stride == 0).text);
    }
    PRINT("v%zu, %s, x[%zu], ", variable, type.text, buffer);
    gpu_index_print(&expression->frames, &at);
    PRINT(")");
}

static gpu_index locate(gpu_expression *expression, const gpu_view *view, const gpu_index *index)
{
    return gpu_index_through(&expression->frames, index, &view->shape, view->strides);
}

size_t gpu_expression_load(gpu_expression *expression, const gpu_view *view, const gpu_index *index)
{
    gpu_listing *listing = &expression->listing;
    const gpu_index at = locate(expression, view, index);
    const size_t buffer = gpu_listing_find_buffer(listing, view);
    if (!gpu_index_equal(&at, &expression->output_index)) {
        listing->read_in_place &= ~(UINT32_C(1) << buffer);
    }
    const size_t variable = gpu_expression_declare(expression, view->type);
    print_access(expression, "LOAD", variable, buffer, at);
    return variable;
}

void gpu_expression_store(gpu_expression *expression, size_t variable)
{
    print_access(expression, "STORE", variable, 0, expression->output_index);
}

static void store_member(gpu_expression *expression, const tenon_value *value)
{
    for (size_t number = 0; number < expression->evaluation_count; number++) {
        const gpu_evaluation *known = &expression->evaluations[number];
        if (known->value == value && known->is_complete) {
            const gpu_view *view = &expression->schedule->views[value->id];
            const gpu_index at = locate(expression, view, &known->index);
            const size_t buffer = gpu_listing_find_buffer(&expression->listing, view);
            expression->listing.read_in_place &= ~(UINT32_C(1) << buffer);
            print_access(expression, "STORE", known->variable, buffer, at);
            return;
        }
    }
    expression->listing.has_failed = true;
}

bool gpu_expression_end(gpu_expression *expression, size_t first)
{
    for (size_t index = first; index < expression->group->count; index++) {
        if (expression->group->members[index].is_stored) {
            store_member(expression, expression->group->members[index].value);
        }
    }
    PRINT("\n#define WIDTH %d\n#define UNARIES %" PRIu64 "UL\n#define BINARIES %" PRIu64 "UL\n",
          (int)expression->width, expression->unaries & LIBRARY_UNARIES,
          expression->binaries & LIBRARY_BINARIES);
    return !expression->listing.has_failed &&
           expression->listing.length + 2 * sizeof(gpu_definitions) <
               sizeof expression->listing.text;
}

/* ---- Arithmetic ---- */

/* Returns the request for an input that broadcasts to its node's `shape`. */
static request broadcast(gpu_expression *expression, request wanted, const tenon_shape *shape,
                         const tenon_shape *input)
{
    if (tenon_shape_equal(shape, input)) {
        return wanted;
    }
    const gpu_index dense = gpu_index_dense(0, input);
    return (request){gpu_index_through(&expression->frames, &wanted.index, shape, dense.strides)};
}

static size_t evaluate_input(gpu_expression *expression, const tenon_node *node, size_t position,
                             request wanted)
{
    const tenon_value *input = node->inputs[position];
    return evaluate(expression, input,
                    broadcast(expression, wanted, &node->outputs[0]->shape, &input->shape));
}

static size_t declare_result(gpu_expression *expression, const tenon_node *node)
{
    return gpu_expression_declare(expression, node->outputs[0]->type);
}

static void print_unary(gpu_expression *expression, const tenon_node *node, size_t input)
{
    const tenon_operation *operation = node->operation;
    const tenon_element_type type = node->inputs[0]->type;
    const bool is_fast =
        type == TENON_F32 && expression->schedule->options.precision == TENON_PRECISION_F16;
    const term function =
        function_term(expression, (int)operation->as.unary.function, &expression->unaries);
    const term type_name = type_term(expression, type);
    const size_t alpha = gpu_listing_add_float(&expression->listing, operation->as.unary.alpha);
    gpu_listing_add_float(&expression->listing, operation->as.unary.beta);
    PRINT("%sunary_%s(%s, %s, v%zu[i], ALPHA_BETA(%zu))", is_fast ? "fast_" : "",
          gpu_number_name(type), function.text, type_name.text, input, alpha);
}

static size_t add_pointwise(gpu_expression *expression, const tenon_node *node, request wanted)
{
    size_t inputs[3] = {0};
    for (size_t position = 0; position < node->input_count; position++) {
        inputs[position] = evaluate_input(expression, node, position, wanted);
    }
    const tenon_operation *operation = node->operation;
    const tenon_element_type from = node->inputs[0]->type;
    const char *number = gpu_number_name(node->outputs[0]->type);
    const term type = type_term(expression, node->outputs[0]->type);
    const size_t result = declare_result(expression, node);
    PRINT(" EACH v%zu[i] = narrow_%s(%s, ", result, number, type.text);
    if (operation->kind == TENON_OPERATOR_UNARY) {
        print_unary(expression, node, inputs[0]);
    } else if (operation->kind == TENON_OPERATOR_BINARY) {
        const term function =
            function_term(expression, (int)operation->as.binary.function, &expression->binaries);
        PRINT("binary_%s(%s, %s, v%zu[i], v%zu[i])", gpu_number_name(from), function.text,
              type_term(expression, from).text, inputs[0], inputs[1]);
    } else if (operation->kind == TENON_OPERATOR_SELECT) {
        PRINT("v%zu[i] ? v%zu[i] : v%zu[i]", inputs[0], inputs[1], inputs[2]);
    } else {
        PRINT("%s_from_%s(%s, %s, v%zu[i])", number, gpu_number_name(from), type.text,
              type_term(expression, from).text, inputs[0]);
    }
    PRINT(");");
    return result;
}

/* A quantize or a dequantize of u8 takes a scale and a zero point that are known as numbers. */
static size_t add_conversion(gpu_expression *expression, const tenon_node *node, request wanted)
{
    const size_t input = evaluate_input(expression, node, 0, wanted);
    gpu_quantization known;
    const bool is_known = gpu_read_quantization(expression->schedule, node, &known);
    const size_t scale = is_known ? gpu_listing_add_float(&expression->listing, known.scale)
                                  : evaluate_input(expression, node, 1, wanted);
    const size_t zero = is_known ? gpu_listing_add_float(&expression->listing, known.zero_point)
                                 : evaluate_input(expression, node, 2, wanted);
    const size_t result = declare_result(expression, node);
    PRINT(" EACH v%zu[i] = %squantize(v%zu[i], ", result,
          node->operation->kind == TENON_OPERATOR_QUANTIZE ? "" : "de", input);
    if (is_known) {
        PRINT("ALPHA_BETA(%zu));", scale);
    } else {
        PRINT("v%zu[i], v%zu[i]);", scale, zero);
    }
    return result;
}

/* ---- Movement ---- */

static size_t add_copy(gpu_expression *expression, const tenon_node *node, request wanted)
{
    gpu_view inverse;
    const gpu_view pattern = gpu_view_of_alias(node);
    wanted.index = locate(expression, &pattern, &wanted.index);
    wanted.index.offset += pattern.offset;
    wanted.is_complete &= gpu_view_invert(&pattern, &node->inputs[0]->shape, &inverse);
    return evaluate(expression, node->inputs[0], wanted);
}

static request shifted(gpu_expression *expression, const tenon_node *node, request wanted,
                       const gpu_shift *shift)
{
    return (request){
        gpu_index_shifted(&expression->frames, &wanted.index, &node->outputs[0]->shape, shift),
        wanted.is_complete && shift->wraps};
}

/* Tells whether a member is a slice that starts at `first` along an axis of `whole`. */
static bool is_slice(const gpu_expression *expression, const tenon_value *part, gpu_view whole,
                     size_t axis, int64_t first)
{
    const gpu_member *member = gpu_group_find(expression->group, part);
    if (!member || member->is_stored || part->producer->operation->kind != TENON_OPERATOR_COPY ||
        tenon_shape_elements(&part->producer->inputs[0]->shape) !=
            tenon_shape_elements(&whole.shape)) {
        return false;
    }
    const gpu_view pattern = gpu_view_of_alias(part->producer);
    gpu_view_slice(&whole, axis, first, part->shape.dimensions[axis], 1);
    return gpu_view_coincides(&whole, &pattern);
}

/* A roll is written as the end of a value followed by its start. Returns that value, or NULL. */
static const tenon_value *match_roll(const gpu_expression *expression, const tenon_node *concat)
{
    const tenon_value *result = concat->outputs[0];
    const tenon_value *const *parts = concat->inputs;
    const size_t axis = concat->operation->as.along.axis;
    const gpu_view whole = gpu_view_contiguous(result->type, &result->shape, GPU_LAST_AXIS);
    const bool is_roll =
        concat->input_count == 2 && is_slice(expression, parts[1], whole, axis, 0) &&
        is_slice(expression, parts[0], whole, axis, parts[1]->shape.dimensions[axis]) &&
        parts[0]->producer->inputs[0] == parts[1]->producer->inputs[0];
    return is_roll ? parts[0]->producer->inputs[0] : NULL;
}

static size_t add_concat(gpu_expression *expression, const tenon_node *node, request wanted)
{
    const size_t axis = node->operation->as.along.axis;
    const tenon_value *rolled = match_roll(expression, node);
    gpu_shift shift = {.shape = node->outputs[0]->shape, .wraps = rolled != NULL};
    if (rolled) {
        shift.amounts[axis] = node->inputs[1]->shape.dimensions[axis];
        return evaluate(expression, rolled, shifted(expression, node, wanted, &shift));
    }
    const size_t result = declare_result(expression, node);
    for (size_t position = 0; position < node->input_count; position++) {
        shift.shape = node->inputs[position]->shape;
        const request part = shifted(expression, node, wanted, &shift);
        const size_t input = evaluate(expression, node->inputs[position], part);
        PRINT(" EACH v%zu[i] = inside%zu ? v%zu[i] : v%zu[i];", result, part.index.frame, input,
              position == 0 ? input : result);
        shift.amounts[axis] -= shift.shape.dimensions[axis];
    }
    return result;
}

static size_t add_pad(gpu_expression *expression, const tenon_node *node, request wanted)
{
    gpu_shift shift = {.shape = node->inputs[0]->shape};
    for (size_t axis = 0; axis < shift.shape.rank; axis++) {
        shift.amounts[axis] = -node->operation->as.pad.before[axis];
    }
    const request inner = shifted(expression, node, wanted, &shift);
    const size_t input = evaluate(expression, node->inputs[0], inner);
    term fill = {"0"};
    if (node->inputs[1]) {
        snprintf(fill.text, sizeof fill.text, "v%zu[i]",
                 evaluate(expression, node->inputs[1], (request){0}));
    }
    const size_t result = declare_result(expression, node);
    PRINT(" EACH v%zu[i] = inside%zu ? v%zu[i] : %s;", result, inner.index.frame, input, fill.text);
    return result;
}

static size_t add_resize(gpu_expression *expression, const tenon_node *node, request wanted)
{
    const size_t result = declare_result(expression, node);
    gpu_sampling_print(expression->schedule, &expression->frames, node, &wanted.index,
                       expression->width, result);
    return result;
}

/* Only the start of a head is rotated, as far as the tables reach. Each element's partner lies in
 * the other half of that start. */
static size_t add_rotation(gpu_expression *expression, const tenon_node *node, request wanted)
{
    gpu_frames *frames = &expression->frames;
    const tenon_shape *head = &node->outputs[0]->shape;
    const size_t last = head->rank - 1;
    gpu_shift shift = {.shape = *head};
    const tenon_shape *start = &shift.shape;
    shift.shape.dimensions[last] = node->inputs[1]->shape.dimensions[last];
    const bool is_partial = !tenon_shape_equal(start, head);
    const request own = is_partial ? shifted(expression, node, wanted, &shift) : wanted;

    shift.amounts[last] = start->dimensions[last] / 2;
    const size_t half = gpu_index_shifted(frames, &own.index, start, &shift).frame;
    shift.wraps = true;
    gpu_index other = gpu_index_shifted(frames, &own.index, start, &shift);
    other = gpu_index_through(frames, &other, start, gpu_index_dense(0, head).strides);
    const size_t partner = evaluate(expression, node->inputs[0], (request){other});
    const size_t input = evaluate(expression, node->inputs[0], wanted);
    size_t tables[2];
    for (size_t position = 0; position < 2; position++) {
        const tenon_value *table = node->inputs[1 + position];
        tables[position] =
            evaluate(expression, table, broadcast(expression, own, start, &table->shape));
    }
    const size_t result = declare_result(expression, node);
    PRINT(" EACH v%zu[i] = ", result);
    if (is_partial) {
        PRINT("!inside%zu ? v%zu[i] : ", own.index.frame, input);
    }
    PRINT("v%zu[i] * v%zu[i] + (inside%zu ? -v%zu[i] : v%zu[i]) * v%zu[i];", input, tables[0], half,
          partner, partner, tables[1]);
    return result;
}

/* ---- Rows ---- */

/* Returns the variable of a node's first input, and fails unless a run is one whole row of it. */
static size_t evaluate_row(gpu_expression *expression, const tenon_node *node, request wanted)
{
    const gpu_frames *frames = &expression->frames;
    const tenon_shape *shape = &node->inputs[0]->shape;
    const size_t axis = (size_t)__builtin_ctz(gpu_row_axes(node));
    const int64_t stride = tenon_shape_product(shape, axis + 1, shape->rank);
    expression->listing.has_failed |=
        !expression->has_teams || shape->dimensions[axis] != frames->run ||
        gpu_index_run_stride(frames, &wanted.index) != stride ||
        !gpu_index_is_aligned(frames, &wanted.index, stride, stride * frames->run);
    return evaluate(expression, node->inputs[0], wanted);
}

/* The result must be the same all along the run, which then walks over the row that is reduced. */
static size_t add_reduction(gpu_expression *expression, const tenon_node *node, request wanted)
{
    const size_t axis = (size_t)__builtin_ctz(gpu_row_axes(node));
    const gpu_index dense = gpu_index_dense(0, &node->inputs[0]->shape);
    request row = wanted;
    row.index = gpu_index_through(&expression->frames, &wanted.index, &node->outputs[0]->shape,
                                  dense.strides);
    const gpu_frame *frame = &expression->frames.frames[row.index.frame];
    if (frame->run_axis == GPU_NO_AXIS || row.index.strides[frame->run_axis] != 0 ||
        frame->shape.dimensions[frame->run_axis] != expression->frames.run) {
        expression->listing.has_failed = true;
        return 0;
    }
    row.index.strides[frame->run_axis] = dense.strides[axis];
    const size_t input = evaluate_row(expression, node, row);
    const size_t result = declare_result(expression, node);
    PRINT(" reduce_row(team, %d, v%zu, v%zu);", (int)node->operation->as.reduce.function, input,
          result);
    return result;
}

static size_t add_softmax(gpu_expression *expression, const tenon_node *node, request wanted)
{
    const size_t input = evaluate_row(expression, node, wanted);
    const size_t result = declare_result(expression, node);
    PRINT(" softmax_row(team, v%zu, v%zu);", input, result);
    return result;
}

/* Loads the means of a normalization's rows, and then their variances into the next variable. */
static size_t load_statistics(gpu_expression *expression, const tenon_node *node, request wanted)
{
    const tenon_value *result = node->outputs[0];
    tenon_shape rows = result->shape;
    for (size_t axis = node->operation->as.normalize.first_axis; axis < rows.rank; axis++) {
        rows.dimensions[axis] = 1;
    }
    const int64_t count = tenon_shape_elements(&rows);
    gpu_view both = gpu_view_contiguous(TENON_F32, &(tenon_shape){1, {2 * count}}, GPU_LAST_AXIS);
    both.storage = expression->schedule->statistics[result->id];
    gpu_index row = broadcast(expression, wanted, &result->shape, &rows).index;
    const size_t means = gpu_expression_load(expression, &both, &row);
    row.offset += count;
    gpu_expression_load(expression, &both, &row);
    return means;
}

static size_t add_normalization(gpu_expression *expression, const tenon_node *node, request wanted)
{
    const bool has_team = gpu_needs_team(expression->schedule, node);
    const size_t input = has_team ? evaluate_row(expression, node, wanted)
                                  : evaluate(expression, node->inputs[0], wanted);
    const size_t means = has_team ? 0 : load_statistics(expression, node, wanted);
    const size_t result = declare_result(expression, node);
    if (has_team) {
        PRINT(" normalize_row(team, ");
    } else {
        PRINT(" standardize(v%zu, v%zu, ", means, means + 1);
    }
    PRINT("%d, as_float(numbers[%zu]), v%zu, v%zu);",
          node->operation->as.normalize.root_mean_square,
          gpu_listing_add_float(&expression->listing, node->operation->as.normalize.epsilon), input,
          result);
    for (size_t position = 1; position < node->input_count; position++) {
        if (node->inputs[position]) {
            const size_t operand = evaluate_input(expression, node, position, wanted);
            PRINT(" EACH v%zu[i] %c= v%zu[i];", result, position == 1 ? '*' : '+', operand);
        }
    }
    return result;
}

/* ---- Values ---- */

static size_t add_node(gpu_expression *expression, const tenon_node *node, request wanted)
{
    switch (node->operation->kind) {
    case TENON_OPERATOR_RESHAPE:
        return evaluate(expression, node->inputs[0], wanted);
    case TENON_OPERATOR_COPY:
        return add_copy(expression, node, wanted);
    case TENON_OPERATOR_CONCAT:
        return add_concat(expression, node, wanted);
    case TENON_OPERATOR_PAD:
        return add_pad(expression, node, wanted);
    case TENON_OPERATOR_RESIZE:
        return add_resize(expression, node, wanted);
    case TENON_OPERATOR_ROTARY:
        return add_rotation(expression, node, wanted);
    case TENON_OPERATOR_REDUCE:
        return add_reduction(expression, node, wanted);
    case TENON_OPERATOR_SOFTMAX:
        return add_softmax(expression, node, wanted);
    case TENON_OPERATOR_NORMALIZE:
        return add_normalization(expression, node, wanted);
    case TENON_OPERATOR_QUANTIZE:
    case TENON_OPERATOR_DEQUANTIZE:
        return add_conversion(expression, node, wanted);
    default:
        return add_pointwise(expression, node, wanted);
    }
}

static size_t evaluate(gpu_expression *expression, const tenon_value *value, request wanted)
{
    if (expression->listing.has_failed) {
        return 0;
    }
    for (size_t number = 0; number < expression->evaluation_count; number++) {
        gpu_evaluation *known = &expression->evaluations[number];
        if (known->value == value && gpu_index_equal(&known->index, &wanted.index)) {
            known->is_complete |= wanted.is_complete;
            return known->variable;
        }
    }
    const size_t variable =
        gpu_group_find(expression->group, value)
            ? add_node(expression, value->producer, wanted)
            : gpu_expression_load(expression, &expression->schedule->views[value->id],
                                  &wanted.index);
    gpu_expression_record(expression,
                          (gpu_evaluation){value, wanted.index, variable, wanted.is_complete});
    return variable;
}

size_t gpu_expression_evaluate(gpu_expression *expression, const tenon_value *root,
                               const gpu_index *index)
{
    return evaluate(expression, root, (request){*index, true});
}
