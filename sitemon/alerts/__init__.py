"""The rules, the life of an alert, and acknowledgements."""
