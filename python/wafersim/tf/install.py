"""What a script's `import tensorflow` is given."""

from wafersim.tf.estimator.names import supply_estimator
from wafersim.tf.keras.install import install_keras
from wafersim.tf.old_names import supply_old_names
from wafersim.tf.tracing import watch


def install() -> None:
    install_keras()
    supply_old_names()
    watch()
    supply_estimator()
