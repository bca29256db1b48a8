"""The results as bars: a panel for each comparison, a group of bars for each case."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .comparison import TITLES, Line, lines, series_names
from .results import OPENVINO, Results

_COLOURS = {
    "EmberCL": "#d9480f",
    "EmberCL f32": "#ffd8a8",
    "EmberCL uncached": "#ffd8a8",
    "EmberCL cold": "#ffa94d",
    "EmberCL warm": "#d9480f",
    "EmberCL one shape, cold": "#a5d8ff",
    "EmberCL one shape, warm": "#1864ab",
    "EmberCL all, cold": "#ffd8a8",
    "EmberCL all, warm": "#d9480f",
    "EmberCL all, warm with prepare=all": "#ffa94d",
    "EmberCL with vendor paths off": "#ffd8a8",
    "EmberCL through its own API": "#ffa94d",
    "EmberCL through genai": "#862e9c",
    "llama.cpp CUDA": "#1864ab",
    "llama.cpp Vulkan": "#a5d8ff",
    "CUDA provider": "#1864ab",
    "WebGPU provider": "#a5d8ff",
    "OpenVINO": "#1864ab",
    "OpenVINO cold": "#a5d8ff",
    "OpenVINO warm": "#1864ab",
    "OpenCV": "#2b8a3e",
    "tinygrad": "#862e9c",
}
_GREY = "#868e96"
_INCHES_PER_BAR = 0.16


def _height(cases: list[Line]) -> float:
    return 0.8 + _INCHES_PER_BAR * len(cases) * (len(series_names(cases)) + 0.7)


def _draw_panel(axes: Axes, title: str, cases: list[Line]) -> None:
    """Cases differ by orders of magnitude, so each is scaled to its own slowest runtime."""
    names = series_names(cases)
    thickness = 1 / (len(names) + 0.7)
    slowest = [max(line.figure(name) or 0 for name in names) or 1 for line in cases]
    for slot, name in enumerate(names):
        figures = [line.figure(name) for line in cases]
        bars = axes.barh(
            [index + (slot - (len(names) - 1) / 2) * thickness for index in range(len(cases))],
            [(figure or 0) / most for figure, most in zip(figures, slowest, strict=True)],
            height=0.9 * thickness,
            color=_COLOURS.get(name, _GREY),
            label=name,
        )
        labels = [f"{float(f'{figure:.3g}'):g}" if figure else "no result" for figure in figures]
        axes.bar_label(bars, labels, padding=3, fontsize=8)
    axes.set_title(title, loc="left", fontsize=10)
    axes.set_yticks(range(len(cases)), [line.label for line in cases], fontsize=9)
    axes.set(xticks=[], xlim=(0, 1.1), ylim=(len(cases) - 0.5, -0.5))
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, frameon=False)


def draw(results: Results, path: Path) -> None:
    panels = {title: cases for key, title in TITLES.items() if (cases := lines(results, key))}
    if not panels:
        return
    heights = [_height(cases) for cases in panels.values()]
    figure = Figure(figsize=(9, 0.6 + sum(heights)), layout="constrained")
    caption = "Shorter is better. Each case has its own scale."
    if any(row["runtime"] == OPENVINO for row in results.rows):
        caption += " OpenVINO's GPU plugin is tuned for Intel's GPUs only."
    figure.suptitle(f"{results.device}\n{caption}", size=10)
    grid = figure.add_gridspec(len(panels), height_ratios=heights)
    for index, (title, cases) in enumerate(panels.items()):
        _draw_panel(figure.add_subplot(grid[index]), title, cases)
    figure.savefig(path, dpi=110)
