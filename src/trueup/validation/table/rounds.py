"""The rounds in which a sample was drawn, and the weights that they give its labels."""

from dataclasses import dataclass, replace

import numpy as np

from trueup.validation.table.columns import Floats, Ints, Mask

_SURE = 1e6  # the odds of an item that is certain to be drawn


def odds(inclusion: Floats | float) -> Floats:
    """How much a round counts for an item: the inverse of the variance that it leaves."""
    return np.asarray(inclusion / np.maximum(1 - inclusion, 1 / _SURE))


def even_share(inclusion: Floats) -> Floats:
    """The share of a round that could have drawn any item."""
    return np.full(len(inclusion), odds(inclusion.sum() / max(np.count_nonzero(inclusion), 1)))


@dataclass(frozen=True)
class Carried:
    """What rounds also record once several versions of a run share them."""

    # For each round, how much it counts for each item; 0 for one that it could never have drawn.
    share: list[Floats]
    # For each label, the part of its round that nobody saw before this version was made;
    # 0 if the label itself was seen.
    unshown: Floats
    wear: Floats  # for each label from another run: how much it has been used; else NaN


@dataclass(frozen=True)
class Rounds:
    number: Ints  # for each item: the round that drew it, or 0
    order: Floats | None  # its place in that round's shuffled order
    inclusion: list[Floats]  # for each round; 0 where the item was not eligible
    carried: Carried | None = None
    # Labelled before they were drawn. Such a label does not show how far annotators have come.
    early: Mask | None = None

    @classmethod
    def none(cls, size: int) -> "Rounds":
        return cls(np.zeros(size, np.int32), None, [])

    def add(self, inclusion: Floats, drawn: Ints) -> "Rounds":
        """With one more round, which drew these rows in this order."""
        number = self.number.astype(np.int32)
        # A round with no recorded order ties for first place, so all of it counts as reached.
        order = np.where(number > 0, 1.0 if self.order is None else self.order, 0)
        number[drawn], order[drawn] = len(self.inclusion) + 1, np.arange(1, len(drawn) + 1)
        inclusion, carried = np.fmax(inclusion, 0), self.carried
        if carried:
            share = even_share(inclusion) * ((inclusion > 0) | (self.number > 0))
            carried = replace(carried, share=[*carried.share, share])
        return Rounds(number, order, [*self.inclusion, inclusion], carried, self.early)

    def add_imported(self, labelled: Mask, strata: Ints | None = None) -> "Rounds":
        """With a round for labels that were drawn elsewhere, at random within `strata`.

        Those outside the rounds so far are a random sample of the items outside them.
        """
        left = self.number == 0
        if not len(drawn := np.flatnonzero(labelled & left)):
            return self
        codes = np.zeros(len(left), np.intp) if strata is None else strata - strata.min()
        shares = np.bincount(codes, labelled & left) / np.maximum(np.bincount(codes, left), 1)
        return self.add(shares[codes] * left, drawn)

    def take(self, rows: Ints) -> "Rounds":
        """Without the other items."""
        if carried := self.carried:
            shares = [each[rows] for each in carried.share]
            carried = Carried(shares, carried.unshown[rows], carried.wear[rows])
        order = None if self.order is None else self.order[rows]
        return Rounds(self.number[rows], order, [each[rows] for each in self.inclusion], carried)

    @property
    def latest_inclusion(self) -> Floats:
        """Each item's, in the round that drew it or else in the last. NaN if it had none."""
        latest = self.inclusion[-1].copy()
        for number, each in enumerate(self.inclusion, 1):
            np.copyto(latest, each, where=self.number == number)
        return np.where(latest > 0, latest, np.nan)

    @property
    def wear(self) -> Floats:
        return self.carried.wear if self.carried else np.full(len(self.number), np.nan)

    @property
    def unshown(self) -> Floats:
        return self.carried.unshown if self.carried else np.ones(len(self.number))

    @property
    def queued(self) -> Mask:
        """The sampled items that people are asked to label. Order 0 marks one that they are not."""
        return (self.number > 0) & (True if self.order is None else self.order > 0)

    def reliance(self, n: int) -> Floats:
        """Each item's share of its estimate that a next round of `n` gives: 1 for a new item."""
        if self.carried:
            own, kept = odds(n / np.count_nonzero(self.number == 0)), self._unshown(self.number > 0)
            return np.asarray(own / (own + kept @ np.array(self.carried.share)))
        planned: Floats = np.full(len(self.number), float(n))
        for number, chances in enumerate(self.inclusion, 1):
            planned += np.count_nonzero(self.number == number) * (chances > 0)
        return n / planned

    def reached(self, answered: Mask) -> Mask:
        """The sampled items that someone has come to: all up to each round's last answer."""
        reached = np.zeros(len(answered), bool)
        answered = answered if self.early is None else answered & ~self.early
        for number in range(1, len(self.inclusion) + 1):
            rows = np.flatnonzero(self.number == number)
            done = rows[answered[rows]]
            if len(done) and self.order is not None:
                rows = rows[self.order[rows] <= self.order[done].max()]
            reached[rows] = len(done) > 0
        return reached

    def weigh(self, reached: Mask) -> tuple[Floats, Floats, Floats]:
        """For each item: its weight if reached, and the typical and largest weight it might get.

        Each round r gives an unbiased total: the items drawn before it count as themselves, and
        its own labels weigh 1/π. The rounds are averaged with c, their shares of the labels, so a
        label weighs c_r/π_r + Σ_{s>r} c_s. A half-done round is a random part of itself, which
        scales both terms. The last two arrays are 0 for an item that no label covers.

        With `carried` labels, c follows each round's recorded share. A label that was seen weighs
        1, and the others of its round weigh 1 + (w − 1) / unshown.
        """
        size = len(reached)
        done = np.bincount(self.number[reached], minlength=len(self.inclusion) + 1)[1:]
        drawn = np.bincount(self.number, minlength=len(self.inclusion) + 1)[1:]
        taken = self.number > 0
        kept = self._unshown(reached)
        if self.carried:
            counted = kept * done / np.maximum(drawn, 1)
            stakes = [part * each for part, each in zip(counted, self.carried.share, strict=True)]
        else:
            stakes = [
                count * ((inclusion > 0) | (taken & (self.number <= r)))
                for r, (count, inclusion) in enumerate(zip(done, self.inclusion, strict=True))
            ]
        whole = later = sum(stakes[1:], stakes[0])
        weight, typical, largest = np.zeros(size), np.zeros(size), np.zeros(size)
        passed: Floats | float = 1.0  # the chance of not being held by an untouched round
        uncovered = np.zeros(size, bool)
        for r, inclusion in enumerate(self.inclusion):
            own = self.number == r + 1
            later = later - stakes[r]
            if done[r] and kept[r]:
                chance = passed * done[r] / drawn[r] * inclusion
                top = stakes[r] + later * inclusion
                would = np.divide(top, whole * chance, out=np.zeros(size), where=inclusion > 0)
                if kept[r] < 1:
                    would, chance = (1 + (would - 1) / kept[r]) * (would > 0), chance * kept[r]
                weight[own] = would[own]
                typical += chance * would**2
                np.maximum(largest, would, out=largest)
            elif not done[r] and done[r:].any():
                # An untouched round hid its items from the later ones. Similar items can stand in
                # for those drawn by chance, but not for those that were certain to be drawn.
                passed = passed * np.where(inclusion < 0.5, 1 - inclusion, 1)
                uncovered |= own & (inclusion >= 0.5)
        covered = (whole > 0) & ~uncovered
        if self.carried:
            seen = reached & (self.carried.unshown == 0)
            weight[seen] = typical[seen] = largest[seen] = covered[seen] = True
        return weight, np.maximum(typical, 1) * covered, np.maximum(largest, 1) * covered

    def _unshown(self, among: Mask) -> Floats:
        """For each round, the part that nobody saw; 0 if all its labels `among` these were seen."""
        kept = np.zeros(len(self.inclusion) + 1)
        np.maximum.at(kept, self.number[among], self.unshown[among])
        return kept[1:]
