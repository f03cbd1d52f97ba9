"""python -m ambi.onnx IN OUT"""

import argparse
import pathlib

import ambi
from ambi import static

_PROGRAM_MAGIC = b"\x89AMBI\r\n\x1a"  # with which a .ambi file begins


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m ambi.onnx", description="Convert between ONNX and Ambi's own format."
    )
    parser.add_argument("source", metavar="IN", type=pathlib.Path, help="an ONNX or .ambi file")
    parser.add_argument("target", metavar="OUT", type=pathlib.Path, help="the other kind of file")
    arguments = parser.parse_args()
    source, target = arguments.source, arguments.target
    try:
        with source.open("rb") as file:
            exports = file.read(len(_PROGRAM_MAGIC)) == _PROGRAM_MAGIC
        if target.suffix.lower() == (".ambi" if exports else ".onnx"):
            parser.error(f"{source} is not of the kind that converts to {target.suffix}")
        if exports:
            ambi.onnx.save(static.load(source), target)
        else:
            ambi.onnx.load(source).save(target)
    except (NotImplementedError, OSError, ValueError) as error:
        parser.exit(1, f"{parser.prog}: {error}\n")


if __name__ == "__main__":
    main()
