"""What all commands share: parsing, --json, findings on stderr and exit codes."""

import argparse
import importlib
import io
import json
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from detmetrics import __version__
from detmetrics.cli.arguments import Output, protect_inputs
from detmetrics.cli.progress_bar import progress_on_terminal
from detmetrics.findings import InputError, InputWarning, OptionError, bad_option, input_error
from detmetrics.report.inputs import input_lines
from detmetrics.report.text import finding_text
from detmetrics.results import Result
from detmetrics.util.outputs import saving
from detmetrics.util.reads import noting_reads
from detmetrics.util.threads import limited_to

COMMANDS = (
    "eval", "check", "convert", "miou", "panoptic", "threshold", "errors", "compare", "report",
    "score",
)  # fmt: skip
DONE, REFUSED, BAD_USAGE = 0, 1, 2


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise bad_option(f"{message}; see {self.prog} --help")


def run(arguments: Sequence[str]) -> int:
    try:
        output = _execute(arguments)
        status = DONE if output.passed else REFUSED
    except InputError as error:
        output = Output(Result({}, [], list(error.findings)), None)
        status = BAD_USAGE if isinstance(error, OptionError) else REFUSED
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if "--json" in arguments:  # also when the other arguments made no sense
        print(json.dumps(output.result.to_dict(), indent=2), flush=True)
    elif output.text:
        above = "\n".join(input_lines(output.result.inputs))
        print(f"{above}\n\n{output.text(output.result)}".lstrip("\n"), flush=True)
    for finding in output.result.findings:
        print(finding_text(finding), file=sys.stderr)
    return status


def _execute(arguments: Sequence[str]) -> Output:
    options = _parser(arguments).parse_args(arguments)
    protect_inputs(options)
    limit = limited_to(getattr(options, "threads", None))
    with progress_on_terminal(), limit, noting_reads(), warnings.catch_warnings():
        warnings.simplefilter("ignore", InputWarning)  # findings are printed instead
        try:
            output: Output = _module(options.command).run(options)
            if path := getattr(options, "csv", None):
                with saving(path):
                    output.result.to_csv(path)
            return output
        except MemoryError:
            problem = "there is not enough memory for this input"
            raise input_error("out-of-memory", problem) from None


def _module(command: str) -> Any:
    return importlib.import_module(f"detmetrics.cli.{command}_command")


def _parser(arguments: Sequence[str]) -> Parser:
    """If the command is known, only its own code is imported."""
    parser = Parser(prog="detmetrics", description="Evaluate object detection and segmentation.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in [name for name in COMMANDS if name in arguments[:1]] or COMMANDS:
        module = _module(name)
        summary = module.__doc__
        # A command that serves both tasks meets the options that they share twice.
        command = commands.add_parser(
            name, help=summary, description=summary, allow_abbrev=False, conflict_handler="resolve"
        )
        command.add_argument("--json", action="store_true", help="print one JSON object")
        module.add_arguments(command)
    return parser
