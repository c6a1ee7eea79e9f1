"""The alert rules. `life` gives them all one life cycle; each other module is one rule."""
