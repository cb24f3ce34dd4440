/* The core is the root object: it knows the devices, reads networks and loads them. Any number of
 * threads may use a core at once.
 *
 * A device is named as in the registry, in any letter case. "GPU.1" picks one of several, and "GPU"
 * means "GPU.0". A virtual device takes its children after a colon, as in "HETERO:GPU,CPU". A NULL
 * name means AUTO or, if the registry has no AUTO, its first device. */
#ifndef TENON_CORE_H
#define TENON_CORE_H

#include <tenon/status.h>

TENON_BEGIN_DECLARATIONS

/* Creates a core from the registry at `registry_path`. If that is NULL, the registry is the file
 * that $TENON_PLUGINS names, or else the installed one, and the files that $TENON_EXTRA_PLUGINS
 * lists add to it. No plugin is loaded until its device is used. */
TENON_API tenon_status tenon_core_create(const char *registry_path, tenon_core **core);

TENON_API tenon_core *tenon_core_retain(tenon_core *core);
TENON_API void tenon_core_release(tenon_core *core);

/* Receives one message of the log. Tenon calls it on any thread, but one call at a time. The
 * callback must not call Tenon, and must copy `message` to keep it. */
typedef void (*tenon_log_callback)(tenon_log_level level, const char *message, void *user_data);

/* Sends messages up to `level` to `callback`, or nowhere if `callback` is NULL. Once this call
 * returns, the earlier callback is not running and is never called again. */
TENON_API tenon_status tenon_core_set_log_callback(tenon_core *core, tenon_log_level level,
                                                   tenon_log_callback callback, void *user_data);

/* Adds a device as a registry section would, with `options` as its defaults.
 * A relative `library_path` starts from the working directory at the time of this call. */
TENON_API tenon_status tenon_core_register_device(tenon_core *core, const char *device_name,
                                                  const char *library_path,
                                                  const char *const *options);

/* Adds the devices of one more registry file, as if it lay in plugins.d. */
TENON_API tenon_status tenon_core_add_registry(tenon_core *core, const char *path);

/* Opens every registered device, and lists them. Each key is a device's name. Its value is empty if
 * the device is available, and is otherwise the reason why it is not. */
TENON_API tenon_status tenon_core_list_devices(tenon_core *core, tenon_properties **devices);

/* Describes a device and the memory that it holds. The keys are name, full_name, kind, driver,
 * library, options, precisions, memory_bytes, largest_buffer_bytes, held_bytes and peak_bytes.
 * tensor_bytes is the part of held_bytes that device tensors take. If the plugin can tell,
 * driver_bytes is the memory that the driver counts for this process. */
TENON_API tenon_status tenon_core_get_device_properties(tenon_core *core, const char *device_name,
                                                        tenon_properties **properties);

/* Reads a model. `weights_path` is for formats that keep their weights in a second file. If it is
 * NULL, Tenon looks for that file beside the model. The network keeps its files open, and the
 * weights are read only when a load needs them. */
TENON_API tenon_status tenon_core_read_network(tenon_core *core, const char *model_path,
                                               const char *weights_path, tenon_network **network);

/* A model in memory. Zero the members that you do not set. */
typedef struct tenon_model_memory {
    size_t size; /* sizeof(tenon_model_memory) */
    const void *model;
    size_t model_bytes;
    const void *weights; /* Only a format that keeps weights in a second file needs these. */
    size_t weights_bytes;
    /* If `release` is NULL, Tenon copies the memory. Otherwise Tenon uses the memory in place, and
     * calls `release` when it has finished with it. A failed read does not call `release`. */
    tenon_release_callback release;
    void *user_data;
} tenon_model_memory;

TENON_API tenon_status tenon_core_read_network_from_memory(tenon_core *core,
                                                           const tenon_model_memory *memory,
                                                           tenon_network **network);

/* Lists the nodes that a device cannot run. Each key is a node's name, and its value is the reason.
 * Dynamic inputs must first be given shapes with tenon_network_reshape. */
TENON_API tenon_status tenon_core_query_network(tenon_core *core, const tenon_network *network,
                                                const char *device_name, const char *const *options,
                                                tenon_properties **declined);

/* Loads a network on a device. If the inputs' shapes are static, the call also compiles the network
 * and commits its memory. Otherwise each set of shapes is compiled by the first inference that has
 * it, and a GPU only tries some usual shapes here. The caller may change or release `network`
 * afterwards, with no effect on `executable`.
 *
 * TENON_UNSUPPORTED means that the device cannot run the network, and TENON_OUT_OF_MEMORY that the
 * network does not fit in the device or under a limit. */
TENON_API tenon_status tenon_core_load_network(tenon_core *core, const tenon_network *network,
                                               const char *device_name, const char *const *options,
                                               tenon_executable_network **executable);

/* Reads and loads a .tenon file in one call. If `device_name` is NULL, the call uses the device and
 * the options that the network was exported with, and `options` override those.
 * tenon_core_read_network reads such files too. */
TENON_API tenon_status tenon_core_import_network(tenon_core *core, const char *path,
                                                 const char *device_name,
                                                 const char *const *options,
                                                 tenon_executable_network **executable);

TENON_END_DECLARATIONS

#endif
