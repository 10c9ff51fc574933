# SPDX-License-Identifier: Apache-2.0
"""Opens local files in headless Chromium, and fetches speedscope to open in it."""
import subprocess
from pathlib import Path

SPEEDSCOPE = "1.25.0"


def open_page(url, folder):
    """The page once its scripts have run, and what they logged. It leaves folder/page.png."""
    result = subprocess.run(
        ["chromium", "--headless", "--no-sandbox", "--no-first-run", "--disable-dev-shm-usage",
         "--disable-background-networking", "--disable-component-update", "--allow-file-access-from-files",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--use-angle=swiftshader", "--enable-unsafe-swiftshader",
         f"--user-data-dir={folder}/browser", "--window-size=1240,700", "--virtual-time-budget=10000",
         "--enable-logging=stderr", f"--screenshot={folder}/page.png", "--dump-dom", url],
        capture_output=True, text=True, timeout=300, check=True)
    return result.stdout, [line for line in result.stderr.splitlines() if ":CONSOLE" in line]


def speedscope_page():
    script = (f'. "$0"; fill() {{ npm install --silent --ignore-scripts --prefix "$1" speedscope@{SPEEDSCOPE}; }}; '
              f"cached speedscope-{SPEEDSCOPE} fill")
    folder = subprocess.run(["bash", "-c", script, Path(__file__).parent.parent / "packages.sh"],
                            stdout=subprocess.PIPE, text=True, check=True).stdout.strip()
    return Path(folder) / "node_modules/speedscope/dist/release/index.html"
