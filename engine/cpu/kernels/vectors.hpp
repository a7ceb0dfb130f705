// Highway includes each kernel file once for every instruction set, and this guard lets the header in each time.
#if defined(RANKCAST_VECTORS_TOGGLE) == defined(HWY_TARGET_TOGGLE)
#ifdef RANKCAST_VECTORS_TOGGLE
#undef RANKCAST_VECTORS_TOGGLE
#else
#define RANKCAST_VECTORS_TOGGLE
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rankcast::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::CappedTag<float, 16>;
using Floats = hn::Vec<FloatTag>;
inline constexpr FloatTag floats;
inline constexpr int lanes = hn::MaxLanes(floats);
/// How many vectors of sums a kernel can keep in registers beside its operands.
inline constexpr int accumulators = HWY_TARGET == HWY_AVX2 ? 8 : 16;

HWY_INLINE Floats load(const float* from) {
    return hn::LoadU(floats, from);
}

/// Widens BF16 or F16.
template <class Narrow>
HWY_INLINE Floats load(const Narrow* from) {
    return hn::PromoteTo(floats, hn::LoadU(hn::Rebind<Narrow, FloatTag>(), from));
}

HWY_INLINE void store(Floats values, float* to) {
    hn::StoreU(values, floats, to);
}

HWY_INLINE Floats broadcast(float value) {
    return hn::Set(floats, value);
}

HWY_INLINE float sum_of(Floats values) {
    return hn::GetLane(hn::SumOfLanes(floats, values));
}

HWY_INLINE float max_of(Floats values) {
    return hn::GetLane(hn::MaxOfLanes(floats, values));
}

/// Highway's `Exp` is right only while the result's exponent fits. It gives 0 at the lower of these bounds.
HWY_INLINE Floats saturating_exp(Floats values) {
    return hn::Exp(floats, hn::Min(hn::Max(values, broadcast(-105)), broadcast(88)));
}

}  // namespace rankcast::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
