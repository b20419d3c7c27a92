"""A corpus: documents as one flat array of term numbers."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wordurn._core.arrays import Array, frozen_bytes
from wordurn._core.errors import InputError
from wordurn._corpus.counts import (
    CountData,
    Vocabulary,
    count_tokens,
    is_numbered,
    without_row_labels,
)
from wordurn._corpus.filtering import Filters
from wordurn._corpus.metadata import Ids, Metadata, document_table
from wordurn._corpus.pipeline import Phrases, Pipeline, Prepared, text_rules
from wordurn._corpus.preprocessing import GIVEN, Preprocessing, Tokenizer
from wordurn._corpus.sentences import sentence_ends
from wordurn._corpus.stop_words import StopWords
from wordurn._corpus.texts import require_documents
from wordurn._corpus.tokens import Tokens, document_blocks, number_tokens, subset
from wordurn._corpus.words import REVISION, RULES

if TYPE_CHECKING:
    from scipy.sparse import csr_array

AS_GIVEN = Preprocessing(
    GIVEN, lowercase=False, min_length=0, rules_for_text=RULES, revision=REVISION
)


class WholeCorpus(NamedTuple):
    """What a sample knows of the corpus that it was drawn from, and that Dask workers held."""

    n_documents: int
    n_empty: int
    digest: str
    reading: dict[str, Any]  # The options that say where the documents are in its parts.
    frequencies: Array

    @property
    def n_tokens(self) -> int:
        return int(self.frequencies.sum())


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Documents as term numbers, with their ids and metadata.

    Make one with `read_corpus`, `from_texts`, `from_tokens` or `from_counts`. Empty documents
    keep their place, so the rows of every result line up with the documents.

    Attributes
    ----------
    terms : numpy.ndarray
        The term number of each token, as int32.
    offsets : numpy.ndarray
        Document `d` holds `terms[offsets[d]:offsets[d + 1]]`.
    vocabulary : tuple of str
        The terms, in the order of their numbers.
    metadata : pandas.DataFrame
        A row for each document, indexed by its id.
    texts : tuple of str or None
        The original texts, if there were any and they were kept.
    notes : tuple of str
        What reading dropped or assumed. Printing the corpus shows them.

    Examples
    --------
    >>> import wordurn as wu
    >>> corpus = wu.Corpus.from_texts(["Ships carry cod.", "Cod prices rose."])
    >>> corpus.n_documents, corpus.n_terms, corpus.n_tokens
    (2, 5, 6)
    """

    terms: Array  # int32, one a token
    offsets: Array  # int64, one a document and one more
    vocabulary: tuple[str, ...]
    metadata: pd.DataFrame
    texts: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()
    _preprocessing: Preprocessing = AS_GIVEN
    _dropped_terms: tuple[str, ...] = ()  # not saved
    _sentences: Array | None = None  # where each starts among the terms
    _given_vocabulary: tuple[str, ...] = ()  # the counts' own, if filtering changed it
    _whole: WholeCorpus | None = None  # if this is a sample that stands for it

    __iter__ = None  # or Python would iterate through __getitem__

    def __post_init__(self) -> None:
        for name in "terms", "offsets":
            object.__setattr__(self, name, frozen_bytes(getattr(self, name)))

    @classmethod
    def from_texts(
        cls,
        texts: Iterable[str | None],
        *,
        ids: Ids = None,
        metadata: Metadata = None,
        stop_words: StopWords = "auto",
        extra_stop_words: Iterable[str] = (),
        min_df: float | None = None,
        max_df: float | None = None,
        max_terms: int | None = None,
        min_length: int | None = None,
        lowercase: bool = True,
        phrases: Phrases = None,
        tokenizer: Tokenizer | None = None,
        base_forms: str | None = None,
        drop_duplicates: bool = False,
        drop_boilerplate: bool = False,
        split: str | int | None = None,
        keep_texts: bool | None = None,
        memory_map: bool = False,
    ) -> Self:
        """Split raw texts into words, and drop stop words, numbers and rare words.

        Parameters
        ----------
        texts : iterable of str
            One string a document, read once. A missing value is an empty document.
        ids : iterable, optional
            Unique ids. By default the index of `texts` or `metadata`, or 0, 1, 2...
        metadata : pandas.DataFrame or mapping, optional
            A table with one row a document.
        stop_words : str, iterable of str or None, default "auto"
            "auto" detects the languages. Or give languages such as "de" or "en,fr", or the words.
        extra_stop_words : iterable of str, optional
            Words to drop as well.
        min_df : int or float, optional
            Drop terms found in fewer documents: an int is a number and a float a share.
            By default 2, or 1 for fewer than 50 documents.
        max_df : int or float, optional
            Drop terms found in more documents, as a number or a share.
        max_terms : int, optional
            Keep only this many of the commonest terms.
        min_length : int, optional
            Drop words with fewer characters. By default 2, or 1 with `tokenizer`.
        lowercase : bool, default True
            Whether the built-in tokeniser lowers the case.
        phrases : iterable of str or "auto", optional
            Phrases to keep as one term, such as ["New York"], or "auto" to learn them.
        tokenizer : callable, optional
            Your own function from a text to its tokens. A saved fit cannot hold it.
        base_forms : {"lemmas", "stems"}, optional
            Merge the forms of a word. A stem is shown by its commonest spelling.
        drop_duplicates : bool, default False
            Drop each document that repeats an earlier one, exactly or nearly.
        drop_boilerplate : bool, default False
            Take out the lines and passages that many documents repeat, such as a footer.
        split : "paragraphs" or int, optional
            Make each paragraph a document, or each chunk of up to so many words. A part keeps its
            document's metadata, and has that document's id in the column "parent".
        keep_texts : bool, optional
            Keep the texts for reports. By default, up to 100 million characters.
        memory_map : bool, default False
            Hold the tokens in a temporary file, not in memory.

        Returns
        -------
        Corpus
            The documents, with notes on what was dropped.

        Examples
        --------
        >>> import wordurn as wu
        >>> texts = ["The ships left New York.", "Cod prices rose by 5%."]
        >>> wu.Corpus.from_texts(texts, phrases=["New York"]).to_tokens()
        [['ships', 'left', 'new_york'], ['cod', 'prices', 'rose']]
        """
        filters = Filters.checked(
            stop_words, extra_stop_words, min_df, max_df, max_terms, base_forms
        )
        rules = text_rules(tokenizer, lowercase, min_length)
        steps = phrases, drop_duplicates, drop_boilerplate, split
        pipeline = Pipeline(rules, filters, *steps, keep_texts, memory_map)
        return cls._assemble(pipeline.run(texts, lambda n: document_table(n, ids, metadata, texts)))

    @classmethod
    def from_tokens(
        cls,
        documents: Iterable[Iterable[str]],
        *,
        ids: Ids = None,
        metadata: Metadata = None,
        stop_words: StopWords = None,
        min_df: float | None = None,
        max_df: float | None = None,
        max_terms: int | None = None,
        memory_map: bool = False,
    ) -> Self:
        """Take a list of tokens for each document, and filter nothing unless asked.

        Parameters
        ----------
        documents : iterable of iterable of str
            Each document's tokens, read once.
        ids : iterable, optional
            Unique ids. By default the index of the data or of `metadata`, or 0, 1, 2...
        metadata : pandas.DataFrame or mapping, optional
            A table with one row a document.
        stop_words : str or iterable of str, optional
            Languages such as "de" or "en,fr", "auto" to detect them, or the words to drop.
        min_df, max_df : int or float, optional
            Drop terms found in fewer, or more, documents: an int is a number and a float a share.
        max_terms : int, optional
            Keep only this many of the commonest terms.
        memory_map : bool, default False
            Hold the tokens in a temporary file, not in memory.

        Returns
        -------
        Corpus
            The documents, with terms numbered in order of first appearance.

        Examples
        --------
        >>> import wordurn as wu
        >>> wu.Corpus.from_tokens([["ship", "cod"], ["cod"]]).terms.tolist()
        [0, 1, 1]
        """
        filters = Filters.checked(stop_words, (), min_df, max_df, max_terms)
        require_documents("documents", documents)
        tokens = number_tokens(documents, memory_map=memory_map)
        table = document_table(len(tokens.offsets) - 1, ids, metadata, documents)
        return cls._assemble(Prepared(filters.apply(tokens, AS_GIVEN), table))

    @classmethod
    def from_counts(
        cls,
        counts: CountData,
        *,
        vocabulary: Vocabulary = None,
        ids: Ids = None,
        metadata: Metadata = None,
        stop_words: StopWords = None,
        min_df: float | None = None,
        max_df: float | None = None,
        max_terms: int | None = None,
        memory_map: bool = False,
    ) -> Self:
        """Take documents × terms counts, and filter nothing unless asked.

        Parameters
        ----------
        counts : array-like, sparse matrix, pandas.DataFrame or iterable of bags
            A matrix with a row a document, a DataFrame with a column a term, a gensim corpus,
            or one mapping from term to count a document.
        vocabulary : iterable of str or mapping, optional
            The columns' terms: a list, a gensim `Dictionary` or scikit-learn's `vocabulary_`.
            Without it they are "0", "1", "2"...
        ids : iterable, optional
            Unique ids. By default the index of the data or of `metadata`, or 0, 1, 2...
        metadata : pandas.DataFrame or mapping, optional
            A table with one row a document.
        stop_words : str or iterable of str, optional
            Languages such as "de" or "en,fr", "auto" to detect them, or the words to drop.
        min_df, max_df : int or float, optional
            Drop terms found in fewer, or more, documents: an int is a number and a float a share.
        max_terms : int, optional
            Keep only this many of the commonest terms.
        memory_map : bool, default False
            Hold the tokens in a temporary file, not in memory.

        Returns
        -------
        Corpus
            The documents, each with its tokens in the order of the vocabulary.

        Examples
        --------
        >>> import wordurn as wu
        >>> wu.Corpus.from_counts([[2, 0], [1, 1]], vocabulary=["ship", "cod"]).to_tokens()
        [['ship', 'ship'], ['ship', 'cod']]
        """
        filters = Filters.checked(stop_words, (), min_df, max_df, max_terms)
        labels = []
        if isinstance(counts, pd.DataFrame):
            names, counts = counts.columns, without_row_labels(counts)
            labels = list(names[: len(names) - len(counts.columns)])
        tokens = count_tokens(counts, vocabulary, memory_map)
        table = document_table(len(tokens.offsets) - 1, ids, metadata, counts)
        numbered_by_user = vocabulary is not None or is_numbered(tokens.vocabulary)
        given = tokens.vocabulary if numbered_by_user else ()
        corpus = cls._assemble(Prepared(filters.apply(tokens, AS_GIVEN), table), given)
        notes = [f"The column {name!r} labels the rows, so it is no term." for name in labels]
        return replace(corpus, notes=(*notes, *corpus.notes))

    @classmethod
    def _from_arrays(
        cls,
        terms: Array,
        offsets: Array,
        vocabulary: Iterable[str],
        metadata: pd.DataFrame | None = None,
    ) -> Self:
        """Wrap trusted arrays. Without metadata, documents are numbered from 0."""
        if metadata is None:
            metadata = pd.DataFrame(index=pd.RangeIndex(len(offsets) - 1, name="document"))
        return cls(
            np.asarray(terms, np.int32), np.asarray(offsets, np.int64), tuple(vocabulary), metadata
        )

    @classmethod
    def _assemble(cls, prepared: Prepared, given_vocabulary: tuple[str, ...] = ()) -> Self:
        (tokens, preprocessing, dropped_terms, notes), table, texts = prepared
        lengths = np.diff(tokens.offsets)
        if not len(tokens.terms):
            raise InputError(f"The corpus is empty: its {len(lengths):,} documents hold no words.")
        if n_empty := np.count_nonzero(lengths == 0):
            first = table.index[[int(np.argmin(lengths))]].tolist()[0]
            notes += (f"Empty documents, kept in place: {n_empty:,}. The first is {first!r}.",)
        kept = None if texts is None else tuple(texts)
        terms, offsets, vocabulary, sentences = tokens
        given = () if given_vocabulary == vocabulary else given_vocabulary
        private = preprocessing, dropped_terms, sentences, given
        return cls(terms, offsets, vocabulary, table, kept, notes, *private)

    @property
    def n_documents(self) -> int:
        """The number of documents, empty ones included."""
        return len(self.offsets) - 1

    @property
    def n_terms(self) -> int:
        """The number of distinct terms in the vocabulary."""
        return len(self.vocabulary)

    @property
    def n_tokens(self) -> int:
        """The number of tokens: occurrences of terms, in all documents."""
        return len(self.terms)

    @property
    def ids(self) -> pd.Index:
        """Each document's id."""
        return self.metadata.index

    @property
    def lengths(self) -> Array:
        """The number of tokens in each document."""
        return np.diff(self.offsets)

    def token_documents(self) -> Array:
        """The position of each token's document.

        Returns
        -------
        numpy.ndarray
            An int32 for each entry of `terms`.
        """
        return np.repeat(np.arange(self.n_documents, dtype=np.int32), self.lengths)

    def token_sentences(self) -> Array:
        """The number of each token's sentence.

        A sentence ends at a blank line, or at a full stop, question mark or exclamation mark that
        does not close an abbreviation. It never spans two documents.

        Returns
        -------
        numpy.ndarray
            An int32 for each entry of `terms`. The numbers run from 0 through the whole corpus,
            and a sentence that has no token left gets none.

        Raises
        ------
        InputError
            If the corpus was not made from text, or was split by your own `tokenizer` and did not
            keep its texts.

        Examples
        --------
        >>> import wordurn as wu
        >>> corpus = wu.Corpus.from_texts(["Dr. Hale sells cod. It is. Prices rose!", "Ships sail"])
        >>> corpus.token_sentences().tolist()
        [0, 0, 0, 0, 1, 1, 2, 2]
        """
        starts = self._sentences
        if starts is None and self.texts is None:
            raise InputError(
                "The corpus has no sentences. Make it from raw text, and with keep_texts=True if "
                "you pass a tokenizer."
            )
        if starts is None:
            spans = map(self._spans, range(self.n_documents))
            within = (np.searchsorted(where[:, 0], sentence_ends(text)) for text, where in spans)
            starts = np.concatenate([[0], *map(np.add, self.offsets, within)])
        sizes = np.diff(np.union1d(starts, self.offsets))
        return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)

    def to_counts(self) -> "csr_array":
        """The documents × terms matrix.

        Returns
        -------
        scipy.sparse.csr_array
            How often each term occurs in each document.
        """
        from scipy import sparse

        blocks = [sparse.csr_array((0, self.n_terms), dtype=np.int64)]
        for first, last in document_blocks(self.offsets):
            edges = self.offsets[first : last + 1]
            terms = self.terms[edges[0] : edges[-1]].copy()
            entries = (np.ones(len(terms), np.int64), terms, (edges - edges[0]).astype(np.int32))
            blocks.append(sparse.csr_array(entries, (last - first, self.n_terms)))
            blocks[-1].sum_duplicates()
        return blocks[1] if len(blocks) == 2 else sparse.vstack(blocks, format="csr")

    def to_tokens(self) -> list[list[str]]:
        """Each document's tokens, in order.

        Returns
        -------
        list of list of str
            A list for each document.
        """
        return [self._words(position) for position in range(self.n_documents)]

    def __getitem__(self, documents: slice | ArrayLike) -> Self:
        """Select documents.

        Parameters
        ----------
        documents : int, slice or array-like
            Positions, or a mask with a truth value for each document.

        Returns
        -------
        Corpus
            Those documents, with the same vocabulary.
        """
        wanted = documents if isinstance(documents, slice) else np.atleast_1d(documents)
        try:
            nothing = not isinstance(wanted, slice) and not wanted.size
            positions = np.arange(self.n_documents)[slice(0) if nothing else wanted].ravel()
        except (IndexError, TypeError) as error:
            raise InputError(
                f"Select among the {self.n_documents:,} documents by positions, a slice or a "
                f"mask: {error}."
            ) from None
        metadata = self.metadata.iloc[positions]
        if metadata.index.has_duplicates:
            twice = positions[metadata.index.duplicated()][0]
            raise InputError(f"Document {twice} is selected twice, but ids must be unique.")
        terms, offsets, _, sentences = subset(self._tokens(), positions)
        texts = None if self.texts is None else tuple(self.texts[i] for i in positions)
        chosen = replace(self, terms=terms, offsets=offsets, _sentences=sentences)
        return replace(chosen, metadata=metadata, texts=texts, notes=(), _whole=None)

    def __repr__(self) -> str:
        size = f"{self.n_documents:,} documents, {self.n_terms:,} terms, {self.n_tokens:,} tokens"
        return "\n".join([f"Corpus: {size}", *self.notes])

    def _snapshot(self) -> Self:
        """The same corpus, with metadata of its own. pandas copies a column once it changes."""
        return replace(self, metadata=self.metadata.copy(deep=False))

    def _frequencies(self) -> Array:
        """Each term's tokens, in the whole corpus if this is its sample."""
        return self._whole.frequencies if self._whole else self._tokens().totals()

    def _tokens(self) -> Tokens:
        return Tokens(self.terms, self.offsets, self.vocabulary, self._sentences)

    def _words(self, position: int) -> list[str]:
        terms = self.terms[self.offsets[position] : self.offsets[position + 1]]
        return [self.vocabulary[term] for term in terms.tolist()]

    def _spans(self, position: int) -> tuple[str, Array]:
        """A document's text, and the start and end in it of each of its tokens.

        Without the original text, it is the tokens joined by spaces.
        """
        words = self._words(position)
        if self.texts is None:
            sizes = np.array([len(word) for word in words], np.int64)
            ends = np.cumsum(sizes + 1) - 1
            return " ".join(words), np.column_stack([ends - sizes, ends])
        text = self.texts[position]
        return text, np.array(self._preprocessing.locate(text, words), np.int64).reshape(-1, 2)

    def _fingerprint(self) -> str:
        """A digest of all that a sampler sees: tokens, document bounds and vocabulary."""
        digest = hashlib.sha256(json.dumps([self.n_documents, self.vocabulary]).encode())
        digest.update(np.ascontiguousarray(self.offsets, "<i8").data)
        digest.update(np.ascontiguousarray(self.terms, "<i4").data)
        digest.update(self._whole.digest.encode() if self._whole else b"")
        return digest.hexdigest()
