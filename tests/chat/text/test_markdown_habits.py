"""What agents write that plain CommonMark would get wrong."""

import pytest

from silo_state.chat._text.markdown import MarkdownStream


def spans_of(text, *arguments):
    return [span for each in MarkdownStream(*arguments).add(text)[1] for span in each.spans]


def clicked(text, folder="/project"):
    places = []
    for span in spans_of(text, places.append, folder):
        if span.action:
            span.action.run()
    return [(each.path, each.line) for each in places]


@pytest.mark.parametrize(
    ("target", "path", "line"),
    [
        *(
            (f"/a/b.py{end}", "/a/b.py", 42)
            for end in (":42", ":42:7", ":42-50", "#L42", "#L42-L50", "#L42C3", "#L42:50")
        ),
        ("/a/b.md#usage", "/a/b.md", None),
        ("file:///a/b%20c.py#L42", "/a/b c.py", 42),
        ("file://localhost/a.py:42", "/a.py", 42),
        ("file:/a.py", "/a.py", None),
        ("file:///C:/a.py:42", "C:/a.py", 42),
        (r"C:\a\b.py:42", r"C:\a\b.py", 42),
        ("</a b/结.py:42>", "/a b/结.py", 42),
        ("a.py:42", "/project/a.py", 42),
        ("./src/a.py", "/project/src/a.py", None),
    ],
)
@pytest.mark.parametrize("form", ["[a]({})", "![]({})", "[a]\n\n[a]: {}"])
def test_link_to_a_file_goes_to_its_place(form, target, path, line, opened_links):
    assert clicked(form.format(target))[0] == (path, line)
    assert opened_links == []


@pytest.mark.parametrize(
    "target",
    ["#top", "ssh://a", "tel:12", "//a/b", "file://a/b", "file:////a/b", "www.a.org", "/a%0Ab", ""],
)
def test_what_is_no_local_file_is_no_place(target):
    assert clicked(f"[a]({target})") == []


@pytest.mark.parametrize("path", ["pkg/__init__.py", "a/*b*/c", "~a/_b_/c", "维基", "a_(b)"])
@pytest.mark.parametrize(
    "around",
    [
        "a {} b",
        "看{}\uff0c再",
        "\uff08{}\uff09再",
        "{}。再",
        "「{}」再",
        "**{}**再",
        "_{}_",
        "“{}”再",
    ],
)
def test_bare_address_is_whole_and_ends_where_the_sentence_goes_on(around, path):
    address = f"https://example.com/{path}"
    links = [span for span in spans_of(around.format(address)) if span.action]
    assert [(span.text, span.action.hint) for span in links] == [(address, address)]


@pytest.mark.parametrize("inner", ["结论\uff1a", "「引用」", "“引用”", "테스트(a)", "50%"])
@pytest.mark.parametrize(("mark", "style"), [("**", "bold"), ("~~", "strike")])
def test_emphasis_needs_no_space_in_cjk(inner, mark, style):
    spans = spans_of(f"前{mark}{inner}{mark}后{mark}{inner}{mark}后")
    assert [span.text for span in spans if style in span.styles] == [inner, inner]


def test_patterns_and_names_in_cjk_keep_their_marks():
    text = "匹配*.py和*.js的变量_名_字"
    assert [span.text for span in spans_of(text)] == [text]


def test_br_breaks_a_line_only_in_a_cell():
    table, text = MarkdownStream().add("a|b\n-|-\n1<br>2<BR />3|`<br>`<b>\n\n4<br>5")[1]
    assert ["".join(span.text for span in cell) for cell in table.cells[1]] == [
        "1\n2\n3",
        "<br><b>",
    ]
    assert text.text == "4<br>5"


@pytest.mark.parametrize("start", ["a\n", "a\n\n", "````\na\n"])
@pytest.mark.parametrize("last", ["~", "~~", "`", "``", "```", "~~~ b", "--", "="])
def test_finished_message_shows_its_last_line(start, last):
    assert MarkdownStream().add(start + last, is_last=True)[1][-1].text.endswith(last)


def test_open_fence_is_not_redrawn_for_each_chunk_that_may_be_the_last():
    stream = MarkdownStream()
    stream.add("```\n" + "a\n" * 50, is_last=True)
    kept, new = stream.add("b", is_last=True)
    assert (kept, [each.text for each in new]) == (51, ["b"])


@pytest.mark.parametrize("phrase", ["**a b c**", "`a b c`", "[a b c](http://a 'd e')", "_a b c_"])
def test_style_is_whole_wherever_it_falls_in_a_long_paragraph(phrase):
    for before in range(180, 210):
        spans = spans_of(f"{'x' * before} {phrase} end")
        assert [span.text for span in spans if span.styles] == ["a b c"]
