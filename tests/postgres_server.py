"""A real PostgreSQL for tests and benchmarks, on loopback, with all its files in one folder."""

import glob
import itertools
import os
import pwd
import secrets
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

USER = "lineage"


def programs_folder():
    """Where initdb is: on the PATH, or where Debian puts it. None if PostgreSQL is not installed."""
    debian = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"), key=lambda path: float(path.split("/")[4]))
    found = shutil.which("initdb") or (debian[-1] if debian else None)
    return found and Path(found).resolve().parent


class PostgresServer:
    """It may be stopped and started again, and keeps its port and its data. As a context manager it runs."""

    def __init__(self, folder, *, fsync=False):
        self.password = secrets.token_hex(8)
        self.port = _free_port()
        self._folder = Path(folder)
        self._fsync = fsync
        self._numbers = itertools.count(1)
        # PostgreSQL refuses to run as root.
        self._account = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
        self._home = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    @property
    def is_running(self):
        return bool(self._home) and (self._home / "data" / "postmaster.pid").exists()

    def start(self):
        self._home = self._home or self._initialize()
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "''",
            "fsync": "on" if self._fsync else "off",
        }
        options = " ".join(f"-c {name}={value}" for name, value in settings.items())
        self._run("pg_ctl", "start", "--wait", "-D", "data", "-l", "server.log", "-o", options)
        return self

    def stop(self, mode="fast"):
        """`mode="immediate"` is a crash."""
        if self.is_running:
            self._run("pg_ctl", "stop", "--wait", "-D", "data", "-m", mode)

    def url(self, database="postgres"):
        return f"postgresql://{USER}:{self.password}@127.0.0.1:{self.port}/{database}"

    def create_database(self, name=None, *options):
        """Make an empty database, and return its name. `options` are those of createdb."""
        name = name or f"test_{next(self._numbers)}"
        self._run("createdb", "--maintenance-db", self.url(), *options, name)
        return name

    def _initialize(self):
        self._folder.mkdir(parents=True, exist_ok=True)
        # pytest's folders are closed to other users, so the server's account gets one that it can reach.
        self._scratch = self._account and tempfile.TemporaryDirectory(prefix="lineage-postgres-")
        self._home = home = Path(self._scratch.name) if self._scratch else self._folder
        (home / "password").write_text(self.password)
        if self._account:
            for path in (home, home / "password"):
                os.chown(path, self._account.pw_uid, self._account.pw_gid)
        access = ("-U", USER, "--pwfile", "password", "--auth", "scram-sha-256")
        self._run("initdb", "-D", "data", "-E", "UTF8", "--locale", "C", "--no-sync", *access)
        return home

    def _run(self, program, *arguments):
        folder = programs_folder()
        if folder is None:
            raise FileNotFoundError("PostgreSQL is not installed: apt-get install postgresql")
        account = self._account
        identity = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []} if account else {}
        result = subprocess.run(
            [folder / program, *arguments],
            cwd=self._home,
            capture_output=True,
            text=True,
            timeout=120,
            **identity,
        )
        if result.returncode:
            log = self._home / "server.log"
            raise RuntimeError(f"{program} failed: {result.stderr}{log.read_text() if log.exists() else ''}")


class Relay:
    """Passes connections on to the server's port, and misbehaves as a network can."""

    def __init__(self, port):
        #: While it is clear, nothing passes and nothing is refused.
        self.flowing = threading.Event()
        self.flowing.set()
        #: The next COMMIT reaches the server, and the connection breaks before the answer.
        self.loses_an_answer = False
        self.bytes_from_server = 0
        self._target = port
        self._listener = socket.create_server(("127.0.0.1", 0))

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.flowing.set()
        _hang_up(self._listener)

    def url(self, direct):
        return direct.replace(f":{self._target}/", f":{self._listener.getsockname()[1]}/")

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                server = socket.create_connection(("127.0.0.1", self._target))
                for ends in ((client, server, False), (server, client, True)):
                    threading.Thread(target=self._pass, args=ends, daemon=True).start()

    def _pass(self, source, destination, is_answer):
        with suppress(OSError):
            while data := source.recv(65536):
                self.flowing.wait()
                if is_answer and self.loses_an_answer and b"COMMIT\0" in data:
                    self.loses_an_answer = False
                    break
                self.bytes_from_server += len(data) * is_answer
                destination.sendall(data)
        _hang_up(source)
        _hang_up(destination)


def _hang_up(wire):
    with wire, suppress(OSError):
        wire.shutdown(socket.SHUT_RDWR)


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
