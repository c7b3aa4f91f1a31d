"""What each case of a file costs in plain copies, with `out=` on one thread and no peers."""

import statistics

from perf.cases import Case, Description, spot_check
from perf.contenders import with_unweave
from perf.timing import progress, race, table, warm_up


def measure(cases: list[Description], rounds: int = 3) -> dict[str, float]:
    return {case["name"]: cost(Case(**case), rounds) for case in progress(cases)}


def cost(case: Case, rounds: int) -> float:
    ours = with_unweave.way(case, threads=1).out
    warm_up(ours, case.x.nbytes)
    for expected, obtained in zip(case.expected, case.out if case.has_many_results else [case.out]):
        spot_check(case.name, expected, obtained)
    seconds = race({"unweave": ours, "copy": with_unweave.plain_copy(case).out}, rounds)
    return seconds["unweave"] / seconds["copy"]


def show(costs: dict[str, float], cases: list[Description]) -> str:
    rows = [[case["name"], case["shape"], case.get("axes"), costs[case["name"]]] for case in cases]
    return f"{table(['case', 'shape', 'axes', 'cost'], rows)}\n\n{summary(costs)}"


def summary(costs: dict[str, float]) -> str:
    mean, worst = statistics.mean(costs.values()), max(costs, key=costs.__getitem__)
    return f"{len(costs)} cases cost {mean:.2f} on average, and {costs[worst]:.2f} at worst ({worst})."
