"""Draws throughput against batch size from the JSON of `bench/run --only sizes`.

usage: python3 bench/plot.py results.json docs/throughput.svg
"""

import argparse
import json
import sys
from dataclasses import dataclass
from pathlib import Path

HAND_WRITTEN = "hand-written"

# The colours are of medium lightness, since the page behind them may be light or dark.
INK = "#7d8590"
BLUE = "#2f81f7"


@dataclass(frozen=True)
class Line:
    label: str
    color: str
    marker: str
    dashes: str = "-"
    width: float = 1.5


LINES = {
    "Penstock": Line("Penstock, no option set", BLUE, "o", width=3),
    "Penstock, one by one": Line("Penstock, a submit for each batch", BLUE, ".", "--"),
    "hand-coalesced": Line("the limit: coalesced by hand", INK, "", ":", 2),
    HAND_WRITTEN: Line("the fastest CUDA with a launch for each batch", "#d9730d", "s"),
    "CuPy": Line("CuPy", "#2da44e", "^"),
    "PyTorch": Line("PyTorch", "#bf5af2", "D"),
}

Rates = dict[str, dict[int, float]]


def read_results(path: Path) -> tuple[str, Rates]:
    """Returns the device's name, and each case's GB/s by batch size."""
    results = json.loads(path.read_text())
    rates: Rates = {}
    for column in results.get("sizes", []):
        size = column["batch_bytes"]
        for row in column["rows"]:
            by_size = rates.setdefault(HAND_WRITTEN if row["hand_written"] else row["name"], {})
            by_size[size] = max(by_size.get(size, 0), row["rate"]["median"])
    return results["device"], rates


def size_name(size: int) -> str:
    return f"{size >> 20} MiB" if size >= 1 << 20 else f"{size >> 10} KiB"


def draw(device: str, rates: Rates, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    inked = ["text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"]
    matplotlib.rcParams.update(dict.fromkeys(inked, INK))
    # With a fixed salt and no date, the same figures give the same file.
    matplotlib.rcParams.update({"font.size": 11, "svg.hashsalt": "penstock"})
    figure = Figure(figsize=(8.4, 4.8), layout="constrained")
    axes = figure.subplots()
    for place, (name, line) in enumerate(LINES.items()):
        if name in rates:
            axes.loglog(
                list(rates[name]),
                list(rates[name].values()),
                label=line.label,
                color=line.color,
                marker=line.marker,
                markersize=5,
                linestyle=line.dashes,
                linewidth=line.width,
                zorder=2 + len(LINES) - place,
            )
    sizes = sorted({size for by_size in rates.values() for size in by_size})
    axes.set_xticks(sizes, [size_name(size) for size in sizes])
    axes.yaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    axes.set(xlabel="mean size of a batch", ylabel="GB/s each way")
    axes.set_title(f"A light kernel from host to host, on {device}")
    axes.grid(color=INK, alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(path, transparent=True, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description="Draws throughput against batch size.")
    parser.add_argument("results", type=Path, help="from bench/run --json")
    parser.add_argument("picture", type=Path, help="ending in .svg or .png")
    args = parser.parse_args()
    try:
        device, rates = read_results(args.results)
        if not rates:
            sys.exit(f"{args.results} has no sizes: make it with bench/run --only sizes")
        draw(device, rates, args.picture)
    except ModuleNotFoundError as error:
        sys.exit(f"{error}: pip install matplotlib")
    except (OSError, ValueError) as error:
        sys.exit(f"cannot draw {args.picture} from {args.results}: {error}")


if __name__ == "__main__":
    main()
