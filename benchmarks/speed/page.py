"""Print results as Markdown, and put them in the manual."""

import os
from pathlib import Path

import pandas as pd
from llvmlite import binding


def machine() -> str:
    name = Path("/proc/cpuinfo").read_text().split("model name")[1].splitlines()[0].strip("\t: ")
    features = binding.get_host_cpu_features()
    width = 512 if features.get("avx512f") else 256 if features.get("avx2") else 128
    cpu = f"{name} ({binding.get_host_cpu_name()}, {width}-bit vectors)"
    return f"Each figure is from one run, on {len(os.sched_getaffinity(0))} cores of {cpu}."


def markdown(table: pd.DataFrame) -> str:
    def cell(column: str, value: str | float) -> str:
        if isinstance(value, str):
            return value
        if "log joint" in column:
            return f"{value:.3f}"
        return f"{value:,.0f}" if isinstance(value, int) or value >= 10 else f"{value:#.2g}"

    rule = ["---" if isinstance(value, str) else "--:" for value in table.iloc[0]]
    rows = [[cell(*item) for item in row.items()] for row in table.to_dict("records")]
    return "\n".join(f"| {' | '.join(row)} |" for row in [list(table), rule, *rows])


def publish(name: str, text: str, page: Path | None) -> None:
    """On the page, `text` replaces what is between two comments that hold the name."""
    print(text, end="\n\n", flush=True)
    if page is not None:
        mark = f"<!-- {name} -->"
        before, _, after = page.read_text(encoding="utf-8").split(mark)
        page.write_text(f"{before}{mark}\n\n{text}\n\n{mark}{after}", encoding="utf-8")
