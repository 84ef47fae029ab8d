"""Turn results into a Markdown table and an SVG chart."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from checks import output_of
from measure import Result

FORKING, FLOOR = "offld, forking", "cp"
WIDTH, LABEL_WIDTH, BAR_WIDTH, LINE = 720, 170, 430, 20
COLOURS = {"offld": "#c8372d", FLOOR: "#c9ced6"}
PEER_COLOUR = "#7d8896"


def table(header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> str:
    rule = ["---"] * text_columns + ["---:"] * (len(header) - text_columns)
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in [header, rule, *rows])


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def race_table(results: dict[str, list[Result]]) -> str:
    """The first result of each workload is offld's."""
    header = ["Workload", "Tool", "Wall", "CPU", "Peak MiB", "Output MB", "Wall / offld's"]
    rows = [
        [
            "" if index else f"`{workload}`",
            result.name,
            duration(result.wall),
            duration(result.cpu),
            "" if result.peak_mib is None else f"{result.peak_mib:.0f}",
            f"{result.size / 1e6:.1f}",
            f"{result.wall / field[0].wall:.2f}",
        ]
        for workload, field in results.items()
        for index, result in enumerate(field)
    ]
    return table(header, rows, text_columns=2)


def method(runs: int, versions: list[str], folder: Path) -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    processor = next(line.partition(": ")[2] for line in lines if line.startswith("model name"))
    file_system = output_of("df", "--output=fstype", folder).split()[-1]
    names = ", ".join(version.partition("(")[0].strip() for version in versions)
    return (
        f"\nMedians of at least {runs} interleaved runs, each to a new file, after one run whose output was checked.\n"
        f'Times run to process exit; "{FORKING}" is the time until the caller can go on. Peak memory is that of\n'
        f"the largest process, mapped files included.\n{names}.\n"
        f"{len(os.sched_getaffinity(0))} cores of {processor}; {file_system}.\n"
    )


def chart(results: dict[str, list[Result]]) -> str:
    """Bars of wall time to process exit. Each workload has a scale of its own."""
    shapes, y = ['<text x="12" y="24" font-size="15" font-weight="bold">Link time (shorter is better)</text>'], 30
    for workload, field in results.items():
        shown = [result for result in field if result.name != FORKING]
        if len(shown) == 1:
            continue
        y += LINE + 8
        shapes.append(f'<text x="12" y="{y}" font-weight="bold">{workload}</text>')
        for result in shown:
            y += LINE
            length = BAR_WIDTH * result.wall / max(other.wall for other in shown)
            colour = COLOURS.get(result.name, PEER_COLOUR)
            ratio = "" if result is shown[0] else f" ({result.wall / shown[0].wall:.1f}×)"
            shapes += [
                f'<text x="{LABEL_WIDTH - 8}" y="{y}" text-anchor="end">{result.name}</text>',
                f'<rect x="{LABEL_WIDTH}" y="{y - 12}" width="{length:.1f}" height="15" fill="{colour}"/>',
                f'<text x="{LABEL_WIDTH + length + 6:.1f}" y="{y}">{duration(result.wall)}{ratio}</text>',
            ]
    size = f'width="{WIDTH}" height="{y + LINE}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="#1f2328">'
    return "\n".join([start, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])
