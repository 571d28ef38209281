"""What the tests of figures share."""

import re

_HAS_UNIT = re.compile(r"^(time|lag|frequency|position|voltage|interval)\b|\brate\b(?! /)|_(hz|ms|s|mv)$")
_UNIT = re.compile(r"\((s|ms|min|h|Hz|mV|m|cm|field widths)\b")


def lacks_unit(label):
    return bool(_HAS_UNIT.search(label)) and not _UNIT.search(label)


def faults(figure):
    """Each axis that has a scale but no label, or a label without its unit. Sharing a labelled axis will do."""
    figure.draw_without_rendering()
    found = []
    for axes in (each for each in figure.axes if each.axison):
        for name in "xy":
            axis, shared = getattr(axes, f"{name}axis"), getattr(axes, f"get_shared_{name}_axes")()
            ticks = [tick.get_text() for tick in axis.get_ticklabels()]
            scaled = ticks and all(re.fullmatch(r"[-\N{MINUS SIGN}\d.%]+|\$.*\$", tick) for tick in ticks)
            labels = [getattr(other, f"get_{name}label")() for other in shared.get_siblings(axes)]
            if (scaled and not any(labels)) or any(map(lacks_unit, labels)):
                found.append(f"the {name} axis of {axes.get_title('left')!r}")
    return found
