if(NOT RANKCAST_HAS_CUDA)
    add_test(NAME cuda COMMAND sh -c "exit 77")
    set_tests_properties(cuda PROPERTIES SKIP_RETURN_CODE 77)
    return()
endif()

# The back end's real sources, built for the host and linked to doubles. A program takes the module that lies beside
# it, so the programs that test this one have a folder of their own.
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)
set(doubles_folder ${PROJECT_BINARY_DIR}/tests/doubles)
set(sanitizers -fsanitize=address,alignment -fno-sanitize-recover=all)
set_source_files_properties(${RANKCAST_KERNEL_SOURCES} PROPERTIES
    LANGUAGE CXX COMPILE_OPTIONS "-O1;-fno-strict-aliasing;-Wno-unknown-pragmas")
set_source_files_properties(engine/cuda/shim/thread_block.cpp engine/cuda/doubles/cublaslt.cpp PROPERTIES
    COMPILE_OPTIONS -O2)
add_library(cuda_doubles MODULE ${RANKCAST_CUDA_HOST_SOURCES} ${RANKCAST_KERNEL_SOURCES}
    engine/cuda/doubles/cublaslt.cpp engine/cuda/doubles/cuda_runtime.cpp engine/cuda/doubles/doubles.cpp
    engine/cuda/doubles/nccl.cpp engine/cuda/shim/thread_block.cpp)
target_include_directories(cuda_doubles PRIVATE ${PROJECT_SOURCE_DIR} engine/cuda/shim)
target_compile_options(cuda_doubles PRIVATE ${sanitizers} -g1)
target_link_options(cuda_doubles PRIVATE ${sanitizers} LINKER:--no-undefined)
target_link_libraries(cuda_doubles PRIVATE rankcast_cuda_headers Boost::context fmt::fmt)
set_target_properties(cuda_doubles PROPERTIES
    OUTPUT_NAME rankcast-cuda CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${doubles_folder})

add_executable(rankcast_on_doubles)
target_link_libraries(rankcast_on_doubles PRIVATE rankcast_cli)
set_target_properties(rankcast_on_doubles PROPERTIES OUTPUT_NAME rankcast)

add_library(cuda_tests OBJECT engine/cuda/kernels_test.cpp engine/cuda/fp8_checkpoint.cpp engine/cuda/runs.cpp
    engine/cuda/tokens_test.cpp)
target_link_libraries(cuda_tests PUBLIC rankcast_test_support rankcast_test_rig)
set_target_properties(cuda_tests PROPERTIES UNITY_BUILD ${RANKCAST_UNITY})
add_executable(test_cuda engine/cuda/doubles_test.cpp)
target_link_libraries(test_cuda PRIVATE cuda_tests rankcast_test_main)
add_dependencies(test_cuda cuda_doubles rankcast_on_doubles)
foreach(program rankcast_on_doubles test_cuda)
    target_link_options(${program} PRIVATE ${sanitizers})
    set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${doubles_folder})
endforeach()
add_test(NAME cuda_on_doubles COMMAND test_cuda)

# The same tests beside the real module, for `make gpu-check`.
add_executable(rankcast-gpu-tests)
target_link_libraries(rankcast-gpu-tests PRIVATE cuda_tests rankcast_test_main)
add_dependencies(rankcast-gpu-tests rankcast rankcast-cuda)
add_test(NAME cuda_on_a_gpu COMMAND sh -c "nvidia-smi -L || exit 77; exec \"$0\"" $<TARGET_FILE:rankcast-gpu-tests>)
set_tests_properties(cuda_on_a_gpu PROPERTIES SKIP_RETURN_CODE 77)
