"""The ``hippo-stdp`` command: argument parsing and printing. Commands import what they need, so help is quick."""

import argparse
import logging
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

from hippo_stdp import __version__
from hippo_stdp.cli import bench, compare, discriminate, fit, listing, networks, plot, predict, scoreboard
from hippo_stdp.cli.common import log
from hippo_stdp.errors import HippoError, InputError
from hippo_stdp.io.startup import ignore_local_configuration


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        prog="hippo-stdp",
        description="Does this plasticity rule let a hippocampal circuit store and recall memories?",
    )
    root.add_argument("--version", action="version", version=__version__)
    commands = root.add_subparsers(required=True, metavar="COMMAND")
    for module in (networks, compare, predict, bench, scoreboard, fit, discriminate, listing, plot):
        module.add_commands(commands)
    return root


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    handler = logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    # A batch queue's time limit arrives as SIGTERM, and should leave a checkpoint as Ctrl-C does.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        ignore_local_configuration()
        arguments.command(arguments)
    except HippoError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except MemoryError:
        print("error: Out of memory. Close other programs, or make the network smaller.", file=sys.stderr)
        return 1
    except BrokenPipeError:
        with suppress(BrokenPipeError):
            sys.stdout.close()
        return 1
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, previous)
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
        log.propagate = True
    return 0
