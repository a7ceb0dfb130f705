rankcast_sources(rankcast_commands . calibrate endpoint fit)
# Only its headers: base/curl_library.hpp opens the library when it is needed.
target_include_directories(rankcast_commands SYSTEM PRIVATE ${curl_INCLUDE_DIRS})
target_link_libraries(rankcast_commands PUBLIC rankcast_serve PRIVATE Eigen3::Eigen ${CMAKE_DL_LIBS})

if(RANKCAST_DEVELOPER_TARGETS)
    rankcast_library(rankcast_refit FOLDERS refit PUBLIC rankcast_commands PRIVATE Eigen3::Eigen)
    add_executable(rankcast-fit refit/tool/main.cpp)
    target_link_libraries(rankcast-fit PRIVATE rankcast_refit)
endif()
