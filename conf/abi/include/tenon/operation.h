/* The canonical operators, which are the only ones that a plugin sees and that a builder takes.
 *
 * Each operator's comment lists its inputs in order, with optional ones in brackets, and ends with
 * "floats" if it takes only float types. Inputs and outputs share one element type unless the
 * comment says otherwise. An input that "broadcasts" has the output's rank, and each of its
 * dimensions is the output's or 1. Integer arithmetic wraps. An index is an i32 or i64, and counts
 * from the end when it is negative. An index that is out of range fails the run with
 * TENON_BAD_ARGUMENT. */
#ifndef TENON_OPERATION_H
#define TENON_OPERATION_H

#include <tenon/types.h>

/* A value's position in its graph or builder. */
typedef uint32_t tenon_value_id;
#define TENON_NO_VALUE UINT32_MAX

typedef enum tenon_operator {
    /* The base operators. A device that implements these can also run every composite one that the
     * core expands. */
    TENON_OPERATOR_UNARY = 1,  /* x */
    TENON_OPERATOR_BINARY = 2, /* a, b; both broadcast */
    TENON_OPERATOR_SELECT = 3, /* condition (bool), if true, if false; all broadcast */
    /* x. A float that is cast to an integer is cut towards zero and saturates, and NaN gives 0. An
     * integer that is cast to an integer wraps. A cast to bool is true for everything except zero.
     * A cast to a float rounds to nearest even. */
    TENON_OPERATOR_CAST = 4,
    TENON_OPERATOR_RESHAPE = 5, /* x: the same elements in the same order */
    TENON_OPERATOR_COPY = 6,    /* x */
    TENON_OPERATOR_CONCAT = 7,  /* one or more inputs that differ only along the axis */
    TENON_OPERATOR_PAD = 8,     /* x, [the fill, of rank 0; zero if absent] */
    TENON_OPERATOR_GATHER = 9,  /* x, indices: their dimensions take the axis's place */
    /* a [..., M, K], b [..., K, N], of one rank. The leading dimensions broadcast. */
    TENON_OPERATOR_MATMUL = 10,
    /* x [N, C, spatial], weights [M, C / groups, window], [bias [M]]; floats */
    TENON_OPERATOR_CONV = 11,
    TENON_OPERATOR_POOL = 12,   /* x [N, C, spatial]; floats for the average */
    TENON_OPERATOR_REDUCE = 13, /* x: the reduced dimensions become 1 */

    /* The composite operators. The core expands these into base operators for a plugin that
     * declines them. */
    TENON_OPERATOR_SOFTMAX = 14,   /* x; floats */
    TENON_OPERATOR_NORMALIZE = 15, /* x, [scale], [bias]; floats. The last two broadcast to x */
    /* x (f32), scale (f32), zero (the output's 8 or 16-bit integer type); the last two broadcast
     * to x. It is round_to_even(x / scale) + zero, saturated. */
    TENON_OPERATOR_QUANTIZE = 16,
    /* x (integers of up to 32 bits), scale (f32), zero (x's type); the last two broadcast to x. The
     * output is (x - zero) * scale, in f32. If x is a constant, it holds the i8 weights of a
     * convolution or matrix product whose other input is dequantized from u8. `zero` is then 0, and
     * there is one scale for each output channel or one for all. In a node of ABI minor 1, the
     * weights may also be u8, and may have any zero point, for each output channel or for all. A
     * plugin that declines such a node gets those weights as floats. */
    TENON_OPERATOR_DEQUANTIZE = 17,
    /* query [B, H, S, D], key [B, H, T, D], value [B, H, T, E], [mask, which broadcasts to
     * [B, H, S, T]]; floats. It is softmax(scale * query key' + mask) value. */
    TENON_OPERATOR_ATTENTION = 18,

    /* The less common operators. The core does not expand these, so a device that declines one
     * leaves it to another device under HETERO. */
    /* x [N, C, spatial], weights [C, M / groups, window], [bias [M]]; floats */
    TENON_OPERATOR_CONV_TRANSPOSE = 19,
    /* x [N, C, H, W] (floats), rows [Y, T] (i32), row weights [Y, T] (f32), columns [X, U] (i32),
     * column weights [X, U] (f32). Output [n, c, y, x] is the sum over t and u of row_weights[y, t]
     * * column_weights[x, u] * x[n, c, rows[y, t], columns[x, u]], leaving out terms with a weight
     * of zero. The four tables are constants, and their positions are within range. Every mode of
     * resizing is expressed through them. */
    TENON_OPERATOR_RESIZE = 20,
    /* x, indices. The indices have x's rank, and on the other axes they are no larger than x. The
     * output has the shape of the indices. */
    TENON_OPERATOR_GATHER_ELEMENTS = 21,
    /* x, indices as above, updates in the shape of the indices. If several updates replace one
     * element, the last one wins. */
    TENON_OPERATOR_SCATTER_ELEMENTS = 22,
    /* x. Outputs: the values, best first, and their positions (i64). Ties go to the lower
     * position, and NaN is larger than any number. */
    TENON_OPERATOR_TOP_K = 23,
    /* x. The sum runs forwards along the axis, and includes the current element. */
    TENON_OPERATOR_CUMULATIVE_SUM = 24,
    /* x, of any type. Outputs, both i64: the flat positions of its non-zero elements in order,
     * padded with zeros to [elements of x], and their count, of rank 0. */
    TENON_OPERATOR_NON_ZERO = 25,
    /* boxes [B, N, 4] as two opposite corners, scores [B, C, N]; f32. Outputs, both i64: rows of
     * (batch, class, box), by batch, class and falling score, padded with zeros to
     * [B * C * min(N, limit), 3], and their count, of rank 0. */
    TENON_OPERATOR_NON_MAX_SUPPRESSION = 26,
    /* x [N, C, H, W], regions [R, 4] as (left, top, right, bottom), batch indices [R] (i64);
     * floats. The output is [R, C, height, width]. */
    TENON_OPERATOR_ROI_ALIGN = 27,

    /* The composite operators of ABI minor 1. */
    /* A recurrent layer over T steps, for B rows, in D directions (one or two), with G gates of H
     * units. An earlier node multiplies the layer's input by its weights, for all steps at once.
     * Inputs: projections [T, B, D, G * H], which are that product with the biases added; the
     * recurrence's weights [D, G * H, H]; the state [S, B, D, H], where S is 2 for an LSTM (the
     * hidden state, then the cell state) and otherwise 1; [the hidden gate's bias [D, H], only for
     * TENON_CELL_GRU_RESET_AFTER]; [lengths [B] (i64)]; floats.
     * Outputs: the hidden state after each step [T, B, D, H], and the last state [S, B, D, H]. A
     * step at or past its row's length keeps the state and gives zeros. */
    TENON_OPERATOR_RECURRENT = 28,
    /* x [..., width] (f32), a quantized matrix of N rows, [bias [N] (f32)], [levels [2^bits]
     * (f32)]. The output, [..., N], is x times the transposed matrix, plus the bias. */
    TENON_OPERATOR_QUANTIZED_MATMUL = 29,
    /* indices, a quantized matrix. The output, [indices' shape, width], holds those rows in f32. */
    TENON_OPERATOR_QUANTIZED_GATHER = 30,
    /* query [B, H, S, D] (f32), key [B, G, T, D] and value [B, G, T, E] (both f32, f16 or bf16),
     * [mask (f32), which broadcasts to [B, H, S, T]], [lengths [B] (i64)]. It is attention in which
     * head h reads the keys and values of head h / (H / G), and a row has only its first `length`
     * keys. A length is clamped to between 0 and T, and is T if absent. What lies past it, in the
     * keys, the values and the mask, may be anything, NaN included. */
    TENON_OPERATOR_GROUPED_ATTENTION = 31,
    /* x [B, H, S, D], cosines and sines of one shape, which broadcasts to [B, H, S, R]; f32. R is
     * the tables' last dimension, and is even and at most D. The first R elements of a head form
     * pairs (i, j) with i < j, and become x[i] cosines[i] - x[j] sines[i] and
     * x[j] cosines[j] + x[i] sines[j]. The others are copied. */
    TENON_OPERATOR_ROTARY = 32,

    /* cache, update, position (i64, of rank 0). The update has the cache's shape, except that it is
     * no longer along the axis. It has the cache's type, or is f32 and is cast to that type. The
     * output is the cache, with the update written along the axis from `position` on.
     *
     * The node works in place. The cache is an input of the graph that no other node reads, the
     * output is an output of the graph, and a run gives the same memory for both. The node must
     * write nothing else there. The update always fits. Only the core makes this node, from a state
     * that grows by concatenation, and a device that declines it gets the concatenation instead. */
    TENON_OPERATOR_UPDATE_SLICE = 33
} tenon_operator;

