#include "sim/cost/error_band.hpp"

#include "base/limits.hpp"

namespace rankcast {

ErrorBands error_bands(Unseen unseen) {
    const Yaml& bands = fitted_file("errors").at(name_in(unseen_names, unseen));
    const auto band = [&](std::string_view key) {
        const Yaml& values = bands.at(key);
        return ErrorBand{values["median"].number(0, 10), values["p90"].number(0, 10),
                         values["rows"].integer(1, limits::requests)};
    };
    return {band("speed"), band("ttft"), band("layout-ratio")};
}

ErrorBands error_bands_for(bool gpus_are_measured, const EngineProfile& engine) {
    return error_bands(gpus_are_measured && engine.is_measured ? Unseen::model : Unseen::gpu);
}

}  // namespace rankcast
