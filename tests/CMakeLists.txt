find_package(Catch2 REQUIRED)

# Test code is compiled for build speed; the product code that it calls is not affected.
add_compile_options(-O0)

add_library(rankcast_test_support STATIC support/files.cpp support/program.cpp)
target_link_libraries(rankcast_test_support PUBLIC rankcast_base Catch2::Catch2 nlohmann_json::nlohmann_json)
target_compile_definitions(rankcast_test_support
    PRIVATE RANKCAST_SOURCE_DIR="${PROJECT_SOURCE_DIR}" RANKCAST_BUILD_DIR="${PROJECT_BINARY_DIR}")
add_library(rankcast_test_main OBJECT support/main.cpp)
target_link_libraries(rankcast_test_main PUBLIC rankcast_test_support)

# rankcast_test(NAME SOURCES ... LIBRARIES ...): one test program. Tests tagged [.shared] read ../shared/data; they
# are a CTest entry of their own, which shows as skipped where that folder is absent.
function(rankcast_test name)
    cmake_parse_arguments(arg "READS_SHARED_DATA" "" "SOURCES;LIBRARIES" ${ARGN})
    add_executable(test_${name} ${arg_SOURCES})
    target_link_libraries(test_${name} PRIVATE rankcast_test_main rankcast_test_support ${arg_LIBRARIES})
    set_target_properties(test_${name} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests UNITY_BUILD ${RANKCAST_UNITY} UNITY_BUILD_BATCH_SIZE 0)
    add_test(NAME ${name} COMMAND test_${name})
    if(arg_READS_SHARED_DATA)
        add_test(NAME ${name}_on_shared_data
                 COMMAND sh -c "[ -d \"$1\" ] || exit 77; exec \"$0\" [shared]"
                         $<TARGET_FILE:test_${name}> ${PROJECT_SOURCE_DIR}/../shared/data)
        set_tests_properties(${name}_on_shared_data PROPERTIES SKIP_RETURN_CODE 77)
    endif()
endfunction()

file(GLOB_RECURSE suites CONFIGURE_DEPENDS suite.cmake)
foreach(suite ${suites})
    include(${suite})
endforeach()

# The engine's watchdogs allow a second of silence, so it shares the cores only with tests that start few processes.
set(crowded engine engine_across_two_hosts server_ending report_pages_in_chromium)
if(RANKCAST_HAS_CUDA)
    list(APPEND crowded cuda_on_doubles)
endif()
# These take turns, so they must start first. The other long ones follow, and the short ones fill the end.
set_tests_properties(${crowded} PROPERTIES RESOURCE_LOCK many_processes COST 1000)
set_tests_properties(base calibrate cli commands_in_docs launch verdicts_against_spin PROPERTIES COST 500)

# No test may ask the Hub, or depend on what its user has cached. The reference tests download their model.
get_property(offline_tests DIRECTORY PROPERTY TESTS)
list(REMOVE_ITEM offline_tests against_transformers_and_tokenizers)
set_property(TEST ${offline_tests} APPEND PROPERTY ENVIRONMENT
    HF_HUB_OFFLINE=1 HF_HUB_CACHE=${PROJECT_BINARY_DIR}/no-cache HF_ASSETS_CACHE=${PROJECT_BINARY_DIR}/no-cache)
