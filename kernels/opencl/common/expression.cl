/* The words of a generated expression. The host defines EXPRESSION as statements such as
 *
 *     DIVIDE(0, 4, 0, position)
 *     float v0[SPAN]; LOAD_PIECES(v0, 2, x[1], INDEX(0, 4, 9))
 *     float v1[SPAN]; EACH v1[i] = narrow_float(1, unary_float(4, 1, v0[i], ALPHA_BETA(14)));
 *     STORE_PIECES(v1, 1, x[0], INDEX(0, 4, 16))
 *
 * They compute the run with the number `position`, and read `numbers` and the buffers `x`. A `team`
 * of work items shares the run, and takes its pieces of WIDTH elements in turn. Each work item has
 * PIECES of them. Without a definition of PIECES, a team is one work item and a run is one
 * piece. */

#ifdef PIECES
#define SPAN (PIECES * WIDTH)
#else
#define SPAN WIDTH
#endif

#define EACH                                                                                       \
    UNROLL                                                                                         \
    for (int i = 0; i < SPAN; i++)

#define ALPHA_BETA(first) as_float(numbers[first]), as_float(numbers[first + 1])

#define EXPRESSION_STARTS                                                                          \
    {                                                                                              \
        START(0), START(1), START(2), START(3), START(4), START(5), START(6), START(7)             \
    }

/* ---- Coordinates ---- */

INLINE void divide_index(int *coordinates, int count, const int *divisors, int index)
{
    UNROLL
    for (int axis = 0; axis + 1 < count; axis++) {
        const gpu_divisor size = {divisors[3 * axis], divisors[3 * axis + 1],
                                  divisors[3 * axis + 2]};
        coordinates[axis] = take_digit(&index, size);
    }
    coordinates[count - 1] = index;
}

INLINE int index_of(const int *coordinates, int count, const int *offset_and_strides)
{
    int index = offset_and_strides[0];
    UNROLL
    for (int axis = 0; axis < count; axis++) {
        index += coordinates[axis] * offset_and_strides[1 + axis];
    }
    return index;
}

