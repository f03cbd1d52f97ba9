"""Finds a model's files, in a folder or on the Hugging Face hub."""

import json
from pathlib import Path

import ambi


def find(source, name):
    """The path of a file. Unless `source` is a folder, it is fetched once and then cached."""
    if Path(source).is_dir():
        return Path(source, name)
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(str(source), name))


def config(source, name="config.json"):
    return json.loads(find(source, name).read_text())


def require(config, **settings):
    """Refuses a model that differs from the code in a way that its weights would not show."""
    for name, value in settings.items():
        if config.get(name, value) != value:
            raise ValueError(f"this example needs {name} = {value!r}, not {config[name]!r}")


def weights(source):
    return ambi.load(find(source, "model.safetensors"))


def tokenizer(source):
    from tokenizers import Tokenizer

    return Tokenizer.from_file(find(source, "tokenizer.json")).compile()
