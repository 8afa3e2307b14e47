def probe() -> None:
    raise NotImplementedError


