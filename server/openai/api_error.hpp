#pragma once

#include <stdexcept>
#include <string>

namespace rankcast {

/// Why a request gets no answer, for its client.
struct ApiError : std::runtime_error {
    ApiError(int http_status, const std::string& message, std::string field = "", std::string openai_code = "")
        : std::runtime_error(message), status(http_status), param(std::move(field)), code(std::move(openai_code)) {}

    /// OpenAI's error object.
    std::string as_json() const;

    int status;
    std::string param;
    std::string code;
};

}  // namespace rankcast
