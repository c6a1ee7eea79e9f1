import pytest

from sitemon.audit.run import audit_target
from sitemon.config.settings import Site


class Auditor:
    """Audits the test's website, or a local path, and keeps the last audit."""

    def __init__(self, website, clock):
        self._website = website
        self._clock = clock

    def __call__(self, path=None, *, at="", probe=0, skip=(), **settings):
        """Returns each code's cases as {URL: detail}, with the website's origin cut off."""
        origin = self._website.origin
        target = path or Site(name="shop", url=origin + at, retries=0, **settings)
        self.last = audit_target(target, self._clock, probe=probe, skip=skip)
        return {
            finding.rule.code: {
                address.replace(origin, ""): detail.replace(origin, "")
                for address, detail, _ in finding.cases
            }
            for finding in self.last.findings
        }


@pytest.fixture
def audit(website, clock):
    return Auditor(website, clock)
