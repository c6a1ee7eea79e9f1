"""Pages moved to, or appeared on, a new host that is not the site's."""

from dataclasses import replace

from sitemon.alerts.evidence import Evidence, Over, count, if_intended, mostly_back, short, some_of, verb
from sitemon.model.address import without_www
from sitemon.model.watch import Trouble


def detect(evidence: Evidence, known: Trouble | None) -> Trouble | None:
    familiar = {evidence.own_host, *evidence.watch.former_hosts, *evidence.hosts_before}
    familiar = set(map(without_www, familiar))
    strangers = [host for host in evidence.newcomers if without_www(host) not in familiar]
    hosts = (*(known.subjects if known else ()), *strangers)
    pages = _pages_on(evidence, hosts)
    if not strangers and not (known and pages >= 2 * known.size):
        return None
    names = some_of(hosts, shown=2)
    examples = [evidence.newcomers[host] for host in hosts if host in evidence.newcomers]
    message = f"{count(pages)} {verb(pages, 'is', 'are')} now listed under {names}, "
    message += verb(len(hosts), "a host that is not this site's", "hosts that are not this site's")
    message += f", such as {short(examples[0])}. " if examples else ". "
    message += "The sitemap was probably built with a staging or default base address."
    advice = "Correct the base address in the build or the CMS, and deploy again. "
    advice += if_intended(evidence.site.name)
    return Trouble(f"{count(pages)} listed under {names}", message, advice, pages, subjects=hosts)


def follow(evidence: Evidence, known: Trouble) -> Trouble | Over:
    own = evidence.own_host  # after a real move to another domain, `url` is edited
    hosts = tuple(host for host in known.subjects if without_www(host) != own)
    if not hosts:
        return Over("the new host is now the site's own", f"The site's `url` is now on {own}.")
    pages = _pages_on(evidence, hosts)
    if not mostly_back(pages, known.size):
        return replace(known, subjects=hosts)
    names = some_of(hosts, shown=2)
    left = f"Only {count(pages)} {verb(pages, 'is', 'are')} still" if pages else "No page is"
    return Over(f"{names} has left the sitemap", f"{left} listed under {names}.")


def former_hosts(evidence: Evidence) -> tuple[str, ...]:
    """So that a return to the usual host is no alarm, while the same leak a second time is."""
    leaked = set(evidence.watch.leaked_hosts)
    emptied = (
        host for host in evidence.hosts_before if host not in evidence.hosts_now and host not in leaked
    )
    return tuple(dict.fromkeys((*evidence.watch.former_hosts, *emptied)))


def _pages_on(evidence: Evidence, hosts: tuple[str, ...]) -> int:
    return sum(evidence.hosts_now.get(host, 0) for host in hosts)
