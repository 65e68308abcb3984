"""One block of one lane, played a round at a time, and put back as it was if a round fails."""

from collections.abc import Callable
from typing import Any, TypeVar

from ader_nb.compiler.arrays import Vector
from ader_nb.compiler.calls import Fault
from ader_nb.language.emitter import Unsupported
from ader_nb.language.interpreter import take_over
from ader_nb.language.program import NoRoom, UsersProgram, refusal, warn_of_python
from ader_nb.language.tables import UsersLayout

T = TypeVar("T")


class Stepper:
    """It plays in a `mode`, for a `reason`. Unless it `insists`, it goes on in Python where compiled code cannot."""

    def __init__(
        self, layout: UsersLayout, state: Vector, mode: str, reason: Unsupported | None, insists: bool
    ) -> None:
        self.mode, self._reason, self._insists = mode, reason if mode == "python" else None, insists
        self._program, self._state, self._memory = UsersProgram(layout), state, state.reshape(-1)
        self._bytes, self._before = self._memory.data.cast("B"), memoryview(bytearray(self._memory.nbytes))
        self._enter, self._table, self._address = self._program.enter, layout.address, state.ctypes.data
        self._words, self._has_users = self._program.open(state), bool(layout.users)
        if mode == "python":
            self._program.interpreted(state)

    def advance(self, first: int, last: int) -> None:
        """Play some rounds. It is for the work of an `attempt`."""
        self._enter(self._table, self._address, first, last)
        if self._reason and last:
            reason, self._reason = self._reason, None
            warn_of_python(reason)

    def play(self, t: int) -> None:
        """Attempt one round. Without users' code there is no other way to go on, and so less to prepare."""
        if self._has_users:
            return self.attempt(self.advance, t, t)
        self._before[:] = self._bytes
        try:
            self._enter(self._table, self._address, t, t)
        except BaseException:
            self._bytes[:] = self._before
            raise

    def attempt(self, work: Callable[..., T], *args: Any, keep: bool = True) -> T:
        """Do some work, and undo it if it fails, or unless it is to be kept."""
        self._before[:], interpreter = self._bytes, self._program.interpreter
        lives = interpreter and interpreter.frozen()
        try:
            result = work(*args)
            if keep:
                return result
            error = None
        except BaseException as raised:
            error = self._program.explain(raised, self._words[0]) if isinstance(raised, Fault) else raised
        self._bytes[:], self._words = self._before, self._program.open(self._state)
        if interpreter and lives:
            interpreter.revive(lives)
        if error is None:
            return result
        if isinstance(error, NoRoom) and self._program.grow():
            self._words = self._program.open(self._state)
            return self.attempt(work, *args, keep=keep)
        if interpreter or not isinstance(error, Unsupported):
            raise error
        return self._in_python(error, work, args, keep)

    def _in_python(self, reason: Unsupported, work: Callable[..., T], args: tuple[Any, ...], keep: bool) -> T:
        """Python shows whether what stopped compiled code is an error."""
        before = self._memory.copy()
        take_over(self._program.interpreted(self._state))
        try:
            result = self.attempt(work, *args, keep=keep)
            if self._insists:
                raise refusal(self.mode, reason)
            warn_of_python(reason)
        except BaseException:
            self._memory[:] = before
            self._program.compiled()
            raise
        self.mode = "python"
        return result

    def saved(self) -> dict[str, Any]:
        """All its state, to be pickled."""
        layout, interpreter = self._program.layout, self._program.interpreter
        found = {"slots": layout.names, "memory": self._memory.copy()}
        return found | {"lives": interpreter.exported()} if interpreter else found

    def restore(self, saved: dict[str, Any]) -> bool:
        """Take up what `saved` gave, if it fits."""
        if saved["slots"] != self._program.layout.names or saved["memory"].shape != self._memory.shape:
            return False
        self._memory[:] = saved["memory"]
        if "lives" in saved:
            self.mode, self._reason = "python", None
            self._program.interpreted(self._state).adopt(saved["lives"])
        return True
