"""What PyTorch exports, and a published model, predict what ONNX Runtime does."""

import numpy as np
import pytest
import torch
from onnx_runs import check, check_converted
from torch import nn

pytestmark = pytest.mark.filterwarnings("ignore")
ROWS, LENGTH = 4, 6


class Wired(nn.Module):
    """`forward(*parts, *inputs)` says how the parts are used."""

    def __init__(self, forward, *parts):
        super().__init__()
        self.function, self.parts = forward, nn.ModuleList(parts)

    def forward(self, x, *rest):
        return self.function(*self.parts, x, *rest)


def convolution(inputs, outputs, size, activation, **arguments):
    layer = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False, **arguments)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), activation())


def resnet():
    stem = nn.Sequential(convolution(3, 4, 3, nn.ReLU, stride=2), nn.MaxPool2d(3, 2, 1))
    body = nn.Sequential(convolution(4, 4, 3, nn.ReLU), convolution(4, 4, 3, nn.Identity))
    head = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 5))
    return nn.Sequential(stem, Wired(lambda body, x: (x + body(x)).relu(), body), head)


def mobilenet():
    gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(8, 8, 1), nn.Hardsigmoid())
    return nn.Sequential(
        convolution(3, 8, 1, nn.Hardswish),
        convolution(8, 8, 3, nn.ReLU6, groups=8, stride=2),
        Wired(lambda gate, x: x * gate(x), gate),
        Wired(lambda x: x.view(x.size(0), 2, 4, 6, 6).transpose(1, 2).reshape(x.shape)),
        convolution(8, 2, 1, nn.SiLU),
        nn.Flatten(),
        nn.Linear(72, 3),
    )


def unet():
    inner = nn.Sequential(
        nn.MaxPool2d(2),
        nn.Conv2d(4, 4, 3, padding=1, padding_mode="reflect"),
        nn.GroupNorm(2, 4),
        nn.AvgPool2d(2),
        nn.Upsample(scale_factor=2, mode="bilinear", align_corners=True),
        nn.ConvTranspose2d(4, 4, 2, stride=2),
    )
    skip = Wired(lambda inner, x: torch.cat([x, inner(x)], 1), inner)
    return nn.Sequential(
        convolution(3, 4, 3, nn.LeakyReLU), skip, nn.Conv2d(8, 4, 1), nn.PixelShuffle(2)
    )


def encoder():
    layer = nn.TransformerEncoderLayer(8, 2, 16, activation="gelu", batch_first=True)
    stack = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
    return Wired(
        lambda table, stack, ids, mask: stack(table(ids), src_key_padding_mask=mask == 0),
        nn.Embedding(20, 8),
        stack,
    )


def hugging_face(name, **config):
    def make():
        import transformers

        kind = getattr(transformers, name)
        sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 4}
        usual = {"vocab_size": 20, "intermediate_size": 24, "initializer_range": 0.3}
        model = kind(kind.config_class(use_cache=False, **sizes, **usual, **config))
        if "image_size" in config:
            return Wired(lambda model, x: model(x)[0], model)
        return Wired(lambda model, ids, mask: model(ids, attention_mask=mask)[0], model)

    return make


def pictures():
    return [torch.randn(ROWS, 3, 12, 12)]


def sentences():
    mask = torch.arange(LENGTH) < torch.tensor([[6], [3], [5], [1]])
    return [torch.randint(2, 20, (ROWS, LENGTH)), mask.long()]


MODELS = {
    "resnet": (resnet, pictures),
    "mobilenet": (mobilenet, pictures),
    "unet": (unet, pictures),
    "encoder": (encoder, sentences),
    "bert": (hugging_face("BertModel"), sentences),
    "roberta": (hugging_face("RobertaModel"), sentences),
    "gpt2": (hugging_face("GPT2LMHeadModel"), sentences),
    "llama": (hugging_face("LlamaForCausalLM", num_key_value_heads=2), sentences),
    "t5": (hugging_face("T5EncoderModel", d_kv=4, d_ff=24), sentences),
    "vit": (hugging_face("ViTModel", image_size=12, patch_size=4), pictures),
}
QUICK = [("resnet", 9), ("mobilenet", 14), ("unet", 11), ("encoder", 14)]
SLOW = [(name, opset) for name in MODELS for opset in (17, 18, 23)]
SLOW = [case for case in SLOW if case[0] != "t5" or case[1] == 17]  # torch.export fails on T5.
SLOW.remove(("encoder", 23))  # ONNX Runtime refuses the Attention node that PyTorch writes for it.


@pytest.mark.parametrize(
    ("name", "opset"), [*QUICK, *(pytest.param(*case, marks=pytest.mark.slow) for case in SLOW)]
)
def test_export(wafersim, name, opset):
    """The TorchScript exporter writes the opsets up to 17, and torch.export the later ones."""
    torch.manual_seed(0)
    model, inputs = (make() for make in MODELS[name])
    with torch.no_grad():
        for weight in model.parameters():
            weight += torch.randn_like(weight) / 10
    names = [f"input_{i}" for i in range(len(inputs))]
    if opset < 18:
        options = {"dynamo": False, "dynamic_axes": {each: {0: "batch"} for each in names}}
    else:
        pytest.importorskip("onnxscript")
        shapes = torch.export.ShapesCollection()
        for x in inputs:
            shapes[x] = {0: torch.export.Dim.DYNAMIC}
        options = {"dynamic_shapes": shapes.dynamic_shapes(model, tuple(inputs))}
    file = wafersim.folder / "model.onnx"
    torch.onnx.export(
        model.eval(), tuple(inputs), file, input_names=names, opset_version=opset, **options
    )
    rows = [x.numpy() for x in inputs]
    assert "batch of one" not in str(check(wafersim, file, rows))
    check_converted(wafersim, file, rows)


@pytest.mark.slow
def test_minilm(wafersim):
    hub = pytest.importorskip("huggingface_hub")
    try:
        file = hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    except OSError as error:
        pytest.skip(f"no model hub: {error}")
    ids = np.random.default_rng(0).integers(0, 30522, (3, 16))
    mask = (np.arange(16) < np.array([[16], [9], [4]])).astype("i8")
    rows, length = [ids, mask, ids % 2], {"data.sequence_length": 16}
    check(wafersim, file, rows, **length)
    check_converted(wafersim, file, rows, **length)
