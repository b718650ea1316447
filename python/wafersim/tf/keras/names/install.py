"""Supplies them all."""

from tf_keras.src import backend

from wafersim.tf.keras.names.optimizers import supply_optimizers
from wafersim.tf.keras.names.paths import join_paths, supply_in_keras
from wafersim.tf.keras.names.policies import supply_policies
from wafersim.tf.keras.names.saved_model import supply_saved_model


def supply_names() -> None:
    supply_policies()
    supply_optimizers()
    supply_saved_model()
    supply_in_keras(
        "backend", {"set_session": backend.set_session, "get_session": backend.get_session}
    )
    join_paths()
