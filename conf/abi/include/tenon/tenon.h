/* Tenon's application API, all in one header. docs/api.md walks through it.
 *
 * These rules hold for every header:
 *
 * - A call that can fail returns a tenon_status. On failure it leaves a message for
 *   tenon_last_error(), and sets the handle that it would have returned to NULL.
 * - The caller releases each handle that a call creates. A handle that can be shared also has a
 *   retain function. A child keeps its parents alive, so any order of release is safe. Retain and
 *   release accept NULL.
 * - A "borrowed" pointer belongs to the object that gave it, and lasts no longer than that
 *   object unless the caller retains it. Do not release a borrowed pointer.
 * - A struct that starts with `size` may gain members at its end. Set `size` to the struct's
 *   sizeof, and zero the members that you do not set. Setting a member that the library is too old
 *   to know fails with TENON_UNSUPPORTED.
 * - Options are a NULL-terminated array of "key=value" strings, or NULL for none. */
#ifndef TENON_TENON_H
#define TENON_TENON_H

#include <tenon/builder.h>
#include <tenon/calibrator.h>
#include <tenon/core.h>
#include <tenon/custom_operator.h>
#include <tenon/device_tensor.h>
#include <tenon/executable_network.h>
#include <tenon/files.h>
#include <tenon/generator.h>
#include <tenon/infer_request.h>
#include <tenon/network.h>
#include <tenon/plan.h>
#include <tenon/properties.h>
#include <tenon/queue.h>
#include <tenon/state.h>
#include <tenon/status.h>
#include <tenon/tensor.h>
#include <tenon/types.h>

#endif
