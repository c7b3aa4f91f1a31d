"""Measure unweave. Run nothing else meanwhile."""

import argparse
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType

import numpy as np

from perf import (
    cases,
    compiles,
    conversions,
    costs,
    files,
    lengths,
    overhead,
    peers,
    report,
    sweep,
    threads,
)
from unweave import shapes
from unweave.kernels._engine.plan import tuning

Options = argparse.Namespace


def integers(text: str) -> list[int]:
    return [int(part) for part in text.strip("()[] ,").replace("x", ",").split(",")]


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m perf", description=__doc__)
    commands = parser.add_subparsers(required=True)

    def command(module: ModuleType, run: Callable[[Options], str | None]) -> Callable[..., object]:
        options = commands.add_parser(module.__name__.removeprefix("perf."), help=module.__doc__.splitlines()[0])
        options.set_defaults(run=run, refuse=options.error)
        return options.add_argument

    versus, alone = command(peers, run_peers), command(costs, run_costs)
    for option in (versus, alone):
        option("file", nargs="?", type=Path, help="cases in the form of perf/workloads.json (default: our own)")
        option("--only", nargs="+", metavar="NAME", help="cases, operations or groups to keep")
        option("--shape", type=integers, help="unpack this shape instead, such as 1080,1920,3")
        option("--dtype", type=np.dtype, default="uint8", help="its dtype (default: uint8)")
        option("--axis", type=int, default=-1, help="its axis (default: -1)")
    versus("--threads", type=int, default=os.cpu_count(), help="1 makes every contender serial (default: all)")
    versus("--modes", nargs="+", choices=peers.MODES, default=list(peers.MODES))
    versus("--rounds", type=int, default=7)
    alone("--rounds", type=int, default=3)

    for module in report.SEARCHES.values():
        option = command(module, partial(run_random, module))
        option("--count", type=int, default=module.COUNT)
        option("--seed", type=int, default=0)
        option("--only", type=integers, help="the cases to redo, by their numbers")
        option("--worst", type=int, default=10, help="how many of the worst to show")
        option("--first-plan", action="store_true", help="time a move as in its first calls, before any trial")

    option = command(sweep, lambda given: sweep.show(sweep.measure(given.pieces, given.widths, given.sizes)))
    option("--pieces", type=integers, default=sweep.PIECES)
    option("--widths", type=integers, default=sweep.WIDTHS, help="element sizes in bytes")
    option("--sizes", type=integers, default=sweep.SIZES, help="tensor sizes in bytes")

    option = command(conversions, run_conversions)
    option("--pair", nargs=2, action="append", metavar=("FROM", "TO"), help="measure this pair of dtypes instead")
    option("--size", type=int, default=conversions.LARGER_SIDE, help="bytes of the larger side")

    option = command(threads, lambda given: threads.run(given.megabytes, given.rounds))
    option("--megabytes", type=integers, default=threads.MEGABYTES)
    option("--rounds", type=int, default=5)

    option = command(lengths, lambda given: lengths.run(given.megabytes, given.rounds))
    option("--megabytes", type=float, nargs="+", default=lengths.MEGABYTES)
    option("--rounds", type=int, default=15)

    option = command(compiles, lambda given: compiles.run(given.count, given.seed))
    option("--count", type=int, default=compiles.MOVES)
    option("--seed", type=int, default=0)

    command(overhead, lambda _: overhead.run())
    command(files, lambda _: files.run())

    option = command(report, lambda given: report.write(given.only, given.transpositions))
    option("--only", nargs="+", choices=report.PARTS, default=report.PARTS, help="the parts to redo")
    option("--transpositions", type=Path, help="the TTC benchmark as a file of cases, for the part `costs`")
    return parser


def chosen_cases(given: Options) -> list[cases.Description]:
    try:
        if given.shape:
            shapes.unpack_shape(given.shape, given.axis)
            own = {"shape": given.shape, "dtype": given.dtype.str, "axis": given.axis}
            return [{"name": f"{tuple(given.shape)} {given.dtype}", "op": "unpack", **own}]
        listed = cases.load(given.file) if given.file else cases.listed()
    except (ValueError, OSError) as error:
        given.refuse(str(error))
    labels = [{case[key] for key in ("name", "op", "group") if key in case} for case in listed]
    known = set().union(*labels)
    if unknown := set(given.only or ()) - known:
        given.refuse(f"--only has {', '.join(unknown)}; expected some of {', '.join(sorted(known))}")
    return [case for case, own in zip(listed, labels) if own & set(given.only or known)]


def run_peers(given: Options) -> str:
    chosen = chosen_cases(given)
    if missing := peers.missing():
        print(f"Missing, and so not compared: {', '.join(missing)}. `make dev` installs them.")
    results = peers.measure(chosen, given.threads, given.modes, given.rounds)
    title = "{} thread(s), {}: time as a multiple of a one-thread plain copy's"
    return "\n\n".join(
        f"{title.format(given.threads, peers.MODES[mode])}\n\n{peers.show(results, mode)}" for mode in given.modes
    )


def run_costs(given: Options) -> str:
    chosen = chosen_cases(given)
    return costs.show(costs.measure(chosen, given.rounds), chosen)


def run_random(module: ModuleType, given: Options) -> str:
    if given.first_plan:
        tuning.current = tuning.current._replace(trial_after_calls=sys.maxsize)
    return module.show(module.measure(given.only or range(given.count), given.seed), given.worst)


def run_conversions(given: Options) -> str:
    measured = conversions.measure(given.pair or conversions.PAIRS, given.size)
    if given.pair:
        return conversions.show(measured)
    return f"{conversions.show(measured)}\n\n{conversions.summary(measured, conversions.measure_fields())}"


if __name__ == "__main__":
    options = make_parser().parse_args()
    print(options.run(options) or "")
