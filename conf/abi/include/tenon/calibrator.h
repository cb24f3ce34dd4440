/* A calibrator measures a float model on sample data, and writes it as an 8-bit ONNX model. Its
 * memory does not depend on how much data it sees. Only one thread at a time may use a calibrator,
 * though any thread may cancel it. See docs/int8.md. */
#ifndef TENON_CALIBRATOR_H
#define TENON_CALIBRATOR_H

#include <tenon/status.h>

TENON_BEGIN_DECLARATIONS

typedef struct tenon_calibrator tenon_calibrator;

/* Creates a calibrator for a network that was read from ONNX, and loads the network as
 * tenon_core_load_network does. The network's shapes, batch and preprocessing apply only to the
 * calibration. The written model keeps the ports of the original file. */
TENON_API tenon_status tenon_calibrator_create(tenon_core *core, const tenon_network *network,
                                               const char *device_name, const char *const *options,
                                               tenon_calibrator **calibrator);

/* The callbacks that supply batches of samples. Zero the members that you do not set. */
typedef struct tenon_batch_source {
    size_t size; /* sizeof(tenon_batch_source) */
    /* Writes the next batch into the calibrator's own tensors, one for each input, and returns
     * true. It returns false when no batch is left. A dynamic input needs tenon_tensor_set_shape
     * first. */
    bool (*fill)(tenon_tensor *const *inputs, size_t input_count, void *user_data);
    /* This optional callback follows each batch, with the number of batches that the statistics now
     * hold. */
    void (*report_progress)(uint64_t batches, void *user_data);
    void *user_data;
} tenon_batch_source;

/* Adds batches to the statistics until the source ends. After a cancel, or a failure such as a NaN
 * in a batch, the statistics hold every earlier batch, and a later call adds to them. */
TENON_API tenon_status tenon_calibrator_collect(tenon_calibrator *calibrator,
                                                const tenon_batch_source *source);

/* Makes the current or next tenon_calibrator_collect end with TENON_CANCELLED before its next
 * batch. A signal handler may call this function. */
TENON_API void tenon_calibrator_cancel(tenon_calibrator *calibrator);

TENON_API uint64_t tenon_calibrator_batch_count(const tenon_calibrator *calibrator);

/* These functions save and load the statistics. Every later release can read the file. Loading
 * replaces the calibrator's statistics, and fails if the file was saved for another model. */
TENON_API tenon_status tenon_calibrator_save_statistics(const tenon_calibrator *calibrator,
                                                        const char *path);
TENON_API tenon_status tenon_calibrator_load_statistics(tenon_calibrator *calibrator,
                                                        const char *path);

typedef enum tenon_range_method {
    /* The range leaves out the rarest values at each end. */
    TENON_RANGE_PERCENTILE = 0,
    /* The range covers every value. */
    TENON_RANGE_MIN_MAX = 1,
    /* The range is the one that changes the distribution of values least. */
    TENON_RANGE_ENTROPY = 2
} tenon_range_method;

/* How to quantize a model. Zero the members that you do not set. */
typedef struct tenon_quantization {
    size_t size; /* sizeof(tenon_quantization) */
    tenon_range_method method;
    double percentile; /* The percentile is over 50 and at most 100. Zero means 99.999. */
    /* The layers to leave in float, as a NULL-terminated list of names or of patterns with * and ?.
     * NULL means none. */
    const char *const *keep_float;
} tenon_quantization;

/* The accuracy that one layer loses: the relative L2 errors of its quantized input and weights. */
typedef struct tenon_layer_loss {
    size_t size;
    const char *node;
    const char *operation;
    bool is_quantized; /* The errors are 0 for a layer that stays in float. */
    double input_error;
    double weights_error;
} tenon_layer_loss;

/* Writes the 8-bit model. `how` may be NULL for the defaults. An older file at `path` is replaced
 * only on success. A path that leads to the float model or its weights is refused, here and in
 * tenon_calibrator_save_statistics. */
TENON_API tenon_status tenon_calibrator_write_model(tenon_calibrator *calibrator,
                                                    const tenon_quantization *how,
                                                    const char *path);

/* Returns a layer of the model that was last written, by its position in that model, or NULL past
 * the last one. The layer is borrowed until the next tenon_calibrator_write_model. */
TENON_API const tenon_layer_loss *tenon_calibrator_layer(const tenon_calibrator *calibrator,
                                                         size_t index);

TENON_API tenon_calibrator *tenon_calibrator_retain(tenon_calibrator *calibrator);
TENON_API void tenon_calibrator_release(tenon_calibrator *calibrator);

TENON_END_DECLARATIONS

#endif
