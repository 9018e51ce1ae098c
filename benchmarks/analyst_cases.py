"""Generated cases for the blind analyst, which vary all that the case format lets vary."""

from pathlib import Path

import numpy as np

_RESERVOIRS = (1, 2, 3, 4, 5, 6, 8, 10)


def write_analyst_case(folder: Path, number: int) -> Path:
    """Case `number`, always the same. Its size goes through 1 to 10 reservoirs with the number."""
    rng = np.random.default_rng([7, number])
    count = _RESERVOIRS[number % len(_RESERVOIRS)]
    areas, stages = int(rng.integers(1, min(count, 4) + 1)), int(rng.choice([6, 12, 12, 18, 24]))
    mean_gwh, area_of = rng.uniform(100, 1500, count), np.arange(count) % areas
    demand_mw = np.bincount(area_of, mean_gwh) / 0.73 * rng.uniform(1.1, 1.9, areas)
    lines = [f'name = "case{number}"', 'currency = "$"', f"stages = {stages}"]
    lines += [
        f'start = "2025-{rng.integers(1, 13):02}"',
        f"discount = {rng.choice([1, 0.99, 0.95])}",
    ]

    def entry(kind: str, **keys: object) -> None:
        lines.extend([f"[[{kind}]]", *(f"{key.rstrip('_')} = {keys[key]}" for key in keys)])

    tiers = "[{ share = 0.1, cost_per_mwh = 1200 }, { share = 0.9, cost_per_mwh = 4000 }]"
    for area, demand in enumerate(demand_mw):
        name, blocks = f'"A{area}"', int(rng.integers(2, 7))
        entry("area", name=name, demand_mw=demand, renewable_mw=0.05 * demand, deficit=tiers)
        sizes = rng.dirichlet(np.full(blocks, 4)) * demand * rng.uniform(0.45, 0.8)
        for block, cost in enumerate(np.sort(rng.uniform(30, 700, blocks))):
            plant = {"name": f'"T{area}-{block}"', "area": name, "cost_per_mwh": cost}
            entry("thermal", **plant, max_mw=sizes[block], min_mw=0.2 * sizes[0] * (block == 0))
        for other in sorted({(area + 1) % areas, (area - 1) % areas} - {area}):
            size = demand * rng.uniform(0.05, 0.4)
            entry(
                "link", from_=name, to=f'"A{other}"', max_mw=size, cost_per_mwh=rng.choice([0, 1])
            )
    final_value = rng.choice([0, 0, 60])
    for k, mean in enumerate(mean_gwh):
        capacity = mean * rng.uniform(0.5, 7)
        entry(
            "reservoir",
            name=f'"R{k}"',
            area=f'"A{area_of[k]}"',
            capacity_gwh=capacity,
            initial_gwh=capacity * rng.uniform(0.2, 0.8),
            max_mw=mean / 0.73 * rng.uniform(1.3, 2.2),
            efficiency=rng.choice([1, rng.uniform(0.8, 1)]),
            final_value_per_mwh=final_value * rng.uniform(0.5, 1.5),
        )
    lines += ["[uncertainty]", 'file = "scenarios.csv"', 'model = "independent"']
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "case.toml").write_text("\n".join(lines) + "\n")
    uncertain_mw = demand_mw[: rng.choice([0, areas])]
    _write_scenarios(folder / "scenarios.csv", stages, mean_gwh, uncertain_mw, rng)
    return folder


def _write_scenarios(
    path: Path, stages: int, mean_gwh: np.ndarray, demand_mw: np.ndarray, rng: np.random.Generator
) -> None:
    """Seasonal lognormal inflows, whose droughts last in some cases and not in others."""
    count, memory = len(mean_gwh), rng.choice([0, 0.5, 0.85])
    phase, spread = rng.uniform(0, 6.3) + rng.uniform(0, 2, count), rng.uniform(0.2, 0.5)
    header = ["scenario", "stage", *(f"R{k}.inflow_gwh" for k in range(count))]
    rows = [",".join(header + [f"A{area}.demand_mw" for area in range(len(demand_mw))])]

    def weather() -> np.ndarray:
        return 0.8 * rng.normal() + 0.6 * rng.normal(size=count)

    for scenario in range(rng.choice([5, 10, 10, 20, 30])):
        wetness = weather()
        for stage in range(stages):
            wetness = memory * wetness + np.sqrt(1 - memory**2) * weather()
            season = 1 + 0.6 * np.cos(stage * np.pi / 6 - phase)
            inflows = mean_gwh * season * np.exp(spread * wetness - spread**2 / 2)
            values = [*inflows, *demand_mw * rng.uniform(0.9, 1.1, len(demand_mw))]
            rows.append(f"{scenario + 1},{stage + 1}," + ",".join(f"{x:.1f}" for x in values))
    path.write_text("\n".join(rows) + "\n")
