tenon_add_test(calibrator test_calibrator.c LIBRARIES onnx_harness)
tenon_add_test(histogram test_histogram.c LIBRARIES tenon_internal)
