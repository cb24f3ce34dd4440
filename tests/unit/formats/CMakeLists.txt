foreach(name external_data ir_ranges onnx_reader tensor_files)
    tenon_add_test(${name} test_${name}.c LIBRARIES onnx_harness)
endforeach()
