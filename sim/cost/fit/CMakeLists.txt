add_executable(rankcast-fit main.cpp least_squares.cpp microbenchmarks.cpp)
target_link_libraries(rankcast-fit PRIVATE rankcast_cost Eigen3::Eigen)
