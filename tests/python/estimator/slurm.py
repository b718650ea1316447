"""The resolver on the variables of srun, of sbatch, and of neither."""

import json
import os
from unittest import mock

import kit
import pytest
import tensorflow as tf
from cerebras.tf.cs_slurm_cluster_resolver import CSSlurmClusterResolver


def resolved(**variables):
    named = {f"SLURM_{name}": value for name, value in variables.items()}
    with mock.patch.dict(os.environ, named, clear=True):
        resolver = CSSlurmClusterResolver(port_base=100)
    return resolver.cluster_spec().as_dict(), resolver.get_task_info()


def hosts_in(text):
    cluster, _ = resolved(JOB_NODELIST=text)
    return " ".join(task.removesuffix(":100") for tasks in cluster.values() for task in tasks)


assert resolved() == ({"chief": ["localhost:100"]}, ("chief", 0))
assert hosts_in("node[01-03,7]") == "node01 node02 node03 node7"
assert hosts_in("a-b.c,r[9-10]_b[0,2]") == "a-b.c r9_b0 r9_b2 r10_b0 r10_b2"
assert resolved(
    STEP_NODELIST="n[1-3]",
    STEP_TASKS_PER_NODE="2(x2),1",
    JOB_NODELIST="n[1-8]",
    TASKS_PER_NODE="4(x8)",
    PROCID="3",
) == ({"chief": ["n1:100"], "worker": ["n1:101", "n2:100", "n2:101", "n3:100"]}, ("worker", 2))
assert resolved(NODELIST="n[1-2]", NTASKS="3")[0]["worker"] == ["n1:101", "n2:100"]

for variable, value in [
    *(("NODELIST", each) for each in ("n[1-", "n[3-1]", "n[]", "n[0-999][0-999]", "a,,b")),
    *(("NODELIST", each) for each in ("n" * 253 + "[1-2]", "[0-65535]" * 5000)),
    *(("TASKS_PER_NODE", each) for each in ("2(x", "1(x999999999)", "-1", "0(x65536),0")),
    *(("PROCID", each) for each in ("1", "first")),
]:
    with pytest.raises(ValueError, match=f"SLURM_{variable}"):
        resolved(**{variable: value})
with pytest.raises(ValueError, match="2 hosts"):
    resolved(NODELIST="n[1-2]", TASKS_PER_NODE="1(x3)")

# This task trains alone, and waits for no other.
cluster, (kind, index) = resolved(NODELIST="n[1-2].invalid", PROCID="1")
os.environ["TF_CONFIG"] = json.dumps({"cluster": cluster, "task": {"type": kind, "index": index}})
tf.keras.mixed_precision.set_global_policy("mixed_float16")
for on_wafer in (True, False):
    estimator = kit.estimator(kit.model_with(tf.train.AdamOptimizer().minimize), on_wafer)
    assert estimator.train(kit.input_fn, steps=2).get_variable_value("global_step") == 2
    assert estimator.config.cluster_spec.as_dict() == cluster
