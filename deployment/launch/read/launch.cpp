#include "deployment/launch/read/launch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "deployment/engines/engine_release.hpp"
#include "deployment/launch/read/allotment.hpp"
#include "deployment/launch/read/command_form.hpp"
#include "deployment/launch/read/drafts.hpp"
#include "deployment/launch/read/engine_options.hpp"
#include "deployment/launch/read/expert_layout.hpp"
#include "deployment/launch/read/flag_conflicts.hpp"
#include "deployment/launch/read/given_gpus.hpp"
#include "deployment/launch/read/modalities.hpp"
#include "deployment/launch/read/other_flags.hpp"
#include "deployment/launch/read/parser_check.hpp"
#include "deployment/launch/read/pasted_file.hpp"
#include "deployment/launch/read/server_choice.hpp"
#include "deployment/launch/read/server_options.hpp"
#include "deployment/launch/read/server_search.hpp"
#include "deployment/launch/read/sizes.hpp"
#include "deployment/launch/read/translation_state.hpp"

namespace rankcast {
namespace {

/// Turns a server's command into rankcast's settings.
class Translation : TranslationState {
public:
    Translation(ServerCommand server, const Field& source, const LaunchSurroundings& surroundings)
        : TranslationState{server.engine},
          server_(std::move(server)),
          source_(source),
          surroundings_(surroundings),
          table_(FlagTable::of(server_.engine)) {}

    LaunchDescription describe(const std::vector<EngineOption>& given) {
        set("engine", server_.engine, server_.place);
        environment_ = server_.scope.environment;
        if (server_.scope.open_files) set("open-files", *server_.scope.open_files);
        if (server_.scope.container) translate_container(*server_.scope.container);
        translate_release();
        translate_gpus(*this, server_, environment_);
        if (server_.has_router) set("routing", "cache-aware", server_.place);
        const std::vector<EngineOption> own_flags = options_in_words(server_.own_flags, FlagTable::of_comment());
        version_ = version_with(own_flags);
        apply(take_variables_as_options());
        const std::vector<EngineOption> options = with_config_file(with_nested_values(given, table_));
        refuse_swallowed_model(options);
        hold_against_parser(given, options);
        append(description.objections, command_objections(server_, given, version_));
        apply(with_joined_overrides(options, table_));
        locate_models();
        translate_sizes(*this, table_);
        translate_expert_layout(*this, [&] { return has_experts(own_flags); });
        translate_drafts(*this);
        translate_adapters();
        translate_extent();
        translate_role();
        keep_other_flags();
        description.refused_modalities = refused_modalities(options);
        description.flags = split_by_knowledge(given_);
        append(description.objections, flag_conflicts(engine, version_, description.flags));
        translate_site(*this, server_.scope.site, server_.place);
        apply(own_flags);
        return finished();
    }

private:
    std::string version_with(const std::vector<EngineOption>& own_flags) const {
        std::string named = values.contains("engine-version") ? values.at("engine-version").text : "";
        for (const EngineOption& option : own_flags) {
            if (option.match.key == "engine-version" && option.value.unknown.empty()) {
                release_numbers(option.value.known(""));
                named = option.value.text;
            }
        }
        return surroundings_.version_of ? surroundings_.version_of(engine, named) : named;
    }

    /// A flag that takes several values also takes a model that comes after them.
    void refuse_swallowed_model(const std::vector<EngineOption>& options) const {
        const auto is_model = [&](const EngineOption& option) {
            return option.match.key == table_.find("model").key;
        };
        if (std::ranges::any_of(options, is_model)) return;
        for (const EngineOption& option : options) {
            if (option.words.size() < 2 || option.origin != EngineOption::Origin::command) continue;
            throw InputError(
                option.words.back().place,
                fmt::format("{} takes every word up to the next flag, so the line names no model", option.flag),
                "put the model before the flags");
        }
    }

    /// A value in JSON is checked as it was written, and then each of its keys.
    void hold_against_parser(const std::vector<EngineOption>& given, const std::vector<EngineOption>& options) {
        const ParserCheck parser(engine, version_);
        const bool has_plugin = std::ranges::any_of(
            options, [](const EngineOption& option) { return option.match.key.ends_with("parser-plugin"); });
        for (const std::vector<EngineOption>* list : {&given, &options}) {
            for (const EngineOption& option : *list) {
                if ((server_.has_router && option.flag.starts_with("--router-")) || is_objected_to(option))
                    continue;
                const std::optional<Finding> objection = parser.objection_to(option);
                if (!objection || (has_plugin && objection->id == "name-needs-plugin")) continue;
                const bool is_lacking =
                    objection->severity == Severity::error && objection->id != "refused-launch-value";
                objected_flags_.insert(option.flag);
                if (is_lacking) description.refused_flags.push_back(option.flag);
                description.objections.push_back({*objection, is_lacking});
            }
        }
    }

