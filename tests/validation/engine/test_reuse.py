from contextlib import nullcontext

import numpy as np
import pandas as pd

from trueup.validation.engine.model import encode
from trueup.validation.engine.reuse import reused, reusing


def test_a_result_is_kept_only_for_equal_inputs_and_within_the_block():
    zeros = np.zeros(4)
    with reusing():
        first = reused("a", object, zeros)
        assert reused("a", object, np.zeros(8)[::2]) is first
        assert reused("b", object, zeros) is not first
        for other in (zeros + 1, zeros.astype(np.int64), zeros.reshape(2, 2), np.zeros((4, 0))):
            assert reused("a", object, other) is not first
    assert reused("a", object, zeros) is not reused("a", object, zeros)


def test_reuse_changes_no_feature():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a", "b"]).assign(same=1, empty=np.nan)
    first, second = rng.integers(2, size=(2, 200))
    asked = [(["a"], first), (["b"], first), (["a"], second), (list(frame), first), ([], first)] * 2

    def slopes(block):
        with block:
            return [list(encode(frame, names, said, said == 1).consensus) for names, said in asked]

    assert slopes(reusing()) == slopes(nullcontext())
