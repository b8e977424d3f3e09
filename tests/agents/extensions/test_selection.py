"""Dependency validation, over any set of packages and any stored choices."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from agents.extensions.manifest import Circumstances, Manifest
from agents.extensions.models import ExtensionChoice
from agents.extensions.selection import State, resolve
from agents.extensions.services import DependencyOff, check_selection, switched_on

NAMES = list("abcdef")
RARELY = st.sampled_from([False] * 7 + [True])


def manifest(name, **fields):
    return Manifest(name=name, description=name, version="1", runtime="runners.loop.interface.Extension", **fields)


def resolved(manifests, wishes):
    choices = {name: ExtensionChoice(name=name, enabled=wish) for name, wish in wishes.items()}
    return resolve({each.name: each for each in manifests}, choices, Circumstances(1, {}))


@st.composite
def packages(draw):
    """Mostly sound ones, with now and then a cycle, a missing dependency or a failing check."""
    manifests = []
    for index, name in enumerate(NAMES):
        candidates = [*NAMES, "missing"] if draw(RARELY) else NAMES[:index]
        problem = "Out of order." if draw(RARELY) else None
        manifests.append(
            manifest(
                name,
                requires=tuple(draw(st.lists(st.sampled_from(candidates), max_size=2)) if candidates else ()),
                required=draw(RARELY),
                enabled_by_default=draw(st.booleans()),
                unavailable=lambda circumstances, problem=problem: problem,
            )
        )
    return manifests


@settings(max_examples=200)
@given(packages(), st.dictionaries(st.sampled_from(NAMES), st.booleans()))
def test_exactly_the_sound_extensions_are_available_and_what_is_on_has_its_dependencies(manifests, wishes):
    found = resolved(manifests, wishes)

    sound = set()
    for _ in manifests:
        sound |= {each.name for each in manifests if not each.unavailable(None) and set(each.requires) <= sound}
    assert {name for name, each in found.items() if each.state != State.UNAVAILABLE} == sound
    for name, each in found.items():
        assert bool(each.problem) == (name not in sound)
        assert not each.is_on or all(found[need].is_on for need in each.manifest.requires)
        assert each.is_on or not (each.manifest.required and name in sound)
    check_selection(found, switched_on(found))


@settings(max_examples=200)
@given(packages(), st.sets(st.sampled_from(NAMES)))
def test_a_selection_is_taken_as_it_is_or_refused_with_two_ways_out(manifests, ticked):
    found = resolved(manifests, {})
    chosen = {name for name in ticked if found[name].is_switchable}

    def holds(selection):
        return switched_on(resolved(manifests, {name: name in selection for name in NAMES})) == selection

    if holds(chosen):
        check_selection(found, chosen)
        return
    with pytest.raises(DependencyOff) as refusal:
        check_selection(found, chosen)
    assert holds(chosen | set(refusal.value.dependencies))
    assert holds(chosen - set(refusal.value.dependents))


def test_each_kind_of_fault_is_named():
    found = resolved(
        [
            manifest("hen", requires=("egg",)),
            manifest("egg", requires=("hen",)),
            manifest("orphan", requires=("gone",)),
            manifest("grandchild", requires=("orphan",)),
            manifest("crashes", unavailable=lambda circumstances: 1 / 0),
            manifest("fine"),
        ],
        {},
    )

    assert "requires itself, through egg" in found["hen"].problem
    assert "needs gone, which is missing" in found["orphan"].problem
    assert "needs gone, which is missing" in found["grandchild"].problem
    assert "check failed" in found["crashes"].problem
    assert found["fine"].state == State.ENABLED


def test_a_required_extension_outlasts_a_setting_that_is_no_longer_valid():
    class Settings(BaseModel):
        level: int = 1
        note: str = ""

    manifests = {name: manifest(name, settings=Settings, required=name == "guard") for name in ("guard", "extra")}
    choices = {name: ExtensionChoice(name=name, settings={"level": "high", "note": "kept"}) for name in manifests}

    found = resolve(manifests, choices, Circumstances(1, {}))

    assert (found["guard"].state, found["guard"].settings) == (State.REQUIRED, Settings(note="kept"))
    assert found["extra"].state == State.UNAVAILABLE
