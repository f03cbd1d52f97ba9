"""Which layout `Module.place` gives to each tensor."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

from ambi import Tensor
from ambi._placement import Sbp, as_tuple, broadcast, placement, ranks_and_mesh

Layout = Sbp | Sequence[Sbp]


def _lacks_axis(tensor: Tensor, sbp: Sbp) -> bool:
    return sbp.axis is not None and not -tensor.ndim <= sbp.axis < tensor.ndim


def _fitted(name: str, tensor: Tensor, layout: tuple[Sbp, ...], strict: bool) -> tuple[Sbp, ...]:
    for sbp in layout:
        if strict and _lacks_axis(tensor, sbp):
            raise ValueError(f"place: '{name}' has shape {tensor.shape}, so it cannot be {sbp}")
    return tuple(broadcast if _lacks_axis(tensor, sbp) else sbp for sbp in layout)


def plan(
    named: Iterable[tuple[str, Tensor]], where: placement, given: Layout | Mapping[str, Layout]
) -> dict[Tensor, tuple[Sbp, ...]]:
    """The first pattern that matches any of a tensor's names decides."""
    axes = len(ranks_and_mesh("place", where)[1])
    patterns = {
        pattern: as_tuple("place", layout)
        for pattern, layout in (given.items() if isinstance(given, Mapping) else [("*", given)])
    }
    names: dict[Tensor, list[str]] = {}
    for name, tensor in named:
        names.setdefault(tensor, []).append(name)
    layouts: dict[Tensor, tuple[Sbp, ...]] = {}
    for pattern, layout in patterns.items():
        if len(layout) != axes:
            raise ValueError(f"place: needs one sbp for each axis of the mesh, so {axes}: {layout}")
        found = {t: n for t, each in names.items() for n in each if fnmatchcase(n, pattern)}
        if not found and pattern != "*":
            raise ValueError(f"place: no parameter or buffer has a name like '{pattern}'")
        for tensor, name in found.items():
            if tensor not in layouts:
                strict = not pattern.endswith("*")
                layouts[tensor] = _fitted(name, tensor, layout, strict)
    return {tensor: layouts.get(tensor, (broadcast,) * axes) for tensor in names}
