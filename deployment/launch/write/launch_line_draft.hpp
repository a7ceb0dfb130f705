#pragma once

#include <fmt/format.h>

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "deployment/launch/json_text.hpp"
#include "deployment/setup.hpp"

namespace rankcast {

/// A launch line under way. What the engine has no flag for goes in a comment, in rankcast's own flags.
struct LineDraft {
    const Setup& setup;
    Settings settings;  ///< the setup's, with any default spelt out that the engine would not keep
    Layout layout;
    std::optional<PoolRole> pool;
    std::string engine;  ///< whose line it is
    bool is_in_pod = false;

    std::vector<std::string> variables;
    std::vector<std::string> words;
    std::vector<JsonEntry> json_flags;  ///< the first key of each is its flag, without dashes
    std::vector<JsonEntry> options;     ///< for TensorRT-LLM's options file
    std::vector<std::string> comment;
    std::vector<std::string> notes;
    bool is_routed_by_load = false;      ///< by the server itself, while the figures are for round-robin
    std::set<int> written_settings;      ///< by index: those that the engine's own writer has seen to
    std::set<std::string> dropped_keys;  ///< of the user's flags that this layout cannot keep
    std::set<std::string> secrets;       ///< the variables whose values it does not show
    /// If the engine's own launcher spans nodes: how many, which of `words` is for that, and what the nodes after
    /// the first have in its place.
    struct Span {
        int nodes = 1;
        int node_gpus = 0;
        std::size_t word = 0;
        std::string on_other_nodes;
    };
    std::optional<Span> span;

    /// For what a manifest sees to by itself.
    void note_outside_pods(const std::string& note);
    bool is_before(const std::vector<int>& release) const;
    /// Whether the release is known to take the flag, which has its dashes, and the value if one is given.
    bool release_takes(const std::string& flag, const std::optional<std::string>& value = {}) const;
    /// The value that the user's own line has for a flag, if that is where `setting` came from and the release
    /// takes it.
    std::optional<std::string> users_value(const std::string& flag_key, SettingId setting) const;
    bool user_gave(const std::string& flag_key) const;
    int nodes_spanned(int ranks) const;
    /// False for a dense model, where the engines' flags for experts mean something else.
    bool spreads_experts() const { return layout.expert_parallel && setup.model.experts > 0; }
    bool shares_experts() const { return layout.is_coupled() && setup.model.experts > 0; }
    /// Of the draft model or the EAGLE head, for which a stand-in is noted if none was given.
    std::string draft_checkpoint();

    /// Writes a setting that was given as the flag or key that its engine's table reads it from, or else in the
    /// comment.
    void write_setting(SettingId setting);
    void comment_on(SettingId setting);
    /// For TensorRT-LLM's options file. `json` is the value.
    void add_option(const std::string& dotted_keys, const std::string& json);
    /// Only what was asked for; `auto` leaves it to the checkpoint.
    std::optional<KvDtype> given_kv_dtype() const;

    /// The line is one replica's.
    void use_separate_servers();
    void comment_on_exchange();
    void comment_on_routing();
};

template <class Value>
void add_value(std::vector<std::string>& words, std::string_view flag, const std::optional<Value>& value) {
    if (value) words.push_back(fmt::format("--{} {}", flag, *value));
}

void add_switch(std::vector<std::string>& words, std::string_view flag, std::optional<bool> is_on);
void add_if(std::vector<std::string>& words, std::string_view text, bool holds);

std::string model_word(const std::string& name);

void write_vllm_line(LineDraft& draft);
void write_sglang_line(LineDraft& draft);
void write_trtllm_line(LineDraft& draft);

/// Adds what else the user's own line has, such as `--host` and `--api-key`, and notes what it cannot.
void write_other_flags(LineDraft& draft, const std::string& engine);

}  // namespace rankcast
