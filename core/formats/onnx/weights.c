/* The constants of a model: initializers, and tensors in attributes. */
#include "core/base/shape.h"
#include "core/formats/onnx/reader.h"

#include <string.h>

/* A sparse tensor becomes dense in memory, at a size that the file's own does not bound. */
#define MAX_DENSIFIED_BYTES (UINT64_C(1) << 31)

static bool can_stay_in_file(const tensor_record *record)
{
    return record->bytes > SMALL_TENSOR_BYTES && record->type != TENON_BOOL &&
           (record->message.is_external || record->is_dense);
}

/* Decodes a tensor, and finds the file that has its elements. */
static source_tensor locate(reader *state, wire_span span, const char **name, tensor_record *record)
{
    wire *source = state->source;
    wire_decode(source, span, onnx_Tensor_fields, &record->message);
    if (name != NULL) {
        *name = reader_keep_text(state, &record->message.name);
        wire_set_subject(source, "initializer", *name);
    }
    tensor_describe(source, record);
    source_tensor tensor = {record->type, record->shape, record->bytes, .file = source->file,
                            .offset = record->place.offset};
    if (record->message.is_external) {
        locate_external_data(state, &record->message.external_data, &tensor);
    }
    return tensor;
}

static void bring_into(wire *source, region *owner, const tensor_record *record,
                       source_tensor *tensor)
{
    void *data = wire_allocated(source, region_allocate(owner, tensor->bytes, 1));
    if (record->message.is_external) {
        wire_check(source, blob_read(tensor->file, tensor->offset, tensor->bytes, data));
        tensor_normalize_booleans(data, tensor->type == TENON_BOOL ? tensor->bytes : 0);
    } else {
        tensor_read_elements(source, record, data);
        tensor->file = NULL;
    }
    tensor->data = data;
}

static const source_tensor *add(reader *state, const source_tensor *description)
{
    const source_tensor *tensor = NULL;
    wire_check(state->source, source_add_tensor(state->model, description, &tensor));
    return tensor;
}

const source_tensor *read_weights(reader *state, wire_span span, const char **name)
{
    tensor_record record;
    source_tensor tensor = locate(state, span, name, &record);
    if (!can_stay_in_file(&record)) {
        bring_into(state->source, &state->model->memory, &record, &tensor);
    }
    return add(state, &tensor);
}

static source_tensor read_sparse_part(reader *state, const wire_field *part, const char **name)
{
    tensor_record record;
    source_tensor tensor = locate(state, wire_last(part), name, &record);
    bring_into(state->source, &state->source->scratch, &record, &tensor);
    return tensor;
}

/* `index` holds one coordinate for each axis of `shape`. */
static int64_t flat_position(wire *source, const int64_t *index, const tenon_shape *shape)
{
    int64_t position = 0;
    for (size_t axis = 0; axis < shape->rank; axis++) {
        WIRE_REQUIRE(source, index[axis] >= 0 && index[axis] < shape->dimensions[axis],
                     "sparse index %lld is outside an axis of %lld", (long long)index[axis],
                     (long long)shape->dimensions[axis]);
        position = position * shape->dimensions[axis] + index[axis];
    }
    return position;
}

static void *densify(reader *state, const source_tensor *dense, const source_tensor *values,
                     const source_tensor *indices)
{
    wire *source = state->source;
    tenon_shape addressed =
        indices->shape.rank == 2 ? dense->shape : SHAPE(tenon_shape_elements(&dense->shape));
    size_t count = (size_t)tenon_shape_elements(&values->shape);
    WIRE_REQUIRE(source,
                 indices->type == TENON_I64 &&
                     indices->bytes == count * addressed.rank * sizeof(int64_t),
                 "%zu sparse values do not go with the indices %s %s", count,
                 tenon_element(indices->type)->name, shape_text(&indices->shape).text);
    if (dense->bytes + state->model->memory.total_bytes > MAX_DENSIFIED_BYTES) {
        wire_raise(source, TENON_UNSUPPORTED, "sparse tensors expand past the limit of %s",
                   bytes_text(MAX_DENSIFIED_BYTES).text);
    }

    char *data = reader_keep(state, dense->bytes, 1);
    size_t element_bytes = tenon_element(dense->type)->bytes;
    for (size_t index = 0; index < count; index++) {
        const int64_t *coordinates = (const int64_t *)indices->data + index * addressed.rank;
        memcpy(data + (size_t)flat_position(source, coordinates, &addressed) * element_bytes,
               (const char *)values->data + index * element_bytes, element_bytes);
    }
    return data;
}

const source_tensor *read_sparse_weights(reader *state, wire_span span, const char **name)
{
    wire *source = state->source;
    onnx_SparseTensor message;
    wire_decode(source, span, onnx_SparseTensor_fields, &message);
    source_tensor values = read_sparse_part(state, &message.values, name);
    source_tensor indices = read_sparse_part(state, &message.indices, NULL);

    source_tensor dense = {values.type, tensor_read_shape(source, &message.dimensions)};
    wire_check(source, shape_bytes(dense.type, &dense.shape, TENON_BAD_MODEL, &dense.bytes));
    dense.data = densify(state, &dense, &values, &indices);
    return add(state, &dense);
}
