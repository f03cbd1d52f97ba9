"""Batches from a data set, and a reader for MNIST-style files."""

from __future__ import annotations

import operator
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

import ambi
from ambi import Tensor, _native
from ambi._exports import publish
from ambi._placement import Sbp, as_tuple, broadcast, ranks_and_mesh, split
from ambi._spellings import explains_arguments

__all__ = ["DataLoader", "read_idx"]

_SEED_LIMIT = 2**62
# Odd and far from small numbers, so that near seeds do not share their epochs' orders.
_EPOCH_STRIDE = 0x1E3779B97F4A7C15


def _require_local(data: Any) -> None:
    if isinstance(data, Tensor) and data.is_global:
        raise ValueError(
            "DataLoader: a dataset cannot hold global tensors, as each rank reads it alone; give "
            "it local data, and the loader a placement"
        )


def _collate(samples: Sequence[Any]) -> Any:
    """Stacks samples, keeping their tuples, lists and dicts. Strings stay as a list."""
    first = samples[0]
    if isinstance(first, str | bytes):
        return list(samples)
    if isinstance(first, Mapping):
        return {name: _collate([sample[name] for sample in samples]) for name in first}
    if isinstance(first, tuple | list):
        fields = [_collate(field) for field in zip(*samples, strict=True)]
        return type(first)(*fields) if hasattr(first, "_fields") else type(first)(fields)
    if isinstance(first, Tensor | np.ndarray | np.generic):
        return ambi.stack([ambi.asarray(sample) for sample in samples])
    return ambi.asarray(samples)


def _map_leaves(function: Callable[[Any], Any], batch: Any) -> Any:
    """Applies `function` to the tensors and lists of strings in what `_collate` gives."""
    if isinstance(batch, dict):
        return {name: _map_leaves(function, field) for name, field in batch.items()}
    if isinstance(batch, Tensor) or (batch and isinstance(batch[0], str | bytes)):
        return function(batch)
    fields = [_map_leaves(function, field) for field in batch]
    return type(batch)(*fields) if hasattr(batch, "_fields") else type(batch)(fields)


def _layout_of_batches(placement: Any, sbp: Any) -> tuple[Sbp, ...] | None:
    if placement is None:
        if sbp is not None:
            raise ValueError("DataLoader: an sbp needs a placement")
        return None
    axes = len(ranks_and_mesh("DataLoader", placement)[1])
    layout = (split(0),) * axes if sbp is None else as_tuple("DataLoader", sbp)
    if len(layout) != axes or not set(layout) <= {split(0), broadcast}:
        raise ValueError(
            f"DataLoader: needs split(0) or broadcast for each of the mesh's {axes} axes, not {sbp}"
        )
    return layout