    /// Also for a key within a flag that was.
    bool is_objected_to(const EngineOption& option) const {
        return objected_flags_.contains(option.flag) ||
               objected_flags_.contains(option.flag.substr(0, option.flag.find('.')));
    }

    void translate_container(const Container& container) {
        set("container", "true", server_.place);
        if (container.image_engine == server_.engine && !container.image_version.empty())
            set("engine-version", container.image_version, server_.place + ": the image's tag");
        if (container.shm_size) {
            set("shm-size", *container.shm_size);
        } else if (container.has_default_shm) {
            set("shm-size", "64m", server_.place);
        }
        for (const std::string& flag : container.ignored) ignore(flag);
        for (const std::string& flag : container.unread) warn("container", flag);
        if (!container.way_to_gpus.empty()) {
            description.warnings.push_back(
                {.id = "container-without-gpus",
                 .severity = Severity::warning,
                 .message = "The container is given no GPU, so the server starts only if its host gives GPUs to "
                            "every container",
                 .fix = "add " + container.way_to_gpus,
                 .implies = Verdict::unknown});
        }
    }

    /// What is installed takes the place of what the image has.
    void translate_release() {
        const auto release = server_.scope.releases.find(engine);
        if (release == server_.scope.releases.end()) return;
        take("engine-version");
        if (!release->second.unknown.empty()) {
            warn("release", "the release that is installed at " + release->second.place);
        } else if (!release->second.text.empty()) {
            set("engine-version", release->second);
        }
    }

    /// The line's own flags come after its config file's, and so override them. Dynamo lets TensorRT-LLM's file
    /// win.
    std::vector<EngineOption> with_config_file(const std::vector<EngineOption>& given) {
        std::vector<EngineOption> from_file;
        std::vector<EngineOption> options;
        std::vector<EngineOption> overrides;
        const bool is_file_stronger = server_.engine == "trtllm" && server_.is_dynamo_worker();
        for (const EngineOption& option : given) {
            const std::string step = option.match.rule == nullptr ? "" : option.match.rule->otherwise.name;
            if (step == "config") {
                const Field text = config_text(option.value);
                description.command.config_text = text.text;
                from_file = with_nested_values(options_in_yaml(text, table_), table_);
            } else if (step == "nested-setting") {
                const ShellWord setting{"--" + option.value.text, option.value.unknown, server_.place,
                                        option.value.variable};
                append(overrides, with_nested_values(options_in_words({setting}, table_), table_));
                for (EngineOption& key : overrides) key.origin = EngineOption::Origin::file;
            } else {
                (is_file_stronger && option.origin == EngineOption::Origin::file ? overrides : options)
                    .push_back(option);
            }
        }
        if (is_file_stronger) std::swap(from_file, options);
        if (server_.engine == "trtllm" && !is_file_stronger) note_disagreements(from_file, options);
        append(from_file, options);
        append(from_file, overrides);
        return from_file;
    }

    Field config_text(const ShellWord& written) const {
        const LaunchFiles files(source_, surroundings_);
        if (std::optional<Field> text = files.read(written.text, server_.scope, server_.scope.files)) return *text;
        written.known("").refuse(
            "there is no file " + in_quotes(as_written(files.path_on_disk(written.text, server_.scope))),
            "copy it there, or correct the path");
    }

    void note_disagreements(const std::vector<EngineOption>& from_file, const std::vector<EngineOption>& given) {
        for (const EngineOption& key : from_file) {
            for (const EngineOption& flag : given) {
                if (key.match.key == flag.match.key && key.value.text != flag.value.text &&
                    flag.match.rule != nullptr && flag.match.rule->otherwise.kind == FlagEffect::Kind::setting) {
                    warn("config-precedence", key.flag);
                }
            }
        }
    }

    void apply(const std::vector<EngineOption>& options) {
        std::map<std::string, const EngineOption*> last;
        for (const EngineOption& option : options) last[option.match.key] = &option;
        for (const EngineOption& option : options) {
            if (last.at(option.match.key) == &option) {
                apply(option);
            } else if (adds_a_value(option)) {
                applied_.emplace_back(option, FlagEffect());
            }
        }
    }

    /// Whether a flag that comes again may still count, as `--middleware` does.
    static bool adds_a_value(const EngineOption& option) {
        return option.origin == EngineOption::Origin::command && option.flag.find('.') == std::string::npos &&
               (option.match.rule == nullptr || !option.match.rule->is_read);
    }

