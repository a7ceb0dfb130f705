add_executable(rankcast flags.cpp inputs.cpp list.cpp main.cpp plan.cpp settings.cpp simulate.cpp)
target_link_libraries(rankcast PRIVATE rankcast_report Boost::program_options)
target_compile_definitions(rankcast PRIVATE RANKCAST_VERSION="${PROJECT_VERSION}")
