"""What a script's `import tensorflow` is given."""

from wafersim.tf.old_names import supply_old_names


def install() -> None:
    supply_old_names()
