#pragma once

#include <string>

#include "tests/support/files.hpp"
#include "tests/support/program.hpp"

namespace rankcast::testing {

/// The folder of this program, and of the `rankcast` and the CUDA module that it tests.
std::string own_folder();

/// Runs of a tiny Llama on dummy weights, in a folder that is also the doubles'.
class TinyRuns {
public:
    /// `keys` are added to the model's config, and override its own.
    explicit TinyRuns(const std::string& keys = R"("head_dim": 16)");

    const std::string& folder() const { return folder_.path(); }

    /// In place of dummy weights.
    void use_checkpoint(const std::string& safetensors);

    /// `before` goes in front of the program: variables, or a launcher.
    Finished run(const std::string& flags, const std::string& before = "") const;
    Finished shell(const std::string& command) const;

    struct Agreement {
        int tokens = 0;        ///< of the CPU's
        int equal_tokens = 0;  ///< before each output's first difference
        /// Over those tokens and the first that differs, after which the inputs differ too.
        double largest_logit_error = 0;
        double median_logit_error = 0;  ///< of those tokens' largest errors
    };

    /// `load` goes to both engines, and `gpu_flags` only to the GPU's.
    Agreement compare_with_cpu(const std::string& load, const std::string& gpu_flags,
                               const std::string& before = "") const;

private:
    ScratchFolder folder_;
    std::string load_format_ = "dummy";
};

}  // namespace rankcast::testing
