"""A virtual environment of ours on top of another Python, whose every change either finishes or is undone."""

from __future__ import annotations

import os
import sys

_housekeeping = True  # exempt from the operator's policy


class Overlay:
    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.work = prefix + ".work"  # what is ours, and no part of the environment
        if sys.platform == "win32":
            self.python = os.path.join(prefix, "Scripts", "python.exe")
            self.site_packages = os.path.join(prefix, "Lib", "site-packages")
        else:
            name = "pypy" if sys.implementation.name == "pypy" else "python"
            version = f"{sys.version_info[0]}.{sys.version_info[1]}{'t' if 't' in sys.abiflags else ''}"
            self.python = os.path.join(prefix, "bin", "python")
            self.site_packages = os.path.join(prefix, "lib", name + version, "site-packages")
        self._last_made = os.path.join(self.site_packages, "amkernel-base.pth")
        self._earlier = os.path.join(self.work, "earlier")
        self._unfinished = os.path.join(self.work, "unfinished")

    def exists(self) -> bool:
        return os.path.isfile(self._last_made) and os.path.isfile(self.python)

    def create(self, base_prefix: str) -> None:
        """Make the environment, or finish one whose making was cut short. The caller holds the lock."""
        import site
        import subprocess

        # An environment made from another sees only the Python under both, so name the packages of the one between.
        between = site.getsitepackages([base_prefix]) if base_prefix != sys.base_prefix else []
        sees_system = not between or sys.base_prefix in site.PREFIXES
        for name in ("python", "python3", f"python3.{sys.version_info[1]}"):
            if os.path.islink(link := os.path.join(self.prefix, "bin", name)):
                os.unlink(link)  # venv keeps a link to a Python that has moved
        python = getattr(sys, "_base_executable", sys.executable)
        flags = ["--without-pip", *(["--system-site-packages"] if sees_system else [])]
        done = subprocess.run([python, "-I", "-m", "venv", *flags, self.prefix], capture_output=True, check=False)
        if done.returncode:
            raise OSError((done.stderr + done.stdout).decode("utf-8", "replace").strip())
        draft = os.path.join(self.work, "base.pth")
        with open(draft, "w", encoding="ascii") as file:
            file.writelines(f"import site; site.addsitedir({folder!a})\n" for folder in filter(os.path.isdir, between))
        os.replace(draft, self._last_made)

    def lock(self) -> int | None:
        """Return a descriptor that holds the lock until it is closed, or None if another process has it."""
        os.makedirs(os.path.dirname(self.work), 0o700, exist_ok=True)
        os.makedirs(self.work, exist_ok=True)
        descriptor = os.open(os.path.join(self.work, "lock"), os.O_RDWR | os.O_CREAT, 0o600)
        try:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            os.close(descriptor)
            if isinstance(error, (BlockingIOError, PermissionError)):
                return None
            raise
        return descriptor

    def begin(self) -> None:
        """Remember the environment as it is. Installers replace files and never rewrite them, so links will do."""
        self.undo()
        _mirror(self.prefix, self._earlier)
        os.close(os.open(self._unfinished, os.O_WRONLY | os.O_CREAT, 0o600))

    def commit(self) -> None:
        import shutil

        os.unlink(self._unfinished)
        shutil.rmtree(self._earlier, ignore_errors=True)

    def undo(self) -> None:
        """Take back a change that was begun and not committed. If this is cut short too, the next call goes on."""
        if os.path.exists(self._unfinished):
            _mirror(self._earlier, self.prefix)
            self.commit()

    def recover(self) -> None:
        """Undo the change of a process that was killed, and leave alone one that is still under way."""
        try:
            if os.path.exists(self._unfinished) and (lock := self.lock()) is not None:
                try:
                    self.undo()
                finally:
                    os.close(lock)
        except OSError:
            pass  # the next install tries again, and reports it


def _mirror(source: str, target: str) -> None:
    """Give target the files of source, and no others."""
    import shutil

    wanted = _entries(source)
    os.makedirs(target, exist_ok=True)
    present = _entries(target)
    for name, entry in list(present.items()):
        if name not in wanted or _signature(entry) != _signature(wanted[name]):
            (shutil.rmtree if entry.is_dir(follow_symlinks=False) else os.unlink)(present.pop(name).path)
    for name, entry in wanted.items():
        path = os.path.join(target, name)
        if entry.is_dir(follow_symlinks=False):
            _mirror(entry.path, path)
        elif name in present:
            continue
        elif entry.is_symlink():
            os.symlink(os.readlink(entry.path), path)
        else:
            try:
                os.link(entry.path, path)
            except OSError:  # a file system without hard links
                shutil.copy2(entry.path, path)


def _entries(folder: str) -> dict[str, os.DirEntry[str]]:
    # Running kernels write bytecode at any time, and Python makes it again when it is stale.
    return {entry.name: entry for entry in os.scandir(folder) if entry.name != "__pycache__"}


def _signature(entry: os.DirEntry[str]) -> object:
    if entry.is_symlink():
        return os.readlink(entry.path)
    return entry.is_dir() or (entry.stat().st_size, entry.stat().st_mtime_ns)
