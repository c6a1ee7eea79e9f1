import pytest

from sitemon.model.visit import Visit
from sitemon.visiting.sameness import is_same


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("Ray ID: 8a1f-bcde", "Ray ID: 77c0-ffee", True),
        ("You are number 12 in the queue", "You are number 1,040 in the queue", True),
        ("あなたの順番は12番です", "あなたの順番は340番です", True),
        ("テント2人用", "寝袋1人用", False),
        ("Red tent", "Blue tent", False),
        ("", "", True),
    ],
)
def test_words_with_a_digit_do_not_count(one, other, same):
    assert is_same(Visit(200, title=one), Visit(200, title=other)) == same
    assert is_same(Visit(200, text=(one,)), Visit(200, text=(other,))) == same
