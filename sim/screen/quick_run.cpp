#include "sim/screen/quick_run.hpp"

#include <fmt/format.h>

#include <numeric>
#include <utility>

#include "loads/client.hpp"
#include "sim/screen/quick_scheduler.hpp"

namespace rankcast {
namespace {

constexpr double no_arrival_s = std::numeric_limits<double>::infinity();

/// What a run keeps only if its figures are wanted.
struct QuickAccount {
    DurationHistogram token_gaps;
    Spent spent;  ///< in all the stages
    double exposed_host_s = 0;
    double idle_s = 0;
    std::int64_t steps = 0;
    std::int64_t single_steps = 0;  ///< that were not skipped
    std::int64_t dummy_passes = 0;
};

/// Follows `FrontEnd`: a queue with a place for each stage, in which a step that found nothing keeps its place.
class QuickRun {
public:
    QuickRun(const QuickGroup& group, const LoadShare& share, const Targets& targets)
        : table_(group.steps),
          costs_(group.deployment.setup->engine.costs),
          layout_(group.deployment.layout),
          is_asynchronous_(group.deployment.replicas[group.first_replica].scheduler.is_asynchronous),
          stream_interval_(group.deployment.setup->settings[setting::stream_interval]),
          recorder_(share.load, targets),
          queue_(layout_.pp),
          stage_free_at_s_(layout_.pp) {
        const int replicas = layout_.dp_group_replicas();
        const Intake intake{costs_.intake_request_us * seconds_per_us, costs_.intake_token_us * seconds_per_us};
        members_.reserve(replicas);
        for (Client& client : Client::for_replicas(share.load, replicas, recorder_,
                                                   share.load.pool_role == PoolRole::decode ? Intake() : intake)) {
            const Replica& replica = group.deployment.replicas[group.first_replica + members_.size()];
            const double first_arrival_s = client.next_arrival_s();
            members_.push_back(
                {{replica.scheduler, *group.deployment.setup, share}, std::move(client), first_arrival_s});
        }
        for (Step& step : queue_) step.batches.resize(replicas);
    }

    /// Until every request has ended, or `is_enough` holds.
    template <class Predicate>
    [[gnu::flatten]] void play(const Predicate& is_enough, QuickAccount* account = nullptr) {
        account_ = account;
        while (!is_enough()) {
            if (in_flight_ > 0) {
                finish_oldest();
                // The batch that was formed ahead knows of no request that has come since.
                if (is_asynchronous_) submit(true);
            } else if (!await_arrival()) {
                return;
            }
            hear_clients();
            while (places_taken_ < layout_.pp && submit(false)) {
            }
            if (in_flight_ == 0) continue;
            step_at(in_flight_ - 1).empty_places += layout_.pp - places_taken_;
            places_taken_ = layout_.pp;
            if (++decode_steps_in_a_row_ >= in_flight_) skip_steady_rounds();
        }
    }

    const Recorder& recorder() const { return recorder_; }
    const std::vector<double>& first_tokens_s() const { return first_tokens_s_; }
    const std::vector<double>& last_tokens_s() const { return last_tokens_s_; }
    double tokens_per_step() const { return members_.front().scheduler.tokens_per_step(); }
    QuickScheduler::Counts counts() const {
        QuickScheduler::Counts all;
        for (const Member& member : members_) {
            all.cached_prompt_tokens += member.scheduler.counts().cached_prompt_tokens;
            all.preemptions += member.scheduler.counts().preemptions;
        }
        return all;
    }

private:
    struct Member {
        QuickScheduler scheduler;
        Client client;
        double next_arrival_s = 0;
        double decodes_waited_s = 0;
    };

    struct Step {
        std::vector<QuickBatch> batches;  ///< by member
        double formed_s = 0;
        double end_s = 0;
        int empty_places = 0;  ///< that follow it in the queue
    };

    Step& step_at(int age) { return queue_[oldest_ + age - (oldest_ + age < layout_.pp ? 0 : layout_.pp)]; }

    bool await_arrival() {
        const double next_s = std::ranges::min_element(members_, {}, &Member::next_arrival_s)->next_arrival_s;
        if (next_s == no_arrival_s) return false;
        if (account_ != nullptr) account_->idle_s += std::max(0.0, next_s - clock_s_);
        heard_by_s_ = clock_s_ = std::max(clock_s_, next_s);
        return true;
    }

