"""`rename`: give a run another name."""

from trueup.core.errors import InputError
from trueup.data.record.export import Export
from trueup.data.record.merged_items import keep_names
from trueup.data.store.events import RunRenamed
from trueup.data.store.removal import Removal
from trueup.results.remove import Renamed
from trueup.study.state.locks import renumbering
from trueup.study.state.without_text import record_columns
from trueup.study.workspace import Workspace


def rename(study: Workspace, run: str, name: str) -> Renamed:
    """Give a run another name. It keeps its items, verdicts, labels and place among the runs."""
    store, name = study.store, str(name)
    with renumbering(study, "rename"), store.db.writing():
        chosen = study.run(run)
        if not name.strip():
            raise InputError("Give the run a name that is not empty.")
        if any(each.name == name for each in store.items.runs()):
            raise InputError(f"There is already a run {name!r}. Choose another name.")
        Export(store, record_columns(study)).identify(chosen)
        keep_names(store)
        Removal(store.db).rename(chosen, name)
        store.db.record(RunRenamed(name, name))
    return Renamed(chosen.name, name, chosen.items, study.settings.check.baseline == chosen.name)