/* The positions of a grouped attention's inputs. A plain attention has the first four. */
enum {
    TENON_ATTENTION_QUERY = 0,
    TENON_ATTENTION_KEY = 1,
    TENON_ATTENTION_VALUE = 2,
    TENON_ATTENTION_MASK = 3,
    TENON_ATTENTION_LENGTHS = 4
};

/* The positions of the inputs that make a quantized matrix. Its N rows have `width` weights each,
 * in B blocks of `block_size`, the last of which may be short. A weight is
 * (code - zero) * scale, computed in f32. With levels, which exclude zeros, it is
 * levels[code] * scale. */
enum {
    /* u8 [N, at least the bytes that a row's codes take]. A code is an unsigned number of `bits`
     * bits, and each byte is filled from its low end. */
    TENON_QUANTIZED_CODES = 1,
    TENON_QUANTIZED_SCALES = 2, /* f32, f16 or bf16 [N, B] */
    TENON_QUANTIZED_ZEROS = 3,  /* optional: u8 or f32 [N, B], and 2^(bits - 1) if absent */
    TENON_QUANTIZED_BIAS = 4,   /* These two are the matmul's alone. */
    TENON_QUANTIZED_LEVELS = 5
};

typedef enum tenon_unary_function {
    /* For floats and integers. */
    TENON_UNARY_ABSOLUTE = 1,
    TENON_UNARY_NEGATE = 2,
    TENON_UNARY_SIGN = 3,
    TENON_UNARY_RELU = 4,
    /* For integers (bitwise) and bool. */
    TENON_UNARY_NOT = 5,
    /* For floats. */
    TENON_UNARY_CLIP = 6,         /* min(max(x, alpha), beta) */
    TENON_UNARY_LEAKY_RELU = 7,   /* x < 0 ? alpha * x : x */
    TENON_UNARY_ELU = 8,          /* x < 0 ? alpha * (exp(x) - 1) : x */
    TENON_UNARY_HARD_SIGMOID = 9, /* alpha * x + beta, clipped to [0, 1] */
    TENON_UNARY_HARD_SWISH = 10,  /* x * clip(x / 6 + 1 / 2, 0, 1) */
    TENON_UNARY_SIGMOID = 11,
    TENON_UNARY_SILU = 12,
    TENON_UNARY_GELU = 13,
    TENON_UNARY_GELU_TANH = 14,
    TENON_UNARY_SOFTPLUS = 15,
    TENON_UNARY_EXP = 16,
    TENON_UNARY_LOG = 17,
    TENON_UNARY_SQRT = 18,
    TENON_UNARY_RECIPROCAL = 19,
    TENON_UNARY_ERF = 20,
    TENON_UNARY_FLOOR = 21,
    TENON_UNARY_CEIL = 22,
    TENON_UNARY_ROUND = 23, /* A half rounds to the even neighbour. */
    TENON_UNARY_SIN = 24,
    TENON_UNARY_COS = 25,
    TENON_UNARY_TAN = 26,
    TENON_UNARY_ASIN = 27,
    TENON_UNARY_ACOS = 28,
    TENON_UNARY_ATAN = 29,
    TENON_UNARY_SINH = 30,
    TENON_UNARY_COSH = 31,
    TENON_UNARY_TANH = 32,
    TENON_UNARY_ASINH = 33,
    TENON_UNARY_ACOSH = 34,
    TENON_UNARY_ATANH = 35
} tenon_unary_function;

