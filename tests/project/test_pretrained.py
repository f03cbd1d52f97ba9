"""The pretrained examples: on small random checkpoints, and on the real ones if the hub answers."""

import importlib
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from support import QUICK_CC, ROOT

import ambi
from ambi import static

sys.path.append(str(ROOT / "examples/pretrained"))
gpt2, hub, minilm, resnet = map(importlib.import_module, ("gpt2", "hub", "minilm", "resnet"))

pytestmark = pytest.mark.slow

WORDS = ["?", *"abcdefghijklmnopqrs"]
GPT2 = {"n_embd": 16, "n_head": 2, "n_layer": 2, "n_positions": 24, "layer_norm_epsilon": 1e-5}
GPT2 |= {"vocab_size": len(WORDS), "eos_token_id": -1}
BERT = {"hidden_size": 16, "intermediate_size": 24, "num_attention_heads": 2}
BERT |= {"num_hidden_layers": 1, "max_position_embeddings": 8, "layer_norm_eps": 1e-12}
BERT |= {"vocab_size": len(WORDS), "type_vocab_size": 2}
PICTURES = {"input_size": [3, 32, 32], "crop_pct": 0.9, "mean": [0.5] * 3, "std": [0.25] * 3}
RESNET = {"num_features": 32, "num_classes": 5, "pretrained_cfg": PICTURES}


@pytest.fixture(autouse=True)
def quick_compiler(monkeypatch):
    monkeypatch.setenv("AMBI_CC", QUICK_CC)


def random_weights(model):
    return {name: ambi.random.normal(size=w.shape) for name, w in model.state_dict().items()}


def write_checkpoint(folder, config, weights):
    ambi.save(folder / "model.safetensors", weights)
    vocabulary = {word: index for index, word in enumerate(WORDS)}
    words = {"type": "WordLevel", "vocab": vocabulary, "unk_token": "?"}
    tokenizer = {"version": "1.0", "model": words, "pre_tokenizer": {"type": "Whitespace"}}
    files = {"config": config, "tokenizer": tokenizer}
    for name, content in (files | {"sentence_bert_config": {"max_seq_length": 6}}).items():
        (folder / f"{name}.json").write_text(json.dumps(content))


def run_command(command, folder, *inputs):
    subprocess.run(
        [command, "run", "m.ambi", *inputs, "--output", "out.npz"], cwd=folder, check=True
    )
    (result,) = ambi.load(folder / "out.npz").values()
    return result


# Small checkpoints


def without_a_cache(model, tokens, count):
    for _ in range(count):
        scores = model(ambi.asarray(tokens), model.new_caches(len(tokens)))
        tokens = [*tokens, scores[-1].argmax().item()]
    return tokens


def test_generation_is_one_program_that_stops_where_it_should(tmp_path, command, capsys):
    weights = {f"transformer.{name}": w for name, w in random_weights(gpt2.GPT2(GPT2)).items()}
    weights["transformer.h.0.attn.bias"] = ambi.ones((1, 1, 24, 24))
    write_checkpoint(tmp_path, GPT2, weights)
    text = without_a_cache(gpt2.load(tmp_path), [1, 2, 3], 21)
    stop = max(set(text[3:]), key=text[3:].index)
    end = text.index(stop, 3) + 1
    assert 6 < end < 24

    write_checkpoint(tmp_path, GPT2 | {"eos_token_id": stop}, weights)
    gpt2.main(["a b c", "--model", str(tmp_path), "--save", str(tmp_path / "m.ambi")])
    assert capsys.readouterr().out.splitlines()[0].split() == [WORDS[i] for i in text[:end]]
    np.save(tmp_path / "prompt.npy", text[:3])
    assert run_command(command, tmp_path, "prompt=prompt.npy", "limit=99").tolist() == text[:end]

    program = static.load(tmp_path / "m.ambi")
    nearly_full = [1] * 23
    cases = [(text[:3], 0, text[:3]), (text[:4], 2, text[:6]), (text[:3], 2**63 - 1, text[:end])]
    cases += [(nearly_full, 5, without_a_cache(gpt2.load(tmp_path), nearly_full, 1))]
    for generate, error in (program, RuntimeError), (gpt2.load(tmp_path).generate, AssertionError):
        for prompt, limit, expected in cases:
            assert generate(ambi.asarray(prompt), ambi.asarray(limit)).tolist() == expected
        with pytest.raises(error, match="a prompt has 1 to 24 tokens"):
            generate(ambi.ones(25, dtype="int64"), ambi.asarray(1))


def test_a_turn_of_generation_copies_no_cache_and_scores_one_position():
    program = ambi.to_static(gpt2.GPT2(GPT2).requires_grad_(False).generate).program(*gpt2.INPUTS)
    assert f"[1, {len(WORDS)}] = matmul(" in program._compiled_text()
    copies = [row for row in program.profile([1, 2, 3], 10) if row.name == "copy" and row.runs > 9]
    lines = Path(gpt2.__file__).read_text().splitlines()
    # One copy for each layer puts the new keys and values in their place.
    assert sum("cache" in lines[row.line - 1] for row in copies) == GPT2["n_layer"]


