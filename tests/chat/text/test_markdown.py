import random
import re
import sys

import pytest

from silo_state.chat._text import blocks as _blocks
from silo_state.chat._text import markdown as _markdown
from silo_state.chat._text.markdown import MarkdownStream


def drawn(text):
    return MarkdownStream().add(text)[1]


def frames(chunks):
    stream, shown = MarkdownStream(), []
    for chunk in chunks:
        kept, new = stream.add(chunk)
        assert kept <= len(shown)
        shown = shown[:kept] + new
        yield shown


def styled(paragraph):
    return {span.text: span.styles for span in paragraph.spans if span.styles}


def test_emphasis_nests_and_spans_a_kept_line_break():
    (text,) = drawn("**a *b*\nc** ~~d~~ `*e*`")
    assert text.text == "a b\nc d *e*"
    assert styled(text) == {
        "a ": ("bold",),
        "b": ("bold", "italic"),
        "c": ("bold",),
        "d": ("strike",),
        "*e*": ("code",),
    }


def test_headings_rules_and_quotations_have_their_kinds():
    shown = drawn("## C# ##\n#1\n\n* * *\n> a\n> > b\n\n    c")
    assert [(p.kind, p.text, p.level, p.quote) for p in shown] == [
        ("heading", "C#", 2, 0),
        ("text", "#1", 0, 0),
        ("rule", "", 0, 0),
        ("text", "a", 0, 1),
        ("text", "b", 0, 2),
        ("code", "c", 0, 0),
    ]


def test_lists_nest_and_keep_their_numbers_and_boxes():
    shown = drawn("9. a\n   - b\n     - [x] c\n10. d\n\n    e\n\nf")
    assert [(p.indent, p.marker, p.text, p.gap) for p in shown] == [
        (1, "9.", "a", True),
        (2, "◦", "b", False),
        (3, "☑", "c", False),
        (1, "10.", "d", False),
        (1, "", "e", True),
        (0, "", "f", True),
    ]


def test_table_rows_are_as_wide_as_the_heading():
    above, table, below = drawn("See:\n| a | b |\n|:--|--:|\n| `x\\|y` |\n| 1 | 2 | 3 |\n\nEnd")
    cells = [["".join(span.text for span in cell) for cell in row] for row in table.cells]
    assert cells == [["a", "b"], ["x|y", ""], ["1", "2"]]
    assert (above.text, below.text) == ("See:", "End")


def test_link_shows_its_target_and_opens_only_on_a_click(opened_links):
    (text,) = drawn("[a](https://example.com/a), https://example.com/b.")
    actions = [span.action for span in text.spans if span.action]
    assert [each.hint for each in actions] == ["https://example.com/a", "https://example.com/b"]
    assert opened_links == []
    actions[0].run()
    assert opened_links == ["https://example.com/a"]


@pytest.mark.parametrize("target", ["file:///a", "javascript:a()", "a.py", "ssh://a", "data:,a"])
def test_other_links_and_images_are_only_text(target):
    (text,) = drawn(f"[a]({target}) ![b]({target}) <{target}>")
    assert not any(span.action or "link" in span.styles for span in text.spans)


def test_html_is_shown_and_an_image_is_its_description():
    (text,) = drawn("<b>a</b> <img src=a.png> ![b](https://example.com/b.png)")
    assert (text.kind, text.text) == ("text", "<b>a</b> <img src=a.png> b")
    assert text.spans[-1].action.hint == "https://example.com/b.png"


def test_fence_is_highlighted_across_lines_and_copied_as_written():
    code = 'def f():\n\n\t"""a\n\tif"""  # b'
    header, *lines = drawn(f"```python\n{code}\n```")
    assert (header.spans[0].text, header.spans[-1].action.copies) == ("python", code)
    assert [each.text for each in lines] == code.split("\n")
    assert styled(lines[0]) == {"def": ("magenta",), "f": ("blue",)}
    assert styled(lines[3]) == {'\tif"""': ("green",), "# b": ("dim",)}


def test_fence_ends_with_its_quotation_and_not_at_a_shorter_fence():
    shown = drawn("> ````\n> ```\nafter")
    assert [(p.kind, p.text) for p in shown[1:]] == [("code", "```"), ("text", "after")]


@pytest.mark.parametrize("prefix", ["", "> ", "  "])
def test_fence_never_flickers(prefix):
    lines = ["```py", "# a", "", "- b", "```", "c"]
    kinds = []
    for shown in frames("- Run:\n" + "\n".join(prefix + each for each in lines)):
        assert not any("`" in each.text for each in shown)
        if len(shown) > 1 or len(kinds) > 1:
            assert [each.kind for each in shown][: len(kinds)] == kinds
        kinds = [each.kind for each in shown]
    assert kinds == ["text", "code_header", "code", "code", "code", "text"]


