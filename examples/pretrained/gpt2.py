"""Continues a text with GPT-2, always by the likeliest token.

The whole of `generate` is one program: the prompt, the loop, its key-value cache and its `break`.
With --save it goes into one file, which `ambi run` runs with no Python.
"""

import argparse
import time

import hub

import ambi
import ambi.nn.functional as F
from ambi import nn

NAME = "distilbert/distilgpt2"
INPUTS = [ambi.TensorSpec(("length",), "int64"), ambi.TensorSpec((), "int64")]


class Dense(nn.Module):
    """GPT-2's checkpoints hold the transpose of `nn.Linear`'s weight."""

    def __init__(self, inputs, outputs):
        super().__init__()
        self.weight = nn.Parameter(ambi.undetermined((inputs, outputs)))
        self.bias = nn.Parameter(ambi.undetermined(outputs))

    def forward(self, x):
        return x @ self.weight + self.bias


class Attention(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.c_attn, self.c_proj = Dense(width, 3 * width), Dense(width, width)

    def forward(self, x, cache, start):
        """`x` is [time, width], and `cache` is [keys and values, heads, positions, head width]."""
        end, heads = start + len(x), cache.shape[1]
        projected = self.c_attn(x).reshape(len(x), 3, heads, -1).transpose(1, 2, 0, 3)
        cache[:, :, start:end] = projected[1:]
        keys, values = cache[:, :, :end]
        seen = ambi.arange(end) <= ambi.arange(start, end)[:, None]
        mixed = F.scaled_dot_product_attention(projected[0], keys, values, seen)
        return self.c_proj(mixed.swapaxes(0, 1).reshape(x.shape))


class Block(nn.Module):
    def __init__(self, width, epsilon):
        super().__init__()
        self.ln_1, self.attn = nn.LayerNorm(width, epsilon), Attention(width)
        self.ln_2 = nn.LayerNorm(width, epsilon)
        up, down = Dense(width, 4 * width), Dense(4 * width, width)
        self.mlp = nn.Sequential({"c_fc": up, "gelu": nn.GELU("tanh"), "c_proj": down})

    def forward(self, x, cache, start):
        x = x + self.attn(self.ln_1(x), cache, start)
        return x + self.mlp(self.ln_2(x))


class GPT2(nn.Module):
    def __init__(self, config):
        super().__init__()
        width, epsilon = config["n_embd"], config["layer_norm_epsilon"]
        self.heads, self.head_width = config["n_head"], width // config["n_head"]
        self.context, self.end_of_text = config["n_positions"], config["eos_token_id"]
        self.wte = nn.Embedding(config["vocab_size"], width)
        self.wpe = nn.Embedding(self.context, width)
        self.h = nn.ModuleList(Block(width, epsilon) for _ in range(config["n_layer"]))
        self.ln_f = nn.LayerNorm(width, epsilon)

    def new_caches(self, positions):
        return [ambi.zeros((2, self.heads, positions, self.head_width)) for _ in self.h]

    def forward(self, tokens, caches, start=0):
        """Scores for the token after each of `tokens`. The caches hold `start` earlier ones."""
        x = self.wte(tokens) + self.wpe(start + ambi.arange(len(tokens)))
        for block, cache in zip(self.h, caches, strict=True):
            x = block(x, cache, start)
        return F.linear(self.ln_f(x), self.wte.weight)

    def generate(self, prompt, limit):
        """The prompt and `limit` more tokens, or fewer if the text ends or the context is full."""
        assert 0 < len(prompt) <= self.context, f"a prompt has 1 to {self.context} tokens"
        assert limit >= 0, "the limit must not be negative"
        end = len(prompt) + min(int(limit), self.context - len(prompt))
        caches = self.new_caches(end)
        tokens, fresh = prompt, prompt
        while len(tokens) < end:
            scores = self(fresh, caches, start=len(tokens) - len(fresh))
            fresh = scores[-1].argmax(keepdims=True)
            tokens = ambi.concatenate([tokens, fresh])
            if fresh[0] == self.end_of_text:
                break
        return tokens


def load(source=NAME):
    config = hub.config(source)
    hub.require(config, activation_function="gelu_new", tie_word_embeddings=True)
    hub.require(config, scale_attn_weights=True, scale_attn_by_inverse_layer_idx=False)
    model = GPT2(config)
    weights = {name.removeprefix("transformer."): w for name, w in hub.weights(source).items()}
    # Checkpoints also hold causal masks, and some repeat the embedding as the output layer.
    unused = (".attn.bias", ".attn.masked_bias", "lm_head.weight")
    model.load_state_dict({name: w for name, w in weights.items() if not name.endswith(unused)})
    return model.requires_grad_(False)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="The scientists were surprised to find")
    parser.add_argument("--model", default=NAME, help="a name on the hub, or a folder")
    parser.add_argument("--limit", type=int, default=24, help="the most tokens to add")
    parser.add_argument("--eager", action="store_true", help="run the loop in Python")
    parser.add_argument("--save", metavar="FILE.ambi", help="save the program, for `ambi run`")
    options = parser.parse_args(arguments)
    model, tokenizer = load(options.model), hub.tokenizer(options.model)
    static_generate = ambi.to_static(model.generate, input_spec=INPUTS)
    generate = model.generate if options.eager else static_generate

    prompt = ambi.asarray(tokenizer.encode(options.prompt).ids or [model.end_of_text])
    generate(prompt, ambi.asarray(1))  # The first call captures and compiles.
    began = time.perf_counter()
    tokens = generate(prompt, ambi.asarray(options.limit))
    seconds, count = time.perf_counter() - began, len(tokens) - len(prompt)
    print(tokenizer.decode(tokens.tolist()))
    print(f"[{count} tokens, {count / seconds:.0f} a second]")
    if options.save:
        static_generate.program(*INPUTS).save(options.save)


if __name__ == "__main__":
    main()
