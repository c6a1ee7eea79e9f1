"""Pages with a text of their own."""

import random

from tests.support.website import Answer


def prose(seed, length=80):
    """The same words for the same seed, and other words for any other."""
    dice = random.Random(seed)
    return " ".join("".join(dice.choices("abcdefghijklmnop", k=6)) for _ in range(length))


def edited(text, every=10):
    return " ".join("new" if place % every == 0 else word for place, word in enumerate(text.split()))


def article(title, text=None):
    body = f"<nav>Home Shop</nav><main><h1>{title}</h1><p>{text or prose(title)}</p></main>"
    return Answer(f"<!DOCTYPE html><title>{title}</title>{body}", headers={"Content-Type": "text/html"})
