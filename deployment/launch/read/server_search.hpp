#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "deployment/launch/read/server_command.hpp"

namespace rankcast {

/// Follows scripts, wrappers and containers to the servers that they start.
class ServerSearch {
public:
    using Words = std::span<const ShellWord>;

    struct Unread {
        std::string place;
        std::string problem;
        std::string fix;
    };

    ServerSearch(const Field& text, const LaunchSurroundings& surroundings);

    /// `arguments` start with `$0`. Unless it `knows_arguments`, there may be others.
    void follow_script(const Field& script, bool numbers_lines, ShellScope scope,
                       const std::vector<std::string>& arguments, bool knows_arguments = false);
    /// Whether the command led to a server or to a script.
    bool follow_program(Words words, ShellScope scope);
    bool follow_container(Container container, ShellScope scope);
    /// Notes a file that cannot be had.
    std::optional<Field> read_file(const std::string& path, const ShellScope& scope);

    std::size_t server_count() const { return servers_.size(); }
    /// With what the whole text says of each.
    std::vector<ServerCommand> finish();

    ShellLog log;
    const LaunchFiles files;
    std::optional<ShellWord> unknown_program;     ///< the first that is given flags
    std::optional<std::string> bare_image;        ///< where flags go to an entrypoint that is not known
    std::optional<Unread> unread;                 ///< what may start a server, and is not followed
    std::map<std::string, Field> typed_in_panes;  ///< of tmux

private:
    bool follow_tool(Words words, const ShellScope& scope);
    void take_installed(const ShellVariables& releases, const ShellScope& scope);
    void take_program(Words words, const ShellState& state, const ShellScope& outer);
    bool follow_shell(Words words, ShellScope& scope);
    bool follow_file(Words words, ShellScope& scope);
    void take_server(ServerCommand server);
    std::vector<std::string> assumptions() const;

    std::vector<ServerCommand> servers_;
    std::vector<std::size_t> comments_read_;  ///< by server: of `log.comments`, when it was found
    std::map<std::string, Container> named_containers_;
    std::map<int, ShellVariables> installed_;  ///< engines' releases, by the container's number; the host is 0
    int containers_ = 0;
    int depth_ = 0;
    int other_commands_ = 0;
};

/// The servers in a shell command or script, a systemd unit, Kubernetes manifests or a compose file. None for any
/// other YAML.
std::vector<ServerCommand> find_servers(const Field& text, const LaunchSurroundings& surroundings);

}  // namespace rankcast
