def plan() -> None:
    raise NotImplementedError


def compare() -> None:
    raise NotImplementedError


