#pragma once

#include <memory>
#include <string>

#include "engine/device/device.hpp"
#include "engine/forward/tensors.hpp"

namespace rankcast {

struct Extent {
    int first = 0;
    int count = 0;
};

/// Where a model's weights come from.
class WeightStore {
public:
    virtual ~WeightStore() = default;

    virtual StoredDtype dtype_of(const TensorSpec& tensor) const = 0;

    /// Writes part of a tensor to `out`, with no gaps between its rows, and touches nothing outside that part.
    virtual void read(const TensorSpec& tensor, Extent rows, Extent columns, std::byte* out) const = 0;

    /// That part, if it is stored in FP8 and meant to be multiplied so. It must not outlive the store.
    virtual std::optional<Fp8Source> in_fp8(const TensorSpec& /*tensor*/, Extent /*rows*/,
                                            Extent /*columns*/) const {
        return std::nullopt;
    }
};

/// Maps the folder's safetensors files, and refuses them unless they hold all of the model's tensors rightly.
/// `model` is as its config has it, with the size of any FP8 blocks.
std::unique_ptr<WeightStore> open_checkpoint(const std::string& folder, const Model& model);

/// BF16 values that depend only on the seed, the tensor's name and their place in it, and so not on the layout.
std::unique_ptr<WeightStore> make_dummy_weights(std::uint64_t seed);

}  // namespace rankcast
