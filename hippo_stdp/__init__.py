"""Does this plasticity rule let a hippocampal circuit store and recall memories?"""

import lazy_loader

from hippo_stdp import threads as _threads

__version__ = "0.7.0"

# Names load on first use, because importing Brian2 takes seconds that ``--help`` should not.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
_threads.allow_brian_in_threads()
