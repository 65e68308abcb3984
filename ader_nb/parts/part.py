"""The base of every part: a small immutable value that is bound to a game before it is compiled."""

import dataclasses
import functools
import inspect
import os
import weakref
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np

from ader_nb.compiler.declarations import Compiled, bases
from ader_nb.compiler.errors import PartError
from ader_nb.compiler.kernels import kernel
from ader_nb.data.sparse import is_sparse
from ader_nb.parts import checks, subclasses

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

# The process in which the body of a user's class ran. A class that was unpickled has none.
_DEFINED_IN: weakref.WeakKeyDictionary[type, int] = weakref.WeakKeyDictionary()


def placeholder(method: F) -> F:
    """Mark a method that a base class only describes, and that `Part.require` can insist on."""
    method.placeholder = True  # type: ignore[attr-defined]
    return kernel(method)


class _Sealing(type):
    __checked__: bool

    def __call__(cls, *args: Any, **keywords: Any) -> Any:
        part = _build_users(cls, args, keywords) if cls.__checked__ else super().__call__(*args, **keywords)
        return _seal(part)

    def __setattr__(cls, name: str, value: Any) -> None:
        # When cloudpickle loads a class in the process that defined it, as a local Dask scheduler does, it replaces
        # the methods by copies that hold a snapshot of their globals. A later edit of a global would not reach them.
        old, new = (getattr(each, "py_func", each) for each in (vars(cls).get(name), value))
        if inspect.isfunction(old) and inspect.isfunction(new) and _DEFINED_IN.get(cls) == os.getpid():
            snapshot = old.__code__ == new.__code__ and old.__globals__ is not new.__globals__
            value = vars(cls)[name] if snapshot else value
        super().__setattr__(name, value)

    @property
    def __signature__(cls) -> inspect.Signature:
        return _without_self(cls.__init__)  # type: ignore[misc]


@functools.lru_cache(256)
def _without_self(method: Callable[..., Any]) -> inspect.Signature:
    _, *parameters = inspect.signature(method).parameters.values()
    return inspect.Signature(parameters)


