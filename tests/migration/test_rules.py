"""Written rules, on the servers that they are written for."""

import io

import pytest

from sitemon.migration.proposals import Answer, Confidence, Proposal, Redirects, UnlistedUrl
from sitemon.migration.rules import plan_rules
from sitemon.migration.servers import NoRule, Server, write_rules
from sitemon.model.address import as_key, path_of
from tests.support.webservers import serving

SITE = "https://shop.test"
MANY = [f"item-{n}" for n in range(10)]
ODD = [
    "küche",
    "%E6%97%A5%E6%9C%AC",
    "two%20words",
    "50%25-1",
    "a%2Fb",
    "a.b+c(d)*",
    "it's,a:b@c~",
    "cost-$host;x",
    "$1%1${HOME}%{HTTP_HOST}",
    'x"; return 200 "y',
    "[a]|^b",
    "a%5C",
    "a%0D%0ASet-Cookie:x",
    "a&b=c",
]

on_each_server = pytest.mark.parametrize("kind", ["nginx", "apache", "htaccess"])


def whole(path):
    return SITE + path if path.startswith("/") else path


def sent(path):
    return path_of(as_key(SITE + path))


def planned(moves, server=Server.NGINX, listed=(), unsure=(), unlisted=()):
    proposals = [Proposal(whole(old), whole(new), Confidence.SURE) for old, new in moves.items()]
    proposals += [Proposal(whole(old), whole("/maybe"), Confidence.LIKELY) for old in unsure]
    return plan_rules(
        Redirects("shop", proposals, [*map(whole, [*moves.values(), *listed])], unlisted), server
    )


def stored(path, answer, target=None):
    return UnlistedUrl(whole(path), answer, target and whole(target))


def targets(plan):
    return {rule.source.path: rule.target for rule in (*plan.pages, *plan.folders)}


def written(kind, moves, **others):
    out = io.StringIO()
    write_rules(planned(moves, Server(kind.replace("htaccess", "apache")), **others), out)
    return out.getvalue()


def moved(old, new, slugs=MANY):
    return {old + slug: new + slug for slug in slugs}


@pytest.mark.parametrize(("other_sites", "has_rule"), [(["partner.test"], True), ([], False)])
def test_a_working_redirect_to_the_same_path_is_kept_only_for_a_chosen_site(other_sites, has_rule):
    """Any other host may be the site's next domain, where the rule would loop."""
    target = "https://partner.test/jobs"
    unlisted = [stored("/jobs", Answer.REDIRECT, target)]
    plan = plan_rules(Redirects("shop", [], [whole("/")], unlisted, other_sites=other_sites), Server.NGINX)
    assert targets(plan) == ({"/jobs": target} if has_rule else {}) and not plan.left_out


@on_each_server
@pytest.mark.parametrize("ending", ["", "-2"], ids=["one rule", "a rule each"])
def test_odd_urls_stay_urls(kind, ending):
    moves = {f"/old/{slug}": f"/new/{slug}{ending}" for slug in ODD}
    rules = written(kind, moves, unsure=[f"/unsure/{slug}" for slug in ODD])
    assert rules.count("301") == (len(ODD) if ending else 1)
    with serving(kind, rules) as ask:
        for old, new in moves.items():
            status, location = ask(sent(old))
            assert (status, location.replace("%24", "$")) == (301, sent(new)), old
        assert ask(sent("/unsure/küche"))[0] == 404


@on_each_server
def test_other_spellings_match_and_other_pages_do_not(kind):
    with serving(kind, written(kind, {"/küche": "/kitchen", "/a,b.c": "/abc", "/x[1]": "/x1"})) as ask:
        assert [ask(path)[1] for path in ("/k%c3%bcche", "/a%2cb.c", "/x[1]")] == ["/kitchen", "/abc", "/x1"]
        others = ("/K%C3%BCche", "/a,bxc", "/a,b.c/more", "/x/a,b.c", "/x1")
        assert {ask(path)[0] for path in others} == {404}


@on_each_server
def test_queries(kind):
    moves = {
        "/item.php?id=1": "/tent",
        "/item.php?id=12&q=grün": "/boots?size=4",
        "/shop": "/store",
        "/plain": "/simple",
        "/old": "/new?from=old",
    }
    rules = written(kind, moves | moved("/blog/", "/news/"), listed=["/item.php?id=2", "/shop?page=2"])
    with serving(kind, rules) as ask:
        assert {old: ask(sent(old)) for old in moves} == {old: (301, new) for old, new in moves.items()}
        assert {
            ask(path)[0] for path in ("/item.php", "/item.php?id=2", "/item.php?id=11", "/shop?page=2")
        } == {404}
        assert ask("/plain?utm=a%20b")[1] == "/simple?utm=a%20b"
        assert ask("/blog/item-1?utm=a%20b")[1] == "/news/item-1?utm=a%20b"


@on_each_server
def test_an_index_page_makes_no_loop(kind):
    rules = written(kind, {"/about/index.html": "/about/"})
    with serving(kind, rules, files=["/about/index.html"]) as ask:
        assert (ask("/about/index.html"), ask("/about/")) == ((301, "/about/"), (200, ""))


