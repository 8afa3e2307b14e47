"""The study's SQLite store. Every SQL statement in trueup is in this package."""

from pathlib import Path

from trueup.data.store.batches import Batches
from trueup.data.store.database import Database
from trueup.data.store.items import Items
from trueup.data.store.kept import Kept
from trueup.data.store.labels import Labels
from trueup.data.store.sharing import Sharing
from trueup.data.store.verdicts import Verdicts


class Store:
    def __init__(self, path: Path) -> None:
        self.db = Database(path)
        self.items = Items(self.db)
        self.verdicts = Verdicts(self.db)
        self.batches = Batches(self.db)
        self.labels = Labels(self.db)
        self.kept = Kept(self.db)
        self.sharing = Sharing(self.db)
