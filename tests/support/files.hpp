#pragma once

#include <string>
#include <string_view>

namespace rankcast::testing {

/// A new folder that is removed with this object.
class ScratchFolder {
public:
    ScratchFolder();
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder();

    const std::string& path() const { return path_; }

    /// Writes a file, making its folders, and returns its path.
    std::string write(const std::string& name, std::string_view bytes) const;

private:
    std::string path_;
};

std::string source_path(const std::string& relative);

/// For tests tagged [.shared].
std::string shared_data_path(const std::string& relative);

}  // namespace rankcast::testing