    void hear_clients() {
        for (Member& member : members_) {
            if (member.next_arrival_s > heard_by_s_) continue;
            member.client.take_arrivals(heard_by_s_, arrivals_);
            for (const Request& request : arrivals_) member.scheduler.add(request);
            member.next_arrival_s = member.client.next_arrival_s();
        }
    }

    /// Coupled replicas go at the pace of the fullest batch, and of the longest contexts.
    template <class HeaderOf>
    BatchHeader slowest_header(const HeaderOf& header_of) const {
        BatchHeader slowest = header_of(0);
        if (members_.size() == 1) return slowest;
        AttentionWork full = slowest.full;
        AttentionWork windowed = slowest.windowed;
        int all_tokens = std::max(1, slowest.tokens);
        for (std::size_t member = 1; member < members_.size(); ++member) {
            const BatchHeader& header = header_of(member);
            all_tokens += std::max(1, header.tokens);
            if (std::pair(header.tokens, header.full.prefill_pairs) >
                std::pair(slowest.tokens, slowest.full.prefill_pairs))
                slowest = header;
            if (header.full.decode_context_tokens <= full.decode_context_tokens) continue;
            full = header.full;
            windowed = header.windowed;
        }
        if (slowest.is_decode_only()) std::tie(slowest.full, slowest.windowed) = std::pair(full, windowed);
        slowest.most_tokens = slowest.tokens;
        slowest.all_tokens = all_tokens;
        return slowest;
    }

    double host_s(const BatchHeader& header) const {
        return costs_.host_s(header, layout_.replica_ranks(), stream_interval_);
    }

    /// False if no replica has a batch.
    bool submit(bool is_ahead) {
        Step& step = step_at(in_flight_);
        for (std::size_t member = 0; member < members_.size(); ++member)
            members_[member].scheduler.form(step.batches[member], is_ahead);
        const BatchHeader header =
            slowest_header([&](std::size_t member) -> const BatchHeader& { return step.batches[member].header; });
        if (header.is_empty()) return false;
        if (!header.is_decode_only()) decode_steps_in_a_row_ = -1;

        const double all_host_s = host_s(header);
        const double exposed_s = all_host_s * costs_.exposed_share(is_asynchronous_);
        step.formed_s = clock_s_;
        clock_s_ += exposed_s;
        host_free_at_s_ = std::max(host_free_at_s_, clock_s_) + all_host_s - exposed_s;
        const double answered_s = pass_through_stages(table_.times(header));
        step.end_s = std::max(answered_s, host_free_at_s_);
        step.empty_places = 0;
        if (account_ != nullptr)
            account_for(step, header, 1, step.end_s - step.formed_s, exposed_s + step.end_s - answered_s);
        ++in_flight_;
        ++places_taken_;
        return true;
    }

    /// A stage cannot send until the next is free, and is not free itself until it has sent.
    double pass_through_stages(std::span<const StageTime> times) {
        double time_s = std::max(clock_s_, stage_free_at_s_.front());
        for (int stage = 0; stage < layout_.pp; ++stage) {
            const StageTime& own = times[table_.stage_kinds()[stage]];
            time_s += own.work_s;
            if (stage + 1 < layout_.pp) time_s = std::max(time_s, stage_free_at_s_[stage + 1]) + own.send_s;
            stage_free_at_s_[stage] = time_s;
        }
        return time_s;
    }

    void finish_oldest() {
        Step& step = step_at(0);
        heard_by_s_ = clock_s_ = std::max(clock_s_, step.end_s);
        for (std::size_t index = 0; index < members_.size(); ++index) {
            Member& member = members_[index];
            deliveries_.clear();
            member.scheduler.finish(step.batches[index], deliveries_);
            if (deliveries_.empty()) continue;
            member.client.receive(deliveries_, {clock_s_});
            member.next_arrival_s = member.client.next_arrival_s();
            for (const Delivery& delivery : deliveries_) {
                if (delivery.is_first) first_tokens_s_.push_back(clock_s_);
                if (delivery.is_last) last_tokens_s_.push_back(clock_s_);
            }
        }
        places_taken_ -= 1 + step.empty_places;
        oldest_ = oldest_ + 1 < layout_.pp ? oldest_ + 1 : 0;
        --in_flight_;
    }

    BatchHeader header_after(const Step& step, double steps) const {
        return slowest_header([&](std::size_t member) {
            return members_[member].scheduler.decode_header(step.batches[member].decodes, steps);
        });
    }

