#pragma once

#include <algorithm>
#include <vector>

#include "loads/request.hpp"

namespace rankcast {

/// Sequences that decode together. It keeps only sums over them, so a step costs the same however many there are.
class DecodeSet {
public:
    /// What a sequence, or all of them, would hold at one step.
    struct Size {
        double context_tokens = 0;
        double windowed_tokens = 0;
        double blocks = 0;

        void add(const Size& more, double times) {
            context_tokens += more.context_tokens * times;
            windowed_tokens += more.windowed_tokens * times;
            blocks += more.blocks * times;
        }
    };

    struct Member {
        RequestId id = 0;
        int steps_left = 0;
        Size at_end;
        Size growth;  ///< in each step

        Size now() const {
            Size size = at_end;
            size.add(growth, -steps_left);
            return size;
        }
    };

    int count() const { return static_cast<int>(members_.size()); }
    const Size& size() const { return size_; }
    const Size& growth() const { return growth_; }
    /// Until the first of them ends. There must be one.
    int steps_left() const { return members_.front().steps_left - steps_; }

    void add(Member member) {
        count_in(member, 1);
        member.steps_left += steps_;
        members_.push_back(member);
        std::ranges::push_heap(members_, std::greater(), &Member::steps_left);
    }

    void run(int steps) {
        steps_ += steps;
        size_.add(growth_, steps);
    }

    Member take_first_to_end() {
        std::ranges::pop_heap(members_, std::greater(), &Member::steps_left);
        return take_any();
    }

    Member take_newest() {
        std::iter_swap(std::ranges::max_element(members_, {}, &Member::id), members_.end() - 1);
        const Member newest = take_any();
        std::ranges::make_heap(members_, std::greater(), &Member::steps_left);
        return newest;
    }

    /// Takes over the sequences of `other`, until it has `most`.
    void fill_from(DecodeSet& other, int most) {
        if (other.count() > count() && count() + other.count() <= most) {
            members_.swap(other.members_);
            std::swap(steps_, other.steps_);
            std::swap(size_, other.size_);
            std::swap(growth_, other.growth_);
        }
        while (other.count() > 0 && count() < most) add(other.take_any());
    }

private:
    void count_in(const Member& member, int times) {
        size_.add(member.now(), times);
        growth_.add(member.growth, times);
    }

    Member take_any() {
        Member member = members_.back();
        members_.pop_back();
        member.steps_left -= steps_;
        count_in(member, -1);
        return member;
    }

    std::vector<Member> members_;  ///< a heap, with each `steps_left` counted from before this set's first step
    int steps_ = 0;
    Size size_;
    Size growth_;
};

}  // namespace rankcast
