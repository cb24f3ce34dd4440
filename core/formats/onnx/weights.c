/* The constants of a model: initializers, and tensors in attributes. */
#include "core/base/shape.h"
#include "core/formats/onnx/reader.h"

#include <string.h>

/* A sparse tensor becomes dense in memory, at a size that the file's own does not bound. */
#define MAX_DENSIFIED_BYTES (UINT64_C(1) << 31)

static bool belongs_in_memory(const source_tensor *tensor)
{
    return tensor->bytes <= SMALL_TENSOR_BYTES || tensor->type == TENON_BOOL;
}

/* Brings the elements into `owner` if that is given, or if they cannot stay in the file. */
static source_tensor locate(reader *state, tensor_record *record, region *owner)
{
    wire *source = state->source;
    tensor_describe(source, record);
    source_tensor tensor = {record->type, record->shape, record->bytes, .file = source->file,
                            .offset = record->place.offset};
    bool is_external = record->message.is_external;
    if (is_external) {
        locate_external_data(state, &record->message.external_data, &tensor);
    }
    if (owner == NULL && !belongs_in_memory(&tensor) && (is_external || record->is_dense)) {
        return tensor;
    }

    owner = owner != NULL ? owner : &state->model->memory;
    void *data = wire_allocated(source, region_allocate(owner, tensor.bytes, 1));
    if (is_external) {
        wire_check(source, blob_read(tensor.file, tensor.offset, tensor.bytes, data));
        tensor_normalize_booleans(data, tensor.type == TENON_BOOL ? tensor.bytes : 0);
    } else {
        tensor_read_elements(source, record, data);
    }
    tensor.data = data;
    tensor.file = is_external ? tensor.file : NULL;
    return tensor;
}

static source_tensor read_tensor(reader *state, wire_span span, const char **name, region *owner)
{
    tensor_record record;
    wire_decode(state->source, span, onnx_Tensor_fields, &record.message);
    if (name != NULL) {
        *name = reader_keep_text(state, &record.message.name);
        wire_set_subject(state->source, "initializer", *name);
    }
    return locate(state, &record, owner);
}

static const source_tensor *add(reader *state, const source_tensor *description)
{
    const source_tensor *tensor = NULL;
    wire_check(state->source, source_add_tensor(state->model, description, &tensor));
    return tensor;
}

const source_tensor *read_weights(reader *state, wire_span span, const char **name)
{
    source_tensor tensor = read_tensor(state, span, name, NULL);
    return add(state, &tensor);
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
    source_tensor values = read_tensor(state, wire_last(&message.values), name, &source->scratch);
    source_tensor indices = read_tensor(state, wire_last(&message.indices), NULL, &source->scratch);

    source_tensor dense = {values.type, tensor_read_shape(source, &message.dimensions)};
    wire_check(source, shape_bytes(dense.type, &dense.shape, TENON_BAD_MODEL, &dense.bytes));
    dense.data = densify(state, &dense, &values, &indices);
    return add(state, &dense);
}