    /// In which each batch in flight decodes once. The longest way through the stages sets it, or else the busiest
    /// stage or the host.
    double round_s(double rounds_on) {
        double longest_s = 0;
        double busiest_s = 0;
        double hosts_s = 0;
        for (int age = 0; age < in_flight_; ++age) {
            const BatchHeader header = header_after(step_at(age), rounds_on);
            const std::span<const StageTime> times = table_.times(header);
            const double own_host_s = host_s(header);
            double way_s = own_host_s * costs_.exposed_share(is_asynchronous_);
            double stage_s = 0;
            double receiving_s = 0;
            for (const int kind : table_.stage_kinds()) {
                way_s += times[kind].work_s + times[kind].send_s;
                stage_s = std::max(stage_s, receiving_s + times[kind].work_s + times[kind].send_s);
                receiving_s = times[kind].send_s;
            }
            longest_s = std::max(longest_s, way_s);
            busiest_s += stage_s;
            hosts_s += own_host_s;
        }
        return std::max({longest_s, busiest_s, hosts_s});
    }

    /// Goes straight to the last round before a request ends or arrives.
    void skip_steady_rounds() {
        decode_steps_in_a_row_ = 0;
        int rounds = std::numeric_limits<int>::max();
        double arrival_s = no_arrival_s;
        for (std::size_t index = 0; index < members_.size() && rounds > 0; ++index) {
            const Member& member = members_[index];
            if (!member.scheduler.has_waiting()) arrival_s = std::min(arrival_s, member.next_arrival_s);
            for (int age = 0; age < in_flight_; ++age)
                rounds = std::min(rounds, member.scheduler.steady_steps(step_at(age).batches[index], in_flight_));
        }
        const Step& newest = step_at(in_flight_ - 1);
        if (rounds == 0 || arrival_s <= newest.end_s) return;
        // A lone batch can go on past an arrival, which nothing hears before it is back.
        const auto rounds_before_arrival = [&](double each_s) {
            return static_cast<int>(
                std::min<double>(rounds, (in_flight_ == 1 ? 1 : 0) + (arrival_s - newest.end_s) / each_s));
        };
        const int guess = rounds_before_arrival(newest.end_s - newest.formed_s);
        if (guess == 0) return;
        const double each_s = round_s((guess + 1) / 2.0);
        rounds = rounds_before_arrival(each_s);
        const double skipped_s = rounds * each_s;
        for (int age = 0; age < in_flight_; ++age) {
            Step& step = step_at(age);
            if (account_ != nullptr) {
                const BatchHeader header = header_after(step, (rounds + 1) / 2.0);
                account_for(step, header, rounds, each_s, host_s(header) * costs_.exposed_share(is_asynchronous_));
            }
            for (std::size_t index = 0; index < members_.size(); ++index)
                members_[index].scheduler.repeat(step.batches[index], rounds);
            step.formed_s += skipped_s;
            step.end_s += skipped_s;
        }
        clock_s_ += skipped_s;
        host_free_at_s_ += skipped_s;
        for (double& free_at_s : stage_free_at_s_) free_at_s += skipped_s;
    }

    void account_for(const Step& step, const BatchHeader& header, int times, double each_s, double exposed_host_s) {
        // A price in full costs more than the rest of a step, so a sample of the single steps stands for them all.
        constexpr int sampled_steps = 7;
        if (times > 1 || account_->single_steps++ % sampled_steps == 0)
            account_->spent += table_.spent(header) * (times > 1 ? times : sampled_steps);
        if (in_flight_ <= 1) account_->exposed_host_s += exposed_host_s * times;
        for (std::size_t index = 0; index < members_.size(); ++index) {
            const QuickBatch& batch = step.batches[index];
            account_->steps += times;
            account_->dummy_passes += batch.header.is_empty() ? times : 0;
            // Where prompts go alone, the decodes wait for them.
            double& waited_s = members_[index].decodes_waited_s;
            if (batch.decodes.count() > 0) {
                account_->token_gaps.add(each_s + std::exchange(waited_s, 0),
                                         std::int64_t{batch.decodes.count()} * times);
            } else if (members_[index].scheduler.has_idle_decodes()) {
                waited_s += each_s / layout_.pp;
            }
        }
    }