    void apply(const EngineOption& option) {
        const FlagEffect effect = effect_of(option);
        applied_.emplace_back(option, effect);
        if (option.match.rule != nullptr) given_[option.match.key] = option.value;
        // A server answers to each of its names.
        for (std::size_t more = 1; option.match.key == "served-model-name" && more < option.words.size(); ++more)
            given_[option.match.key].text += " " + option.words[more].text;
        if (effect.kind != FlagEffect::Kind::setting && is_objected_to(option)) return;
        if (option.match.rule == nullptr) return add_once(unknown_flags_, option.flag);
        if (effect.kind == FlagEffect::Kind::ignored) ignore(option.flag);
        if (effect.kind == FlagEffect::Kind::not_modelled) warn(effect.name, option.flag);
        if (effect.kind != FlagEffect::Kind::setting) return;
        if (effect.name == "config" || effect.name == "nested-setting")
            option.value.known("").refuse("one file cannot include another", "move its keys here");
        set(effect.name,
            effect.value.empty() ? whole_value_of(option) : ShellWord{effect.value, "", option.value.place});
        flags[effect.name] = option.flag;
    }

    bool is_left_out(const std::string& flag) const {
        return std::ranges::count(description.ignored, flag) > 0 ||
               std::ranges::any_of(
                   left_out, [&](const auto& feature) { return std::ranges::count(feature.second, flag) > 0; });
    }

    void keep_other_flags() {
        kept_steps.insert({"quantization", "lora-adapters"});
        for (const auto& applied : applied_) {
            const EngineOption& option = applied.first;
            const FlagEffect& effect = applied.second;
            const bool is_read = effect.kind == FlagEffect::Kind::setting && !kept_steps.contains(effect.name);
            const bool is_of_pool =
                description.role != ServerRole::whole && option.match.key.starts_with("kv-transfer-config");
            const bool is_refused = std::ranges::any_of(description.refused_flags, [&](const std::string& flag) {
                return option.flag == flag || option.flag.starts_with(flag + ".");
            });
            if (is_refused || (is_read && !is_left_out(option.flag))) continue;
            if (is_read || is_of_pool || option.origin == EngineOption::Origin::launcher ||
                (option.match.rule != nullptr && option.match.rule->is_tied_to_layout)) {
                add_once(description.flags_of_layout, option.flag);
            } else {
                description.other_flags.push_back(other_flag_of(option, engine, server_.expanded_values));
            }
        }
    }

    /// SGLang takes the adapters that it is given as a request for LoRA.
    void translate_adapters() {
        const std::optional<ShellWord> adapters = take("lora-adapters");
        if (!adapters) return;
        values.try_emplace("enable-lora", ShellWord{"true", "", adapters->place});
        warn("lora", flags["lora-adapters"]);
    }

    void translate_extent() {
        if (const std::optional<ShellWord> dtype = take("quantization"))
            description.quantization = dtype->known("");
        if (const std::optional<ShellWord> nodes = take("server-nodes")) {
            if (nodes->unknown.empty()) description.nodes = nodes->known("");
            if (!nodes->unknown.empty()) set("nodes", *nodes);
        }
        std::int64_t ranks = 1;
        for (const std::string name : {"tp", "pp", "dp"}) {
            const std::int64_t size = values.contains(name) ? parse_integer(values.at(name).text).value_or(1) : 1;
            ranks *= std::clamp<std::int64_t>(size, 1, limits::gpus);
        }
        description.ranks = ranks;
    }

    void translate_role() {
        if (take("pool-member")) description.role = ServerRole::either;
        if (const std::optional<ShellWord> pool = take("pool"); pool && pool->unknown.empty()) {
            description.role = pool->text == "prefill" ? ServerRole::prefill : ServerRole::decode;
        } else if (pool) {
            description.role = ServerRole::either;
        }
        if (server_.scope.site.role != ServerRole::whole) description.role = server_.scope.site.role;
    }

    void locate_models() {
        for (const char* name : {"model", "speculative-model"}) {
            const auto model = values.find(name);
            if (model == values.end() || !server_.scope.container) continue;
            if (model->second.text.starts_with('/') || model->second.text.starts_with('.'))
                model->second = server_.scope.container->outside(model->second);
        }
    }

    /// The comment's model stands for the line's.
    bool has_experts(const std::vector<EngineOption>& own_flags) const {
        if (!surroundings_.has_experts) return false;
        ShellVariables named;
        if (values.contains("model")) named["model"] = values.at("model");
        for (const EngineOption& option : own_flags) {
            if (option.match.key == "model") named["model"] = option.value;
        }
        const std::map<std::string, Field> known = split_by_knowledge(named).known;
        const std::map<std::string, Field> others = split_by_knowledge(values).known;
        return surroundings_.has_experts(
            known.empty() ? std::nullopt : std::optional(known.at("model")),
            others.contains("revision") ? std::optional(others.at("revision")) : std::nullopt);
    }

