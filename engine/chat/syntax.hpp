#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/chat/value.hpp"

namespace rankcast::jinja {

/// Each comment gives a node's parts.
enum class Form {
    literal,
    unsupported,  ///< refused only if it is reached, as much of a template is for tools
    variable,
    list,
    tuple,
    dict,         ///< key, value, key, value...
    attribute,    ///< owner
    item,         ///< owner, key
    slice,        ///< owner, start, stop, step
    call,         ///< callee, arguments...
    method,       ///< owner, arguments...
    filter,       ///< subject, arguments...
    test,         ///< subject, arguments...
    keyword,      ///< the value of an argument or the default of a parameter, or the right side of a comparison
    negation,     ///< operand
    logical,      ///< left, right
    arithmetic,   ///< left, right
    comparison,   ///< left, keywords...
    conditional,  ///< condition, result if true, result if false
    capture,      ///< frame
    // Statements. Any other node in their place is printed.
    block,       ///< statements...
    frame,       ///< statements..., which have a scope of their own
    branch,      ///< condition, block, condition, block...
    loop,        ///< subject, target, condition, frame, frame for `else`
    assignment,  ///< value, target
    macro,       ///< frame, keywords...
    leave_loop,
    next_pass,
};

struct Node {
    Form form = Form::literal;
    Value value;  ///< a literal's value, or else the node's name or symbol
    std::vector<Node> parts;
    int line = 0;
    int levels = 1;
    std::vector<std::string> hidden_names;  ///< those that are undefined as a frame starts

    const std::string& name() const { return value.text(); }
};

/// The template as a frame.
Node parse_template(std::string_view source);

/// Does what Jinja's compiler does with names: fills in `hidden_names`, and rejects filters and tests that do not
/// exist.
void resolve_names(Node& root);

}  // namespace rankcast::jinja
