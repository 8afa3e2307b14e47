from trueup.study.workspace import Workspace


def calibrate(study: Workspace) -> None:
    raise NotImplementedError
