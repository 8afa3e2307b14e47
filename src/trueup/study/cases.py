from trueup.study.workspace import Workspace


def cases(study: Workspace) -> None:
    raise NotImplementedError
