/* Builds a trial's graph, and the listing that describes the graph in a failure's report. */
#include "tests/conformance/ops/trial.h"

#include <stdlib.h>
#include <string.h>

tenon_element_type trial_find_precision(tenon_core *core)
{
    tenon_builder *builder = graph_begin(core, "precision");
    tenon_value_id x = tenon_builder_add_input(builder, "x", TENON_F32, SHAPE(TENON_DYNAMIC));
    tenon_builder_add_output(builder, "y", graph_relu(builder, x));
    tenon_network *network = graph_finish(builder);
    tenon_executable_network *executable = target_load(core, network, NULL);
    tenon_properties *properties = NULL;
    EXPECT_OK(tenon_executable_network_get_properties(executable, &properties));
    const char *name = tenon_properties_find(properties, "precision");
    EXPECT(name != NULL, "there is no property precision");
    tenon_element_type precision = TENON_F16; /* tf32 has as many digits */
    if (strcmp(name, "f32") == 0) {
        precision = TENON_F32;
    } else if (strcmp(name, "bf16") == 0) {
        precision = TENON_BF16;
    }
    tenon_properties_release(properties);
    tenon_executable_network_release(executable);
    tenon_network_release(network);
    return precision;
}

void trial_begin(trial *self, tenon_core *core, tenon_element_type precision, size_t number)
{
    *self = (trial){
        .core = core, .accuracy.precision = precision, .builder = graph_begin(core, "trial")};
    self->listing = open_memstream(&self->text, &self->text_length);
    EXPECT(self->listing != NULL, "out of memory");
    fprintf(self->listing, "case %zu:", number);
    test_name_operator(NULL);
}

/* Rounds f32 and f16 data to the device's precision, so that the device and REF see the same order
 * and the same ties. */
static tenon_tensor *fit_precision(const trial *self, tenon_tensor *tensor)
{
    const tenon_element_type type = tenon_tensor_type(tensor);
    if (type != TENON_F32 && type != TENON_F16) {
        return tensor;
    }
    return converted(converted(tensor, self->accuracy.precision), type);
}

static void list_tensor(trial *self, tenon_value_id id, const char *role, tenon_element_type type,
                        const tenon_shape *shape)
{
    fprintf(self->listing, " %%%u = %s", id, role);
    print_list(self->listing, tenon_element(type)->name, shape->dimensions, shape->rank);
    fputc(';', self->listing);
}

/* In a trial of one row, a tensor that has no first axis of 1 is given one, and a reshape follows
 * its port. */
static tenon_value_id add_input(const trial *self, const char *name, tenon_tensor *tensor)
{
    const tenon_element_type type = tenon_tensor_type(tensor);
    const tenon_shape shape = *tenon_tensor_shape(tensor);
    if (!self->is_one_row || (shape.rank > 0 && shape.dimensions[0] == 1)) {
        return tenon_builder_add_input(self->builder, name, type, &shape);
    }
    const tenon_shape *row = SHAPE(1, tenon_shape_elements(&shape));
    EXPECT_OK(tenon_tensor_set_shape(tensor, row));
    return graph_reshape(self->builder, tenon_builder_add_input(self->builder, name, type, row),
                         &shape);
}

tenon_value_id trial_input(trial *self, tenon_tensor *tensor)
{
    EXPECT(self->input_count < MOST_TRIAL_PORTS, "the trial has too many inputs");
    tensor = fit_precision(self, tensor);
    char name[32];
    snprintf(name, sizeof name, "input_%zu", self->input_count);
    self->inputs[self->input_count++] = tensor;
    const tenon_shape shape = *tenon_tensor_shape(tensor);
    const tenon_value_id id = add_input(self, name, tensor);
    list_tensor(self, id, "input", tenon_tensor_type(tensor), &shape);
    return id;
}

tenon_value_id trial_constant(trial *self, tenon_tensor *tensor)
{
    tensor = fit_precision(self, tensor);
    tenon_value_id id =
        tenon_builder_add_constant(self->builder, tenon_tensor_type(tensor),
                                   tenon_tensor_shape(tensor), tenon_tensor_data(tensor));
    list_tensor(self, id, "constant", tenon_tensor_type(tensor), tenon_tensor_shape(tensor));
    tenon_tensor_release(tensor);
    return id;
}

tenon_value_id trial_operand(trial *self, tenon_tensor *tensor)
{
    bool is_constant = self->input_count > 0 && one_in(2);
    return is_constant ? trial_constant(self, tensor) : trial_input(self, tensor);
}

tenon_value_id trial_indices(trial *self, tenon_element_type type, const tenon_shape *shape,
                             int64_t length)
{
    tenon_tensor *indices = random_indices(type, shape, length);
    if (!self->is_plain && self->input_count > 0 && one_in(3)) {
        return trial_constant(self, indices);
    }
    self->index_input = self->input_count;
    self->index_length = tenon_shape_elements(shape) > 0 ? length : 0;
    return trial_input(self, indices);
}

static void name_operator(const tenon_operation *operation)
{
    char name[64] = "";
    FILE *stream = fmemopen(name, sizeof name, "w");
    EXPECT(stream != NULL, "out of memory");
    print_operator(stream, operation);
    fclose(stream);
    test_name_operator(name);
}

tenon_value_id trial_node(trial *self, tenon_operation operation, const tenon_value_id *inputs,
                          size_t input_count)
{
    operation.size = sizeof operation;
    name_operator(&operation);
    tenon_value_id id =
        tenon_builder_add_node(self->builder, NULL, &operation, inputs, input_count);
    fprintf(self->listing, " %%%u = ", id);
    print_operation(self->listing, &operation);
    fputs(" of", self->listing);
    for (size_t i = 0; i < input_count; i++) {
        fprintf(self->listing, inputs[i] == TENON_NO_VALUE ? " none" : " %%%u", inputs[i]);
    }
    fputc(';', self->listing);
    return id;
}

void trial_output(trial *self, tenon_value_id value)
{
    EXPECT(self->output_count < MOST_TRIAL_PORTS, "the trial has too many outputs");
    char name[32];
    snprintf(name, sizeof name, "output_%zu", self->output_count);
    tenon_builder_add_output(self->builder, name, value);
    fprintf(self->listing, " output %zu is %%%u;", self->output_count++, value);
}

void trial_finish(trial *self)
{
    EXPECT(fclose(self->listing) == 0, "out of memory");
    test_set_case("%.*s", (int)self->text_length - 1, self->text);
    self->network = graph_finish(self->builder);
}

void trial_end(trial *self)
{
    for (size_t i = 0; i < self->input_count; i++) {
        tenon_tensor_release(self->inputs[i]);
    }
    for (size_t i = 0; i < self->output_count; i++) {
        tenon_tensor_release(self->expected[i]);
    }
    tenon_network_release(self->network);
    free(self->text);
}
