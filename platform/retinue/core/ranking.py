"""Ranks texts against a query with Tantivy's BM25, in memory. Import it where it is used: the library is large."""

import re
import threading
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

from tantivy import Document, Filter, Index, IndexWriter, Occur, Query, SchemaBuilder, TextAnalyzerBuilder, Tokenizer

MAX_QUERY_TERMS = 200
SMALLEST_HEAP = 15_000_000
WRITER_KEPT_SECONDS = 1

_ANALYZER = (
    TextAnalyzerBuilder(Tokenizer.simple())
    .filter(Filter.remove_long(200))
    .filter(Filter.stopword("english"))
    .filter(Filter.ascii_fold())
    .filter(Filter.stemmer("english"))
    .build()
)
_SCHEMA = (
    SchemaBuilder()
    .add_text_field("key", stored=True, tokenizer_name="raw", index_option="basic")
    .add_text_field("group", tokenizer_name="raw", index_option="basic")
    .add_text_field("text", tokenizer_name="words", index_option="freq")
    .build()
)
# Thai, Lao, kana, Han and Hangul, in which spaces do not set words apart
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]{2,}")


def terms(text: str) -> list[str]:
    """The words of a text, without letter case, accents, English endings or the commonest English words."""
    return _ANALYZER.analyze(_prepared(text))


def _prepared(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold()
    return _UNSPACED.sub(lambda run: "".join(f" {a}{b} " for a, b in pairwise(run[0])), text)


class Ranker:
    def __init__(self) -> None:
        self._index = Index(_SCHEMA)
        self._index.register_tokenizer("words", _ANALYZER)
        self._index.config_reader("manual")
        self._lock = threading.Lock()
        self._writer: IndexWriter | None = None
        self._closing: threading.Timer | None = None

    def change(self, *, put: Iterable[tuple[str, str, str]] = (), drop: Iterable[str] = ()) -> None:
        """Drop these keys, then add each key with its group and its text."""
        with self._writing() as writer:
            for key in drop:
                writer.delete_documents_by_term("key", key)
            for key, group, text in put:
                writer.add_document(Document(key=key, group=group, text=_prepared(text)))
            writer.commit()
            self._index.reload()

    @contextmanager
    def _writing(self) -> Iterator[IndexWriter]:
        """Every few changes the whole index is merged. A new writer would wait for that, so one stays for a while."""
        with self._lock:
            if self._closing:
                self._closing.cancel()
            writer, self._writer = self._writer or self._index.writer(SMALLEST_HEAP, num_threads=1), None
            try:
                yield writer
            except BaseException:
                writer.wait_merging_threads()  # which closes it, and drops what was not committed
                raise
            self._writer, self._closing = writer, threading.Timer(WRITER_KEPT_SECONDS, self._close_writer)
            self._closing.start()

    def _close_writer(self) -> None:
        with self._lock:
            if writer := self._writer:
                self._writer = None
                writer.wait_merging_threads()

    def best(self, query: str, *, limit: int, groups: Sequence[str] | None = None) -> list[str]:
        """The keys of texts that share a word with the query, best first. No word of a query is an operator."""
        words = list(dict.fromkeys(terms(query)))[:MAX_QUERY_TERMS]
        wanted = Query.boolean_query(
            [(Occur.Should, Query.term_query(_SCHEMA, "text", word, "freq")) for word in words]
        )
        if groups is not None:
            wanted = wanted.and_must_match(Query.const_score_query(Query.term_set_query(_SCHEMA, "group", groups), 0))
        searcher = self._index.searcher()
        return [searcher.doc(address)["key"][0] for _, address in searcher.search(wanted, limit, count=False).hits]


def ranked(texts: Sequence[str], query: str, *, limit: int) -> list[int]:
    """The places of the texts that fit best, for texts that are searched only once."""
    ranker = Ranker()
    ranker.change(put=((str(place), "", text) for place, text in enumerate(texts)))
    return [int(key) for key in ranker.best(query, limit=limit)]
