#pragma once

namespace rankcast {

struct Sampling {
    float temperature = 0;  ///< 0 takes the largest logit, and the lowest id among equals
    int top_k = 0;          ///< 0 for all; applied before `top_p`
    float top_p = 1;        ///< keeps the fewest most likely tokens whose probability reaches it

    template <class Archive>
    void serialize(Archive& archive) {
        archive(temperature, top_k, top_p);
    }
};

/// What decides one row's token: the first of those kept, in order of falling probability and then rising id, at
/// which the cumulative probability passes `uniform`.
struct Draw {
    Sampling sampling;
    float uniform = 0;  ///< in [0, 1)

    template <class Archive>
    void serialize(Archive& archive) {
        archive(sampling, uniform);
    }
};

}  // namespace rankcast
