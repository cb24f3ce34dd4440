if(NOT TARGET tenon_cpu)
    return()
endif()

tenon_add_test(cpu_layout test_layout.c ${PROJECT_SOURCE_DIR}/plugins/cpu/compiler/layout.c
               LIBRARIES tenon_plugin_common)

foreach(part attention integers levels narrow steps types windows recurrent sharing process)
    tenon_add_test(cpu_${part} test_${part}.c fixture.c LIBRARIES tenon Threads::Threads)
    target_compile_definitions(test_cpu_${part} PRIVATE EAGER_PLUGIN="$<TARGET_FILE:cpu_eager>")
    add_dependencies(test_cpu_${part} tenon_cpu tenon_ref cpu_eager)
endforeach()
target_sources(test_cpu_integers PRIVATE quantized_fixture.c)
target_sources(test_cpu_levels PRIVATE quantized_fixture.c)
target_compile_definitions(test_cpu_integers PRIVATE MINOR_0="$<TARGET_FILE:minor_0>")
add_dependencies(test_cpu_integers minor_0)
find_package(OpenMP REQUIRED COMPONENTS C)
target_link_libraries(test_cpu_process PRIVATE OpenMP::OpenMP_C)
foreach(setting OMP_THREAD_LIMIT=1 OMP_MAX_ACTIVE_LEVELS=0 OMP_DYNAMIC=true OMP_PROC_BIND=true)
    tenon_repeat_test(cpu_process ${setting})
endforeach()

set(threads ${PROJECT_SOURCE_DIR}/plugins/cpu/threads)
set(pool_sources ${threads}/event_count.c ${threads}/float_mode.c ${threads}/pool.c)
tenon_add_test(cpu_pool test_pool.c ${pool_sources} LIBRARIES tenon_plugin_common Threads::Threads)
tenon_add_test(cpu_division test_division.c ${threads}/../kernel_step.c ${threads}/../memory/pages.c
               ${pool_sources} LIBRARIES tenon_plugin_common Threads::Threads)
target_include_directories(test_cpu_division SYSTEM PRIVATE ${TENON_ONEDNN_INCLUDE_DIRECTORY})

# Stand-ins for oneDNN, as distributions may link it. The last calls more of OpenMP than is served.
foreach(binding lazy now unknown)
    add_library(onednn_${binding} SHARED fake_onednn.c)
    set_target_properties(onednn_${binding} PROPERTIES C_VISIBILITY_PRESET default
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    target_include_directories(onednn_${binding} SYSTEM PUBLIC ${TENON_ONEDNN_INCLUDE_DIRECTORY})
    target_link_libraries(onednn_${binding} PRIVATE OpenMP::OpenMP_C)
    tenon_add_test(cpu_openmp_${binding} test_openmp.c ${threads}/imports.c ${threads}/openmp.c
                   ${pool_sources}
                   LIBRARIES onednn_${binding} tenon_plugin_common Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
target_link_options(onednn_lazy PRIVATE LINKER:-z,lazy)
target_link_options(onednn_now PRIVATE LINKER:-z,now,-z,relro)
target_compile_options(onednn_now PRIVATE -fno-plt)
target_compile_definitions(onednn_unknown PUBLIC HAS_UNKNOWN_IMPORT)

# Each instruction set has kernels of its own, and other layouts in oneDNN.
foreach(instructions AVX2 SSE41)
    foreach(part attention integers levels narrow steps types windows recurrent)
        tenon_repeat_test(cpu_${part} ONEDNN_MAX_CPU_ISA=${instructions} ${instructions})
    endforeach()
endforeach()

# AVX-512 and AVX2 each multiply bytes in one way with VNNI, and in another without.
foreach(instructions AVX512_CORE AVX2_VNNI)
    foreach(part integers narrow)
        tenon_repeat_test(cpu_${part} ONEDNN_MAX_CPU_ISA=${instructions} ${instructions})
    endforeach()
endforeach()

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)
foreach(change bf16 eager)
    add_library(cpu_${change} MODULE changed_plugin.c)
    target_include_directories(cpu_${change} SYSTEM PRIVATE ${TENON_ONEDNN_INCLUDE_DIRECTORY})
    target_compile_definitions(cpu_${change} PRIVATE CPU_PLUGIN="$<TARGET_FILE:tenon_cpu>"
                               OFFERS_BF16=$<STREQUAL:${change},bf16>)
endforeach()

# The steps' tests again, with every step shared by each of these numbers of threads.
foreach(part attention integers levels narrow steps windows recurrent)
    tenon_repeat_test(cpu_${part} TENON_TEST_THREADS=1,3,9,64)
endforeach()
foreach(threads 5 64)
    add_test(NAME conformance_cpu_threads_${threads}
             COMMAND tenon-conformance --plugin $<TARGET_FILE:cpu_eager> -p threads=${threads}
                     --suite ops --quick)
    set_tests_properties(conformance_cpu_threads_${threads} PROPERTIES LABELS thorough
                         ENVIRONMENT "${TENON_TEST_ENVIRONMENT}")
endforeach()

# The second leaves all bf16 products to oneDNN, as a processor with AMX does.
foreach(instructions ALL AVX512_CORE)
    add_test(NAME conformance_cpu_bf16_${instructions}
             COMMAND tenon-conformance --plugin $<TARGET_FILE:cpu_bf16> -p precision=bf16 --quick)
    set_tests_properties(conformance_cpu_bf16_${instructions} PROPERTIES LABELS thorough ENVIRONMENT
                         "${TENON_TEST_ENVIRONMENT};ONEDNN_MAX_CPU_ISA=${instructions}")
endforeach()
