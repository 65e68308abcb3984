"""The list of a store's finished chunks: a file that only grows, with one line of JSON for each."""

import collections
import json
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import NamedTuple

from ader_nb.storage.common import flush, flush_folder, sync

_FLUSHERS = 8


class Entry(NamedTuple):
    """Chunk `number` of a point holds its first `replicates`. Of two entries for one chunk, the later counts."""

    point: int
    number: int
    replicates: int
    #: The variables that have no replicates, which are sums over the chunks.
    totals: dict[str, list[float]]
    trouble: dict[str, str]


class Journal:
    """The `entries` by (point, number)."""

    def __init__(self, file: Path) -> None:
        self._file, self._committer = file, ThreadPoolExecutor(1, "ader_nb")
        self._waiting: collections.deque[tuple[Entry, list[Path]]] = collections.deque()
        self._commits: collections.deque[Future[None]] = collections.deque()
        self.entries: dict[tuple[int, int], Entry] = {}
        for line in file.read_bytes().splitlines() if file.exists() else []:
            try:
                entry = Entry(**json.loads(line))
            except (ValueError, TypeError):
                continue  # A line that a crash cut short. Its chunk is done again.
            self.entries[entry.point, entry.number] = entry

    def add(self, entry: Entry, files: list[Path]) -> None:
        """Append an entry once its files are on the disk. Another thread waits for that, for many entries at a time."""
        self._waiting.append((entry, files))
        self._commits.append(self._committer.submit(self._commit))
        while self._commits and self._commits[0].done():
            self._commits.popleft().result()

    def wait(self) -> None:
        """Return when all that was added is on the disk."""
        commits, self._commits = self._commits, collections.deque()
        wait(commits)
        for each in commits:
            each.result()

    def _commit(self) -> None:
        if not (waiting := [self._waiting.popleft() for _ in range(len(self._waiting))]):
            return
        entries, files = [entry for entry, _ in waiting], [file for _, own in waiting for file in own]
        folders = {each for parent in {file.parent for file in files} for each in (parent, *parent.parents)}
        with ThreadPoolExecutor(_FLUSHERS) as pool:
            list(pool.map(flush, files))
            list(pool.map(flush_folder, folders.difference(self._file.parents[1].parents)))
        with self._file.open("ab") as stream:
            # The line break comes first, to end whatever an earlier crash left.
            stream.write("".join(f"\n{json.dumps(entry._asdict())}" for entry in entries).encode())
            stream.flush()
            sync(stream.fileno())
        if not self.entries:
            flush_folder(self._file.parent)
        self.entries.update({(entry.point, entry.number): entry for entry in entries})
