find_package(Threads REQUIRED)
add_executable(rankcast-bandwidth memory_bandwidth.cpp)
target_link_libraries(rankcast-bandwidth PRIVATE rankcast_cpu Threads::Threads)
target_compile_options(rankcast-bandwidth PRIVATE -O3)
