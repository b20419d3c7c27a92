"""What the pictures share."""

from matplotlib.axes import Axes

from wordurn._core.text import printable

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = COLOURS


def axes_or_new(ax: Axes | None, size: tuple[float, float] = (7, 4)) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def plain(label: object) -> str:
    """A user's label, which Matplotlib must not read as mathematics."""
    return printable(label).replace("$", r"\$")
