#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <string>

/// Stand-ins for the CUDA runtime, cuBLASLt and NCCL, which refuse what their documentation forbids. Nothing runs
/// until the host asks whether it has, so a missing wait shows. They define no call that blocks the host until a
/// stream is idle, so the back end could not link if it made one.
///
/// Ranks are other processes, so tests steer the doubles through variables:
///   DOUBLE_FOLDER      where NCCL's ranks meet, and where traces and notes go
///   DOUBLE_GPUS        how many there are (4)
///   DOUBLE_DRIVER      the driver's CUDA version; 0 for no driver
///   DOUBLE_MAJOR       the compute capability (9)
///   DOUBLE_CODE        that which the kernels were made for, times ten (89)
///   DOUBLE_MEMORY_MIB  of a GPU (96)
///   DOUBLE_FAULT       a fault to plant; see the callers of `is_planted`
namespace rankcast::doubles {

int setting(const char* variable, int usual);
bool is_planted(const std::string& fault);
int global_rank();

/// Ends the process, for what the real library would answer with a hang or with wrong values.
void require(bool is_obeyed, const std::string& rule);

/// Appends a line to this rank's file of things that a step should or should not do.
void note(const std::string& event);
/// Appends a JSON object to this rank's operation trace. `trace_op` adds the rank to `fields`.
void trace(const std::string& line);
void trace_op(const std::string& fields);

bool is_gpu_memory(const void* address, std::size_t bytes);
int current_gpu();
bool is_capturing(cudaStream_t stream);
bool has_queued_work();
int live_graphs();
/// That a launch of this kernel may ask for.
int allowed_shared_bytes(const void* kernel);

/// It returns false while it waits for other ranks, and is then tried again.
using Work = std::function<bool()>;
cudaError_t enqueue(cudaStream_t stream, Work work);

/// Whether a non-blocking NCCL call has returned without being on its stream yet.
bool nccl_is_launching();

}  // namespace rankcast::doubles