#define DIVIDE(frame, count, first, index)                                                         \
    int frame_##frame[count];                                                                      \
    divide_index(frame_##frame, count, numbers + first, index);
#define INDEX(frame, count, first) index_of(frame_##frame, count, numbers + first)

/* The two numbers are the amount and the size of the axis. A coordinate that falls outside becomes
 * 0, so that loads need no branch. */
#define SHIFT(frame, axis, first)                                                                  \
    frame_##frame[axis] += numbers[first];                                                         \
    inside##frame &= (uint)frame_##frame[axis] < (uint)numbers[first + 1];                         \
    frame_##frame[axis] = inside##frame ? frame_##frame[axis] : 0;
#define ROLL(frame, axis, first)                                                                   \
    frame_##frame[axis] += numbers[first] - numbers[first + 1];                                    \
    frame_##frame[axis] += frame_##frame[axis] < 0 ? numbers[first + 1] : 0;

/* ---- Memory ---- */

typedef struct run_team {
    int lane;
    int lanes;
    int length;  /* A run has this many elements. */
    bool exists; /* A team past the last run only takes part in the barriers. */
    local float *scratch;
} run_team;

#define TEAM_OF_ONE                                                                                \
    {                                                                                              \
        0, 1, WIDTH, true                                                                          \
    }

INLINE bool has_element(run_team team, int i)
{
    return (team.lane + i / WIDTH * team.lanes) * WIDTH < team.length;
}

/* Returns the place in the run of a variable's element. Past the end of the run, a work item loads
 * the first piece again, since loads with no branch between them can be in flight together. */
INLINE int place_in_run(run_team team, int i)
{
    return (has_element(team, i) ? (team.lane + i / WIDTH * team.lanes) * WIDTH : 0) + i % WIDTH;
}

#define LOAD(number, stride, variable, type, data, at)                                             \
    EACH variable[i] = load_##number(type, data, at + place_in_run(team, i) * stride);

/* With a stride of 0 the whole run is one element, which only the first lane stores. */
#define STORE(number, stride, variable, type, data, at)                                            \
    EACH if (team.exists && has_element(team, i) && (stride != 0 || team.lane + i == 0))           \
    {                                                                                              \
        store_##number(type, data, at + place_in_run(team, i) * stride, variable[i]);              \
    }

#define LOAD_PIECES(variable, type, data, at) load_pieces(team, variable, type, data, at);
#define STORE_PIECES(variable, type, data, at) store_pieces(team, variable, type, data, at);

INLINE void load_pieces(run_team team, float *values, int type, global const char *data, int start)
{
    UNROLL
    for (int i = 0; i + 4 <= SPAN; i += 4) {
        const int at = start + place_in_run(team, i);
        if (type == TENON_F32) {
            vstore4(*(global const float4 *)((global const float *)data + at), 0, values + i);
        } else if (WIDTH == 4) {
            vstore4(widen_halves(*(global const uint2 *)((global const ushort *)data + at)), 0,
                    values + i);
        } else if (i % 8 == 0) {
            const uint4 bits = *(global const uint4 *)((global const ushort *)data + at);
            vstore8((float8)(widen_halves(bits.xy), widen_halves(bits.zw)), 0, values + i);
        }
    }
}

INLINE void store_pieces(run_team team, const float *values, int type, global char *data, int start)
{
    UNROLL
    for (int i = 0; i + 4 <= SPAN; i += 4) {
        const int at = start + place_in_run(team, i);
        const float4 quad = vload4(0, values + i);
        if (!team.exists || !has_element(team, i)) {
            continue;
        }
        if (type == TENON_F32) {
            *(global float4 *)((global float *)data + at) = quad;
        } else if (WIDTH == 4) {
            *(global uint2 *)((global ushort *)data + at) = narrow_reals(quad);
        } else if (i % 8 == 0) {
            *(global uint4 *)((global ushort *)data + at) =
                (uint4)(narrow_reals(quad), narrow_reals(vload4(1, values + i)));
        }
    }
}

#define LOAD_BYTES(variable, type, data, at) load_bytes(team, variable, data, at);
#define STORE_BYTES(variable, type, data, at) store_bytes(team, variable, data, at);

INLINE void load_bytes(run_team team, long *values, global const char *data, int start)
{
    UNROLL
    for (int i = 0; i < SPAN; i++) {
        const uint word = *(global const uint *)(data + start + place_in_run(team, i / 4 * 4));
        values[i] = word >> i % 4 * 8 & 0xff;
    }
}

INLINE void store_bytes(run_team team, const long *values, global char *data, int start)
{
    UNROLL
    for (int i = 0; i + 4 <= SPAN; i += 4) {
        if (team.exists && has_element(team, i)) {
            *(global uint *)(data + start + place_in_run(team, i)) =
                as_uint(convert_uchar4(vload4(0, values + i)));
        }
    }
}

/* These two convert to and from u8. NaN gives 0. */
INLINE int quantize(float x, float scale, float zero_point)
{
    return fmin(fmax(rint(x / scale) + zero_point, 0.0f), 255.0f);
}

INLINE float dequantize(int level, float scale, float zero_point)
{
    return (level - zero_point) * scale;
}

/* A resize finds each output's taps along an axis in two dense tables. */
typedef struct sampled_axis {
    global const char *positions;
    global const char *weights;
    int entry;        /* This is the first tap of the run's first element. */
    int entry_stride; /* This leads from element to element of the run. */
    int taps;
    int stride; /* This is the image's stride. */
} sampled_axis;

/* Returns a tap's weight, and adds its offset to `*at`. */
INLINE float find_tap(sampled_axis axis, int place, int tap, int *at)
{
    const int entry = axis.entry + place * axis.entry_stride + tap;
    *at += ((global const int *)axis.positions)[entry] * axis.stride;
    return ((global const float *)axis.weights)[entry];
}

/* Resizes. With `has_pieces`, a run lies along the image's channels, in whole pieces. */
INLINE void sample(run_team team, float *results, bool has_pieces, int type,
                   global const char *image, int start, int stride, sampled_axis rows,
                   sampled_axis columns)
{
    EACH results[i] = 0;
    UNROLL
    for (int tap = 0; tap < rows.taps * columns.taps; tap++) {
        float pixels[SPAN];
        EACH {
            const int place = place_in_run(team, i);
            int at = start;
            const float down = find_tap(rows, place, tap / columns.taps, &at);
            const float across = find_tap(columns, place, tap % columns.taps, &at);
            if (!has_pieces) {
                pixels[i] = load_float(type, image, at + place * stride);
            } else if (i == 0) {
                load_pieces(team, pixels, type, image, at);
            }
            results[i] += down != 0 && across != 0 ? down * across * pixels[i] : 0;
        }
    }
}

/* Normalizes by known statistics. A root mean square takes the mean to be zero. */
INLINE void standardize(const float *means, const float *variances, bool root_mean_square,
                        float epsilon, const float *inputs, float *results)
{
    EACH {
        const float squares = root_mean_square ? variances[i] + means[i] * means[i] : variances[i];
        results[i] = (inputs[i] - (root_mean_square ? 0 : means[i])) * rsqrt(squares + epsilon);
    }
}

/* ---- Folds, by a tenon_reduce_function ---- */

INLINE float fold_identity(int function)
{
    return function == TENON_REDUCE_MINIMUM   ? INFINITY
           : function == TENON_REDUCE_MAXIMUM ? -INFINITY
                                              : function == TENON_REDUCE_PRODUCT;
}

INLINE float fold_floats(int function, float a, float b)
{
    const int binary = function == TENON_REDUCE_MINIMUM   ? TENON_BINARY_MINIMUM
                       : function == TENON_REDUCE_MAXIMUM ? TENON_BINARY_MAXIMUM
                       : function == TENON_REDUCE_PRODUCT ? TENON_BINARY_MULTIPLY
                                                          : TENON_BINARY_ADD;
    return binary_float(binary, TENON_F32, a, b);
}
