"""Read a corpus from the files that users have."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, overload

import pandas as pd

from wordurn._core.errors import InputError
from wordurn._core.files import PathLike
from wordurn._core.parallel import is_dask_frame
from wordurn._corpus.corpus import AS_GIVEN, Corpus
from wordurn._corpus.counts import Vocabulary
from wordurn._corpus.filtering import Filters
from wordurn._corpus.matching import Matched, match, match_texts
from wordurn._corpus.metadata import document_table
from wordurn._corpus.pipeline import Phrases, Pipeline, Prepared, text_rules
from wordurn._corpus.preprocessing import Tokenizer
from wordurn._corpus.readers.dispatch import open_source
from wordurn._corpus.readers.joining import MetadataSources
from wordurn._corpus.readers.request import Counts
from wordurn._corpus.shards.corpus import ShardedCorpus
from wordurn._corpus.stop_words import StopWords
from wordurn._corpus.tokens import number_tokens
from wordurn._corpus.wording import option

if TYPE_CHECKING:
    from distributed import Client


@overload
def read_corpus(
    source: PathLike | pd.DataFrame, *, client: None = None, **options: Any
) -> Corpus: ...
@overload
def read_corpus(source: object, *, client: "Client", **options: Any) -> ShardedCorpus: ...
def read_corpus(  # type: ignore[misc]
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
    date_format: str | None = None,
    document_pattern: str | None = None,
    record_path: str | None = None,
    metadata_columns: Sequence[str] | None = None,
    metadata: PathLike | pd.DataFrame | None = None,
    name_pattern: str | None = None,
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
    client: "Client | None" = None,
) -> Corpus | ShardedCorpus:
    """Read documents from a file, a folder of documents or a DataFrame.

    Raw text is treated as by `Corpus.from_texts`. Counts and lists of tokens are filtered only as
    far as you ask. A guess that could be wrong gives a `WordurnWarning`.

    Parameters
    ----------
    source : path or pandas.DataFrame
        A file, which may be compressed with gzip, bzip2 or xz; a folder; or a DataFrame.
    format : str, optional
        "lines", "text" (a document a file), "csv", "tsv", "excel", "json", "jsonl", "parquet",
        "stata", "spss", "nexis", "factiva", "proquest", "captions", "mail", "ris", "bibtex",
        "pubmed", "wos" (Web of Science), "mallet", "ldac", "uci", "mm" (Matrix Market) or
        "svmlight". By default the name and content decide.
    text_column : str or sequence of str, optional
        The column of texts, or several to join. The others become metadata.
    id_column : str, optional
        The column of unique ids. By default one named "id", "doc_id" or the like.
    vocabulary : path, iterable of str or mapping, optional
        The terms of a file of counts: a file with one a line, or a list.
    encoding : str, optional
        By default what chardet detects.
    separator : str, optional
        What separates columns. By default a comma, semicolon, tab or bar.
    sheet : str, optional
        The name of a workbook's sheet.
    header_row : int, optional
        The row that names the columns, counted from 1, or 0 if there is none.
    date_format : str, optional
        How dates are spelled where that is unclear, as in "%d/%m/%y".
    document_pattern : str, optional
        A regular expression for what starts each document of a text, such as a chat. Its named
        groups become metadata, and `^` is the start of any line.
    record_path : str, optional
        Where the records are in JSON, in JMESPath, as in "message.items".
    metadata_columns : sequence of str, optional
        The columns of numbers that are no terms, in a table with a column for each term.
    metadata : path or pandas.DataFrame, optional
        A second table, joined by id, by file name, or by a column that the documents have too.
    name_pattern : str, optional
        Takes metadata from file names or other ids: "{year}_{party}", or a regular expression
        with named groups.
    stop_words, extra_stop_words, min_df, max_df, max_terms, min_length, lowercase : optional
        Which words count, as in `Corpus.from_texts`.
    phrases, tokenizer, base_forms, drop_duplicates, drop_boilerplate, split : optional
        How raw text is prepared, as in `Corpus.from_texts`.
    keep_texts, memory_map : bool, optional
        What is held in memory, as in `Corpus.from_texts`.
    client : distributed.Client, optional
        A Dask client, whose workers then read and hold the documents. The source is a folder of
        Parquet, JSONL or CSV parts that they can all reach, or a Dask DataFrame.

    Returns
    -------
    Corpus or ShardedCorpus
        The documents. Print it to see what was dropped or assumed.

    Examples
    --------
    >>> import pandas as pd
    >>> import wordurn as wu
    >>> table = pd.DataFrame({"year": [1990, 1991], "text": ["Ships carry cod.", "Cod is dear."]})
    >>> wu.read_corpus(table).to_tokens()
    [['ships', 'carry', 'cod'], ['cod', 'dear']]
    """
    arguments = dict(locals())
    filters = Filters.checked(stop_words, extra_stop_words, min_df, max_df, max_terms, base_forms)
    rules = text_rules(tokenizer, lowercase, min_length)
    steps = phrases, drop_duplicates, drop_boilerplate, split
    pipeline = Pipeline(rules, filters, *steps, keep_texts, memory_map)
    if client is not None:
        from wordurn._corpus.shards.reading import read_shards  # It imports this package.

        return read_shards(arguments, pipeline)
    if is_dask_frame(source):
        raise InputError(
            "A Dask DataFrame needs client=. Or compute a sample of it, and read that."
        )
    more = MetadataSources(metadata, name_pattern)
    request, content = open_source(
        source,
        format=format,
        text_column=text_column,
        id_column=id_column,
        vocabulary=vocabulary,
        encoding=encoding,
        separator=separator,
        sheet=sheet,
        header_row=header_row,
        date_format=date_format,
        document_pattern=document_pattern,
        record_path=record_path,
        metadata_columns=metadata_columns,
        memory_map=memory_map,
        wants_text=tokenizer is not None or phrases is not None,
        joins=metadata is not None,
        metadata_path=more.path,
    )

    def table_for(n_documents: int) -> pd.DataFrame:
        if not n_documents:
            raise request.error("the corpus is empty: there are no documents.")
        return more.add_to(request, document_table(n_documents, None, content.table()))

    given: tuple[str, ...] = ()
    if isinstance(content, Counts) or content.tokenised:
        names = "tokenizer", "phrases", "drop_duplicates", "drop_boilerplate", "split"
        for name, value in zip(names, (tokenizer, *steps), strict=True):
            if value is not None and value is not False:
                shown = name if name == "tokenizer" else option(name)
                raise request.error(f"{shown} needs raw text, but this holds counts or tokens.")
        if isinstance(content, Counts):
            tokens, given = content.tokens, content.tokens.vocabulary
        else:
            tokens = number_tokens(content.items, memory_map=memory_map)
        table = table_for(len(tokens.offsets) - 1)
        filters = replace(filters, languages=filters.languages or ())
        rules = replace(AS_GIVEN, min_length=min_length or 0)
        prepared = Prepared(filters.apply(tokens, rules), table)
    else:
        prepared = pipeline.run(content.items, table_for)
    corpus = Corpus._assemble(prepared, given)
    return replace(corpus, notes=(*dict.fromkeys(request.notes), *corpus.notes))


def read_matched(path: PathLike, training: Corpus, **options: Any) -> Matched:
    """Read new documents, and treat them as those of `training` were."""
    _, content = open_source(path, **options)
    if isinstance(content, Counts):
        corpus, unseen = match(training, Corpus._from_arrays(*content.tokens[:3]))
    else:
        corpus, unseen = (match if content.tokenised else match_texts)(training, content.items)
    table = document_table(corpus.n_documents, None, content.table())
    return Matched(replace(corpus, metadata=table), unseen)
