/* The memory that a program will take, and the reservation of that memory before it is taken. */
#ifndef TENON_CORE_PROGRAM_ESTIMATE_H
#define TENON_CORE_PROGRAM_ESTIMATE_H

#include "core/program/program.h"

/* Fills in the program's estimate. It fails with TENON_UNSUPPORTED if a node is declined. */
tenon_status program_measure(device_program *program, device_engine *engine);

/* Adds the estimate of one program to that of others on the same engine. Their weights add up,
 * while one working memory serves them all. */
void program_add_estimate(const device_program *program, tenon_memory_estimate *sum);

/* Returns false while the engine compiles a trial, which needs no working memory. */
bool program_will_run(device_engine *engine);

/* Reserves memory for the program beside what the engine holds. It returns false if there is no
 * room. */
bool program_reserve(const device_program *program, device_engine *engine);

#endif