    StepTable& table_;
    const EngineCosts& costs_;
    Layout layout_;
    bool is_asynchronous_;
    int stream_interval_;
    Recorder recorder_;
    std::vector<Member> members_;
    std::vector<Step> queue_;  ///< a ring
    int oldest_ = 0;
    int in_flight_ = 0;
    int places_taken_ = 0;
    int decode_steps_in_a_row_ = 0;
    double clock_s_ = 0;
    double heard_by_s_ = 0;
    double host_free_at_s_ = 0;
    std::vector<double> stage_free_at_s_;
    std::vector<double> first_tokens_s_;
    std::vector<double> last_tokens_s_;
    std::vector<Request> arrivals_;
    std::vector<Delivery> deliveries_;
    QuickAccount* account_ = nullptr;
};

TimeBreakdown time_shares(const QuickAccount& account, int stages, double duration_s) {
    const Spent each = account.spent * (1 / (stages * duration_s));
    TimeBreakdown time{each.compute_s, each.memory_s, each.collective_s};
    time.host = each.host_s + account.exposed_host_s / duration_s;
    time.no_work = account.idle_s / duration_s;
    if (stages > 1)
        time.pipeline_idle =
            std::max(0.0, 1 - each.total_s() - (account.exposed_host_s + account.idle_s) / duration_s);
    return time;
}

std::string name_largest_share(const TimeBreakdown& time) {
    const auto [share, name] =
        std::max<std::pair<double, std::string_view>>({{time.compute, "GPU compute"},
                                                       {time.memory, "reading weights and KV cache"},
                                                       {time.collectives, "communication"},
                                                       {time.pipeline_idle, "pipeline bubbles"},
                                                       {time.host, "the host CPU"},
                                                       {time.no_work, "waiting for requests"}});
    return fmt::format("The largest share of the time, about {:.0f}%, goes to {}.", 100 * std::min(share, 1.0),
                       name);
}

}  // namespace

bool QuickGroup::meets(const Targets& targets, const LoadShare& share) const {
    if (targets.limits_ms.empty()) return true;
    QuickRun run(*this, share, targets);
    run.play([&] { return run.recorder().must_miss_targets(); });
    return !run.recorder().must_miss_targets();
}

Figures QuickGroup::figures(const LoadShare& share, const Targets& targets,
                            const std::set<double>& percentiles) const {
    QuickRun run(*this, share, targets);
    QuickAccount account;
    run.play([] { return false; }, &account);
    Figures figures{run.recorder().summary(percentiles), account.steps, run.counts().preemptions};
    // The recorder has heard only of first and last tokens.
    LatencySummary& itl = figures.metrics.latencies[Latency::itl];
    const DurationHistogram& gaps = account.token_gaps;
    if (gaps.total_weight() > 0) {
        const Metrics& metrics = figures.metrics;
        const double decoding_ms =
            metrics.latencies.at(Latency::e2el).mean_ms - metrics.latencies.at(Latency::ttft).mean_ms;
        itl.mean_ms = decoding_ms * metrics.completed / static_cast<double>(gaps.total_weight());
        for (auto& [percentile, value_ms] : itl.ms_by_percentile) {
            const double place = static_cast<double>(gaps.total_weight() - 1) * percentile / 100;
            value_ms = gaps.sorted_at(static_cast<std::int64_t>(place)) * ms_per_second;
        }
    }
    figures.time = time_shares(account, deployment.layout.pp, figures.metrics.duration_s);
    figures.bottleneck = name_largest_share(figures.time);
    if (share.load.shares_tokens() && deployment.setup->caches_prefixes()) {
        figures.prefix_cache_hit_rate = static_cast<double>(run.counts().cached_prompt_tokens) /
                                        static_cast<double>(figures.metrics.input_tokens);
    }
    if (deployment.layout.is_coupled()) figures.dummy_passes = account.dummy_passes;
    if (deployment.setup->speculation) figures.mean_acceptance_length = run.tokens_per_step();
    return figures;
}

/// Requests of one length start in waves. The mean times of two long stretches of them even those out.
double QuickGroup::throughput_per_s(const LoadShare& share) const {
    QuickRun run(*this, share, {});
    run.play([&] { return std::ssize(run.first_tokens_s()) == share.load.size(); });
    // A flood starts a request only as another ends. A paced load can start them all, and still fall behind.
    const bool counts_ends =
        share.load.requests_per_s != all_at_once && 2 * std::ssize(run.last_tokens_s()) > share.load.size();
    const std::vector<double>& times_s = counts_ends ? run.last_tokens_s() : run.first_tokens_s();
    const std::ptrdiff_t third = std::ssize(times_s) / 3;
    const auto mean_s = [&](auto end) {
        return std::accumulate(end - third, end, 0.0) / static_cast<double>(third);
    };
    return static_cast<double>(third) / (mean_s(times_s.end()) - mean_s(times_s.end() - third));
}

}  // namespace rankcast
