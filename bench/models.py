"""The workloads as a user of Ambi or of PyTorch writes them. The same text serves for both."""

import operator

from workloads import ENCODER, GPT, LSTM_WIDTH, RESNET_BLOCKS, SOLVER_TOLERANCE


def define(row, xp, nn):
    """A module or a function, given the array namespace `xp` and its `nn`."""
    if row in ("tiny_op", "gemm"):
        return operator.add if row == "tiny_op" else operator.matmul
    makers = (fused, mlp, cnn, gpt, encoder, resnet18, lstm, solver)
    return {maker.__name__: maker for maker in makers}[row](xp, nn, nn.functional)


def moments(model, optimizer):
    """Adam's running mean of each parameter's gradient, by name."""
    return {name: optimizer.state[p]["exp_avg"] for name, p in model.named_parameters()}


def fused(xp, nn, F):
    return lambda x, bias, residual: F.layer_norm(F.gelu(x + bias) + residual, x.shape[-1:])


def mlp(xp, nn, F):
    return nn.Sequential(
        nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10)
    )


def cnn(xp, nn, F):
    return nn.Sequential(
        nn.Conv2d(1, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(32, 64, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(), nn.Linear(64 * 7 * 7, 128), nn.ReLU(), nn.Linear(128, 10),
    )  # fmt: skip


def split(x, parts):
    """Equal parts of the last axis. PyTorch differentiates `chunk` faster than it does slices."""
    if hasattr(x, "chunk"):
        return x.chunk(parts, -1)
    size = x.shape[-1] // parts
    return [x[..., part * size : (part + 1) * size] for part in range(parts)]


def transformer_blocks(xp, nn, F, blocks, width, heads, causal):
    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
            self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
            self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

        def forward(self, x):
            batch, time, _ = x.shape
            q, k, v = [
                xp.swapaxes(part.reshape(batch, time, heads, width // heads), 1, 2)
                for part in split(self.qkv(self.norm1(x)), 3)
            ]
            mixed = F.scaled_dot_product_attention(q, k, v, is_causal=causal)
            x = x + self.out(xp.swapaxes(mixed, 1, 2).reshape(batch, time, width))
            return x + self.down(F.gelu(self.up(self.norm2(x))))

    return nn.Sequential(*(Block() for _ in range(blocks)))


def gpt(xp, nn, F):
    width, vocabulary = GPT["width"], GPT["vocabulary"]

    class Gpt(nn.Module):
        def __init__(self):
            super().__init__()
            self.tokens = nn.Embedding(vocabulary, width)
            self.positions = nn.Parameter(xp.zeros((GPT["time"], width)))
            self.blocks = transformer_blocks(xp, nn, F, GPT["blocks"], width, GPT["heads"], True)
            self.norm, self.head = nn.LayerNorm(width), nn.Linear(width, vocabulary)

        def forward(self, tokens):
            x = self.blocks(self.tokens(tokens) + self.positions)
            return self.head(self.norm(x)).reshape(-1, vocabulary)

    return Gpt()


def encoder(xp, nn, F):
    class Encoder(nn.Module):
        def __init__(self):
            super().__init__()
            self.blocks = transformer_blocks(xp, nn, F, **ENCODER, causal=False)
            self.norm = nn.LayerNorm(ENCODER["width"])

        def forward(self, x):
            return self.norm(self.blocks(x))

    return Encoder()


def resnet18(xp, nn, F):
    def conv_and_norm(inputs, outputs, size, stride):
        conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
        return nn.Sequential(conv, nn.BatchNorm2d(outputs))

    class Block(nn.Module):
        def __init__(self, inputs, outputs, stride):
            super().__init__()
            self.first = conv_and_norm(inputs, outputs, 3, stride)
            self.second = conv_and_norm(outputs, outputs, 3, 1)
            self.shortcut = conv_and_norm(inputs, outputs, 1, 2) if stride > 1 else nn.Identity()

        def forward(self, x):
            return F.relu(self.second(F.relu(self.first(x))) + self.shortcut(x))

    class ResNet(nn.Module):
        def __init__(self):
            super().__init__()
            self.stem = conv_and_norm(3, 64, 7, 2)
            self.blocks = nn.Sequential(*(Block(*sizes) for sizes in RESNET_BLOCKS))
            self.head = nn.Linear(512, 1000)

        def forward(self, x):
            x = F.max_pool2d(F.relu(self.stem(x)), 3, 2, 1)
            return self.head(self.blocks(x).mean((2, 3)))

    return ResNet()


def lstm(xp, nn, F):
    class Lstm(nn.Module):
        def __init__(self):
            super().__init__()
            self.from_input = nn.Linear(LSTM_WIDTH, 4 * LSTM_WIDTH)
            self.from_hidden = nn.Linear(LSTM_WIDTH, 4 * LSTM_WIDTH, bias=False)
            self.head = nn.Linear(LSTM_WIDTH, 10)

        def forward(self, sequence):
            h = c = xp.zeros((sequence.shape[1], LSTM_WIDTH), dtype=sequence.dtype)
            for x in sequence:
                i, f, g, o = split(self.from_input(x) + self.from_hidden(h), 4)
                c = F.sigmoid(f) * c + F.sigmoid(i) * xp.tanh(g)
                h = F.sigmoid(o) * xp.tanh(c)
            return self.head(h)

    return Lstm()


def solver(xp, nn, F):
    def solve(a, b):
        x, change = b, abs(b).max()
        while change > SOLVER_TOLERANCE:
            new = a @ x + b
            x, change = new, abs(new - x).max()
        return x

    return solve
