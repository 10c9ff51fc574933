# SPDX-License-Identifier: Apache-2.0
"""Debian 12's qemu-user, which takes plugins. It is fetched into the cache on any host."""
import functools
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


@functools.cache
def qemu_user(name="qemu-aarch64"):
    """The command that runs it, to be followed by its options."""
    script = ". tests/packages.sh && . tests/board/lib/qemu.sh && qemu_user"
    folder = subprocess.run(["bash", "-c", script], cwd=ROOT, stdout=subprocess.PIPE, text=True,
                            check=True).stdout.strip()
    return ("/usr/bin/env", f"LD_LIBRARY_PATH={folder}/lib", f"{folder}/{name}",
            "-U", "LD_LIBRARY_PATH")
