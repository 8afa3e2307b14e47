from contextlib import nullcontext

import numpy as np
import pandas as pd

from trueup.validation.engine.model import encode
from trueup.validation.engine.reuse import reused, reusing


def test_a_result_is_kept_only_for_the_same_source_and_key_and_within_the_block():
    zeros = np.zeros(4)
    with reusing():
        first = reused(zeros, "a", object)
        assert reused(zeros, "a", object) is first
        assert reused(zeros, "b", object) is not first
        assert len({reused(zeros + n, "a", object) for n in range(5)} - {first}) == 5
    assert reused(zeros, "a", object) is not reused(zeros, "a", object)


def test_reuse_changes_no_feature():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a", "b"]).assign(same=1, empty=np.nan)
    first, second = rng.integers(2, size=(2, 200))
    asked = [(["a"], first), (["b"], first), (["a"], second), (list(frame), first), ([], first)] * 2

    def slopes(block):
        with block:
            return [list(encode(frame, names, said, said == 1).consensus) for names, said in asked]

    assert slopes(reusing()) == slopes(nullcontext())
