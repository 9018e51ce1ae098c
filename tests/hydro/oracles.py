"""Random small cases, and their answers from the definition of the format.

The programs here are written from the figures that go into the files, and share no code
with the package.
"""

import json

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import coo_array

HOURS = 500


def toml_value(value):
    if isinstance(value, dict):
        return (
            "{ " + ", ".join(f"{json.dumps(k)} = {toml_value(v)}" for k, v in value.items()) + " }"
        )
    if isinstance(value, list):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    return json.dumps(value)


def write_case(folder, system, columns, values):
    """`values` go by scenario, stage and column."""
    folder.mkdir(exist_ok=True)
    text = "".join(f"{key} = {toml_value(value)}\n" for key, value in system.items())
    (folder / "case.toml").write_text(text, encoding="utf-8")
    rows = [
        ",".join(map(str, [scenario, stage, *draw]))
        for scenario, path in enumerate(np.asarray(values).tolist(), 1)
        for stage, draw in enumerate(path, 1)
    ]
    (folder / "table.csv").write_text("\n".join([",".join(["scenario,stage", *columns]), *rows]))
    return folder


def random_system(seed, stages=3, scenarios=3):
    """Round figures from short lists, so that many plans tie."""
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def profile(*choices):
        return pick(pick(*choices), {"by_stage": [pick(*choices) for _ in range(stages)]})

    areas = [f"A{k}" for k in range(rng.integers(1, 4))]
    tiers = [{"share": 0.25, "cost_per_mwh": 400}, {"share": 0.75, "cost_per_mwh": 900}]
    system = {
        "name": "random",
        "currency": "$",
        "start": "2025-03",
        "stages": stages,
        "stage_hours": HOURS,
        "discount": pick(1.0, 0.9),
        "area": [
            {
                "name": a,
                "demand_mw": profile(60, 100),
                "renewable_mw": pick(0, 30),
                "deficit": tiers,
            }
            for a in areas
        ],
        "reservoir": [
            {
                "name": f"R{k}",
                "area": pick(*areas),
                "capacity_gwh": 60,
                "initial_gwh": pick(0, 20, 60),
                "max_mw": profile(40, 120),
                "efficiency": pick(1.0, profile(1.0, 0.8, 0.5)),
                "spill_cost_per_mwh": pick(0, 0, 3),
                "final_value_per_mwh": pick(0, 0, 50),
            }
            for k in range(rng.integers(1, 4))
        ],
        "thermal": [
            {
                "name": f"T{k}",
                "area": pick(*areas),
                "min_mw": pick(0, 10),
                "max_mw": profile(20, 50),
                "cost_per_mwh": profile(0, 50, 120),
            }
            for k in range(rng.integers(0, 4))
        ],
        "link": [
            {"from": a, "to": b, "max_mw": profile(20, 80), "cost_per_mwh": pick(0, 0, 2)}
            for a in areas
            for b in areas
            for _ in range(pick(0, 1, 1, 2) * (a != b))
        ],
        "uncertainty": {"file": "table.csv"},
    }
    columns = [f"{r['name']}.inflow_gwh" for r in system["reservoir"]]
    values = rng.choice([0, 5, 15, 50], (scenarios, stages, len(columns)))
    for column in pick([], ["A0.demand_mw"], ["A0.demand_mw", f"{areas[-1]}.renewable_mw"]):
        columns.append(column)
        values = np.dstack([values, rng.choice([40, 70, 150], (scenarios, stages))])
    return system, columns, values


class Model:
    """A linear program whose expressions are lists of (variable, coefficient)."""

    def __init__(self):
        self.bounds, self.equal, self.at_most = [], [], []

    def variable(self, low=0.0, high=None):
        self.bounds.append((low, high))
        return len(self.bounds) - 1

    def _rows(self, rows):
        if not rows:
            return None, None
        entries = [(c, row, v) for row, (terms, _) in enumerate(rows) for v, c in terms]
        value, row, column = zip(*entries, strict=True)
        matrix = coo_array((value, (row, column)), (len(rows), len(self.bounds)))
        return matrix, [side for _, side in rows]

    def minimise(self, terms):
        cost = self._rows([(terms, 0)])[0].toarray()[0]
        found = linprog(cost, *self._rows(self.at_most), *self._rows(self.equal), self.bounds)
        assert found.success, found.message
        return found.fun, found.x


