/* Finds the instructions that the processor has, and the kernels that use them. */
#ifndef TENON_PLUGINS_CPU_INSTRUCTIONS_H
#define TENON_PLUGINS_CPU_INSTRUCTIONS_H

#include "plugins/cpu/cpu.h"

/* Sets a device's kernels, precisions and order of prefetching, and the members that tell its
 * instructions. */
void instructions_find(tenon_plugin_device *device);

#endif
