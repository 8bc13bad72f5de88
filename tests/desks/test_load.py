import sys

import pytest

from deskhand.desks.load import SAMPLE_DESKS, load_desk
from deskhand.state.errors import InputError

MODULE = """
from deskhand import Assistant, ScriptedModel

def build(name="built"):
    return Assistant(name=name, model=ScriptedModel([]))

def needy(name):
    return build(name)

def broken():
    raise RuntimeError("no\\nluck")

ready = build("ready")
number = 3
"""


@pytest.fixture(autouse=True)
def modules(tmp_path, monkeypatch):
    (tmp_path / "my_desk.py").write_text(MODULE)
    (tmp_path / "bad_desk.py").write_text("import not_installed_anywhere")
    monkeypatch.syspath_prepend(tmp_path)
    yield
    if module := sys.modules.pop("my_desk", None):
        module.ready.close()


@pytest.mark.parametrize(
    ("spec", "name"),
    [*((name, name) for name in SAMPLE_DESKS), ("my_desk:ready", "ready"), ("my_desk:build", "built")],
)
def test_a_desk_is_a_sample_an_object_or_a_function(spec, name):
    with load_desk(spec) as desk:
        assert desk.name == name


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("suport", "Give support"),
        ("", "Give support"),
        ("my_desk.py:ready", "module:object"),
        ("./my_desk:ready", "module:object"),
        ("nowhere:desk", "No module named 'nowhere'"),
        ("bad_desk:desk", "not_installed_anywhere"),
        ("my_desk:missing", "no attribute 'missing'"),
        ("my_desk:number", "Name an Assistant"),
        ("my_desk:needy", "needs arguments"),
        ("my_desk:broken", "RuntimeError: no luck"),
    ],
)
def test_a_desk_that_cannot_be_loaded_gets_one_line_with_the_cause(spec, cause):
    with pytest.raises(InputError, match=cause) as error:
        load_desk(spec)
    assert "\n" not in str(error.value)
