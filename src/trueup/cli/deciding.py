def calibrate() -> None:
    raise NotImplementedError


def decide() -> None:
    raise NotImplementedError


