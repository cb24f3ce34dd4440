#include "plugins/gpu/operators/fusion/reduction.h"

#include "kernels/opencl/sources.h"
#include "plugins/gpu/operators/definitions.h"
#include "plugins/gpu/operators/fusion/launch.h"
#include "plugins/gpu/operators/fusion/lazy.h"
#include "plugins/gpu/schedule/placement.h"

#include <string.h>

enum {
    RUNS_PER_LANE = 4,    /* A lane has this many loads in flight. */
    COALESCED_RUNS = 4,   /* This many neighboring rows fill a memory transaction. */
    RUNS_PER_LAUNCH = 32, /* A lane takes this many runs in the time that a launch costs. */
    GROUPS_PER_UNIT = 4,
    MOST_SLICES = 256,
    MOST_LOOSE_SLICES = 16 /* Each reader of unmerged slices adds them up again. */
};

typedef struct reduction {
    int function; /* This is a tenon_reduce_function, or REDUCTION_MOMENTS. */
    /* The input is a lazy value, or else a view. Either way the view has its shape, which may
     * have more axes than the value's, and its fastest axis. */
    const tenon_value *value;
    gpu_view input;
    uint32_t axes;
    tenon_element_type type; /* The result is stored as this type. */
    /* A lane may take this many runs before the rows are cut into up to `most_slices`. */
    int64_t patience;
    int64_t most_slices;
    bool merges; /* The input is the slices of an earlier launch. */
} reduction;

static tenon_shape kept_shape(const reduction *job)
{
    tenon_shape shape = job->input.shape;
    for (size_t axis = 0; axis < shape.rank; axis++) {
        shape.dimensions[axis] = job->axes >> axis & 1 ? 1 : shape.dimensions[axis];
    }
    return shape;
}

/* The kept axes come first, so a run's number is its place in the row times the number of rows,
 * plus its row. */
static gpu_walk walk_of(const reduction *job)
{
    const gpu_view order =
        gpu_view_contiguous(TENON_F32, &job->input.shape, gpu_view_fastest_axis(&job->input));
    const gpu_walk all = gpu_walk_over(&order);
    gpu_walk walk = all;
    size_t count = 0;
    for (uint32_t is_reduced = 0; is_reduced < 2; is_reduced++) {
        for (size_t place = 0; place < all.shape.rank; place++) {
            if ((job->axes >> all.axes[place] & 1) == is_reduced) {
                walk.axes[count++] = all.axes[place];
            }
        }
    }
    return walk;
}

static bool runs_along_rows(const reduction *job)
{
    const size_t axis = gpu_view_fastest_axis(&job->input);
    return axis == GPU_LAST_AXIS || job->axes >> axis & 1;
}

/* Slices are equal, so that their means can be merged without weights. */
static int64_t count_slices(const gpu_limits *limits, const reduction *job, int64_t groups,
                            int64_t length, int64_t lanes)
{
    if (length / lanes <= job->patience) {
        return 1;
    }
    int64_t slices = GROUPS_PER_UNIT * limits->compute_units / groups;
    slices = slices < job->most_slices ? slices : job->most_slices;
    while (slices > 1 && (length % slices != 0 || length / slices < lanes * RUNS_PER_LANE / 2)) {
        slices--;
    }
    return slices > 1 ? slices : 1;
}

static reduction_parameters divide_work(const gpu_limits *limits, const reduction *job, int64_t run)
{
    const tenon_shape kept = kept_shape(job);
    const bool is_along = runs_along_rows(job);
    const int64_t rows = tenon_shape_elements(&kept) / (is_along ? 1 : run);
    const int64_t length = tenon_shape_elements(&job->input.shape) / run / rows;
    const int64_t most_lanes = is_along || rows < COALESCED_RUNS
                                   ? limits->group_size
                                   : limits->group_size / COALESCED_RUNS;
    int64_t lanes = 1;
    while (lanes < most_lanes && lanes * RUNS_PER_LANE < length) {
        lanes *= 2;
    }
    const int64_t groups = gpu_divide_up(rows, limits->group_size / lanes);
    const int64_t slices = count_slices(limits, job, groups, length, lanes);
    return (reduction_parameters){
        .rows = gpu_count_of(rows),
        .length = gpu_count_of(length / slices),
        .lanes = (int)lanes,
        .slices = gpu_divisor_of(slices),
        .output_type = slices > 1 ? TENON_F32 : (int)job->type,
    };
}

