"""A real broker and real nodes, on loopback."""

import asyncio
import json
import os
import shutil
import signal
import socket
import subprocess
import sys

from searchlib.fleet.link import Broker
from searchlib.fleet.node import node_id_for
from tests.searchlib.chat import until


def nats_program():
    # Debian puts it in /usr/sbin, which only root has on its PATH.
    return shutil.which("nats-server", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Process:
    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.process = None

    def spawn(self, *command, env=None):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                command, cwd=self.folder, env=env, stdout=log, stderr=log
            )

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def kill(self):
        self.process.kill()
        self.process.wait()

    async def stop(self):
        self.process.terminate()
        return await asyncio.to_thread(self.process.wait, 60)


class NatsServer(Process):
    def __init__(self, folder, program, config):
        super().__init__(folder)
        self.program = program
        self.port = -1  # any that is free, and the same one after a restart
        (folder / "nats.conf").write_text(config)

    async def start(self):
        place = ("-a", "127.0.0.1", "-p", str(self.port), "--ports_file_dir", self.folder)
        self.spawn(self.program, *place, "-c", "nats.conf")

        async def listed():
            assert self.process.poll() is None, self.log
            files = self.folder.glob(f"*_{self.process.pid}.ports")
            return "".join(file.read_text() for file in files)

        self.port = int(json.loads(await until(listed))["nats"][0].rpartition(":")[2])
        self.url = f"nats://127.0.0.1:{self.port}"
        self.broker = Broker((self.url,))


class NodeProcess(Process):
    def __init__(self, folder, settings):
        super().__init__(folder)
        self.id = node_id_for(folder)
        self.env = os.environ | {name.upper(): str(value) for name, value in settings.items()}

    def start(self):
        env = self.env | {"BACKSCROLL_DATA_DIR": str(self.folder)}
        self.spawn(sys.executable, "-m", "bot", "node", env=env)
