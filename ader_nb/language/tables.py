"""A layout with users' objects in it: the tables that their code reads, and the homes of their attributes."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from ader_nb.compiler.attributes import STATE, attributes, constant, held
from ader_nb.compiler.declarations import Compiled
from ader_nb.compiler.layout import Layout, distinct
from ader_nb.compiler.objects import FROM_TABLE
from ader_nb.language.anatomy import WORDS, Look, Node, value_of
from ader_nb.language.attributes import AWAY, NUMBER, WHICH, changes, first_sort, token_of
from ader_nb.language.emitter import Unsupported
from ader_nb.language.joins import ArraySort, Same
from ader_nb.language.units import Unit, translated
from ader_nb.limits import declare, declaring


class UsersLayout(Layout):
    """`users` has a column for each of the users' objects. Unless they are played in `python`, they are translated."""

    def __init__(self, root: Compiled, width: int, users: Sequence[Sequence[Compiled]], python: bool = False) -> None:
        self.users = users
        self.roots: dict[tuple[int, ...], tuple[Node, int]] = {}
        self.unit: Unit | None = None
        if users and not python:
            anatomy, self.unit = translated(users, width)
            if self.unit.error:
                raise self.unit.error.again()
            self.roots = {_key(column): (root, k) for root in anatomy.roots for k, column in enumerate(root.columns)}
        with declaring(type(users[0][0]).__name__ if users else "the game", width):
            super().__init__(root, width)

    def _lay_out(self, root: Compiled) -> None:
        #: For each of the users' objects, a slot that is 0 at the start and after a restart.
        self.marks: dict[int, int] = {}
        #: The slots of numbers that follow from the round alone, of which only the first lane is read.
        self.steady: list[int] = []
        self._homes: dict[tuple[int, Hashable], int] = {}
        self._cells: dict[tuple[int, Hashable], tuple[int, Any, Node, Any]] = {}
        self._unlinked: list[tuple[Any, Sequence[Compiled]]] = []
        super()._lay_out(root)
        for table, things in self._unlinked:
            table[0] = self.table_of(*things)

    def table_of(self, *things: Compiled) -> int:
        """The address of the library's table of an object, or 0."""
        return self._objects.get(_key(things), (None, 0))[1]

    def _own_table(self, things: Sequence[Any]) -> int:
        self.marks[id(things[0])] = self._pad(1)
        for column in zip(*map(held, things), strict=True):
            self._reach(column)
        for name, value in attributes(things[0]).items():
            if isinstance(value, STATE):
                self._slot(distinct([getattr(thing, name) for thing in things]))
        if self.unit is None:
            return 0
        if _key(things) not in self.roots:
            raise Unsupported("the games in one block share their parts in different ways")
        return self._table(*self.roots[_key(things)], things[0]._vector_length())

    def _reach(self, things: Sequence[Compiled]) -> None:
        if things[0]._is_playable() and id(things[0]) not in self.marks:
            self._object(things)

    def _table(self, node: Node, k: int, length: int) -> int:
        """The table of one of a node's objects. An attribute that becomes an array gets axes of this length."""
        things, table = node.columns[k], np.zeros(1 + WORDS * len(node.looks), np.int64)
        if isinstance(things[0], Compiled) and things[0]._is_playable():
            self._reach(things)
            self._unlinked.append((table, things))
            length = things[0]._vector_length() if things[0].__checked__ else length
        for name, look in node.looks.items():
            words = self._words(node, k, name, look, length)
            table[look.place : look.place + len(words)] = words
        return self._pin(table)

    def _words(self, node: Node, k: int, name: Hashable, look: Look, length: int) -> list[int]:
        form, values, things = look.form, look.values[k], node.columns[k]
        if look.child is not None:
            if form.sort == "object":
                return [self._table(look.child, k, length)]
            first = sum(len(row[0]) for row in look.values[:k])
            items = [self._table(look.child, first + j, length) for j in range(len(values[0]))]
            return [self._pin(np.array(items, np.int64)), 0, len(items)]
        assert self.unit is not None
        shape, moves = (
            np.shape(values[0]) if form.sort == "array" else (),
            changes(self.unit.inferred, node, look, name),
        )
        if not (moves or form.differs):
            if form.sort == "array":
                return [self._pin(constant(np.asarray(values[0]))), 0, *shape]
            return (
                [np.array(values[0], int if form.detail.dtype in ("int", "bool") else float).view(np.int64).item()]
                if form.sort == "number"
                else []
            )
        home = self._home(things, name) if form.sort != "static" else 0
        sorts = list(holds := self.unit.inferred.kinds.get(token_of(node, name), first_sort(form)))
        shape = next((shape or (max(length, 1),) * each.ndim for each in sorts if isinstance(each, ArraySort)), ())
        if (key := (id(things[0]), name)) not in self._cells:
            cells = np.zeros(NUMBER + 1 + (0 if form.sort == "array" else int(np.prod(shape))), np.int64)
            cells[WHICH] = sorts.index(own) if (own := next(iter(first_sort(form)))) in sorts else 0
            cells.view(float)[NUMBER] = values[0] is True
            if form.within:
                offset = (values[0].ctypes.data - value_of(things[0], form.within[0]).ctypes.data) // 8
                cells[AWAY] = (self._home(things, form.within[0]) + offset - home) * 8 * self.width
            self._cells[key] = self._reserve([FROM_TABLE] * len(cells), cells), things[0], node, shape
            if "number" in holds and not holds["number"].varying:
                self.steady.append(home if form.sort == "number" else self._cells[key][0] + NUMBER)
        return [home, self._cells[key][0], *shape]

    def _home(self, things: Sequence[Any], name: Hashable) -> int:
        if (key := (id(things[0]), name)) not in self._homes:
            values = distinct([value_of(thing, name) for thing in things])
            declare(np.size(values[0]))
            self._homes[key] = self._slot(
                values if isinstance(values[0], STATE) else [np.array(v, float) for v in values]
            )
            self.names.append((str(name), self._homes[key]))
        return self._homes[key]

    def values(self, memory: Any) -> Iterator[tuple[Any, Hashable, Any]]:
        """Each object, attribute and value that has changed in a block of one lane. Arrays are views of `memory`."""
        assert self.unit is not None
        for (number, name), (cells, thing, node, shape) in self._cells.items():
            form, words = node.looks[name].form, memory.view(np.int64)
            holds = self.unit.inferred.kinds.get(token_of(node, name), first_sort(form))
            sort, home = list(holds)[words[cells + WHICH]], self._homes.get((number, name), 0)
            if sort == "number":
                place = home if form.sort == "number" else cells + NUMBER
                value = (words if form.owner == "counter" else memory)[place]
                value = (
                    value
                    if holds[sort].dtype == "float" or value % 1
                    else np.array(value, holds[sort].dtype.replace("number", "int"))[()]
                )
                value = value.item() if holds[sort].native else value
            elif isinstance(sort, Same):
                value = sort.value
            else:
                first = (home if form.sort == "array" else cells + NUMBER + 1) + words[cells + AWAY] // 8
                value = memory[first : first + int(np.prod(shape))].reshape(shape).astype(sort.dtype, copy=False)
                value = list(value) if sort.listed else value
            if node.users and form.owner != "library":
                yield thing, name, value


def _key(things: Sequence[Any]) -> tuple[int, ...]:
    return tuple(map(id, distinct(things)))
