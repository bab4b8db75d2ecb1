"""A PostgreSQL server of our own: in a temporary folder, on a Unix socket there, and never as root."""

import os
import pwd
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

HOME = Path("usr/lib/postgresql/15")
SHARED = Path("usr/share/postgresql/15")
PROGRAMS = "/" / HOME / "bin"
SETTINGS = """
listen_addresses = ''
unix_socket_directories = '{folder}'
fsync = off
autovacuum = off
jit_provider = 'tessera'
"""


class Server:
    """A server finds its libraries from where its program is. So a copy of that can have a provider that is not
    installed."""

    def __init__(self, folder: Path, provider: Path) -> None:
        self.folder = folder
        self.libraries = folder / HOME / "lib"
        self.log = folder / "log"
        self.account = pwd.getpwnam("nobody") if os.getuid() == 0 else None
        self.is_running = False
        for made in (self.libraries / "bitcode", folder / HOME / "bin", (folder / SHARED).parent):
            made.mkdir(parents=True)
        (folder / SHARED).symlink_to("/" / SHARED)
        for library in [*("/" / HOME).glob("lib/*"), *("/" / HOME).glob("lib/bitcode/*")]:
            if library.name not in ("bitcode", provider.name):
                (folder / library.relative_to("/")).symlink_to(library)
        shutil.copy(provider, self.libraries)
        for program in ("postgres", "initdb", "pg_ctl"):
            shutil.copy(PROGRAMS / program, folder / HOME / "bin")
        if self.account:
            os.chown(folder, self.account.pw_uid, self.account.pw_gid)
        self.manage("initdb", "--no-sync", "--username=tessera", "--auth=trust", "--encoding=UTF8", "--locale=C")
        with open(folder / "data/postgresql.conf", "a") as settings:
            settings.write(SETTINGS.format(folder=folder))

    def manage(self, program: str, *arguments: str, fallback: str = "never") -> None:
        account = self.account
        done = subprocess.run([self.folder / HOME / "bin" / program, "-D", "data", *arguments], cwd=self.folder,
                              env={"PATH": os.defpath, "TESSERA_FALLBACK": fallback}, capture_output=True, text=True,
                              user=account.pw_uid if account else None, group=account.pw_gid if account else None,
                              extra_groups=[] if account else None)
        if done.returncode != 0:
            raise RuntimeError(done.stdout + done.stderr + (self.log.read_text() if self.log.exists() else ""))

    def start(self, fallback: str = "never", options: str = "") -> None:
        """Or starts it again, with an empty log."""
        self.stop()
        self.log.unlink(missing_ok=True)
        self.manage("pg_ctl", "start", "--log", str(self.log), "--options", options, fallback=fallback)
        self.is_running = True

    def stop(self) -> None:
        if self.is_running:
            self.manage("pg_ctl", "stop", "--mode=fast")
        self.is_running = False

    def session(self, script: str) -> subprocess.CompletedProcess[str]:
        """It goes on after an error."""
        return subprocess.run([PROGRAMS / "psql", "--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--host",
                               self.folder, "--username=tessera", "postgres"], input=script, capture_output=True,
                              text=True, env={"PGCLIENTENCODING": "UTF8"})

    def query(self, script: str) -> str:
        done = self.session(script)
        if done.returncode != 0 or "ERROR" in done.stderr:
            raise RuntimeError(done.stderr)
        return done.stdout


@contextmanager
def server_with(provider: Path) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder), provider)
        try:
            yield server
        finally:
            server.stop()
