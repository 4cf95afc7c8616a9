def study() -> None:
    pass
