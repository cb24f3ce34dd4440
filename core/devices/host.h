/* The functions that the core offers a plugin through tenon_host, and the core's own part of a
 * tenon_run. */
#ifndef TENON_CORE_HOST_H
#define TENON_CORE_HOST_H

#include "core/base/logger.h"
#include "core/base/random.h"
#include "core/devices/ledger.h"
#include "core/devices/options.h"
#include "core/devices/timings.h"

#include <stdatomic.h>

typedef struct host {
    tenon_host table;
    const char *device_name;
    logger *log;
    option_set options;
    ledger_account *account; /* NULL for a device's host */
} host;

/* Returns a host that has no options yet. */
host host_make(const char *device_name, logger *log, ledger_account *account);

typedef struct host_run {
    tenon_run run;
    const atomic_bool *is_cancelled;
    timing_list *timings; /* NULL unless profiling */
    random_state random;
    size_t *note; /* what tenon_children.inference_note returns */
} host_run;

/* Fails with TENON_CANCELLED. */
tenon_status host_cancelled(void);

/* Fails with TENON_CANCELLED if the flag is set or the process is exiting. */
tenon_status host_check_cancellation(const atomic_bool *is_cancelled);

/* Notes that a status which goes to a plugin has its message already, so that the plugin may return
 * it as it is. It returns `status`. */
tenon_status host_explained(tenon_status status);

/* Returns what a plugin's function returned, with the device's name before a failure's message. */
tenon_status host_relay(const host *services, tenon_status status);

#endif
