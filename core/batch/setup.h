/* A model with the shapes and layouts that the application has given its ports. */
#ifndef TENON_CORE_SETUP_H
#define TENON_CORE_SETUP_H

#include "core/batch/rows.h"
#include "core/growth/caches.h"
#include "core/source/source.h"

#include <tenon/state.h>

typedef struct setup_port {
    tenon_port facts;
    size_t batch_axis; /* or NO_BATCH_AXIS */
    char layout[TENON_MAX_RANK + 1];
    bool is_hidden; /* it belongs to a state, so the application does not see it */
} setup_port;

typedef struct setup_state {
    tenon_state facts; /* these follow from the input's port and from the capacity */
    source_state tie;
    int64_t capacity; /* kept even while the state has no axis to grow along */
    bool is_cache;    /* it is among the setup's caches */
} setup_state;

typedef struct model_setup {
    source_model *model;
    size_t input_count;
    size_t output_count;
    setup_port *inputs;
    setup_port *outputs;    /* after room for every input that may be added */
    int64_t declared_batch; /* the batch that the model was exported for, or TENON_DYNAMIC */
    bool is_batch_set;      /* the application has asked for rows that are independent */
    size_t state_count;
    setup_state *states; /* with room for as many as there are outputs */
    /* The states that grow in place. That depends on the device, so a load or a plan finds them for
     * a clone of its own, and no further clone has them. */
    cache_set caches;
} model_setup;

/* Creates a setup with the ports as the model declares them. The setup retains the model. */
tenon_status setup_create(source_model *model, model_setup *setup);
tenon_status setup_clone(const model_setup *original, model_setup *clone);
void setup_destroy(model_setup *setup);

/* Returns a port by its position, where the outputs count after the inputs. */
setup_port *setup_port_at(const model_setup *setup, size_t position);

/* The application numbers only the ports that are not hidden. These count such inputs or outputs,
 * and give the position of one by the application's number, which must be below that count. */
size_t setup_visible_count(const model_setup *setup, bool is_output);
size_t setup_visible_position(const model_setup *setup, bool is_output, size_t index);

/* Returns an input's default value, or NULL if it has none that its port admits. */
const source_tensor *setup_input_default(const model_setup *setup, size_t position);

/* Adds a state, and hides its two ports. */
void setup_add_state(model_setup *setup, const source_state *tie);

/* Brings the facts of each state up to date with its input's port and with its capacity. */
void setup_describe_states(model_setup *setup);

/* Replaces the model with one that is derived from it, and takes over the caller's reference. Any
 * further inputs get the ports that the new model declares. */
void setup_extend(model_setup *setup, source_model *derived);

/* Leaves a clone of `original` with only the outputs at `positions`, in that order. They must
 * include every hidden one. */
tenon_status setup_select_outputs(model_setup *clone, const model_setup *original, size_t count,
                                  const size_t *positions);

/* Copies one setup over another whose model has the same origin, and no fewer outputs. The ports of
 * `target` stay at their addresses. */
void setup_assign(model_setup *target, const model_setup *source);

/* Gives each dimension that is open the model's name for it, and takes the names of the others. */
void setup_name_dimensions(model_setup *setup);

/* Finds each port's batch axis again, after a layout or a rank has changed. */
void setup_find_batch_axes(model_setup *setup);

/* Returns the batch that the inputs' ports have, or 1 if they leave it open. */
int64_t setup_rows(const model_setup *setup);

/* Returns the first input whose shape is not static, or NULL. */
const tenon_port *setup_dynamic_input(const model_setup *setup);

bool port_is_static(const tenon_port *port);

/* Whether a static or dynamic `shape` is one that the port takes. */
bool port_admits(const tenon_port *port, const tenon_shape *shape);

#endif
