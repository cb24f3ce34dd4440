set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# Tests see PoCL alone, so they give the same results on a machine that has a GPU.
file(WRITE ${PROJECT_BINARY_DIR}/tests/vendors/pocl.icd "libpocl.so.2\n")

# Tests run in their own build folder, on the build tree's registry. GCC 12's LeakSanitizer misreads
# the thread-local blocks of a library that was opened late, and crashes unless it ignores them.
set(TENON_TEST_ENVIRONMENT
    ASAN_OPTIONS=intercept_tls_get_addr=0
    TENON_PLUGINS=${TENON_PLUGIN_BUILD_DIRECTORY}/plugins.ini
    OCL_ICD_VENDORS=${PROJECT_BINARY_DIR}/tests/vendors
    LSAN_OPTIONS=suppressions=${PROJECT_SOURCE_DIR}/tests/leak_suppressions.txt:print_suppressions=0)

# tenon_add_test(NAME SOURCES... [LIBRARIES ...]) makes the program and the test test_NAME.
# Link tenon to test through the public API, or tenon_internal to reach inside the core.
function(tenon_add_test name)
    cmake_parse_arguments(PARSE_ARGV 1 test "" "" LIBRARIES)
    add_executable(test_${name} ${test_UNPARSED_ARGUMENTS})
    target_link_libraries(test_${name} PRIVATE ${test_LIBRARIES} PkgConfig::CMOCKA m)
    target_compile_definitions(test_${name} PRIVATE
                               SOURCE_DIRECTORY="${PROJECT_SOURCE_DIR}"
                               BUILD_DIRECTORY="${PROJECT_BINARY_DIR}")
    add_test(NAME ${name} COMMAND test_${name})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${TENON_TEST_ENVIRONMENT}" TIMEOUT 900)
endfunction()

# tenon_repeat_test(NAME VARIABLE=VALUE [SUFFIX]) runs test_NAME again with that setting, as
# NAME_SUFFIX. The default suffix is VARIABLE.
function(tenon_repeat_test name setting)
    string(REGEX REPLACE "=.*" "" suffix ${setting})
    if(ARGC GREATER 2)
        set(suffix ${ARGV2})
    endif()
    add_test(NAME ${name}_${suffix} COMMAND test_${name})
    set_tests_properties(${name}_${suffix} PROPERTIES
                         ENVIRONMENT "${TENON_TEST_ENVIRONMENT};${setting}" TIMEOUT 900)
endfunction()

# tenon_runnable_path(TARGET VARIABLE) gives the file through which a test starts a program. In a
# build for another processor, that is a script that calls the emulator.
function(tenon_runnable_path target variable)
    set(path $<TARGET_FILE:${target}>)
    if(CMAKE_CROSSCOMPILING_EMULATOR)
        list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "' '" emulator)
        set(script ${PROJECT_BINARY_DIR}/tests/emulated/$<TARGET_FILE_NAME:${target}>)
        file(GENERATE OUTPUT ${script} CONTENT "#!/bin/sh\nexec '${emulator}' '${path}' \"$@\"\n"
             FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
        set(path ${script})
    endif()
    set(${variable} ${path} PARENT_SCOPE)
endfunction()

# Each folder tests one part of the product.
file(GLOB parts CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(part IN LISTS parts)
    cmake_path(GET part PARENT_PATH folder)
    add_subdirectory(${folder})
endforeach()
