#include <set>
#include <span>

#include "base/text.hpp"
#include "engine/chat/bounds.hpp"
#include "engine/chat/python_text.hpp"
#include "engine/chat/syntax.hpp"

namespace rankcast::jinja {

namespace {

constexpr std::string_view all_jinja_filters =
    "abs attr batch capitalize center count d default dictsort e escape filesizeformat first float forceescape "
    "format groupby indent int items join last length list lower map max min pprint random reject rejectattr "
    "replace "
    "reverse round safe select selectattr slice sort string striptags sum title tojson trim truncate unique upper "
    "urlencode urlize wordcount wordwrap xmlattr";
constexpr std::string_view all_jinja_tests =
    "boolean callable defined divisibleby eq equalto escaped even false filter float ge greaterthan gt in integer "
    "iterable le lessthan lower lt mapping ne none number odd sameas sequence string test true undefined upper";

/// Jinja settles a frame's variables before it runs. If a frame's first mention of a name sets it, outside any
/// `if`, and no frame around it mentions the name, then it starts undefined, even if the request has such a
/// variable.
class FrameNames {
public:
    /// `parameters` are a loop's target or a macro's parameters.
    FrameNames(Node& frame, std::span<Node> parameters, const FrameNames* outer) : frame_(frame), outer_(outer) {
        for (Node& parameter : parameters) {
            mentioned_.insert(parameter.name());
            note(parameter, false);
        }
        for (Node& statement : frame.parts) note(statement, false);
        for (const auto& [inner, its_parameters] : inner_frames_) FrameNames{*inner, its_parameters, this};
    }

private:
    bool is_mentioned(const std::string& name) const {
        return mentioned_.contains(name) || (outer_ != nullptr && outer_->is_mentioned(name));
    }

    void note_set(const Node& target, bool is_in_branch) {
        if (!is_in_branch && !is_mentioned(target.name())) frame_.hidden_names.push_back(target.name());
        mentioned_.insert(target.name());
    }

    void note(Node& node, bool is_in_branch) {
        const std::span parts(node.parts);
        if (node.form == Form::variable) {
            mentioned_.insert(node.name());
        } else if (node.form == Form::frame) {
            inner_frames_.emplace_back(&node, std::span<Node>());
        } else if (node.form == Form::loop) {
            note(parts[0], is_in_branch);
            inner_frames_.emplace_back(&parts[3], parts.subspan(1, 1));
            note(parts[4], is_in_branch);
        } else if (node.form == Form::macro) {
            note_set(node, is_in_branch);
            inner_frames_.emplace_back(&parts[0], parts.subspan(1));
        } else if (node.form == Form::assignment && parts[1].form != Form::attribute) {
            note(parts[0], is_in_branch);
            for (const Node& name : parts[1].form == Form::tuple ? std::span(parts[1].parts) : parts.subspan(1))
                note_set(name, is_in_branch);
        } else {
            for (Node& part : parts) note(part, is_in_branch || node.form == Form::branch);
        }
    }

    Node& frame_;
    const FrameNames* outer_;
    std::set<std::string> mentioned_;
    std::vector<std::pair<Node*, std::span<Node>>> inner_frames_;
};

/// Under a condition, Jinja lets an unknown filter or test pass until it is reached.
void check_names(const Node& node, bool is_under_condition, bool is_in_macro) {
    try {
        if (node.form == Form::variable &&
            is_among(node.name(), is_in_macro ? "self varargs kwargs caller" : "self"))
            refuse("the variable " + in_quotes(node.name()));
        if (node.form == Form::filter && !is_under_condition && !is_among(node.name(), all_jinja_filters))
            fail("there is no filter " + in_quotes(node.name()));
        if (node.form == Form::test && !is_under_condition && !is_among(node.name(), all_jinja_tests))
            fail("there is no test " + in_quotes(node.name()));
    } catch (Stop& stop) {
        stop.line = node.line;
        throw;
    }
    is_under_condition |= node.form == Form::branch || node.form == Form::conditional;
    is_in_macro |= node.form == Form::macro || (node.form == Form::capture && node.name() == "generation");
    for (const Node& part : node.parts) {
        const bool leaves_frame = node.form == Form::frame || node.form == Form::macro ||
                                  (node.form == Form::loop && &part != node.parts.data());
        check_names(part, is_under_condition && !leaves_frame, is_in_macro);
    }
}

}  // namespace

void resolve_names(Node& root) {
    check_names(root, false, false);
    FrameNames{root, {}, nullptr};
}

}  // namespace rankcast::jinja
