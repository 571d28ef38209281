"""Redraw the manual's figures from their commands in the gallery: ``python docs/redraw.py NAME ...``."""

import argparse
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).absolute().parent


def gallery() -> dict[str, str]:
    """Each figure's command, by the figure's name."""
    text = (DOCS / "gallery.md").read_text(encoding="utf-8")
    return {name: command for command, name in re.findall(r"```\n(.+)\n```\n\n!\[.*\]\(figures/(\w+)\.png\)", text)}


def redraw(name: str, command: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        arguments = [*shlex.split(command)[1:], "--out", scratch]
        subprocess.run([sys.executable, "-m", "hippo_stdp", *arguments], cwd=DOCS.parent, check=True)
        with Image.open(Path(scratch, "figure.png")) as figure:
            # A palette takes a third of the space.
            figure.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2).save(
                DOCS / "figures" / f"{name}.png"
            )


if __name__ == "__main__":
    commands = gallery()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=commands, metavar="NAME", help=", ".join(commands))
    for chosen in parser.parse_args().names:
        redraw(chosen, commands[chosen])
