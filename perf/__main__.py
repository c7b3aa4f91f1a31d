"""Measure unweave. Run nothing else meanwhile."""

import argparse
import json
import os
from pathlib import Path

import numpy as np

from perf import cases, peers, sweep
from perf.tables import TABLES
from unweave import shapes


def integers(text: str) -> list[int]:
    return [int(part) for part in text.strip("()[] ,").replace("x", ",").split(",")]


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m perf", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    versus = commands.add_parser("peers", help=peers.__doc__)
    versus.add_argument("--only", nargs="+", metavar="NAME", help="cases or operations to keep")
    versus.add_argument("--unlisted", action="store_true", help="use the second list of cases")
    versus.add_argument("--shape", type=integers, help="unpack this shape instead, such as 1080,1920,3")
    versus.add_argument("--dtype", type=np.dtype, default="uint8", help="its dtype (default: uint8)")
    versus.add_argument("--axis", type=int, default=-1, help="its axis (default: -1)")
    versus.add_argument("--threads", choices=["one", "all", "both"], default="both")
    versus.add_argument("--rounds", type=int, default=9)
    grid = commands.add_parser("sweep", help=sweep.__doc__)
    grid.add_argument("--pieces", type=integers, default=sweep.PIECES)
    grid.add_argument("--widths", type=integers, default=list(sweep.DTYPES), help="element sizes in bytes")
    grid.add_argument("--sizes", type=integers, default=sweep.SIZES, help="tensor sizes in bytes")
    for command in (versus, grid):
        command.add_argument("--json", type=Path, help="also write the measurements here")
    for name, module in TABLES.items():
        commands.add_parser(name, help=module.__doc__)
    parts = list(commands.choices)
    page = commands.add_parser("report", help="Run all of these, and rewrite docs/performance.md and its charts.")
    page.add_argument("--only", nargs="+", choices=parts, default=parts, help="the parts to redo")
    return parser


def chosen_cases(arguments: argparse.Namespace) -> list[dict]:
    if arguments.shape:
        shapes.unpack_shape(arguments.shape, arguments.axis)
        own = {"shape": arguments.shape, "dtype": arguments.dtype.str, "axis": arguments.axis}
        return [{"name": f"{tuple(arguments.shape)} {arguments.dtype}", "op": "unpack", **own}]
    listed = cases.load("unlisted" if arguments.unlisted else "workloads")
    known = {case[key] for case in listed for key in ("name", "op")}
    if unknown := set(arguments.only or ()) - known:
        raise ValueError(f"--only has {', '.join(unknown)}; expected some of {', '.join(sorted(known))}")
    return [case for case in listed if {case["name"], case["op"]} & set(arguments.only or known)]


def compare(chosen: list[dict], arguments: argparse.Namespace) -> dict:
    if missing := peers.missing():
        print(f"Missing, and so not compared: {', '.join(missing)}. `make dev` installs them.")
    measured: dict = {"missing": missing}
    for label, count in {"one": 1, "all": os.cpu_count() or 1}.items():
        if arguments.threads in (label, "both"):
            results = measured[label] = peers.run(chosen, count, arguments.rounds)
            for mode, title in peers.MODES.items():
                print(f"\n{count} thread(s), {title}: time as a multiple of a plain copy's\n")
                print(peers.show(results, mode), peers.summary(results, mode), sep="\n\n", flush=True)
    return measured


def main() -> None:
    parser = make_parser()
    arguments = parser.parse_args()
    measured: object = None
    if arguments.command == "peers":
        try:
            chosen = chosen_cases(arguments)
        except ValueError as error:
            parser.error(str(error))
        measured = compare(chosen, arguments)
    elif arguments.command == "sweep":
        if not set(arguments.widths) <= set(sweep.DTYPES):
            parser.error(f"--widths is {arguments.widths}; expected some of {list(sweep.DTYPES)}")
        measured = cells = sweep.run(arguments.pieces, arguments.widths, arguments.sizes)
        print(sweep.show(cells))
    elif arguments.command == "report":
        from perf import report  # only it needs matplotlib

        report.write(arguments.only)
    else:
        print(TABLES[arguments.command].run())
    if getattr(arguments, "json", None):
        arguments.json.write_text(json.dumps(measured, indent=1))


if __name__ == "__main__":
    main()
