# Sets RANKCAST_HAS_CUDA if the toolkit and NCCL are there, as RANKCAST_CUDA allows or demands.
set(RANKCAST_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO if nvcc, cuBLAS and NCCL are found")
set(RANKCAST_HAS_CUDA OFF)
if(NOT RANKCAST_CUDA)
    return()
endif()

find_package(CUDAToolkit 12.9 QUIET)
find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(NCCL_LIBRARY nccl HINTS ${CUDAToolkit_LIBRARY_DIR})
if(NOT (CUDAToolkit_FOUND AND TARGET CUDA::cublasLt AND NCCL_INCLUDE_DIR AND NCCL_LIBRARY))
    if(NOT RANKCAST_CUDA STREQUAL AUTO)
        message(FATAL_ERROR "The CUDA back end needs CUDA 12.9 or later, with cuBLAS, and NCCL. Put nvcc on the PATH.")
    endif()
    message(STATUS "No CUDA back end: it needs CUDA 12.9 or later, with cuBLAS, and NCCL")
    return()
endif()

set(RANKCAST_HAS_CUDA ON)
set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
# Machine code for Ampere, Ada and Hopper, and PTX for the driver to compile on anything newer.
set(CMAKE_CUDA_ARCHITECTURES 80-real 89-real 90 CACHE STRING "The GPUs to build kernels for")
enable_language(CUDA)
# CMake before 3.25.2 does not know that nvcc has C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)

add_library(rankcast_cuda_headers INTERFACE)
target_include_directories(rankcast_cuda_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS} ${NCCL_INCLUDE_DIR})
