# SPDX-License-Identifier: Apache-2.0
"""Builds programs for the virtual board, and runs shell scripts there."""
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
CPU_COUNTS = {"default": 2, "juno": 6, "hikey620": 8, "dragonboard410c": 4, "server": 2,
              "server-n1": 2}


@dataclass
class Job:
    """What a script left behind. @folder was its working directory."""
    folder: Path
    status: int
    stdout: str
    stderr: str

    @property
    def log(self):
        """The instructions traced since the job began, or since it last ran take-log."""
        return self.folder / "board.log"

    def check(self, status=0):
        assert self.status == status, f"status {self.status}\n{self.stdout}\n{self.stderr}"
        return self


class Board:
    """@folder is /host on the board. Its bin/ is copied to /opt/bin, which is in PATH."""

    def __init__(self, folder, machine="default", kernel="6.12"):
        self.folder, self.machine, self.kernel = folder, machine, kernel
        self.cpus = CPU_COUNTS[machine]
        self.bin = folder / "bin"
        self.bin.mkdir()

    def compile(self, source, *flags, name=None, target="aarch64-linux-gnu"):
        """Compiles a file, by default from programs/, into bin/, and returns the result's path."""
        source = HERE / "programs" / source
        output = self.bin / (name or source.stem)
        compiler = f"{target}-{'g++' if source.suffix == '.cc' else 'gcc'}"
        subprocess.run([compiler, "-O1", "-g", "-Wall", "-Werror", "-D_GNU_SOURCE", "-o", output,
                        source, *map(str, flags)], check=True)
        return output

    def run(self, scripts, *options, log=False, timeout=600):
        """Boots once, runs each of {name: script} in turn under `sh -e`, and gives {name: Job}.

        Each runs in a new folder /host/NAME. @options are those of `./run board`.
        """
        command = ["set -e", "mkdir -p /opt", "cp -r /host/bin /opt/", "chmod -R a+rX /opt",
                   "PATH=/opt/bin:$PATH"]
        for name, script in scripts.items():
            (self.folder / name).mkdir()
            (self.folder / name / ".script").write_text(script)
            command += [f"cd /host/{shlex.quote(name)}", "status=0",
                        "sh -e .script >>.stdout 2>>.stderr || status=$?", "echo $status >.status"]
            if log:
                command.append("take-log board.log")
        result = subprocess.run([HERE / "run", f"--timeout={timeout}", f"--machine={self.machine}",
                                 f"--kernel={self.kernel}", *map(str, options),
                                 *["--log"] * log, self.folder, "\n".join(command)],
                                capture_output=True, text=True, errors="replace", check=False)
        assert result.returncode == 0, result.stdout + result.stderr + self._unfinished(scripts)
        return {name: self._job(name) for name in scripts}

    def _read(self, name, file):
        path = self.folder / name / file
        return path.read_text(errors="surrogateescape") if path.exists() else ""

    def _job(self, name):
        return Job(self.folder / name, int(self._read(name, ".status")),
                   self._read(name, ".stdout"), self._read(name, ".stderr"))

    def _unfinished(self, names):
        for name in names:
            if not self._read(name, ".status"):
                return f"in job {name}:\n{self._read(name, '.stdout')}{self._read(name, '.stderr')}"
        return ""
