#pragma once

#include <string_view>

namespace rankcast {

/// A catalog file compiled into the program by `rankcast_embed`.
struct EmbeddedFile {
    std::string_view name;  ///< without folder or extension
    std::string_view text;
};

}  // namespace rankcast
