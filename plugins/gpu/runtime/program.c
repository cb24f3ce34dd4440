#include "plugins/gpu/runtime/program.h"

#include "plugins/gpu/compiler/program_sharing.h"
#include "plugins/gpu/compiler/translation.h"
#include "plugins/gpu/device/builder.h"
#include "plugins/gpu/device/kernel_check.h"
#include "plugins/gpu/runtime/estimate.h"
#include "plugins/gpu/runtime/prefetch.h"
#include "plugins/gpu/runtime/weights.h"

#include <stdlib.h>
#include <string.h>

/* An output that is a part of some storage, or shares it with an earlier port, fills no slot. */
static void find_slot_ports(const gpu_schedule *schedule, size_t *slot_ports)
{
    const tenon_graph *graph = schedule->graph;
    for (size_t slot = 0; slot < schedule->memory.count; slot++) {
        slot_ports[slot] = GPU_NO_PORT;
    }
    for (size_t port = graph->input_count + graph->output_count; port-- > 0;) {
        const gpu_storage *storage = &schedule->ports[port].storage;
        if (storage->kind == GPU_STORAGE_WORKING && storage->bytes == gpu_port_bytes(graph, port)) {
            slot_ports[storage->index] = port;
        }
    }
    for (size_t piece = 0; piece < schedule->piece_count; piece++) {
        slot_ports[schedule->pieces[piece].place.storage.index] = 0;
    }
}

/* Counts the port uses, and lists them unless `uses` is NULL. */
static size_t list_port_uses(const tenon_plugin_program *program, gpu_port_use *uses)
{
    size_t count = 0;
    for (size_t position = 0; position < program->schedule.step_count; position++) {
        const gpu_step *step = &program->schedule.steps[position];
        for (size_t index = 0; index < step->argument_count; index++) {
            const size_t port = gpu_port_of(program, &step->arguments[index]);
            if (port != GPU_NO_PORT && uses) {
                uses[count] = (gpu_port_use){position, port};
            }
            count += port != GPU_NO_PORT;
        }
    }
    return count;
}

/* Returns false when out of memory. */
static bool find_port_uses(tenon_plugin_program *program)
{
    program->slot_ports = calloc(program->schedule.memory.count + 1, sizeof *program->slot_ports);
    if (!program->slot_ports) {
        return false;
    }
    find_slot_ports(&program->schedule, program->slot_ports);
    program->port_uses = calloc(list_port_uses(program, NULL) + 1, sizeof *program->port_uses);
    program->port_use_count = list_port_uses(program, program->port_uses);
    return program->port_uses != NULL;
}

static bool is_first_of_its_kernel(const tenon_plugin_program *program, size_t position)
{
    const gpu_step *steps = program->schedule.steps;
    size_t first = 0;
    while (program->code[first] != program->code[position] ||
           strcmp(steps[first].entry.text, steps[position].entry.text) != 0 ||
           steps[first].group_size != steps[position].group_size) {
        first++;
    }
    return first == position;
}

static tenon_status check_kernels(const tenon_plugin_program *program)
{
    tenon_status status = TENON_OK;
    for (size_t index = 0; status == TENON_OK && index < program->schedule.step_count; index++) {
        const gpu_step *step = &program->schedule.steps[index];
        const gpu_kernel_needs needs = {step->kernel.name,
                                        step->entry.text,
                                        step->group_size,
                                        step->parameter_bytes,
                                        step->buffer_count,
                                        gpu_count_handles(step),
                                        step->kernel.may_exceed_local_memory};
        if (is_first_of_its_kernel(program, index)) {
            status = gpu_kernel_check(program->model->device, program->code[index], &needs);
        }
    }
    return status;
}

