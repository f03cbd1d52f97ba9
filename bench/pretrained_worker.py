"""Runs one row on one engine for pretrained.py, and answers as worker.py does."""

import functools
import importlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import worker

ROOT = Path(__file__).parent.parent
# The example and the checkpoint. `scores` is one pass over 128 tokens.
ROWS = {
    "resnet18": ("resnet", "timm/resnet18.a1_in1k"),
    "minilm": ("minilm", "sentence-transformers/all-MiniLM-L6-v2"),
    "scores": ("gpt2", "distilbert/distilgpt2"),
    "generate": ("gpt2", "distilbert/distilgpt2"),
}
PROMPT = [464, 1266, 835, 284, 2193, 257, 649, 3303, 318]  # The best way to learn a new language is
# From timm's names to those of transformers' ResNet, which needs no torchvision.
RESNET_NAMES = {
    r"^conv1": "resnet.embedder.embedder.convolution",
    r"^bn1": "resnet.embedder.embedder.normalization",
    r"^layer(\d)": lambda found: f"resnet.encoder.stages.{int(found[1]) - 1}.layers",
    r"conv(\d)": lambda found: f"layer.{int(found[1]) - 1}.convolution",
    r"bn(\d)": lambda found: f"layer.{int(found[1]) - 1}.normalization",
    r"downsample\.0": "shortcut.convolution",
    r"downsample\.1": "shortcut.normalization",
    r"^fc": "classifier.1",
}


def inputs_of(row, limit):
    rng = np.random.default_rng(0)
    if row == "resnet18":
        return {"images": rng.standard_normal((1, 3, 224, 224), np.float32)}
    if row == "minilm":
        mask = np.arange(64) < np.arange(8, 65, 8)[:, None]
        return {"tokens": rng.integers(1000, 30000, mask.shape) * mask, "mask": mask.astype(int)}
    if row == "scores":
        return {"tokens": rng.integers(0, 50000, 128)}
    return {"prompt": np.array(PROMPT), "limit": np.array(limit)}


# Ambi


def as_command(program, inputs, threads, folder):
    command = shutil.which("ambi", path=ROOT / "build/bin") or "ambi"
    program.save(folder / "model.ambi")
    words = [command, "run", "model.ambi", "--threads", str(threads), "-o", "out.npz"]
    for name, array in inputs.items():
        np.save(folder / f"{name}.npy", array)
        words.append(f"{name}={name}.npy")

    def call():
        subprocess.run(words, cwd=folder, check=True)
        with np.load(folder / "out.npz") as results:
            return next(iter(results.values()))

    return call


def prepare_ambi(row, inputs, threads, compiled, folder):
    import ambi

    if compiled == "command" and row != "generate":
        return None, None
    sys.path.append(str(ROOT / "examples/pretrained"))
    example = importlib.import_module(ROWS[row][0])
    ambi.set_num_threads(threads)
    model = function = example.load(ROWS[row][1])
    specs = None if row in ("resnet18", "scores") else example.INPUTS
    if row == "generate":
        function = model.generate
    elif row == "scores":

        def function(tokens):
            return model(tokens, model.new_caches(len(tokens)))

    if compiled:
        function = ambi.to_static(function, input_spec=specs)
    if compiled == "command":
        return as_command(function.program(*specs), inputs, threads, folder), ambi.__version__
    return functools.partial(function, *map(ambi.array, inputs.values())), ambi.__version__


# PyTorch


def torch_resnet(name):
    import torch
    import transformers
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    config = transformers.ResNetConfig(
        layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512], num_labels=1000
    )
    weights = {}
    for key, weight in load_file(hf_hub_download(name, "model.safetensors")).items():
        for pattern, replacement in RESNET_NAMES.items():
            key = re.sub(pattern, replacement, key)
        weights[key] = weight
    model = transformers.ResNetForImageClassification(config)
    model.load_state_dict(weights)
    model.eval().to(memory_format=torch.channels_last)
    return lambda images: model(images.to(memory_format=torch.channels_last)).logits


def torch_minilm(name):
    import torch.nn.functional as F
    import transformers

    model = transformers.AutoModel.from_pretrained(name, add_pooling_layer=False)

    def embed(tokens, mask):
        states = model(input_ids=tokens, attention_mask=mask).last_hidden_state
        return F.normalize((states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True))

    return embed


def torch_gpt2(name):
    import transformers

    model = transformers.AutoModelForCausalLM.from_pretrained(name)
    greedy = {"do_sample": False, "use_cache": True, "pad_token_id": model.config.eos_token_id}

    def run(tokens, limit=None):
        if limit is None:
            return model(tokens[None]).logits[0]
        mask = tokens.new_ones(1, len(tokens))
        settings = greedy | {"attention_mask": mask, "max_new_tokens": int(limit)}
        return model.generate(tokens[None], **settings)[0]

    return run


def prepare_torch(row, inputs, threads, compiled, folder):
    import torch

    torch.set_num_threads(threads)
    example, name = ROWS[row]
    function = {"resnet": torch_resnet, "minilm": torch_minilm, "gpt2": torch_gpt2}[example](name)
    function = torch.inference_mode()(function)
    return functools.partial(function, *map(torch.tensor, inputs.values())), torch.__version__


def start(library, compiled, row, threads, steps, results_path):
    prepare = prepare_ambi if library == "ambi" else prepare_torch
    try:
        inputs, folder = inputs_of(row, steps), Path(results_path).parent
        call, version = prepare(row, inputs, threads, compiled, folder)
    except ModuleNotFoundError as error:
        if library == "ambi":
            raise
        return None, {"absent": f"no {error.name}"}
    if call is None:
        return None, {"absent": "-"}
    return call, {"version": version, **worker.first_calls(call, 1, results_path)}


if __name__ == "__main__":
    worker.main(start)
