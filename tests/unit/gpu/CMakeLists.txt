if(NOT TARGET tenon_gpu)
    return()
endif()
find_package(OpenCL REQUIRED)

# With keep_context off, releasing a core must release every OpenCL object.
file(GENERATE OUTPUT plugins.ini CONTENT "
[OPENCL]
library = \"$<TARGET_FILE:tenon_gpu>\"
device_type = all
keep_context = off

[GPU]
library = \"$<TARGET_FILE:tenon_gpu>\"
keep_context = off

[REF]
library = \"$<TARGET_FILE:tenon_ref>\"
")

# The spy's OpenCL functions are exported, so the plugin calls them instead of the loader's.
add_library(gpu_test_support OBJECT fixture.c spy.c)
set_target_properties(gpu_test_support PROPERTIES C_VISIBILITY_PRESET default)
target_compile_definitions(gpu_test_support PUBLIC CL_TARGET_OPENCL_VERSION=120
                           PRIVATE REGISTRY="${CMAKE_CURRENT_BINARY_DIR}/plugins.ini")
target_link_libraries(gpu_test_support PUBLIC tenon OpenCL::OpenCL PkgConfig::CMOCKA ${CMAKE_DL_LIBS})
target_link_options(gpu_test_support PUBLIC -rdynamic LINKER:--no-as-needed)

foreach(name IN ITEMS buffers decoder driver fusion integers kernels limits memory no_driver
                      pace process random_fusion tuning)
    tenon_add_test(gpu_${name} test_${name}.c LIBRARIES gpu_test_support)
    add_dependencies(test_gpu_${name} tenon_gpu tenon_ref)
endforeach()
foreach(name IN ITEMS driver memory pace)
    target_sources(test_gpu_${name} PRIVATE loaded_network.c)
endforeach()
# Without PoCL's own handler, LLVM installs its handlers at the first build and not at the start.
tenon_repeat_test(gpu_process POCL_SIGFPE_HANDLER=0)
target_compile_definitions(test_gpu_driver PRIVATE
                           LIST_IMPORTS="${CMAKE_NM} -Du '$<TARGET_FILE:tenon_gpu>'")
target_compile_definitions(test_gpu_limits PRIVATE HETERO="$<TARGET_FILE:tenon_hetero>")
add_dependencies(test_gpu_limits tenon_hetero)
tenon_add_test(gpu_half_range test_half_range.c LIBRARIES onnx_harness)
set(gpu ${PROJECT_SOURCE_DIR}/plugins/gpu)
tenon_add_test(gpu_weight_chunk test_weight_chunk.c ${gpu}/runtime/weight_chunk.c
               ${gpu}/schedule/view.c LIBRARIES tenon_plugin_common)
tenon_add_test(gpu_prefetch test_prefetch.c ${gpu}/runtime/prefetch.c LIBRARIES tenon_plugin_common)
set_tests_properties(gpu_fusion gpu_integers gpu_kernels gpu_random_fusion
                     PROPERTIES LABELS thorough)

# tools/test-gpus preloads these.
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
add_library(gpu_mimic MODULE mimic/compiler.c mimic/limits.c mimic/profiles.c)
add_library(gpu_dry_run MODULE mimic/dry_run.c)
foreach(module IN ITEMS gpu_mimic gpu_dry_run)
    set_target_properties(${module} PROPERTIES C_VISIBILITY_PRESET default
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    target_compile_definitions(${module} PRIVATE CL_TARGET_OPENCL_VERSION=120)
    target_link_libraries(${module} PRIVATE OpenCL::OpenCL PkgConfig::XXHASH ${CMAKE_DL_LIBS})
    target_link_options(${module} PRIVATE LINKER:--no-as-needed)
endforeach()
