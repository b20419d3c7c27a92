"""Read a corpus from the files that users have."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from wordurn._core.files import PathLike
from wordurn._corpus.corpus import AS_GIVEN, Corpus
from wordurn._corpus.counts import Vocabulary
from wordurn._corpus.filtering import Filters
from wordurn._corpus.matching import Matched, match, match_texts
from wordurn._corpus.metadata import document_table
from wordurn._corpus.preprocessing import Tokenizer
from wordurn._corpus.readers.dispatch import open_source
from wordurn._corpus.readers.request import Counts, option
from wordurn._corpus.stop_words import StopWords
from wordurn._corpus.texts import Phrases, TextStream, text_rules, tokenise
from wordurn._corpus.tokens import number_tokens


def read_corpus(
    source: PathLike | pd.DataFrame,
    *,
    format: str | None = None,
    text_column: str | Sequence[str] | None = None,
    id_column: str | None = None,
    vocabulary: PathLike | Vocabulary = None,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    header_row: int | None = None,
    stop_words: StopWords = "auto",
    extra_stop_words: Iterable[str] = (),
    min_df: float | None = None,
    max_df: float | None = None,
    max_terms: int | None = None,
    min_length: int | None = None,
    lowercase: bool = True,
    phrases: Phrases = None,
    tokenizer: Tokenizer | None = None,
    keep_texts: bool | None = None,
    memory_map: bool = False,
) -> Corpus:
    """Read documents from a file, a folder of text files or a DataFrame.

    Raw text is treated as by `Corpus.from_texts`. Counts and lists of tokens are filtered only as
    far as you ask. A guess that could be wrong gives a `WordurnWarning`.

    Parameters
    ----------
    source : path or pandas.DataFrame
        A file, which may be compressed with gzip, bzip2 or xz; a folder; or a DataFrame.
    format : str, optional
        "lines", "csv", "tsv", "excel", "json", "jsonl", "parquet", "mallet", "ldac", "uci",
        "mm" (Matrix Market) or "svmlight". By default the name and content decide.
    text_column : str or sequence of str, optional
        The column of texts, or several to join. The others become metadata.
    id_column : str, optional
        The column of unique ids. By default one named "id", "doc_id" or the like.
    vocabulary : path, iterable of str or mapping, optional
        The terms of a file of counts: a file with one a line, or a list.
    encoding : str, optional
        By default UTF-8, or else what charset-normalizer detects.
    separator : str, optional
        What separates columns. By default a comma, semicolon, tab or bar.
    sheet : str, optional
        The name of a workbook's sheet.
    header_row : int, optional
        The row that names the columns, counted from 1, or 0 if there is none.
    stop_words : str, iterable of str or None, default "auto"
        "auto" detects the languages of raw text. Or give languages such as "en,fr", or the words.
    extra_stop_words : iterable of str, optional
        Words to drop as well.
    min_df, max_df : int or float, optional
        Drop terms found in fewer, or more, documents: an int is a number and a float a share.
        By default `min_df` is 2 for raw text of 50 documents or more.
    max_terms : int, optional
        Keep only this many of the commonest terms.
    min_length : int, optional
        Drop words with fewer characters. By default 2 for the built-in tokeniser.
    lowercase : bool, default True
        Whether the built-in tokeniser lowers the case.
    phrases : iterable of str or "auto", optional
        Phrases to keep as one term, such as ["New York"], or "auto" to learn them.
    tokenizer : callable, optional
        Your own function from a text to its tokens. A saved fit cannot hold it.
    keep_texts : bool, optional
        Keep the texts for reports. By default, up to 100 million characters.
    memory_map : bool, default False
        Hold the tokens in a temporary file, not in memory.

    Returns
    -------
    Corpus
        The documents. Print it to see what was dropped or assumed.

    Examples
    --------
    >>> import pandas as pd
    >>> import wordurn as wu
    >>> table = pd.DataFrame({"year": [1990, 1991], "text": ["Ships carry cod.", "Cod is dear."]})
    >>> corpus = wu.read_corpus(table)
    >>> corpus.to_tokens()
    [['ships', 'carry', 'cod'], ['cod', 'dear']]
    >>> corpus.metadata["year"].tolist()
    [1990, 1991]
    """
    filters = Filters.checked(stop_words, extra_stop_words, min_df, max_df, max_terms)
    rules = text_rules(tokenizer, lowercase, min_length)
    request, content = open_source(
        source,
        format,
        text_column=text_column,
        id_column=id_column,
        vocabulary=vocabulary,
        encoding=encoding,
        separator=separator,
        sheet=sheet,
        header_row=header_row,
        memory_map=memory_map,
    )
    texts = None
    if isinstance(content, Counts) or content.tokenised:
        if phrases is not None or tokenizer is not None:
            name = option("phrases") if tokenizer is None else "tokenizer"
            raise request.error(f"{name} needs raw text, but this holds counts or tokens.")
        if isinstance(content, Counts):
            tokens = content.tokens
        else:
            tokens = number_tokens(content.items, memory_map=memory_map)
        filters = replace(filters, languages=filters.languages or ())
        filtered = filters.apply(tokens, replace(AS_GIVEN, min_length=min_length or 0))
    else:
        stream = TextStream(content.items, keep_texts)
        filtered = tokenise(stream, rules, phrases, filters, memory_map)
        texts = stream.kept
    table = content.table if isinstance(content, Counts) else content.table()
    if len(filtered.tokens.offsets) == 1:
        raise request.error("the corpus is empty: there are no documents.")
    filtered = filtered._replace(notes=(*request.notes, *filtered.notes))
    return Corpus._assemble(filtered, None, table, texts=texts)


def read_matched(
    path: PathLike, training: Corpus, *, format: str | None, **options: Any
) -> Matched:
    """Read new documents, and treat them as those of `training` were."""
    _, content = open_source(path, format, **options)
    if isinstance(content, Counts):
        (corpus, unseen), table = (
            match(training, Corpus._from_arrays(*content.tokens)),
            content.table,
        )
    else:
        items = content.items
        corpus, unseen = (
            match(training, items) if content.tokenised else match_texts(training, items)
        )
        table = content.table()
    return Matched(
        replace(corpus, metadata=document_table(corpus.n_documents, None, table)), unseen
    )
