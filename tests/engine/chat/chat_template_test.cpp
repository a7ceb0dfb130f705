// Every expected text is what `transformers` gave for the same template.

#include "engine/chat/chat_template.hpp"

#include <future>
#include <vector>

#include "base/files.hpp"
#include "base/units.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

using namespace rankcast;
using namespace rankcast::testing;

namespace {

const std::string two_messages =
    R"([{"role": "system", "content": " Be brief. "}, {"role": "user", "content": "héllo😀"}])";

ChatTemplate loaded(const std::string& source) {
    const ScratchFolder folder;
    folder.write("tokenizer_config.json", R"({"bos_token": "<s>", "eos_token": "</s>", "unk_token": null})");
    folder.write("chat_template.jinja", source);
    return ChatTemplate::load(folder.path()).value();
}

ChatTemplate reasoning_template() {
    return loaded(read_file_bytes(source_path("tests/engine/chat/reasoning.jinja"), mebibyte));
}

std::string rendered(const std::string& source, const std::string& variables = "{}",
                     const std::string& messages = two_messages) {
    return loaded(source).render(messages, true, variables);
}

std::string refusal(const std::string& source, const std::string& variables = "{}",
                    const std::string& messages = two_messages) {
    return refusal_of([&] { rendered(source, variables, messages); });
}

std::string refusal_at_load(const std::string& source) {
    return refusal_of([&] { loaded(source); });
}

std::string repeated(const std::string& text, int copies) {
    std::string all;
    for (; copies > 0; --copies) all += text;
    return all;
}

/// Does `step` to `ns.x` again and again, and then prints it.
std::string compounding(const std::string& start, const std::string& step, int times) {
    return "{% set ns = namespace(x=" + start + ") %}{% for i in range(" + std::to_string(times) +
           ") %}{% set ns.x = " + step + " %}{% endfor %}{{ ns.x }}";
}

}  // namespace

TEST_CASE("whitespace is trimmed as with trim_blocks and lstrip_blocks") {
    CHECK(rendered("a\n  {% if true %}\n b\n\t{% endif %}\nc\n\n") == "a\n b\nc\n");
    CHECK(rendered("a \n {%- if true -%} \n b {{- 'c' -}} \n{% endif %}") == "abc");
    CHECK(rendered("  {%+ if true +%}\n  {{ 1 }}\n{% endif %}") == "  \n  1\n");
    CHECK(rendered("a\r\n  {# note #}\r\nb {#- note -#} c") == "a\nbc");
    CHECK(rendered("{{ {'a': {'b': '}}'}} }}") == "{'a': {'b': '}}'}}");
}

