import pytest

from sitemon.audit.run import audit_target
from sitemon.config.settings import Site
from sitemon.core.progress import no_progress


class Auditor:
    """Audits the test's website, or a local path, and keeps the last audit."""

    def __init__(self, website, clock):
        self._website = website
        self._clock = clock

    def __call__(self, path=None, *, at="", probe=0, skip=(), also=(), **settings):
        """Returns each code's cases as {URL: detail}, with the website's origin cut off."""
        origin = self._website.origin
        target = path or Site(name="shop", url=origin + at, retries=0, **settings)
        self.last = audit_target(target, self._clock, probe=probe, skip=skip, also=also)
        return self._cases()

    def crawl(self, *, at="", skip=(), progress=no_progress, **settings):
        site = Site(name="shop", url=self._website.origin + at, retries=0, **settings)
        self.last = audit_target(site, self._clock, crawl=True, skip=skip, progress=progress)
        return self._cases()

    def examples(self, code):
        (finding,) = (finding for finding in self.last.findings if finding.rule.code == code)
        return [(case.address.removeprefix(self._website.origin), case.detail) for case in finding.examples]

    def _cases(self):
        origin = self._website.origin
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
