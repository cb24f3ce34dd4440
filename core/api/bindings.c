#include "core/api/bindings.h"

#include <stdlib.h>
#include <string.h>

/* With this many tensors for an output, an application that always holds the last few results
 * causes no allocation. */
#define POOL_SIZE 4

typedef struct binding {
    tenon_tensor *bound;          /* the application's own tensor, or NULL */
    tenon_tensor *own[POOL_SIZE]; /* made when first needed; an input uses only the first */
    size_t next_replaced;
} binding;

static size_t port_count(const bindings *set)
{
    return set->setup->input_count + set->setup->output_count;
}

tenon_status bindings_create(bindings *set, const model_setup *setup, tensor_home home)
{
    *set = (bindings){setup, home};
    set->ports = calloc(port_count(set) + 1, sizeof *set->ports + sizeof *set->tensors);
    if (set->ports == NULL) {
        return FAIL_OUT_OF_MEMORY();
    }
    set->tensors = (tenon_tensor **)(set->ports + port_count(set));
    return TENON_OK;
}

void bindings_destroy(bindings *set)
{
    for (size_t port = 0; port < port_count(set); port++) {
        tenon_tensor_release(set->ports[port].bound);
        for (size_t index = 0; index < POOL_SIZE; index++) {
            tenon_tensor_release(set->ports[port].own[index]);
        }
    }
    free(set->ports);
}

static tenon_status blame(const bindings *set, size_t port, tenon_status status)
{
    const char *kind = port < set->setup->input_count ? "input" : "output";
    const char *name = setup_port_at(set->setup, port)->facts.name;
    return status == TENON_OK ? status : FAIL_WITHIN(status, "%s '%s'", kind, name);
}

static tenon_status find_port(const bindings *set, bool is_output, size_t index, size_t *port)
{
    size_t count = setup_visible_count(set->setup, is_output);
    if (index >= count) {
        return FAIL(TENON_NOT_FOUND, "there is no %s %zu: the network has %zu, counted from 0",
                    is_output ? "output" : "input", index, count);
    }
    *port = setup_visible_position(set->setup, is_output, index);
    return TENON_OK;
}

static tenon_status copy_default(const source_tensor *stored, tenon_tensor *tensor)
{
    TRY(tenon_tensor_set_shape(tensor, &stored->shape));
    return tensor->bytes > 0 ? source_read_tensor(stored, 0, tensor->bytes, tensor->data)
                             : TENON_OK;
}

tenon_status bindings_copy_default(const model_setup *setup, size_t index, tenon_tensor *tensor)
{
    size_t port = setup_visible_position(setup, false, index);
    const source_tensor *stored = setup_input_default(setup, port);
    if (stored == NULL) {
        return FAIL(TENON_BAD_ARGUMENT, "input '%s' is NULL, and has no default value",
                    setup->inputs[port].facts.name);
    }
    return copy_default(stored, tensor);
}

static tenon_status initialize_input(const model_setup *setup, size_t index, tenon_tensor *tensor)
{
    const tenon_port *port = &setup->inputs[index].facts;
    const source_tensor *stored = setup_input_default(setup, index);
    if (stored != NULL) {
        return copy_default(stored, tensor);
    }
    if (!port_is_static(port)) {
        tensor->awaits_shape = true;
        return TENON_OK;
    }
    return tenon_tensor_set_shape(tensor, &port->shape);
}

static tenon_status create_input(const bindings *set, size_t index, tenon_tensor **tensor)
{
    TRY(tensor_create_empty(set->home, set->setup->inputs[index].facts.type, tensor));
    tenon_status status = initialize_input(set->setup, index, *tensor);
    if (status != TENON_OK) {
        tenon_tensor_release(*tensor);
        *tensor = NULL;
    }
    return status;
}

static tenon_status get_input(bindings *set, size_t index, tenon_tensor **tensor)
{
    binding *port = &set->ports[index];
    if (port->bound == NULL && port->own[0] == NULL) {
        TRY(blame(set, index, create_input(set, index, port->own)));
    }
    *tensor = port->bound != NULL ? port->bound : port->own[0];
    return TENON_OK;
}

tenon_status bindings_get_input(bindings *set, size_t index, tenon_tensor **tensor)
{
    size_t port;
    TRY(find_port(set, false, index, &port));
    return get_input(set, port, tensor);
}

tenon_status bindings_get_output(const bindings *set, size_t index, tenon_tensor **tensor)
{
    size_t port;
    TRY(find_port(set, true, index, &port));
    *tensor = set->tensors[port];
    if (*tensor == NULL) {
        return blame(set, port, FAIL(TENON_BAD_ARGUMENT, "it was rebound after the inference"));
    }
    return TENON_OK;
}

