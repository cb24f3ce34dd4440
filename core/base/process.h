/* Keeps Tenon safe when the application forks or exits.
 *
 * A forked child inherits the locks of Tenon and of the drivers, but not their threads, so it must
 * not use a device. An exit destroys the globals of the drivers' libraries, so work on a device
 * must end before that, and no work may begin after it. */
#ifndef TENON_CORE_PROCESS_H
#define TENON_CORE_PROCESS_H

#include <tenon/status.h>

/* Installs the handlers for fork and exit. Call it before loading a plugin, and on any thread that
 * hands work to other threads. */
void process_watch(void);

/* Fails in a forked child, and once the process is exiting. */
tenon_status process_check(void);

/* Returns whether process_check would succeed, without setting an error message. */
bool process_is_usable(void);

/* Fails in a forked child, but not during an exit. */
tenon_status process_check_fork(void);

/* Call these before and after work on a device, and an exit waits for that work. process_enter
 * fails as process_check does, and then process_leave must not be called. */
tenon_status process_enter(void);
void process_leave(void);

/* Takes what a release cannot free because process_enter failed. It stays reachable until the
 * process ends, so that the application's leak checker does not report it. */
void process_abandon(void *object);

#endif
