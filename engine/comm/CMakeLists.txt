rankcast_library(rankcast_comm
    SOURCES launch.cpp mailbox.cpp mpi_links.cpp mpi_world.cpp rank_processes.cpp watchdog.cpp
    PUBLIC rankcast_device
    PRIVATE MPI::MPI_CXX)
