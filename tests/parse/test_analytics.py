import base64

import pytest

from sitemon.parse.page import parse_page

URL = "https://www.googletagmanager.com/gtag/js?id=G-AB12CD34"
CONFIG = "gtag('config', 'G-AB12CD34');"
ENCODED = base64.b64encode(CONFIG.encode()).decode()
GOOGLE = ("Google Analytics G-AB12CD34",)
UUID = "0a1b2c3d-0000-4000-8000-0a1b2c3d4e5f"
MANAGER = (
    "j.src='//www.googletagmanager.com/gtm.js?id='+i})(window,document,'script','dataLayer','GTM-K9X2');"
)


@pytest.mark.parametrize(
    ("page", "found"),
    [
        (f'<script async src="{URL}"></script><script>{CONFIG}</script>', GOOGLE),
        (f'<script type="text/plain" data-category="statistics" data-src="{URL}"></script>', GOOGLE),
        (f'<script type="text/plain">// Statistics\n{CONFIG}</script>', GOOGLE),
        (f"<template><script>{CONFIG}</script></template>", GOOGLE),
        (f'<link rel="preload" as="script" href="{URL}">', GOOGLE),
        (
            f'<script src="data:text/javascript;base64,{ENCODED}"></script>',
            GOOGLE,
        ),
        (f"<script>{MANAGER}</script>", ("Google Tag Manager GTM-K9X2",)),
        ("<script>_paq.push(['setSiteId', '7']); g.src=u+'matomo.js'</script>", ("Matomo 7",)),
        (
            '<script data-domain="tea.test" src="https://plausible.io/js/script.js"></script>'
            "<script>window.plausible = window.plausible || function() {}</script>",
            ("Plausible tea.test",),
        ),
        ('<script defer src="/_vercel/insights/script.js"></script>', ("Vercel Analytics",)),
        (
            '<script data-domain="tea.test" src="//stats.tea.test/js/script.js"></script>',
            ("Plausible tea.test",),
        ),
        (f'<script data-website-id="{UUID}" src="//stats.tea.test/script.js"></script>', (f"Umami {UUID}",)),
        ('<script data-site="TEAPOTS" src="//owl.tea.test/script.js"></script>', ("Fathom TEAPOTS",)),
        (f'<script data-website-id="{UUID}" src="//chat.test/widget.js"></script>', ()),
        ('<script data-site="main" src="/js/script.js"></script>', ()),
        ("<script>if (window.plausible) window.plausible('Order')</script>", ()),
        (f'<!-- <script src="{URL}"></script> -->', ()),
        (f"<script>// {CONFIG}\n/* {MANAGER} */</script>", ()),
        ("<script>gtag('consent', 'default', {}); gtag('event', 'view')</script>", ()),
        (f'<pre>&lt;script src="{URL}"&gt;</pre><a href="{URL}">Tag</a>', ()),
        (f'<script type="application/json">{{"post": "{CONFIG}"}}</script>', ()),
        ('<link rel="preconnect" href="https://cdn.usefathom.com/">', ()),
        (
            '<noscript><iframe src="https://www.googletagmanager.com/ns.html?id=GTM-K9X2"></iframe></noscript>',
            (),
        ),
    ],
    ids=range(23),
)
def test_only_a_script_that_loads_a_service_counts(page, found):
    assert parse_page(page.encode(), "https://tea.test/").facts.analytics == found