@on_each_server
def test_a_folder_s_rule_gives_way_to_an_exception_and_leads_to_no_other_host(kind):
    rules = written(kind, moved("/blog/", "/") | {"/blog/old-name": "/new-name"}, listed=["/blog/"])
    assert rules.count("301") == 2
    with serving(kind, rules) as ask:
        assert [ask(path)[1] for path in ("/blog/item-3", "/blog/old-name")] == ["/item-3", "/new-name"]
        assert {ask(path)[0] for path in ("/blog/", "/blog//other.test/")} == {404}


@on_each_server
def test_the_longest_url_leaves_the_file_valid(kind):
    moves = {"/" + "," * 200 + "/abcdefghi" * 79: "/a", "/" + "," * 900: "/b", "/" + "b" * 9000: "/c"}
    for length in range(20, 400, 20):
        moves |= {"/" + "[" * length: "/d", "/" + "üa" * length: "/e", "/?" + "+" * length: "/f"}
        moves["/q?" + "&".join(f"{length}x{n}" for n in range(length // 4))] = "/g"
    with serving(kind, written(kind, moves)) as ask:
        assert ask(next(iter(moves))) == (301, "/a")


@on_each_server
def test_a_query_matches_in_any_order_and_among_other_parameters(kind):
    moves = {"/p?id=1&v=2": "/both", "/p?id=1": "/tent", "/p": "/all", "/s?q=a+b": "/ab", "/t?a=1": "/one"}
    rules = written(kind, moves, listed=["/p?id=1&page=2", "/t?a=1&a=2"], unsure=["/p?id=5"])
    expected = {
        "/p?v=2&id=1": "/both",
        "/p?utm_source=mail&id=1&x&v=2": "/both",
        "/p?id=1&utm_source=mail": "/tent",
        "/p?utm_source=mail": "/all?utm_source=mail",
        "/s?q=a%20b": "/ab",
        "/t?a=1&b=2": "/one",
    }
    others = ["/p?page=2&id=1", "/p?id=1&page=3", "/p?id=5", "/p?id=11", "/p?id=6&x=id=1", "/t?a=2&a=1"]
    with serving(kind, rules) as ask:
        assert {path: ask(path)[1] for path in [*expected, *others]} == expected | dict.fromkeys(others, "")


@on_each_server
def test_behind_a_tls_proxy_no_redirect_leads_to_http_or_the_server_s_port(kind):
    rules = written(kind, moved("/blog/", "/news/") | {"/a": "/b"})
    requests = [{"Host": "www.shop.test"}, {"Host": "staging.test", "X_Forwarded_Proto": "https"}]
    with serving(kind, rules) as ask:
        for headers in requests:
            origin = "" if kind == "nginx" else f"https://{headers['Host']}"
            assert ask("/a?x=1", **headers) == (301, f"{origin}/b?x=1")
            assert ask("/blog/item-1", **headers) == (301, f"{origin}/news/item-1")


SLUGS = [f"item-{n}" for n in range(192)]
TWO_FOLDERS = moved("/blog/", "/journal/", SLUGS) | moved("/products/", "/shop/", SLUGS)
OWN_REDIRECT = {
    "nginx": 'rewrite "^/blog/by-hand$" /mine permanent;\n',
    "apache": 'RewriteRule "^/?blog/by-hand$" /mine [R=301,L]\n',
}


@on_each_server
def test_renamed_folders_get_their_exceptions_and_then_one_rule_each(kind):
    inner = moved("/blog/2020/", "/archive/")
    moves = TWO_FOLDERS | inner | {"/blog/old-name": "/journal/new-name", "/blog/2020/x": "/journal/2020/x"}
    rules = written(
        kind,
        moves,
        listed=["/blog/kept/"],
        unsure=["/products/dropped", "/blog/by-hand"],
        unlisted=[stored("/products/a.pdf", Answer.PAGE), stored("/blog/best", Answer.REDIRECT, "/guide")],
    )
    assert rules.count("301") == 6
    files = ["/blog/kept/index.html", "/blog/kept/hero.jpg", "/products/a.pdf"]
    with serving(kind, rules + OWN_REDIRECT[kind.replace("htaccess", "apache")], files) as ask:
        wanted = moves | {"/blog/best": "/guide", "/blog/by-hand": "/mine"}
        assert {old: ask(old)[1] for old in wanted} == wanted
        assert {ask(path)[0] for path in ("/blog/kept/", *files[1:])} == {200}
        assert ask("/products/dropped?utm_source=mail")[0] == 404


@on_each_server
def test_a_folder_s_rule_stands_for_urls_with_a_query_too(kind):
    moves = moved("/old/view.php?id=", "/new/view.php?id=")
    rules = written(kind, moves)
    with serving(kind, rules) as ask:
        assert (rules.count("301"), {old: ask(old)[1] for old in moves}) == (1, moves)


@pytest.mark.parametrize("server", Server)
@pytest.mark.parametrize(
    "others",
    [
        {"listed": ["/blog/kept"]},
        {"listed": ["/blog/a/b?c=d"]},
        {"unlisted": [stored("/blog/a.pdf", Answer.PAGE)]},
        {"unsure": [f"/blog/dropped-{n}" for n in range(10)]},
        {"unsure": ["/blog/app#/a"]},
    ],
)
def test_a_folder_that_is_still_in_use_or_mostly_went_elsewhere_gets_a_rule_for_each_page(server, others):
    moves = moved("/blog/", "/news/")
    assert targets(planned(moves, server)) == {"/blog/": "/news/"}
    assert targets(planned(moves, server, **others)) == moves


@pytest.mark.parametrize(("old", "new"), [("/blog/", "/blog/archive/"), ("/", "/en/")])
def test_a_folder_that_moved_into_itself_gets_a_rule_for_each_page(old, new):
    assert targets(planned(moved(old, new))) == moved(old, new)


@pytest.mark.parametrize(
    ("unlisted", "expected"),
    [
        ([stored("/b", Answer.REDIRECT, "/mine")], {"/b": "/mine"}),
        ([stored("/b", Answer.OTHER, "/listed")], {}),
        ([stored("/a", Answer.REDIRECT, "/b")], {"/a": "/c"}),
        ([stored("/a", Answer.OTHER, "/b"), stored("/z", Answer.REDIRECT, "/a")], {"/a": "/c", "/z": "/c"}),
        ([stored("/a", Answer.UNVISITED, "/listed")], {"/a": "/listed"}),
        ([stored("/a", Answer.OTHER, "/not-listed")], {}),
        ([stored("/a", Answer.REDIRECT, "/z"), stored("/z", Answer.REDIRECT, "/a")], {}),
        ([stored("/listed", Answer.REDIRECT, "/c")], {}),
        ([stored("https://old.test/a", Answer.REDIRECT, "/c")], {"/a": "/c"}),
        ([stored("https://old.test/a", Answer.REDIRECT, "https://x.test/b")], {"/a": "https://x.test/b"}),
    ],
)
def test_stored_redirects_join_the_proposals_and_each_takes_one_hop(unlisted, expected):
    assert targets(planned({"/b": "/c"}, listed=["/listed"], unlisted=unlisted)) == {"/b": "/c"} | expected


@pytest.mark.parametrize(
    ("moves", "server", "reason"),
    [
        ({"http://shop.test/a": "/a"}, Server.NGINX, NoRule.SAME_PATH),
        ({"/a%24": "/a$"}, Server.NGINX, NoRule.SAME_PATH),
        ({"/a/": "/a"}, Server.NETLIFY, NoRule.SAME_PATH),
        ({"https://old.test/a": "/b", "https://old.test/b": "/a"}, Server.APACHE, NoRule.CATCHES_LISTED),
        ({"/a": "/b", "https://blog.test/a": "/c"}, Server.NGINX, NoRule.CONFLICT),
        ({"/app#/a": "/a"}, Server.NGINX, NoRule.INEXPRESSIBLE),
        (
            {"/a/*": "/b", "/a/:name": "/c", "/d?e": "/f", "/g?h=a+b": "/i"},
            Server.NETLIFY,
            NoRule.INEXPRESSIBLE,
        ),
        ({"/a": "/a?page=1", "/b?x=1": "/b?x=1&y=2"}, Server.NETLIFY, NoRule.INEXPRESSIBLE),
    ],
)
def test_what_could_loop_or_catch_too_much_is_a_comment(moves, server, reason):
    plan = planned(moves, server)
    assert (plan.pages, {why for _, why in plan.left_out}) == ([], {reason})
    assert "301" not in written(server, moves)


def test_a_target_names_its_host_only_if_the_old_one_is_still_in_use():
    moves = {"/blog/a": "https://blog.test/b"}
    assert planned(moves, listed=["/"]).pages[0].target == "https://blog.test/b"
    assert (planned(moves).pages[0].target, planned(moves).former_hosts) == ("/b", ["shop.test"])
    assert planned({"/a": "//other.test/b"}).pages[0].target == f"{SITE}//other.test/b"


def test_netlify():
    queries = {"/p?id=1": "/tent", "/p?id=1&q=grün": "/green"}
    moves = moved("/blog/", "/news/") | queries | {"/küche": "/a/:splat", "/blog/": "/news/"}
    lines = written("netlify", moves, unsure=["/blog/dropped"]).splitlines()
    assert [line for line in lines if line and not line.startswith("#")] == [
        "/p id=1 q=grün /green 301!",
        "/p id=1 /tent 301!",
        "/k%C3%BCche /a/%3Asplat 301",
        "/blog/ /news/ 301",
        "/blog/dropped /404.html 404",
        "/blog/* /news/:splat 301",
    ]


def test_netlify_gets_no_folder_rule_over_a_page_that_stays():
    assert [*targets(planned(TWO_FOLDERS, Server.NETLIFY, listed=["/blog/"]))][-2:] == [
        "/blog/item-191",
        "/products/",
    ]
