#pragma once

#include <mpi.h>

#include <array>
#include <limits>

#include "engine/comm/mpi_world.hpp"

/// Private to this folder's source files, so that others need not include MPI.
namespace rankcast {

inline void check_mpi(int status) {
    if (status == MPI_SUCCESS) return;
    std::array<char, MPI_MAX_ERROR_STRING> text{};
    int length = 0;
    MPI_Error_string(status, text.data(), &length);
    throw CommunicationError(text.data());
}

inline bool is_complete(MPI_Request& request) {
    int is_done = 0;
    check_mpi(MPI_Test(&request, &is_done, MPI_STATUS_IGNORE));
    return is_done != 0;
}

inline int mpi_count(std::size_t count) {
    if (count > std::numeric_limits<int>::max())
        throw CommunicationError("a message is too large; lower --max-num-batched-tokens");
    return static_cast<int>(count);
}

}  // namespace rankcast
