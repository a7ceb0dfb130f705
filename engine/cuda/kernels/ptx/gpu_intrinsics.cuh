#pragma once

#include <cuda_runtime.h>

#include "engine/cuda/kernels/kernels.hpp"

/// All that the kernels need of a GPU beyond CUDA's built-in names. The tests put a header of the same name first
/// on the include path, and so run the same kernels on the host.
namespace rankcast::cuda {

template <class Storage>
__device__ __forceinline__ Storage& shared_memory() {
    __shared__ Storage storage;
    return storage;
}

/// Shared memory that the launch grants, which may be more than the 48 KiB that a kernel can declare.
template <class Storage>
__device__ __forceinline__ Storage& granted_memory() {
    extern __shared__ uint4 granted[];
    return *reinterpret_cast<Storage*>(granted);
}

/// A kernel's first statement. It waits for the results of the kernel before, and then lets the next be
/// placed. No pointer may be `__restrict__`, or its loads could be moved above the wait.
__device__ __forceinline__ void follow_previous_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;\ngriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

/// Rounds both to the nearest BF16.
__device__ __forceinline__ std::uint32_t pack_pair(float low, float high) {
    std::uint32_t pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

/// Rounds both to the nearest finite E4M3, in the result's low half. No older GPU is given a kernel that calls it.
__device__ __forceinline__ std::uint32_t narrow_pair([[maybe_unused]] float low, [[maybe_unused]] float high) {
    std::uint16_t pair = 0;
#if __CUDA_ARCH__ >= 890
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
#endif
    return pair;
}

__device__ __forceinline__ float fast_exp2(float power) {
    float result;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(power));
    return result;
}

__device__ __forceinline__ std::uint32_t shared_address(const void* pointer) {
    return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

/// Starts to copy 16 bytes to shared memory, or to write zeros there without reading `from`.
__device__ __forceinline__ void start_copy(Bf16* to, const Bf16* from, bool is_real) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)),
                 "l"(__cvta_generic_to_global(from)), "r"(is_real ? 16 : 0)
                 : "memory");
}

__device__ __forceinline__ void close_copy_group() {
    asm volatile("cp.async.commit_group;" ::: "memory");
}

/// Waits for all but the latest `unfinished` of this thread's groups. Other threads see them after a barrier.
template <int unfinished>
__device__ __forceinline__ void await_copy_groups() {
    asm volatile("cp.async.wait_group %0;" ::"n"(unfinished) : "memory");
}

/// Lane `l` names row `l % 8` of matrix `l / 8`, and gets from each matrix pair `l % 4` of row `l / 4`.
__device__ __forceinline__ void load_matrices(std::uint32_t (&pairs)[4], const Bf16* row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
                 : "r"(shared_address(row))
                 : "memory");
}

__device__ __forceinline__ void load_transposed_matrices(std::uint32_t (&pairs)[4], const Bf16* row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
                 : "r"(shared_address(row))
                 : "memory");
}

/// sums (16 x 8) += a (16 x 16) x b (16 x 8), each spread over the warp as PTX's mma.m16n8k16 has it.
__device__ __forceinline__ void multiply_add(float (&sums)[4], const std::uint32_t (&a)[4], std::uint32_t b_top,
                                             std::uint32_t b_bottom) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b_top), "r"(b_bottom));
}

template <auto kernel, int granted_bytes>
inline const bool is_listed = (all_kernels().push_back({reinterpret_cast<const void*>(kernel), granted_bytes}),
                               true);

template <auto kernel, int granted_bytes = 0, class Job>
cudaError_t launch(const Queue& queue, dim3 grid, int threads, const Job& job) {
    static_cast<void>(is_listed<kernel, granted_bytes>);
    cudaLaunchAttribute overlap{cudaLaunchAttributeProgrammaticStreamSerialization};
    overlap.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config{grid,         dim3(threads), granted_bytes,
                                    queue.stream, &overlap,      queue.overlaps_launches ? 1U : 0U};
    return cudaLaunchKernelEx(&config, kernel, job);
}

}  // namespace rankcast::cuda
