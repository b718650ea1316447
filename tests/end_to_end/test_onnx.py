"""Small ONNX graphs predict what ONNX Runtime does, and damaged ones are refused."""

import csv
import itertools
from pathlib import Path

import h5py
import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx_runs import (
    assert_close,
    check,
    check_converted,
    draw_inputs,
    model_of,
    predict,
    reference,
    reference_row_by_row,
    save,
)

SAMPLES = Path(__file__).resolve().parents[3] / "shared" / "inputs"
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason=f"there is no {SAMPLES}")


def ints(*numbers):
    return np.array(numbers, np.int64)


def floats(*numbers):
    return np.array(numbers, np.float32)


def graph(inputs, outputs, nodes, opset=18, **weights):
    """Each letter of `outputs` names one."""
    declared = ", ".join(f"float[] {name}" for name in outputs)
    return model_of(f"({inputs}) => ({declared}) {{ {nodes} }}", opset, **weights)


IMAGE = "float[N,4,7,6] x"
TOKENS = "float[N,5,6] x"
GRAPHS = {
    "convolutions": graph(
        IMAGE,
        "abcde",
        """a = Conv<pads=[1,0,2,1], strides=[2,1]>(x, w, bias)
        b = Conv<group=2, dilations=[2,1]>(x, grouped)
        c = Conv<group=4, auto_pad="SAME_LOWER", strides=[2,2]>(x, depthwise)
        d = ConvTranspose<strides=[2,3], pads=[1,0,0,1], output_padding=[1,2]>(x, up, bias)
        row = Reshape(x, rows)
        e = Conv<pads=[2,0]>(row, flat)""",
        opset=11,
        w=(3, 4, 3, 2),
        bias=(3,),
        grouped=(6, 2, 2, 2),
        depthwise=(8, 1, 2, 3),
        up=(4, 3, 3, 2),
        flat=(2, 4, 3),
        rows=ints(0, 4, -1),
    ),
    "pooling": graph(
        IMAGE,
        "abcde",
        """a = MaxPool<kernel_shape=[3,3], strides=[2,2], pads=[0,0,1,0], ceil_mode=1>(x)
        b = AveragePool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1], ceil_mode=1,
                        count_include_pad=1>(x)
        c = AveragePool<kernel_shape=[2,2], strides=[3,3], ceil_mode=1, dilations=[2,1]>(x)
        d = GlobalMaxPool(x)
        e = LRN<size=3, alpha=0.3>(x)""",
        opset=19,
    ),
    "rarer forms": graph(
        IMAGE,
        "abcde",
        """a = ConvTranspose<group=2, strides=[2,1]>(x, up)
        b, places = TopK<axis=2, largest=0>(x, three)
        c = Cast<to=1>(places)
        small = Tanh(x)
        d = Tan(small)
        deep = Unsqueeze(x, one)
        e = AveragePool<kernel_shape=[3,1,1]>(deep)""",
        up=(4, 3, 3, 2),
        three=ints(3),
        one=ints(1),
    ),
    "the first Resize": graph(IMAGE, "a", "a = Resize(x, odd)", 10, odd=floats(1, 1, 0.6, 1.5)),
    "a large constant": graph(
        "float[N,600] x",
        "a",
        """places = Range(zero, count, step)
        column = Unsqueeze(places, one)
        near = Sub(places, column)
        waves = Sin(near)
        a = MatMul(x, waves)""",
        zero=np.float32(0),
        count=np.float32(600),
        step=np.float32(1),
        one=ints(1),
    ),
    "settings as attributes": graph(
        IMAGE,
        "abcdef",
        """a = Softmax<axis=2>(x)
        b = Slice<starts=[1,-4], ends=[1000,-1], axes=[1,3]>(x)
        clipped = Clip<min=-0.5, max=1.0>(x)
        c = Pad<pads=[0,0,1,2,0,1,0,1], value=3.0>(clipped)
        d = Upsample<scales=[1.0,1.0,2.0,3.0]>(x)
        left, right = Split<axis=1, split=[1,3]>(x)
        e = Squeeze<axes=[1]>(left)
        dropped = Dropout<ratio=0.3>(right)
        f = ReduceMean<axes=[1,3], keepdims=0>(dropped)""",
        opset=7,
    ),
    "resizing and padding": graph(
        IMAGE,
        "abcde",
        """a = Resize<mode="linear">(x, , twice)
        b = Resize<mode="linear", coordinate_transformation_mode="align_corners">(x, , odd)
        c = Resize<mode="cubic", antialias=1>(x, , odd)
        d = Resize(x, , odd)
        e = Pad<mode="reflect">(x, pads)""",
        twice=floats(1, 1, 2, 2),
        odd=floats(1, 1, 0.6, 1.5),
        pads=ints(0, 0, 2, 1, 0, 0, -1, 3),
    ),
    "normalization": graph(
        IMAGE,
        "abcde",
        """a = BatchNormalization<epsilon=0.01>(x, scale, shift, mean, variance)
        y = Conv(x, w)
        b = InstanceNormalization(y, scale, shift)
        c = GroupNormalization<num_groups=2>(y, scale, shift)
        d = LayerNormalization<axis=2>(y, plane)
        computed = Abs(mean)
        e = BatchNormalization(x, scale, shift, mean, computed)""",
        opset=21,
        w=(4, 4, 1, 1),
        scale=(4,),
        shift=(4,),
        mean=(4,),
        variance=floats(1, 2, 3, 4),
        plane=(7, 6),
    ),
    "the batch among tokens and heads": graph(
        TOKENS,
        "y",
        """t = Transpose<perm=[1,0,2]>(x)
        rows = Reshape(t, by_rows)
        p = Gemm<transB=1, alpha=0.5>(rows, w, bias)
        heads = Reshape(p, by_heads)
        q = Transpose<perm=[1,0,2]>(heads)
        k = Transpose<perm=[1,2,0]>(heads)
        scores = MatMul(q, k)
        shares = Softmax(scores)
        mixed = MatMul(shares, q)
        y = Reshape(mixed, by_samples)""",
        w=(8, 6),
        bias=(8,),
        by_rows=ints(-1, 6),
        by_heads=ints(5, -1, 4),
        by_samples=ints(-1, 2, 5, 4),
    ),
    "ids and masks": graph(
        "int64[N,5] ids, bool[N,5] mask",
        "abc",
        """whole = Cast<to=7>(mask)
        places = CumSum(whole, one)
        back = Sub(places, one)
        words = Gather(table, ids)
        placed = Gather(positions, back)
        a = Add(words, placed)
        scores = Einsum<equation="btd,vd->bvt">(a, table)
        seen = Unsqueeze(mask, second)
        b = Where(seen, scores, low)
        best = ArgMax<axis=1>(b)
        c = GatherElements<axis=1>(scores, best)""",
        table=(4, 3),
        positions=(6, 3),
        one=np.array(1),
        second=ints(1),
        low=np.array(-9, "f"),
    ),
    "functions of elements": graph(
        TOKENS,
        "abcdefg",
        """large = Mul(x, ten)
        a = Mod<fmod=1>(large, w)
        b = Round(large)
        c = Cos(large)
        whole = Floor(x)
        d = Pow(w, whole)
        e = HardSwish(large)
        f = PRelu(x, w)
        g = LogSoftmax<axis=1>(large)""",
        ten=np.array(10, "f"),
        w=floats(1.5, -2, 3, 0.75, -1, 2),
    ),
    "a branch on a shape": graph(
        TOKENS,
        "y",
        """width = Shape<start=2>(x)
        is_six = Equal(width, six)
        y = If(is_six) <then_branch = yes () => (float[] t) { t = Tanh(x) },
                        else_branch = no () => (float[] u) { u = Tan(x) }>""",
        six=ints(6),
    ),
    "attention": graph(
        "float[N,5,8] x, float[N,5,4] memory",
        "y",
        """n = RMSNormalization(x, scale)
        y = Attention<q_num_heads=4, kv_num_heads=2, is_causal=1>(n, memory, memory)""",
        opset=23,
        scale=(8,),
    ),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_graph(wafersim, name):
    result = check(wafersim, save(wafersim, GRAPHS[name]), draw_inputs(GRAPHS[name]))
    assert "batch of one" not in str(result)


def test_local_functions_with_attributes_and_their_defaults(wafersim):
    header = '<domain: "local", opset_import: ["": 18, "local": 1]>'
    model = model_of(
        f"({TOKENS}) => (float[] y) {{ h = local.Twice<leak=0.5>(x) y = local.Leak(h) }}",
        functions=f"""{header} Leak <by: float = 0.25> (a) => (b) {{
            b = LeakyRelu<alpha: float = @by>(a) }}
        {header} Twice <leak> (a) => (b) {{
            h = local.Leak<by: float = @leak>(a) b = Add(h, h) }}""",
    )
    (x,) = draw_inputs(model)
    assert_close(predict(wafersim, save(wafersim, model), [x])[1], [np.where(x > 0, 2 * x, x / 4)])


def test_a_branch_that_doubles_in_each_function_is_refused(wafersim):
    header = '<domain: "local", opset_import: ["": 18, "local": 1]>'
    both = "If<then_branch: graph = @g, else_branch: graph = @g>(a)"
    functions = f"{header} F0 <g> (a) => (b) {{ b = {both} }}"
    for level in range(1, 13):
        wider = f"wider () => (float[] c) {{ {' '.join(f'{n} = {both}' for n in 'cdef')} }}"
        functions += (
            f"{header} F{level} <g> (a) => (b) {{ b = local.F{level - 1}<g = {wider}>(a) }}"
        )
    call = "y = local.F12<g = least () => (float[] c) { c = Relu(x) }>(x)"
    model = model_of(f"({TOKENS}) => (float[] y) {{ {call} }}", functions=functions)
    assert "MiB of nodes" in wafersim.cheap_refusal("check", save(wafersim, model))


def test_a_batch_fixed_at_one_runs_at_any(wafersim):
    nodes = "flat = Reshape(x, row) y = MatMul(flat, w)"
    model = graph("float[1,2,3] x", "y", nodes, row=ints(1, 6), w=(6, 2))
    check(wafersim, save(wafersim, model), draw_inputs(model), reference_row_by_row)


def test_work_across_the_batch_is_stated(wafersim):
    model = graph(TOKENS, "y", "y = Softmax<axis=0>(x)")
    result = check(wafersim, save(wafersim, model), draw_inputs(model), reference_row_by_row)
    assert "batch of one, since with more it has Softmax across the samples" in str(result)


def test_a_shared_initializer_is_stated(wafersim):
    nodes = "same = Identity(w) h = MatMul(x, w) r = Relu(h) y = MatMul(r, same)"
    model = graph("float[N,3] x", "y", nodes, w=(3, 3))
    result = check(wafersim, save(wafersim, model), draw_inputs(model))
    assert result["model"]["parameters"] == 9
    assert any("share it" in line and "'w'" in line for line in result["assumptions"])


def test_an_open_length_is_stated_or_chosen(wafersim):
    model = graph("float[N,length,2] x", "y", "y = Relu(x)")
    file = save(wafersim, model)
    assert "a size of 128 for 'length'" in wafersim("run", file).stdout
    check(wafersim, file, draw_inputs(model, length=7), **{"data.sequence_length": 7})


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float64])
@pytest.mark.parametrize("raw", [True, False])
def test_formats_of_weights(wafersim, dtype, raw):
    w = np.linspace(-2, 2, 12).reshape(6, 2).astype(dtype)
    model = graph(TOKENS, "y", "wide = Cast<to=1>(w) y = MatMul(x, wide)")
    kind = onnx.helper.np_dtype_to_tensor_dtype(w.dtype)
    elements = w.tobytes() if raw else w.flatten()
    model.graph.initializer.append(onnx.helper.make_tensor("w", kind, w.shape, elements, raw))
    (x,) = draw_inputs(model)
    assert_close(predict(wafersim, save(wafersim, model), [x])[1], [x @ w.astype("f")])


