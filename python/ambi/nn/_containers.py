"""Modules that hold other modules or parameters."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from typing import Any, Generic, Self, TypeVar

from ambi.nn._module import Module
from ambi.nn._parameter import Parameter

Item = TypeVar("Item")


def _as_parameter(item: Any) -> Parameter:
    return item if isinstance(item, Parameter) else Parameter(item)


class _List(Module, Generic[Item]):
    """A list whose items are members, named by their positions."""

    def _items(self) -> dict[str, Any]:
        return self._modules

    def _put(self, name: str, item: Any) -> None:
        self.add_module(name, item)

    def _renumber(self, items: list[Item]) -> None:
        for name in list(self._items()):
            delattr(self, name)
        self.extend(items)

    def __len__(self) -> int:
        return len(self._items())

    def __iter__(self) -> Iterator[Item]:
        return iter(self._items().values())

    def __getitem__(self, index: int | slice) -> Any:
        if not isinstance(index, slice):
            return list(self)[index]
        part = object.__new__(type(self))
        Module.__init__(part)
        part.training = self.training
        for name, item in list(self._items().items())[index]:
            part._put(name, item)
        if not isinstance(part, Sequential):
            part._renumber(list(part))
        return part

    def __setitem__(self, index: int, item: Item) -> None:
        self._put(list(self._items())[index], item)

    def __delitem__(self, index: int | slice) -> None:
        items = list(self)
        del items[index]
        self._renumber(items)

    def __iadd__(self, items: Iterable[Item]) -> Self:
        return self.extend(items)

    def append(self, item: Item) -> Self:
        """Adds an item at the end, and returns the container."""
        position = len(self)
        while str(position) in self._items():  # A slice of a Sequential keeps its old names.
            position += 1
        self._put(str(position), item)
        return self

    def extend(self, items: Iterable[Item]) -> Self:
        """Appends each of the items, and returns the container."""
        for item in list(items):
            self.append(item)
        return self

    def insert(self, index: int, item: Item) -> Self:
        """Puts an item before `index`, names all by their positions, and returns the container."""
        items = list(self.append(item))
        items.insert(index, items.pop())
        self._renumber(items)
        return self

    def pop(self, index: int = -1) -> Item:
        """Takes an item out, and names the others by their positions."""
        item = list(self)[index]
        del self[index]
        return item


class Sequential(_List[Module]):
    """Calls its modules in turn. They are given one by one, or as one dict that names them."""

    def __init__(self, *modules: Any) -> None:
        super().__init__()
        if len(modules) == 1 and isinstance(modules[0], Mapping):
            for name, module in modules[0].items():
                self.add_module(name, module)
        else:
            self.extend(modules)

    def forward(self, x: Any) -> Any:
        for module in self:
            x = module(x)
        return x


class ModuleList(_List[Module]):
    """A list of submodules."""

    def __init__(self, modules: Iterable[Module] = ()) -> None:
        super().__init__()
        self.extend(modules)


class ParameterList(_List[Parameter]):
    """A list of parameters. Other tensors are made into parameters."""

    def __init__(self, parameters: Iterable[Any] = ()) -> None:
        super().__init__()
        self.extend(parameters)

    def _items(self) -> dict[str, Any]:
        return self._parameters

    def _put(self, name: str, item: Any) -> None:
        self.register_parameter(name, _as_parameter(item))

    def extra_repr(self) -> str:
        return ", ".join(str(parameter.shape) for parameter in self)


class _Dict(Module, MutableMapping[str, Item]):
    """A dict whose items are members."""

    # A module is equal to itself alone, unlike a mapping.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def _items(self) -> dict[str, Any]:
        return self._modules

    def __len__(self) -> int:
        return len(self._items())

    def __iter__(self) -> Iterator[str]:
        return iter(self._items())

    def __getitem__(self, name: str) -> Any:
        return self._items()[name]

    def __delitem__(self, name: str) -> None:
        if name not in self._items():
            raise KeyError(name)
        delattr(self, name)


class ModuleDict(_Dict[Module]):
    """A dict of submodules, in the order of insertion."""

    def __init__(self, modules: Mapping[str, Module] | Iterable[tuple[str, Module]] = ()) -> None:
        super().__init__()
        self.update(modules)

    def __setitem__(self, name: str, module: Module) -> None:
        self.add_module(name, module)


class ParameterDict(_Dict[Parameter]):
    """A dict of parameters, in the order of insertion. Other tensors are made into parameters."""

    def __init__(self, parameters: Mapping[str, Any] | Iterable[tuple[str, Any]] = ()) -> None:
        super().__init__()
        self.update(parameters)

    def _items(self) -> dict[str, Any]:
        return self._parameters

    def __setitem__(self, name: str, item: Any) -> None:
        self.register_parameter(name, _as_parameter(item))

    def extra_repr(self) -> str:
        return ", ".join(f"{name}: {parameter.shape}" for name, parameter in self.items())
