/* An engine is one network's use of one device: the plugin's model, with its options, its account
 * in the device's memory ledger, and its streams. A virtual device's engine has an engine for each
 * child. */
#ifndef TENON_CORE_ENGINE_ENGINE_H
#define TENON_CORE_ENGINE_ENGINE_H

#include "core/cache/lookup.h"
#include "core/devices/catalog.h"
#include "core/engine/streams.h"
#include "core/source/source.h"

#include <tenon/children.h>

typedef struct device_engine {
    /* The host comes first, so that the host which a plugin holds leads back to its engine. */
    host services;
    catalog *devices;
    device *target;
    const tenon_plugin *plugin;
    ledger_account account;
    tenon_model_settings settings;
    tenon_plugin_model *model;
    bool has_model; /* a plugin may leave its handles NULL */
    stream_pool streams;
    uint64_t programs_made;
    uint64_t working_bytes;  /* the most that any context may have taken */
    uint64_t exchange_bytes; /* the most that any stream's exchange may have taken */
    bool is_compiling_trial; /* on the root engine: see core/compile/trials.h */
    device *tensor_home;     /* the device whose host memory request tensors use */
    /* The child on which a virtual device keeps state and device tensors, or NULL. */
    struct device_engine *_Atomic tensor_child;
    uint64_t state_bytes; /* of one request, if this engine or its tensor_child holds the state */
    atomic_size_t request_count;
    _Atomic uint64_t intermediate_bytes; /* what its requests keep for the values between stages */

    const source_model *source; /* the owner sets it before anything is compiled */
    cache_lookup saved;         /* the compiled blob of the program that is compiling */
    atomic_size_t cache_hits;   /* the root engine counts for all of its children */
    atomic_size_t cache_misses;

    pthread_mutex_t properties_lock;
    struct plugin_property *properties; /* the properties that the plugin has set */

    /* A virtual device's engine has children. */
    struct device_engine *parent;
    struct device_engine *first_child;
    struct device_engine *next_sibling;
    tenon_child as_child;
    bool child_lacks_room;     /* the latest estimate was too much for a child */
    bool is_unused;            /* the parent's latest estimate gave this child no part */
    struct device_part *parts; /* the parts that are compiled on this child */
    atomic_bool has_parts;     /* whether there are any, for other threads to read */
} device_engine;

static inline device_engine *engine_of_host(const tenon_host *table)
{
    return (device_engine *)table;
}

static inline device_engine *engine_of_child(const tenon_child *child)
{
    return (device_engine *)((const char *)child - offsetof(device_engine, as_child));
}

/* Returns the engine that the application loaded. */
device_engine *engine_root(device_engine *engine);

/* Returns the engine on whose device new state and device tensors lie: this one, or a child. */
device_engine *engine_tensor_holder(const device_engine *engine);

/* Keeps room for one request's state of this size, even while there is no request. Call it before
 * anything is measured. */
void engine_provide_for_state(device_engine *engine, uint64_t bytes);

/* Makes a child its parent's tensor_child, and moves the room for state there. */
void engine_keep_tensors_on(device_engine *child);

/* Creating an engine takes no device memory. `children` is what a virtual device is given to reach
 * other devices with. */
tenon_status engine_create(catalog *devices, const tenon_children *children,
                           const char *device_name, const char *const *options,
                           device_engine **created);

/* Creates the engine of a virtual device's child. Destroying the parent destroys the child. */
tenon_status engine_create_child(device_engine *parent, const char *device_name,
                                 const char *const *options, device_engine **created);

/* The engine's programs must have been destroyed first. `engine` may be NULL. */
void engine_destroy(device_engine *engine);

/* Promises the engine this much memory in all, unless that is past a limit. A reservation never
 * shrinks, so shapes that have run cannot lose their room to a neighbour. */
bool engine_reserve(device_engine *engine, uint64_t bytes);

/* Makes the exchange of a stream that the caller has taken at least this large. */
tenon_status engine_grow_exchange(device_engine *engine, engine_stream *stream, size_t bytes);

/* Gives back the working memory of all streams. The engine's programs must have been destroyed
 * first. */
void engine_destroy_contexts(device_engine *engine);

/* Adds the engine's properties to the list: its device, the options in force and the memory that is
 * held. */
void engine_describe(device_engine *engine, tenon_properties *list);

#endif