def test_underlined_headings_lazy_lines_and_references():
    shown = drawn("a\n===\n> b\nc\n\n[d]: https://example.com\n[d]\n")
    assert [(p.text, p.level, p.quote) for p in shown[:2]] == [("a", 1, 0), ("b\nc", 0, 1)]
    assert shown[-1].spans[0].action.hint == "https://example.com"


def test_text_is_no_heading_while_an_item_is_typed():
    assert all(p.kind == "text" for shown in frames("a\n- b\n  - c") for p in shown)


def test_long_lists_keep_their_count_and_depth():
    shown = drawn("1. a\n" * 100 + "   - b\n" * 100)
    assert [p.marker for p in shown] == [f"{n}." for n in range(1, 101)] + ["◦"] * 100
    assert not any(p.gap for p in shown[1:])


def test_item_goes_on_after_its_fence():
    shown = drawn("1. a\n1. b\n   ```\n   c\n   ```\n   d\n1. e\n")
    assert [(p.indent, p.marker, p.text) for p in shown[-3:]] == [
        (1, "", "c"),
        (1, "", "d"),
        (1, "3.", "e"),
    ]


_PIECES = [
    *["\n"] * 8,
    *("```", "```py\n", "~~~", "`", "- ", "1. ", "  ", "\t", "> ", "# ", "---", "\r", "**", "_"),
    *("a|b\n-|-\n", "|", "[ ] ", "[a](http://a)", "![", "]", "<a>", "\\", '"""', "a", "b " * 450),
]


@pytest.mark.parametrize(("has_extra", "is_cramped"), [(True, False), (True, True), (False, True)])
def test_any_chunks_give_the_same_paragraphs(has_extra, is_cramped, monkeypatch):
    if is_cramped:
        monkeypatch.setattr(_markdown, "_LONGEST_LINE", 500)
        monkeypatch.setattr(_blocks, "_MOST_LINES", 4)
        monkeypatch.setattr(_blocks, "_MOST_TABLE_LINES", 3)
    monkeypatch.setattr(_markdown, "find_spec", lambda name: has_extra)
    for seed in range(150):
        choose = random.Random(seed)
        text = "".join(choose.choices(_PIECES, k=choose.randrange(80)))
        cuts = [0, *sorted(choose.choices(range(len(text) + 1), k=30)), len(text)]
        *_, last = frames(map(text.__getitem__, map(slice, cuts, cuts[1:])))
        assert last == drawn(text), seed


_BLOCKS = [
    *("a **b\nc** d", "# a", "a\n===", "***", "    a\n\n    b", "> a\nb\n>\n> - c", "-", "7. a"),
    *("- a\n  - b\n\n    c", "1. a\n1. b", "1. a\n\n   b", " * a\n * b", "a|b\n-|-\n1|2\n"),
    *("```py\na\n\n- b\n```", "1. a\n   ```\n    b\n   ```\n   c", "> ~~~\n> a\n> ~~~"),
    "- a\n\n  b|c\n  -|-\n  1|2\n  ```\n  d\n  ```",
]


def test_settling_early_changes_nothing(monkeypatch):
    texts = []
    for choose in map(random.Random, range(200)):
        blocks = choose.choices(_BLOCKS, k=8)
        texts.append("".join(each + choose.choice(["\n", "\n\n"]) for each in blocks))
    early = [drawn(text) for text in texts]
    monkeypatch.setattr(_blocks, "_may_settle", lambda tail: re.search("```|~~~", tail[-1]))
    assert early == [drawn(text) for text in texts]


