"""The ``thesis`` command. Each sub-command imports what it needs, so that ``--help`` is instant."""

import argparse
import io
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from .errors import InputError
from .evaluation.methods import METHODS

# The options of `load`, by flag.
DATA_OPTIONS = {
    "targets": ("A,B", "the columns to predict"),
    "id": ("COLUMN", "a column that names the rows"),
    "group": ("COLUMN", "rows that share a value here stay in one fold"),
    "ignore": ("A,B", "columns to leave out"),
    "levels": ("LOW,...,HIGH", "the targets' scale, in order"),
    "cut": ("LEVEL", "levels above this one become 1, the others 0"),
    "nominal": ("A,B", "columns whose numbers or words are mere classes"),
    "keep": ("A,B", "columns that are inputs although they look like ids"),
    "missing": ("99,NA", "values that mark a gap"),
    "tags": ("SEPARATOR", "the one target column lists labels, such as a;b"),
    "test": ("FILE", "the test part of a standard split"),
    "sheet": ("NAME", "the sheet of a workbook"),
    "decimal": ("MARK", "a comma or a point"),
    "encoding": ("NAME", "of a text file, such as cp1252"),
}


class Parser(argparse.ArgumentParser):
    """A parser that reports a mistake in one line."""

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def _at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"needs a whole number from {least} up, not {text!r}")
        return int(text)

    return whole_number


def _data_options(options: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in DATA_OPTIONS if (value := getattr(options, name)) is not None}


def _run(options: argparse.Namespace) -> int:
    from .compendium.notebooks import default_of, find, parse_value
    from .compendium.running import run

    notebooks = find(options.notebooks)
    given = _data_options(options)
    if options.data and not options.notebooks:
        notebooks = [notebook for notebook in notebooks if "dataset" in notebook.defaults]
    parameters = {
        name: parse_value(name, text, default_of(name, notebooks)) for name, text in options.p
    }
    if options.quick:
        parameters["quick"] = True
    if options.data:
        parameters["dataset"] = options.data
        parameters |= {name: given.pop(name) for name in ("targets", "cut") if name in given}
        parameters |= {"load_options": given} if given else {}
    elif given:
        raise InputError(f"--{next(iter(given))} describes a file: name the file with --data.")
    run(notebooks, parameters, options.out, options.fresh, options.jobs)
    return 0


def _compare(options: argparse.Namespace) -> int:
    from .data.loading import load

    ds = load(options.data, **_data_options(options))  # a mistake shows before the slow imports

    from .compendium.compare_command import run_comparison

    methods = options.methods and [m for text in options.methods for m in text.split(",") if m]
    return run_comparison(
        ds,
        methods,
        options.folds or ("standard" if options.test else 10),
        options.seed,
        options.out,
        options.jobs or -1,
        options.fresh,
        options.scheduler,
        source=Path(options.data),
    )


def _tree(options: argparse.Namespace) -> int:
    from .compendium.clus_command import run_settings

    run_settings(options.settings, options.out, xval=options.xval, forest=options.forest)
    return 0


def _report(options: argparse.Namespace) -> int:
    from .compendium.report import build_report

    print(f"The report is {build_report(options.out)}")
    return 0


def _init(options: argparse.Namespace) -> int:
    from .compendium.copies import make_working_copy

    make_working_copy(options.folder, options.student)
    return 0


def _add_data_and_work_options(command: argparse.ArgumentParser) -> None:
    data = command.add_argument_group("reading your own file")
    for name, (form, meaning) in DATA_OPTIONS.items():
        data.add_argument(f"--{name}", metavar=form, help=meaning)
    command.add_argument("--fresh", action="store_true", help="ignore the cache of finished fits")
    command.add_argument("--jobs", type=_at_least(1), metavar="N", help="cores to use (all)")


def _parser() -> argparse.ArgumentParser:
    parser = Parser(prog="thesis", description="Two theses, reproduced, on their data or on yours.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, action: Any, summary: str, end: str = "") -> argparse.ArgumentParser:
        added = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=end,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        added.set_defaults(action=action)
        return added

    results: Any = {"type": Path, "default": Path("results"), "metavar": "DIR"}

    run = command("run", _run, "run the notebooks, and check their tables against the published")
    run.add_argument("notebooks", nargs="*", metavar="NUMBER", help="such as 01 04 (all)")
    run.add_argument("--quick", action="store_true", help="use samples and few folds")
    run.add_argument("--out", **results, help="where to write (results)")
    pair: Any = {"nargs": 2, "action": "append", "default": [], "metavar": ("NAME", "VALUE")}
    run.add_argument("-p", **pair, help="set a notebook parameter, such as -p seed 1")
    run.add_argument("--data", metavar="FILE", help="run Study I on this file or catalogue name")
    _add_data_and_work_options(run)

    listing = "".join(f"\n  {name:<28}{method.summary}" for name, method in METHODS.items())
    compare = command("compare", _compare, "rank methods on a data set", f"methods:{listing}")
    compare.add_argument("data", metavar="DATA", help="a file, or a catalogue name such as yeast")
    compare.add_argument("--methods", nargs="+", metavar="A,B", help="from the list below")
    compare.add_argument(
        "--folds",
        type=lambda text: text if text == "standard" else _at_least(2)(text),
        metavar="N",
        help="(10); or standard, the source's own split, which --test implies",
    )
    compare.add_argument("--seed", type=_at_least(0), default=0, metavar="N", help="(0)")
    compare.add_argument("--out", type=Path, metavar="DIR", help="where to write (under results)")
    compare.add_argument("--scheduler", metavar="ADDRESS", help="run the fits on a Dask cluster")
    _add_data_and_work_options(compare)

    tree = command("tree", _tree, "do what CLUS does with a settings file")
    tree.add_argument("settings", type=Path, metavar="FILE.s")
    tree.add_argument("--out", type=Path, metavar="DIR", help="where to write (beside FILE.s)")
    tree.add_argument("--xval", "-xval", action="store_true", help="cross-validate")
    tree.add_argument("--forest", "-forest", action="store_true", help="grow an ensemble")

    report = command("report", _report, "make one offline HTML report of a run")
    report.add_argument("--out", **results, help="the run's folder, and the report's (results)")

    init = command("init", _init, "make a working copy of the notebooks")
    init.add_argument("folder", type=Path, metavar="DIR")
    init.add_argument("--student", action="store_true", help="leave out the solutions")
    return parser


def main(arguments: list[str] | None = None) -> int:
    """Run a command, and give its exit status: 2 for bad input, 130 after an interruption."""
    # Being told to stop is handled as Ctrl-C is, so that no kernel or worker is left behind.
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack a column name's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        options = _parser().parse_args(arguments)
        return options.action(options)
    except (InputError, OSError) as error:
        print("thesis:", " ".join(str(error).splitlines()), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("thesis: interrupted.", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, earlier)
