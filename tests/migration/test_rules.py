"""Written rules, on the servers that they are written for."""

import io

import pytest

from sitemon.migration.rules import plan_rules
from sitemon.model.address import as_key, path_of
from sitemon.model.redirect import Confidence, Match, NoRule, Proposal, Server
from sitemon.report.redirect_rules import write_rules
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


def planned(moves, server=Server.NGINX, listed=(), unsure=()):
    proposals = [Proposal(whole(old), whole(new), Confidence.SURE) for old, new in moves.items()]
    proposals += [Proposal(whole(old), whole("/maybe"), Confidence.LIKELY) for old in unsure]
    return plan_rules(proposals, map(whole, [*moves.values(), *listed]), server)


def written(kind, moves, **others):
    out = io.StringIO()
    write_rules(planned(moves, Server(kind.replace("htaccess", "apache")), **others), out)
    return out.getvalue()


def moved(old, new, slugs=MANY):
    return {old + slug: new + slug for slug in slugs}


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
    with serving(kind, written(kind, moves)) as ask:
        assert ask(next(iter(moves))) == (301, "/a")


@pytest.mark.parametrize("server", Server)
@pytest.mark.parametrize(
    "others", [{"listed": ["/blog/kept"]}, {"listed": ["/blog/a/b?c=d"]}, {"unsure": ["/blog/dropped"]}]
)
def test_a_folder_with_other_pages_gets_a_rule_for_each_page(server, others):
    assert [rule.match for rule in planned(moved("/blog/", "/news/"), server).rules] == [Match.FOLDER]
    assert [rule.match for rule in planned(moved("/blog/", "/news/"), server, **others).rules] == [
        Match.PATH
    ] * 10


@pytest.mark.parametrize(("old", "new"), [("/blog/", "/blog/archive/"), ("/", "/en/")])
def test_a_folder_that_moved_into_itself_gets_a_rule_for_each_page(old, new):
    assert {rule.match for rule in planned(moved(old, new)).rules} == {Match.PATH}


@pytest.mark.parametrize(
    ("moves", "server", "reason"),
    [
        ({"http://shop.test/a": "/a"}, Server.NGINX, NoRule.SAME_PATH),
        ({"/a%24": "/a$"}, Server.NGINX, NoRule.SAME_PATH),
        ({"/a/": "/a"}, Server.NETLIFY, NoRule.SAME_PATH),
        ({"https://old.test/a": "/b", "https://old.test/b": "/a"}, Server.APACHE, NoRule.CATCHES_LISTED),
        ({"/a": "/b", "https://blog.test/a": "/c"}, Server.NGINX, NoRule.CONFLICT),
        ({"/app#/a": "/a"}, Server.NGINX, NoRule.INEXPRESSIBLE),
        ({"/a/*": "/b", "/a/:name": "/c", "/d?e": "/f"}, Server.NETLIFY, NoRule.INEXPRESSIBLE),
        ({"/a": "/a?page=1", "/b?x=1": "/b?x=1&y=2"}, Server.NETLIFY, NoRule.INEXPRESSIBLE),
    ],
)
def test_what_could_loop_or_catch_too_much_is_a_comment(moves, server, reason):
    plan = planned(moves, server)
    assert (plan.rules, {why for _, why in plan.left_out}) == ([], {reason})
    lines = written(server, moves).replace("RewriteEngine On", "").splitlines()
    assert all(line.startswith("#") for line in lines if line)


def test_a_target_names_its_host_only_if_the_old_one_is_still_in_use():
    moves = {"/blog/a": "https://blog.test/b"}
    assert planned(moves, listed=["/"]).rules[0].target == "https://blog.test/b"
    assert (planned(moves).rules[0].target, planned(moves).former_hosts) == ("/b", ["shop.test"])
    assert planned({"/a": "//other.test/b"}).rules[0].target == f"{SITE}//other.test/b"


def test_netlify():
    moves = moved("/blog/", "/news/") | {"/p?id=1&l=de": "/tent", "/küche": "/a/:splat"}
    rules = [line for line in written("netlify", moves).splitlines() if not line.startswith("#")]
    assert rules == ["/p id=1 l=de /tent 301", "/k%C3%BCche /a/%3Asplat 301", "/blog/* /news/:splat 301"]