TEST_CASE("values print and compare as in Python") {
    CHECK(rendered(R"({{ none }} {{ true }} {{ missing }} {{ (1,) }} {{ [missing, "it's", '\n'] }})") ==
          R"(None True  (1,) [Undefined, "it's", '\n'])");
    CHECK(rendered("{{ '' or [] or 0 }} {{ 'a' and none }} {{ 1 == true }} {{ [1] == (1,) }} {{ 1 < 2 < 2 }}") ==
          "0 None True False False");
    CHECK(rendered("{{ -7 // 2 }} {{ -7 % 2 }} {{ 7 % -2 }} {{ 'ab' * 2 }}") == "-4 1 -1 abab");
    CHECK(rendered("{{ missing is iterable }} {{ 'a' in missing }} {{ none.a is defined }} {{ 'a'.text }}") ==
          "True False False ");
    CHECK(rendered(R"({{ {'a': ['é\x01"', {}], 1: none} | tojson }} {{ [1, []] | tojson(indent=1) }})") ==
          "{\"a\": [\"é\\u0001\\\"\", {}], \"1\": null} [\n 1,\n []\n]");
}

TEST_CASE("operators bind as in Jinja") {
    CHECK(rendered("{{ ' a ' + ' b ' | trim + '.' }}") == " a b.");
    CHECK(rendered("{{ 1 ~ 2 * 3 }} {{ not 1 == 2 }} {{ -1 | string | length }}") == "16 True 2");
    CHECK(rendered("{{ 'a' if false }}{{ 'b' if false else 'c' if true else 'd' }}") == "c");
    CHECK(rendered("{{ (1 == 1) != (2 % 2 == 0) }} {{ not missing is defined }}") == "False True");
}

TEST_CASE("strings are counted in code points") {
    CHECK(rendered("{% set s = messages[1].content %}{{ s | length }} {{ s[-1] }} {{ s[1:-2] }} {{ s[::-2] }}{{ "
                   "s[9] }}") == "6 😀 éll 😀lé");
    CHECK(rendered(R"({{ '\u3000\x1c a\u200b\xa0' | trim | length }} {{ 'éaè'.strip('èx') }})") == "2 éa");
    CHECK(rendered(
              R"({{ ' a\u2003b  c '.split(none, 1) }} {{ 'a,,b'.split(',') }} {{ 'aaa'.replace('a', 'b', 2) }})") ==
          "['a', 'b  c '] ['a', '', 'b'] bba");
}

TEST_CASE("names have Jinja's scopes") {
    CHECK(rendered("{% set x = 1 %}{% for i in range(2) %}{{ x }}{% set x = 2 %}{{ x }}{% endfor %}{{ x }}") ==
          "12121");
    CHECK(
        rendered(
            "{% set ns = namespace(n=0) %}{% for i in [1, 2] %}{% set ns.n = ns.n + i %}{% endfor %}{{ ns.n }}") ==
        "3");
    CHECK(rendered("{% for i in [1] %}[{{ messages | length }}]{% endfor %}{% set messages = 1 %}") == "[0]");
    CHECK(rendered("{% macro f(a, b=a) %}{{ a ~ b ~ i ~ z }}{% endmacro %}{% set z = 0 %}{% for i in [1] %}{{ f(i) "
                   "}}{% endfor %}") == "110");
    CHECK(rendered("{% set x %}a{% set y = 1 %}{% endset %}{% generation %}{{ x }}{% endgeneration %}{{ y }}") ==
          "a");
}

TEST_CASE("loops and generators behave as in Jinja") {
    CHECK(
        rendered(
            "{% for i in range(5) if i is odd %}{{ loop.index }}{{ loop.last }}{{ loop.previtem }} {% endfor %}") ==
        "1False 2True1 ");
    CHECK(rendered("{% for i in [1] %}{% break %}{% else %}else{% endfor %}") == "else");
    CHECK(rendered("{% for k, v in messages[0] | items %}{{ k }}={{ v }};{% endfor %}") ==
          "role=system;content= Be brief. ;");
    CHECK(rendered("{{ messages | selectattr('role', 'equalto', 'user') | map(attribute='content') | join }}") ==
          "héllo😀");
    CHECK(rendered("{{ 'true' if [] | select else 'false' }}") == "true");
}

TEST_CASE("a whole template renders, on several threads at once") {
    const auto render = [chat = reasoning_template()] {
        return chat.render(R"([{"role": "user", "content": " Hi "},
                               {"role": "assistant", "content": "<think>Hm</think>\nYes"},
                               {"role": "user", "content": "{{ 1 }}"}])",
                           true, R"({"enable_thinking": false})");
    };
    std::vector<std::future<std::string>> texts(4);
    for (auto& text : texts) text = std::async(std::launch::async, render);
    for (auto& text : texts)
        CHECK(text.get() ==
              "<s><|im_start|>system\nBe "
              "brief.</"
              "s>\n<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\nYes<|im_end|>\n<|im_start|>user\n{{ 1 "
              "}}<|im_end|>\n<|im_start|>assistant\n<think></think>");
}

TEST_CASE("a long chat fits in the budget of steps") {
    const std::string turn = R"({"role": "user", "content": ")" + repeated("word ", 20) + "\"}";
    const std::string messages = "[" + repeated(turn + ",", 40'000) + turn + "]";
    CHECK(reasoning_template().render(messages, true, "{}").size() > 4'000'000);
}

TEST_CASE("the template and its tokens are found as in transformers") {
    const ScratchFolder folder;
    const auto text = [&] { return ChatTemplate::load(folder.path()).value().render(two_messages, false, "{}"); };
    CHECK(!ChatTemplate::load(folder.path()));
    folder.write("tokenizer_config.json", R"({"chat_template": null})");
    CHECK(!ChatTemplate::load(folder.path()));
    folder.write("tokenizer_config.json", R"({"chat_template": [{"name": "rag", "template": ""}]})");
    CHECK_THAT(refusal_of(text), has("no template named 'default'"));
    folder.write("tokenizer_config.json", R"({"chat_template": "\n{% raw %}"})");
    CHECK_THAT(refusal_of(text), has("tokenizer_config.json: chat_template, line 2: ") && has("'raw'"));
    folder.write("tokenizer_config.json", R"({"bos_token": {"__type": "AddedToken", "content": "<s>"},
        "chat_template": [{"name": "default", "template": "{{ bos_token }}"}, {"name": "rag", "template": ""}]})");
    CHECK(text() == "<s>");
    folder.write("special_tokens_map.json", R"({"bos_token": {"content": "<old>"}})");
    CHECK(text() == "<old>");
    folder.write("chat_template.jinja", "{{ add_generation_prompt }} {{ tools }}");
    CHECK(text() == "False None");
    folder.write("chat_template.jinja", "\xff");
    CHECK_THAT(refusal_of(text), has("not UTF-8"));
    folder.write("tokenizer_config.json", "{");
    CHECK_THAT(refusal_of(text), has("tokenizer_config.json: it is not a JSON object"));
}

