from trueup.study.workspace import Workspace


def check(study: Workspace) -> None:
    raise NotImplementedError
