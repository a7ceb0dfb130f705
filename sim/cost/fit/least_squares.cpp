#include "sim/cost/fit/least_squares.hpp"

#include <cmath>
#include <unsupported/Eigen/LevenbergMarquardt>

namespace rankcast {
namespace {

/// The solver is unbounded, so it works on angles whose sines sweep each parameter's range.
std::vector<double> parameters_at(const Eigen::VectorXd& angles, const std::vector<Bounds>& bounds) {
    std::vector<double> parameters;
    for (Eigen::Index index = 0; index < angles.size(); ++index) {
        parameters.push_back(
            std::lerp(bounds[index].lowest, bounds[index].highest, (1 + std::sin(angles[index])) / 2));
    }
    return parameters;
}

struct RobustResiduals : Eigen::DenseFunctor<double> {
    std::vector<Bounds> bounds;
    Residuals residuals;
    double outlier_scale;

    int operator()(const Eigen::VectorXd& angles, Eigen::VectorXd& softened) const {
        Eigen::Index row = 0;
        for (const double residual : residuals(parameters_at(angles, bounds))) {
            const double scaled = residual / outlier_scale;
            softened[row++] = std::copysign(std::sqrt(2 * (std::sqrt(1 + scaled * scaled) - 1)), residual);
        }
        return 0;
    }
};

}  // namespace

std::vector<double> fit_bounded(const std::vector<Bounds>& bounds, const Residuals& residuals,
                                double outlier_scale) {
    constexpr double start_angle = -0.3;
    constexpr int most_evaluations = 5000;
    Eigen::VectorXd angles = Eigen::VectorXd::Constant(std::ssize(bounds), start_angle);
    const auto rows = static_cast<int>(residuals(parameters_at(angles, bounds)).size());
    Eigen::NumericalDiff<RobustResiduals> problem(
        RobustResiduals{{static_cast<int>(bounds.size()), rows}, bounds, residuals, outlier_scale});
    Eigen::LevenbergMarquardt<decltype(problem)> solver(problem);
    solver.setMaxfev(most_evaluations);
    solver.setFactor(1);  // short first steps, or the angles wrap round
    solver.minimize(angles);
    return parameters_at(angles, bounds);
}

}  // namespace rankcast
