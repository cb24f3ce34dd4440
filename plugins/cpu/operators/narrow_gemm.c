/* The rules for matmuls whose weights stay narrow in memory. */
#include "plugins/cpu/compiler/tensors.h"
#include "plugins/cpu/operators/narrow_matrix.h"
#include "plugins/cpu/operators/operators.h"
#include "plugins/cpu/operators/packed_matrix.h"

enum {
    /* A block of rows stays in the second-level cache while every panel passes over it. */
    BLOCK_FLOATS = 160 << 10,
    MOST_BLOCK_ROWS = 264,
    /* With few rows, the unpacked part of a panel stays in the first-level cache, unless that makes
     * it shallow. More rows repay a deeper part, whose sums are stored less often. */
    UNPACKED_FLOATS = 4 << 10,
    LEAST_BLOCK_DEPTH = 128,
    DEEPEST_BLOCK = 768,
    PRODUCTS_PER_ELEMENT = 16
};

static cpu_narrow_method choose_method(const compiler *self, const tenon_node *node, int64_t rows)
{
    if (node->operation->kind == TENON_OPERATOR_QUANTIZED_MATMUL) {
        if (node->inputs[TENON_QUANTIZED_LEVELS]) {
            return CPU_NARROW_UNPACKED;
        }
        if (node->operation->as.quantized.may_round_input && self->kernels->integer_gemm) {
            return self->program->model->device->byte_instructions >= CPU_BYTES_DOT
                       ? CPU_NARROW_DOT
                       : CPU_NARROW_INTEGERS;
        }
    }
    return rows <= CPU_NARROW_TILE_ROWS ? CPU_NARROW_FLOATS : CPU_NARROW_UNPACKED;
}

static int64_t round_up(int64_t size, int64_t unit)
{
    return cpu_divide_up(size, unit) * unit;
}

static int64_t bytes_of_groups(const cpu_narrow_gemm_job *job)
{
    if (job->method == CPU_NARROW_UNPACKED || !cpu_narrow_has_codes(&job->weights)) {
        return 0;
    }
    const size_t group_bytes =
        job->method == CPU_NARROW_FLOATS ? sizeof(cpu_float_group) : sizeof(cpu_integer_group);
    return round_up(job->block_rows, CPU_NARROW_TILE_ROWS) * (int64_t)group_bytes *
           cpu_divide_up(job->weights.depth, cpu_narrow_group(&job->weights));
}

static int64_t most_block_depth(const compiler *self, const cpu_narrow_gemm_job *job)
{
    if (job->method == CPU_NARROW_UNPACKED && job->block_rows >= CPU_NARROW_MANY_ROWS) {
        return cpu_min(BLOCK_FLOATS / job->block_rows, DEEPEST_BLOCK);
    }
    return cpu_max(UNPACKED_FLOATS / self->kernels->widest_panel, LEAST_BLOCK_DEPTH);
}

/* A block of 12 rows is whole tiles for every method. Only unpacking divides the depth. */
static void divide_into_blocks(const compiler *self, cpu_narrow_gemm_job *job)
{
    const int64_t panel = self->kernels->widest_panel;
    const int64_t depth = job->weights.depth;
    const int64_t fitting_rows =
        job->method == CPU_NARROW_UNPACKED ? job->rows : BLOCK_FLOATS / depth;
    const int64_t most_rows = cpu_min(cpu_max(fitting_rows, CPU_NARROW_MANY_ROWS), MOST_BLOCK_ROWS);
    job->block_rows = cpu_min(matrix_even_piece(job->rows, most_rows, 12), job->rows);
    job->block_depth = matrix_even_piece(depth, most_block_depth(self, job), CPU_NARROW_GROUP);
    const int64_t unpacked_bytes = job->block_depth * panel * (int64_t)sizeof(float);
    job->scratch_bytes = round_up(unpacked_bytes + bytes_of_groups(job), CPU_ALIGNMENT);
}

static tensor source_rows(compiler *self, const tenon_node *node)
{
    const tenon_value *source = node->inputs[0];
    const bool is_transposed =
        node->operation->kind == TENON_OPERATOR_MATMUL && node->operation->as.matmul.transpose_a;
    const size_t depth_axis = source->shape.rank - 1 - is_transposed;
    return tensor_as(self, source, layout_innermost(&source->shape, depth_axis));
}

bool compile_narrow_gemm(compiler *self, const tenon_node *node)
{
    const tenon_shape *shape = &node->outputs[0]->shape;
    const epilogue fused = epilogue_find(self, node, shape->rank - 1, EPILOGUE_WHOLE);
    cpu_narrow_gemm_job job = {narrow_matrix_of(node),
                               .activation = cpu_activation_of(fused.activation),
                               .rows = tenon_shape_product(shape, 0, shape->rank - 1)};
    job.weights.prefetch =
        self->streams_weights ? self->program->model->device->prefetch : CPU_PREFETCH_NONE;
    job.method = choose_method(self, node, job.rows);
    divide_into_blocks(self, &job);

    static const char *const names[] = {[CPU_NARROW_UNPACKED] = "unpacked panels",
                                        [CPU_NARROW_FLOATS] = "narrow floats",
                                        [CPU_NARROW_INTEGERS] = "narrow integers",
                                        [CPU_NARROW_DOT] = "narrow integers"};
    step gemm = {.implementation = names[job.method],
                 .kernel = self->kernels->narrow_gemm,
                 .tasks = cpu_divide_up(job.rows, job.block_rows) *
                          cpu_divide_up(job.weights.columns, self->kernels->widest_panel),
                 .grain = MATRIX_CHUNK_PANELS,
                 .operations =
                     2 * (uint64_t)job.weights.depth * (uint64_t)tenon_shape_elements(shape)};
    gemm.threads = compiler_threads(self, (double)gemm.operations / PRODUCTS_PER_ELEMENT);
    location *operands = gemm.operands;
    narrow_add_weights(self, node, operands);
    operands[CPU_NARROW_SOURCE] = source_rows(self, node).place;
    operands[CPU_NARROW_BIAS] = tensor_plain(self, fused.bias).place;
    operands[CPU_NARROW_SCRATCH] =
        compiler_add_slot(self, (uint64_t)(gemm.threads * job.scratch_bytes));
    const tensor result =
        epilogue_result(self, &fused, layout_plain(shape), &operands[CPU_NARROW_RESIDUAL]);
    operands[CPU_NARROW_OUTPUT] = result.place;
    compiler_add_step(self, gemm, &job, sizeof job);
    epilogue_finish(self, &fused, result);
    return true;
}

/* Weights of f32 are left to the ordinary GEMM, unless memory bounds their product. */
bool compile_narrow_linear(compiler *self, const tenon_node *node)
{
    const tenon_shape *shape = &node->outputs[0]->shape;
    const bool has_few_rows =
        tenon_shape_product(shape, 0, shape->rank - 1) <= CPU_NARROW_TILE_ROWS;
    return narrow_reads_floats(self, node) &&
           ((has_few_rows && self->streams_weights) || narrow_matrix_of(node).bits == 16) &&
           compile_narrow_gemm(self, node);
}
