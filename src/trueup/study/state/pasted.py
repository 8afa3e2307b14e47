"""Finding items whose text was pasted into a prompt."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

_WORD = re.compile(r"[\u3040-\u9fff]|\w+")  # Chinese and Japanese have no spaces
_RUN = 10  # words in a row that do not meet by chance
_SHORTEST = 5  # words in a whole item, or a whole turn, that can be told from plain phrases
_COMMON = 3  # a passage in this many different items is boilerplate, such as a policy


def pasted(prompt: str, items: Mapping[int, Sequence[str]]) -> list[int]:
    """The items, each given as its turns, that the prompt holds whole or in a telling part.

    Letter case, punctuation and spacing are ignored.

    >>> pasted('Say no to "VP, Sales: signs nothing over $5k".', {1: ["VP Sales"], 2: ["CFO"]})
    []
    >>> pasted('"VP, Sales: signs nothing over $5k"', {1: ["VP Sales", "Signs nothing over 5K."]})
    [1]
    """
    words = _WORD.findall(prompt.casefold())
    text, vocabulary = f" {' '.join(words)} ", set(words)
    whole = set()
    holders: dict[str, dict[int, tuple[str, ...]]] = defaultdict(dict)
    for key, turns in items.items():
        split = [found for turn in turns if (found := _WORD.findall(turn.casefold()))]
        content = tuple(map(" ".join, split))
        if sum(map(len, split)) >= _SHORTEST and all(f" {turn} " in text for turn in content):
            whole.add(key)
        for turn in split:
            size, known = min(len(turn), _RUN), 0
            for end, word in enumerate(turn if size >= _SHORTEST else (), 1):
                known = known + 1 if word in vocabulary else 0
                if known >= size and f" {(run := ' '.join(turn[end - size : end]))} " in text:
                    holders[run][key] = content
    # A passage that a wholly pasted item explains tells nothing about the others that hold it.
    telling = (
        found
        for found in holders.values()
        if len(set(found.values())) < _COMMON and not whole.intersection(found)
    )
    return sorted(whole.union(*telling))