typedef enum tenon_binary_function {
    /* For floats and integers. An integer quotient or remainder by zero is 0. */
    TENON_BINARY_ADD = 1,
    TENON_BINARY_SUBTRACT = 2,
    TENON_BINARY_MULTIPLY = 3,
    TENON_BINARY_DIVIDE = 4,    /* integers are cut towards zero */
    TENON_BINARY_REMAINDER = 5, /* with the sign of a */
    TENON_BINARY_MODULO = 6,    /* with the sign of b */
    TENON_BINARY_POWER = 7,     /* integers are cut towards zero, and 0 to a negative power is 0 */
    TENON_BINARY_MINIMUM = 8,   /* NaN if either is */
    TENON_BINARY_MAXIMUM = 9,   /* NaN if either is */
    TENON_BINARY_PRELU = 10,    /* a < 0 ? a * b : a */
    /* For any type, giving bool. */
    TENON_BINARY_EQUAL = 11,
    TENON_BINARY_LESS = 12,
    TENON_BINARY_LESS_OR_EQUAL = 13,
    /* For integers (bitwise) and bool. */
    TENON_BINARY_AND = 14,
    TENON_BINARY_OR = 15,
    TENON_BINARY_XOR = 16,
    /* For unsigned integers. A shift by the width or more gives 0. */
    TENON_BINARY_SHIFT_LEFT = 17,
    TENON_BINARY_SHIFT_RIGHT = 18
} tenon_binary_function;

