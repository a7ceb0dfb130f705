set(host_sources cuda_device.cpp fp8_products.cpp gpu_experts.cpp memory.cpp module.cpp nccl_links.cpp products.cpp
    row_sums.cpp staging.cpp step_tables.cpp stream.cpp)
set(kernel_sources decode_attention.cu experts.cu fp8.cu kv_pages.cu prefill_attention.cu rotation.cu rows.cu
    sampling.cu)
list(TRANSFORM kernel_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/kernels/)
set(RANKCAST_KERNEL_SOURCES ${kernel_sources} PARENT_SCOPE)
list(TRANSFORM host_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(RANKCAST_CUDA_HOST_SOURCES ${host_sources} PARENT_SCOPE)

# The program opens this only for --backend cuda. It uses none of our other libraries, only their headers.
add_library(rankcast-cuda MODULE ${host_sources} ${kernel_sources})
target_include_directories(rankcast-cuda PRIVATE ${PROJECT_SOURCE_DIR} kernels/ptx)
target_link_libraries(rankcast-cuda PRIVATE rankcast_cuda_headers CUDA::cublasLt CUDA::cudart ${NCCL_LIBRARY} fmt::fmt)
target_link_options(rankcast-cuda PRIVATE LINKER:--no-undefined)
target_compile_options(rankcast-cuda PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xptxas=--warn-on-spills,--warn-on-local-memory-usage>"
    "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${RANKCAST_WERROR}>>:--Werror=all-warnings>")
set_target_properties(rankcast-cuda PROPERTIES
    EXPORT_COMPILE_COMMANDS OFF  # clang-tidy reads these sources as the tests build them, for the host
    CUDA_RUNTIME_LIBRARY Shared
    CXX_VISIBILITY_PRESET hidden
    CUDA_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
