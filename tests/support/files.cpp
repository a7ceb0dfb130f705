#include "tests/support/files.hpp"

#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "base/files.hpp"

namespace rankcast::testing {

namespace fs = std::filesystem;

ScratchFolder::ScratchFolder() : path_(fs::temp_directory_path() / "rankcast-test-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
}

ScratchFolder::~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

std::string ScratchFolder::write(const std::string& name, std::string_view bytes) const {
    const fs::path file = fs::path(path_) / name;
    fs::create_directories(file.parent_path());
    write_text_file(file, bytes);
    return file;
}

std::string source_path(const std::string& relative) {
    return path_from(RANKCAST_SOURCE_DIR, relative);
}

std::string shared_data_path(const std::string& relative) {
    return source_path("../shared/data/" + relative);
}

}  // namespace rankcast::testing