SPELT_OUT = graph(
    TOKENS,
    "y",
    """mean = ReduceMean<axes=[-1]>(x)
    deviation = Sub(x, mean)
    square = Pow(deviation, two)
    variance = ReduceMean<axes=[-1]>(square)
    padded = Add(variance, epsilon)
    spread = Sqrt(padded)
    normal = Div(deviation, spread)
    scaled = Mul(normal, gamma)
    shifted = Add(scaled, beta)
    product = MatMul(shifted, w)
    h = Add(bias, product)
    root = Sqrt(two)
    z = Div(h, root)
    erf = Erf(z)
    gate = Add(erf, one)
    gated = Mul(h, gate)
    y = Div(gated, two)""",
    opset=11,
    gamma=(6,),
    beta=(6,),
    w=(6, 3),
    bias=(3,),
    one=np.array(1, "f"),
    two=np.array(2, "f"),
    epsilon=np.array(1e-5, "f"),
)


def test_what_an_exporter_took_apart_is_two_layers_again(wafersim):
    file, inputs = save(wafersim, SPELT_OUT), draw_inputs(SPELT_OUT)
    assert check(wafersim, file, inputs)["model"]["parameters"] == 6 + 6 + 18 + 3
    norm, dense = check_converted(wafersim, file, inputs)
    assert (norm["type"], dense["type"]) == ("layer_normalization", "dense")
    assert dense["activation"] == "gelu"


