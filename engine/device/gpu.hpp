#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/finding.hpp"
#include "engine/core/assignment.hpp"
#include "engine/device/device.hpp"

namespace rankcast {

class Links;

/// The GPU, its driver or its libraries cannot do what the run needs.
struct GpuFault : std::runtime_error {
    GpuFault(const std::string& id, const std::string& message, const std::string& fix)
        : std::runtime_error(message), finding{id, Severity::error, message, fix} {}

    Finding finding;
};

/// Returns once `is_done` holds. We wait for a GPU only through one, so that a rank can answer its watchdog
/// meanwhile.
using WaitUntil = std::function<void(const std::function<bool()>& is_done)>;

/// On a GPU, the rows that choose an expert are padded to a multiple of at most this.
inline constexpr int largest_expert_tile_rows = 128;

/// A device whose work runs behind the host's calls. Its buffers hold BF16, and a row's bits may depend on its
/// batch.
class GpuDevice : public Device {
public:
    struct Memory {
        std::int64_t free_bytes = 0;
        std::int64_t total_bytes = 0;
    };

    virtual Memory memory() const = 0;

    virtual bool is_idle() const = 0;
    virtual void wait_until_idle() = 0;

    /// The calls between these two run nothing, and become the graph `key`. They must not allocate or wait.
    virtual void begin_capture() = 0;
    virtual void end_capture(int key) = 0;

    /// Queues the graph `key`, on the current step's inputs. Until `end_replay`, kernels and NCCL calls do nothing:
    /// the caller may go through the captured calls again, to keep its own state.
    virtual void begin_replay(int key) = 0;
    virtual void end_replay() = 0;

    /// Places in the queue, by which a rank can tell where its GPU is stuck.
    static constexpr int marks = 3;
    virtual void set_mark(int mark) = 0;
    virtual bool has_reached(int mark) const = 0;

    /// NCCL's communicators for a rank of the whole layout, counted within its pool. What runs on the host stays
    /// with `host_links`.
    virtual std::unique_ptr<Links> make_nccl_links(const Layout& layout, int rank, Links& host_links) = 0;
};

struct GpuIdentity {
    std::string name;  ///< as the driver has it
    std::string uuid;
};

/// All that the program knows of librankcast-cuda.so. Everything here may throw `GpuFault`.
class CudaModule {
public:
    virtual ~CudaModule() = default;

    /// At least one.
    virtual std::vector<GpuIdentity> visible_gpus() const = 0;
    /// A process uses one GPU, from one thread.
    virtual std::unique_ptr<GpuDevice> open(int index, WaitUntil wait) const = 0;
};

/// Loads the module from the program's folder, the first time that it is asked for.
const CudaModule& cuda_module();

}  // namespace rankcast

/// The module's one export.
extern "C" [[gnu::visibility("default")]] const rankcast::CudaModule* rankcast_cuda_module();
