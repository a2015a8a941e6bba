"""Usage: add_licences.py ENVIRONMENT UNPACKED_WHEEL

Copy into a wheel the licences of the conda packages whose libraries auditwheel put there.
"""

import json
import re
import shutil
import sys
from pathlib import Path


def main(environment: Path, wheel: Path) -> None:
    (licences,) = wheel.glob("*.dist-info/licenses")
    wanted = {re.sub(r"-[0-9a-f]{8}\b", "", path.name) for path in wheel.glob("rankhop.libs/*")}
    for record in environment.glob("conda-meta/*.json"):
        package = json.loads(record.read_text())
        found = wanted & {Path(name).name for name in package["files"]}
        if not found:
            continue
        wanted -= found
        folder = licences / package["name"]
        texts = Path(package["link"]["source"], "info", "licenses")
        folder.mkdir()
        if texts.exists():
            shutil.copytree(texts, folder, dirs_exist_ok=True)
        about = f"{package['name']} {package['version']}, from conda-forge: {package['license']}\n"
        (folder / "ABOUT").write_text(about)
    if wanted:
        sys.exit(f"no package of {environment} has {', '.join(sorted(wanted))}")


main(*map(Path, sys.argv[1:]))
