/* The epilogue of gemm.cl. It stores activation(sum + bias + residual), or adds the residual last.
 * Sums move in quads, which are four neighboring columns of one row. The host defines ACTIVATION as
 * a unary function, which is applied only to floats. */
#include "common/quads.cl"

/* The host defines WHOLE_QUADS, with a bit for each operand that is known to have them. */
#define IS_WHOLE(p, operand) (WHOLE_QUADS >> (operand)&1 || (p)->whole_quads[operand])

typedef struct epilogue {
    global char *output;
    global const char *bias; /* The bias and the residual may be null. */
    global const char *residual;
} epilogue;

#define EPILOGUE_OF(output, bias, residual)                                                        \
    {                                                                                              \
        START(output), OPTIONAL(bias), OPTIONAL(residual)                                          \
    }

INLINE number load_one(int type, int operand, global const char *data, int at)
{
    return IS_HALF(operand) ? (number)load_real(operand, data, at) : load(type, data, at);
}

/* Loads `count` elements, at least one, and fills the rest of the quad with zeros. A whole quad of
 * f16 is left as bits for widen_quad, since converting it here would wait for the load. */
INLINE number4 fetch_quad(int type, int operand, global const char *data, int at, int stride,
                          int count, bool whole)
{
#if HALVES
    if (whole && IS_HALF(operand)) {
        return (float4)(*(global const float2 *)((global const ushort *)data + at), 0, 0);
    }
#endif
    if (whole) {
        return *(global const number4 *)((global const number *)data + at);
    }
    return (number4)(load_one(type, operand, data, at),
                     count > 1 ? load_one(type, operand, data, at + stride) : 0,
                     count > 2 ? load_one(type, operand, data, at + 2 * stride) : 0,
                     count > 3 ? load_one(type, operand, data, at + 3 * stride) : 0);
}

INLINE number4 widen_quad(const gemm_parameters *p, int operand, number4 fetched)
{
#if HALVES
    if (IS_HALF(operand) && IS_WHOLE(p, operand)) {
        return widen_halves(as_uint2(fetched.xy));
    }
#endif
    return fetched;
}

/* Loads a quad of columns from the operand's row that starts at the offset `row`. */
INLINE number4 fetch_columns(const gemm_parameters *p, int operand, global const char *data,
                             int row, int column)
{
    const int stride = p->column_strides[operand];
    return fetch_quad(p->type, operand, data, row + column * stride, stride, p->columns - column,
                      IS_WHOLE(p, operand));
}

INLINE number4 load_columns(const gemm_parameters *p, int operand, global const char *data,
                            int row, int column)
{
    return widen_quad(p, operand, fetch_columns(p, operand, data, row, column));
}

INLINE void store_columns(const gemm_parameters *p, global char *output, int row, int column,
                          number4 quad)
{
    if (IS_WHOLE(p, GEMM_OUTPUT) && IS_HALF(GEMM_OUTPUT)) {
        store_reals(GEMM_OUTPUT, output, row + column, convert_float4(quad));
        return;
    }
    if (IS_WHOLE(p, GEMM_OUTPUT)) {
        *(global number4 *)((global number *)output + row + column) = quad;
        return;
    }
    for (int end = min(column + 4, p->columns); column < end; column++) {
        const int at = row + column * p->column_strides[GEMM_OUTPUT];
        if (IS_HALF(GEMM_OUTPUT)) {
            store_real(GEMM_OUTPUT, output, at, quad.x);
        } else {
            store(p->type, output, at, quad.x);
        }
        quad = quad.yzwx;
    }
}

#if IS_REAL
#define activate(x) FOR(unary_, number)(ACTIVATION, p->type, x, p->alpha, p->beta)
#else
#define activate(x) (x)
#endif

/* Returns the offsets at which a row starts in the output, the bias and the residual. */
INLINE int3 epilogue_rows(offsets at)
{
    return (int3)(at.of[GEMM_OUTPUT], at.of[GEMM_BIAS], at.of[GEMM_RESIDUAL]);
}

/* These are added to a quad of sums. They are as fetch_columns leaves them. */
typedef struct epilogue_terms {
    number4 bias;
    number4 residual;
} epilogue_terms;

INLINE epilogue_terms fetch_terms(const gemm_parameters *p, epilogue to, int3 rows, int column)
{
    return (epilogue_terms){
        to.bias ? fetch_columns(p, GEMM_BIAS, to.bias, rows.y, column) : 0,
        to.residual ? fetch_columns(p, GEMM_RESIDUAL, to.residual, rows.z, column) : 0};
}

INLINE number4 apply_terms(const gemm_parameters *p, epilogue to, epilogue_terms terms, number4 sum)
{
    if (to.bias) {
        sum += widen_quad(p, GEMM_BIAS, terms.bias);
    }
    const number4 residual = widen_quad(p, GEMM_RESIDUAL, terms.residual);
    if (!p->residual_is_last) {
        sum += residual;
    }
    sum = (number4)(activate(sum.x), activate(sum.y), activate(sum.z), activate(sum.w));
    return p->residual_is_last ? sum + residual : sum;
}

INLINE void finish_quad(const gemm_parameters *p, epilogue to, int3 rows, int column,
                        number4 sum)
{
    const number4 result = apply_terms(p, to, fetch_terms(p, to, rows, column), sum);
    store_columns(p, to.output, rows.x, column, result);
}
