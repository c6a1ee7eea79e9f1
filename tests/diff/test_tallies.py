import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitemon.diff.tallies import Tallies
from sitemon.model.address import host_of, language_section_of, page_key, section_of, without_language

pieces = st.sampled_from(
    ["/", "/", "de", "en-GB", "js", "zh_hans", "es-419", "shop", "?", "#", "a/b", "é"]
) | st.sampled_from(["/", "2019", "2019/", "05/", "2019-05/", "7"])
keys = st.builds(
    lambda origin, parts: page_key(origin + "/" + "".join(parts)),
    st.sampled_from(["http://e.test", "https://user@e.test:8443"]),
    st.lists(pieces, max_size=8),
)


in_one_folder = st.builds(
    lambda parts: page_key("http://e.test/shop/" + "".join(parts)), st.lists(pieces, max_size=2)
)


@given(st.lists(keys, max_size=30) | st.lists(in_one_folder, max_size=5))
def test_counting_in_bulk_agrees_with_asking_each_key(keys):
    tallies = Tallies()
    tallies.add(keys)
    assert tallies.sections == Counter(map(section_of, keys))
    assert tallies.hosts == Counter(map(host_of, keys))


@pytest.mark.parametrize("folder", [None, "/shop", "/de", "/de/shop", "/shop/tents", "/2019", "/a+b.c"])
def test_counting_below_a_folder_agrees_with_asking_each_key(folder):
    chance = random.Random(1)
    steps = ["shop", "shops", "tents", "de", "pt-BR", "js", "2019", "05", "a+b.c", "page"]
    for _ in range(1_500):
        # Short batches with one start take the quick way.
        start = chance.choice(["", folder or "", "/shop", f"{folder or ''}/de", f"{folder or ''}/tents"])
        keys = [
            page_key(
                chance.choices(["http://e.test", "https://other.test"], [9, 1])[0]
                + start
                + "".join(
                    chance.choices(["/", "//"], [9, 1])[0] + step if place else "/" + step
                    for place, step in enumerate(chance.choices(steps, k=chance.randrange(5)))
                )
                + chance.choice(["", "", "/", "?a=b/c", "/?a"])
            )
            for _ in range(chance.randrange(1, 5))
        ]
        tallies = Tallies(folder)
        tallies.add(keys)
        names = [language_section_of(key, folder) for key in keys]
        assert tallies.sections == Counter(section_of(key, folder) for key in keys)
        assert tallies.language_sections == Counter(names)
        assert tallies.hosts == Counter(map(host_of, keys))
        assert tallies.sections == Counter(without_language(name, folder) for name in names)


@pytest.mark.parametrize(
    ("folder", "path", "section", "with_language"),
    [
        (None, "/de/journal/a", "/journal", "/de/journal"),
        (None, "/de/2019/05/news/a", "/news", "/de/news"),
        (None, "/de/about", "/", "/"),
        ("/shop", "/shop/tents/red", "/shop/tents", "/shop/tents"),
        ("/shop", "/shop/de/tents/red", "/shop/tents", "/shop/de/tents"),
        ("/shop", "/shop/2019/05/news/a", "/shop/news", "/shop/news"),
        ("/shop", "/shop/about", "/", "/"),
        ("/shop", "/shopping/tents/red", "/shopping", "/shopping"),
        ("/shop", "/de/journal/a", "/journal", "/de/journal"),
        ("/de", "/de/journal/a", "/de/journal", "/de/journal"),
        ("/uk/shop", "/uk/shop?page=2", "/", "/"),
        ("/big/shop", "/big/shop", "/", "/"),
    ],
)
def test_the_names_of_a_section(folder, path, section, with_language):
    key = "https://e.test" + path
    assert (section_of(key, folder), language_section_of(key, folder)) == (section, with_language)
    assert without_language(with_language, folder) == section