def test_a_model_with_tensors_of_its_own_converts(wafersim):
    model = GRAPHS["ids and masks"]
    check_converted(wafersim, save(wafersim, model), draw_inputs(model))


def test_a_loss_makes_it_train(wafersim):
    model = GRAPHS["the batch among tokens and heads"]
    file, (x,) = save(wafersim, model), draw_inputs(model)
    with h5py.File(wafersim.folder / "rows.h5", "w") as rows:
        rows["input"], rows["label"] = x, np.zeros((3, 2, 5, 4), "f")
    data = {"data.hdf5": "rows.h5", "data.batch_size": 3}
    wafersim.result("run", file, "--out", "o", settings=data | {"model.loss": "mean_squared_error"})
    with h5py.File(wafersim.folder / "o/results.h5") as results:
        losses = results["loss"][()]
    assert losses[0] == pytest.approx(np.mean(reference(file, [x])[0] ** 2), rel=1e-2)
    assert all(np.diff(losses) < 0)


def with_external_data(wafersim, **changes):
    model = graph(TOKENS, "y", "h = MatMul(x, v) y = MatMul(h, w)", v=(6, 3), w=(3, 2))
    file = wafersim.folder / "inner" / "model.onnx"
    file.parent.mkdir()
    onnx.save(model, file, save_as_external_data=True, location="data", size_threshold=0)
    for entry in model.graph.initializer[1].external_data:
        entry.value = changes.get(entry.key, entry.value)
    file.write_bytes(model.SerializeToString())
    return file, draw_inputs(model)


