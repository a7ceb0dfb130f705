#pragma once

#include <array>
#include <string>
#include <string_view>

#include "sim/cost/spent.hpp"
#include "topologies/gpu_sheet.hpp"

namespace rankcast {

/// A fitted number: its key in curves.yaml and its physical bounds.
template <class Curve>
struct CurveParameter {
    std::string_view key;
    double Curve::*member;
    double lowest;
    double highest;
};

/// What a kernel would take at the data sheet's rates.
struct IdealTime {
    double compute_s = 0;
    double memory_s = 0;
};

/// A roofline with a rounded corner, after a fixed start-up.
struct KernelCurve {
    double start_up_us = 0;
    double compute_efficiency = 1;
    double memory_efficiency = 1;
    double overlap = 1;  ///< the order of the norm that joins the two times: 1 adds them, infinity takes the longer

    Spent time(IdealTime ideal) const;
};

inline constexpr std::array<CurveParameter<KernelCurve>, 4> kernel_curve_parameters{{
    {"start-up-us", &KernelCurve::start_up_us, 1.5, 50},
    {"compute-efficiency", &KernelCurve::compute_efficiency, 0.02, 1},
    {"memory-efficiency", &KernelCurve::memory_efficiency, 0.1, 1},
    {"overlap", &KernelCurve::overlap, 1, 6},
}};

/// A collective over one kind of link: a latency, then its bytes at a share of the link's rate.
struct CollectiveCurve {
    double start_up_us = 0;
    double hop_us = 0;
    double large_message_us = 0;   ///< the further latency of the protocol that large messages use
    double large_message_mib = 1;  ///< the size at which half of that is paid
    double pair_efficiency = 1;
    double switch_efficiency = 1;  ///< with eight ranks on a switch, which may do the reduction itself

    double latency_s(int hops, double message_bytes) const;
    double efficiency(int ranks_on_switch) const;
};

inline constexpr std::array<CurveParameter<CollectiveCurve>, 6> collective_curve_parameters{{
    {"start-up-us", &CollectiveCurve::start_up_us, 1, 50},
    {"hop-us", &CollectiveCurve::hop_us, 0, 10},
    {"large-message-us", &CollectiveCurve::large_message_us, 0, 150},
    {"large-message-mib", &CollectiveCurve::large_message_mib, 0.25, 32},
    {"pair-efficiency", &CollectiveCurve::pair_efficiency, 0.2, 1},
    {"switch-efficiency", &CollectiveCurve::switch_efficiency, 0.2, 1},
}};

/// The curves of one measured GPU. Others borrow those of the GPU that their data sheet names.
struct GpuCurves {
    bool is_measured = false;
    KernelCurve matmul_16_bit;
    KernelCurve matmul_8_bit;  ///< also used for 4-bit arithmetic
    KernelCurve decode_attention;
    KernelCurve prefill_attention;
    KernelCurve elementwise;
    CollectiveCurve fabric_nccl;
    CollectiveCurve fabric_custom_all_reduce;
    CollectiveCurve pcie_nccl;
};

GpuCurves curves_for(const GpuSheet& sheet);

}  // namespace rankcast
