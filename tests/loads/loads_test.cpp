#include <algorithm>
#include <cmath>
#include <random>

#include "loads/client.hpp"
#include "tests/support/catch.hpp"

namespace rankcast::testing {
namespace {

Load load_of(const LoadSpec& spec) {
    std::vector<Finding> findings;
    return make_load(spec, findings);
}

}  // namespace

TEST_CASE("arrivals are Poisson at exactly the rate, and lengths fill their range") {
    const Load load = load_of({.input_tokens = {10, 13}, .count = 20'001, .requests_per_s = 4});
    CHECK(load.arrival_s(0) == 0);
    CHECK(load.arrival_s(20'000) == Approx(5000));
    int long_gaps = 0;
    std::map<int, int> lengths;
    for (int index = 1; index < load.size(); ++index) {
        long_gaps += load.arrival_s(index) - load.arrival_s(index - 1) > 0.5 ? 1 : 0;
        ++lengths[(*load.requests)[index].prompt_tokens];
    }
    CHECK(long_gaps / 20'000.0 == Approx(std::exp(-2)).epsilon(0.05));
    CHECK(lengths.size() == 4);
    for (int length = 10; length <= 13; ++length) CHECK(lengths[length] == Approx(5000).epsilon(0.05));
}

TEST_CASE("metrics follow the definitions of vllm bench serve") {
    const Load load = load_of({.input_tokens = {10, 10}, .count = 2});
    Recorder recorder(load, {});
    recorder.start(0, 0);
    recorder.start(1, 1);
    recorder.deliver(std::vector<Delivery>{{0, true, false}}, {2});
    recorder.deliver(std::vector<Delivery>{{0, false, false}, {1, true, true}}, {5});
    recorder.deliver(std::vector<Delivery>{{0, false, true}}, {6, 3, 1, 0.5});  // tokens at 6, 7.5 and 9.5
    const Metrics metrics = recorder.summary({});
    CHECK(metrics.duration_s == Approx(9.5));
    CHECK(metrics.total_token_throughput() == Approx(26 / 9.5));
    CHECK(metrics.latencies.at(Latency::ttft).mean_ms == Approx(3000));
    CHECK(metrics.percentile_ms(Latency::ttft, 99) == Approx(3980));
    CHECK(metrics.latencies.at(Latency::tpot).mean_ms == Approx(7500.0 / 4));  // a one-token output has none
    CHECK(metrics.percentile_ms(Latency::itl, 50) == Approx(1750).epsilon(0.001));
    CHECK(metrics.latencies.at(Latency::e2el).mean_ms == Approx(6750));
}

TEST_CASE("the histogram of ramps equals the sorted list of their members") {
    std::mt19937 random(1);
    std::uniform_real_distribution<double> unit;
    DurationHistogram histogram;
    std::vector<double> all;
    for (int ramp = 0; ramp < 200; ++ramp) {
        const double first_s = 0.001 + unit(random) / 10;
        const double growth_s = ramp % 5 == 0 ? 0 : unit(random) * 1e-4;
        histogram.add_ramp(first_s, growth_s, 1 + ramp, 1 + ramp % 3);
        for (int step = 0; step <= ramp; ++step) all.insert(all.end(), 1 + ramp % 3, first_s + step * growth_s);
    }
    std::sort(all.begin(), all.end());
    REQUIRE(histogram.total_weight() == std::ssize(all));
    for (std::size_t index = 0; index < all.size(); index += 997)
        CHECK(histogram.sorted_at(index) == Approx(all[index]).epsilon(0.0005));
}

TEST_CASE("a run is given up only when its percentile must miss") {
    const int count = GENERATE(1, 2, 100, 101, 250);
    const Load load = load_of({.count = count});
    for (int slow = 0; slow <= std::min(count, 5); ++slow) {
        Recorder recorder(load, {{{Latency::ttft, 1000}}});
        for (int id = 0; id < count; ++id)
            recorder.deliver(std::vector<Delivery>{{id, true, true}}, {id < slow ? 1 + 1e-9 : 0});
        CHECK(recorder.must_miss_targets() == (recorder.summary({}).percentile_ms(Latency::ttft, 99) > 1000));
    }
}

TEST_CASE("in a closed loop a request's clock starts when it is let in") {
    const Load load = load_of({.count = 3, .max_concurrency = 2});
    Recorder recorder(load, {});
    Client client = Client::for_replicas(load, 1, recorder).front();
    std::vector<Request> arrivals;
    client.take_arrivals(100, arrivals);
    CHECK(arrivals.size() == 2);
    client.receive(std::vector<Delivery>{{0, true, true}}, {7});
    client.take_arrivals(100, arrivals);
    REQUIRE(arrivals.size() == 1);
    client.receive(std::vector<Delivery>{{2, true, true}}, {8});
    CHECK(recorder.summary({}).latencies.at(Latency::ttft).mean_ms == Approx(4000));
}

TEST_CASE("prompts take turns at the tokeniser, and that wait counts towards TTFT") {
    const Load load = load_of({.input_tokens = {100, 100}, .output_tokens = {1, 1}, .count = 2});
    Recorder recorder(load, {});
    Client client = Client::for_replicas(load, 1, recorder, {.request_s = 5, .token_s = 0.01}).front();
    std::vector<Request> arrivals;
    CHECK(client.next_arrival_s() == Approx(6));
    client.take_arrivals(6.5, arrivals);
    CHECK(arrivals.size() == 1);
    CHECK(client.next_arrival_s() == Approx(7));
    client.take_arrivals(7.5, arrivals);
    client.receive(std::vector<Delivery>{{0, true, true}, {1, true, true}}, {10});
    CHECK(recorder.summary({}).latencies.at(Latency::ttft).mean_ms == Approx(10'000));
}

}  // namespace rankcast::testing
