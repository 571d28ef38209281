"""Runs the notebooks in a real kernel. ``python -m tests.notebooks [FILE ...]`` stores their outputs afresh."""

import base64
import io
import math
import os
import sys
import tempfile
from contextlib import suppress
from functools import reduce
from itertools import groupby
from pathlib import Path
from queue import Empty

import nbformat
from jupyter_client import AsyncKernelClient, AsyncKernelManager
from jupyter_client.channels import AsyncZMQSocketChannel
from nbclient import NotebookClient
from nbformat.v4 import new_output
from PIL import Image

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"), key=lambda path: int(path.stem.partition("_")[0]))
WIDGET = "application/vnd.jupyter.widget-view+json"
CELL_TIMEOUT_S = 900


class _Shell(AsyncZMQSocketChannel):
    """nbclient sends a widget's state on the socket that it is waiting on, which can swallow the signal of a reply."""

    async def get_msg(self, timeout=None):
        for _ in range(math.ceil(timeout or CELL_TIMEOUT_S)):
            with suppress(Empty):
                return await super().get_msg(timeout=1)
        raise Empty


class _Client(AsyncKernelClient):
    shell_channel_class = _Shell


def execute(notebook, folder, **environment):
    """Run it in `folder`, with this Python and the notebook's usual backend. Streams are as a screen shows them."""
    env = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"} | environment
    with tempfile.TemporaryDirectory() as sockets:
        transport = {"transport": "ipc", "ip": f"{sockets}/kernel"} if os.name == "posix" else {}
        manager = AsyncKernelManager(client_factory=_Client, **transport)
        # With no folder to search, the only kernel is this interpreter's own.
        manager.kernel_spec_manager.kernel_dirs = []
        client = NotebookClient(notebook, manager, timeout=CELL_TIMEOUT_S, record_timing=False)
        client.execute(cwd=str(folder), env=env, cleanup_kc=True)
    for cell in code_cells(notebook):
        cell.outputs = list(_joined(cell.outputs))
        for output in cell.outputs:
            if output.output_type == "stream":
                output.text = "\n".join(map(_overwritten, output.text.split("\n")))
        cell.outputs = [output for output in cell.outputs if output.get("text") != ""]
    return notebook


def _joined(outputs):
    for name, group in groupby(outputs, lambda output: output.get("name")):
        run = list(group)
        yield from [new_output("stream", name=name, text="".join(each.text for each in run))] if name else run


def _overwritten(line):
    """What is left when each carriage return goes back to the start of the line."""
    return reduce(lambda shown, text: text + shown[len(text) :], line.split("\r")).rstrip()


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def quantised(png):
    """In 256 colours, which is a third of the size."""
    smaller = io.BytesIO()
    image = Image.open(io.BytesIO(png)).convert("RGB")
    image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2).save(smaller, "png", optimize=True)
    return smaller.getvalue()


def refresh(path):
    with tempfile.TemporaryDirectory() as folder:
        notebook = execute(nbformat.read(path, 4), folder)
    for cell in code_cells(notebook):
        # A widget is dead without its kernel.
        cell.outputs = [output for output in cell.outputs if WIDGET not in output.get("data", {})]
        for data in (output.data for output in cell.outputs if "image/png" in output.get("data", {})):
            data["image/png"] = base64.b64encode(quantised(base64.b64decode(data["image/png"]))).decode()
    notebook.metadata = {
        "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
        "language_info": {"name": "python", "pygments_lexer": "ipython3"},
    }
    nbformat.write(nbformat.from_dict(notebook), path)


if __name__ == "__main__":
    for each in sys.argv[1:] or NOTEBOOKS:
        refresh(each)
