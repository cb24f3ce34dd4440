if(NOT TARGET tenon_cpu)
    return()
endif()

tenon_add_test(cpu_layout test_layout.c ${PROJECT_SOURCE_DIR}/plugins/cpu/layout.c)

foreach(part steps sharing process)
    tenon_add_test(cpu_${part} test_${part}.c trial.c LIBRARIES tenon Threads::Threads)
    add_dependencies(test_cpu_${part} tenon_cpu tenon_ref)
endforeach()
find_package(OpenMP REQUIRED COMPONENTS C)
target_link_libraries(test_cpu_process PRIVATE OpenMP::OpenMP_C)

# Each instruction set has kernels of its own, and other layouts in oneDNN.
foreach(instructions AVX2 SSE41)
    add_test(NAME cpu_steps_${instructions} COMMAND test_cpu_steps)
    set_tests_properties(cpu_steps_${instructions} PROPERTIES ENVIRONMENT
                         "${TENON_TEST_ENVIRONMENT};ONEDNN_MAX_CPU_ISA=${instructions}")
endforeach()

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)
add_library(cpu_bf16 MODULE bf16_plugin.c)
target_compile_definitions(cpu_bf16 PRIVATE CPU_PLUGIN="$<TARGET_FILE:tenon_cpu>")
# The second leaves all bf16 products to oneDNN, as a processor with AMX does.
foreach(instructions ALL AVX512_CORE)
    add_test(NAME conformance_cpu_bf16_${instructions}
             COMMAND tenon-conformance --plugin $<TARGET_FILE:cpu_bf16> -p precision=bf16)
    set_tests_properties(conformance_cpu_bf16_${instructions} PROPERTIES LABELS thorough ENVIRONMENT
                         "${TENON_TEST_ENVIRONMENT};ONEDNN_MAX_CPU_ISA=${instructions}")
endforeach()
