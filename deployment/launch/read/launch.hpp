#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/field.hpp"
#include "base/finding.hpp"
#include "deployment/launch/json_text.hpp"
#include "deployment/launch/shell/word.hpp"

namespace rankcast {

/// All that a launch line may learn of the machine on which it is read.
struct LaunchSurroundings {
    std::map<std::string, std::string> variables;  ///< that the text may use without setting them, such as HOME
    /// The text of a file that the line names, or nothing if there is no such file.
    std::function<std::optional<std::string>(const std::string& path)> read_file;
    /// Whether the model to be served is a mixture, given the one that the line names. Unset, none is.
    std::function<bool(const std::optional<Field>& model, const std::optional<Field>& revision)> has_experts;
    /// The engine's version, given the one that the line names; each is empty for the newest. Unset, it is the
    /// line's.
    std::function<std::string(const std::string& engine, const std::string& named)> version_of;
    std::map<std::string, std::string> supplied;  ///< by --env, for whatever the text leaves unknown
    std::string script_name;                      ///< the whole path of the file that holds the text, if one does
};

/// Values by name. For one that only running the line would give, the text is what stands there: `$TP`, `$(...)`.
struct LaunchValues {
    std::map<std::string, Field> known;
    std::map<std::string, Field> unknown;
};

/// `either` is in one of two pools, and its line does not say which.
enum class ServerRole { whole, prefill, decode, either };

/// Which of a text's servers is wanted.
struct ServerChoice {
    std::optional<Field> name;            ///< or its number
    ServerRole role = ServerRole::whole;  ///< of the pool that it is to be
    bool takes_pools = false;             ///< the command could use a prefill server beside it
};

/// The nodes and GPUs that Kubernetes or Slurm gives to a server.
struct Allotment {
    std::string holder;  ///< as a sentence starts: `The pod`
    std::optional<int> gpus_per_node;
    std::optional<int> visible_gpus;  ///< of a pod's, if its variables hide some
    std::int64_t gpus_beside = 0;     ///< that the other pool's pods hold
    bool is_shared = false;           ///< by all the servers of the text, as a job's is
    bool spans_nodes_itself = false;  ///< an operator adds the flags that join the nodes
    std::optional<Field> nodes;       ///< of all its replicas, if one has several
    int server_nodes = 1;
    int replicas = 1;
    std::int64_t server_ranks = 1;
};

/// A flag that gives rankcast no setting, such as `--port`. A line that rankcast prints must keep it.
struct OtherFlag {
    enum class Form { flag, in_json, in_options_file, variable, no_flag };

    std::string name;  ///< as written
    std::string key;   ///< the same for every spelling
    Form form = Form::flag;
    std::vector<std::string> keys;  ///< of a value in JSON, from the flag or key that holds it
    std::vector<LineValue> values;
};

/// A reason why a line does not start, or may not.
struct LineObjection {
    Finding finding;
    bool is_mended_by_plan = false;  ///< the line that `plan` prints leaves out or replaces what is at fault
};

/// A server's command in the engine's own terms, for `check --run-engine`.
struct EngineCommand {
    std::vector<ShellWord> arguments;
    std::string config_text;   ///< of the YAML file that they name, or that stands for them
    ShellVariables variables;  ///< that the engine reads as it does flags
};

/// What a launch line says, in rankcast's terms.
struct LaunchDescription {
    std::string engine;     ///< whose command it is; empty without a line
    LaunchValues settings;  ///< by the names of rankcast's flags
    LaunchValues environment;
    EngineCommand command;
    /// By their first spellings in the engine's table. They may be secrets, so no code prints them unseen.
    LaunchValues flags;

    /// The weight dtype that the engine was told to expect. What it means depends on the checkpoint.
    std::optional<Field> quantization;
    /// The weight dtype in the checkpoint's config, where that flag is given and the config is the server's own.
    std::optional<std::string> checkpoint_format;
    std::optional<Field> nodes;         ///< over which the server spreads its ranks evenly
    std::optional<std::int64_t> ranks;  ///< of the server, if there is only one
    Allotment allotment;
    ServerRole role = ServerRole::whole;
    bool has_prefill_beside = false;   ///< the text has two pools, and nothing else is filled in
    int groups_that_share_limits = 1;  ///< the engine's default limits are divided among them
    bool is_for_plan = false;          ///< it is only the start of a line that `plan` prints

    std::set<std::string> refused_modalities;  ///< of which a prompt may have none, such as `image`

    std::vector<OtherFlag> other_flags;
    std::vector<std::string> flags_of_layout;  ///< that give no setting, and fit only the line's own layout
    std::vector<std::string> refused_flags;    ///< that the engine's release lacks

    std::vector<std::string> ignored;      ///< names, never values, which may be secrets
    std::set<std::string> expanded_names;  ///< the variables of --env that the text itself uses
    std::vector<std::string> assumptions;
    std::vector<Finding> warnings;
    std::vector<LineObjection> objections;  ///< which hold only if it is this engine that runs
};

/// Reads a shell command or script, a systemd unit, a compose file, Kubernetes manifests or vLLM's YAML config.
/// Nothing is run.
LaunchDescription describe_launch(const Field& given, const LaunchSurroundings& surroundings,
                                  const ServerChoice& choice = {});

/// The warning that `flags` ask for a feature of flags/features.yaml.
Finding not_modelled(const std::string& feature, const std::vector<std::string>& flags);

}  // namespace rankcast
