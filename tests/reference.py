"""The rules as sums over spike pairs, from their definitions. No traces, and nothing from the package."""

from math import exp


def _amplitudes(rule, w):
    u = w / rule.w_max
    up, down = {
        "additive": (1, 1),
        "exponential": (exp(-rule.k * u), 1),
        "soft_bounds": (1 - u, u),
        "van_rossum": (1, u),
        "guetig": ((1 - u) ** rule.mu, u**rule.mu),
        "power_law": (u**rule.mu, u),
    }[rule.weight_dependence]
    return rule.a_plus * up, rule.a_minus * down


def _partners(now, own, others, *, sees_coincident, coincident_survives, only_latest, since_own_last):
    """The other cell's spikes with which this cell's spike at `now` pairs."""
    partners = [t for t in others if t < now or (sees_coincident and t == now)]
    if only_latest:
        partners = partners[-1:]
    earlier = [t for t in own if t < now]
    if since_own_last and earlier:
        partners = [t for t in partners if t > earlier[-1] or (coincident_survives and t == earlier[-1])]
    return partners


def pair_stdp(rule, pre, post, w, tick):
    """The final weight, for sorted arrival times given as whole numbers of `tick` seconds."""
    pre, post = list(pre), list(post)
    pre_first = rule.coincidence == "potentiate"
    events = sorted([(t, not pre_first, "pre") for t in pre] + [(t, pre_first, "post") for t in post])
    for now, _, side in events:
        up, down = _amplitudes(rule, w)
        if side == "post":
            partners = _partners(
                now,
                post,
                pre,
                sees_coincident=rule.coincidence == "potentiate",
                coincident_survives=rule.coincidence != "potentiate",
                only_latest=rule.pairing in ("nearest", "post_centred", "restricted"),
                since_own_last=rule.pairing in ("pre_centred", "restricted"),
            )
            w += up * sum(exp((t - now) * tick / float(rule.tau_plus)) for t in partners)
        else:
            partners = _partners(
                now,
                pre,
                post,
                sees_coincident=rule.coincidence == "depress",
                coincident_survives=rule.coincidence != "depress",
                only_latest=rule.pairing in ("nearest", "pre_centred", "restricted"),
                since_own_last=rule.pairing in ("post_centred", "restricted"),
            )
            w -= down * sum(exp((t - now) * tick / float(rule.tau_minus)) for t in partners)
        w = min(max(w, 0), rule.w_max)
    return w


def triplet(pre, post, w, tick):
    """Pfister & Gerstner 2006, hippocampus, all-to-all, full; a coincident post spike goes first."""

    def total(spikes, now, tau, inclusive=False):
        return sum(exp((t - now) * tick / tau) for t in spikes if t < now or (inclusive and t == now))

    for now, is_pre in sorted([(t, True) for t in pre] + [(t, False) for t in post]):
        if is_pre:
            w -= total(post, now, 33.7e-3, inclusive=True) * (1.6e-3 + 1.4e-3 * total(pre, now, 946e-3))
        else:
            w += total(pre, now, 16.8e-3) * (6.1e-3 + 6.7e-3 * total(post, now, 27e-3))
        w = min(max(w, 0), 1)
    return w
