#include "check/programs/launcher.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <system_error>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/finding.hpp"
#include "base/own_files.hpp"
#include "base/text.hpp"

namespace rankcast {
namespace {

/// The program brings its own copy of the package, so that the two agree and any Python will do.
std::string package_folder() {
    const std::filesystem::path launcher = own_file("python/rankcast/_launcher", "share/rankcast");
    if (path_exists(launcher)) return launcher.parent_path().parent_path();
    throw InputError("--program", "this copy of rankcast lacks its folder share/rankcast/python",
                     "install rankcast whole, as docs/install.md describes");
}

std::string interpreter_of(const Field& python) {
    const std::filesystem::path in_environment = std::filesystem::path(python.path()) / "bin/python";
    if (path_exists(in_environment)) return in_environment;
    return python.text.find('/') == std::string::npos ? python.text : python.path();
}

std::vector<std::string> environment_with(std::map<std::string, std::string> variables) {
    for (char* const* entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        if (const std::size_t sign = text.find('='); sign != std::string_view::npos)
            variables.emplace(text.substr(0, sign), text.substr(sign + 1));
    }
    std::vector<std::string> assignments;
    assignments.reserve(variables.size());
    for (const auto& [name, value] : variables) assignments.push_back(fmt::format("{}={}", name, value));
    return assignments;
}

std::vector<char*> null_ended(std::vector<std::string>& words) {
    std::vector<char*> pointers(words.size() + 1);
    std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
    return pointers;
}

}  // namespace

ScriptLauncher::ScriptLauncher(const Field& python, const std::map<std::string, std::string>& variables) {
    const std::string folder = package_folder();
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        throw std::system_error(errno, std::generic_category(), "socketpair");
    socket_ = ends[0];
    std::vector<std::string> words{
        interpreter_of(python), "-c",
        "import sys; sys.path[0] = sys.argv[1]; import rankcast._launcher.main as m; m.main()", folder};
    std::vector<std::string> assignments = environment_with(variables);
    const std::vector<char*> pointers = null_ended(words);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    // Standard output is for the result alone.
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    const int error = posix_spawnp(&process_, pointers.front(), &actions, nullptr, pointers.data(),
                                   null_ended(assignments).data());
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error == 0) return;
    close(socket_);
    python.refuse(fmt::format("{} cannot be run: {}", in_quotes(python.text), std::strerror(error)),
                  "install Python 3.10 or later and PyTorch, or name a Python that has it with --python");
}

ScriptLauncher::~ScriptLauncher() {
    close(socket_);
    waitpid(process_, nullptr, 0);
}

std::optional<std::string> ScriptLauncher::answer_to(const std::string& request) const {
    std::string line = request + '\n';
    while (!line.empty()) {
        const ssize_t bytes = send(socket_, line.data(), line.size(), MSG_NOSIGNAL);
        if (bytes <= 0) return std::nullopt;
        line.erase(0, bytes);
    }
    for (std::array<char, 1 << 16> chunk{}; !line.ends_with('\n');) {
        const ssize_t bytes = read(socket_, chunk.data(), chunk.size());
        if (bytes <= 0) return std::nullopt;
        line.append(chunk.data(), bytes);
    }
    return line;
}

}  // namespace rankcast
