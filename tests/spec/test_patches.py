import pytest

from toolcharter.documents import read_document
from toolcharter.spec import load_spec

SPEC = """\
openapi: 3.1.0
a: &shared
  list: [1, 2, 3]
  text: old
b: *shared
"""


@pytest.fixture
def patch(save):
    def apply(*actions, rest=""):
        text = "overlay: 1.2.0\nactions:\n" + "".join(f"- {a}\n" for a in actions)
        document = read_document(save(text + rest, "patch.yaml"), strict_keys=True)
        return load_spec(save(SPEC, "spec.yaml"), patches=[document])

    return apply


def test_the_compliant_sets(outside_spec):
    overlays = list(outside_spec("overlay-compliant-sets.tar").rglob("overlay.yaml"))
    assert len(overlays) == 8
    for overlay in overlays:
        source = str(overlay.with_name("openapi.yaml"))
        expected = read_document(overlay.with_name("output.yaml")).data
        assert load_spec(source, patches=[read_document(overlay)]).data == expected


@pytest.mark.parametrize(
    ("action", "items", "text"),
    [
        ("{target: $.a, update: {list: [4], text: new}}", [1, 2, 3, 4], "new"),
        ("{target: $.a.list, update: {x: 1}}", [1, 2, 3, {"x": 1}], "old"),
        ("{target: '$.a.list[*]', update: 0}", [0, 0, 0], "old"),
        ("{target: '$.a.list[0,2,0,-1]', remove: true}", [2], "old"),
        ("{target: '$.a.list[?@ > 1]', remove: yes, update: 9}", [1], "old"),
        ("{target: $.a.list, copy: $.a.list}", [1, 2, 3, 1, 2, 3], "old"),
        ("{target: $.a.text, copy: $.openapi}", [1, 2, 3], "3.1.0"),
    ],
)
def test_an_action_changes_its_target_and_no_alias_of_it(action, items, text, patch):
    data = patch(action).data
    assert data["a"] == {"list": items, "text": text}
    assert data["b"] == {"list": [1, 2, 3], "text": "old"}


def test_one_update_in_two_places_is_two_values(patch):
    data = patch(
        '{target: \'$["a","b"]\', update: {new: {x: 1}}}',
        "{target: $.a.new, update: {x: 2}}",
    ).data
    assert (data["a"]["new"], data["b"]["new"]) == ({"x": 2}, {"x": 1})


def test_a_reusable_action(patch):
    spec = patch(
        "{$ref: '#/components/actions/re~1word', target: $.b}",
        rest="components:\n actions:\n  re/word:\n   fields: {update: {text: new}}",
    )
    assert spec.data["b"]["text"] == "new"
    assert str(spec.place_at("b", "text")).endswith("patch.yaml:7")


def test_a_value_is_placed_where_it_was_last_written(patch):
    spec = patch(
        "target: $.a\n  update:\n    new:\n      x: 1\n      y: 1",
        "{target: $.a.new, update: {y: 2}}",
    )
    assert str(spec.place_at("a", "new", "x")).endswith("patch.yaml:6")
    assert str(spec.place_at("a", "new", "y")).endswith("patch.yaml:8")
    assert str(spec.place_at("a", "text")).endswith("spec.yaml:4")


def test_every_faulty_action_is_reported_on_its_line(patch, refusal):
    faults = {
        "{target: $.a.lost, remove: true}": "Did you mean 'list'?",
        "{target: $.nothing, update: {}}": "matches nothing",
        "{target: $.paths./a, remove: true}": "not valid JSONPath",
        "{target: $.a, updates: {}}": "Did you mean 'update'?",
        "{target: $.a}": "does nothing",
        "{update: {}}": "no `target`",
        "{target: $.a, update: {list: 1}}": "a number where the spec has a list",
        "{target: $.a.*, update: 1}": "a mix",
        "{target: $.a, copy: $.*}": "must match one",
        "{target: $.a, copy: $.b, update: {}}": "both",
        "{target: $, remove: true}": "the whole spec",
        "{target: $.a, $ref: '#/gone'}": "not to an action",
    }
    lines = refusal(patch, *faults).splitlines()
    for number, (line, cause) in enumerate(zip(lines, faults.values(), strict=True), 3):
        assert f"patch.yaml:{number}: error" in line
        assert cause in line


def test_patches_cannot_grow_a_spec_without_end(patch, refusal, monkeypatch):
    monkeypatch.setattr("toolcharter.spec.patches.MAX_WRITTEN_VALUES", 1000)
    doubling = ["{target: $.a.list, copy: $.a.list}"] * 40
    assert "more than 1,000 values" in refusal(patch, *doubling)
