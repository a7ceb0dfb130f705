#include "base/temporary_folder.hpp"

#include <unistd.h>

#include <filesystem>

namespace rankcast {

namespace fs = std::filesystem;

TemporaryFolder::TemporaryFolder()
    : path_((access("/dev/shm", W_OK) == 0 ? "/dev/shm" : fs::temp_directory_path()) / "rankcast-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw std::system_error(errno, std::generic_category(), path_);
}

TemporaryFolder::~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

}  // namespace rankcast
