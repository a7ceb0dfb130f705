find_package(Threads REQUIRED)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET GLOBAL libhwy>=1.0.3)

rankcast_library(rankcast_cpu
    SOURCES cpu_device.cpp host_device.cpp multiplier.cpp packed_matrix.cpp paged_cache.cpp pages.cpp
            reference_device.cpp sampler.cpp thread_pool.cpp
            kernels/attention.cpp kernels/product_avx512_bf16.cpp kernels/product_portable.cpp kernels/rows.cpp
    PUBLIC rankcast_device
    PRIVATE Eigen3::Eigen PkgConfig::highway Threads::Threads)

# Each Highway target compiles every kernel once more, and those of no fixed width cannot hold vectors in arrays.
target_compile_definitions(rankcast_cpu PRIVATE
    "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR))")
