"""Builders of results with page changes."""

from sitemon.model.visit import PageChange, VisitTotals
from tests.support import results as make


def edit(path, **fields):
    return PageChange(make.url(path), fields)


def edited(*edits, changes=(), **values):
    visits = VisitTotals(edited=sum(bool(edit.fields) for edit in edits))
    return make.result(changes, page_changes=edits, visits=visits, **values)
