"""`meleye export`."""

import argparse
import warnings
from pathlib import Path

from meleye import weights
from meleye.cli import options, stdout
from meleye.cli.quiet import use_tensorflow_backend
from meleye.core.errors import InputError
from meleye.io.files import check_free
from meleye.runtime.engines import SUFFIXES, format_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        default=weights.EYES.stem,
        metavar="FILE|NAME",
        help="a .keras file, or the name of a model with shipped weights (default: %(default)s, the eye detector's)",
    )
    parser.add_argument("--format", choices=list(SUFFIXES), help="litert is .tflite (default: by --out's suffix)")
    about = "a fixed input size in multiples of 32, for phones and accelerators (default: any size)"
    parser.add_argument("--size", type=options.size, metavar="WxH", help=about)
    parser.add_argument("--int8", action="store_true", help="a full-integer LiteRT file; needs --calibrate")
    parser.add_argument("--calibrate", type=Path, metavar="DIR", help="a folder with pictures like those in use")
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="FILE",
        help="a .tflite, .onnx or .xml file, or a SavedModel's folder",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an output that exists")


def run(args: argparse.Namespace) -> int:
    if args.int8 != (args.calibrate is not None):
        raise InputError("--int8 and --calibrate DIR go together: the pictures set the integers' ranges. Give both.")
    format_of(args.out, args.format)  # before the seconds that TensorFlow takes to load
    check_free(args.out, args.overwrite, (Path(args.model),))
    use_tensorflow_backend()
    from meleye import export, models
    from meleye.models.zoo import build_shipped

    named = args.model in (*models.list_models(), *weights.names())
    model = build_shipped(args.model) if named else models.load_model(args.model)
    with warnings.catch_warnings(action="ignore"):  # the converters warn of their own internals
        agreement = export.save(model, args.out, args.format, args.calibrate, args.overwrite, args.size)
    size = sum(file.stat().st_size for file in _files(args.out))
    stdout.show(
        f"{args.out}: {model.name}, {size / 1000:,.0f} KB. Run against Keras at {len(agreement.sizes)} input "
        f"size{'s' * (len(agreement.sizes) > 1)}, it differs by {agreement.error:.2g} of an output's spread at most."
    )
    return 0


def _files(out: Path) -> list[Path]:
    if out.is_dir():
        return [path for path in out.rglob("*") if path.is_file()]
    return [out, out.with_suffix(".bin")] if out.suffix == ".xml" else [out]
