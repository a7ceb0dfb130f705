#include "check/logs/signatures.hpp"

#include <algorithm>
#include <bitset>
#include <cstring>
#include <map>
#include <span>
#include <stdexcept>

#include "base/embedded.hpp"
#include "base/regex.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "deployment/hazards/hazards.hpp"

namespace rankcast {

std::span<const EmbeddedFile> log_signature_files();

namespace {

/// Trying each pattern on each line would take minutes for a large log. So a pattern starts with plain letters,
/// and is tried only where those are.
using PatternStart = std::uint32_t;
constexpr int start_hash_bits = 16;

PatternStart start_at(const char* letters) {
    PatternStart start = 0;
    std::memcpy(&start, letters, sizeof start);
    return start;
}

std::size_t hash_of(PatternStart start) {
    constexpr PatternStart golden_ratio = 0x9E3779B1;
    return (start * golden_ratio) >> (32 - start_hash_bits);
}

std::vector<Field> one_or_more(const Yaml& yaml) {
    if (!yaml.is_list()) return {yaml.field()};
    std::vector<Field> fields;
    for (const Yaml& item : yaml.items()) fields.push_back(item.field());
    return fields;
}

void read_fixes(const Yaml& fix, Signature& signature) {
    if (!fix.is_map()) {
        signature.fixes.front() = trimmed(fix.field().text);
        return;
    }
    fix.allow_only({logging_engine_names.begin(), logging_engine_names.end()});
    signature.fixes.front() = trimmed(fix["any"].text);
    for (std::size_t engine = 1; engine < signature.fixes.size(); ++engine) {
        if (const Yaml* own = fix.find(logging_engine_names[engine]))
            signature.fixes[engine] = trimmed(own->field().text);
    }
}

/// The rule that foresees a failure also gives the fix once it has happened.
void adopt_hazard(const Field& id, Signature& signature) {
    static const std::vector<Hazard> hazards = built_in_hazards();
    const auto hazard = std::ranges::find(hazards, id.text, &Hazard::id);
    if (hazard == hazards.end()) id.refuse("there is no such rule", "see `rankcast list hazards`");
    if (hazard->fix.find('{') != std::string::npos)
        id.refuse("this rule's fix needs facts that a log does not give", "write the fix here");
    signature.id = hazard->id;
    signature.fixes.front() = hazard->fix;
    signature.source = hazard->source;
}

class SignatureTable {
public:
    std::vector<Signature> signatures;

    SignatureTable() {
        std::vector<Yaml> files;
        for (const EmbeddedFile& file : log_signature_files()) files.push_back(Yaml::from_bytes(file.text));
        // Stages come first, so that others can name them.
        for (const char* key : {"stages", "signatures"}) {
            for (const Yaml& file : files) {
                const Yaml* entries = file.find(key);
                if (entries == nullptr) continue;
                for (const Yaml& entry : entries->items()) add(entry);
            }
        }
    }

    const Signature& named(std::string_view id) const {
        const auto found = std::ranges::find(signatures, id, &Signature::id);
        if (found == signatures.end()) throw std::logic_error("no log signature is named " + std::string(id));
        return *found;
    }

    std::vector<SignatureMatch> find_in(std::string_view line) const {
        std::vector<SignatureMatch> matches;
        for (std::size_t at = 0; at + sizeof(PatternStart) <= line.size(); ++at) {
            const PatternStart start = start_at(line.data() + at);
            if (!may_start_[hash_of(start)]) continue;
            for (auto [entry, end] = patterns_.equal_range(start); entry != end; ++entry) {
                const Pattern& pattern = entry->second;
                const std::optional<RegexMatch> match = pattern.regex.find(line, at);
                if (!match) continue;
                const Signature& signature = signatures[pattern.signature];
                matches.push_back(
                    {&signature, match->end - at, pattern.names_rank ? match->number("rank") : std::nullopt});
                if (signature.role == LineRole::harmless || matches.size() == most_matches) return matches;
            }
        }
        return matches;
    }

private:
    static constexpr std::size_t most_matches = 32;

    struct Pattern {
        Regex regex;
        std::size_t signature;
        bool names_rank;
    };

    void add(const Yaml& entry) {
        entry.allow_only(
            {"id", "hazard", "role", "own", "during", "at-least", "lines", "message", "fix", "source"});
        Signature signature{.role = entry.find("role") != nullptr ? entry["role"].choice<LineRole>(line_role_names)
                                                                  : LineRole::stage};
        if (signature.role == LineRole::stage) signature.stage = static_cast<int>(signatures.size());
        if (entry.find("hazard") != nullptr) adopt_hazard(entry["hazard"], signature);
        if (signature.id.empty() || entry.find("id") != nullptr) signature.id = entry["id"].text;
        if (entry.find("message") != nullptr) signature.message = trimmed(entry["message"].text);
        if (const Yaml* fix = entry.find("fix")) read_fixes(*fix, signature);
        for (const Field& source : one_or_more(entry.at("source")))
            signature.source += (signature.source.empty() ? "" : " ") + source.text;
        if (entry.find("during") != nullptr) signature.during = named(entry["during"].text).stage;
        if (entry.find("at-least") != nullptr) signature.least_lines = entry["at-least"].integer(1, 100);
        signature.is_own_fault = entry.find("own") != nullptr && entry["own"].boolean();
        if (const Yaml* lines = entry.find("lines")) {
            for (const Field& line : one_or_more(*lines)) add_pattern(line);
        }
        signatures.push_back(std::move(signature));
    }

    void add_pattern(const Field& line) {
        const std::string& text = line.text;
        if (text.size() < sizeof(PatternStart) || text.find_first_of("\\.[(|^$") < sizeof(PatternStart) ||
            text.find_first_of("?*+{") <= sizeof(PatternStart))
            line.refuse("the pattern does not start with four plain letters", "start it at a later word");
        const PatternStart start = start_at(text.data());
        may_start_.set(hash_of(start));
        patterns_.emplace(
            start, Pattern{Regex("\\G" + text), signatures.size(), text.find("(?<rank>") != std::string::npos});
    }

    std::bitset<std::size_t{1} << start_hash_bits> may_start_;
    std::multimap<PatternStart, Pattern> patterns_;
};

const SignatureTable& signature_table() {
    static const SignatureTable table;
    return table;
}

}  // namespace

const std::string& Signature::fix_for(LoggingEngine engine) const {
    const std::string& own = fixes.at(static_cast<std::size_t>(engine));
    return own.empty() ? fixes.front() : own;
}

const std::vector<Signature>& log_signatures() {
    return signature_table().signatures;
}

const Signature& signature_named(std::string_view id) {
    return signature_table().named(id);
}

std::vector<SignatureMatch> signatures_in(std::string_view line) {
    return signature_table().find_in(line);
}

}  // namespace rankcast
