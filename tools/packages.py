"""Makes the source archive and the Debian packages, from the last commit."""

import json
import shutil
import tempfile
from pathlib import Path

from tools import debian
from tools.host import BUILD, ROOT, run, say

DIST = BUILD / "dist"


def source_archive() -> Path:
    """A zip file in the form that PGXN takes."""
    git = debian.require("git", "git")
    meta = json.loads(run(git, "show", "HEAD:META.json", capture=True, cwd=ROOT))
    name = f"{meta['name']}-{meta['version']}"
    archive = DIST / f"{name}.zip"
    DIST.mkdir(parents=True, exist_ok=True)
    run(git, "archive", f"--prefix={name}/", f"--output={archive}", "HEAD", cwd=ROOT)
    say(f"wrote {archive}")
    return archive


def clone(target: Path) -> Path:
    run(debian.require("git", "git"), "clone", "--quiet", ROOT.as_uri(), target, capture=True)
    return target


def debian_packages() -> list[Path]:
    """Packages for each PostgreSQL version that the distribution supports."""
    debian.require("dh", "debhelper", "build-essential")
    pg_buildext = debian.require("pg_buildext", "postgresql-common")
    DIST.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="hnsw-") as scratch:
        source = clone(Path(scratch) / "hnsw")
        for version in run(pg_buildext, "supported-versions", capture=True, cwd=source).split():
            if not Path(f"/usr/include/postgresql/{version}/server").exists():
                debian.install(f"postgresql-server-dev-{version}")
        run(pg_buildext, "updatecontrol", cwd=source)
        say("building the Debian packages")
        run("dpkg-buildpackage", "--build=binary", "--no-sign", capture=True, cwd=source)
        built = [Path(shutil.copy(path, DIST)) for path in sorted(Path(scratch).glob("*.deb"))]
    for package in built:
        say(f"wrote {package}")
    return built
