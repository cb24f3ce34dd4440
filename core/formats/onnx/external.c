/* Weights in files beside the model. */
#include "core/formats/onnx/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef struct external_range {
    const char *location;
    uint64_t offset;
    uint64_t bytes;
} external_range;

static uint64_t parse_count(wire *source, const char *key, const char *text)
{
    char *end = NULL;
    errno = 0;
    uint64_t count = strtoull(text, &end, 10);
    WIRE_REQUIRE(source, *text >= '0' && *text <= '9' && *end == '\0' && errno == 0,
                 "the %s of its external data, '%s', is no count of bytes", key, text);
    return count;
}

static external_range read_range(reader *state, const wire_field *entries, size_t tensor_bytes)
{
    external_range range = {"", 0, tensor_bytes};
    for (size_t index = 0; index < entries->count; index++) {
        onnx_Entry entry;
        wire_decode(state->source, entries->spans[index], onnx_Entry_fields, &entry);
        const char *key = reader_scratch_text(state, &entry.key);
        const char *text = reader_scratch_text(state, &entry.value);
        if (strcmp(key, "location") == 0) {
            range.location = text;
        } else if (strcmp(key, "offset") == 0) {
            range.offset = parse_count(state->source, key, text);
        } else if (strcmp(key, "length") == 0) {
            range.bytes = parse_count(state->source, key, text);
        }
    }
    return range;
}

/* Judged by spelling alone: a model cache fills the folder with symbolic links that lead out. */
static bool stays_in_folder(const char *location)
{
    if (*location == '/') {
        return false;
    }
    for (const char *part = location; *part != '\0'; part += strspn(part, "/")) {
        size_t length = strcspn(part, "/");
        if (length == 2 && strncmp(part, "..", length) == 0) {
            return false;
        }
        part += length;
    }
    return true;
}

static const blob *open_beside_model(reader *state, const char *location)
{
    wire *source = state->source;
    const source_model *model = state->model;
    for (size_t index = 0; model->exported_file != NULL && index < model->file_count; index++) {
        if (model->files[index].location && strcmp(model->files[index].location, location) == 0) {
            return model->files[index].bytes;
        }
    }
    const char *model_path = blob_path(source->file);
    if (model_path == NULL) {
        wire_raise(source, TENON_BAD_ARGUMENT,
                   "its elements are in '%s': pass that file's bytes as the weights, or read the "
                   "model from its file",
                   location);
    }
    const char *slash = strrchr(model_path, '/');
    int folder_length = slash != NULL ? (int)(slash + 1 - model_path) : 0;
    const char *path = wire_allocated(
        source, region_format(&source->scratch, "%.*s%s", folder_length, model_path, location));

    blob *file = NULL;
    tenon_status status = blob_open_file(path, &file);
    if (status != TENON_OK) {
        wire_check(source, FAIL_WITHIN(status, "external data %s", path));
    }
    wire_check(source, source_adopt_file(state->model, file, location));
    return file;
}

static const blob *find_file(reader *state, const char *location)
{
    wire *source = state->source;
    for (size_t index = 0; index < state->external_count; index++) {
        if (strcmp(state->externals[index].location, location) == 0) {
            return state->externals[index].file;
        }
    }
    if (state->weights != NULL && state->external_count > 0) {
        wire_raise(source, TENON_BAD_ARGUMENT,
                   "one file of weights was given, but the model has both '%s' and '%s'",
                   state->externals[0].location, location);
    }
    const blob *file = state->weights != NULL ? state->weights : open_beside_model(state, location);
    state->externals =
        wire_allocated(source, region_grow(&source->scratch, state->externals,
                                           state->external_count, sizeof *state->externals));
    state->externals[state->external_count++] = (external_file){location, file};
    return file;
}

void locate_external_data(reader *state, const wire_field *entries, source_tensor *tensor)
{
    wire *source = state->source;
    external_range range = read_range(state, entries, tensor->bytes);
    WIRE_REQUIRE(source, *range.location != '\0', "its external data has no location");
    WIRE_REQUIRE(source, stays_in_folder(range.location),
                 "its external data, '%s', is outside the model's folder", range.location);
    WIRE_REQUIRE(source, range.bytes == tensor->bytes,
                 "it takes %zu bytes, but its external data has a length of %llu", tensor->bytes,
                 (unsigned long long)range.bytes);

    tensor->file = find_file(state, range.location);
    tensor->offset = range.offset;
    uint64_t file_bytes = blob_bytes(tensor->file);
    WIRE_REQUIRE(source, range.offset <= file_bytes && range.bytes <= file_bytes - range.offset,
                 "its %zu bytes at offset %llu pass the end of '%s', which has %llu: that file "
                 "may be cut short, or a Git LFS pointer",
                 tensor->bytes, (unsigned long long)range.offset, range.location,
                 (unsigned long long)file_bytes);
}
