"""``predict``: what rules make of a file of spike times."""

import argparse
from typing import Any

from hippo_stdp.cli.common import add_output_flags, add_rule_flag, add_set_flag, deliver, only_rules
from hippo_stdp.errors import InputError

_DEFAULT_RULES = ("ca3", "pfister2006_hippocampus", "froemke2002", "mishra2016")
_PASSED_ON = ("w0", "axonal_delay", "dendritic_delay", "dt", "start", "stop", "surrogates", "jitter", "seed")


def add_commands(commands: Any) -> None:
    command = commands.add_parser("predict", help="predict weight changes from a file of spike times")
    command.set_defaults(command=_predict)
    add = command.add_argument
    add("file", metavar="FILE", help="CSV, text, Excel, .npy, MATLAB, NWB, a Phy folder or Neurosuite files")
    add_rule_flag(command, ", ".join(_DEFAULT_RULES))
    for side in ("pre", "post"):
        add(f"--{side}", action="extend", nargs="+", metavar="UNIT", help=f"the {side}synaptic units (default: all)")
    add("--time-unit", metavar="U", help="s, ms, us or samples, if the file does not say")
    add("--sampling-rate", metavar="HZ", help="for times in samples, if the file does not say")
    add("--variable", metavar="NAME", help="the MATLAB variable or Excel sheet that holds the spikes")
    add("--rewards", metavar="FILE", help="times of reward, for a rule that takes them")
    add("--rewards-unit", metavar="U", help="s, ms or us, if that file does not say")
    add("--w0", metavar="W", help="the starting weight (default: half of w_max)")
    add("--axonal-delay", metavar="TIME", help="from a presynaptic spike to the synapse, as in '2 ms' (default 0)")
    add("--dendritic-delay", metavar="TIME", help="from a postsynaptic spike to the synapse (default 0)")
    add("--start", metavar="TIME", help="leave out the spikes before this, as in '60 s'")
    add("--stop", metavar="TIME", help="leave out the spikes after this")
    add("--unbounded", action="store_true", help="do not clip the weight, so that long recordings do not saturate")
    add("--surrogates", metavar="N", help="jittered runs for the control (default 20; 0 leaves it out)")
    add("--jitter", metavar="TIME", help="the window within which the control moves spikes (default '500 ms')")
    add("--dt", metavar="TIME", help="the step for rules that change between spikes (default '0.1 ms')")
    add("--seed", metavar="N", help="decides the jitter and any noise (default 0)")
    add_set_flag(command)
    add_output_flags(command, "predict")


def _predict(arguments: argparse.Namespace) -> None:
    from hippo_stdp.io.recordings import read_spikes
    from hippo_stdp.io.report import Report
    from hippo_stdp.protocols.synapse.predict import predict

    rules = only_rules(arguments.rule or _DEFAULT_RULES, arguments.set)
    options = {name: value for name in _PASSED_ON if (value := getattr(arguments, name)) is not None}

    def work() -> Report:
        spikes = read_spikes(
            arguments.file, arguments.time_unit, sampling_rate=arguments.sampling_rate, variable=arguments.variable
        )
        if arguments.rewards:
            options["rewards"] = _rewards(arguments.rewards, arguments.rewards_unit)
        sides = (arguments.pre, arguments.post)
        report = predict(rules, *sides, spikes=spikes, bounded=not arguments.unbounded, progress=True, **options)
        assert isinstance(report, Report)
        report.settings["file"] = arguments.file
        return report

    deliver(arguments, "predict", work)


def _rewards(file: str, unit: str | None) -> Any:
    from brian2 import second

    from hippo_stdp.io.recordings import read_spikes

    try:
        return read_spikes(file, unit).time_s.to_numpy() * second
    except InputError as error:
        raise InputError(str(error).replace("--time-unit", "--rewards-unit")) from None
