#include "core/api/executable_network.h"

#include "core/api/core.h"
#include "core/api/network.h"
#include "core/base/process.h"
#include "core/base/references.h"
#include "core/base/text.h"
#include "core/batch/independence.h"
#include "core/batch/states.h"
#include "core/compile/in_place.h"
#include "core/compile/preload.h"
#include "core/source/model_operators.h"
#include "core/virtual/children.h"

#include <stdlib.h>
#include <string.h>

/* cache_dir is left out, since a file must not tell another machine where to write. Only the key's
 * end is compared, so that a child's option, such as CPU.cache_dir, is left out too. */
bool executable_option_is_stored(const char *setting)
{
    const text unwanted = text_of("cache_dir");
    const text key = text_trim((text){setting, strcspn(setting, "=")});
    return key.length < unwanted.length ||
           !text_equal((text){key.start + key.length - unwanted.length, unwanted.length}, unwanted);
}

static char *append_string(char *end, const char *string)
{
    return stpcpy(end, string) + 1;
}

static tenon_status remember_load(tenon_executable_network *made, const char *device_name,
                                  const char *const *options)
{
    device_name = device_name != NULL ? device_name : "";
    size_t bytes = strlen(device_name) + 1;
    for (size_t index = 0; options != NULL && options[index] != NULL; index++) {
        bytes += strlen(options[index]) + 1;
    }
    made->load = malloc(bytes);
    if (made->load == NULL) {
        return FAIL_OUT_OF_MEMORY();
    }
    char *end = append_string(made->load, device_name);
    for (; options != NULL && *options != NULL; options++) {
        end = executable_option_is_stored(*options) ? append_string(end, *options) : end;
    }
    made->load_bytes = (size_t)(end - made->load);
    return TENON_OK;
}

/* A state that grows, but not in place, has a new shape at each inference. The shape cache would
 * fill with programs that never run again, so by default it keeps only as many as can be in use. */
static void limit_shape_cache(device_engine *engine, const model_setup *setup)
{
    option_set *options = &engine->services.options;
    if (states_grow(setup) && setup->caches.count == 0 &&
        options_find(options, "shape_cache") == NULL) {
        options->shape_cache = engine->settings.streams + 1;
    }
}

static tenon_status load(tenon_executable_network *made, const tenon_network *network,
                         const char *device_name, const char *const *options)
{
    TRY(tenon_network_clone(network, &made->network));
    TRY(remember_load(made, device_name, options));
    TRY(engine_create(made->devices, &children_table, device_name, options, &made->engine));
    made->engine->source = made->network->setup.model;
    shape_cache_initialize(&made->cache, &made->network->setup, made->engine);
    scheduler_initialize(&made->workers, made->engine->settings.streams);
    TRY(model_operators_refuse_unknown(network->setup.model));
    TRY(in_place_decide(made->engine, &made->network->setup));
    limit_shape_cache(made->engine, &made->network->setup);
    return preload_network(&made->cache);
}

tenon_status tenon_core_load_network(tenon_core *core, const tenon_network *network,
                                     const char *device_name, const char *const *options,
                                     tenon_executable_network **executable)
{
    REQUIRE_ARGUMENTS(executable, core && network);
    TRY(process_enter());
    tenon_executable_network *made = malloc(sizeof *made);
    tenon_status status;
    if (made == NULL) {
        status = FAIL_OUT_OF_MEMORY();
    } else {
        *made =
            (tenon_executable_network){.references = 1, .devices = catalog_retain(core->devices)};
        status = load(made, network, device_name, options);
    }
    process_leave();
    if (status != TENON_OK) {
        tenon_executable_network_release(made);
        return status;
    }
    *executable = made;
    return TENON_OK;
}

static tenon_status take_shape(const tenon_port *input, const tenon_shape *given,
                               tenon_shape *taken)
{
    size_t bytes;
    tenon_status status = shape_bytes(input->type, given, TENON_BAD_ARGUMENT, &bytes);
    if (status != TENON_OK) {
        return FAIL_WITHIN(status, "input '%s'", input->name);
    }
    if (!port_admits(input, given)) {
        return FAIL(TENON_BAD_ARGUMENT, "input '%s' has the shape %s, which excludes %s",
                    input->name, shape_text(&input->shape).text, shape_text(given).text);
    }
    *taken = (tenon_shape){given->rank};
    memcpy(taken->dimensions, given->dimensions, given->rank * sizeof(int64_t));
    return TENON_OK;
}

