#include "tests/unit/command/awkward_model.h"

#include "tests/unit/onnx/harness.h"

#define NUMBER_INPUT(name)                                                                         \
    "inputs {name: '" name "' type {tensor {element_type: " F32                                    \
    " shape {dimensions {size: 1} dimensions {size: 1}}}}}"

/* clang-format off */
static const char text[] = MODEL(17,
    NUMBER_INPUT("../up") NUMBER_INPUT("b") F32_CONSTANT("w", "1, 1", -1)
    NODE("Add", "'../up', 'b'", "'sum'", "")
    NODE("MatMul", "'sum', 'w'", "'negated'", "")
    NODE("Sqrt", "'negated'", "'root'", "")
    OUTPUT("root"));
/* clang-format on */

void write_awkward_model(const char *path)
{
    write_message(path, "Model", text);
}
