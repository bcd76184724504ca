"""The commands `python -m feedline doctor` and `python -m feedline check PATH`."""

import argparse
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from feedline import Error, _native
from feedline._commands import doctor

_PROGRAM = "python -m feedline"
_FAILED = 2


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(_PROGRAM)
    commands = parser.add_subparsers(dest="command", required=True)
    # This entry is only for the help: the native module parses check's arguments.
    commands.add_parser(
        "check", help="decode every sample of a data set, and report the bad ones"
    )
    doctor_parser = commands.add_parser(
        "doctor", help="list the GPUs, and try each way of handing batches to CUDA"
    )
    doctor_parser.add_argument(
        "--bench",
        type=Path,
        metavar="FOLDER",
        help="also time training on this folder of classes",
    )
    doctor_parser.add_argument(
        "--model",
        default="resnet18",
        help="torchvision's name for it (default: %(default)s)",
    )
    doctor_parser.add_argument(
        "--batch",
        type=_positive,
        help="images a step (default: 256, or 16 without CUDA)",
    )
    doctor_parser.add_argument(
        "--seconds",
        type=_positive,
        default=3,
        help="for each row (default: %(default)s)",
    )
    return parser


def main(arguments: Sequence[str]) -> int:
    """Runs a command, and returns its exit code."""
    if arguments and arguments[0] == "check":
        # Python's handler of Ctrl-C would never run, since check runs no Python.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        return _native.check([f"{_PROGRAM} check", *arguments[1:]])

    options = _parser().parse_args(arguments)
    try:
        doctor.examine()
        if options.bench is not None:
            # Imported late, since only this needs PyTorch.
            from feedline._commands.bench import compare

            compare(options.bench, options.model, options.batch, options.seconds)
    except ModuleNotFoundError as missing:
        cure = "pip install torch torchvision"
        print(f"error: --bench needs {missing.name}: {cure}", file=sys.stderr)
        return _FAILED
    except Error as error:
        print(f"error: {error}", file=sys.stderr)
        return _FAILED
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
