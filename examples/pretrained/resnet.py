"""Classifies pictures with ResNet-18, as one of ImageNet's classes or as one of your own.

With --fine-tune it first trains a new head, given a folder of pictures for each class.
"""

import argparse
import sys
from pathlib import Path

import hub
import numpy as np

import ambi
import ambi.nn.functional as F
from ambi import nn, optim
from ambi.data import DataLoader

NAME = "timm/resnet18.a1_in1k"
# timm's files do not name ImageNet's classes. This model's configuration does, in the same order.
LABELS = "microsoft/resnet-50"
SUFFIXES = ".bmp", ".gif", ".jpeg", ".jpg", ".png", ".webp"


class Block(nn.Module):
    def __init__(self, inputs, outputs, stride=1):
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, padding=1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(outputs), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(inputs, outputs, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(outputs))

    def forward(self, x):
        y = F.relu(self.bn1(self.conv1(x)))
        return F.relu(self.bn2(self.conv2(y)) + self.downsample(x))


class ResNet18(nn.Module):
    def __init__(self, config):
        super().__init__()
        a, b, c, d = (config["num_features"] // share for share in (8, 4, 2, 1))
        self.conv1, self.bn1 = nn.Conv2d(3, a, 7, 2, padding=3, bias=False), nn.BatchNorm2d(a)
        self.layer1 = nn.Sequential(Block(a, a), Block(a, a))
        self.layer2 = nn.Sequential(Block(a, b, 2), Block(b, b))
        self.layer3 = nn.Sequential(Block(b, c, 2), Block(c, c))
        self.layer4 = nn.Sequential(Block(c, d, 2), Block(d, d))
        self.fc = nn.Linear(d, config["num_classes"])

    def features(self, images):
        x = F.max_pool2d(F.relu(self.bn1(self.conv1(images))), 3, 2, 1)
        return self.layer4(self.layer3(self.layer2(self.layer1(x)))).mean(axis=(2, 3))

    def forward(self, images):
        return self.fc(self.features(images))


def load(source=NAME):
    config = hub.config(source)
    hub.require(config, architecture="resnet18")
    model = ResNet18(config)
    model.load_state_dict(hub.weights(source))
    return model.eval().requires_grad_(False)


def read_picture(path, settings):
    """The middle of a picture, as the [3, side, side] that the model was trained on."""
    from PIL import Image, ImageOps

    with Image.open(path) as file:
        picture = ImageOps.exif_transpose(file).convert("RGB")
    side = settings["input_size"][-1]
    size = [int(side / settings["crop_pct"]) * edge // min(picture.size) for edge in picture.size]
    left, top = (round((edge - side) / 2) for edge in size)
    picture = picture.resize(size, Image.BICUBIC).crop((left, top, left + side, top + side))
    pixels = (np.asarray(picture) / 255 - settings["mean"]) / settings["std"]
    return ambi.asarray(pixels.transpose(2, 0, 1), dtype="float32")


def fine_tune(model, folder, settings, steps=200):
    """Gives the model a head for the classes in `folder`, and returns their names."""
    paths = sorted(path for path in folder.glob("*/*") if path.suffix.lower() in SUFFIXES)
    names = sorted({path.parent.name for path in paths})
    if len(names) < 2:
        sys.exit(f"{folder} must have a folder of pictures for each of at least two classes")
    labels = ambi.asarray([names.index(path.parent.name) for path in paths])

    # The rest of the network stays as it is, so each picture goes through it once.
    features = ambi.stack([model.features(read_picture(path, settings)[None])[0] for path in paths])
    model.fc = nn.Linear(None, len(names))
    optimizer = optim.AdamW(model.fc.parameters(), lr=0.01)

    @ambi.to_static
    def step(features, labels):
        optimizer.zero_grad()
        F.cross_entropy(model.fc(features), labels).backward()
        optimizer.step()

    loader = DataLoader((features, labels), min(len(paths), 64), shuffle=True, drop_last=True)
    for _ in range(max(steps // len(loader), 5)):
        for batch in loader:
            step(*batch)
    right = (model.requires_grad_(False).fc(features).argmax(axis=1) == labels).sum().item()
    print(f"the new head is right on {right} of the {len(paths)} pictures that it was trained on")
    return names


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", nargs="*", type=Path)
    parser.add_argument("--model", default=NAME, help="a name on the hub, or a folder")
    parser.add_argument("--fine-tune", type=Path, metavar="FOLDER")
    parser.add_argument("--save", metavar="FILE.ambi", help="save the program, for `ambi run`")
    options = parser.parse_args(arguments)
    if not (options.pictures or options.fine_tune or options.save):
        parser.error("name a picture to classify")
    model, config = load(options.model), hub.config(options.model)
    settings = config["pretrained_cfg"]
    if options.fine_tune:
        names = fine_tune(model, options.fine_tune, settings)
    elif options.model == NAME:
        names = {int(key): name for key, name in hub.config(LABELS)["id2label"].items()}
    else:
        names = config.get("label_names") or [f"class {i}" for i in range(config["num_classes"])]

    images = ambi.TensorSpec(("batch", *settings["input_size"]), "float32")
    classify = ambi.to_static(model, input_spec=[images])
    for path in options.pictures:
        chances = F.softmax(classify(read_picture(path, settings)[None])[0], axis=-1)
        best = ambi.argsort(-chances)[:3].tolist()
        print(f"{path}:", "; ".join(f"{names[i]} {chances[i].item():.0%}" for i in best))
    if options.save:
        classify.program(images).save(options.save)


if __name__ == "__main__":
    main()
