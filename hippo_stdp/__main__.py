"""``python -m hippo_stdp`` is the ``hippo-stdp`` command."""

import sys

from hippo_stdp.cli import main

if __name__ == "__main__":
    sys.exit(main())
