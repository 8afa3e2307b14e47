def cases() -> None:
    raise NotImplementedError


def history() -> None:
    raise NotImplementedError


def check() -> None:
    raise NotImplementedError