static tenon_status check_type(const tenon_port *port, const tenon_tensor *tensor)
{
    if (port->type != 0 && tensor->type != port->type) {
        return FAIL(TENON_BAD_ARGUMENT, "it is %s, and the tensor is %s",
                    tenon_element(port->type)->name, tenon_element(tensor->type)->name);
    }
    return TENON_OK;
}

static tenon_status check_input(const tenon_port *port, const tenon_tensor *tensor)
{
    TRY(check_type(port, tensor));
    if (tensor->awaits_shape) {
        return FAIL(TENON_BAD_ARGUMENT, "it is dynamic, so set its tensor's shape or bind another");
    }
    if (!port_admits(port, &tensor->shape)) {
        return FAIL(TENON_BAD_ARGUMENT,
                    "its shape is %s, and the tensor's is %s; reshape the network to take that",
                    shape_text(&port->shape).text, shape_text(&tensor->shape).text);
    }
    return TENON_OK;
}

tenon_status bindings_exchange(bindings *set, bool is_output, size_t index, tenon_tensor **tensor)
{
    size_t port;
    TRY(find_port(set, is_output, index, &port));
    const tenon_port *facts = &setup_port_at(set->setup, port)->facts;
    if (*tensor != NULL) {
        TRY(blame(set, port, is_output ? check_type(facts, *tensor) : check_input(facts, *tensor)));
    }
    tenon_tensor *old = set->ports[port].bound;
    if (set->tensors[port] == old && old != *tensor) {
        set->tensors[port] = NULL;
    }
    set->ports[port].bound = *tensor;
    *tensor = old;
    return TENON_OK;
}

static tenon_status pin_input(bindings *set, size_t port)
{
    tenon_tensor *tensor;
    TRY(get_input(set, port, &tensor));
    if (!tensor_pin(tensor, false)) {
        return blame(set, port, FAIL(TENON_BUSY, "another inference is writing its tensor"));
    }
    tenon_status status = check_input(&setup_port_at(set->setup, port)->facts, tensor);
    if (status != TENON_OK) {
        tensor_unpin(tensor);
    }
    set->tensors[port] = tensor;
    return blame(set, port, status);
}

/* Takes a tensor that nobody else holds. If there is none, the oldest is left to its holders and
 * replaced. */
static tenon_status take_from_pool(bindings *set, size_t port, tenon_tensor **tensor)
{
    binding *pool = &set->ports[port];
    for (size_t index = 0; index < POOL_SIZE; index++) {
        if (pool->own[index] != NULL && tensor_is_unshared(pool->own[index])) {
            *tensor = pool->own[index];
            return TENON_OK;
        }
    }
    TRY(tensor_create_empty(set->home, setup_port_at(set->setup, port)->facts.type, tensor));
    tenon_tensor **place = &pool->own[pool->next_replaced++ % POOL_SIZE];
    tenon_tensor_release(*place);
    *place = *tensor;
    return TENON_OK;
}

static tenon_status pin_output(bindings *set, size_t port)
{
    tenon_tensor *tensor = set->ports[port].bound;
    if (tensor == NULL) {
        TRY(take_from_pool(set, port, &tensor));
    }
    set->tensors[port] = tensor;
    if (tensor_pin(tensor, true)) {
        return TENON_OK;
    }
    for (size_t other = 0; other < port; other++) {
        if (set->tensors[other] == tensor) {
            return blame(set, port,
                         FAIL(TENON_BAD_ARGUMENT, "its tensor stands at '%s' too",
                              setup_port_at(set->setup, other)->facts.name));
        }
    }
    return blame(set, port, FAIL(TENON_BUSY, "another inference is using its tensor"));
}

static void unpin_first(bindings *set, size_t count)
{
    for (size_t port = 0; port < count; port++) {
        if (!setup_port_at(set->setup, port)->is_hidden) {
            tensor_unpin(set->tensors[port]);
        }
    }
}

tenon_status bindings_pin(bindings *set)
{
    for (size_t port = 0; port < port_count(set); port++) {
        if (setup_port_at(set->setup, port)->is_hidden) {
            continue;
        }
        tenon_status status =
            port < set->setup->input_count ? pin_input(set, port) : pin_output(set, port);
        if (status != TENON_OK) {
            unpin_first(set, port);
            return status;
        }
    }
    return TENON_OK;
}

void bindings_unpin(bindings *set)
{
    unpin_first(set, port_count(set));
}