/* A processor gains nothing from loads in flight, and would take longer to compile them. */
static int64_t choose_batch(const gpu_limits *limits, const reduction_parameters *parameters)
{
    if (limits->is_processor) {
        return 1;
    }
    const int64_t runs = gpu_divide_up(parameters->length, parameters->lanes);
    return runs > RUNS_PER_LANE / 2 ? RUNS_PER_LANE : RUNS_PER_LANE / 2;
}

/* Returns the results as [slices, kept elements]. Variances follow their means in the storage. */
static gpu_view launch(gpu_schedule *schedule, const reduction *job, gpu_listing *listing,
                       int64_t run)
{
    const tenon_shape kept = kept_shape(job);
    reduction_parameters parameters = divide_work(schedule->limits, job, run);
    memcpy(parameters.numbers, listing->numbers, sizeof parameters.numbers);
    const int64_t slices = parameters.slices.value;
    const tenon_shape shape = {
        2, {job->function == REDUCTION_MOMENTS ? 2 * slices : slices, tenon_shape_elements(&kept)}};
    gpu_view output =
        gpu_view_contiguous((tenon_element_type)parameters.output_type, &shape, GPU_LAST_AXIS);
    gpu_schedule_allocate(schedule, &output);
    listing->buffers[0] = output;
    gpu_definitions definitions = gpu_define_buffers(TENON_F32, NULL, 0);
    gpu_define(&definitions, "FUNCTION", job->function);
    gpu_define(&definitions, "HAS_PTX", schedule->options.tier == GPU_TIER_NVIDIA);
    gpu_define(&definitions, "BATCH", choose_batch(schedule->limits, &parameters));
    gpu_define(&definitions, "MERGES", job->merges && job->function == REDUCTION_MOMENTS);
    gpu_define(&definitions, "IS_ALONG", runs_along_rows(job));
    gpu_listing_print(listing, "%s", definitions.text);
    const int64_t group_size = schedule->limits->group_size;
    gpu_schedule_launch(schedule,
                        &(gpu_launch){
                            .kernel = {opencl_reduction_source, listing->text, "reduction"},
                            .parameters = &parameters,
                            .parameter_bytes = sizeof parameters,
                            .buffers = listing->buffers,
                            .buffer_count = GPU_MAX_OPERANDS,
                            .items = gpu_divide_up(parameters.rows, group_size / parameters.lanes) *
                                     slices * group_size,
                        });
    gpu_view_slice(&output, 0, 0, slices, 1);
    return output;
}

/* Returns a view without storage if the group does not fit the kernel. */
static gpu_view try_group(gpu_schedule *schedule, const reduction *job, const gpu_group *group)
{
    gpu_walk walk = walk_of(job);
    do {
        gpu_walk_shorten_runs(&walk, gpu_view_fastest_axis(&job->input));
        gpu_expression expression = {schedule, group, walk.run};
        gpu_expression_begin(&expression, &walk, &(gpu_view){0});
        const gpu_index index = gpu_index_dense(0, &walk.shape);
        const size_t result = job->value ? gpu_expression_evaluate(&expression, job->value, &index)
                                         : gpu_expression_load(&expression, &job->input, &index);
        if (gpu_expression_end(&expression, 0)) {
            gpu_listing_print(&expression.listing, "#define RESULT v%zu\n", result);
            return launch(schedule, job, &expression.listing, walk.run);
        }
    } while (walk.run > 1);
    return (gpu_view){0};
}

static gpu_view reduce_in_slices(gpu_schedule *schedule, reduction job)
{
    if (job.value && gpu_is_lazy(schedule, job.value)) {
        const gpu_member root = {job.value, job.value->consumer_count > 1};
        const gpu_group group = gpu_gather_group(schedule, root);
        const gpu_view slices = try_group(schedule, &job, &group);
        if (slices.storage.kind != GPU_STORAGE_NONE) {
            gpu_group_finish(schedule, &group);
            return slices;
        }
        gpu_materialize(schedule, job.value);
    }
    return try_group(schedule, &job, &(gpu_group){.count = 0});
}

