/* Gives an operator its inputs in the type and the layout that its kernel needs. */
#ifndef TENON_PLUGINS_GPU_OPERATORS_PACKING_H
#define TENON_PLUGINS_GPU_OPERATORS_PACKING_H

#include "plugins/gpu/schedule/schedule.h"

enum {
    /* An operator with this many multiply-adds for each compute unit gains more from the tensor
     * cores than it loses to the launches that pack its inputs. */
    GPU_WORK_FOR_PACKING = 768 * 1024
};

/* Returns the view in which a ready value is stored. NULL gives a view without storage. */
gpu_view gpu_schedule_stored(const gpu_schedule *schedule, const tenon_value *value);

/* Returns a ready value in its own type, for a kernel that cannot read f32 that was stored as
 * f16. */
gpu_view gpu_schedule_view(gpu_schedule *schedule, const tenon_value *value);

/* Returns the same tensor in row-major order. A constant is packed at load, and any other tensor is
 * copied if necessary. Floats may change between f32 and f16. Zeros may pad their rows to `length`,
 * which must then be a multiple of 4. */
gpu_view gpu_schedule_pack_as(gpu_schedule *schedule, const gpu_view *view, tenon_element_type type,
                              int64_t length);
gpu_view gpu_schedule_pack(gpu_schedule *schedule, const gpu_view *view);

#endif
