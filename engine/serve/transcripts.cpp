#include "engine/serve/transcripts.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/mixing.hpp"

namespace rankcast {

std::int32_t Transcripts::token_at(RequestId request, int position) const {
    // A turn starts with the whole of the turn before it.
    const std::vector<LoadRequest>& requests = *job_.load.requests;
    for (; requests[request].held_turns > 0; --request) {
        const LoadRequest& before = requests[request - 1];
        const bool holds_answer = requests[request].prompt_tokens >= before.total_tokens();
        if (position >= (holds_answer ? before.total_tokens() : before.prompt_tokens)) break;
    }
    const Request given = job_.load.request(request);
    if (position >= given.prompt_tokens) return outputs_[request].output.token_ids[position - given.prompt_tokens];
    if (!job_.prompts.empty()) return job_.prompts[request][position];
    // A prefix is drawn from its hashes, so prompts that the cache takes to start alike really do.
    const Prefix* prefix = given.prefix;
    const bool is_shared = prefix != nullptr && position < prefix->tokens;
    const std::uint64_t key =
        random_at(~job_.options.seed, is_shared ? prefix->hashes[position / prefix->piece_tokens] : request + 1);
    return static_cast<std::int32_t>(random_at(key, position) % job_.model.vocabulary);
}

float Transcripts::next_uniform(RequestId request) const {
    return uniform_at(random_at(job_.options.seed, request), outputs_[request].output.token_ids.size());
}

void Transcripts::add(RequestId request, std::int32_t token, std::span<const float> logits, bool is_last) {
    PartialOutput& partial = outputs_[request];
    partial.output.token_ids.push_back(token);
    partial.logits.insert(partial.logits.end(), logits.begin(), logits.end());
    partial.has_ended = is_last;
    if (!job_.tokenizer) return;
    partial.output.text += partial.text.push(job_.tokenizer->bytes_of(token));
    if (is_last) partial.output.text += partial.text.finish();
    if (job_.options.stream != nullptr) stream_new_text();
}

void Transcripts::stream_new_text() {
    std::FILE* stream = job_.options.stream;
    for (; streaming_ < outputs_.size(); ++streaming_, streamed_bytes_ = 0) {
        const std::string& text = outputs_[streaming_].output.text;
        std::fwrite(text.data() + streamed_bytes_, 1, text.size() - streamed_bytes_, stream);
        streamed_bytes_ = text.size();
        if (!outputs_[streaming_].has_ended) break;
        std::fputc('\n', stream);
    }
    std::fflush(stream);
}

void Transcripts::finish(RunResult& result) {
    std::string logit_bytes;
    for (PartialOutput& partial : outputs_) {
        result.outputs.push_back(std::move(partial.output));
        logit_bytes.append(reinterpret_cast<const char*>(partial.logits.data()),
                           partial.logits.size() * sizeof(float));
    }
    try {
        if (job_.options.logits_file) write_text_file(*job_.options.logits_file, logit_bytes);
    } catch (const InputError& error) {
        result.findings.push_back(
            {"logits-not-written", Severity::warning, error.what(), "give another --logits-output"});
    }
}

}  // namespace rankcast
