/* Builds a small network, and runs it on CPU beside REF. */
#ifndef TENON_TESTS_CPU_TRIAL_H
#define TENON_TESTS_CPU_TRIAL_H

#include <tenon/tenon.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define SHAPE(...) (&(const tenon_shape){COUNT_OF(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})
#define OPTIONS(...) ((const char *const[]){__VA_ARGS__, NULL})

#define assert_ok(call)                                                                            \
    do {                                                                                           \
        if ((call) != TENON_OK) {                                                                  \
            fail_msg("%s: %s", #call, tenon_last_error());                                         \
        }                                                                                          \
    } while (0)

typedef struct trial {
    tenon_core *core;
    tenon_builder *builder;
    size_t ports;
    uint32_t seed;
    tenon_network *network;
    tenon_executable_network *executable; /* on CPU */
    tenon_infer_request *request;
} trial;

/* Makes later trials run in bf16, where they may be off by 2^-6. They skip where there is none. */
void trial_use_bf16(void);

/* cmocka's fixture. */
int trial_set_up(void **state);
int trial_tear_down(void **state);
#define TRIAL(test) cmocka_unit_test_setup_teardown(test, trial_set_up, trial_tear_down)

tenon_value_id input(trial *self, const tenon_shape *shape);
void output(trial *self, tenon_value_id value);

/* Random numbers, of a size that keeps a sum of `terms` products near 1. */
tenon_value_id constant(trial *self, const tenon_shape *shape, int64_t terms);

#define NODE(self, operation, ...)                                                                 \
    node(self, operation, (tenon_value_id[]){__VA_ARGS__},                                         \
         COUNT_OF(((tenon_value_id[]){__VA_ARGS__})))
tenon_value_id node(trial *self, tenon_operation operation, const tenon_value_id *inputs,
                    size_t count);

tenon_value_id unary(trial *self, tenon_unary_function function, tenon_value_id x);
tenon_value_id add(trial *self, tenon_value_id left, tenon_value_id right);
tenon_value_id concat(trial *self, size_t axis, tenon_value_id left, tenon_value_id right);

/* With a bias, and the padding that keeps the size. */
tenon_value_id convolve(trial *self, tenon_value_id x, int64_t inputs, int64_t outputs,
                        int64_t size);

/* Of x, which has three axes. */
tenon_value_id linear(trial *self, tenon_value_id x, int64_t inputs, int64_t outputs);

/* Finishes the network and loads it on CPU. `options` may be NULL. */
void trial_load(trial *self, const char *const *options);

/* Fills the inputs from a seed. A dynamic first input gets `shape`, which is otherwise NULL. */
void trial_fill(const trial *self, tenon_infer_request *request, const tenon_shape *shape,
                uint32_t seed);

/* Infers on CPU and on REF, whose outputs must be within 1e-5 in relative L2 norm. */
void trial_compare(trial *self, const tenon_shape *shape);

/* Loads with profiling and two threads, and compares. */
void trial_run(trial *self);

/* How many steps of the latest run had this implementation. */
size_t trial_steps(const trial *self, const char *implementation);

uint64_t trial_property(const trial *self, const char *key);

#endif
