pkg_check_modules(EXPAT REQUIRED IMPORTED_TARGET expat)

# add_conformance_test(NAME ARGUMENTS... [THOROUGH]) runs tenon-conformance.
function(add_conformance_test name)
    cmake_parse_arguments(PARSE_ARGV 1 test THOROUGH "" "")
    add_test(NAME conformance_${name} COMMAND tenon-conformance --quiet ${test_UNPARSED_ARGUMENTS})
    set_tests_properties(conformance_${name} PROPERTIES ENVIRONMENT "${TENON_TEST_ENVIRONMENT}")
    if(test_THOROUGH)
        set_tests_properties(conformance_${name} PROPERTIES LABELS thorough)
    endif()
endfunction()

# OpenCL on a processor compiles for seconds in each case, and the virtual devices have no kernels,
# so they get --quick.
add_conformance_test(ref_quick -d REF --quick)
add_conformance_test(cpu_quick -d CPU --quick)
add_conformance_test(ref -d REF THOROUGH)
add_conformance_test(cpu -d CPU THOROUGH)
add_conformance_test(cpu_avx2 -d CPU --suite batch,ops THOROUGH)
set_property(TEST conformance_cpu_avx2 APPEND PROPERTY ENVIRONMENT ONEDNN_MAX_CPU_ISA=AVX2)
add_conformance_test(opencl -d OPENCL --quick THOROUGH)
add_conformance_test(opencl_f16 -d OPENCL -p precision=f16 --quick --suite ops THOROUGH)
add_conformance_test(auto -d AUTO --quick THOROUGH)
add_conformance_test(batch -d "BATCH:CPU(4)" --quick THOROUGH)
add_conformance_test(multi -d MULTI:CPU,REF --quick THOROUGH)
add_conformance_test(model -d "BATCH:CPU(4)" --quick
                     -m ${PROJECT_SOURCE_DIR}/samples/digits/model.onnx THOROUGH)
add_conformance_test(stateful_model --plugin $<TARGET_FILE:tenon_buffered> --quick
                     -m ${CMAKE_CURRENT_SOURCE_DIR}/running_sum.xml)
# Under MULTI, a cache lies on the host, and the core copies it through a buffer of the child's.
add_conformance_test(staged_cache --plugin $<TARGET_FILE:tenon_buffered> -d MULTI:BUFFERED,BUFFERED
                     --test concurrency.state_growth)

# The sample plugin runs five operators, so most graphs are cut into pieces.
add_conformance_test(hetero --plugin $<TARGET_FILE:tenon_sample> -d HETERO:SAMPLE,CPU --quick
                     THOROUGH)

add_test(NAME sample_plugin COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install_sample ${CMAKE_COMMAND}
                                    ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})

tenon_runnable_path(tenon-conformance command)
set_source_files_properties(command.c PROPERTIES COMPILE_DEFINITIONS COMMAND="${command}")
tenon_add_test(planted_faults test_planted_faults.c command.c LIBRARIES PkgConfig::JANSSON)
tenon_add_test(operator_faults test_operator_faults.c command.c LIBRARIES PkgConfig::JANSSON)
set_tests_properties(operator_faults PROPERTIES LABELS thorough)
tenon_add_test(conformance_command test_command.c command.c
               LIBRARIES PkgConfig::JANSSON PkgConfig::EXPAT)
tenon_add_test(plugin_loading test_plugin_loading.c LIBRARIES tenon)
tenon_add_test(host_process test_host_process.c LIBRARIES ${CMAKE_DL_LIBS} Threads::Threads)
foreach(setting OMP_PROC_BIND=true OMP_PLACES=threads GOMP_CPU_AFFINITY=0-1023)
    tenon_repeat_test(host_process ${setting})
endforeach()
