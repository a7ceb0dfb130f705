#include "engine/tokenizer/tokenizer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "base/error.hpp"
#include "engine/tokenizer/added_tokens.hpp"
#include "engine/tokenizer/bpe.hpp"
#include "engine/tokenizer/pre_tokenizer.hpp"
#include "engine/tokenizer/tokenizer_file.hpp"
#include "engine/tokenizer/unicode.hpp"

namespace rankcast {

using namespace text;

namespace {

/// The ids that go around every text, such as Llama 3's beginning-of-text token.
struct Template {
    std::vector<std::int32_t> before;
    std::vector<std::int32_t> after;
};

Template read_template(const JsonValue& processor, int id_count) {
    Template ids;
    int texts = 0;
    for (const JsonValue& piece : processor["single"].items()) {
        if (piece["Sequence"].exists()) {
            const JsonValue name = piece["Sequence"]["id"];
            if (name.text() != "A") name.refuse_damaged("a single text is called 'A'");
            ++texts;
            continue;
        }
        const JsonValue token = processor["special_tokens"][piece["SpecialToken"]["id"].text()];
        for (const JsonValue& id : token["ids"].items()) {
            if (id.token_id() >= id_count) id.refuse_damaged("the id is past the vocabulary");
            (texts == 0 ? ids.before : ids.after).push_back(id.token_id());
        }
    }
    if (texts != 1) processor["single"].refuse_damaged("the template must hold the text exactly once");
    return ids;
}

Template read_post_processor(const JsonValue& post_processor, int id_count) {
    std::optional<Template> found;
    for (const JsonValue& step : post_processor.steps("processors")) {
        const std::string& type = step["type"].text();
        if (type == "ByteLevel") continue;  // it changes offsets, not ids
        if (type != "TemplateProcessing") step.refuse_type("ByteLevel and TemplateProcessing");
        if (found) step.refuse_unsupported("a second template");
        found = read_template(step, id_count);
    }
    return found.value_or(Template{});
}

bool read_uses_nfc(const JsonValue& normalizer) {
    const std::vector<JsonValue> steps = normalizer.steps("normalizers");
    for (const JsonValue& step : steps) {
        if (step["type"].text() != "NFC") step.refuse_type("NFC");
    }
    return !steps.empty();
}

void require_byte_level_decoder(const JsonValue& decoder) {
    const std::vector<JsonValue> steps = decoder.steps("decoders");
    for (const JsonValue& step : steps) {
        if (step["type"].text() != "ByteLevel") step.refuse_type("ByteLevel");
    }
    if (steps.size() != 1) decoder.refuse_unsupported("anything but one ByteLevel decoder");
}

void require_natural_length(const JsonValue& root) {
    for (const std::string key : {"truncation", "padding"}) {
        if (root[key].exists()) root[key].refuse(key + " would change prompts", "set it to null");
    }
}

/// Reading makes a string or two for every token, and glibc would keep those pages after they are freed.
void release_freed_memory() {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

}  // namespace

struct Tokenizer::Stages {
    Bpe model;  // first, as the kind of model is the most telling reason to refuse a file
    PreTokenizer pre_tokenizer;
    bool uses_nfc;
    AddedTokens added;
    int id_count;
    Template around;

    explicit Stages(const TokenizerFile& file)
        : model(file),
          pre_tokenizer(file.root["pre_tokenizer"]),
          uses_nfc(read_uses_nfc(file.root["normalizer"])),
          added(file, uses_nfc),
          id_count(std::max(model.id_count(), added.id_count())),
          around(read_post_processor(file.root["post_processor"], id_count)) {
        require_byte_level_decoder(file.root["decoder"]);
        require_natural_length(file.root);
    }

    void encode_normalized(std::string_view normalized, std::vector<std::int32_t>& ids) const {
        added.in_normalized_text().encode(normalized, ids, [&](std::string_view plain) {
            pre_tokenizer.for_each_word(plain, [&](std::string_view word) { model.encode(word, ids); });
        });
    }
};

Tokenizer Tokenizer::load(const std::string& tokenizer_json_path) {
    auto stages = std::make_shared<const Stages>(read_tokenizer_file(tokenizer_json_path));
    release_freed_memory();
    return Tokenizer(std::move(stages));
}

std::vector<std::int32_t> Tokenizer::encode(std::string_view text, bool adds_special_tokens) const {
    if (const std::size_t valid_bytes = valid_utf8_bytes(text); valid_bytes < text.size()) {
        throw InputError("prompt", fmt::format("the text is not valid UTF-8 at byte {}", valid_bytes + 1),
                         "convert it to UTF-8, for example with iconv");
    }
    std::vector<std::int32_t> ids;
    if (adds_special_tokens) ids = stages_->around.before;
    stages_->added.in_raw_text().encode(text, ids, [&](std::string_view plain) {
        stages_->encode_normalized(stages_->uses_nfc ? to_nfc(plain) : plain, ids);
    });
    if (adds_special_tokens) ids.insert(ids.end(), stages_->around.after.begin(), stages_->around.after.end());
    return ids;
}

std::string_view Tokenizer::bytes_of(std::int32_t id) const {
    return stages_->added.bytes_of(id).value_or(stages_->model.bytes_of(id));
}

int Tokenizer::size() const {
    return stages_->id_count;
}

}  // namespace rankcast
