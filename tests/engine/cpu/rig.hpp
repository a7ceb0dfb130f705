#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "engine/cpu/cpu_device.hpp"

namespace rankcast::testing {

using Values = std::vector<float>;

/// Seeded, and uniform in [-`bound`, `bound`).
Values random_values(int count, unsigned seed, float bound = 1);

Values slice(const Values& values, int first, int count);

/// The largest difference between corresponding values; infinite if one is NaN or the lengths differ.
float largest_difference(const Values& one, const Values& other);

bool same_bits(const Values& one, const Values& other);

/// `values`, row by row, cut short to `dtype`.
MatrixSource matrix_of(const Values& values, int rows, StoredDtype dtype);

/// One of the sets of tuned kernels that this CPU can run.
struct Variant {
    Precision precision = Precision::float32;
    InstructionSet instructions = InstructionSet::best;
    std::int64_t highway_target = 0;
    std::string name;
};

std::vector<Variant> variants();

/// A prepared device, with its kernels as functions of values. Highway's target is global, so only the newest
/// tuned rig's is in force.
class Rig {
public:
    Rig(const Variant& variant, int threads);
    /// The reference device.
    explicit Rig(Precision precision);
    explicit Rig(std::unique_ptr<Device> device);

    Device* operator->() const { return device_.get(); }

    std::unique_ptr<Buffer> buffer(const Values& values) const;
    /// Full of NaN, so that a value which a kernel fails to write shows.
    std::unique_ptr<Buffer> output(int count) const;
    Values read(const Buffer& buffer, int count) const;

    Values matmul(const Values& in, const MatrixSource& matrix, const Values& bias = {}) const;
    Values gated_matmul(const Values& in, const MatrixSource& gate, const MatrixSource& up) const;
    /// The residual and then the norm, which overwrites the delta.
    Values add_and_norm(const Values& residual, const Values& delta, const Values& scale, float epsilon) const;
    Values embed(const std::vector<std::int32_t>& ids, const MatrixSource& table, int first_token) const;
    std::vector<std::int32_t> sample(const Values& logits, int parts, int vocabulary, const Sampling& sampling,
                                     const Values& uniforms) const;
    std::vector<std::int32_t> sample(const Values& logits, int parts, int vocabulary,
                                     std::span<const Draw> draws) const;

    static constexpr DeviceLimits limits{.tokens = 400, .sequences = 8, .context_tokens = 400};

private:
    std::unique_ptr<Device> device_;
};

}  // namespace rankcast::testing
