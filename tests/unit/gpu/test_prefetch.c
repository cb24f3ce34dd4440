/* Tests which weights a GEMM is told to prefetch. No result depends on that, so nothing else would
 * notice a wrong range. */
#include "kernels/opencl/product_parameters.h"
#include "plugins/gpu/runtime/prefetch.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    STEPS = 4,
    LINE = PREFETCH_LINE_BYTES
};

/* Steps 0, 2 and 3 are GEMMs. Step n has the weights n, which are 100 lines from line 1,000 n on.
 */
typedef struct subject {
    gpu_limits limits;
    gpu_step steps[STEPS];
    gpu_prefetch prefetches[STEPS];
    cached_weights weights[STEPS];
} subject;

static void describe(subject *self)
{
    *self = (subject){.limits.has_warp_groups = true};
    for (size_t index = 0; index < STEPS; index++) {
        self->weights[index] =
            (cached_weights){.memory = self, .offset = 1000 * index * LINE, .bytes = 100UL * LINE};
        self->steps[index] = (gpu_step){
            .kernel.prefetches = index != 1,
            .parameters = &self->prefetches[index],
            .arguments[GEMM_B].storage = {GPU_STORAGE_WEIGHTS, index},
            .argument_count = GEMM_BUFFERS,
        };
    }
}

static void plan(subject *self)
{
    cached_weights *weights[STEPS];
    for (size_t index = 0; index < STEPS; index++) {
        weights[index] = &self->weights[index];
    }
    gpu_schedule schedule = {.limits = &self->limits, .steps = self->steps, .step_count = STEPS};
    gpu_plan_prefetches(&schedule, weights);
}

static void expect_ranges(const subject *self, size_t step, gpu_prefetch expected)
{
    assert_memory_equal(&self->prefetches[step], &expected, sizeof expected);
}

static void test_each_gemm_reaches_to_the_next(void **state)
{
    (void)state;
    subject self;
    describe(&self);
    plan(&self);
    expect_ranges(&self, 0, (gpu_prefetch){{{1000, 1100}, {2000, 2100}}});
    expect_ranges(&self, 1, (gpu_prefetch){0});
    expect_ranges(&self, 2, (gpu_prefetch){{{1000, 1100}}});
    expect_ranges(&self, 3, (gpu_prefetch){0});
}

static void test_neighbors_merge_before_the_own_slice(void **state)
{
    (void)state;
    subject self;
    describe(&self);
    self.weights[0].offset = 5000UL * LINE;
    self.steps[0].arguments[GEMM_B].offset = 10UL * LINE;
    self.weights[2].offset = 890UL * LINE;
    plan(&self);
    expect_ranges(&self, 0, (gpu_prefetch){{{890 - 5010, 1100 - 5010}}});
}

static void test_far_and_large_weights_are_left_out(void **state)
{
    (void)state;
    subject self;
    describe(&self);
    self.weights[1].bytes = 100000000;
    self.weights[3].memory = &self.weights[3];
    plan(&self);
    expect_ranges(&self, 0, (gpu_prefetch){{{2000, 2100}}});
    expect_ranges(&self, 2, (gpu_prefetch){0});
}

static void test_long_gemms_and_other_cards_get_none(void **state)
{
    (void)state;
    subject self;
    describe(&self);
    self.steps[2].operations = 10000000000;
    plan(&self);
    expect_ranges(&self, 0, (gpu_prefetch){{{1000, 1100}}});

    describe(&self);
    self.limits.has_warp_groups = false;
    plan(&self);
    expect_ranges(&self, 0, (gpu_prefetch){0});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_gemm_reaches_to_the_next),
        cmocka_unit_test(test_neighbors_merge_before_the_own_slice),
        cmocka_unit_test(test_far_and_large_weights_are_left_out),
        cmocka_unit_test(test_long_gemms_and_other_cards_get_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
