#include "server/serve_command.hpp"

#include <cstdlib>
#include <filesystem>
#include <limits>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "check/check.hpp"
#include "deployment/launch/line_values.hpp"
#include "deployment/prompt_limit.hpp"
#include "deployment/resolve.hpp"
#include "engine/comm/mpi_world.hpp"
#include "engine/serve/rank.hpp"
#include "engine/serve/server_source.hpp"
#include "models/hub/cache.hpp"
#include "server/api_server.hpp"
#include "server/simulated_engine.hpp"
#include "validate/engine_job.hpp"

namespace rankcast {
namespace {

constexpr int any_length = std::numeric_limits<int>::max();

/// A back end that has been checked, and not started.
struct Backing {
    RunReport report;  ///< with what is known so far
    ServedModel model;
    std::string folder;
    std::vector<std::string> assumptions;
    EngineProcess::Body run;  ///< unless it cannot start
};

std::optional<std::string> read_api_key(const Settings& settings) {
    if (settings.has(setting::api_key)) {
        std::string key(trimmed(settings[setting::api_key].text));
        if (key.empty())
            settings.refuse(setting::api_key, "it is empty", "give a long random text, or leave it out");
        return key;
    }
    const char* variable = std::getenv("VLLM_API_KEY");
    return variable == nullptr || trimmed(variable).empty() ? std::nullopt
                                                            : std::optional<std::string>(trimmed(variable));
}

ServerOptions server_options(const Settings& settings) {
    ServerOptions options{
        resolved_address(settings[setting::host]),
        settings[setting::port],
        read_api_key(settings),
        {static_cast<std::size_t>(settings[setting::max_body_mb]) << 20, settings[setting::max_connections]},
        settings[setting::max_open_requests],
        settings[setting::shutdown_timeout],
        static_cast<std::uint64_t>(settings[setting::seed])};
    if (!options.api_key && !is_loopback(options.address))
        settings.refuse(setting::host, "anyone who can reach this address could use the server",
                        "add --api-key, or set VLLM_API_KEY");
    return options;
}

/// Empty if it is not on this machine.
std::string local_folder(const Field& name) {
    if (!path_exists(name.path())) return cached_model_folder(name.text).value_or("");
    return std::filesystem::is_directory(name.path()) ? name.path() : path_from(".", folder_of(name.path()));
}

Backing real_backing(const Settings& settings) {
    const auto job = std::make_shared<const EngineJob>(engine_job(settings, Command::serve));
    const bool starts = !has_error(job->findings);
    Backing backing{
        {job->model, job->layout(), {starts ? Verdict::ok : Verdict::fails, job->findings}, job->options.backend},
        {.name = settings[setting::model].text,
         .vocabulary = job->model.vocabulary,
         .needs_true_tokens = settings.find(setting::load_format) != LoadFormat::dummy,
         .end_tokens = job->end_tokens,
         .longest_request_tokens = any_length,
         .longest_prompt_tokens = job->prompt_limit_tokens.value_or(any_length)},
        job->folder};
    backing.model.read_sampling(job->folder);
    if (!starts) return backing;
    backing.run = [job, &settings](MessagePipes& server) {
        offer_pipes_to_ranks(server);
        return start_job(*job, settings);
    };
    return backing;
}

Backing simulated_backing(const Settings& settings) {
    ResolvedDeployment resolved = resolve_deployment(settings, LoadUse::if_given);
    const Deployment& deployment = resolved.deployment;
    const Exploration checked = check_deployment(deployment, check_options(settings)).exploration;
    const Setup& setup = *deployment.setup;
    const std::vector<std::string> names = served_model_names(setup);
    Backing backing{
        {setup.model,
         deployment.layout,
         {checked.verdict, checked.findings, checked.culprit_ranks},
         Backend::simulated},
        {.name = names.front(),
         .other_names = {names.begin() + 1, names.end()},
         .vocabulary = setup.model.vocabulary,
         .is_simulated = true,
         .longest_request_tokens = any_length,
         .longest_prompt_tokens = prompt_limit_tokens(*deployment.pools().front()->setup).value_or(any_length)},
        local_folder(settings[setting::model]),
        std::move(resolved.assumptions)};
    if (checked.verdict <= Verdict::unknown && !has_error(checked.findings))
        backing.run = [deployment](MessagePipes& server) { return run_simulated_engine(deployment, server); };
    return backing;
}

[[noreturn]] void become_rank(const Settings& settings) {
    if (!was_started_by_server())
        throw InputError("serve", "it starts its own ranks, on one host", "run it without mpirun or srun");
    serve_as_rank(engine_job(settings, Command::serve), [](const RunResult& /*handed_over*/) {});
}

}  // namespace

RunReport serve_command(const Settings& settings, const StartUpNotes& show_notes, const ActivityLog& log) {
    if (launched_ranks()) become_rank(settings);
    ServerOptions options = server_options(settings);
    const bool simulates = settings.find(setting::backend) == Backend::simulated;
    Backing backing = simulates ? simulated_backing(settings) : real_backing(settings);
    if (!backing.run) return backing.report;

    backing.model.root = settings[setting::model].text;
    if (settings.has(setting::served_model_name)) backing.model.name = settings[setting::served_model_name].text;
    if (settings.has(setting::tokenizer)) {
        backing.folder = local_folder(settings[setting::tokenizer]);
        if (backing.folder.empty() || !path_exists(path_from(backing.folder, "tokenizer.json")))
            settings.refuse(setting::tokenizer, "there is no tokenizer.json there, or in the Hugging Face cache",
                            "download it with `hf download MODEL --include 'tokenizer*' '*config.json' '*.jinja'`");
    }
    EngineProcess engine(backing.run);
    backing.model.read_text_files(backing.folder, backing.assumptions);
    ApiServer server(std::move(options), std::move(backing.model), engine, log);
    show_notes(backing.report.result.findings, backing.assumptions);
    backing.report.result = server.run();
    return backing.report;
}

}  // namespace rankcast