def test_external_data(wafersim):
    check(wafersim, *with_external_data(wafersim))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"location": "../beside"}, "outside this file's folder"),
        ({"location": "absent"}, "not beside it"),
        ({"offset": "73"}, "beyond the end"),
        ({"offset": "-4"}, "no count of bytes"),
        ({"length": "20"}, "needs 24"),
    ],
)
def test_wrong_external_data(wafersim, change, cause):
    wafersim.write("beside", bytes(1000))
    assert cause in wafersim.refusal("run", with_external_data(wafersim, **change)[0])


def test_all_that_is_unsupported_is_named_at_once(wafersim):
    nodes = """a = NonZero(x) b = Sinh(a) c = local.Mine(x) d = Relu<leak=1>(x)
        pooled, e = MaxPool<kernel_shape=[2,2]>(x) unused = Atan(x)"""
    said = wafersim.refusal("run", save(wafersim, graph(IMAGE, "bcde", nodes)))
    for what in [
        "NonZero",
        "Sinh: 'b'",
        "local.Mine",
        "attribute 'leak'",
        "MaxPool with its output 2",
    ]:
        assert what in said
    assert "Atan" not in said


def test_a_fixed_batch_does_not_hide_what_is_unsupported(wafersim):
    model = graph("float[3,4,7,6] x", "y", "a = Conv(x, w) y = Sinh(a)", w=(3, 4, 3, 2))
    said = wafersim.refusal("check", save(wafersim, model))
    assert "Sinh" in said and "Conv" not in said


