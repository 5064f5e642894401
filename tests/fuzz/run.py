"""Feed mutated inputs to the parsers. Each must give its oracle's value or a clear refusal.

    python -m tests.fuzz.run COUNT [--seed N] [--first N] [--parser NAME]

An input depends only on its parser, the seed and its number, so `--first` replays a failure.
"""

import argparse
import collections
import faulthandler
import os
import random
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

if __name__ == "__main__":
    os.environ.setdefault("DETMETRICS_CHECK_BOUNDS", "1")  # read when detmetrics is imported

from detmetrics import InputError
from tests.fuzz import json_trials, masks_trials, png_trials

TRIALS = {
    "json": json_trials.trial,
    "rle": masks_trials.rle_trial,
    "polygon": masks_trials.polygon_trial,
    "png": png_trials.trial,
}
HANG_SECONDS = 300  # the first input also waits for the compiler


def outcome(parser, seed, number, path):
    """A trial lets an InputError out only if its input is unsound."""
    try:
        TRIALS[parser](random.Random(f"{parser} {seed} {number}"), path)
    except InputError as error:
        assert error.findings[0].severity == "error"  # noqa: PT017
        assert str(error).startswith(path.name) or str(path) in str(error)  # noqa: PT017
        return "refused"
    return "accepted"


def main():
    arguments = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    arguments.add_argument("count", type=int, help="inputs for each parser")
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--first", type=int, default=0)
    arguments.add_argument("--parser", choices=TRIALS, action="append")
    options, failures = arguments.parse_args(), 0
    warnings.simplefilter("error", RuntimeWarning)
    warnings.filterwarnings("ignore", module="PIL")
    faulthandler.enable()
    with tempfile.TemporaryDirectory() as folder:
        for parser in options.parser or TRIALS:
            counts = collections.Counter(accepted=0, refused=0, failed=0)
            for number in range(options.first, options.first + options.count):
                if (number - options.first) % 1000 == 0:
                    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
                try:
                    counts[outcome(parser, options.seed, number, Path(folder, "input"))] += 1
                except Exception:
                    counts["failed"] += 1
                    print(f"1 --parser {parser} --seed {options.seed} --first {number}")
                    print(traceback.format_exc(), flush=True)
            print(parser, dict(counts), flush=True)
            failures += counts["failed"]
    return failures > 0


if __name__ == "__main__":
    sys.exit(main())
