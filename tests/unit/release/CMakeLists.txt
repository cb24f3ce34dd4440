# Samples that are compiled against the last release's headers work with today's library. If a
# sample comes to need a newer header, keep its older form here.
set_property(DIRECTORY PROPERTY INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/conf/abi/include)
set(samples ${PROJECT_SOURCE_DIR}/samples)

foreach(name largest_batch many_requests)
    add_executable(release_${name} ${samples}/${name}.c)
    target_link_libraries(release_${name} PRIVATE tenon)
endforeach()
add_executable(release_consumer ${PROJECT_SOURCE_DIR}/tests/install/consumer/consumer.c)
target_link_libraries(release_consumer PRIVATE tenon)

file(GLOB plugin_sources CONFIGURE_DEPENDS ${samples}/plugin/*.c)
add_library(release_plugin MODULE ${plugin_sources})
set_target_properties(release_plugin PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)
file(GENERATE OUTPUT plugins.ini CONTENT "[RELEASE]
library = $<TARGET_FILE:release_plugin>
[REF]
library = $<TARGET_FILE:tenon_ref>
[HETERO]
library = $<TARGET_FILE:tenon_hetero>
")

add_test(NAME release_programs COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/test_programs.sh
         ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
add_test(NAME release_plugin COMMAND tenon-conformance -d RELEASE --quick)
set_tests_properties(release_programs release_plugin PROPERTIES ENVIRONMENT
                     "${TENON_TEST_ENVIRONMENT};TENON_PLUGINS=${CMAKE_CURRENT_BINARY_DIR}/plugins.ini")