typedef enum tenon_reduce_function {
    TENON_REDUCE_SUM = 1,
    TENON_REDUCE_MEAN = 2,
    TENON_REDUCE_PRODUCT = 3,
    TENON_REDUCE_MINIMUM = 4, /* for bool too */
    TENON_REDUCE_MAXIMUM = 5, /* for bool too */
    /* These two reduce one axis, and give the position of the first minimum or maximum, as i64. */
    TENON_REDUCE_ARGMIN = 6,
    TENON_REDUCE_ARGMAX = 7
} tenon_reduce_function;

typedef enum tenon_pad_mode {
    TENON_PAD_FILL = 1,
    TENON_PAD_EDGE = 2,
    /* The input is mirrored about its edge element, as many times as the pad needs. */
    TENON_PAD_REFLECT = 3,
    TENON_PAD_WRAP = 4
} tenon_pad_mode;

typedef enum tenon_pool_function {
    TENON_POOL_MAXIMUM = 1,        /* padding is left out */
    TENON_POOL_AVERAGE = 2,        /* padding is left out */
    TENON_POOL_AVERAGE_PADDED = 3, /* padding counts as zeros */
} tenon_pool_function;

/* One step of a recurrent layer. For the gate g, x_g is its part of the step's projections, R_g is
 * its part of the weights, and s_g is x_g + R_g h. The gates are listed in their order. */
typedef enum tenon_cell {
    TENON_CELL_TANH = 1, /* One gate: h = tanh(s). */
    TENON_CELL_RELU = 2, /* One gate: h = max(s, 0). */
    /* Gates z, r, n: h = sigmoid(s_z) h + (1 - sigmoid(s_z)) tanh(x_n + R_n (sigmoid(s_r) h)). */
    TENON_CELL_GRU = 3,
    /* The same, but the tanh is of x_n + sigmoid(s_r) (R_n h + bias), as in PyTorch. */
    TENON_CELL_GRU_RESET_AFTER = 4,
    /* Gates i, o, f, g: c = sigmoid(s_f) c + sigmoid(s_i) tanh(s_g), h = sigmoid(s_o) tanh(c). */
    TENON_CELL_LSTM = 5
} tenon_cell;

#define TENON_MAX_SPATIAL_RANK 3

/* How a window moves over the spatial axes, of which there are two or three. */
typedef struct tenon_window {
    int64_t strides[TENON_MAX_SPATIAL_RANK];   /* from 1 */
    int64_t dilations[TENON_MAX_SPATIAL_RANK]; /* from 1 */
    int64_t pads_before[TENON_MAX_SPATIAL_RANK];
    int64_t pads_after[TENON_MAX_SPATIAL_RANK];
} tenon_window;

/* An operator with its attributes. Zero the members that you do not set. An attribute that a later
 * minor adds must come after `as`, because an initializer need not zero the rest of a union. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a released struct only grows */
