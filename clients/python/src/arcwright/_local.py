"""A private server, as a child process."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path


class LocalServer:
    """It has credentials of its own, since other users can reach loopback too."""

    def __init__(self, program: str | os.PathLike[str], store: str | os.PathLike[str] | None) -> None:
        if not (found := shutil.which(program)):
            raise FileNotFoundError(f"there is no program {os.fspath(program)!r}; install Arcwright, or use connect()")
        self._folder = tempfile.TemporaryDirectory(prefix="arcwright-")
        folder = Path(self._folder.name)
        self.credentials, address, log = folder / "credentials", folder / "address", folder / "log"
        subprocess.run([found, "credentials", self.credentials], check=True, stdout=subprocess.DEVNULL)
        command = [found, "serve", "--listen=127.0.0.1:0", "--stop-at-eof", "--drain-time=0", "--log-level=info"]
        command += [f"--credentials={self.credentials}", f"--address-file={address}"]
        command += [f"--store={os.fspath(store or folder / 'store')}"]
        with log.open("wb") as errors:
            # In a session of its own it survives Ctrl-C, and the pipe ends it however this process ends.
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=errors, start_new_session=True)
        while not (address.exists() and "listening on" in log.read_text()):
            if self._process.poll() is not None:
                message = log.read_text().strip()
                self.stop()
                raise RuntimeError(f"the server did not start: {message}")
            time.sleep(0.002)
        self.address = address.read_text().strip()

    def stop(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._folder.cleanup()
