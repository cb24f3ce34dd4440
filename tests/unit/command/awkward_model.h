#ifndef TENON_TESTS_COMMAND_AWKWARD_MODEL_H
#define TENON_TESTS_COMMAND_AWKWARD_MODEL_H

/* An ONNX model with the inputs "../up" and "b", both f32 [1,1]. It gives the root of minus their
 * sum, which is NaN for positive ones. */
void write_awkward_model(const char *path);

#endif
