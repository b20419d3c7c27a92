"""The largest corpus that wordurn takes. docs/corpora.md states the same figures."""

from wordurn._core.errors import InputError

TOKENS = 2**31 - 1
TERMS = 20_000_000
DOCUMENTS = 200_000_000
DOCUMENT_CHARACTERS = 100_000_000
COLUMNS = 20_000  # of metadata
FILE_CHARACTERS = 2_000_000_000  # in a file that is read whole, such as one JSON value

DECOMPRESSED_BYTES = 64_000_000_000
# Text and tables shrink about 3 to 30 times. Small files may shrink by any factor.
EXPANSION = 200
FREE_EXPANSION_BYTES = 32_000_000

# What the parser of a PDF, a Word file, a web page or a workbook may take.
PARSER_BYTES = 400_000_000
PARSER_GROWTH = 300  # more bytes for each of the file's
PARSER_SECONDS = 2.5  # of the processor
PARSER_SECONDS_PER_BYTE = 3e-5  # more, for each byte past the next figure
PARSER_SMALL_FILE = 400_000

# A sparse matrix may declare rows and columns that it never uses, but each costs memory.
UNUSED_ALLOWANCE = 2**21
UNUSED_PER_ENTRY = 10


def require_within(size: float, limit: int, what: str, where: str) -> None:
    if size > limit:
        raise InputError(f"{where} has {size:,.0f} {what}, which is past the limit of {limit:,}.")


def require_shape(n_documents: int, n_terms: int, n_entries: int, where: str) -> None:
    """Refuse a declared shape before anything of that size is allocated."""
    require_within(n_documents, DOCUMENTS, "documents", where)
    require_within(n_terms, TERMS, "terms", where)
    require_within(n_entries, TOKENS, "entries", where)
    plausible = UNUSED_ALLOWANCE + UNUSED_PER_ENTRY * n_entries
    if max(n_documents, n_terms) > plausible:
        raise InputError(
            f"{where} declares {n_documents:,} documents and {n_terms:,} terms for only "
            f"{n_entries:,} entries. The limit for so few entries is {plausible:,} of each."
        )


def require_expansion(unpacked: int, packed: int, where: str) -> None:
    require_within(unpacked, DECOMPRESSED_BYTES, "bytes once decompressed", where)
    if unpacked > max(FREE_EXPANSION_BYTES, EXPANSION * packed):
        raise InputError(
            f"{where} expands more than {EXPANSION} times, which is past the limit. "
            "If you trust it, decompress it first."
        )