/* Uploads the weights while the kernels are built. */
static tenon_status load_schedule(tenon_plugin_program *program, bool *is_refused)
{
    tenon_plugin_model *model = program->model;
    const gpu_schedule *schedule = &program->schedule;
    program->weights = calloc(schedule->weights_count + 1, sizeof *program->weights);
    program->code = calloc(schedule->step_count + 1, sizeof *program->code);
    program->bindings = calloc(model->streams, sizeof *program->bindings);
    if (!program->weights || !program->code || !program->bindings || !find_port_uses(program)) {
        return gpu_out_of_memory(model->host);
    }
    tenon_status status = gpu_check(
        model->host, gpu_connection_establish(model->device->connection), "open the device");
    if (status == TENON_OK) {
        status = gpu_weights_acquire(model, schedule, program->weights);
    }
    if (status == TENON_OK &&
        !gpu_count_buffers(&program->schedule, program->weights, program->slot_ports)) {
        status = gpu_out_of_memory(model->host);
    }
    if (status == TENON_OK) {
        gpu_plan_prefetches(&program->schedule, program->weights);
    }
    gpu_builder builder = {model->device, model->host};
    for (size_t index = 0; status == TENON_OK && index < schedule->step_count; index++) {
        const gpu_kernel *kernel = &schedule->steps[index].kernel;
        status =
            gpu_builder_add(&builder, kernel->source, kernel->definitions, &program->code[index]);
    }
    if (status == TENON_OK) {
        gpu_builder_start(&builder, model->build_threads);
        status = gpu_weights_upload(model, schedule, program->weights);
    }
    const tenon_status finished = gpu_builder_finish(&builder, status);
    *is_refused = status == TENON_OK && finished == TENON_DEVICE_ERROR;
    if (finished != TENON_OK) {
        return finished;
    }
    status = check_kernels(program);
    *is_refused = status == TENON_UNSUPPORTED;
    return status;
}

tenon_status gpu_program_create(tenon_plugin_model *model, gpu_options options,
                                const tenon_graph *graph, tenon_plugin_program **program,
                                bool *is_refused)
{
    *is_refused = false;
    tenon_plugin_program *compiled = calloc(1, sizeof *compiled);
    if (!compiled) {
        return gpu_out_of_memory(model->host);
    }
    compiled->model = model;
    tenon_status status = gpu_translate_graph(model->host, &model->device->limits, options, graph,
                                              &compiled->schedule);
    if (status == TENON_OK) {
        status = gpu_share_programs(&compiled->schedule);
    }
    if (status == TENON_OK) {
        status = gpu_make_room_to_fall_back(model, &compiled->schedule);
    }
    if (status == TENON_OK) {
        status = load_schedule(compiled, is_refused);
    }
    if (status != TENON_OK) {
        gpu_program_destroy(compiled);
        return status;
    }
    *program = compiled;
    return TENON_OK;
}

/* Saves the OpenCL program of a step, for the variants that this and the later steps use. */
static tenon_status save_program(const tenon_plugin_program *program, size_t position,
                                 const tenon_saving *saving)
{
    const gpu_step *steps = program->schedule.steps;
    gpu_build build = {steps[position].kernel.source, .program = program->code[position]};
    for (size_t index = position; index < program->schedule.step_count; index++) {
        if (program->code[index] == build.program) {
            gpu_build_add_variant(&build, steps[index].kernel.definitions);
        }
    }
    return gpu_build_save(program->model->device, &build, saving);
}

tenon_status gpu_program_save_code(tenon_plugin_program *program, const tenon_saving *saving)
{
    tenon_status status = TENON_OK;
    for (size_t index = 0; status == TENON_OK && index < program->schedule.step_count; index++) {
        size_t first_user = 0;
        while (program->code[first_user] != program->code[index]) {
            first_user++;
        }
        if (first_user == index) {
            status = save_program(program, index, saving);
        }
    }
    return status;
}

static void destroy_binding(gpu_binding *binding, size_t step_count)
{
    for (size_t index = 0; binding->steps && index < step_count; index++) {
        if (binding->steps[index].kernel) {
            clReleaseKernel(binding->steps[index].kernel);
        }
    }
    free(binding->steps);
    free(binding->ports);
    free(binding->input_block);
}

void gpu_program_destroy(tenon_plugin_program *program)
{
    const size_t step_count = program->schedule.step_count;
    for (size_t stream = 0; program->bindings && stream < program->model->streams; stream++) {
        destroy_binding(&program->bindings[stream], step_count);
    }
    for (size_t index = 0; program->code && index < step_count; index++) {
        if (program->code[index]) {
            clReleaseProgram(program->code[index]);
        }
    }
    if (program->weights) {
        gpu_weights_release(program->model, program->weights, program->schedule.weights_count);
    }
    gpu_schedule_destroy(&program->schedule);
    free(program->bindings);
    free(program->slot_ports);
    free(program->port_uses);
    free(program->code);
    free(program->weights);
    free(program);
}
