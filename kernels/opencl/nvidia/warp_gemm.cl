/* The GEMM of floats on the NVIDIA tier, for matmuls and, implicitly, for convolutions. The head of
 * warp_tile.cl gives its tiling and data layout. */

#define INTEGERS 0
#define PADS_WITH_CHUNK 0

/* A work item finishes this many columns at once. */
#define RUN (IS_HALF(GEMM_OUTPUT) || IS_GATED ? 8 : 4)

#include "product_parameters.h"

#include "nvidia/warp_tile.cl"

#include "nvidia/warp_epilogue.cl"

#if PARTS > 1
#define PARTS_OF(name) {OPTIONAL(name), OPTIONAL(name##_1), OPTIONAL(name##_2)}
#else
#define PARTS_OF(name) {OPTIONAL(name)}
#endif

WARP_KERNEL(ITEMS)
warp_gemm(warp_gemm_parameters p, MEMORY, tensor_list tensors)
{
    enum { output, a, b, bias, residual, b_1, bias_1, b_2, bias_2 };
    local chunk memory[LOCAL_CHUNKS] __attribute__((aligned(1024)));
    DECLARE_GROUP_SUMS();
    DECLARE_EXCHANGE(ITEMS);
    BEGIN_KERNEL();
    if (is_idle(&p)) {
        return;
    }
    global const char *const weights[] = PARTS_OF(b);
    global const char *const biases[] = PARTS_OF(bias);
    const addend_buffers others = {biases, OPTIONAL(residual)};
    const tail_operands tail = TAIL_OF(p, PARTS > 1 ? bias_2 : residual);
    const bool gets_sums = own_part().position == 0;
    pipeline line;
    fill_pipeline(&p, START(a), weights, 0, memory, &line);
    int index = GROUP_INDEX;
    do {
        const tile own = find_tile(&p, index);
        addends early;
        if (gets_sums) {
            preload_addends(&p, &others, &own, &early);
        }
        fragments sums;
        multiply_tile(&p, &line, exchange, sums);
        if (gets_sums) {
            finish_sums(&p, START(output), &others, &early, &tail, &own, sums);
        }
        index += get_num_groups(0);
    } while (PERSISTS && index < p.tiles);
}
