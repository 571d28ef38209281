"""The synapse bench: the induction protocols of the slice literature, for any rule. docs/bench.md describes them."""

# Each name's class is that name in CamelCase. Help texts read this table, so nothing here imports Brian2.
MODULES = {
    "pairings": {
        "window": "pairs of spikes at each lag",
        "pairing_frequency": "spike pairs of either order, repeated slowly or fast",
        "triplets": "pre-post-pre against post-pre-post",
        "quadruplets": "a potentiating and a depressing pair, in either order",
        "bursts": "a single spike paired with a burst",
    },
    "one_pathway": {
        "theta_burst": "short bursts at the theta rhythm, and at other intervals",
        "tetanus": "100 Hz trains of each length",
        "frequency_curve": "900 pulses at each frequency",
        "pre_only": "presynaptic trains onto a silent cell",
        "voltage_pairing": "pulses onto a cell that is clamped at each voltage",
    },
    "plateaus": {"plateau_pairing": "trains of pulses seconds before or after a dendritic plateau"},
    "lasting": {
        "depotentiation": "slow pulses after a tetanus, and without one",
        "tagging": "a weak tetanus before a strong one on another pathway, followed for hours",
    },
    "hebbian": {
        "cooperativity": "bursts on few or many of a cell's fibres",
        "specificity": "bursts on one pathway while another rests",
        "associativity": "a weak pathway alone, with a strong one, and after it",
    },
    "sejnowski": {
        "phase": "weak pulses in phase and out of phase with strong bursts",
        "polarisation": "weak pulses while the cell is depolarised or hyperpolarised",
        "nmda_block": "the phase experiment with and without NMDA receptors",
        "mossy_commissural": "the phase experiment on CA3's mossy and commissural inputs",
    },
}
BENCH = {name: purpose for protocols in MODULES.values() for name, purpose in protocols.items()}
