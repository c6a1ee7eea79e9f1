"""Requests pages and confirms what they answer, for checks, the audit and `verify`. It stores nothing."""
