"""Trains a convolutional network, first eagerly and then as one compiled step, and ships it.

The network is saved as one file, and that is run by the ambi command, which needs no Python.
It uses the 8x8 digits that come with scikit-learn, or with --data, a folder of MNIST-style files.
"""

import argparse
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from tqdm import tqdm

import ambi
import ambi.nn.functional as F
from ambi import nn, optim
from ambi.data import DataLoader, read_idx

EAGER_STEPS = 20
SHIPPED_IMAGES = 1000


def load_digits():
    try:
        from sklearn import datasets
    except ImportError:
        sys.exit("The digits come with scikit-learn: `pip install scikit-learn`, or give --data.")

    images, labels = datasets.load_digits(return_X_y=True)
    images, labels = ambi.asarray(images).reshape(-1, 8, 8), ambi.asarray(labels)
    order = ambi.random.permutation(len(labels))
    test, train = order[:360], order[360:]
    return (images[train], labels[train]), (images[test], labels[test])


def load_folder(folder):
    def read(pattern):
        paths = sorted(path for path in folder.glob(pattern) if path.is_file())
        if not paths:
            sys.exit(f"{folder} has no file named {pattern}")
        return read_idx(paths[0])

    return [(read(f"*{part}-images*"), read(f"*{part}-labels*")) for part in ("train", "t10k")]


def standardize(train, test):
    """Gives the images a channel axis, zero mean and unit variance."""
    pixels = train[0].astype("float32")
    mean, std = pixels.mean(), pixels.std()
    return [
        ((x.astype("float32")[:, None] - mean) / std, y.astype("int64")) for x, y in (train, test)
    ]


def make_model(classes):
    # Each None is inferred at the first call, so the same model takes images of any size.
    return nn.Sequential(
        nn.Conv2d(None, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(32, 64, 3, padding=1), nn.BatchNorm2d(64), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(), nn.Linear(None, 128), nn.ReLU(), nn.Dropout(0.1), nn.Linear(128, classes),
    )  # fmt: skip


def accuracy(model, data):
    model.eval()
    with ambi.no_grad():
        right = sum((model(x).argmax(axis=1) == y).sum().item() for x, y in DataLoader(data, 250))
    model.train()
    return right / len(data[1])


def ship(model, images, labels, folder):
    """Saves the network for any batch size, and has the ambi command classify the images."""
    folder.mkdir(parents=True, exist_ok=True)
    saved, given, scores = folder / "cnn.ambi", folder / "images.npy", folder / "scores.npy"
    model.eval()
    model.program(ambi.TensorSpec(("batch", *images.shape[1:]))).save(saved)
    ambi.save(given, images)

    # The command is installed beside this Python, whose environment may not be activated.
    folders = [sysconfig.get_path("scripts"), *os.get_exec_path()]
    command = shutil.which("ambi", path=os.pathsep.join(folders))
    if not command:
        sys.exit(f"{saved} is saved, but the ambi command is not on the PATH")
    words = ["run", str(saved), str(given), "-o", str(scores)]
    print("$ ambi", shlex.join(words), flush=True)
    subprocess.run([command, *words], check=True)

    shipped = ambi.load(scores)
    with ambi.no_grad():
        difference = abs(shipped - model(images)).max().item()
    right = (shipped.argmax(axis=1) == labels).mean().item()
    print(f"ambi run: test accuracy {right:.2%}, scores within {difference:.1e} of Python's")


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, metavar="DIR", help="a folder of MNIST-style files")
    parser.add_argument("--out", type=Path, metavar="DIR", help="where to keep the saved network")
    parser.add_argument("--epochs", type=int, help="default: 3 with --data, otherwise 10")
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def main():
    options = parse_options()
    epochs = options.epochs or (3 if options.data else 10)
    ambi.random.seed(options.seed)
    train, test = standardize(*(load_folder(options.data) if options.data else load_digits()))
    loader = DataLoader(train, options.batch_size, shuffle=True, drop_last=True)
    if len(loader) == 0:
        sys.exit(f"{len(train[1])} images are too few for a batch of {options.batch_size}")

    model = make_model(classes=train[1].max().item() + 1)
    optimizer = optim.AdamW(model.parameters(), lr=2e-3)
    schedule = optim.lr_scheduler.CosineAnnealingLR(optimizer, epochs * len(loader))

    def eager_step(images, labels):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        return loss

    # The same function, as one program: forward, backward and the update.
    static_step = ambi.to_static(eager_step)

    eager_times, static_times = [], []
    for epoch in range(1, epochs + 1):
        progress = tqdm(loader, f"epoch {epoch}/{epochs}", leave=False)
        for images, labels in progress:
            eager = len(eager_times) < EAGER_STEPS
            began = time.perf_counter()
            loss = (eager_step if eager else static_step)(images, labels)
            (eager_times if eager else static_times).append(time.perf_counter() - began)
            schedule.step()
            progress.set_postfix_str(f"loss {loss.item():.3f}", refresh=False)
        print(f"epoch {epoch}: test accuracy {accuracy(model, test):.2%}")

    for mode, times in (("eager", eager_times), ("static", static_times)):
        if times:
            median, first = statistics.median(times) * 1e3, times[0] * 1e3
            print(
                f"{mode} step: {median:.2f} ms over {len(times)} steps (the first {first:.0f} ms)"
            )

    with tempfile.TemporaryDirectory() as scratch:
        ship(
            model, test[0][:SHIPPED_IMAGES], test[1][:SHIPPED_IMAGES], options.out or Path(scratch)
        )


if __name__ == "__main__":
    main()
