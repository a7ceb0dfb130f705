#pragma once

#include <nlohmann/json.hpp>
#include <string>

/// Private to this folder's source files, so that others need not compile the JSON library.
namespace rankcast {

using Json = nlohmann::ordered_json;

/// Users' names need not be valid UTF-8.
inline std::string dumped(const Json& json, int indent = 2) {
    return json.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace rankcast
