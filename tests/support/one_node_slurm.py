"""A real Slurm of one node on loopback, with a munge of its own, for the length of a test module.

A module uses it with `from one_node_slurm import slurm`, and gives `slurm.environment` to whatever
is to talk to it.
"""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from waiting import wait_until

PATH = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch", "scancel", "scontrol", "sinfo", "squeue")
MOST_ARRAY_TASKS = 3

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=2
MaxArraySize={most_array_tasks}
NodeName={host} NodeAddr=127.0.0.1 CPUs={most_array_tasks}
PartitionName=main Nodes=ALL Default=YES
PartitionName=closed Nodes=ALL State=DOWN
"""


def free_ports(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


class Slurm:
    def __init__(self, folder):
        self.folder = folder
        self._daemons = []
        # The tests may themselves be a job of another Slurm, which they must never reach.
        foreign = ("SLURM", "SBATCH", "SQUEUE", "SCANCEL", "SINFO")
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith(foreign)
        }
        self.environment = {**inherited, "PATH": PATH, "SLURM_CONF": str(folder / "slurm.conf")}

    def __call__(self, *command):
        """Runs one of Slurm's commands, and gives the lines that it prints."""
        output = subprocess.check_output(list(map(str, command)), env=self.environment, text=True)
        return output.splitlines()

    def tasks(self, field, states="all"):
        """One of squeue's fields, such as %T, for each task."""
        return self("squeue", "--noheader", "--array", f"--states={states}", f"--format={field}")

    def cancel_all(self):
        self("scancel", "--quiet", f"--user={getpass.getuser()}")
        wait_until(lambda: not self("squeue", "--noheader"))

    @contextmanager
    def _daemon(self, *command):
        with (self.folder / "daemons.log").open("a") as log:
            # It ends even if the tests are killed.
            guarded = ["setpriv", "--pdeathsig=KILL", *map(str, command)]
            process = subprocess.Popen(guarded, env=self.environment, stdout=log, stderr=log)
        self._daemons.append(process)
        try:
            yield
        finally:
            process.kill()
            process.wait()

    def _wait_for(self, condition):
        def has_come():
            ended = any(daemon.poll() is not None for daemon in self._daemons)
            assert not ended, (self.folder / "daemons.log").read_text()
            return condition()

        wait_until(has_come)

    @contextmanager
    def running(self):
        folder = self.folder
        controller_port, node_port = free_ports(2)
        (folder / "slurm.conf").write_text(
            CONFIGURATION.format(
                host=socket.gethostname().partition(".")[0],
                controller_port=controller_port,
                node_port=node_port,
                user=getpass.getuser(),
                folder=folder,
                most_array_tasks=MOST_ARRAY_TASKS,
            )
        )
        (folder / "munge.key").touch(mode=0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        munge_options = [f"--{option}={folder}/munge.{end}" for option, end in files.items()]
        with ExitStack() as stack:
            stack.enter_context(self._daemon("munged", "--foreground", *munge_options))
            self._wait_for((folder / "munge.socket").exists)
            stack.enter_context(self._daemon("slurmctld", "-D"))
            self._wait_for(lambda: "Running as primary" in (folder / "daemons.log").read_text())
            stack.enter_context(self._daemon("slurmd", "-D"))
            self._wait_for(lambda: set(self("sinfo", "--noheader", "--format=%T")) == {"idle"})
            stack.callback(self.cancel_all)
            yield self


@pytest.fixture(scope="module")
def slurm():
    if missing := [name for name in PROGRAMS if not shutil.which(name, path=PATH)]:
        pytest.skip(f"Slurm is not installed: there is no {missing[0]}")
    if os.geteuid() != 0:
        pytest.skip("slurmd starts jobs only as root")
    if not socket.gethostbyname(socket.gethostname()).startswith("127."):
        pytest.skip("Slurm listens at the address of the host's name, and that is not on loopback")
    # Not in pytest's folder: munge wants a socket with a short path that everybody can reach.
    with tempfile.TemporaryDirectory(prefix="slurm-") as folder:
        os.chmod(folder, 0o755)
        with Slurm(Path(folder)).running() as cluster:
            yield cluster
