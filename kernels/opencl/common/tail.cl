/* Lets a kernel apply a generated tail to its results, if the host defines EXPRESSION. The kernel's
 * parameters then end with the tail's `numbers`. */
typedef struct tail_operands {
    const int *numbers;
    global char *buffers[1 + TAIL_BUFFERS];
} tail_operands;

#ifdef EXPRESSION
#include "common/expression.cl"

#define HAS_TAIL 1
/* `last` is the position of the kernel's own last tensor, which the tail's tensors follow. */
#define TAIL_OF(parameters, last)                                                                  \
    {                                                                                              \
        parameters.numbers,                                                                        \
        {                                                                                          \
            0, START((last) + 1), START((last) + 2), START((last) + 3), START((last) + 4)          \
        }                                                                                          \
    }

/* `at` is the quad's offset in the output. */
INLINE void apply_tail(const tail_operands *tail, int at, float *quad)
{
    const int *const numbers = tail->numbers;
    global char *const *const x = tail->buffers;
    const run_team team = TEAM_OF_ONE;
    const int position = at >> 2;
    EXPRESSION
}

#else
#define HAS_TAIL 0
#define TAIL_OF(parameters, last) {0}
#define apply_tail(tail, at, quad)
#endif
