from trueup.study.workspace import Workspace


def decide(study: Workspace) -> None:
    raise NotImplementedError