def calling(callee, levels):
    """Each function calls the one that `callee` numbers twice."""
    header = '<domain: "local", opset_import: ["": 18, "local": 1]>'
    body = "(a) => (c) {{ b = local.F{0}(a) c = local.F{0}(b) }}"
    functions = " ".join(f"{header} F{i} {body.format(callee(i))}" for i in range(levels))
    return model_of(f"({TOKENS}) => (float[] y) {{ y = local.F0(x) }}", functions=functions)


def added(nodes, **weights):
    return graph("float[N,1] x", "y", f"{nodes} y = Add(x, c)", **weights)


HUGE = ints(1 << 20, 1 << 20)
ONE, FAR = np.array(1), np.array(1 << 33)
SQUARES = " ".join(f"{b} = Add({a}, {a})" for a, b in itertools.pairwise("rdefghijklmnopc"))
ABSURD = {
    "input": (graph(f"float[N,{1 << 40}] x", "y", "y = Relu(x)"), "limit"),
    "ConstantOfShape": (added("c = ConstantOfShape(s)", s=HUGE), "limit"),
    "Expand": (added("c = Expand(x, s)", s=ints(1 << 62, 1, 1 << 62)), "limit"),
    "Tile": (added("c = Tile(x, s)", s=HUGE), "limit"),
    "Range": (added("c = Range(one, far, one)", one=ONE, far=FAR), "limit"),
    "folding": (
        added("r = Range(one, far, one) " + SQUARES, one=ONE, far=np.array(1 << 23)),
        "limit",
    ),
    "empty Tile": (
        added("e = ConstantOfShape(s) c = Tile(e, r)", s=ints(0, 1 << 30), r=ints(1, 1 << 36)),
        "limit",
    ),
    "fraction": (
        added("i = Add(one, half) c = Gather(w, i)", one=ONE, half=np.array(0.5, "f"), w=(2,)),
        "not whole numbers",
    ),
    "negative": (added("c = ConstantOfShape(s)", s=ints(-3)), "negative"),
    "cycle": (added("c = Relu(d) d = Relu(c)"), "cycle"),
    "missing": (added("c = Relu(d)"), "nothing makes the value 'd'"),
    "recursion": (calling(lambda i: i, 1), "nested more than"),
    "doubling": (calling(lambda i: i + 1, 30), "written out"),
}


@pytest.mark.parametrize("name", ABSURD)
def test_absurd_graphs_are_refused(wafersim, name):
    model, cause = ABSURD[name]
    assert cause in wafersim.cheap_refusal("run", save(wafersim, model))


