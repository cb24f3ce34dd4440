foreach(name network request options passes shape_cache state_rules)
    tenon_add_test(core_${name} test_${name}.c LIBRARIES onnx_harness)
endforeach()

foreach(name batch halves loops recurrence sequences special_values state)
    add_executable(test_core_${name} test_${name}.c)
    target_link_libraries(test_core_${name} PRIVATE onnx_harness)
    foreach(device REF CPU OPENCL)
        add_test(NAME core_${name}_${device} COMMAND test_core_${name} ${device})
        set_tests_properties(core_${name}_${device} PROPERTIES
                             ENVIRONMENT "${TENON_TEST_ENVIRONMENT}")
    endforeach()
endforeach()

# PoCL would compile for each length of the models that do not grow in place, so it gets the others.
add_executable(test_core_in_place test_in_place.c)
target_link_libraries(test_core_in_place PRIVATE onnx_harness)
foreach(arguments REF CPU AUTO MULTI:REF,CPU "BATCH:CPU(2)" "OPENCL;*attention*" "OPENCL;*query*"
                  "OPENCL;beams*")
    string(MAKE_C_IDENTIFIER "core_in_place_${arguments}" name)
    add_test(NAME ${name} COMMAND test_core_in_place ${arguments})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${TENON_TEST_ENVIRONMENT}")
endforeach()

# The devices that only tests have are in a registry of their own.
add_library(minor_0 MODULE minor_0_plugin.c)
target_compile_definitions(minor_0 PRIVATE REF="$<TARGET_FILE:tenon_ref>")
set(registry ${PROJECT_BINARY_DIR}/tests/minor_0.ini)
file(GENERATE OUTPUT ${registry} CONTENT "[MINOR_0]
library = $<TARGET_FILE:minor_0>
[SAMPLE]
library = $<TARGET_FILE:tenon_sample>
[REF]
library = $<TARGET_FILE:tenon_ref>
[BUFFERED]
library = $<TARGET_FILE:tenon_buffered>
[OTHER]
library = $<TARGET_FILE:tenon_buffered>
[OPENCL]
library = ${PROJECT_BINARY_DIR}/lib/tenon/libtenon_gpu.so
device_type = all
[AUTO]
library = $<TARGET_FILE:tenon_auto>
[HETERO]
library = $<TARGET_FILE:tenon_hetero>
[MULTI]
library = $<TARGET_FILE:tenon_multi>
[BATCH]
library = $<TARGET_FILE:tenon_batch>
")
foreach(device MINOR_0 HETERO:MINOR_0,REF HETERO:SAMPLE,REF)
    string(MAKE_C_IDENTIFIER core_recurrence_${device} name)
    add_test(NAME ${name} COMMAND test_core_recurrence ${device})
    set_tests_properties(${name} PROPERTIES
                         ENVIRONMENT "${TENON_TEST_ENVIRONMENT};TENON_PLUGINS=${registry}")
endforeach()

foreach(device MINOR_0 HETERO:SAMPLE,REF MULTI:REF,REF "BATCH:REF(2)" BUFFERED AUTO:BUFFERED
               HETERO:BUFFERED,REF MULTI:BUFFERED,OTHER "BATCH:BUFFERED(2)")
    string(MAKE_C_IDENTIFIER core_state_${device} name)
    add_test(NAME ${name} COMMAND test_core_state ${device})
    set_tests_properties(${name} PROPERTIES
                         ENVIRONMENT "${TENON_TEST_ENVIRONMENT};TENON_PLUGINS=${registry}")
endforeach()

tenon_add_test(core_device_tensors test_device_tensors.c LIBRARIES onnx_harness)
set_property(TEST core_device_tensors APPEND PROPERTY ENVIRONMENT TENON_PLUGINS=${registry})
foreach(device BUFFERED OPENCL MINOR_0 AUTO:BUFFERED HETERO:BUFFERED,REF HETERO:SAMPLE,BUFFERED
               MULTI:BUFFERED,REF "BATCH:BUFFERED(2)")
    string(MAKE_C_IDENTIFIER core_device_tensors_${device} name)
    add_test(NAME ${name} COMMAND test_core_device_tensors ${device})
    set_tests_properties(${name} PROPERTIES
                         ENVIRONMENT "${TENON_TEST_ENVIRONMENT};TENON_PLUGINS=${registry}")
endforeach()

tenon_add_test(core_exit test_exit.c LIBRARIES onnx_harness)
target_compile_definitions(test_core_exit PRIVATE PINNED="$<TARGET_FILE:tenon_faulty>")
set_property(TEST core_exit APPEND PROPERTY ENVIRONMENT TENON_PLUGINS=${registry})

foreach(instructions AVX2 SSE41)
    add_test(NAME core_special_values_${instructions} COMMAND test_core_special_values CPU)
    set_tests_properties(core_special_values_${instructions} PROPERTIES ENVIRONMENT
                         "${TENON_TEST_ENVIRONMENT};ONEDNN_MAX_CPU_ISA=${instructions}")
endforeach()

add_library(picky MODULE picky_plugin.c)
target_link_libraries(picky PRIVATE good_plugin)
tenon_add_test(core_trials test_trials.c LIBRARIES onnx_harness)
target_compile_definitions(test_core_trials PRIVATE PICKY="$<TARGET_FILE:picky>")

tenon_add_test(core_planner test_planner.c LIBRARIES tenon_internal)
tenon_add_test(core_machine test_machine.c LIBRARIES onnx_harness tenon_internal)

# The whole core is linked into the test, where its allocations can be counted and failed.
tenon_add_test(core_allocations test_allocations.c $<TARGET_OBJECTS:tenon_internal>
               LIBRARIES onnx_harness tenon_internal)
foreach(function malloc calloc realloc reallocarray posix_memalign strdup pthread_create)
    target_link_options(test_core_allocations PRIVATE LINKER:--wrap=${function})
endforeach()
# The longest test starts first.
set_tests_properties(core_allocations PROPERTIES COST 100)

tenon_add_test(new_file test_new_file.c LIBRARIES tenon_internal)
target_link_options(test_new_file PRIVATE LINKER:--wrap=open)