typedef struct tenon_operation {
    size_t size; /* sizeof(tenon_operation) */
    tenon_operator kind;
    union {
        struct {
            tenon_unary_function function;
            float alpha;
            float beta;
        } unary;
        struct {
            tenon_binary_function function;
        } binary;
        struct {
            tenon_element_type type;
        } cast;
        struct {
            tenon_shape shape;
        } reshape;
        /* Transpose, slice, expand and tile. The output at (i, j, ...) is element number
         * offset + i * strides[0] + j * strides[1] + ... of x. A stride may be 0 or negative. */
        struct {
            tenon_shape shape;
            int64_t offset;
            int64_t strides[TENON_MAX_RANK];
        } copy;
        /* Concat, gather, gather elements, cumulative sum and update slice. */
        struct {
            size_t axis;
        } along;
        struct {
            tenon_pad_mode mode;
            int64_t before[TENON_MAX_RANK]; /* from 0 */
            int64_t after[TENON_MAX_RANK];  /* from 0 */
        } pad;
        /* A transposed input has its last two dimensions the other way round. */
        struct {
            bool transpose_a;
            bool transpose_b;
        } matmul;
        /* Conv and transposed conv. A transposed conv cuts its pads off the output, so a negative
         * pad lengthens the output. */
        struct {
            tenon_window window;
            int64_t groups;
        } conv;
        /* With `round_up`, a last window may reach past the end of the padding, if it starts before
         * the end of the input. The part past the padding never counts. Every window holds at least
         * one element of the input. */
        struct {
            tenon_pool_function function;
            tenon_window window;
            int64_t sizes[TENON_MAX_SPATIAL_RANK];
            bool round_up;
        } pool;
        struct {
            tenon_reduce_function function;
            uint32_t axes; /* bit N stands for axis N */
        } reduce;
        struct {
            size_t axis;
            bool logarithm;
        } softmax;
        /* (x - mean) / sqrt(variance + epsilon) * scale + bias, over `first_axis` and all after
         * it. With `root_mean_square`, the mean is taken to be zero. */
        struct {
            size_t first_axis;
            float epsilon;
            bool root_mean_square;
        } normalize;
        /* With `zeroes_undefined`, a query whose softmax is NaN, as when all its keys are masked
         * with minus infinity, gives zeros. */
        struct {
            float scale;
            bool zeroes_undefined;
        } attention;
        struct {
            size_t axis;
            tenon_binary_function combine; /* add, multiply, minimum, maximum, or 0 to replace */
        } scatter;
        struct {
            size_t axis;
            int64_t count;
            bool smallest;
        } top_k;
        /* A box is kept if its score is over `score_threshold`, and its intersection over union
         * with each better box that was kept is at most `overlap_threshold`. */
        struct {
            int64_t limit; /* per batch and class */
            float overlap_threshold;
            float score_threshold;
        } suppression;
        /* Regions are scaled by `scale`. Then they move by -0.5 if `half_pixel`, and are otherwise
         * made at least 1 wide and high. Each cell averages a square of bilinear samples or, if
         * `maximum`, takes the largest weighted corner of any of them. */
        struct {
            int64_t height;
            int64_t width;
            int64_t samples; /* along a cell's side; 0 for the cell's size, rounded up */
            float scale;
            bool half_pixel;
            bool maximum;
        } roi_align;
        /* The second direction, if there is one, takes the steps from the last to the first. With
         * `reverse`, so does the first direction. */
        struct {
            tenon_cell cell;
            bool reverse;
        } recurrent;
        /* Quantized matmul and gather. With `may_round_input`, a device may round each block of x
         * to 8-bit integers that share a scale. */
        struct {
            int64_t width;      /* from 1 */
            int64_t block_size; /* from 1 */
            uint32_t bits;      /* 2, 4 or 8 */
            bool may_round_input;
        } quantized;
        /* `scale` and `zeroes_undefined` are as in attention. With `is_causal`, the queries are the
         * last S tokens of their row, so query s is at position length - S + s, and sees no key
         * after it. With a `window` too, it sees only that many keys, its own included. */
        struct {
            int64_t window; /* 0 for none */
            float scale;
            bool zeroes_undefined;
            bool is_causal;
        } grouped_attention;
        /* The members of a pair are neighbours if `is_interleaved`, and otherwise R / 2 apart. */
        struct {
            bool is_interleaved;
        } rotary;
    } as;
    /* Since minor 1, on a matmul, a convolution or an attention of f32: the model declares its
     * factors as f16, so a device may round them to f16. The core sets this. */
    bool has_f16_factors;
} tenon_operation;

#endif