def test_a_file_that_is_cut_off_is_refused(wafersim):
    whole = SPELT_OUT.SerializeToString()
    for length in [0, 2, len(whole) // 2, len(whole) - 20]:
        assert "cut off" in wafersim.refusal("run", wafersim.write("cut.onnx", whole[:length]))


def test_a_tensor_with_too_few_elements_is_refused(wafersim):
    model = added("c = Relu(w)", w=(4,))
    model.graph.initializer[0].dims[0] = 1 << 30
    assert "has 4 elements" in wafersim.refusal("run", save(wafersim, model))


@needs_samples
def test_mnist(wafersim):
    file = SAMPLES / "onnx/mnist.onnx"
    pictures = [np.random.default_rng(0).uniform(0, 255, (4, 1, 28, 28)).astype("f")]
    assert check(wafersim, file, pictures, reference_row_by_row)["model"]["parameters"] == 5994
    types = [layer["type"] for layer in check_converted(wafersim, file, pictures)]
    assert types == ["reshape", *["conv2d", "max_pooling2d"] * 2, "reshape", "dense"]


@needs_samples
@pytest.mark.slow
def test_the_samples_are_timed_with_their_parameters(wafersim):
    with (SAMPLES / "SOURCES.csv").open() as sources:
        rows = [row for row in csv.DictReader(sources) if row["file"].endswith(".onnx")]
    assert rows
    for row in rows:
        result = wafersim.result("run", SAMPLES / row["file"], "--arch", "cs2")
        assert result["model"]["parameters"] == int(row["expected_parameters"])
        assert result["performance"]["cycles_per_step"] > 0


def wander(random, source, name, constants):
    """Nodes that scatter the batch among other axes, work along the rest, and gather it again."""
    sizes = {"N": -1, "a": 2, "b": 3, "c": 4}
    nodes, order = [], list(sizes)

    def add(op, *settings):
        names = [f"{name}_{len(nodes)}_{i}" for i in range(len(settings))]
        constants.update(zip(names, settings, strict=True))
        before = f"{name}_{len(nodes) - 1}" if nodes else source
        nodes.append(f"{name}_{len(nodes)} = {op}({', '.join([before, *names])})")

    for _ in range(3):
        moves = random.permutation(4).tolist()
        add(f"Transpose<perm={moves}>")
        order = [order[i] for i in moves]
        groups = np.split(order, np.flatnonzero(random.random(3) < 0.6) + 1)
        shape = [max(-1, np.prod([sizes[letter] for letter in group])) for group in groups]
        add("Reshape", ints(*shape))
        axis = random.integers(len(shape))
        if shape[axis] > 0 and random.random() < 0.5:
            add(f"Softmax<axis={axis}>")
        elif shape[axis] > 0:
            add(f"Gather<axis={axis}>", random.permutation(shape[axis]))
        add(*(("MatMul", (shape[-1], shape[-1])) if shape[-1] > 0 else ("Tanh",)))
        add("Add", tuple(max(size, 1) for size in shape))
        add("Reshape", ints(*(sizes[letter] for letter in order)))
    add(f"Transpose<perm={[order.index(letter) for letter in sizes]}>")
    return " ".join([*nodes, f"{name} = Identity({name}_{len(nodes) - 1})"])


@pytest.mark.parametrize("seed", range(3))
def test_the_batch_is_followed_through_any_layout(wafersim, seed):
    random, constants = np.random.default_rng(seed), {}
    nodes = " ".join(wander(random, "x", name, constants) for name in "pqr")
    model = graph("float[N,2,3,4] x", "pqr", nodes, **constants)
    result = check(wafersim, save(wafersim, model), draw_inputs(model, rows=5))
    assert "batch of one" not in str(result)


def test_outputs_that_repeat_each_other_or_an_input(wafersim):
    nodes = "a = Identity(x) h = Mul(w, w) b = Add(x, h) c = Identity(b) d = Dropout(b)"
    model = graph(TOKENS, "abcd", nodes, opset=10, w=(6,))
    assert check(wafersim, save(wafersim, model), draw_inputs(model))["model"]["parameters"] == 6
