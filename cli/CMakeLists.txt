# Objects, since the tests link the program a second time.
add_library(rankcast_cli OBJECT)
rankcast_sources(rankcast_cli .)
target_compile_options(rankcast_cli PRIVATE ${RANKCAST_COLD_OPTIONS})
# SimGrid exports an MPI of its own, so the real one must come first in the search order.
target_link_options(rankcast_cli INTERFACE LINKER:--push-state,--no-as-needed ${MPI_mpi_LIBRARY} LINKER:--pop-state)
target_link_libraries(rankcast_cli PUBLIC rankcast_server)
target_compile_definitions(rankcast_cli PRIVATE RANKCAST_VERSION="${PROJECT_VERSION}")

add_executable(rankcast)
target_link_libraries(rankcast PRIVATE rankcast_cli)
