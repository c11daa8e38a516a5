"""A real MariaDB for tests, on loopback, with all its files in one folder."""

import getpass
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

USER, PASSWORD = "lineage", "made-up-for-tests"


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


class MysqlServer:
    """As a context manager it runs. `script` is run first, as the administrator, one statement a line."""

    def __init__(self, folder, script):
        self._folder, self._script = Path(folder), script
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def __enter__(self):
        folder = self._folder
        common = ["--no-defaults", f"--datadir={folder / 'data'}", f"--user={getpass.getuser()}"]
        common += ["--innodb-log-file-size=4M", "--innodb-buffer-pool-size=16M"]
        common += [f"--tmpdir={folder}"]  # a starting server deletes the temporary tables found there
        subprocess.run([program("mariadb-install-db"), *common], check=True, capture_output=True, timeout=120)
        account = f"GRANT ALL ON *.* TO {USER}@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';"
        (folder / "init.sql").write_text(f"{account}\n{self._script}\n")
        options = [
            "--bind-address=127.0.0.1",
            f"--port={self.port}",
            "--skip-name-resolve",
            "--socket=own.sock",
        ]
        options += [f"--init-file={folder / 'init.sql'}", f"--log-error={folder / 'server.log'}"]
        self._process = subprocess.Popen([program("mariadbd"), *common, *options], stderr=subprocess.DEVNULL)
        log, deadline = folder / "server.log", time.monotonic() + 120
        while not (log.exists() and "ready for connections" in log.read_text()):
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.__exit__()
                raise RuntimeError(f"MariaDB did not start: {log.read_text() if log.exists() else ''}")
            time.sleep(0.05)
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait(60)
