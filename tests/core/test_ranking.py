import pytest
from hypothesis import given
from hypothesis import strategies as st

from retinue.core.ranking import Ranker, ranked

TEXTS = [
    "Run the migrations first.",
    "Le café ferme tôt.",
    "Größe der Datei",
    "数据库迁移要先备份",
    "Сборка идёт долго",
]


@pytest.mark.parametrize(
    ("query", "place"),
    [
        ("MIGRATING", 0),
        ("cafe", 1),
        ("cafe\u0301", 1),
        ("GRÖSSE", 2),
        ("如何迁移", 3),
        ("СБОРКА", 4),
        ("-first: AND (", 0),
    ],
)
def test_words_match_however_they_are_typed(query, place):
    assert ranked(TEXTS, query, limit=5) == [place]


@given(st.text())
def test_any_query_is_only_words(query):
    assert set(ranked(TEXTS, query, limit=5)) <= set(range(len(TEXTS)))


@pytest.mark.parametrize("writer_kept", [0, 0.2])
def test_changes_hold_across_merges_and_a_failed_one_leaves_nothing(monkeypatch, writer_kept):
    monkeypatch.setattr("retinue.core.ranking.WRITER_KEPT_SECONDS", writer_kept)
    ranker = Ranker()
    with pytest.raises(TypeError):
        ranker.change(put=[("half", "", "tea"), ("bad", "", None)])

    for number in range(20):
        ranker.change(put=[(f"{kind}{number}", "", "tea") for kind in "ab"], drop=[f"b{number - 1}"])

    assert set(ranker.best("tea", limit=99)) == {"b19", *(f"a{number}" for number in range(20))}
