from itertools import product

from sitemon.insights.patterns import find_patterns

TOWNS = ["".join(letters) + "ton" for letters in product("bdklm", "aeiou", "rs")]


def found(paths):
    patterns = find_patterns([f"https://a.example{path}" for path in paths])
    return {pattern.glob.removeprefix("https://a.example"): len(pattern.members) for pattern in patterns}


def test_a_page_for_each_town_is_one_pattern_with_the_longer_names():
    towns = [*TOWNS, "milton-keynes", "stoke-on-trent"]
    paths = ["/", "/services/making-tax-digital", *(f"/services/accountants-in-{town}" for town in towns)]
    assert found(paths) == {"/services/accountants-in-*": 52}
    assert find_patterns(paths)[0].members == list(range(2, 54))


def test_the_word_may_stand_anywhere():
    shapes = ("/{}/plumbers/", "/{}-roofers.html", "/find?town={}&page=1", "/locations/{}")
    paths = [shape.format(town) for shape in shapes for town in TOWNS]
    assert found(paths) == {shape.format("*"): 50 for shape in shapes}


def test_trades_times_towns_are_a_pattern_for_each_trade():
    paths = [f"/{trade}ers-in-{town}" for trade in TOWNS[:15] for town in TOWNS]
    assert found(paths) == {f"/{trade}ers-in-*": 50 for trade in TOWNS[:15]}


def test_a_menu_and_the_short_names_among_posts_are_no_pattern():
    posts = [f"/blog/{one}-{other}" for one, other in zip(TOWNS, reversed(TOWNS), strict=True)]
    assert found([f"/services/{word}" for word in TOWNS[:20]]) == {}
    assert found(posts + [f"/blog/{word}" for word in TOWNS[:35]]) == {}
    questions = [post.replace("/blog/", "/what-is-") for post in posts]
    assert found(questions + [f"/what-is-{word}" for word in TOWNS[:15]]) == {}
    assert found([]) == {}
