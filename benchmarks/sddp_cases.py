"""Generated hydrothermal cases of any size, written as the files that users would bring."""

from pathlib import Path

import numpy as np


def write_generated_case(
    folder: Path, reservoirs: int, areas: int, stages: int, years: int = 40, seed: int = 0
) -> Path:
    """A ring of areas with chords, in which water meets about two thirds of the demand.

    Inflows are seasonal and lognormal, correlated between reservoirs and from month to month.
    """
    rng = np.random.default_rng(seed)
    mean_gwh = rng.uniform(200, 1500, reservoirs)
    area_of = np.arange(reservoirs) % areas
    demand_mw = np.bincount(area_of, mean_gwh, areas) / 0.73 * rng.uniform(1.1, 1.9, areas) + 200
    lines = ['name = "generated"', 'currency = "$"', 'start = "2025-01"', f"stages = {stages}"]
    lines.append("discount = 0.992")

    def entry(kind: str, **keys: object) -> None:
        lines.extend([f"[[{kind}]]", *(f"{key.rstrip('_')} = {keys[key]}" for key in keys)])

    tiers = "[{ share = 0.1, cost_per_mwh = 1500 }, { share = 0.9, cost_per_mwh = 5000 }]"
    for area, demand in enumerate(demand_mw):
        name, shape = f'"A{area}"', 1 + 0.08 * np.cos(np.arange(12) * np.pi / 6 + area)
        profile = f"{{ by_month = {(demand * shape).round().tolist()} }}"
        entry("area", name=name, demand_mw=profile, deficit=tiers)
        for block in range(10):
            size, cost = demand * rng.uniform(0.03, 0.09), rng.uniform(20, 90) * (1 + block)
            entry("thermal", name=f'"T{area}-{block}"', area=name, max_mw=size, cost_per_mwh=cost)
        for other in {(area + 1) % areas, (area + 3) % areas} - {area}:
            size, far = demand * rng.uniform(0.1, 0.3), f'"A{other}"'
            entry("link", from_=name, to=far, max_mw=size, cost_per_mwh=0.5)
            entry("link", from_=far, to=name, max_mw=size, cost_per_mwh=0.5)
    for k, mean in enumerate(mean_gwh):
        capacity = mean * rng.uniform(0.5, 8)
        entry(
            "reservoir",
            name=f'"R{k}"',
            area=f'"A{area_of[k]}"',
            capacity_gwh=capacity,
            initial_gwh=0.5 * capacity,
            max_mw=mean / 0.73 * rng.uniform(1.4, 2),
            efficiency=rng.uniform(0.85, 1),
        )
    lines += ["[uncertainty]", 'file = "history.csv"']
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "case.toml").write_text("\n".join(lines) + "\n")
    _write_history(folder / "history.csv", mean_gwh, years, rng)
    return folder


def _write_history(path: Path, mean_gwh: np.ndarray, years: int, rng: np.random.Generator) -> None:
    count = len(mean_gwh)
    phase, wetness = rng.uniform(0, 2.5, count), np.zeros(count)
    rows = [",".join(["year", "month", *(f"R{k}.inflow_gwh" for k in range(count))])]
    for month in range(12 * years):
        wetness = 0.6 * wetness + 0.6 * rng.normal() + 0.5 * rng.normal(size=count)
        season = 1 + 0.6 * np.cos(month * np.pi / 6 - phase)
        inflows = mean_gwh * season * np.exp(0.35 * wetness - 0.06)
        rows.append(
            f"{1980 + month // 12},{month % 12 + 1}," + ",".join(f"{x:.1f}" for x in inflows)
        )
    path.write_text("\n".join(rows) + "\n")