class DataLoader:
    """Yields batches of tensors. Each pass over it is an epoch, with an order of its own.

    `dataset` is a tuple of arrays with one example per row, or anything with `__len__` and
    `__getitem__`. The order depends on `seed` and the epoch's number alone. If `seed` is None, it
    is drawn once from `ambi.random`. `collate_fn` makes a batch from a list of examples; by default
    they are stacked.

    With a `placement`, batches are global tensors of `batch_size` rows in all, and each rank reads
    only the rows of its piece. `sbp` is `split(0)` or `broadcast` for each axis of the mesh, and by
    default splits along all. The placement's first rank supplies the seed.
    """

    @explains_arguments
    def __init__(
        self,
        dataset: Any,
        batch_size: int,
        shuffle: bool = False,
        drop_last: bool = False,
        seed: int | None = None,
        *,
        collate_fn: Callable[[list[Any]], Any] | None = None,
        placement: ambi.placement | None = None,
        sbp: Sbp | Sequence[Sbp] | None = None,
    ) -> None:
        if operator.index(batch_size) < 1:
            raise ValueError(f"DataLoader: batch_size must be at least 1, not {batch_size}")
        if collate_fn and placement is not None:
            raise ValueError(
                "DataLoader: with a placement each rank has only its own rows, so a collate_fn "
                "could give pieces that do not fit together; pad in the dataset"
            )
        if isinstance(dataset, tuple):
            dataset = tuple(a if isinstance(a, np.ndarray) else ambi.asarray(a) for a in dataset)
            for array in dataset:
                _require_local(array)
            if len({len(array) for array in dataset}) != 1:
                lengths = [len(array) for array in dataset]
                raise ValueError(f"DataLoader: the arrays must have one length, not {lengths}")
        if seed is None:
            seed = int(ambi.random.randint(_SEED_LIMIT)) if shuffle else 0
        self.placement, self.sbp = placement, _layout_of_batches(placement, sbp)
        if placement is not None and shuffle:
            everywhere = [broadcast] * len(placement.shape)
            seed = ambi.asarray(seed % _SEED_LIMIT).place(placement, everywhere).item()
        self.dataset, self.batch_size, self.collate_fn = dataset, batch_size, collate_fn
        self.shuffle, self.drop_last = shuffle, drop_last
        self._seed = operator.index(seed)
        self._epoch = self._batches_done = 0
        self._resuming = False

    def _example_count(self) -> int:
        return len(self.dataset[0] if isinstance(self.dataset, tuple) else self.dataset)

    def __len__(self) -> int:
        whole, rest = divmod(self._example_count(), self.batch_size)
        return whole + (rest > 0 and not self.drop_last)

    def _order(self) -> Any:
        if not self.shuffle:
            return np.arange(self._example_count())
        generator = ambi.random.default_rng(
            (self._seed + self._epoch * _EPOCH_STRIDE) % _SEED_LIMIT
        )
        return generator.permutation(self._example_count()).numpy()

    def _batch(self, indices: Any) -> Any:
        if self.placement is None:
            return self._rows(indices)
        own = _native.piece_of_whole(indices, self.placement, self.sbp).numpy()
        # An empty piece takes its types from some example.
        batch = self._rows(own if len(own) else indices[:1])
        return _map_leaves(lambda rows: self._global(rows, len(own)), batch)

    def _global(self, rows: Any, count: int) -> Any:
        _require_local(rows)
        rows = rows[:count]
        return rows.to_global(self.placement, self.sbp) if isinstance(rows, Tensor) else rows

    def _rows(self, indices: Any) -> Any:
        if not isinstance(self.dataset, tuple):
            collate = self.collate_fn or _collate
            return collate([self.dataset[index] for index in indices.tolist()])
        arrays = tuple(ambi.asarray(array[indices]) for array in self.dataset)
        return self.collate_fn(list(zip(*arrays, strict=True))) if self.collate_fn else arrays

    def __iter__(self) -> Iterator[Any]:
        if self._batches_done and not self._resuming:  # The last pass was abandoned.
            self._epoch, self._batches_done = self._epoch + 1, 0
        self._resuming = False
        epoch, order = self._epoch, self._order()
        for number in range(self._batches_done, len(self)):
            batch = self._batch(order[number * self.batch_size : (number + 1) * self.batch_size])
            if self._epoch == epoch:
                self._batches_done = number + 1
            yield batch
        if self._epoch == epoch:
            self._epoch, self._batches_done = epoch + 1, 0

    def state_dict(self) -> dict[str, int]:
        """The position, as plain numbers."""
        return {"seed": self._seed, "epoch": self._epoch, "batches_done": self._batches_done}

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """Makes the next pass yield what was left of the epoch in which `state` was taken."""
        seed, epoch, done = (int(state[name]) for name in ("seed", "epoch", "batches_done"))
        if not 0 <= done <= len(self):
            raise ValueError(f"DataLoader: cannot resume at batch {done} of {len(self)}")
        self._seed, self._epoch, self._batches_done, self._resuming = seed, epoch, done, True


def read_idx(path: str | os.PathLike[str]) -> Tensor:
    """Reads an IDX file, the format of MNIST, gzipped or not."""
    tensor: Tensor = _native.load_idx(os.fsencode(path))
    return tensor


publish(globals())
