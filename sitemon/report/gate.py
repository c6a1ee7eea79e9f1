"""What the gate says."""

from sitemon.model.address import decoded
from sitemon.model.gate import Gate
from sitemon.model.text import counted, shorten
from sitemon.render.escaping import plain

OUTCOMES = {0: "Gate passed", 1: "Gate failed", 3: "Gate undecided"}


def gate_lines(gate: Gate) -> list[str]:
    """The outcome, and what to do about moves that failed it."""
    counts = [f"{counted(gate.removed, 'page')} removed"] if gate.removed or not gate.total else []
    if gate.moved:
        counts.append(f"{counted(gate.moved, 'page')} moved{' without a redirect' * gate.is_of_a_build}")
    if gate.moved_to_other_hosts:
        counts.append(f"{counted(gate.moved_to_other_hosts, 'page')} moved to another host")
    limit = f"{'at most ' * (gate.exit_status == 1)}{gate.max_removed:,} may be"
    lines = [f"{OUTCOMES[gate.exit_status]}: {', '.join(counts)}, and {limit}."]
    if gate.example and gate.exit_status == 1:
        old, new = (shorten(decoded(url), 200) for url in gate.example)
        advice = "Add the redirects to the build. If" if gate.is_of_a_build else "If"
        lines.append(
            f"For example, {old} is now {new}. {advice} the server redirects them, give --allow-moves."
        )
    if gate.file_before_rule and gate.exit_status == 1:
        lines.append(
            f"The build still has {shorten(gate.file_before_rule, 200)}, which Netlify serves in place of "
            "its rule in _redirects. Delete such files, or write the status as 301! to force the rule."
        )
    if gate.hosts:
        advice = "If that is a preview's URL, do not deploy this build, or give --ignore-host."
        lines.append(f"Pages moved from {gate.hosts[0]} to {gate.hosts[1]}. {advice}")
    return list(map(plain, lines))