/* Returns the results in the kept shape, with the same fastest axis as the input. */
static gpu_view reduce(gpu_schedule *schedule, reduction job)
{
    job.patience = RUNS_PER_LAUNCH;
    job.most_slices = MOST_SLICES;
    gpu_view slices = reduce_in_slices(schedule, job);
    if (slices.shape.dimensions[0] > 1) {
        slices = reduce_in_slices(
            schedule, (reduction){job.function, NULL, slices, 1, job.type, INT64_MAX, 1, true});
    }
    const tenon_shape kept = kept_shape(&job);
    gpu_view result = gpu_view_contiguous(job.type, &kept, gpu_view_fastest_axis(&job.input));
    result.storage = slices.storage;
    return result;
}

static bool schedule_reduction(gpu_schedule *schedule, const tenon_node *node)
{
    const tenon_value *input = node->inputs[0];
    const tenon_value *result = node->outputs[0];
    if (node->operation->as.reduce.function > TENON_REDUCE_MAXIMUM) {
        return false;
    }
    const reduction job = {
        .function = (int)node->operation->as.reduce.function,
        .value = input,
        .input = gpu_view_contiguous(TENON_F32, &input->shape, gpu_natural_axis(schedule, input)),
        .axes = gpu_row_axes(node),
        .type = gpu_storage_type(schedule, result),
    };
    schedule->views[result->id] = reduce(schedule, job);
    schedule->states[result->id] = GPU_VALUE_READY;
    return true;
}

/* Divides a view's axes into those that count rows and those, of `length` elements in all, that
 * make one. Returns a bit for each of the latter, or 0 if no axis splits at that length. */
static uint32_t split_into_rows(gpu_view *view, int64_t length)
{
    size_t axis = view->shape.rank;
    while (length > 1 && length % view->shape.dimensions[axis - 1] == 0) {
        length /= view->shape.dimensions[--axis];
    }
    if (length > 1) {
        const int64_t size = view->shape.dimensions[axis - 1];
        if (size % length != 0 || view->shape.rank == TENON_MAX_RANK) {
            return 0;
        }
        gpu_view_split_axis(view, axis - 1, size / length);
    }
    return UINT32_MAX << axis;
}

/* Group normalization is written as a reshape that no strides describe for channels-last images,
 * so the statistics come from the image beneath it. */
static bool schedule_statistics(gpu_schedule *schedule, const tenon_node *node)
{
    const tenon_value *input = node->inputs[0];
    const int64_t length = tenon_shape_product(
        &input->shape, node->operation->as.normalize.first_axis, input->shape.rank);
    if (gpu_is_lazy(schedule, input) &&
        input->producer->operation->kind == TENON_OPERATOR_RESHAPE) {
        input = input->producer->inputs[0];
    }
    gpu_materialize(schedule, input);
    reduction job = {REDUCTION_MOMENTS, NULL, schedule->views[input->id], .type = TENON_F32};
    job.axes = split_into_rows(&job.input, length);
    const tenon_shape kept = kept_shape(&job);
    const gpu_view order = gpu_view_contiguous(TENON_F32, &kept, gpu_view_fastest_axis(&job.input));
    if (job.axes == 0 || !gpu_view_is_row_major(&order)) {
        return false;
    }
    schedule->statistics[node->outputs[0]->id] = reduce(schedule, job).storage;
    for (size_t index = 1; index < node->input_count; index++) {
        gpu_materialize(schedule, node->inputs[index]);
    }
    return true;
}

bool gpu_schedule_long_rows(gpu_schedule *schedule, const tenon_node *node)
{
    const tenon_value *input = node->inputs[0];
    if (gpu_row_axes(node) == 0 || input->type != TENON_F32 ||
        !(gpu_fills_device(schedule, &input->shape) || gpu_is_lazy(schedule, input))) {
        return false;
    }
    switch (node->operation->kind) {
    case TENON_OPERATOR_REDUCE:
        return schedule_reduction(schedule, node);
    case TENON_OPERATOR_NORMALIZE:
        return schedule_statistics(schedule, node);
    default:
        return false;
    }
}

gpu_view gpu_schedule_sliced_means(gpu_schedule *schedule, const gpu_view *image)
{
    return reduce_in_slices(schedule, (reduction){TENON_REDUCE_MEAN, NULL, *image, UINT32_MAX << 2,
                                                  TENON_F32, RUNS_PER_LANE, MOST_LOOSE_SLICES});
}