@pytest.mark.parametrize(
    ("start", "filler", "count"),
    [
        ("", "A line of a hard-wrapped paragraph that is some seventy characters long.\n", 100),
        ("", "word ", 1500),
        ("", "**bold** [link](https://example.com) ", 150),
        ("> ", "a\n> ", 100),
        ("- ", "a\n  - ", 130),
        ("- ", "a\n- ", 130),
    ],
)
def test_emphasis_is_not_cut_in_a_long_block(start, filler, count):
    emphasis = "**one\ntwo**" if "\n" in filler else "**one two**"
    for size in (count // 7, count // 4, count // 3, count):
        shown = drawn(start + (filler * size) + emphasis + "\n")
        assert not any("*" in each.text for each in shown)


def test_emphasis_in_items_is_whole_where_a_long_item_is_ended():
    shown = drawn("- a\n" + "  - **b\n    c\n    d**\n" * 100)
    assert [each.text for each in shown[1:]] == ["b\nc\nd"] * 100


def test_long_paragraph_goes_on_in_another_and_loses_nothing():
    lines = [str(number) for number in range(300)]
    shown = drawn("\n".join(lines))
    assert len(shown) == 3
    assert "\n".join(each.text for each in shown).split("\n") == lines


def test_long_table_goes_on_under_the_same_heading():
    tables = drawn("See:\na|b\n-|-\n" + "".join(f"{number}|x\n" for number in range(80)))[1:]
    firsts = [[row[0][0].text for row in table.cells] for table in tables]
    assert firsts == [["a", *map(str, range(40))], ["a", *map(str, range(40, 80))]]


def test_table_with_too_many_columns_is_text():
    assert [p.kind for p in drawn("|a" * 30 + "|\n" + "|-" * 30 + "|")] == ["table"]
    assert [p.kind for p in drawn("|a" * 31 + "|\n" + "|-" * 31 + "|")] == ["text"]


def test_link_uses_the_whole_of_a_definition_far_above():
    *_, shown = frames("[a]: https://example.com/a\n\nb\n\nc\n\n[a]")
    assert shown[-1].spans[0].action.hint == "https://example.com/a"


@pytest.mark.parametrize("line", ["a b\n", "- a\n", "> a\n", "1|2\n", "\n"])
def test_twice_the_lines_are_twice_the_parsing(line, monkeypatch):
    sizes, parse = [], _blocks._PARSER.parse

    def measured(text, env):
        sizes.append(len(text))
        return parse(text, env)

    monkeypatch.setattr(_blocks._PARSER, "parse", measured)
    start = "a|b\n-|-\n" if "|" in line else "- a\n"
    totals = []
    for count in (250, 500):
        sizes.clear()
        list(frames([start, *[line] * count]))
        totals.append(sum(sizes))
    assert totals[1] <= 2.5 * totals[0]


def test_without_the_extra_each_line_is_plain(monkeypatch):
    monkeypatch.setitem(sys.modules, "markdown_it", None)
    shown = drawn("# a\n  *b*\n\nc")
    assert [(p.text, p.gap) for p in shown] == [("# a", True), ("  *b*", False), ("c", True)]


@pytest.mark.parametrize(
    ("start", "chunk"),
    [
        ("```py\n", "a = 1\n"),
        ("1. a\n   ```py\n", "   a = 1\n"),
        ("", "- a\n"),
        ("", "word " * 9),
        ("", "a b\n"),
        ("a|b\n-|-\n", "1|2\n"),
    ],
)
def test_a_chunk_redraws_only_the_end_of_a_long_block(start, chunk):
    stream = MarkdownStream()
    stream.add(start + chunk * 2000)
    kept, new = stream.add(chunk)
    assert kept and len(new) <= 8


@pytest.mark.parametrize("piece", ["[", "![a](", "`a", "> ", "- ", "*a", "<", "|", "x"])
@pytest.mark.parametrize("start", ["", "```java\n"])
def test_hostile_text_gives_shallow_and_short_paragraphs(start, piece):
    shown = drawn(start + piece * 30_000 + "end")
    assert shown[-1].text.endswith("end")
    assert all(each.indent + each.quote <= 8 and len(each.text) <= 8000 for each in shown)


@pytest.mark.parametrize("around", ["{}", "See {}.", "(see {})", "({}), or"])
@pytest.mark.parametrize("path", ["Tk", "Tk_(software)", "Tk_(software)#History", "a_(b_(c))/d"])
def test_bare_address_keeps_its_own_brackets_and_no_others(around, path):
    address = f"https://example.com/{path}"
    (text,) = drawn(around.format(address))
    assert [span.action.hint for span in text.spans if span.action] == [address]


def test_bare_address_goes_on_past_a_bracket_that_never_closes():
    address = "https://example.com/?f=(a&b=2"
    (text,) = drawn(f"See {address}.")
    assert [span.action.hint for span in text.spans if span.action] == [address]


def test_nested_list_of_any_length_keeps_its_depth_and_count():
    shown = drawn("1. a\n1. b\n" + "   1. c\n      - d\n" * 150 + "1. e")
    inner = [each for number in range(1, 151) for each in ((2, f"{number}."), (3, "•"))]
    assert [(p.indent, p.marker) for p in shown] == [(1, "1."), (1, "2."), *inner, (1, "3.")]


@pytest.mark.parametrize(
    ("start", "line"),
    [("- a\n", "  - b\n"), ("", "> a\n>\n"), ("> ~~~\n", "> a\n"), ("", "[a]: b\n")],
)
def test_a_chunk_parses_only_a_few_lines_whatever_came_before(start, line, monkeypatch):
    stream, sizes, parse = MarkdownStream(), [], _blocks._PARSER.parse
    stream.add(start + line * 50)
    monkeypatch.setattr(
        _blocks._PARSER,
        "parse",
        lambda text, env: sizes.append(text.count("\n")) or parse(text, env),
    )
    stream.add(line)
    assert max(sizes) <= 10
