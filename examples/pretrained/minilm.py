"""Embeds sentences with MiniLM, a small BERT, and shows how alike they are.

One program serves every batch size and length.
"""

import argparse

import hub

import ambi
import ambi.nn.functional as F
from ambi import nn

NAME = "sentence-transformers/all-MiniLM-L6-v2"
INPUTS = [ambi.TensorSpec(("batch", "length"), "int64")] * 2
SENTENCES = ["A man is eating bread.", "Someone has a sandwich for lunch.", "The train is late."]
# The checkpoint's names, and ours.
RENAMED = {
    "embeddings.word_embeddings": "words",
    "embeddings.position_embeddings": "positions",
    "embeddings.token_type_embeddings": "segments",
    "embeddings.LayerNorm": "norm",
    "encoder.layer": "layers",
    "attention.self.": "",
    "attention.output.dense": "mix",
    "attention.output.LayerNorm": "norm1",
    "intermediate.dense": "up",
    "output.dense": "down",
    "output.LayerNorm": "norm2",
}


class Layer(nn.Module):
    def __init__(self, width, hidden, heads, epsilon):
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.mix = (nn.Linear(width, width) for _ in range(4))
        self.up, self.down = nn.Linear(width, hidden), nn.Linear(hidden, width)
        self.norm1, self.norm2 = nn.LayerNorm(width, epsilon), nn.LayerNorm(width, epsilon)

    def forward(self, x, seen):
        batch, length, width = x.shape
        query, key, value = (
            project(x).reshape(batch, length, self.heads, width // self.heads).swapaxes(1, 2)
            for project in (self.query, self.key, self.value)
        )
        mixed = F.scaled_dot_product_attention(query, key, value, seen[:, None, None])
        x = self.norm1(x + self.mix(mixed.swapaxes(1, 2).reshape(x.shape)))
        return self.norm2(x + self.down(F.gelu(self.up(x))))


class MiniLM(nn.Module):
    def __init__(self, config):
        super().__init__()
        width, epsilon = config["hidden_size"], config["layer_norm_eps"]
        sizes = width, config["intermediate_size"], config["num_attention_heads"], epsilon
        self.words = nn.Embedding(config["vocab_size"], width)
        self.positions = nn.Embedding(config["max_position_embeddings"], width)
        self.segments = nn.Embedding(config["type_vocab_size"], width)
        self.norm = nn.LayerNorm(width, epsilon)
        self.layers = nn.ModuleList(Layer(*sizes) for _ in range(config["num_hidden_layers"]))

    def forward(self, tokens, mask):
        """A unit vector for each row of `tokens`. `mask` is 1 for a token, and 0 for padding."""
        x = self.words(tokens) + self.segments.weight[0]
        x = self.norm(x + self.positions(ambi.arange(tokens.shape[1])))
        for layer in self.layers:
            x = layer(x, mask != 0)
        return F.normalize((x * mask[..., None]).sum(axis=1))


def load(source=NAME):
    config = hub.config(source)
    hub.require(config, model_type="bert", hidden_act="gelu", position_embedding_type="absolute")
    weights = {}
    for name, weight in hub.weights(source).items():
        if not name.startswith(("pooler.", "embeddings.position_ids")):
            for theirs, ours in RENAMED.items():
                name = name.replace(theirs, ours)
            weights[name] = weight
    model = MiniLM(config)
    model.load_state_dict(weights)
    return model.requires_grad_(False)


def load_tokenizer(source=NAME):
    """A function from sentences to tokens and their mask. It cuts sentences as training did."""
    from tokenizers import Padding, Truncation

    tokenizer = hub.tokenizer(source)
    cut = Truncation(hub.config(source, "sentence_bert_config.json")["max_seq_length"])

    def tokenize(sentences):
        rows = tokenizer.encode_batch(sentences, padding=Padding(), truncation=cut)
        tokens, mask = [row.ids for row in rows], [row.attention_mask for row in rows]
        return ambi.asarray(tokens), ambi.asarray(mask)

    return tokenize


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", nargs="*", default=SENTENCES)
    parser.add_argument("--model", default=NAME, help="a name on the hub, or a folder")
    parser.add_argument("--save", metavar="FILE.ambi", help="save the program, for `ambi run`")
    options = parser.parse_args(arguments)
    embed = ambi.to_static(load(options.model), input_spec=INPUTS)
    vectors = embed(*load_tokenizer(options.model)(options.sentences))
    for sentence, cosines in zip(options.sentences, (vectors @ vectors.T).tolist(), strict=True):
        print(*(f"{cosine:5.2f}" for cosine in cosines), "", sentence)
    if options.save:
        embed.program(*INPUTS).save(options.save)


if __name__ == "__main__":
    main()
