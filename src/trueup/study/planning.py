from trueup.study.workspace import Workspace


def plan(study: Workspace) -> None:
    raise NotImplementedError
