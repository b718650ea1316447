"""Scripts for the vendors' APIs. Each pays for the import of its framework."""

import textwrap

from limits.case import limit


def script(w, text, *flags):
    return [*flags, w.write("script.py", textwrap.dedent(text)).name]


@limit("a script: rounds of a TensorFlow loop", is_dear=True)
def _(w, size):
    text = f"""
        import tensorflow as tf

        class Rounds(tf.keras.layers.Layer):
            def call(self, x):
                return tf.while_loop(lambda i, x: i < {size}, lambda i, x: (i + 1, -x), (0, x))[1]

        resolver = tf.distribute.cluster_resolver.TPUClusterResolver(tpu="tpu")
        tf.config.experimental_connect_to_cluster(resolver)
        tf.tpu.experimental.initialize_tpu_system(resolver)
        with tf.distribute.TPUStrategy(resolver).scope():
            model = tf.keras.Sequential([tf.keras.Input([2]), tf.keras.layers.Dense(2), Rounds()])
        model.predict(tf.data.Dataset.from_tensors(tf.ones([8, 2])))
    """
    return script(w, text)


@limit("a script: tasks of a Slurm job", place="SLURM_STEP_NODELIST", is_dear=True)
def _(w, size):
    text = f"""
        import os
        from cerebras.tf.cs_slurm_cluster_resolver import CSSlurmClusterResolver

        os.environ.update(SLURM_STEP_NODELIST="node[1-{size}].invalid", SLURM_PROCID="0")
        assert CSSlurmClusterResolver().cluster_spec().jobs
    """
    return script(w, text)


CBTORCH = """
        import cerebras.framework.torch as cbtorch
        import torch

        cbtorch.initialize(cs_ip="cs2.invalid")
"""


@limit("a script: graphs of one PyTorch module", is_dear=True)
def _(w, size):
    text = f"""{CBTORCH}
        class Net(torch.nn.Linear):
            def forward(self, x, rounds):
                for _ in range(rounds):
                    x = super().forward(x)
                return x

        model = cbtorch.module(Net(2, 2)).eval()
        loader = cbtorch.dataloader(torch.utils.data.DataLoader(torch.ones({size} * 2, 2), 2))
        with cbtorch.Session(loader, mode="eval"), torch.no_grad():
            for step, x in enumerate(loader):
                model(x, step + 1)
    """
    return script(w, text, "--set=run.on_rule_error=continue", "--set=run.fidelity=stream")


@limit("a script: nesting of what cbtorch.save stores", is_dear=True)
def _(w, size):
    text = f"""{CBTORCH}
        state = 1
        for _ in range({size}):
            state = [state]
        cbtorch.save(state, "state.mdl")
        assert cbtorch.load("state.mdl") == state
    """
    return script(w, text)
