"""A folder that `transformers` saved gives the predictions that `transformers` does."""

import json
import struct

import h5py
import numpy as np
import pytest
import torch
import transformers
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from test_against_pytorch import write_hdf5
from test_transformers_against_pytorch import numbered

BATCH, TOKENS, VOCAB = 3, 12, 37
TOLERANCE = 1e-4
FLOAT32 = {"precision.policy": "float32", "run.on_rule_error": "continue", "run.fidelity": "stream"}

SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 4, "vocab_size": VOCAB}
ENCODER = {**SIZES, "intermediate_size": 24}
VIT = {**ENCODER, "image_size": [8, 12], "patch_size": 4, "num_channels": 2}
GPT = {**SIZES, "bos_token_id": 1, "eos_token_id": 1}
LLAMA = {**ENCODER, "num_key_value_heads": 2}
T5 = {**SIZES, "d_kv": 6, "d_ff": 24, "num_decoder_layers": 3, "relative_attention_num_buckets": 8}
FLAN = {**T5, "feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
SLOW_ROPE = {"rope_theta": 100.0, "factor": 4.0, "original_max_position_embeddings": 64}
LLAMA3 = {"rope_type": "llama3", "low_freq_factor": 1.5, "high_freq_factor": 6.0, **SLOW_ROPE}
YARN = {"rope_type": "yarn", "beta_fast": 4.0, **SLOW_ROPE}
LINEAR = {"rope_type": "linear", "rope_theta": 50.0, "factor": 3.0}
WINDOW = {"use_sliding_window": True, "sliding_window": 4, "max_window_layers": 1}

MODELS = [
    ("BertModel", {**ENCODER, "type_vocab_size": 3}),
    ("BertForMaskedLM", {**ENCODER, "hidden_act": "gelu_new"}),
    ("BertForSequenceClassification", {**ENCODER, "num_labels": 1}),
    ("BertForTokenClassification", {**ENCODER, "num_labels": 5}),
    ("BertForQuestionAnswering", ENCODER),
    ("GPT2LMHeadModel", {**GPT, "scale_attn_by_inverse_layer_idx": True}),
    ("GPT2Model", {**GPT, "scale_attn_weights": False, "n_inner": 20}),
    ("GPTJForCausalLM", {**GPT, "rotary_dim": 2}),
    ("T5ForConditionalGeneration", T5),
    ("T5ForConditionalGeneration", FLAN),
    ("T5EncoderModel", FLAN),
    ("MT5ForConditionalGeneration", T5),
    ("ViTModel", {**VIT, "qkv_bias": False}),
    ("ViTForImageClassification", {**VIT, "num_labels": 5}),
    ("LlamaForCausalLM", {**LLAMA, "head_dim": 8, "rope_parameters": LLAMA3}),
    ("LlamaModel", {**LLAMA, "attention_bias": True, "mlp_bias": True, "rope_parameters": LINEAR}),
    ("MistralForCausalLM", {**LLAMA, "sliding_window": 5, "tie_word_embeddings": True}),
    ("MixtralForCausalLM", {**LLAMA, "num_local_experts": 4}),
    ("Qwen2ForCausalLM", {**LLAMA, **WINDOW}),
    ("Qwen3ForCausalLM", {**LLAMA, "head_dim": 16, "rope_parameters": YARN}),
    (
        "Qwen2MoeForCausalLM",
        {
            **LLAMA,
            "num_experts": 6,
            "moe_intermediate_size": 8,
            "shared_expert_intermediate_size": 12,
        },
    ),
    (
        "Qwen3MoeForCausalLM",
        {**LLAMA, "num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 8},
    ),
]


def random_model(architecture, keys):
    """Biases and the scales of normalizations are random too, so that a mix-up shows."""
    torch.manual_seed(0)
    kind = getattr(transformers, architecture)
    model = kind(kind.config_class(**keys)).eval()
    with torch.no_grad():
        for weight in model.parameters():
            weight.normal_(0.5 if weight.ndim == 1 else 0, 0.3)
    return model


def random_inputs(config):
    """In the order of wafersim's datasets."""
    if config.model_type == "vit":
        return {"pixel_values": torch.randn(BATCH, config.num_channels, *config.image_size)}
    inputs = {"input_ids": torch.randint(config.vocab_size, (BATCH, TOKENS))}
    if config.is_encoder_decoder and "Encoder" not in config.architectures[0]:
        inputs["decoder_input_ids"] = torch.randint(config.vocab_size, (BATCH, TOKENS - 3))
    if config.model_type == "bert":
        inputs["token_type_ids"] = torch.randint(config.type_vocab_size, (BATCH, TOKENS))
    inputs["attention_mask"] = (torch.arange(TOKENS) < TOKENS - torch.arange(BATCH)[:, None]).long()
    return inputs


def expected_outputs(model, inputs):
    with torch.no_grad():
        outputs = model(**inputs)
    if "start_logits" in outputs:
        return [torch.stack([outputs.start_logits, outputs.end_logits], dim=1)]
    names = ["logits"] if "logits" in outputs else ["last_hidden_state", "pooler_output"]
    return [outputs[name] for name in names if name in outputs]


def settings_for(wafersim, inputs):
    """Writes the inputs, and gives the keys that make a model read them."""
    tensors = [x.permute(0, 2, 3, 1) if x.ndim == 4 else x for x in inputs.values()]
    write_hdf5(wafersim.folder / "data.h5", numbered("input", tensors))
    settings = {"data.hdf5": "data.h5", "data.batch_size": len(tensors[0])}
    if "input_ids" in inputs:
        settings["data.sequence_length"] = inputs["input_ids"].shape[1]
    if "decoder_input_ids" in inputs:
        settings["model.transformer.target_length"] = inputs["decoder_input_ids"].shape[1]
    for given, key in [("token_type_ids", "segment_ids"), ("attention_mask", "attention_mask")]:
        if given in inputs:
            settings[f"model.transformer.{key}"] = True
    return settings


def assert_predicts_alike(wafersim, folder, model, grid=(4, 4)):
    inputs = random_inputs(model.config)
    settings = FLOAT32 | settings_for(wafersim, inputs) | {"run.grid": grid}
    result = wafersim.result("run", folder, "--out", "out", settings=settings)
    assert result["model"]["parameters"] == model.num_parameters()
    with h5py.File(wafersim.folder / "out" / "results.h5") as results:
        for name, expected in numbered("predictions", expected_outputs(model, inputs)).items():
            error = np.abs(results[name][:] - expected.numpy()).max() / expected.abs().max().item()
            print(f"{type(model).__name__} {name}: {error:.1e} of the largest output")
            assert error < TOLERANCE


def saved(wafersim, architecture="GPT2LMHeadModel", keys=GPT, **options):
    model = random_model(architecture, keys)
    model.save_pretrained(wafersim.folder / "model", **options)
    return wafersim.folder / "model", model


def change_config(folder, remove=(), **changes):
    config = json.loads((folder / "config.json").read_text()) | changes
    kept = {key: value for key, value in config.items() if key not in remove}
    (folder / "config.json").write_text(json.dumps(kept))


def change_tensors(folder, change):
    save_file(change(load_file(folder / "model.safetensors")), folder / "model.safetensors")


@pytest.mark.parametrize(("architecture", "keys"), MODELS, ids=[name for name, _ in MODELS])
def test_predictions_are_those_of_transformers(wafersim, architecture, keys):
    assert_predicts_alike(wafersim, *saved(wafersim, architecture, keys))


@pytest.mark.parametrize("name", sorted({name for name, _ in MODELS}))
def test_a_config_that_is_silent_has_the_defaults_of_its_class(wafersim, name):
    kind = getattr(transformers, name)
    with torch.device("meta"):
        model = kind(kind.config_class())
    config = {"model_type": kind.config_class.model_type, "architectures": [name]}
    result = wafersim.result("check", wafersim.write("config.json", config))
    assert result["model"]["parameters"] == model.num_parameters()


def test_null_is_not_the_default_of_the_class(wafersim):
    with torch.device("meta"):
        model = transformers.MistralForCausalLM(transformers.MistralConfig(num_key_value_heads=32))
    config = {"model_type": "mistral", "architectures": ["MistralForCausalLM"]}
    file = wafersim.write(
        "config.json", config | {"num_key_value_heads": None, "sliding_window": None}
    )
    assert wafersim("convert", file, "-o", "w.yaml").returncode == 0
    assert "sliding_window" not in (wafersim.folder / "w.yaml").read_text()
    assert wafersim.result("check", "w.yaml")["model"]["parameters"] == model.num_parameters()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_shards_of_16_bit_weights(wafersim, dtype):
    model = random_model("LlamaForCausalLM", LLAMA).to(dtype)
    model.save_pretrained(wafersim.folder / "model", max_shard_size="4KB")
    assert len(list((wafersim.folder / "model").glob("*.safetensors"))) > 2
    model = type(model).from_pretrained(wafersim.folder / "model", dtype=torch.float32)
    assert_predicts_alike(wafersim, "model", model)


def test_a_converted_model_predicts_alike(wafersim):
    folder, model = saved(wafersim, "T5ForConditionalGeneration", FLAN)
    assert wafersim("convert", folder, "-o", "ours.yaml").returncode == 0
    assert_predicts_alike(wafersim, "ours.yaml", model)


def test_old_names_of_weights(wafersim):
    def old(name):
        name = name.removeprefix("bert.").replace("LayerNorm.weight", "LayerNorm.gamma")
        return name.replace("LayerNorm.bias", "LayerNorm.beta")

    folder, model = saved(wafersim, "BertForMaskedLM", ENCODER)
    change_tensors(folder, lambda tensors: {old(name): x for name, x in tensors.items()})
    assert_predicts_alike(wafersim, folder, model)


def test_old_names_of_rotary_keys(wafersim):
    folder, model = saved(wafersim, "LlamaForCausalLM", {**LLAMA, "rope_parameters": LINEAR})
    scaling = {"type": "linear", "factor": LINEAR["factor"]}
    change_config(folder, ["rope_parameters"], rope_theta=50, rope_scaling=scaling)
    assert_predicts_alike(wafersim, folder, model)


def test_all_that_cannot_be_translated_is_named_at_once(wafersim):
    config = {
        "model_type": "llama",
        "architectures": ["LlamaForMagic"],
        "hidden_act": "xielu",
        "rope_scaling": {"rope_type": "longrope"},
    }
    message = wafersim.refusal("run", wafersim.write("config.json", config))
    assert all(word in message for word in ["LlamaForMagic", "xielu", "longrope"])
    assert "mamba" in wafersim.refusal(
        "run", wafersim.write("config.json", {"model_type": "mamba"})
    )


def test_what_is_passed_over_is_stated(wafersim):
    folder, _ = saved(wafersim)
    change_config(folder, n_layer=1, vendor_switch="\N{ELECTRIC PLUG}")
    summary = wafersim("check", folder).stdout
    assert "vendor_switch" in summary
    assert "transformer.h.1.ln_1.bias" in summary


def test_a_pickle_is_not_opened(wafersim):
    folder, _ = saved(wafersim)
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    done = wafersim("run", folder, "--batch", 2, settings={"data.sequence_length": 4})
    assert done.returncode == 0
    assert "pytorch_model.bin" in done.stdout
    assert "timing only" in done.stdout


def test_weights_that_do_not_fit_the_config_are_named_at_once(wafersim):
    folder, _ = saved(wafersim)
    change_config(folder, n_layer=3, vocab_size=VOCAB + 1)
    change_tensors(folder, lambda x: x | {"transformer.ln_f.bias": torch.zeros(16).char()})
    message = wafersim.refusal("run", folder)
    assert all(word in message for word in ["block2_attention", "wte.weight", "I8"])


def with_header(text):
    return struct.pack("<Q", len(text)) + text.encode()


ONE_FLOAT = {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}


def one_tensor(**entry):
    return with_header(json.dumps({"wte.weight": ONE_FLOAT | entry})) + bytes(4)


DAMAGE = {
    "cut off": lambda whole: whole[:-1],
    "is cut off": lambda whole: whole[:100],
    "no safetensors": lambda _: b"version https://git-lfs.github.com/spec/v1\n",
    "nested too deeply": lambda _: with_header('{"a":' + "[" * 10**6),
    "leave bytes unused": lambda whole: whole[:-100] + whole[-200:],
    "overlap": lambda _: with_header(json.dumps({"a": ONE_FLOAT, "b": ONE_FLOAT})) + bytes(4),
    "does not fit": lambda _: one_tensor(shape=[2**40, 2**40]),
    "lacks a sound": lambda _: one_tensor(data_offsets=[-4, 0]),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_damaged_weights_are_refused_cheaply(wafersim, cause):
    folder, _ = saved(wafersim)
    file = folder / "model.safetensors"
    file.write_bytes(DAMAGE[cause](file.read_bytes()))
    assert cause in wafersim.cheap_refusal("run", folder)
    with pytest.raises(SafetensorError):
        load_file(file)


@pytest.mark.parametrize(
    "text",
    [
        '{"model_type": "gpt2", "n_la',
        '{"model_type": "gpt2", "a": ' + "[" * 10**6,
        '{"model_type": "gpt2", "n_embd": 1e30}',
        '{"model_type": "gpt2", "n_layer": 99999}',
        '{"model_type": "llama", "hidden_size": 16777216, "vocab_size": 16777216}',
    ],
    ids=["cut off", "deep", "wide", "long", "large"],
)
def test_absurd_configs_are_refused_cheaply(wafersim, text):
    assert "config.json" in wafersim.cheap_refusal("run", wafersim.write("config.json", text))


def test_an_index_cannot_lead_out_of_the_folder(wafersim):
    folder, _ = saved(wafersim)
    (folder / "model.safetensors").rename(wafersim.folder / "outside.safetensors")
    index = {"weight_map": {"wte.weight": "../outside.safetensors"}}
    wafersim.write("model/model.safetensors.index.json", index)
    assert "outside this file's folder" in wafersim.refusal("run", folder)


def downloaded(name):
    import huggingface_hub

    try:
        files = ["config.json", "model.safetensors", "tokenizer*.json"]
        return huggingface_hub.snapshot_download(name, allow_patterns=files)
    except OSError as error:
        pytest.skip(f"no hub has {name}: {error}")


@pytest.mark.slow
def test_distilgpt2(wafersim):
    folder = downloaded("distilbert/distilgpt2")
    torch.manual_seed(0)
    model = transformers.GPT2LMHeadModel.from_pretrained(folder).eval()
    assert_predicts_alike(wafersim, folder, model, grid=None)


def t5_modules(model):
    """The module whose output is that of each of wafersim's layers."""
    modules = {"lm_head": model.lm_head}
    for prefix, stack in [("", model.encoder), ("decoder_", model.decoder)]:
        modules[f"{prefix}embedding"] = stack.embed_tokens
        modules[f"{prefix}final_norm"] = stack.final_layer_norm
        parts = ["attention", "cross_attention", "ffn"] if prefix else ["attention", "ffn"]
        for number, block in enumerate(stack.block):
            for part, layer in zip(parts, block.layer, strict=True):
                name = f"{prefix}block{number}_{part}"
                branch = next(layer.children())
                modules |= {name: branch, f"{name}_norm": layer.layer_norm, f"{name}_add": layer}
    return modules


def largest_activations(model, inputs):
    largest = {}

    def hook_for(name):
        def hook(_module, _inputs, output):
            largest[name] = (output[0] if isinstance(output, tuple) else output).abs().max().item()

        return hook

    for name, module in t5_modules(model).items():
        module.register_forward_hook(hook_for(name))
    expected_outputs(model, inputs)
    return largest


@pytest.mark.slow
def test_the_headroom_of_flan_t5_in_float16(wafersim):
    folder = downloaded("google/flan-t5-small")
    tokenize = transformers.AutoTokenizer.from_pretrained(folder)
    question = tokenize("translate English to German: How old are you?", return_tensors="pt")
    answer = tokenize("<pad> Wie alt sind Sie?", return_tensors="pt")
    inputs = {"input_ids": question.input_ids, "decoder_input_ids": answer.input_ids}
    model = transformers.T5ForConditionalGeneration.from_pretrained(folder).eval()
    expected = largest_activations(model, inputs)

    settings = settings_for(wafersim, inputs) | {"precision.policy": "mixed_float16"}
    result = wafersim.result("diagnose", folder, settings=settings)
    found = {layer["name"]: layer.get("activations") for layer in result["layers"]}
    limit = np.finfo(np.float16).max.item()
    in_order = [name for name in found if name in expected]
    assert len(in_order) == len(expected)
    first = next(name for name in in_order if expected[name] > limit)
    for name in in_order:
        assert found[name]["shadow_largest"] == pytest.approx(expected[name], rel=1e-4), name
    for name in in_order[: in_order.index(first)]:
        assert found[name]["largest"] == pytest.approx(expected[name], rel=0.01), name
    assert ("overflow", first) in [(x["rule"], x.get("layer")) for x in result["findings"]]
    for name in (first, max(expected, key=expected.get)):
        room = np.log2(limit / expected[name])
        assert found[name]["headroom_bits"] == pytest.approx(room, abs=0.01)
