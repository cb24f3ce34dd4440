/* The public functions for tensors in files. */
#include "core/formats/npy.h"
#include "core/formats/onnx/onnx.h"
#include "core/formats/signature.h"

#include <errno.h>
#include <string.h>
#include <tenon/tensor.h>

static tenon_status read_tensor(const blob *file, tenon_tensor **tensor)
{
    file_signature signature;
    TRY(signature_identify(file, &signature));
    switch (signature.kind) {
    case FILE_NPY:
        return npy_read(file, tensor);
    case FILE_UNMARKED:
        return onnx_read_tensor(file, tensor);
    default:
        return FAIL(TENON_BAD_FILE, "neither a NumPy .npy file nor an ONNX TensorProto: it is %s",
                    signature.description);
    }
}

tenon_status tenon_tensor_read_file(const char *path, tenon_tensor **tensor)
{
    REQUIRE_ARGUMENTS(tensor, path != NULL);
    blob *file = NULL;
    tenon_status status = blob_open_file(path, &file);
    if (status == TENON_OK) {
        status = read_tensor(file, tensor);
        blob_close(file);
    }
    return status == TENON_OK ? TENON_OK : FAIL_WITHIN(status, "%s", path);
}

static tenon_status write_failure(const char *path, int cause)
{
    char buffer[128];
    return FAIL(TENON_IO_ERROR, "%s: cannot write: %s", path,
                strerror_r(cause, buffer, sizeof buffer));
}

static tenon_status write_tensor(const tenon_tensor *tensor, const char *path)
{
    FILE *stream = fopen(path, "wbe");
    if (stream == NULL) {
        return write_failure(path, errno);
    }
    int cause = npy_write(tensor, stream) ? 0 : errno;
    if (fclose(stream) != 0 && cause == 0) {
        cause = errno;
    }
    return cause == 0 ? TENON_OK : write_failure(path, cause);
}

tenon_status tenon_tensor_write_file(const tenon_tensor *tensor, const char *path)
{
    if (tensor == NULL || path == NULL) {
        return FAIL_NULL_ARGUMENT();
    }
    if (tenon_tensor_type(tensor) != TENON_BF16) {
        return write_tensor(tensor, path);
    }
    tenon_tensor *widened = NULL;
    TRY(tenon_tensor_convert(tensor, TENON_F32, &widened));
    tenon_status status = write_tensor(widened, path);
    tenon_tensor_release(widened);
    return status;
}
