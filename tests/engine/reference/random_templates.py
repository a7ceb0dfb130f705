"""Random Jinja, with operands of mostly the right type so that most of it renders."""

import random

SPACES = ["", "", " ", "  ", "\n", "\t", " \n ", "\n\n", "\r\n", "\xa0", "\u3000\n", "\x1c"]
# `$S` stands for a string, `$I` an integer, `$L` a list, `$D` a dict, `$A` anything and `$V` a variable.
LEAVES = {
    "S": [
        *["''", "' a b  c '", "'a'", '"it\'s"', r"'\n\t\\\d\x7f\x01'", r"'é\u00a0😀\U0001F600'", "'a' 'B'", "'}}'"],
        *["messages[0].content", "messages[-1]['role']", "eos_token", "'role'", "'</think>'", "' '"],
    ],
    "I": ["0", "1", "2", "-1", "-3", "7", "true", "False"],
    "L": ["[]", "[1, 2, 3]", "['a', 'b',]", "(1,)", "()", "messages", "[none, true]", "('a', ' ')"],
    "D": ["{}", "{'a': 1, 'b': {'c': []}, 'a': 2}", "messages[0]", "{1: 'x'}", "dict(a='b')"],
    "A": ["none", "missing", "$V", "$V", "ns.n", "tools", "add_generation_prompt", "enable_thinking"],
    "V": ["x", "y", "z"],
}
RULES = {
    "S": [
        *["$S + $S", "$A ~ $A", "($S)[$I:$I]", "($S)[::$I]", "($S)[$I:]", "($S)[$I]", "$A|string", "$A|trim"],
        *["($S).strip()", "($S).lstrip($S)", "($S).rstrip($S)", "$S|trim($S)", "($S).replace($S, $S, $I)"],
        *["$S|replace($S, $A)", "$A|tojson", "($A)|tojson(indent=$I)", "$L|join($S)", "($S).join($L)", "$S * $I"],
        *["$S|upper", "($S).capitalize()", "$A|lower", "$A|default($S)", "$A|d($S, true)"],
    ],
    "I": ["$I + $I", "$I - $I", "$I * $I", "$I // $I", "$I % $I", "-$I", "$L|length", "$S|count", "($I)"],
    "L": [
        *["$L + $L", "[$A, $A]", "($A, $A)", "($L)[$I:$I]", "($L)[$I::$I]", "($L)[:$I:-1]", "($S).split()"],
        *["($S).split($S)", "($S).split(none, $I)", "($S).split($S, maxsplit=$I)", "$A|list", "$D|items|list"],
        *["range($I, $I, $I)|list", "range($I)|list", "($D).items()|list", "($D).values()|list", "$L|select|list"],
        *["$L|reject('equalto', $A)|list", "$L|selectattr('role', '==', 'user')|list", "$L|map('trim')|list"],
        *["$L|rejectattr('name', 'defined')|list", "$L|map(attribute='role')|list"],
    ],
    "D": ["{$S: $A}", "{'items': $A, 'a': $A}"],
    "A": [
        *["$S", "$I", "$L", "$D"] * 4,
        *["not $A", "$A and $A", "$A or $A", "$A if $A", "$A if $A else $A", "$A == $A", "$A != $A", "$A in $L"],
        *["$S in $S", "$A not in $A", "$I < $I <= $I", "$S >= $S", "$I > $I", "($A)[$A]", "($A).a", "($L)[$I]"],
        *[
            "($D).items",
            "($D)['items']",
            "($D).get($S)",
            "($D).get('a', $A)",
            "$A|first",
            "$A|last",
            "not $L|select",
        ],
        *["($S).startswith($S)", "($S).endswith(($S, $S))", "$A is defined", "$A is not none", "$A is string"],
        *["$A is mapping", "$A is iterable", "$A is sequence", "$A is number", "$A is integer", "$A is boolean"],
        *["$A is true", "$A is false", "$I is odd", "$A is eq $I", "$A is in($L)", "($A)"],
    ],
}
# `<` and `>` stand for a tag's ends, `$B` for a body, and `$P` for a body within a loop.
STATEMENTS = [
    *["{{ $A }}", "{{- $V -}}", "{{ $V }}", "{{+ $S }}", "text", "{# note #}", "{#- note -#}", "{#+ note +#}"],
    *["<set $V = $A>", "<set $V = $I>", "<set $V, $V = ($I, $S)>"],
    "<set ns.n = ns.n ~ $I>",
]
BLOCKS = [
    *["<if $A>$B<endif>", "<if $V>$B<elif $A>$B<else>$B<endif>", "<for $V in $L>$P<endfor>"],
    *["<for $V in ($A) if $A>$P<else>$B<endfor>", "<for x, y in ($D).items() if y>$P<endfor>"],
    *["<set $V>$B<endset>", "<generation>$B<endgeneration>", "{{ f($A) }}", "{{ f(y=$I) }}"],
]
LOOP_STATEMENTS = [
    *["<if $A><break><endif>", "<if loop.first><continue><endif>", "{{ loop.index0 ~ loop.last ~ loop.revindex }}"],
    "{{ loop.previtem }}{{ loop.nextitem }}{{ loop.index ~ loop.length ~ loop.revindex0 }}",
]


def filled(rng: random.Random, pattern: str, depth: int) -> str:
    first, *holes = pattern.split("$")
    return first + "".join(piece(rng, hole[0], depth) + hole[1:] for hole in holes)


def statement(rng: random.Random, pattern: str, depth: int) -> str:
    ends = {"<": ["{% ", "{% ", "{%- ", "{%+ "], ">": [" %}", " %}", " -%}", " +%}"]}
    tagged = "".join(rng.choice(ends.get(letter, [letter])) for letter in pattern)
    return rng.choice(SPACES) + filled(rng, tagged, depth) + rng.choice(SPACES)


def piece(rng: random.Random, kind: str, depth: int) -> str:
    if kind in "BP":
        choices = STATEMENTS + (BLOCKS if depth > 0 else []) + (LOOP_STATEMENTS * 2 if kind == "P" else [])
        return "".join(statement(rng, rng.choice(choices), depth - 1) for _ in range(rng.randint(1, 3)))
    has_rules = kind in RULES and (rng.random() < 0.8 if depth > 0 else kind == "A" and rng.random() < 0.5)
    if has_rules and depth <= 0:
        return piece(rng, rng.choice("SILD"), 0)
    return filled(rng, rng.choice((RULES if has_rules else LEAVES)[kind]), depth - 1)


def random_template(rng: random.Random) -> str:
    start = "{% set ns = namespace(n=0) %}"
    if rng.random() < 0.5:
        return start + "{{ " + piece(rng, "A", rng.randint(1, 4)) + " }}"
    return start + statement(rng, "<macro f(x, y=z)>$B<endmacro>", 0) + piece(rng, "B", 2) + piece(rng, "B", 2)
