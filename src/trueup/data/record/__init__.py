"""record/: the study as text for git.

Each `sync` that has something new writes one change: a folder of files that are never edited.
So git merges clones with no conflict. The store is rebuilt from all changes, in an order that
depends on them alone, so every clone gives the same figures.
"""
