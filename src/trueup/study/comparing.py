from trueup.study.workspace import Workspace


def compare(study: Workspace) -> None:
    raise NotImplementedError
