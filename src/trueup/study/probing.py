from trueup.study.workspace import Workspace


def probe(study: Workspace) -> None:
    raise NotImplementedError
