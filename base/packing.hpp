#pragma once

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

/// Values with a `serialize` member as bytes, for another process of this same program. Include it from source
/// files only.
namespace rankcast {

template <class Value>
std::string packed(const Value& value) {
    std::ostringstream bytes;
    cereal::BinaryOutputArchive{bytes}(value);
    return std::move(bytes).str();
}

template <class Value>
Value unpacked(std::string packed_bytes) {
    std::istringstream bytes(std::move(packed_bytes));
    Value value;
    cereal::BinaryInputArchive{bytes}(value);
    return value;
}

}  // namespace rankcast