def add_stage(model, system, stage, draw, before, penalty=None):
    """Returns the stage's cost in thousands, with any final value, and its storage variables."""

    def at(value):
        return value["by_stage"][stage] if isinstance(value, dict) else value

    def gwh(value):
        return at(value) * HOURS / 1000

    cost, supply, after = [], {area["name"]: [] for area in system["area"]}, []

    def add(area, low, high, price, share=1.0):
        variable = model.variable(low, high)
        supply[area].append((variable, share))
        cost.append((variable, at(price)))
        return variable

    for unit in system["thermal"]:
        add(unit["area"], gwh(unit["min_mw"]), gwh(unit["max_mw"]), unit["cost_per_mwh"])
    for link in system["link"]:
        flow = add(link["to"], 0, gwh(link["max_mw"]), link["cost_per_mwh"])
        supply[link["from"]].append((flow, -1))
    for lake, opening in zip(system["reservoir"], before, strict=True):
        efficiency = at(lake["efficiency"])
        release = add(lake["area"], 0, gwh(lake["max_mw"]) / efficiency, 0, efficiency)
        storage, spill = model.variable(0, lake["capacity_gwh"]), model.variable()
        made_up = model.variable(0, None if penalty else 0)
        cost += [(spill, lake["spill_cost_per_mwh"]), (made_up, penalty or 0)]
        if stage == system["stages"] - 1:
            cost.append((storage, -lake["final_value_per_mwh"]))
        water = [(storage, 1), (release, 1), (spill, 1), (opening, -1), (made_up, -1)]
        model.equal.append((water, draw[f"{lake['name']}.inflow_gwh"]))
        after.append(storage)
    for area in system["area"]:
        name = area["name"]
        demand = gwh(draw.get(f"{name}.demand_mw", area["demand_mw"]))
        add(name, 0, gwh(draw.get(f"{name}.renewable_mw", area["renewable_mw"])), 0)
        for tier in area["deficit"]:
            add(name, 0, tier["share"] * demand, tier["cost_per_mwh"])
        model.equal.append((supply[name], demand))
    return cost, after


def _fixed(model, levels):
    return [model.variable(level, level) for level in levels]


def _initial(system):
    return [lake["initial_gwh"] for lake in system["reservoir"]]


def deterministic_equivalent(system, branches, weight=0.0, share=1.0, penalty=None):
    """The optimum of the whole tree. `branches(past draws)` lists the equally likely next ones.

    CVaR is the least u + mean (cost − u)⁺ / share, after Rockafellar and Uryasev.
    """
    model = Model()

    def risk(past, storage):
        draws, level = branches(past), model.variable(None)
        terms = [(level, weight)]
        for draw in draws:
            cost, after = add_stage(model, system, len(past), draw, storage, penalty)
            if len(past) + 1 < system["stages"]:
                cost += [(v, system["discount"] * c) for v, c in risk([*past, draw], after)]
            excess = model.variable()
            model.at_most.append(([*cost, (level, -1), (excess, -1)], 0))
            terms += [(v, (1 - weight) * c / len(draws)) for v, c in cost]
            terms.append((excess, weight / share / len(draws)))
        return terms

    return 1000 * model.minimise(risk([], _fixed(model, _initial(system))))[0]


def myopic_cost(system, draws):
    """Each stage by the tie rule, one criterion after another. Also gives the storages."""
    levels, total, storages = _initial(system), 0.0, []
    for stage, draw in enumerate(draws):
        model = Model()
        cost, after = add_stage(model, system, stage, draw, _fixed(model, levels))
        criteria = [cost, [(storage, -1) for storage in after], *([(s, -1)] for s in after)]
        for criterion in criteria:
            best, values = model.minimise(criterion)
            model.at_most.append((criterion, best + 1e-9))
        total += 1000 * system["discount"] ** stage * sum(values[v] * c for v, c in cost)
        levels = values[after]
        storages.append(levels)
    return total, storages


def named(columns, rows):
    return [dict(zip(columns, row, strict=True)) for row in rows]