    /// A variable that stands for a flag is read as one, and leaves the environment.
    std::vector<EngineOption> take_variables_as_options() {
        std::vector<EngineOption> options;
        for (const auto& [name, value] : environment_) {
            if (const FlagMatch match = table_.find_variable(name); match.rule != nullptr)
                options.push_back({name, match, value, EngineOption::Origin::variable, {value}});
        }
        for (const EngineOption& option : options)
            description.command.variables.insert(environment_.extract(option.flag));
        std::erase_if(options, [&](const EngineOption& option) { return warns_if_unread(option.flag); });
        return options;
    }

    bool warns_if_unread(const std::string& variable) {
        const auto release = table_.unread_from.find(variable);
        if (release == table_.unread_from.end() ||
            (!version_.empty() && release_numbers({version_}) < release_numbers({release->second})))
            return false;
        description.warnings.push_back({"removed-launch-flag", Severity::warning,
                                        fmt::format("From release {} on, {} ignores {}, and so does the prediction",
                                                    release->second, engine_title(engine), variable),
                                        "see its --help for the flag that took the variable's place"});
        return true;
    }

    LaunchValues split_by_knowledge(const ShellVariables& words) const {
        LaunchValues parted;
        const std::string folder = path_from(source_.folder, server_.scope.folder);
        for (const auto& [name, word] : words) {
            if (word.unknown.empty()) parted.known[name] = {word.text, word.place, folder};
            if (!word.unknown.empty()) parted.unknown[name] = {word.unknown, word.place};
        }
        return parted;
    }

    LaunchDescription finished() {
        description.engine = engine;
        description.command.arguments = server_.arguments;
        description.settings = split_by_knowledge(values);
        description.environment = split_by_knowledge(environment_);
        append(description.ignored, server_.ignored);
        append(description.assumptions, server_.assumptions);
        description.expanded_names = server_.expanded_names;
        for (const auto& [feature, names] : left_out) description.warnings.push_back(not_modelled(feature, names));
        if (!unknown_flags_.empty()) {
            description.warnings.push_back(
                {.id = "unknown-launch-flag",
                 .severity = Severity::warning,
                 .message = fmt::format("The prediction leaves out {}, which could change the verdict: rankcast "
                                        "does not know what {} in {}",
                                        fmt::join(unknown_flags_, ", "),
                                        unknown_flags_.size() == 1 ? "it does" : "they do", engine_title(engine)),
                 .fix =
                     "if it changes neither memory nor the layout, leave it out of the line that you give rankcast",
                 .implies = Verdict::unknown});
        }
        return std::move(description);
    }

    ServerCommand server_;
    const Field& source_;
    const LaunchSurroundings& surroundings_;
    const FlagTable& table_;
    std::string version_;  ///< empty for the newest
    ShellVariables environment_;
    ShellVariables given_;
    std::set<std::string> objected_flags_;
    std::vector<std::string> unknown_flags_;
    std::vector<std::pair<EngineOption, FlagEffect>> applied_;
};

}  // namespace

LaunchDescription describe_launch(const Field& given, const LaunchSurroundings& surroundings,
                                  const ServerChoice& choice) {
    const Field text = without_pasted_lines(given);
    if (std::vector<ServerCommand> servers = find_servers(text, surroundings); !servers.empty()) {
        const auto [server, has_prefill_beside] = choose_server(std::move(servers), text, choice);
        if (is_proxy(server)) {
            throw InputError(server.place, "this starts only the proxy of a disaggregated deployment",
                             "give its servers' lines, with --prefill-launch and --launch");
        }
        // The caller reads each pool beside its own settings.
        if (has_prefill_beside) return {.has_prefill_beside = true};
        return Translation(server, text, surroundings).describe(options_of(server));
    }
    const std::vector<EngineOption> options = options_in_yaml(text, FlagTable::of("vllm"));
    if (std::none_of(options.begin(), options.end(),
                     [](const auto& option) { return option.match.rule != nullptr; })) {
        text.refuse("no key in this YAML is a flag of `vllm serve`",
                    "give vLLM's config file, a compose file or Kubernetes manifests, or copy the server's command "
                    "out of this one");
    }
    LaunchDescription description = Translation({"vllm", text.place}, text, surroundings).describe(options);
    description.command.config_text = text.text;
    return description;
}

}  // namespace rankcast
