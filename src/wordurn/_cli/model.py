"""The options that declare a topic model: LDA's priors, or a file of the user's."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from wordurn._cli.options import read_bins
from wordurn._cli.user_code import load_topic_model
from wordurn._core.errors import InputError

if TYPE_CHECKING:
    from wordurn._models.declared.topics.model import TopicModel
    from wordurn._models.lda.model import LDA


@dataclass(frozen=True)
class Model:
    alpha: Annotated[
        str | None,
        Option(
            metavar="A[,A...]",
            help="Fix each topic's pseudo-count in a document: one, or one each. It is learned by "
            "default.",
        ),
    ] = None
    beta: Annotated[
        float | None,
        Option(help="Fix each term's pseudo-count in a topic. It is learned by default."),
    ] = None
    alpha_hyperprior: Annotated[
        str | None, Option(metavar="SHAPE,RATE", help="Sample alpha under this Gamma prior.")
    ] = None
    beta_hyperprior: Annotated[
        str | None, Option(metavar="SHAPE,RATE", help="Sample beta under this Gamma prior.")
    ] = None
    seed_words: Annotated[
        list[str] | None,
        Option(metavar="NAME=WORD,...", help="Name a topic, and words to favour. Repeat for more."),
    ] = None
    seed_strength: Annotated[
        str,
        Option(
            metavar="NUMBER",
            help="The pseudo-counts that a seed word gains. Scaled is a quarter of its count.",
        ),
    ] = "scaled"
    prevalence: Annotated[
        str | None,
        Option(metavar="FORMULA", help='Fit effects with the topics, as "party + (1|author)".'),
    ] = None
    bursty: Annotated[
        bool, Option("--bursty", help="Give each document its own version of each topic.")
    ] = False
    content: Annotated[
        list[str] | None,
        Option(metavar="COLUMNS", help="Give each group a version, such as party or party,author."),
    ] = None
    drift: Annotated[
        str | None, Option(metavar="COLUMN", help="Give each period a version of each topic.")
    ] = None
    drift_bins: Annotated[
        str | None,
        Option(metavar="BINS", help="The periods of --drift: a count, edges, or such as month."),
    ] = None
    concentration: Annotated[
        str | None,
        Option(
            metavar="C[,C...]",
            help="Fix how closely versions keep to their parents. It is learned by default.",
        ),
    ] = None

    def lda(self, n_topics: int) -> "LDA":
        from wordurn._models.lda.model import LDA

        alpha = _numbers("--alpha", self.alpha)
        concentration = _numbers("--concentration", self.concentration)
        return LDA(
            n_topics,
            alpha=_one_or_each(alpha),
            beta=self.beta,
            alpha_hyperprior=_numbers("--alpha-hyperprior", self.alpha_hyperprior),
            beta_hyperprior=_numbers("--beta-hyperprior", self.beta_hyperprior),
            seed_words=_seeds(self.seed_words or []),
            seed_strength=self.seed_strength,
            prevalence=self.prevalence,
            bursty=self.bursty,
            content=self.content and ",".join(self.content).split(","),
            drift=self.drift,
            bins=read_bins(self.drift_bins),
            concentration=_one_or_each(concentration),
        )


@dataclass(frozen=True)
class TopicModelChoice(Model):
    model: Annotated[
        str | None,
        Option(
            metavar="FILE.py:NAME",
            help="Run this file, and fit its wu.TopicModel, or its function from a corpus to a "
            "PyMC model, in place of LDA.",
        ),
    ] = None

    def build(self, topics: int | None) -> "LDA | TopicModel":
        if self.model is None:
            if topics is None:
                raise InputError("Give the number of topics with --topics, or a --model.")
            return self.lda(topics)
        given = [f.name for f in fields(Model) if getattr(self, f.name) not in (f.default, [])]
        if topics is not None:
            given.insert(0, "topics")
        if given:
            raise InputError(
                f"Leave out --{given[0].replace('_', '-')}: a model from a file has its own "
                "topics and priors."
            )
        return load_topic_model(self.model)


def _numbers(flag: str, value: str | None) -> Any:
    try:
        return None if value is None else tuple(float(part) for part in value.split(","))
    except ValueError:
        raise InputError(f"{flag} takes numbers with commas between them, not {value!r}.") from None


def _one_or_each(numbers: Any) -> Any:
    return numbers[0] if numbers and len(numbers) == 1 else numbers


def _seeds(values: list[str]) -> dict[str, list[str]]:
    seeds: dict[str, list[str]] = {}
    for value in values:
        name, _, listed = value.partition("=")
        words = [word.strip() for word in listed.split(",") if word.strip()]
        if not name.strip() or not words:
            raise InputError(
                f"--seed-words takes a name and words, as war=army,navy, not {value!r}."
            )
        seeds.setdefault(name.strip(), []).extend(words)
    return seeds
