/* Turns the sums of an 8-bit layer into its results. The layer multiplies levels x by weights w as
 * they are stored, and the zero point u comes off afterwards:
 *
 *     sum((x - u) w) = sum(x w) - u sum(w)
 *
 * The floats go through the same operations as in the CPU's kernel, so that both give the same
 * levels. A level that differed would change many others in the layers after it.
 *
 * The host defines these, beside the macros of levels.cl:
 *
 *     HAS_OFFSETS    The sums have yet to lose u sum(w).
 *     RESIDUAL       A residual of levels is added, if this is not INTEGER_NO_RESIDUAL.
 *     ACTIVATION     A unary function follows.
 *     QUANTIZES      The results are levels, and otherwise floats.
 *     USES_PTX       The device takes NVIDIA's instructions.
 *     SATURATES      With those, the bounds are the levels' own, and the zero point is 0. */
#include "common/activations.cl"
#include "common/levels.cl"

typedef struct column_sources {
    global const float *bias; /* This may be null. */
    global const float *source_scale;
    global const uchar *source_zero;
    global const float *weight_scales;
    global const int *weight_sums;
} column_sources;

#define COLUMN_SOURCES                                                                             \
    {                                                                                              \
        (global const float *)OPTIONAL(GEMM_BIAS),                                                 \
            (global const float *)START(INTEGER_SOURCE_SCALE),                                     \
            (global const uchar *)START(INTEGER_SOURCE_ZERO),                                      \
            (global const float *)START(INTEGER_WEIGHT_SCALES),                                    \
            (global const int *)START(INTEGER_WEIGHT_SUMS)                                         \
    }

/* A column's sum s stands for (s + offset) scale + bias. */
typedef struct column_terms {
    int offset;
    float scale;
    float bias;
} column_terms;

INLINE column_terms find_terms(const integer_epilogue *e, const column_sources *from, int column)
{
    /* Loads with no branch between them can be in flight together. */
    const float bias = *(from->bias ? from->bias + column * e->bias_stride : from->source_scale);
    const float scale = *from->source_scale * from->weight_scales[column * e->scale_stride];
    return (column_terms){HAS_OFFSETS ? -*from->source_zero * from->weight_sums[column] : 0,
                          scale * e->factor, from->bias ? bias * e->factor : 0};
}

/* Adding this leaves the nearest integer in the low bits. It is faster than a conversion. */
#define ROUNDER 0x1.8p23f

INLINE float level_as_float(const uint words[RUN_WORDS], int n)
{
#if USES_PTX
    uint bits;
    asm("prmt.b32 %0, %1, 0x4b000000, %2;" : "=r"(bits) : "r"(words[n / 4]), "r"(0x7440 + n % 4));
    return as_float(bits) - 0x1p23f;
#else
    return level_at(words, n);
#endif
}

/* Returns the result for the channel `n` of a run, in units of the output's scale if it has one. */
INLINE float finish_sum(const integer_epilogue *e, int sum, column_terms terms,
                        const uint residual[RUN_WORDS], int n)
{
    float x = fma((float)(HAS_OFFSETS ? sum + terms.offset : sum), terms.scale, terms.bias);
    if (RESIDUAL != INTEGER_NO_RESIDUAL) {
        const float term = fma(level_as_float(residual, n), e->residual_scale, e->residual_offset);
        const float rounded = fmin(fmax(x, e->lowest_sum), e->highest_sum) + ROUNDER - ROUNDER;
        x = RESIDUAL == INTEGER_RESIDUAL ? x + term : fma(rounded, e->sum_scale, term);
    }
    if (QUANTIZES && ACTIVATION == TENON_UNARY_CLIP) {
        return x;
    }
    x = fast_unary_float(ACTIVATION, TENON_F32, x, e->alpha, e->beta);
    return QUANTIZES ? x * e->last_factor : x;
}

INLINE uint round_to_levels(const integer_epilogue *e, float4 steps)
{
#if SATURATES
    uint word;
    asm("{ .reg .s32 x, y, z, w;"
        "cvt.rni.s32.f32 x, %1; cvt.rni.s32.f32 y, %2;"
        "cvt.rni.s32.f32 z, %3; cvt.rni.s32.f32 w, %4;"
        "cvt.pack.sat.u8.s32.b32 z, w, z, 0; cvt.pack.sat.u8.s32.b32 %0, y, x, z; }"
        : "=r"(word)
        : "f"(steps.x), "f"(steps.y), "f"(steps.z), "f"(steps.w));
    return word;
#else
    const float4 levels = fmin(fmax(steps, e->low), e->high) + ROUNDER + e->zero_point;
    return as_uint(convert_uchar4(as_uint4(levels)));
#endif
}

INLINE void store_results(const integer_epilogue *e, global char *output, run_place place,
                          const float results[RUN])
{
    uint words[RUN_WORDS];
    UNROLL
    for (int n = 0; n < RUN; n += 4) {
        if (QUANTIZES) {
            words[n / 4] = round_to_levels(e, vload4(0, results + n));
        } else if (WHOLE_RUNS) {
            store_reals(GEMM_OUTPUT, output, place.at + n, vload4(0, results + n));
        }
    }
    if (QUANTIZES) {
        store_levels(output, place, words);
        return;
    }
    UNROLL
    for (int n = 0; !WHOLE_RUNS && n < RUN; n++) {
        if (n < place.count) {
            store_real(GEMM_OUTPUT, output, place.at + n * place.stride, results[n]);
        }
    }
}

INLINE void finish_run(const integer_epilogue *e, global char *output, run_place output_place,
                       global const char *residual, run_place residual_place,
                       const column_terms terms[RUN], const int sums[RUN])
{
    uint levels[RUN_WORDS];
    if (RESIDUAL != INTEGER_NO_RESIDUAL) {
        load_levels(residual, residual_place, levels);
    }
    float results[RUN];
    UNROLL
    for (int n = 0; n < RUN; n++) {
        results[n] = finish_sum(e, sums[n], terms[n], levels, n);
    }
    store_results(e, output, output_place, results);
}
