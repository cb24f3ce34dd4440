/* Squeeze-and-excite: the means of an image's channels pass through two small layers, and the
 * results scale those channels. Images are channels last, and move in octets of eight channels.
 *
 * A work group of ITEMS scales one slab of channels, in one slab of an image's pixels. It computes
 * all of the first layer for itself, which costs less than a launch. `squeezed` has the rows that
 * are averaged: the pixels themselves, or the means of slices of them. Both layers' weights are
 * [inputs, outputs], with the first's outputs padded to whole octets.
 *
 * The host defines HIDDEN_ACTIVATION and GATE_ACTIVATION as unary functions. */
#define WIDTH 8
#define UNARIES (1UL << HIDDEN_ACTIVATION | 1UL << GATE_ACTIVATION)
#include "common/quads.cl"

#include "common/activations.cl"
#include "common/expression.cl"

#define TYPE_OF(operand) (IS_HALF(operand) ? TENON_F16 : TENON_F32)

/* A work item has loads of this many rows in flight. */
#define BATCH_ROWS 8

typedef struct matrix {
    global const char *data;
    int type;
    int start;
    int stride;
    int rows;
    int octets; /* This is at most ITEMS. */
} matrix;

/* Adds up a matrix's rows, each times its factor if there are any. The sums may replace the
 * factors. */
INLINE void add_rows(matrix from, bool has_factors, local float *values, local float8 *scratch)
{
    const run_team team = TEAM_OF_ONE;
    const uint item = get_local_id(0);
    const int lanes = min(ITEMS / from.octets, (from.rows + BATCH_ROWS - 1) / BATCH_ROWS);
    const int lane = item / from.octets;
    const int start = from.start + item % from.octets * WIDTH;
    const float share = 1.0f / from.rows;
    float8 sum = 0;
    /* Rows past the end repeat the batch's first, so that no load waits behind a branch. */
    for (int first = lane < lanes ? lane : from.rows; first < from.rows;
         first += BATCH_ROWS * lanes) {
        float octets[BATCH_ROWS][WIDTH];
        UNROLL
        for (int n = 0; n < BATCH_ROWS; n++) {
            const int row = first + n * lanes < from.rows ? first + n * lanes : first;
            load_pieces(team, octets[n], from.type, from.data, start + row * from.stride);
        }
        UNROLL
        for (int n = 0; n < BATCH_ROWS; n++) {
            const int row = first + n * lanes;
            const float factor = has_factors ? values[min(row, from.rows - 1)] : share;
            sum += row < from.rows ? vload8(0, octets[n]) * factor : 0;
        }
    }
    scratch[item] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int column = item; column < from.octets * WIDTH; column += ITEMS) {
        float total = 0;
        _Pragma("unroll 8")
        for (int other = 0; other < lanes; other++) {
            total += ((local float *)scratch)[other * from.octets * WIDTH + column];
        }
        values[column] = total;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void
excite(excitation_parameters p, MEMORY, tensor_list tensors)
{
    enum { output, image, squeezed, hidden_weights, hidden_bias, gate_weights, gate_bias };
    local float values[ITEMS * WIDTH];
    local float8 scratch[ITEMS];
    const int item = get_local_id(0);
    int batch = GROUP_INDEX;
    const int first = take_digit(&batch, p.channel_slabs) * p.slab_octets * WIDTH;
    const int pixel_slab = take_digit(&batch, p.pixel_slabs);
    const int octets = min(p.slab_octets, (p.channels - first) / WIDTH);
    const int hidden_octets = (p.hidden + WIDTH - 1) / WIDTH;

    /* Loaded here, the biases arrive while the sums are made. */
    const float hidden_shift = IS_PRESENT(hidden_bias) && item < p.hidden
                                   ? load_float(TENON_F32, START(hidden_bias), item)
                                   : 0;
    const float gate_shift = IS_PRESENT(gate_bias) && item < octets * WIDTH
                                 ? load_float(TENON_F32, START(gate_bias), first + item)
                                 : 0;

    add_rows((matrix){START(squeezed), TYPE_OF(EXCITATION_SQUEEZED),
                      batch * p.squeezed_strides[0], p.squeezed_strides[1], p.squeezed_rows,
                      p.channels / WIDTH},
             false, values, scratch);
    add_rows((matrix){START(hidden_weights), TYPE_OF(EXCITATION_HIDDEN_WEIGHTS), 0,
                      hidden_octets * WIDTH, p.channels, hidden_octets},
             true, values, scratch);
    if (item < p.hidden) {
        values[item] = fast_unary_float(HIDDEN_ACTIVATION, TENON_F32, values[item] + hidden_shift,
                                        p.alphas[0], p.betas[0]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    add_rows((matrix){START(gate_weights), TYPE_OF(EXCITATION_GATE_WEIGHTS), first, p.channels,
                      p.hidden, octets},
             true, values, scratch);
    if (item < octets * WIDTH) {
        values[item] = fast_unary_float(GATE_ACTIVATION, TENON_F32, values[item] + gate_shift,
                                        p.alphas[1], p.betas[1]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const run_team team = TEAM_OF_ONE;
    const int lanes = ITEMS / octets;
    const int channel = first + item % octets * WIDTH;
    const float8 gates = vload8(item % octets, values);
    const int step = lanes * p.pixel_slabs.value;
    const int end = item / octets < lanes ? p.pixels : 0;
    /* The compiler must assume that the output overlaps the image, so loads come in batches. */
    for (int pixel = pixel_slab * lanes + item / octets; pixel < end;
         pixel += EXCITATION_BATCH * step) {
        float pixels[EXCITATION_BATCH][WIDTH];
        UNROLL
        for (int n = 0; n < EXCITATION_BATCH; n++) {
            const int own = pixel + n * step < end ? pixel + n * step : pixel;
            load_pieces(team, pixels[n], TYPE_OF(EXCITATION_IMAGE), START(image),
                        batch * p.image_strides[0] + own * p.image_strides[1] + channel);
        }
        UNROLL
        for (int n = 0; n < EXCITATION_BATCH; n++) {
            const int own = pixel + n * step;
            if (own < end) {
                vstore8(vload8(0, pixels[n]) * gates, 0, pixels[n]);
                store_pieces(team, pixels[n], TYPE_OF(EXCITATION_OUTPUT), START(output),
                             batch * p.output_strides[0] + own * p.output_strides[1] + channel);
            }
        }
    }
}
