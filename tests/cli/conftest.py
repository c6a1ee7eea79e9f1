from contextlib import closing

import pytest

from tests.support.mailserver import MailServer


@pytest.fixture
def mail():
    with closing(MailServer()) as server:
        server.channel = server.table + '[channels.team]\nemail = ["team@example.test"]\n'
        yield server
