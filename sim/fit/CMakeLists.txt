rankcast_library(rankcast_fit
    SOURCES cross_validation.cpp curve_fit.cpp least_squares.cpp library_fit.cpp measurements.cpp
            microbenchmarks.cpp nccl_log.cpp run_model.cpp scores.cpp serving_fit.cpp table.cpp
    PUBLIC rankcast_simgrid
    PRIVATE Eigen3::Eigen)

if(RANKCAST_DEVELOPER_TARGETS)
    add_executable(rankcast-fit main.cpp)
    target_link_libraries(rankcast-fit PRIVATE rankcast_fit)
endif()
