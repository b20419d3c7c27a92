from . import plots as plots
from . import sklearn as sklearn
from . import testing as testing
from ._core.errors import InputError as InputError
from ._core.errors import WordurnWarning as WordurnWarning
from ._core.version import __version__ as __version__
from ._corpus.corpus import Corpus as Corpus
from ._corpus.readers import read_corpus as read_corpus
from ._corpus.shards.corpus import ShardedCorpus as ShardedCorpus
from ._models.closed_form.result import ClosedForm as ClosedForm
from ._models.closed_form.result import closed_form as closed_form
from ._models.conjugate.base import ConjugateModel as ConjugateModel
from ._models.conjugate.base import PointMass as PointMass
from ._models.conjugate.hierarchical import Hierarchical as Hierarchical
from ._models.conjugate.mixture import Mixture as Mixture
from ._models.conjugate.mixture import bayes_factor as bayes_factor
from ._models.conjugate.mixture import log_bayes_factor as log_bayes_factor
from ._models.conjugate.pairs.beta_bernoulli import BetaBernoulli as BetaBernoulli
from ._models.conjugate.pairs.beta_binomial import BetaBinomial as BetaBinomial
from ._models.conjugate.pairs.beta_geometric import BetaGeometric as BetaGeometric
from ._models.conjugate.pairs.beta_negative_binomial import (
    BetaNegativeBinomial as BetaNegativeBinomial,
)
from ._models.conjugate.pairs.dirichlet_categorical import (
    DirichletCategorical as DirichletCategorical,
)
from ._models.conjugate.pairs.dirichlet_multinomial import (
    DirichletMultinomial as DirichletMultinomial,
)
from ._models.conjugate.pairs.gamma_exponential import GammaExponential as GammaExponential
from ._models.conjugate.pairs.gamma_poisson import GammaPoisson as GammaPoisson
from ._models.conjugate.pairs.normal_inverse_gamma import NormalInverseGamma as NormalInverseGamma
from ._models.conjugate.pairs.normal_known_variance import (
    NormalKnownVariance as NormalKnownVariance,
)
from ._models.declared.collapsed import CollapsedModel as CollapsedModel
from ._models.declared.collapsed import collapse as collapse
from ._models.declared.declaration.markov import MarkovChain as MarkovChain
from ._models.declared.step import CollapsedGibbs as CollapsedGibbs
from ._models.declared.topics.model import TopicModel as TopicModel
from ._models.graphs.network import BayesianNetwork as BayesianNetwork
from ._models.lda.model import LDA as LDA
from ._models.lda.selection import Selection as Selection
from ._models.lda.selection import select_topics as select_topics
from ._models.lda.simulation import Simulation as Simulation
from ._models.loading import load as load
from ._topics.diagnosis.diagnostics import Diagnostics as Diagnostics
from ._topics.effects.effects import Effects as Effects
from ._topics.fit import Fit as Fit
from ._topics.matching import match_topics as match_topics
from ._topics.prediction.perplexity import Perplexity as Perplexity
from ._topics.quality.coherence import coherence as coherence
from ._validation.check import Check as Check
from ._validation.entry import check_fit as check_fit
from ._validation.entry import compare as compare
from ._validation.entry import validate as validate
from ._validation.validation import Validation as Validation