def test_a_model_of_another_kind_is_refused(tmp_path):
    write_checkpoint(tmp_path, GPT2 | {"activation_function": "relu"}, {})
    with pytest.raises(ValueError, match="activation_function = 'gelu_new', not 'relu'"):
        gpt2.load(tmp_path)


def test_an_embedding_depends_on_neither_the_batch_nor_the_padding(tmp_path, capsys):
    write_checkpoint(tmp_path, BERT, random_weights(minilm.MiniLM(BERT)))
    sentences = ["a b c d e f g h i j", "k", "b a", "a b c d e f"]
    minilm.main([*sentences, "--model", str(tmp_path), "--save", str(tmp_path / "m.ambi")])
    cosines = capsys.readouterr().out.split()[:4]
    assert cosines[0] == cosines[3] == "1.00" != cosines[1]

    model, tokenize = minilm.load(tmp_path), minilm.load_tokenizer(tmp_path)
    alone = np.concatenate([model(*tokenize([sentence])).numpy() for sentence in sentences])
    program = static.load(tmp_path / "m.ambi")
    for rows in slice(4), slice(1, 2), slice(1, 3):
        assert_allclose(program(*tokenize(sentences[rows])).numpy(), alone[rows], atol=1e-5)


def test_a_new_head_learns_a_folder_of_pictures(tmp_path, capsys):
    model = resnet.ResNet18(RESNET)
    with ambi.no_grad():
        for _ in range(20):  # Batch norm needs statistics.
            model(ambi.random.normal(size=(4, 3, 32, 32)))
    write_checkpoint(tmp_path, RESNET, model.state_dict())
    rng, folder = np.random.default_rng(0), tmp_path / "pictures"
    for name, level in ("dark", 0), ("light", 200):
        (folder / name).mkdir(parents=True)
        for number, shape in enumerate([(40, 50, 3), (60, 30, 3), (20, 20), (33, 33, 4)]):
            pixels = rng.integers(level, level + 50, shape, np.uint8)
            Image.fromarray(pixels).save(folder / name / f"{number}.png")
    unseen = tmp_path / "unseen.jpg"
    Image.new("RGB", (64, 48), (225, 225, 225)).save(unseen)

    options = ["--model", tmp_path, "--fine-tune", folder, "--save", tmp_path / "m.ambi"]
    resnet.main([str(word) for word in (unseen, *options)])
    printed = capsys.readouterr().out
    assert "right on 8 of the 8" in printed and "unseen.jpg: light" in printed
    paths = folder / "dark/0.png", unseen
    images = ambi.stack([resnet.read_picture(path, PICTURES) for path in paths])
    assert static.load(tmp_path / "m.ambi")(images).argmax(axis=1).tolist() == [0, 1]


# The real checkpoints. What is expected is what transformers 5.27 gives on PyTorch 2.10.


def fetched(example, *names):
    for name in "config.json", "model.safetensors", *names:
        try:
            hub.find(example.NAME, name)
        except Exception as error:  # The client's errors depend on its version and its transport.
            pytest.skip(f"{example.NAME} cannot be fetched: {error}")
    return example.load()


def assert_near(values, expected):
    assert_allclose(values.numpy(), expected, rtol=0, atol=1e-4 * np.abs(expected).max())


def test_resnet18():
    images = np.sin(np.arange(3 * 64 * 64) / 7).astype("float32").reshape(1, 3, 64, 64)
    assert_near(
        fetched(resnet)(images)[0, ::200], [-6.169609, -4.608228, -5.350133, -5.092177, -6.721631]
    )


def test_minilm():
    model = fetched(minilm, "tokenizer.json", "sentence_bert_config.json")
    vectors = model(*minilm.load_tokenizer()(["Café tables, outdoors!", "Hi"]))
    expected = [[0.07001258, -0.007078524, 0.04439069], [-0.09047625, 0.07137414, 0.01140268]]
    assert_near(vectors[:, ::128], expected)


def test_distilgpt2():
    model, tokenizer = fetched(gpt2, "tokenizer.json"), hub.tokenizer(gpt2.NAME)
    prompt = ambi.asarray(tokenizer.encode("Follow me on Twitter for more").ids)
    scores = model(prompt, model.new_caches(len(prompt)))
    assert_near(scores[-1, ::12000], [-63.02979, -73.94689, -69.45799, -75.15081, -75.88608])
    for generate in model.generate, ambi.to_static(model.generate, input_spec=gpt2.INPUTS):
        tokens = generate(prompt, ambi.asarray(24)).tolist()
        assert tokens == [7155, 502, 319, 3009, 329, 517, 319, 428, 7243, 13, 50256]
