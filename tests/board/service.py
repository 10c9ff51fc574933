# SPDX-License-Identifier: Apache-2.0
"""What the service's board tests share."""
import json
import shutil

import yaml

from tests.board.board import HERE


def run(board, scripts, **options):
    """Runs the scripts in one boot under systemd. Each finds the service as the last left it."""
    shutil.copy(HERE / "programs" / "service.sh", board.bin)
    board.compile("crash.c", "-pthread")
    jobs = board.run({name: f". /opt/bin/service.sh\n{script}" for name, script in scripts.items()},
                     "--systemd", timeout=1800, **options)
    for archive in board.folder.glob("*/*.tar"):
        shutil.unpack_archive(archive, archive.with_suffix(""))
        archive.unlink()
    for job in jobs.values():
        job.log.unlink(missing_ok=True)
    return jobs


def text(job, name):
    return (job.check().folder / name).read_text(errors="replace")


def properties(job, capture):
    listed = yaml.safe_load(text(job, f"{capture}/cstrace.yaml"))["properties"]
    return {item["name"]: item["value"] for item in listed}


def status(job, name):
    return dict(line.split(None, 1) for line in text(job, name).splitlines())


def events(job, kind):
    entries = map(json.loads, text(job, "journal.json").splitlines())
    return [entry for entry in entries if entry.get("CSTRACE_EVENT") == kind]


def milliseconds(value):
    number, unit = value.split()
    assert unit == "ms"
    return float(number)
