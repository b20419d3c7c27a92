"""The parameters that move by gradients: their blocks, and what the kernel takes from them."""

from collections.abc import Hashable, Sequence, Set
from dataclasses import dataclass

import numpy as np

from wordurn._core.arrays import Array, Floats, Named
from wordurn._engine.general.chain import Chain
from wordurn._models.declared.gradients.blocks import ParameterBlock
from wordurn._models.declared.gradients.formula import GraphFormula, Inputs


def position_name(number: int) -> str:
    return f"block_{number}"


def counts_key(table: int) -> Hashable:
    return "counts", table


@dataclass(frozen=True, eq=False)
class Tabulated:
    """A density that the tape cannot compute. PyTensor does, for each value of its latents.

    `slots` is elements × the values of each latent.
    """

    density: GraphFormula
    latents: dict[str, tuple[int, ...]]  # Their shapes.
    slots: Array

    def values(self, given: Inputs) -> Floats:
        widths, columns = self.slots.shape[1:], []
        for choice in np.ndindex(widths):
            states = dict[Hashable, Array](
                zip(self.latents, map(np.full, self.latents.values(), choice), strict=True)
            )
            columns.append(self.density.compiled({**given, **states})()[0].ravel())
        found = np.stack(columns, axis=-1).reshape(self.slots.shape)
        return found


@dataclass(frozen=True, eq=False)
class Given:
    """What the kernel is given: tables' weights by their numbers, and slots of the tape."""

    tables: dict[int, GraphFormula]
    slots: Sequence[tuple[Array, GraphFormula]]
    tabulated: Sequence[Tabulated]

    def inform(self, chain: Chain, inputs: Inputs, moved: Set[str] | None = None) -> None:
        """Only what follows from the variables that have `moved`, if they are known."""

        def is_stale(formula: GraphFormula) -> bool:
            return moved is None or not moved.isdisjoint(formula.keys)

        for number, weights in self.tables.items():
            if is_stale(weights):
                chain.set_weights(number, weights(inputs)[0])
        for slots, formula in self.slots:
            if is_stale(formula):
                chain.tape.values[slots] = formula(inputs)[0]
        for term in self.tabulated:
            if is_stale(term.density):
                chain.tape.values[term.slots] = term.values(inputs)
        chain.replay()


@dataclass(frozen=True, eq=False)
class BlockParameters:
    """Formulas take a parameter's free coordinates under its name, and likewise any `known` values.

    Those are the data, and the starting values of the parameters and of any outside variables.
    """

    blocks: Sequence[ParameterBlock]
    values: dict[str, GraphFormula]  # Of each parameter, on its own scale.
    sliced: dict[str, Array]  # The slots of the other parameters' values.
    latents: dict[str, int]  # The latent variables that densities read, and their numbers.
    known: dict[Hashable, Array]
    given: Given

    def coordinates(self, positions: Named) -> dict[Hashable, Array]:
        """With what is known. `positions` are one chain's."""
        inputs = dict(self.known)
        for number, block in enumerate(self.blocks):
            inputs |= block.split(positions[position_name(number)])
        return inputs

    def probed(self) -> list[str]:
        """Each block's density at a fixed point, to six digits, which any machine agrees on."""
        inputs = {
            key: np.asarray(value) for key, value in self.known.items() if key not in self.values
        }
        for name in self.values:
            start = self.known[name]
            inputs[name] = start + np.sin(1 + np.arange(start.size)).reshape(start.shape) / 10
        found = (block.density(inputs) for block in self.blocks)
        return [f"{float(np.sum(part)):.5e}" for outputs in found for part in outputs]
