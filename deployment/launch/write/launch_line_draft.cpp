#include "deployment/launch/write/launch_line_draft.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "deployment/engines/parser_record.hpp"
#include "deployment/launch/line_values.hpp"
#include "deployment/launch/read/flag_table.hpp"
#include "deployment/launch/read/launch.hpp"
#include "deployment/launch/server_nodes.hpp"

namespace rankcast {
namespace {

/// A name that starts with a dash would be read as a flag.
std::string undashed(const std::string& name) {
    return (name.starts_with('-') ? "./" : "") + name;
}

/// rankcast takes a value in more forms than an engine does.
std::string text_for_engine(const Settings& settings, SettingId id) {
    if (id == setting::dtype) return name_in(compute_dtype_names, settings[setting::dtype]);
    if (id == setting::kv_cache_memory_bytes) return std::to_string(settings[setting::kv_cache_memory_bytes]);
    if (id == setting::cudagraph_capture_sizes)
        return fmt::format("{}", fmt::join(settings[setting::cudagraph_capture_sizes], ","));
    if (id == setting::max_model_len && settings[setting::max_model_len] == fitted_context) return "auto";
    const std::string text = settings.written(id)->text;
    if (const std::optional<std::int64_t> whole = parse_integer(text)) return std::to_string(*whole);
    // JSON may have been written over several lines, and a comment must end with its own.
    return with_replaced(with_replaced(text, "\r", " "), "\n", " ");
}

}  // namespace

bool LineDraft::is_before(const std::vector<int>& release) const {
    return setup.engine.is_before(release);
}

bool LineDraft::release_takes(const std::string& flag, const std::optional<std::string>& value) const {
    return VersionParsers(engine, setup.engine.name == engine ? setup.engine.version : "").takes(flag, value);
}

std::optional<std::string> LineDraft::users_value(const std::string& flag_key, SettingId setting) const {
    const std::optional<std::string> value = line_value(setup, flag_key);
    return value && settings.is_from_launch(setting) && release_takes("--" + flag_key, value) ? value
                                                                                              : std::nullopt;
}

std::optional<KvDtype> LineDraft::given_kv_dtype() const {
    const std::optional<Field> text = settings.written(setting::kv_cache_dtype);
    return text && text->text != "auto" ? settings.find(setting::kv_cache_dtype) : std::nullopt;
}

void LineDraft::add_option(const std::string& dotted_keys, const std::string& json) {
    options.push_back({split(dotted_keys, '.'), {json}});
}

void LineDraft::comment_on(SettingId setting) {
    const SettingRow& row = row_of(setting);
    const std::optional<Field> value = settings.written(setting);
    if (value && row.is_toggle()) add_switch(comment, row.name, value->boolean());
    if (value && !row.is_toggle())
        comment.push_back(fmt::format("--{} {}", row.name, shell_word(text_for_engine(settings, setting))));
}

void LineDraft::write_setting(SettingId setting) {
    const SettingRow& row = row_of(setting);
    const FlagRule* rule = FlagTable::of(engine).rule_for(row.name);
    if (!settings.has(setting)) return;
    const bool is_off = row.is_toggle() && !settings.written(setting)->boolean();
    const std::string text = text_for_engine(settings, setting);
    const bool is_list = rule != nullptr && rule->arity == FlagRule::Arity::many;
    for (std::string name : rule != nullptr ? rule->spellings : std::vector<std::string>()) {
        if (engine == "trtllm") name = with_replaced(name, "-", "_");
        const std::string flag = (is_off ? "--no-" : "--") + name;
        if (name.find('.') != std::string::npos ||
            !release_takes(flag, row.is_toggle() || is_list ? std::nullopt : std::optional(text)))
            continue;
        words.push_back(row.is_toggle() ? flag
                                        : fmt::format("{} {}", flag,
                                                      is_list ? with_replaced(text, ",", " ") : shell_word(text)));
        return;
    }
    comment_on(setting);
}

void LineDraft::note_outside_pods(const std::string& note) {
    add_if(notes, note, !is_in_pod);
}

bool LineDraft::user_gave(const std::string& flag_key) const {
    return std::ranges::count(settings.launch().other_flags, flag_key, &OtherFlag::key) > 0;
}

int LineDraft::nodes_spanned(int ranks) const {
    return ServerNodes(setup, ranks).nodes;
}

std::string LineDraft::draft_checkpoint() {
    if (setup.speculation && !setup.speculation->checkpoint.empty()) return undashed(setup.speculation->checkpoint);
    notes.emplace_back("Put the id or folder of the model's EAGLE-3 head in place of EAGLE3_HEAD.");
    return "EAGLE3_HEAD";
}

void LineDraft::use_separate_servers() {
    if (layout.dp == 1) return;
    comment.push_back(fmt::format("--dp {}", layout.dp));
    notes.push_back(fmt::format("Start {} such servers, each on its own GPUs{}.", layout.dp,
                                pool ? " and ports" : ", behind a load balancer"));
}

void LineDraft::comment_on_exchange() {
    add_if(comment, "--expert-exchange " + name_in(expert_exchange_names, settings[setting::expert_exchange]),
           settings[setting::expert_exchange] != ExpertExchange::all_gather);
}

void LineDraft::comment_on_routing() {
    if (settings[setting::routing] == Routing::round_robin) return;
    comment.push_back("--routing " + name_in(routing_names, settings[setting::routing]));
    add_if(notes, "It needs a router that sends each request to the replica that has most of its prefix.",
           settings[setting::routing] == Routing::cache_aware && layout.dp > 1);
    add_if(notes, "Whatever shares out the requests must choose the replica that has fewest.",
           settings[setting::routing] == Routing::least_loaded && layout.dp > 1);
}

void add_switch(std::vector<std::string>& words, std::string_view flag, std::optional<bool> is_on) {
    if (is_on) words.push_back(fmt::format("--{}{}", *is_on ? "" : "no-", flag));
}

void add_if(std::vector<std::string>& words, std::string_view text, bool holds) {
    if (holds) words.emplace_back(text);
}

std::string model_word(const std::string& name) {
    return shell_word(undashed(name));
}

}  // namespace rankcast
