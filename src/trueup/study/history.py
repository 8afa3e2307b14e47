from trueup.study.workspace import Workspace


def history(study: Workspace) -> None:
    raise NotImplementedError
