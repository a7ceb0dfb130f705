#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace rankcast {

/// The byte-level BPE tokenizer that a Hugging Face tokenizer.json describes. Copies share one set of tables, and
/// threads may use it at once.
class Tokenizer {
public:
    /// Throws `InputError` for a damaged file or any other kind of tokenizer.
    static Tokenizer load(const std::string& tokenizer_json_path);

    /// The ids that the `tokenizers` library gives: special tokens in the text are recognised, and those of the
    /// file's template are added if asked for. Throws `InputError` if `text` is not UTF-8.
    std::vector<std::int32_t> encode(std::string_view text, bool adds_special_tokens = true) const;

    /// May hold part of a character, so show it through `TextStream`. Empty for a special token or an unknown id.
    std::string_view bytes_of(std::int32_t id) const;

    /// The highest id plus one.
    int size() const;

private:
    struct Stages;
    explicit Tokenizer(std::shared_ptr<const Stages> stages) : stages_(std::move(stages)) {}

    std::shared_ptr<const Stages> stages_;
};

}  // namespace rankcast
