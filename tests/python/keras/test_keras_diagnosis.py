"""`wafersim.diagnose` on a Keras model and a batch."""

import pytest

SCRIPT = """
    import numpy as np
    import {keras} as keras
    import pytest
    import wafersim

    ones = {{"kernel_initializer": "ones", "use_bias": False}}
    model = keras.Sequential([
        keras.Input((4,)),
        keras.layers.Dense(4, name="calm", **ones),
        keras.layers.Dense(4, name="hot", **ones),
    ])
    x = np.full((8, 4), 5000.0)
    found = wafersim.diagnose(model, x, arch="cs2", threads=1)
    fault = found["diagnosis"]["faults"][0]
    assert (found["mode"], fault["rule"], fault["layer"]) == ("predict", "overflow", "hot"), found
    assert not wafersim.diagnose(model, x, precision="mixed_bfloat16")["diagnosis"]["faults"]

    model.compile("sgd", "mse")
    found = wafersim.diagnose(model, [x / 5000, np.zeros((8, 4))], threads=1)
    assert (found["mode"], found["diagnosis"]["faults"]) == ("train", []), found
    assert found["numerics"]["final_loss"] == 16**2
    assert (model.get_weights()[0] == 1).all()
    with pytest.raises(wafersim.InputError, match="cannot run the model on a batch of .8, 3."):
        wafersim.diagnose(model, x[:, :3])
"""


@pytest.mark.parametrize("keras", ["tf_keras", "keras"])
def test_the_layer_is_named_and_the_model_stays_as_it_was(tf_scripts, keras):
    tf_scripts(SCRIPT.format(keras=keras)).succeeded()


def test_a_cure_names_the_operations_of_keras_3_between_its_layers(tf_scripts):
    script = r"""
        import re
        import keras
        import numpy as np
        import wafersim

        samples = keras.Input((3, 2))
        x = keras.layers.GlobalAveragePooling1D(name="pool")(keras.ops.power(samples, 3))
        model = keras.Model(samples, keras.ops.log(x))
        x = np.array([[[2**-10, 1]] * 3])
        (finding,) = wafersim.diagnose(model, x, arch="cs2", fidelity="stream")["findings"]
        fix = re.sub(r" \(.*?\)", "", finding["fix"])
        assert fix.startswith("compute power, pool, log in float32:"), fix
        """
    tf_scripts(script).succeeded()