TEST_CASE("what we cannot follow is refused by name, as soon as any chat would meet it") {
    CHECK_THAT(refusal_at_load("a\n{% include 'b' %}"), has("chat_template.jinja:2: ") && has("the tag 'include'"));
    CHECK_THAT(refusal_at_load("\n\n{{ messages | groupby('role') }}"), has(":3: ") && has("the filter 'groupby'"));
    CHECK_THAT(refusal_at_load("{{ 'a'.zfill(2) }}"), has("the method 'zfill'"));
    CHECK_THAT(refusal_at_load("{{ messages[0].items }}"), has("the attribute 'items'"));
    CHECK_THAT(refusal_at_load("{{ 1 / 2 }}"), has("the operator `/`"));
    CHECK_THAT(refusal_at_load("{{ pad_token }}"), has("'pad_token'"));
    CHECK_THAT(refusal_at_load("{{ strftime_now('%z') }}"), has("'%z'"));
    CHECK_THAT(refusal_at_load("{% set g = [1] | select %}{{ g | list }}{{ g | list }}"), has("a second pass"));
    CHECK_THAT(refusal_at_load("{% set ns = namespace() %}{% set ns.me = ns %}"), has("a namespace inside"));
    CHECK_THAT(refusal_at_load("{% if true %}"), has("'endif' is missing"));
    CHECK_THAT(refusal_at_load("{{ 'a }}"), has("a string is not closed"));
    CHECK_THAT(refusal_at_load("{% macro f() %}{{ 1 | nosuch }}{% endmacro %}"), has("no filter 'nosuch'"));

    const std::string rare = "{% if rare %}{{ 1.5 }}{% endif %}{{ unk_token }}{{ strftime_now('%Y') | length }}";
    CHECK(rendered(rare) == "4");
    CHECK_THAT(refusal(rare, R"({"rare": true})"), has("the float '1.5'"));
    CHECK_THAT(refusal("{{ messages[-1].content | upper }}"), has("not ASCII"));
}

TEST_CASE("a template's own errors reach the client") {
    CHECK(refusal_at_load("{{ raise_exception('No') }}") == "accepted");
    CHECK_THAT(refusal("{{ raise_exception('Roles must alternate') }}"), has("Roles must alternate"));
    CHECK_THAT(refusal("\n{{ messages[0].name + 'a' }}"), has(":2: ") && has("'name' is undefined"));
}

TEST_CASE("a request is data, and cannot replace what the template relies on") {
    CHECK(rendered("{{ x }}{{ bos_token }}", R"({"x": "{{ 1 }}", "bos_token": "B"})") == "{{ 1 }}B");
    CHECK(rendered("{{ messages }}", "{}", R"([{"role": "a", "name": null, "content": "b", "reasoning": "c"}])") ==
          "[{'thinking': 'c', 'role': 'a', 'content': 'b', 'reasoning': 'c', 'reasoning_content': 'c'}]");
    for (const std::string name : {"messages", "tools", "range", "raise_exception", "continue_final_message"})
        CHECK_THAT(refusal("", "{\"" + name + "\": 1}"), has("chat_template_kwargs: '" + name + "' cannot be set"));
    CHECK_THAT(refusal("", "[]"), has("an object is expected"));
    CHECK_THAT(refusal("", repeated("[", 100'000)), has("64 levels"));
    CHECK_THAT(refusal("", "{}", "[]"), has("at least one"));
    CHECK_THAT(refusal("", "{}", R"([{"role": "user"}])"), has("its role or its content"));
    CHECK_THAT(refusal("", "{}", "[\"\xff\"]"), has("not valid JSON"));
}

TEST_CASE("no template can take unbounded stack, time or memory") {
    for (const char* link : {"not ", "-", "1 + ", "a.", "a if a else "})
        CHECK_THAT(refusal("{{ " + repeated(link, 10'000) + "a }}"), has("levels of nesting"));
    CHECK_THAT(refusal("{{ " + repeated("(", 10'000) + repeated(")", 10'000) + " }}"), has("levels of nesting"));
    CHECK_THAT(refusal(repeated("{% if 1 %}", 10'000)), has("levels of nesting"));
    CHECK_THAT(refusal("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}"), has("levels of nesting"));
    CHECK_THAT(refusal("{{ range(100001) }}"), has("100,000 items in a range"));
    CHECK_THAT(refusal("{{ 999999999999 * 999999999999 }}"), has("past 64 bits"));
    const ChatTemplate busy = loaded("{{ '' * times | default(1) }}done");
    CHECK_THAT(refusal_of([&] { busy.render(two_messages, true, R"({"times": 999999999999})"); }), has("steps"));
    CHECK(busy.render(two_messages, true, "{}") == "done");
    CHECK_THAT(refusal(compounding("'a'", "ns.x ~ ns.x", 40)), has("bytes of text"));
    CHECK_THAT(refusal(compounding("[]", "[ns.x]", 100)), has("levels in a value"));
    CHECK_THAT(refusal(compounding("[]", "[ns.x, ns.x]", 60)), has("chat is limited to"));
}
