#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "deployment/launch/formats/plain_words.hpp"
#include "deployment/launch/read/container.hpp"
#include "deployment/launch/read/flag_table.hpp"
#include "deployment/launch/read/translation_state.hpp"
#include "deployment/launch/write/launch_line_draft.hpp"

namespace rankcast {
namespace {

/// The keys of the flags, options and variables that the draft has already.
std::set<std::string> keys_written(const LineDraft& draft, const FlagTable& table) {
    std::set<std::string> keys;
    for (const std::string& words : draft.words) {
        for (const ShellWord& word : quoted_words({words}, Escapes::outside_single_quotes)) {
            if (word.text.starts_with("--")) keys.insert(table.find(flag_name(word.text)).key);
        }
    }
    for (const std::vector<JsonEntry>* entries : {&draft.options, &draft.json_flags}) {
        for (const JsonEntry& entry : *entries)
            keys.insert(table.find(fmt::format("{}", fmt::join(entry.keys, "."))).key);
    }
    for (const std::string& word : draft.variables)
        keys.insert(table.find_variable(word.substr(0, word.find('='))).key);
    return keys;
}

/// Whether the flag would change what one of the draft's own means.
bool contradicts(const OtherFlag& other, const LineDraft& draft, const std::set<std::string>& written) {
    const LaunchDescription& launch = draft.settings.launch();
    if (other.key == "quantization" && launch.quantization)
        return launch.quantization->text != name_in(weight_dtype_names, draft.setup.model.weights.dtype);
    if (draft.dropped_keys.contains(other.key.substr(0, other.key.find('.')))) return true;
    if (other.key == "distributed-executor-backend") return written.contains("nnodes");
    return other.key.starts_with("kv-transfer-config") && draft.pool;
}

void write_other_flag(const OtherFlag& other, const FlagTable& table, LineDraft& draft) {
    std::string words = other.name;
    switch (other.form) {
        case OtherFlag::Form::flag:
            for (const LineValue& value : other.values)
                words += (other.values.size() == 1 && value.text.starts_with('-') ? "=" : " ") + value.for_shell();
            draft.words.push_back(words);
            break;
        case OtherFlag::Form::in_json:
            draft.json_flags.push_back({other.keys, other.values.front()});
            draft.json_flags.back().keys.front() = table.find(other.keys.front()).key;
            break;
        case OtherFlag::Form::in_options_file:
            draft.options.push_back({other.keys, other.values.front()});
            break;
        case OtherFlag::Form::variable:
            draft.variables.push_back(other.name + "=" + other.values.front().for_shell());
            break;
        case OtherFlag::Form::no_flag:
            break;
    }
}

}  // namespace

void write_other_flags(LineDraft& draft, const std::string& engine) {
    const LaunchDescription& launch = draft.settings.launch();
    if (launch.engine.empty()) return;
    const bool is_same_engine = launch.engine == engine;
    const FlagTable& table = FlagTable::of(engine);
    const std::set<std::string> written = keys_written(draft, table);
    std::vector<std::string> left_out;
    std::vector<std::string> placeholders;
    add_if(draft.notes,
           fmt::format("{} lacks your {}, so the line has its own flags for that or none.",
                       draft.setup.engine.title(), fmt::join(launch.refused_flags, ", ")),
           is_same_engine && !launch.refused_flags.empty());
    if (!is_same_engine) left_out = launch.refused_flags;
    for (const std::string& flag : launch.flags_of_layout) {
        const std::string key = table.find_variable(flag).rule != nullptr ? "$" + flag : table.find(flag).key;
        if (!is_same_engine || !written.contains(key)) add_once(left_out, flag);
    }
    for (const OtherFlag& other : launch.other_flags) {
        if (is_same_engine && written.contains(other.key)) continue;
        if (!is_same_engine || other.name.ends_with('?') || contradicts(other, draft, written)) {
            add_once(left_out, other.name);
            continue;
        }
        write_other_flag(other, table, draft);
        for (const LineValue& value : other.values) {
            if (value.placeholder.empty()) continue;
            add_once(placeholders, fmt::format("{} for {}", value.placeholder, other.name));
            draft.secrets.insert(value.placeholder);
        }
    }
    add_if(draft.notes,
           fmt::format("Set {} first. The line does not show values that may be secret.",
                       fmt::join(placeholders, ", ")),
           !placeholders.empty() && !draft.is_in_pod);
    add_if(
        draft.notes,
        fmt::format("The line leaves out your {}. {}", fmt::join(left_out, ", "),
                    is_same_engine ? "Add back any that this layout needs." : "Add this engine's flags for them."),
        !left_out.empty());
    add_if(draft.notes, "Run it in your container, in place of the server's command.",
           launch.settings.known.contains("container") && !draft.is_in_pod);
}

}  // namespace rankcast
