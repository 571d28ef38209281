"""``python -m`` this with a signal's name, a function's dotted name, a delay in seconds, and a command's arguments.

The command gets the signal that long after it first calls the function. As from a terminal, Ctrl-C reaches its
children too; ``kill`` reaches it alone.
"""

import os
import pkgutil
import signal
import sys
import threading

from hippo_stdp.cli import main

if __name__ == "__main__":
    name, function, delay_s, *arguments = sys.argv[1:]
    owner_name, _, attribute = function.rpartition(".")
    owner = pkgutil.resolve_name(f"hippo_stdp.{owner_name}")
    original, send = getattr(owner, attribute), os.killpg if name == "SIGINT" else os.kill

    def signalled(*values, **options):
        setattr(owner, attribute, original)
        timer = threading.Timer(float(delay_s), send, (os.getpid(), signal.Signals[name]))
        timer.start()
        if not timer.interval:
            timer.join()
        return original(*values, **options)

    setattr(owner, attribute, signalled)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.exit(main(arguments))
