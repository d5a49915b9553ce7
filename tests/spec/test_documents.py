import gzip
import json
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.packages import obj, one_operation, parameter, read_tool
from tests.support.packages import write_overlay as write
from toolcharter.build import build
from toolcharter.diagnostics import UnusableInput
from toolcharter.documents import limits as values
from toolcharter.documents import read_document
from toolcharter.spec import load_spec

reuses_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
SPEC = one_operation(
    parameters=[
        parameter("mode", schema={"enum": ["on", "no", "2024-01-02"]}),
        parameter("n", schema={"type": "integer"}, description="Café 😀\nTwo."),
    ],
    returns=obj(id="string"),
)
JSON = json.dumps(SPEC, indent=2, ensure_ascii=False)
YAML = yaml.safe_dump(SPEC, sort_keys=False, allow_unicode=True)
SAVED = {
    "bom": JSON.encode("utf-8-sig"),
    "utf-16": JSON.encode("utf-16"),
    "tabs": json.dumps(SPEC, indent="\t"),
    "yaml": YAML,
    "yaml unquoted": YAML.replace("'200'", "200")
    .replace("- '", "- ")
    .replace("on'", "on")
    .replace("no'", "no")
    .replace("02'", "02"),
    "yaml crlf": YAML.replace("\n", "\r\n").encode("utf-8-sig"),
    "yaml utf-16 without a mark": YAML.encode("utf-16-be"),
    "yaml utf-32": YAML.encode("utf-32"),
    "yaml markers": f"%YAML 1.2\n---\n# note\n{YAML}...\n---\n",
    "yaml tabs on empty lines": YAML.replace("\npaths:", "\n\t\n\t# note\npaths:"),
    "yaml flow": yaml.safe_dump(SPEC, sort_keys=False, default_flow_style=True),
    "json under a comment": f"# note\n{json.dumps(SPEC)}",
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_to_save_a_spec_gives_the_same_package(way, save, tmp_path):
    overlay = write(tmp_path / "clean", SPEC, {"get_thing": read_tool()})
    assert build(overlay, spec=save(SAVED[way])).files == build(overlay).files


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *((word, word) for word in ["on", "no", "2024-01-02", "12:30", "1_000", "="]),
        *((number, number) for number in [".inf", ".nan", "1e999", "9" * 5000]),
        ("0012", 12),
        ("1.10", 1.1),
        ("0o17", 15),
        ("0x1F", 31),
        ("1e3", 1000.0),
        ("9223372036854775807", 2**63 - 1),
        ("TRUE", True),
        ("~", None),
        ("'0012'", "0012"),
        ("!!str 12", "12"),
        ("!!int '12'", 12),
        ('"\\ud83d\\ude00 \\ud83d"', "😀 \ufffd"),
        ("a\x92b\x85c\u2028d", "a\x92b\x85c\u2028d"),
        ("|\n  \tindented", "\tindented"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_yaml_scalars_follow_the_core_schema(text, value, save):
    found = read_document(save(f"key: {text}")).data["key"]
    assert (found, type(found)) == (value, type(value))


def test_yaml_keys_keep_their_spelling(save):
    data = read_document(save("200: a\n1.10: b\ntrue: c\n~: d")).data
    assert list(data) == ["200", "1.10", "true", "~"]


def test_yaml_is_read_without_libyaml(save, monkeypatch):
    monkeypatch.delattr(yaml, "CBaseLoader")
    assert read_document(save(YAML)).data == SPEC


def test_json_holds_only_what_json_can_carry(save):
    text = r'{"a": [NaN, -Infinity, 1.8E+308, "\ud800", "\\ud800", "\ud83d\ude00"]}'
    expected = ["NaN", "-Infinity", "1.8E+308", "\ufffd", "\\ud800", "😀"]
    assert read_document(save(text)).data == {"a": expected}


def test_own_keys_win_over_merged_ones_and_earlier_over_later(save):
    text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc:\n  x: 3\n  <<: [*a, *b]\n"
    document = read_document(save(text), strict_keys=True)
    assert document.data["c"] == {"x": 3, "y": 1, "z": 2}
    assert [document.place("c", key).line for key in "xyz"] == [4, 1, 2]


@pytest.mark.parametrize(
    "text",
    [
        'a:\n b:\n  - 1\n  - é:\n     d: "x"\n',
        '{"a":\n{"b": [\n"]}",\n{"é": {\n"d": "x"}}]}}',
    ],
)
def test_lines_are_those_of_a_key_or_its_nearest_parent(text, save):
    place = read_document(save(text)).place
    keys = ("a", "b", 1, "é", "d", "absent")
    assert [place(*keys[:count]).line for count in range(7)] == [1, 1, 2, 4, 4, 5, 5]
    assert place("a", "b", 0).line == 3
    assert place("a", "b", 7).line == 2


@pytest.mark.parametrize("text", ["a:\n b: 1\n b: 2", '{"a":\n{"b": 1,\n"b": 2}}'])
def test_duplicate_keys_are_errors_only_when_strict(text, save, refusal):
    assert read_document(save(text)).data == {"a": {"b": 2}}
    message = refusal(read_document, save(text), strict_keys=True)
    assert "spec.json:3: error: Duplicate key 'b': it is also on line 2." in message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("# nothing\n", "is empty"),
        ("\n<!DOCTYPE html><html>", "HTML page"),
        ("<?xml version='1.0'?>", "XML"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0", "Git LFS"),
        (
            "a: 1\n<<<<<<< HEAD\nb: 1\n=======\n>>>>>>> x\n",
            ":2: error: The file holds git",
        ),
        ("a: 1\nb: café".encode("latin-1"), ":2: error: The text is not UTF-8"),
        (gzip.compress(b"{}", mtime=0), "gzip"),
        ("a: 1".encode("utf-16")[:-1], "UTF-16"),
        ("a: 1\n---\nb: 2", ":3: error: The file holds several YAML documents"),
        (
            "a:\n\tb: 1",
            ":2: error: This is not valid YAML: the line is indented with a",
        ),
        ("a:\n\xa0\xa0b: 1", "no-break spaces"),
        ("a:\xa01\nb: 2", "a no-break space"),
        ("a: b: c", "Quote text that holds `: `"),
        ('a: "b\nc: d\n', ":1: error: This is not valid YAML: a quote"),
        ("a: [b, c[].d]", "quote text that holds a bracket"),
        ("a: {{ name }}", "template"),
        ("a: !include b", "!include"),
        ("a: !!python/object:os.system {}", "!!python/object"),
        ("a: *b", "has no anchor"),
        ("a: &a [*a]", "inside its own anchor"),
        ("a: {<<: 1}", "merge key"),
        ('{"a": 1,\n}', ":1: error: This is not valid JSON: it has a trailing comma"),
        ('{"a": 1 // note\n}', "a comment"),
        ('{"a": [1, 2', "ends too early"),
        ('{"a": 1}\n{"a": 2}', "more text follows"),
        ("404: Not Found", "no `openapi` or `swagger` key"),
        ("[1]", "only a list"),
        ({"info": {"_postman_id": "1"}, "item": []}, "Postman collection"),
        ({"overlay": "1.0.0"}, "`patches`"),
        ({"openapi": "4.0.0"}, "'4.0.0' is not supported"),
    ],
)
def test_a_refusal_names_the_cause(content, cause, save, refusal):
    assert cause in refusal(load_spec, save(content))


def test_a_wrong_path_is_named(save, tmp_path, refusal):
    save("{}", "openapi.yaml")
    assert "a directory" in refusal(read_document, tmp_path)
    assert "'openapi.yaml'?" in refusal(read_document, tmp_path / "openapi.yml")


@pytest.mark.parametrize("start", ['{"a": ', "{a: "])
def test_nesting_is_limited(start, save, refusal):
    def nested(depth):
        return save(start * depth + "1" + "}" * depth)

    assert read_document(nested(200)).place(*"a" * 300).line == 1
    for depth in (201, 100_000):
        assert "more than 200 levels" in refusal(read_document, nested(depth))


def test_aliases_count_towards_the_limits(save, refusal):
    def chain(first, width, length):
        links = (f"a{n + 1}: &a{n + 1} [{f'*a{n},' * width}]" for n in range(length))
        return save("\n".join([f"a0: &a0 {first}", *links]))

    assert "aliases expand past" in refusal(read_document, chain("x", 10, 9))
    assert "aliases expand past" in refusal(read_document, chain("x" * 9999, 10, 5))
    assert "more than 200 levels" in refusal(read_document, chain("x", 1, 1000))


def test_a_file_past_the_size_limit_is_not_read(save, refusal):
    path = Path(save(""))
    with path.open("wb") as file:
        file.truncate(values.MAX_BYTES + 1)
    assert "larger than 256 MiB" in refusal(read_document, path)


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@reuses_files
@given(value=json_values)
def test_json_reads_the_same_as_yaml(value, save):
    text = json.dumps({"a": value}, ensure_ascii=False, indent=1)
    assert read_document(save(text)).data == {"a": value}
    assert read_document(save(f"# YAML\n{text}")).data == {"a": value}


@reuses_files
@given(text=st.text(' \n\t-:{}[]",&*!|>%#<?\\a1é\x85', max_size=30))
def test_any_text_is_read_or_refused(text, save):
    try:
        document = read_document(save(text), strict_keys=True)
    except UnusableInput as error:
        assert error.diagnostics[0].remedy
    else:
        assert document.place("a", 0).line >= 1


@pytest.mark.parametrize("number", ["1e999", "-1e999", "9" * 400, "-" + "9" * 308])
def test_a_json_number_that_no_double_holds_stays_text(tmp_path, number):
    (tmp_path / "a.json").write_text(f'{{"a": [1, {{"b": {number}}}]}}')
    assert read_document(tmp_path / "a.json").data == {"a": [1, {"b": number}]}
