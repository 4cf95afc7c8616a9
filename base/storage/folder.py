"""A folder on disk or in an object store, in which a file appears whole or not at all."""

import contextlib
import errno
import functools
import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from ..addresses import shown, without_secrets
from ..errors import SkerryError

FORMAT = 3
LOCK = ".lock"
ANY_NAME = "*"


class Folder:
    """`location` is a path or an address such as `s3://bucket/run`. None is a temporary folder."""

    def __init__(self, location: str | os.PathLike[str] | None) -> None:
        self.durable = location is not None
        self.is_claimed = False
        self.stand_ins: dict[str, bytes] = {}  # read in place of these files, which could not be upgraded
        self._renamed_in: set[Path] = set()  # local folders whose new names are not durable yet
        self._deferred: dict[str, Callable[[], None]] = {}
        self._location = os.fspath(location or ".")
        self.files, self.is_local = fs.LocalFileSystem(), True
        if "://" in self._location:
            with self._explained("open", ""):
                self.files, root = fs.FileSystem.from_uri(self._location)
            self.root, self.is_local = root.rstrip("/"), isinstance(self.files, fs.LocalFileSystem)
        elif self.durable:
            self.root = Path(self._location).expanduser().absolute().as_posix().rstrip("/")

    @functools.cached_property
    def root(self) -> str:
        """Its path in its file system. A temporary folder is made only now, and lasts as long as this object."""
        self._temporary = tempfile.TemporaryDirectory(prefix="skerry-")
        return Path(self._temporary.name).as_posix()

    def __getstate__(self) -> dict[str, Any]:
        while self._deferred:
            self._deferred.popitem()[1]()
        return {key: value for key, value in vars(self).items() if key != "_temporary"}

    def __str__(self) -> str:
        return shown(self._location) if self.durable else self.root

    def exists(self, name: str = "") -> bool:
        """Whether there is such a file or subfolder."""
        with self._explained("read", name):
            return bool(self.files.get_file_info(self._path(name)).type != fs.FileType.NotFound)

    def names(self, folder: str = "") -> list[str]:
        """What is in a subfolder, sorted, without hidden files."""
        with self._explained("read", folder):
            found = self.files.get_file_info(fs.FileSelector(self._path(folder), allow_not_found=True))
        return sorted(one.base_name for one in found if not one.base_name.startswith("."))

    def files_within(self) -> list[str]:
        """The names of all its files, those in subfolders too, without hidden ones."""
        with self._explained("read", ""):
            found = self.files.get_file_info(fs.FileSelector(self.root, recursive=True))
        return [one.path[len(self.root) + 1 :] for one in found if one.is_file and not one.base_name.startswith(".")]

    def require_empty(self) -> None:
        """Raise if anything is here."""
        if self.exists("run.toml"):
            remedy = f"Choose another --out, or continue it: skerry resume {self}"
            raise SkerryError(f"{self} already holds a run, which is never overwritten. {remedy}")
        if self.names():
            raise SkerryError(f"{self} already exists and is not empty. Choose a new folder for --out.")

    def read(self, name: str) -> bytes:
        """A file's content."""
        if name in self.stand_ins:
            return self.stand_ins[name]
        with self._explained("read", name):
            try:
                with self.files.open_input_file(self._path(name)) as file:
                    return bytes(file.read())
            except FileNotFoundError:
                raise DamagedFile(f"{name} is missing from {self}.") from None

    def read_json(self, name: str, keys: Iterable[str] = ()) -> Any:
        """A JSON object that has at least these keys."""
        content = self.read(name)
        with self._parsing(name):
            value = json.loads(content)
            if missing := [key for key in keys if key not in value]:
                raise ValueError(f"it lacks {missing[0]!r}")
            return value

    def read_table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        """A Parquet file, or a folder of parts."""
        with self._explained("read", name):
            is_folder = self.files.get_file_info(self._path(name)).type == fs.FileType.Directory
        source = list(self.read_parts(name, columns)) if is_folder else pa.BufferReader(self.read(name))
        with self._parsing(name):
            if is_folder:
                return pa.concat_tables(source, promote_options="permissive")
            return pq.ParquetFile(source, page_checksum_verification=True).read(columns, use_threads=False)

    def read_parts(self, name: str, columns: list[str] | None = None) -> Iterator[pa.Table]:
        """A folder of parts, one at a time, for tables that may not fit in memory."""
        return (self.read_table(part_name(name, number), columns) for number in range(len(self.names(name))))

    def write(self, name: str, content: bytes) -> None:
        """Make or replace a file."""
        with self._explained("write", name):
            if self.is_local:
                self._replace_local(Path(self._path(name)), content)
            else:  # an object appears only once its upload is complete
                with self.files.open_output_stream(self._path(name)) as file:
                    file.write(content)

    def append(self, name: str, content: bytes, syncs: bool) -> None:
        """Add to a local file, or make an object. That outlasts this process at once, and the machine if it `syncs`."""
        if not self.is_local:
            self.write(name, content)
            return
        with self._explained("write", name):
            path = Path(self._path(name))
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                self._renamed_in |= {path.parent, path.parent.parent}
            with path.open("ab") as file:
                file.write(content)
                if syncs:
                    file.flush()
                    os.fsync(file.fileno())
                    self._sync_names()

    def write_when_needed(self, name: str, write: Callable[[], None]) -> None:
        """Call `write` now or, in a temporary folder, only once that name is asked for. `ANY_NAME` is any other."""
        if self.durable:
            write()
            return
        if earlier := self._deferred.pop(name, None):
            earlier()
        self._deferred[name] = write

    def write_json(self, name: str, value: Any) -> None:
        """Make or replace a JSON file."""
        self.write(name, json_bytes(value))

    def write_table(self, name: str, table: pa.Table) -> None:
        """Make or replace a Parquet file."""
        self.write(name, parquet_bytes(table))

    def remove(self, name: str) -> None:
        """Remove a file, if it is there."""
        with self._explained("remove", name), contextlib.suppress(FileNotFoundError):
            if self._renamed_in and self.exists(name):
                self._sync_names()  # what takes its place must outlast a power cut first
            self.files.delete_file(self._path(name))

    def remove_folder(self, name: str) -> None:
        """Remove a subfolder with all that it holds, if it is there."""
        if self.exists(name):
            with self._explained("remove", name):
                self.files.delete_dir(self._path(name))

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other processes from writing here. Object stores have no locks."""
        with contextlib.ExitStack() as stack:
            if self.durable and not self.is_claimed:
                if self.is_local:
                    stack.callback(self._locked().release)
                self.is_claimed, self.stand_ins = True, {}
                stack.callback(setattr, self, "is_claimed", False)
            yield
            with self._explained("write", ""):
                self._sync_names()

    def _locked(self) -> Any:
        if "runtime_resources" in Path(self.root).parts:
            raise SkerryError(
                f"{self} is inside a Ray job's working directory, which is deleted after the job. "
                "Give --out an absolute path or an address such as s3://bucket/run."
            )
        import filelock

        lock = filelock.FileLock(self._path(LOCK), blocking=False)
        with self._explained("write", ""):
            try:
                Path(self.root).mkdir(parents=True, exist_ok=True)
                lock.acquire()
            except filelock.Timeout:
                raise SkerryError(f"Another process is using {self}. Wait for it to end, or stop it.") from None
        return lock

    def _replace_local(self, path: Path, content: bytes) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}.draft")
        try:
            with draft.open("wb") as file:
                file.write(content)
                if self.durable:
                    file.flush()
                    os.fsync(file.fileno())
            draft.replace(path)
            if self.durable:
                self._renamed_in |= {path.parent, Path(self.root)}
        finally:
            draft.unlink(missing_ok=True)

    def _sync_names(self) -> None:
        while self._renamed_in and os.name == "posix":  # Windows cannot open a folder
            with contextlib.suppress(FileNotFoundError):
                descriptor = os.open(self._renamed_in.pop(), os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                except OSError as error:
                    if error.errno != errno.EINVAL:  # as some network file systems answer for a folder
                        raise
                finally:
                    os.close(descriptor)

    def _path(self, name: str) -> str:
        if write := self._deferred.pop(name.partition("/")[0], None) or self._deferred.pop(ANY_NAME, None):
            write()
        return f"{self.root}/{name}" if name else self.root

    @contextlib.contextmanager
    def _explained(self, verb: str, name: str) -> Iterator[None]:
        try:
            yield
        except SkerryError:
            raise
        except (OSError, ValueError, pa.ArrowException) as error:
            reason = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else str(error)
            reason = without_secrets(reason, self._location).rstrip(".")
            place = f"{name} in {self}" if name else self
            raise StorageError(f"Cannot {verb} {place}: {reason}.") from None

    @contextlib.contextmanager
    def _parsing(self, name: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, TypeError, pa.ArrowException) as error:
            reason = " ".join(str(error).split())[:120].rstrip(".")
            raise DamagedFile(f"{name} in {self} is damaged: {reason}.") from None


class StorageError(SkerryError):
    """The storage failed. Unless it is a `DamagedFile`, that may pass, and says nothing about what is stored."""


class DamagedFile(StorageError):
    """The storage answered, and the file is missing or is not what was written."""


def part_name(table: str, number: int) -> str:
    """Where a part of a growing table is kept."""
    return f"{table}/part-{number:07d}.parquet"


def json_bytes(value: Any) -> bytes:
    """A value as a JSON file that people can read."""
    return (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode()


def parquet_bytes(table: pa.Table, compression: str = "snappy") -> bytes:
    """A table as a Parquet file, whose pages carry checksums."""
    sink = pa.BufferOutputStream()
    # Without Arrow's own schema, coded text reads back as plain text. Only that schema can hold metadata.
    coded = [field.name for field in table.schema if pa.types.is_dictionary(field.type)]
    pq.write_table(
        table, sink, store_schema=bool(table.schema.metadata), use_dictionary=coded, compression=compression,
        write_statistics=False, write_page_checksum=True,
    )  # fmt: skip
    return bytes(sink.getvalue())


def check_format(stored: Mapping[str, Any], what: str) -> None:
    """Raise unless this release can read what is stored."""
    if not isinstance(stored, Mapping) or not isinstance(stored.get("format"), int):
        raise DamagedFile(f"{what} is damaged: it does not say its format.")
    if stored["format"] > FORMAT:
        raise SkerryError(
            f"{what} has format {stored['format']}, but this Skerry reads up to format {FORMAT}. Upgrade Skerry."
        )
