"""The ``hippo-stdp`` command: argument parsing and printing. Commands import what they need, so help is quick."""

import _thread
import argparse
import io
import logging
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from hippo_stdp import __version__
from hippo_stdp.cli import bench, compare, discover, discriminate, fit, listing, networks, plot, predict, scoreboard
from hippo_stdp.cli.common import log
from hippo_stdp.errors import HippoError, InputError
from hippo_stdp.system.startup import ignore_local_configuration, tune_own_process
from hippo_stdp.threads import in_main_thread


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        prog="hippo-stdp",
        description="Does this plasticity rule let a hippocampal circuit store and recall memories?",
    )
    root.add_argument("--version", action="version", version=__version__)
    commands = root.add_subparsers(required=True, metavar="COMMAND")
    for module in (networks, compare, discover, predict, bench, scoreboard, fit, discriminate, listing, plot):
        module.add_commands(commands)
    return root


def _parse(words: list[str]) -> argparse.Namespace:
    """argparse would answer a value that a space has cut in two with the usage of the whole program."""
    root = parser()
    arguments, extra = root.parse_known_args(words)
    if not extra:
        return arguments
    command = next(word for word in words if not word.startswith("-"))
    advice = f"See 'hippo-stdp {command} --help'."
    if not any(word.startswith("--") for word in extra):
        starts = [k for k in range(2, len(words)) if words[k : k + len(extra)] == extra]
        cut = starts and not words[starts[-1] - 1].startswith("--")
        example = " ".join([words[starts[-1] - 1], *extra]) if cut else "2 ms"
        advice = f'Put a value or a file name that has spaces in quotes, as in "{example}". {advice}'
    root.exit(2, f"error: unrecognized arguments: {' '.join(extra)}. {advice}\n")


@contextmanager
def _interruptible() -> Iterator[None]:
    """Whatever error follows Ctrl-C counts as the interruption: a library that is being imported raises its own."""
    received = []

    def interrupt(number: int, frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    def unraisable(failure: "sys.UnraisableHookArgs") -> None:
        """Python drops an error that is raised while an object is being freed, so the interruption is sent again."""
        if isinstance(failure.exc_value, KeyboardInterrupt):
            try:
                threading.Timer(0.01, _thread.interrupt_main, received[-1:]).start()
            except KeyboardInterrupt:
                # On a busy machine the timer can fire before start() returns, and here too the error would be dropped.
                unraisable(failure)
        else:
            report(failure)

    # A batch queue's time limit arrives as SIGTERM, and should leave a checkpoint as Ctrl-C does.
    signals = (signal.SIGINT, signal.SIGTERM) if in_main_thread() else ()
    heeded = (each for each in signals if signal.getsignal(each) != signal.SIG_IGN)
    previous = {each: signal.signal(each, interrupt) for each in heeded}
    report = sys.unraisablehook
    if previous:
        sys.unraisablehook = unraisable
    try:
        yield
    except Exception:
        if received:
            raise KeyboardInterrupt from None
        raise
    finally:
        if previous:
            sys.unraisablehook = report
        for each, handler in previous.items():
            signal.signal(each, handler)


def main(argv: Sequence[str] | None = None, target: object = None) -> int:
    """`target` is the experiment of a file that is already running, which is not to be read again."""
    if argv is None:
        tune_own_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # On Windows, a pipe or a file has an encoding such as cp1252, which lacks most letters. stderr does the same.
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = _parse(list(sys.argv[1:] if argv is None else argv))
    if target:
        arguments.target = target
    handler = logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    # Brian2 keeps a log among the temporary files, and on a full disk each line of it would print a traceback.
    noisy, logging.raiseExceptions = logging.raiseExceptions, False
    try:
        with _interruptible():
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
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
        log.propagate, logging.raiseExceptions = True, noisy
    return 0
