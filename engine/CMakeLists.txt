find_package(Threads REQUIRED)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET GLOBAL libhwy>=1.0.3)

# Each Highway target compiles every kernel once more, and those of no fixed width cannot hold vectors in arrays.
add_library(rankcast_highway INTERFACE)
target_link_libraries(rankcast_highway INTERFACE PkgConfig::highway)
target_compile_definitions(rankcast_highway INTERFACE
    "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR))")

rankcast_library(rankcast_core HOT FOLDERS core core/policies device
    PUBLIC rankcast_loads rankcast_catalogs
    PRIVATE Boost::headers ${CMAKE_DL_LIBS})
rankcast_library(rankcast_cpu FOLDERS cpu cpu/kernels
    PUBLIC rankcast_core
    PRIVATE Eigen3::Eigen rankcast_highway Threads::Threads)
# Highway has a source include itself once for each instruction set.
file(GLOB kernel_sources cpu/kernels/*.cpp)
set_source_files_properties(${kernel_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
rankcast_library(rankcast_forward WARM FOLDERS forward tokenizer
    PUBLIC rankcast_core
    PRIVATE Boost::headers nlohmann_json::nlohmann_json PkgConfig::pcre2 PkgConfig::utf8proc)
rankcast_library(rankcast_chat WARM FOLDERS chat PUBLIC rankcast_base PRIVATE nlohmann_json::nlohmann_json)
rankcast_library(rankcast_serve COLD FOLDERS comm serve PUBLIC rankcast_forward PRIVATE rankcast_cpu MPI::MPI_CXX)
