"""The `meleye` command. Each subcommand is a module with `add_arguments(parser)` and `run(args) -> exit status`."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module

from meleye import __version__
from meleye.cli import signals
from meleye.cli.quiet import quiet_frameworks
from meleye.core.errors import InputError

COMMANDS = {
    "demo": "find the eyes in two bundled pictures and write annotated copies",
    "detect": "find and measure the eyes in pictures",
    "iris": "judge irises in pictures or videos, and write their crops and unwrapped strips",
    "faces": "find the faces in pictures",
    "benchmark": "time meleye on this computer, beside MediaPipe",
    "track": "follow the eyes through a video or from a camera: pupil size, gaze and blinks",
    "analyse": "analyse whole recordings: tables of samples and events, calibrated gaze, light reflexes, PERCLOS",
    "train": "fine-tune or train a model on your own labels",
    "evaluate": "score a model against labels",
    "convert": "check labels of any format, draw them, or write them as COCO, YOLO-pose or CVAT",
    "label": "pre-label pictures with the model, for correction in CVAT",
    "export": "write a model for LiteRT, ONNX, OpenVINO or TensorFlow, in float or int8",
    "summary": "list the models with their parameters, FLOPs and measured latency",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line. Exit status: 0 done, 1 some input could not be used, 2 wrong usage, 130 interrupted."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows would write a file or a pipe in its local code page
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    with quiet_frameworks(), signals.handled_by(signals.interrupt):
        return _run(list(sys.argv[1:] if argv is None else argv))


def _run(argv: list[str]) -> int:
    if argv[:1] == ["analyze"]:
        argv[0] = "analyse"
    parser = argparse.ArgumentParser(prog="meleye", description="Finds eyes in any picture. Start with: meleye demo")
    parser.add_argument("--version", action="version", version=f"meleye {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if argv[:1] == [name]:  # only the command that runs pays for its imports
            module = import_module(f"meleye.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    if not argv:
        parser.print_help(sys.stderr)
        return 2
    args, unknown = parser.parse_known_args(argv)
    if unknown:  # the command's own usage lists what it does take
        commands.choices.get(argv[0], parser).error(f"unrecognized arguments: {' '.join(unknown)}")
    try:
        return args.run(args)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        return 0
    except (InputError, OSError) as error:
        print(f"meleye: {error}", file=sys.stderr)
        return 1
    except MemoryError:
        print("meleye: There is too little memory. Free some, or give smaller inputs.", file=sys.stderr)
        return 1
    except KeyboardInterrupt as interrupt:
        return signals.exit_status(interrupt)
