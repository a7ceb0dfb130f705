#include "sim/deployment/confidence.hpp"

namespace rankcast {

Confidence confidence_in(const Setup& setup, std::int64_t gpus) {
    Confidence confidence;
    bool are_measured = true;
    bool has_cpus = false;
    for (const GpuId gpu : std::span(setup.gpus).first(std::min<std::size_t>(gpus, setup.gpus.size()))) {
        const GpuSheet& sheet = *setup.cluster.gpu(gpu).sheet;
        if (confidence.gpus.contains(sheet.name)) continue;
        const bool is_measured = setup.curves.for_gpu(sheet).is_measured;
        confidence.gpus[sheet.name] = setup.curves.calibrated.contains(sheet.name) ? Basis::calibrated
                                      : is_measured                                ? Basis::measured
                                                                                   : Basis::inherited;
        are_measured &= is_measured;
        has_cpus |= sheet.vendor == "cpu";
    }
    if (!has_cpus) confidence.bands = error_bands_for(are_measured, setup.engine);
    return confidence;
}

}  // namespace rankcast
