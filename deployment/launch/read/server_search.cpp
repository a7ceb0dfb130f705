#include "deployment/launch/read/server_search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "deployment/launch/formats/formats.hpp"
#include "deployment/launch/formats/slurm.hpp"
#include "deployment/launch/read/packages.hpp"
#include "deployment/launch/shell/shell.hpp"

namespace rankcast {
namespace {

using Words = ServerSearch::Words;

struct EntryPoint {
    std::string engine;
    std::vector<std::string> words;
    bool has_router = false;
};

const EntryPoint* entry_point_at(Words words) {
    static const std::vector<EntryPoint> entry_points{{"vllm", {"vllm", "serve"}},
                                                      {"vllm", {"-m", "vllm.entrypoints.openai.api_server"}},
                                                      {"vllm", {"-m", "vllm.entrypoints.api_server"}},
                                                      {"vllm", {"-m", "vllm.entrypoints.cli.main", "serve"}},
                                                      {"vllm", {"-m", "dynamo.vllm"}},
                                                      {"sglang", {"sglang", "serve"}},
                                                      {"sglang", {"-m", "sglang.launch_server"}},
                                                      {"sglang", {"-m", "sglang_router.launch_server"}, true},
                                                      {"sglang", {"-m", "dynamo.sglang"}},
                                                      {"trtllm", {"trtllm-serve", "serve"}},
                                                      {"trtllm", {"trtllm-serve"}},
                                                      {"trtllm", {"-m", "dynamo.trtllm"}}};
    // `uvx vllm@0.10.1 serve`
    const std::string pinned = program_name(words.front());
    const std::string program = pinned.substr(0, pinned.find('@'));
    for (const EntryPoint& entry : entry_points) {
        if (words.size() >= entry.words.size() && program == entry.words.front() &&
            std::equal(entry.words.begin() + 1, entry.words.end(), words.begin() + 1,
                       [](const std::string& expected, const ShellWord& word) { return expected == word.text; })) {
            return &entry;
        }
    }
    return nullptr;
}

/// A program that runs the command among its later words.
bool is_wrapper(const ShellWord& word) {
    static const std::vector<std::string> wrappers = split(
        "chrt command conda dumb-init env exec gosu ionice mamba micromamba mpiexec mpirun nice nohup nsys numactl "
        "pixi poetry ray runuser salloc sbatch screen setsid srun stdbuf sudo taskset time timeout tini torchrun "
        "trtllm-llmapi-launch uv uvx",
        ' ');
    const std::string name = program_name(word);
    return std::ranges::count(wrappers, name) > 0 || name.starts_with("python") || !word.unknown.empty();
}

/// A program that is given a server's command only to look for it or to print it.
bool only_mentions(const ShellWord& word, const std::string& wrapper) {
    static const std::vector<std::string> programs = split("echo grep killall pgrep pkill which", ' ');
    return std::ranges::count(programs, word.text) > 0 || (wrapper == "command" && word.text == "-v");
}

/// One for `follow_tool`.
bool is_tool(const ShellWord& word, const std::string& wrapper = "") {
    static const std::vector<std::string> tools = split("kubectl oc pip pip3 pipx tmux", ' ');
    return std::ranges::count(tools, program_name(word)) > 0 ||
           (wrapper == "uv" && (word.text == "add" || word.text == "install"));
}

int container_number(const ShellScope& scope) {
    return scope.container ? scope.container->number : 0;
}

bool is_shell(const ShellWord& word) {
    const std::string name = program_name(word);
    return name == "bash" || name == "sh" || name == "zsh" || name == "dash";
}

bool is_script_file(const ShellWord& word) {
    return std::ranges::any_of(std::array{".sh", ".bash", ".sbatch", ".slurm"},
                               [&](const char* ending) { return word.text.ends_with(ending); });
}

bool asks_for_help(Words arguments) {
    return std::ranges::any_of(
        arguments, [](const ShellWord& word) { return word.text == "-h" || word.text.starts_with("--help"); });
}

/// `sudo` and `env` decide which variables the command gets.
void follow_wrapper(const std::string& wrapper, Words words, ShellScope& scope) {
    if (wrapper == "srun" || wrapper == "salloc" || wrapper == "sbatch") read_slurm_flags(wrapper, words, scope);
    if (wrapper != "sudo" && wrapper != "env") return;
    bool keeps_variables = wrapper == "env";
    for (; !words.empty() && words.front().text.starts_with('-'); words = words.subspan(1)) {
        const std::string& flag = words.front().text;
        if (flag == "-E" || flag.starts_with("--preserve-env")) keeps_variables = true;
        if (flag == "-i") keeps_variables = false;
        if (flag != "-u" || words.size() == 1) continue;
        words = words.subspan(1);
        if (wrapper == "env") scope.environment.erase(words.front().text);
    }
    if (!keeps_variables) scope.environment.clear();
}

std::vector<std::string> texts_of(Words words) {
    std::vector<std::string> texts;
    for (const ShellWord& word : words) texts.push_back(word.text);
    return texts;
}

ShellState starting_state(const ShellScope& scope, const std::vector<std::string>& arguments,
                          bool knows_arguments) {
    ShellState state{
        .functions = scope.functions, .files = scope.files, .input = scope.input, .forks = scope.forks};
    const auto set = [&](const std::string& name, ShellValue value) {
        value.is_exported = scope.environment.contains(name);
        state.variables[name] = std::make_shared<const ShellValue>(std::move(value));
    };
    for (const ShellVariables* variables : {&scope.provided, &scope.environment}) {
        for (const auto& [name, value] : *variables) set(name, ShellValue::scalar(value.text));
    }
    if (!arguments.empty()) {
        set("0", ShellValue::scalar(arguments.front()));
        set("BASH_SOURCE", ShellValue::array({arguments.front()}));
    }
    if (knows_arguments)
        set(ShellState::arguments,
            ShellValue::array({arguments.begin() + (arguments.empty() ? 0 : 1), arguments.end()}));
    return state;
}

std::size_t bytes_in(const ShellScope& scope) {
    constexpr std::size_t entry_bytes = 128;
    std::size_t bytes = scope.input ? scope.input->size() : 0;
    for (const auto& [name, value] : scope.environment) bytes += entry_bytes + value.text.size();
    return bytes + entry_bytes * (scope.files.size() + scope.functions.size() + scope.forks.size() +
                                  (scope.container ? scope.container->mounts.size() : 0));
}

}  // namespace

ServerSearch::ServerSearch(const Field& text, const LaunchSurroundings& surroundings) : files(text, surroundings) {
    log.supplied = surroundings.supplied;
}

void ServerSearch::follow_script(const Field& script, bool numbers_lines, ShellScope scope,
                                 const std::vector<std::string>& arguments, bool knows_arguments) {
    read_batch_lines(script, numbers_lines, scope);
    for (const auto& [name, value] : log.supplied) {
        scope.provided.erase(name);
        if (scope.container && scope.environment.contains(name)) scope.environment[name] = {value, "", "--env"};
    }
    const auto from_here = [](const std::string& path, const ShellState& state) {
        return path_from(state.text_of(ShellState::folder), path);
    };
    const ShellHost host{[&](Words words, const ShellState& state) { take_program(words, state, scope); },
                         [&](const std::string& path, const ShellState& state) {
                             return files.whole_path(from_here(path, state), scope);
                         },
                         [&](const std::string& path, const ShellState& state) {
                             return files.read(from_here(path, state), scope, state.files);
                         }};
    Shell(starting_state(scope, arguments, knows_arguments), host, log).follow(script, numbers_lines);
}

void ServerSearch::take_program(Words words, const ShellState& state, const ShellScope& outer) {
    const ShellWord& first = words.front();
    if (first.text.starts_with('-')) {
        throw InputError(
            first.place, fmt::format("a command starts with the flag {}", in_quotes(flag_name(first.text))),
            "end the line before it with a backslash, and nothing after that; a command must start with "
            "its program, such as `vllm serve`");
    }
    if (entry_point_at(words) == nullptr && !is_wrapper(first) && !is_shell(first) && !is_script_file(first) &&
        !is_container_program(first) && !is_tool(first) && first.text != "ssh") {
        ++other_commands_;
        return;
    }
    ShellScope scope = outer;
    scope.environment.clear();
    for (const auto& [name, value] : state.variables) {
        if (!value->is_exported || value->items.empty() || value->is_array) continue;
        const bool is_supplied = has_gap(value->text()) && log.supplied.contains(name);
        scope.environment[name] = word_of(is_supplied ? log.supplied.at(name) : value->text(), first.place);
    }
    if (state.variables.contains("PWD")) scope.provided["PWD"] = word_of(state.text_of("PWD"), first.place);
    if (const std::string folder = state.text_of(ShellState::folder); !folder.empty() && !has_gap(folder)) {
        std::string& moved = scope.container ? scope.container->folder : scope.folder;
        moved = path_from(moved, folder);
    }
    if (state.variables.contains(ShellState::open_files))
        scope.open_files = word_of(state.text_of(ShellState::open_files), first.place);
    scope.files = state.files;
    scope.functions = state.functions;
    scope.input = state.input;
    scope.forks = state.forks;
    log.spend(bytes_in(scope), first.place);
    if (follow_program(words, std::move(scope))) return;
    ++other_commands_;
    const auto is_long_flag = [](const ShellWord& word) { return word.text.starts_with("--"); };
    if (!first.unknown.empty() && !unknown_program && std::ranges::any_of(words, is_long_flag))
        unknown_program = first;
}

/// `bash -c SCRIPT`, `bash FILE`, or `bash` with its script as input.
bool ServerSearch::follow_shell(Words words, ShellScope& scope) {
    const std::string place = words.front().place;
    bool has_text = false;
    for (words = words.subspan(1); !words.empty() && words.front().text.starts_with('-');) {
        const std::string& option = words.front().text;
        const bool is_short = !option.starts_with("--");
        has_text |= is_short && option.find('c') != std::string::npos;
        words = words.subspan(is_short && option.ends_with('o') && words.size() > 1 ? 2 : 1);
    }
    if (!words.empty() && !has_text) return follow_file(words, scope);
    if (words.empty() && !scope.input) return false;
    const Field script =
        words.empty() ? Field{*scope.input, place} : Field{words.front().text, words.front().place};
    if (words.empty()) scope.input.reset();
    follow_script(script, false, std::move(scope), texts_of(words.subspan(words.empty() ? 0 : 1)), true);
    return true;
}

bool ServerSearch::follow_file(Words words, ShellScope& scope) {
    const std::optional<Field> script = files.read(words.front().text, scope, scope.files);
    if (script) follow_script(*script, true, std::move(scope), texts_of(words), true);
    return script.has_value();
}

bool ServerSearch::follow_tool(Words words, const ShellScope& scope) {
    const std::string program = program_name(words.front());
    if (program == "tmux") return follow_tmux(words.subspan(1), scope, *this);
    if (program == "kubectl" || program == "oc") return follow_kubectl(words.subspan(1), scope, *this);
    const ShellVariables releases = installed_releases(words);
    take_installed(releases, scope);
    return !releases.empty();
}

void ServerSearch::take_installed(const ShellVariables& releases, const ShellScope& scope) {
    for (const auto& [engine, release] : releases) {
        ShellWord& installed = installed_[container_number(scope)].try_emplace(engine, release).first->second;
        // On a condition that is not known, either release may be the one.
        const bool is_in_doubt = !scope.forks.empty() && installed.text != release.text;
        installed = is_in_doubt ? word_of(gap(""), release.place) : release;
    }
}

bool ServerSearch::follow_program(Words words, ShellScope scope) {
    if (words.empty()) return false;
    if (depth_ > limits::launch_depth)
        refuse_past_limit(words.front().place, "the nesting of shells and containers", limits::launch_depth,
                          "levels");
    ++depth_;
    bool is_followed = false;
    std::string wrapper;
    for (; !words.empty() && !is_followed; words = words.subspan(1)) {
        const ShellWord& word = words.front();
        log.step(word.place);
        const bool is_pin = wrapper.starts_with("uv") && take_requirement(word, false, scope.releases);
        if (const EntryPoint* entry = entry_point_at(words)) {
            const Words arguments = words.subspan(entry->words.size());
            if (asks_for_help(arguments)) break;
            take_server({entry->engine,
                         word.place,
                         {arguments.begin(), arguments.end()},
                         scope,
                         entry->has_router,
                         fmt::format("{}", fmt::join(entry->words, " "))});
            is_followed = true;
        } else if (is_pin) {
            continue;
        } else if (is_tool(word, wrapper)) {
            is_followed = follow_tool(words, scope);
            break;
        } else if (wrapper == "screen" && word.text == "stuff") {
            unread = {word.place, "rankcast does not follow what is typed into screen",
                      "give the command itself, or start it as in `screen -dm vllm serve ...`"};
            break;
        } else if (is_shell(word) || (is_script_file(word) && !wrapper.starts_with("python"))) {
            is_followed = is_shell(word) ? follow_shell(words, scope) : follow_file(words, scope);
            break;
        } else if (word.text == "ssh" && words.size() > 2 && words.back().text.find(' ') != std::string::npos) {
            follow_script({words.back().text, word.place}, false, {.forks = scope.forks, .site = scope.site}, {},
                          true);
            is_followed = true;
        } else if (is_container_program(word)) {
            const auto read = [&](const std::string& path) { return files.read(path, scope, scope.files); };
            std::optional<Container> container = read_container(words, {scope.environment, log.supplied, read});
            is_followed = container && follow_container(std::move(*container), scope);
            break;
        } else if (const std::string name = word.assigned_name(); !name.empty() && !wrapper.empty()) {
            log.assigned_names.insert(name);
            scope.environment[name] = word_of(blamed_on(word.text.substr(name.size() + 1), name), word.place);
        } else if (is_wrapper(word) || word.text == "ssh") {
            wrapper = program_name(word);
            follow_wrapper(wrapper, words.subspan(1), scope);
        } else if (wrapper.empty() || only_mentions(word, wrapper)) {
            break;
        }
    }
    --depth_;
    return is_followed;
}

bool ServerSearch::follow_container(Container container, ShellScope scope) {
    if (const auto started = named_containers_.find(container.name);
        container.is_running && started != named_containers_.end()) {
        container = joined_container(started->second, std::move(container));
    } else {
        container.number = ++containers_;
        if (!container.name.empty() && !container.is_running) named_containers_[container.name] = container;
    }
    const std::vector<ShellWord> command = std::exchange(container.command, {});
    if (!command.empty() && command.front().text.starts_with('-') && !bare_image)
        bare_image = command.front().place;
    scope.environment = std::exchange(container.environment, {});
    if (!container.shares_host) {
        scope.provided.erase("HOME");
        scope.provided.erase("PWD");
        scope.open_files = container.open_files;
    }
    scope.container = std::move(container);
    return follow_program(command, std::move(scope));
}

std::optional<Field> ServerSearch::read_file(const std::string& path, const ShellScope& scope) {
    std::optional<Field> file = files.read(path, scope, scope.files);
    log.spend(file ? file->text.size() : 0, file ? file->place : "");
    if (!file) log.absent_files.insert(in_quotes(as_written(path)));
    return file;
}

void ServerSearch::take_server(ServerCommand server) {
    // A loop that starts it again when it ends.
    const auto is_same = [&](const ServerCommand& other) {
        const auto same_text = [](const ShellWord& one, const ShellWord& two) { return one.text == two.text; };
        const auto same_value = [&](const auto& one, const auto& two) {
            return one.first == two.first && same_text(one.second, two.second);
        };
        const auto gpus = [](const ShellScope& scope) {
            return scope.container ? scope.container->gpus : std::nullopt;
        };
        return other.place == server.place && other.scope.site.name == server.scope.site.name &&
               other.scope.site.named_nodes == server.scope.site.named_nodes &&
               gpus(other.scope) == gpus(server.scope) &&
               std::ranges::equal(other.arguments, server.arguments, same_text) &&
               std::ranges::equal(other.scope.environment, server.scope.environment, same_value);
    };
    if (std::ranges::any_of(servers_, is_same)) return;
    if (servers_.size() == limits::launch_servers)
        refuse_past_limit(server.place, "the text", limits::launch_servers, "servers");
    const ShellVariables& installed = installed_[container_number(server.scope)];
    server.scope.releases.insert(installed.begin(), installed.end());
    server.scope.functions.clear();  // their bodies go with their shell
    servers_.push_back(std::move(server));
    comments_read_.push_back(log.comments.size());
}

std::vector<std::string> ServerSearch::assumptions() const {
    std::vector<std::string> sentences;
    std::vector<std::string> names;
    for (const std::string& name : log.defaulted_names) {
        if (is_variable_name(name)) names.push_back("$" + name);
    }
    if (names.size() < log.defaulted_names.size())
        sentences.emplace_back("The script is read as if it had no arguments.");
    if (!names.empty()) {
        sentences.push_back(fmt::format("{} {} not set, so the default in the launch line applies.",
                                        fmt::join(names, ", "), names.size() == 1 ? "is" : "are"));
    }
    for (const std::size_t passed : log.exits_to_pass) {
        if (passed >= log.exits.size()) continue;
        sentences.push_back(
            fmt::format("With those defaults the script would exit at {}. rankcast reads on.", log.exits[passed]));
    }
    for (const std::string& name : log.shadowed_names)
        sentences.push_back(
            fmt::format("The script sets {} itself, and uses its own value rather than that of --env.", name));
    for (const std::string& file : log.absent_files)
        sentences.push_back(fmt::format("rankcast could not read {}, and assumes that it changes nothing.", file));
    return sentences;
}

std::vector<ServerCommand> ServerSearch::finish() {
    const auto flags_in = [](const auto& comment) {
        std::vector<ShellWord> flags;
        ShellLog own;
        const ShellHost host{[&](Words words, const ShellState&) { flags.assign(words.begin() + 1, words.end()); },
                             [](const std::string& path, const ShellState&) { return path; },
                             [](const std::string&, const ShellState&) { return std::optional<Field>(); }};
        Shell({}, host, own).follow({"rankcast " + comment.text, comment.place}, false);
        return flags;
    };
    for (std::size_t index = 0; index < servers_.size(); ++index) {
        ServerCommand& server = servers_[index];
        // Each pod's script has a comment of its own. A script's last one is for all of its servers.
        const std::size_t read = comments_read_[index] > 0 ? comments_read_[index] : log.comments.size();
        if (read > 0) server.own_flags = flags_in(log.comments[read - 1]);
        for (const std::string& name : log.assigned_names) {
            const bool reaches_one = std::ranges::any_of(
                servers_, [&](const ServerCommand& any) { return any.scope.environment.contains(name); });
            if (!reaches_one && !log.expanded_names.contains(name) && name != "IFS")
                server.ignored.push_back(name + " (it does not reach the server)");
        }
        if (other_commands_ > 0) server.ignored.push_back(counted(other_commands_, "other command"));
        server.assumptions = assumptions();
        server.expanded_values = log.expanded_values;
        for (const std::string& name : log.expanded_names) {
            if (log.supplied.contains(name)) server.expanded_names.insert(name);
        }
    }
    return std::move(servers_);
}

}  // namespace rankcast