/* Fills `all` with a shape for each input. */
static tenon_status settle_inputs(const tenon_network *network, size_t count,
                                  const char *const *names, const tenon_shape *shapes,
                                  tenon_shape *all)
{
    const model_setup *setup = &network->setup;
    for (size_t index = 0; index < setup->input_count; index++) {
        const tenon_port *input = &setup->inputs[index].facts;
        all[index] = input->has_rank ? input->shape : SHAPE(TENON_DYNAMIC);
    }
    for (size_t position = 0; position < count; position++) {
        if (names[position] == NULL) {
            return FAIL(TENON_BAD_ARGUMENT, "the name of input %zu is NULL", position);
        }
        size_t index;
        TRY(network_find_port(setup, VISIBLE_INPUTS | STATE_INPUTS, names[position], &index));
        TRY(take_shape(&setup->inputs[index].facts, &shapes[position], &all[index]));
    }
    for (size_t index = 0; index < setup->input_count; index++) {
        if (!shape_is_static(&all[index])) {
            return FAIL(TENON_BAD_ARGUMENT, "input '%s' has open dimensions, and needs a shape",
                        setup->inputs[index].facts.name);
        }
    }
    return TENON_OK;
}

/* Takes a shape for each input. */
typedef tenon_status shapes_action(tenon_executable_network *executable, const tenon_shape *all);

static tenon_status act_at_shapes(shapes_action *action, tenon_executable_network *executable,
                                  size_t count, const char *const *names, const tenon_shape *shapes)
{
    tenon_shape *all = calloc(executable->network->setup.input_count + 1, sizeof *all);
    if (all == NULL) {
        return FAIL_OUT_OF_MEMORY();
    }
    tenon_status status = settle_inputs(executable->network, count, names, shapes, all);
    if (status == TENON_OK) {
        status = process_enter();
    }
    if (status == TENON_OK) {
        status = action(executable, all);
        process_leave();
    }
    free(all);
    return status;
}

static tenon_status prepare(tenon_executable_network *executable, const tenon_shape *all)
{
    return preload_shapes(&executable->cache, all);
}

tenon_status tenon_executable_network_prepare(tenon_executable_network *executable, size_t count,
                                              const char *const *names, const tenon_shape *shapes)
{
    if (executable == NULL || (count > 0 && (names == NULL || shapes == NULL))) {
        return FAIL_NULL_ARGUMENT();
    }
    return act_at_shapes(prepare, executable, count, names, shapes);
}

static tenon_status check_rows(tenon_executable_network *executable, const tenon_shape *all)
{
    return independence_prove(&executable->network->setup, all);
}

tenon_status tenon_executable_network_check_rows(tenon_executable_network *executable, size_t count,
                                                 const char *const *names,
                                                 const tenon_shape *shapes)
{
    if (executable == NULL || (count > 0 && (names == NULL || shapes == NULL))) {
        return FAIL_NULL_ARGUMENT();
    }
    return act_at_shapes(check_rows, executable, count, names, shapes);
}

const tenon_network *
tenon_executable_network_get_network(const tenon_executable_network *executable)
{
    return executable != NULL ? executable->network : NULL;
}

tenon_status tenon_executable_network_get_properties(tenon_executable_network *executable,
                                                     tenon_properties **properties)
{
    REQUIRE_ARGUMENTS(properties, executable);
    TRY(process_check_fork());
    tenon_properties list = {0};
    engine_describe(executable->engine, &list);
    shape_cache_describe(&executable->cache, &list);
    return properties_finish(&list, TENON_OK, properties);
}

tenon_executable_network *tenon_executable_network_retain(tenon_executable_network *executable)
{
    if (executable != NULL) {
        reference_add(&executable->references);
    }
    return executable;
}

void tenon_executable_network_release(tenon_executable_network *executable)
{
    if (executable == NULL || !reference_drop(&executable->references)) {
        return;
    }
    if (process_enter() != TENON_OK) {
        process_abandon(executable);
        return;
    }
    if (executable->engine != NULL) {
        scheduler_destroy(&executable->workers);
        shape_cache_destroy(&executable->cache);
        engine_destroy(executable->engine);
    }
    tenon_network_release(executable->network);
    catalog_release(executable->devices);
    free(executable->load);
    free(executable);
    process_leave();
}
