from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from sitemon.diff.tallies import Tallies
from sitemon.model.address import host_of, page_key, section_of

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
