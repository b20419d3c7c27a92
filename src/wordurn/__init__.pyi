from ._core.errors import InputError as InputError
from ._core.errors import WordurnWarning as WordurnWarning
from ._core.version import __version__ as __version__
from ._corpus.corpus import Corpus as Corpus
