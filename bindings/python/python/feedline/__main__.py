"""feedline's commands: `python -m feedline doctor`, and `python -m feedline check PATH`."""

import argparse
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from feedline import Error, _doctor, _native

_PROGRAM = "python -m feedline"


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(_PROGRAM)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("check", help="decode every sample of a data set, and report the bad ones")
    doctor = commands.add_parser("doctor", help="list the GPUs, and try each way of handing batches to CUDA")
    doctor.add_argument("--bench", type=Path, metavar="FOLDER", help="also time training on this folder of classes")
    doctor.add_argument("--model", default="resnet18", help="torchvision's name for it (default: %(default)s)")
    doctor.add_argument("--batch", type=_positive, help="images a step (default: 256, or 16 without CUDA)")
    doctor.add_argument("--seconds", type=_positive, default=3, help="for each row (default: %(default)s)")
    return parser


def main(arguments: Sequence[str]) -> int:
    if arguments and arguments[0] == "check":
        # It runs no Python, which therefore could not act on Ctrl-C.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        return _native.check([f"{_PROGRAM} check", *arguments[1:]])
    options = _parser().parse_args(arguments)
    try:
        _doctor.examine()
        if options.bench is not None:
            from feedline._bench import compare

            compare(options.bench, options.model, options.batch, options.seconds)
    except ModuleNotFoundError as missing:
        print(f"error: --bench needs {missing.name}: pip install torch torchvision", file=sys.stderr)
        return 2
    except Error as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