def _build_users(cls: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Build a user's part, and check the library's arguments of it whether or not the user's code called `super`."""
    signature = inspect.signature(cls)
    try:
        signature.bind(*args, **keywords)
    except TypeError as error:
        bare = [name for name in keywords if name not in signature.parameters and hasattr(cls, name)]
        advice = f" A class attribute is an argument only if annotated, as in `{bare[0]}: float = 1.0`." if bare else ""
        raise TypeError(f"{cls.__name__}({', '.join(signature.parameters)}): {error}.{advice}") from None
    part = type.__call__(cls, *args, **keywords)
    if cls._writes_init:
        for name in cls.__dataclass_fields__:
            if not hasattr(part, name):
                raise PartError(f"{cls.__name__}.__init__ must set self.{name}, or pass it to super().__init__().")
        # Its attributes need not be its arguments, so `replace` must repeat the call.
        part._call = dict(zip(signature.parameters, args, strict=False)) | keywords
    inherited = bases(cls, checked=False)[0].__post_init__
    if cls._writes_init or cls.__post_init__ is not inherited:
        inherited(part)
    return part


@dataclass_transform(eq_default=False, field_specifiers=(dataclasses.field,))
class Part(Compiled, metaclass=_Sealing):
    """A value whose annotated class attributes are its arguments, as in a dataclass.

    Its life has three stages. `__post_init__` checks and normalises the arguments, which from then on are what is
    printed, compared, pickled and stored. `derive` adds what follows from them. `setup` runs on a private copy for
    each game, and declares the constants and the state that the compiled methods use.
    """

    #: The compiled methods that a subclass must write.
    required: ClassVar[tuple[str, ...]] = ()
    #: What a user's subclass does not inherit from a built-in part once it rewrites one of `_claims_rest_on`. If that
    #: is empty, it stands for `setup` and every compiled method.
    _claims: ClassVar[tuple[str, ...]] = ("bound", "mistake_bound")
    _claims_rest_on: ClassVar[tuple[str, ...]] = ()
    _writes_init: ClassVar[bool] = False
    __checks__: ClassVar[Mapping[str, Callable[[Any], None]]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        annotations = dict(inspect.get_annotations(cls))
        if not cls.__checked__:
            found = {name: checks.declared(name, hint, Part) for name, hint in annotations.items()}
            annotations = {name: hint for name, (hint, _) in found.items()}
            cls.__checks__ = {name: check for name, (_, check) in found.items()}
        if any(map(callable, vars(cls).values())):
            _DEFINED_IN[cls] = os.getpid()
        writes_init = "__init__" in vars(cls) or (cls._writes_init and not annotations)
        # `gradient_bound = 1.0` in a subclass changes the default of that argument, and nothing else about it.
        for name, inherited in getattr(cls, "__dataclass_fields__", {}).items():
            default = vars(cls).get(name, inherited)
            # Only class variables have no answer to `kw_only`.
            if isinstance(inherited.kw_only, bool) and not isinstance(default, dataclasses.Field | property):
                annotations.setdefault(name, inherited.type)
                setattr(cls, name, dataclasses.field(default=default, kw_only=inherited.kw_only))
        cls.__annotations__ = annotations
        dataclasses.dataclass(cls, eq=False, repr=False, init=not writes_init)
        if cls.__checked__:
            cls._writes_init = writes_init
            for name, member in vars(cls).items():
                if not callable(member) and not name.startswith("__"):
                    subclasses.refuse_hidden_method(cls, name)
            subclasses.drop_inherited_claims(cls)
            for name in ("__eq__", "__hash__", "__repr__"):  # Or a redundant `@dataclass` would replace them.
                setattr(cls, name, getattr(cls, name))

    def __post_init__(self) -> None:
        """Check the arguments, and replace them by their normal forms, as their fields declare."""
        for base in reversed(type(self).__mro__):
            for check in vars(base).get("__checks__", {}).values():
                check(self)

    def derive(self) -> None:
        """Set the attributes that follow from the arguments."""

    def setup(self, game: Any) -> None:
        """Declare constants and state for this game, as attributes of `self`."""

    def bind(self, game: Any) -> Self:
        """Return a copy that is set up for a game. A part that holds other parts binds them in its `setup`."""
        self._check_methods()
        bound = object.__new__(type(self))
        vars(bound).update(vars(self), _sealed=False, game=game)
        bound._attach(game)
        return bound

    def _check_methods(self) -> None:
        self.require(*self.required)
        if self.__checked__:
            subclasses.check_methods(type(self))

    def _attach(self, game: Any) -> None:
        self.game = game
        if self.__checked__:
            subclasses.set_up(self, game)
        else:
            self.setup(game)

    def _is_playable(self) -> bool:
        cls = type(self)
        return "game" in vars(self) or (cls.setup is Part.setup and cls._attach is Part._attach)

    def _vector_length(self) -> int:
        return self.game.dim if "game" in vars(self) else -1

    def provides(self, method: str) -> bool:
        """Whether the part has written a method that its base class leaves open."""
        return hasattr(self, method) and not getattr(getattr(self, method), "placeholder", False)

    def require(self, *methods: str, purpose: str = "") -> None:
        """Refuse a part that lacks one of these methods."""
        for name in methods:
            if not self.provides(name):
                method = getattr(type(self), name)
                found = subclasses.misspelling(type(self), name, 0.6)
                raise PartError(
                    f"{type(self).__name__} has no method `{name}`{purpose and f', which {purpose} needs'}"
                    f"{f' (is `{found}` meant to be it?)' if found else ''}. Add {subclasses.header(name, method)}: "
                    f"{method.__doc__.splitlines()[0]}"
                )

    def arguments(self) -> dict[str, Any]:
        """The arguments that differ from their defaults. For a user's part it is all of them."""
        choices: dict[str, Any] = vars(self).get("_choices", vars(self))
        if self.__checked__:
            return {name: value for name, value in choices.items() if name != "_call"}
        fields = self.__dataclass_fields__  # type: ignore[attr-defined]
        return dict(
            once(self, "arguments", lambda: {k: v for k, v in choices.items() if not _same(v, fields[k].default)})
        )

    def replace(self, **changes: Any) -> Self:
        """Return a part like this one, with some arguments changed."""
        # A user's `__post_init__` may have added attributes that are not arguments.
        kept = {name: value for name, value in self.arguments().items() if name in self.__dataclass_fields__}  # type: ignore[attr-defined]
        return type(self)(**(vars(self).get("_call", kept) | changes))

    def __setattr__(self, name: str, value: Any) -> None:
        if vars(self).get("_sealed"):
            raise AttributeError(f"{type(self).__name__} is immutable: use .replace({name}=...) to get a changed copy")
        if self.__checked__ and "__playing__" not in vars(self):
            subclasses.refuse_hidden_method(type(self), name)
            field = getattr(self, "__dataclass_fields__", {}).get(name)
            if field is not None and field.type in (float, "float") and type(value) is int:
                value = float(value)  # Or `step=1` would be compiled apart from `step=1.0`.
            elif type(value) is np.ndarray and "game" not in vars(self):
                value = value.copy()  # Sealing makes arrays read-only, which the caller's must not become.
        super().__setattr__(name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (type(self), vars(self)["_choices"])

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and _same(self.arguments(), other.arguments())

    def __hash__(self) -> int:
        return hash((type(self), *self.arguments()))

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={_show(value)}" for name, value in self.arguments().items())
        return f"{type(self).__name__}({shown})"


def once(part: Part, name: str, derive: Callable[[], T]) -> T:
    """What follows from a built-in part's arguments, which cannot change, so that it is worked out only once."""
    if (known := vars(part).get("_once")) is None:
        return derive()
    if name not in known:
        known[name] = derive()
    return known[name]  # type: ignore[no-any-return]


def is_all_builtin(value: Any) -> bool:
    """Whether a part, and all among its arguments, is free of a user's classes and functions, which may be edited."""
    if isinstance(value, Part):
        return not value.__checked__ and once(
            value, "builtin", lambda: is_all_builtin(list(value.arguments().values()))
        )
    return all(map(is_all_builtin, value)) if isinstance(value, list | tuple) else not callable(value)


def _restore(cls: type[Part], choices: dict[str, Any]) -> Part:
    part = object.__new__(cls)
    vars(part).update(choices)
    return _seal(part)


def _seal(part: Part) -> Part:
    """Take the part's attributes for its arguments, derive the rest, and make it all read-only."""
    choices = dict(vars(part))
    part.derive()
    for value in vars(part).values():
        if isinstance(value, np.ndarray):
            value.flags.writeable = False
    vars(part).update(_choices=choices, _sealed=True)
    if not part.__checked__:
        vars(part).update(_once={})
    return part


def _same(a: Any, b: Any) -> bool:
    if a is None or b is None:
        return a is b
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_same(a[name], b[name]) for name in a)
    if isinstance(a, list | tuple) and type(a) is type(b):
        return len(a) == len(b) and all(map(_same, a, b))
    if is_sparse(a) or is_sparse(b):
        return a is b or (np.shape(a) == np.shape(b) and not (a != b).sum())
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return np.array_equal(a, b)
    return bool(a == b)


def _show(value: Any) -> str:
    if is_sparse(value):
        return f"<sparse array of shape {value.shape}>"
    if isinstance(value, np.ndarray):
        return repr(value.tolist()) if value.size <= 12 else f"<array of shape {value.shape}>"
    return value.__name__ if inspect.isfunction(value) else repr(value)
