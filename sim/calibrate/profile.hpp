#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/yaml.hpp"
#include "sim/deployment/setup.hpp"

namespace rankcast {

/// A file from `calibrate`: the numbers of one kind of GPU, and of one engine on it, that replace the built-in
/// ones.
class Profile {
public:
    explicit Profile(Yaml file);

    /// The engine that it has costs for, if any, and that engine's version.
    std::optional<Field> engine() const;
    std::optional<Field> engine_version() const;

    bool has_costs_for(const EngineProfile& other) const;
    bool is_for(const Cluster& cluster) const { return sheet_in(cluster) != nullptr; }

    /// Refuses a cluster without its GPU. Costs that are another engine's are left out, with a line in `notes`.
    void apply_to(const Cluster& cluster, CurveLibrary& curves, EngineProfile& engine,
                  std::vector<std::string>& notes) const;

private:
    const GpuSheet* sheet_in(const Cluster& cluster) const;

    Yaml file_;
};

/// The text of a profile with every curve and cost that is not the built-in one.
std::string write_profile(const GpuSheet& gpu, const GpuCurves& curves, const EngineProfile& engine);

}  // namespace rankcast
