#include "engine/forward/safetensors.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <boost/interprocess/file_mapping.hpp>
#include <boost/interprocess/mapped_region.hpp>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/json_bounds.hpp"
#include "base/overwrite_guard.hpp"
#include "base/text.hpp"

namespace rankcast {

namespace interprocess = boost::interprocess;
using nlohmann::json;

struct SafetensorsFile::Mapping {
    interprocess::mapped_region region;
};

namespace {

constexpr std::size_t length_bytes = 8;

/// The format's names end in their width: F16, BF16, I64, F8_E4M3. Booleans take a byte.
double bits_of(const std::string& dtype) {
    const std::size_t digits = dtype.find_first_of("123456789");
    return digits == std::string::npos ? 8 : std::strtod(dtype.c_str() + digits, nullptr);
}

bool is_list_of_sizes(const json& value) {
    return value.is_array() &&
           std::all_of(value.begin(), value.end(), [](const json& item) { return item.is_number_unsigned(); });
}

bool is_tensor_entry(const json& entry) {
    return entry.is_object() && entry.contains("dtype") && entry["dtype"].is_string() && entry.contains("shape") &&
           is_list_of_sizes(entry["shape"]) && entry.contains("data_offsets") &&
           is_list_of_sizes(entry["data_offsets"]) && entry["data_offsets"].size() == 2;
}

}  // namespace

std::optional<StoredDtype> SafetensorsFile::Tensor::plain_dtype() const {
    if (dtype == "BF16") return StoredDtype::bf16;
    if (dtype == "F16") return StoredDtype::f16;
    return dtype == "F32" ? std::optional(StoredDtype::f32) : std::nullopt;
}

SafetensorsFile::SafetensorsFile(std::string path) : path_(std::move(path)) {
    std::error_code error;
    const std::uintmax_t size = std::filesystem::file_size(path_, error);
    if (error) refuse("cannot be read: " + error.message());
    if (size < length_bytes) refuse("the file is too short to hold a header");
    declare_input(path_);
    try {
        mapping_ = std::make_shared<Mapping>(
            Mapping{{interprocess::file_mapping(path_.c_str(), interprocess::read_only), interprocess::read_only}});
    } catch (const interprocess::interprocess_exception& failure) {
        refuse(fmt::format("cannot be mapped: {}", failure.what()));
    }
    read_header();
}

void SafetensorsFile::refuse(const std::string& problem) const {
    throw InputError(path_, problem, "download the file again");
}

void SafetensorsFile::read_header() {
    constexpr std::uint64_t longest_header_bytes = 100'000'000;  // the format's own limit
    const std::string_view file(static_cast<const char*>(mapping_->region.get_address()),
                                mapping_->region.get_size());
    if (file.starts_with("version https://git-lfs"))
        throw InputError(path_, "this is a Git LFS pointer, not the weights", "run `git lfs pull` in its folder");
    const std::uint64_t header_bytes =
        boost::endian::load_little_u64(reinterpret_cast<const unsigned char*>(file.data()));
    if (header_bytes > std::min<std::uint64_t>(file.size() - length_bytes, longest_header_bytes)) {
        refuse(fmt::format("the header claims {} bytes, in a file of {}; it is truncated, or not safetensors",
                           header_bytes, file.size()));
    }
    require_bounded_json(file.substr(length_bytes, header_bytes), path_);
    const json header = json::parse(file.substr(length_bytes, header_bytes), nullptr, false);
    if (!header.is_object()) refuse("the header is not a JSON object");
    const std::string_view data = file.substr(length_bytes + header_bytes);

    std::vector<std::tuple<std::uint64_t, std::uint64_t, std::string>> spans;
    for (const auto& [name, entry] : header.items()) {
        if (name == "__metadata__") continue;
        if (!is_tensor_entry(entry)) refuse(in_quotes(name) + " lacks a dtype, a shape or two offsets");
        const std::uint64_t begin = entry["data_offsets"][0];
        const std::uint64_t end = entry["data_offsets"][1];
        if (begin > end || end > data.size()) {
            refuse(
                fmt::format("{} lies at bytes {} to {} of only {}; the file is truncated, or its header is wrong",
                            in_quotes(name), begin, end, data.size()));
        }
        Tensor tensor{entry["dtype"], entry["shape"], reinterpret_cast<const std::byte*>(data.data()) + begin};
        double bytes =
            bits_of(tensor.dtype) / 8;  // a double cannot overflow, and is exact for any size that a file has
        for (const std::uint64_t side : tensor.shape) bytes *= static_cast<double>(side);
        if (bytes != static_cast<double>(end - begin)) {
            refuse(fmt::format("{} has {} bytes, but its shape [{}] takes {:.0f}", in_quotes(name), end - begin,
                               fmt::join(tensor.shape, ", "), bytes));
        }
        tensors_[name] = std::move(tensor);
        spans.emplace_back(begin, end, name);
    }
    std::sort(spans.begin(), spans.end());
    std::uint64_t covered = 0;
    for (const auto& [begin, end, name] : spans) {
        if (begin != covered)
            refuse(in_quotes(name) + (begin < covered ? " overlaps another tensor" : " follows a gap"));
        covered = end;
    }
    if (covered != data.size())
        refuse(fmt::format("{} bytes at the end belong to no tensor", data.size() - covered));
}

void SafetensorsFile::release_pages() const {
    madvise(mapping_->region.get_address(), mapping_->region.get_size(), MADV_DONTNEED);
}

}  // namespace rankcast
