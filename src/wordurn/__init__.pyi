from . import plots as plots
from . import testing as testing
from ._api.conjugate.base import ConjugateModel as ConjugateModel
from ._api.conjugate.hierarchical import Hierarchical as Hierarchical
from ._api.conjugate.mixture import Mixture as Mixture
from ._api.conjugate.mixture import PointMass as PointMass
from ._api.conjugate.mixture import bayes_factor as bayes_factor
from ._api.conjugate.mixture import log_bayes_factor as log_bayes_factor
from ._api.conjugate.pairs.beta_bernoulli import BetaBernoulli as BetaBernoulli
from ._api.conjugate.pairs.beta_binomial import BetaBinomial as BetaBinomial
from ._api.conjugate.pairs.beta_geometric import BetaGeometric as BetaGeometric
from ._api.conjugate.pairs.beta_negative_binomial import (
    BetaNegativeBinomial as BetaNegativeBinomial,
)
from ._api.conjugate.pairs.dirichlet_categorical import DirichletCategorical as DirichletCategorical
from ._api.conjugate.pairs.dirichlet_multinomial import DirichletMultinomial as DirichletMultinomial
from ._api.conjugate.pairs.gamma_exponential import GammaExponential as GammaExponential
from ._api.conjugate.pairs.gamma_poisson import GammaPoisson as GammaPoisson
from ._api.conjugate.pairs.normal_inverse_gamma import NormalInverseGamma as NormalInverseGamma
from ._api.conjugate.pairs.normal_known_variance import NormalKnownVariance as NormalKnownVariance
from ._api.fit import Fit as Fit
from ._api.fit import load as load
from ._api.lda import LDA as LDA
from ._api.network import BayesianNetwork as BayesianNetwork
from ._collapse.collapsed import CollapsedModel as CollapsedModel
from ._collapse.collapsed import collapse as collapse
from ._collapse.step import CollapsedGibbs as CollapsedGibbs
from ._core.errors import InputError as InputError
from ._core.errors import WordurnWarning as WordurnWarning
from ._core.version import __version__ as __version__
from ._corpus.corpus import Corpus as Corpus
from ._corpus.readers import read_corpus as read_corpus
from ._validation.check import Check as Check
from ._validation.entry import check_fit as check_fit
from ._validation.entry import compare as compare
from ._validation.entry import validate as validate
from ._validation.validation import Validation as Validation
