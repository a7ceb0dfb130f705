#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/device/device.hpp"

namespace rankcast {

/// A mapped safetensors file whose header has been checked against its size.
class SafetensorsFile {
public:
    struct Tensor {
        std::string dtype;
        std::vector<std::uint64_t> shape;
        const std::byte* data = nullptr;

        /// If a device can read it as it is.
        std::optional<StoredDtype> plain_dtype() const;
    };

    explicit SafetensorsFile(std::string path);

    const std::string& path() const { return path_; }
    const std::map<std::string, Tensor>& tensors() const { return tensors_; }

    /// Lets the pages that have been read go, so that weights are not resident twice once a device has copied them.
    void release_pages() const;

private:
    struct Mapping;

    void read_header();
    [[noreturn]] void refuse(const std::string& problem) const;

    std::string path_;
    std::shared_ptr<Mapping> mapping_;
    std::map<std::string, Tensor> tensors_;
};

}  // namespace rankcast
