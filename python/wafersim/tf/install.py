"""What a script's `import tensorflow` is given."""


def install() -> None:
    pass
