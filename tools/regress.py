"""Runs pg_regress tests and isolation specs against a throwaway server."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass

from tools.host import BUILD, ROOT, ToolError, run, say
from tools.server import Server
from tools.stage import stage

TESTS = ROOT / "test"


@dataclass(frozen=True)
class Suite:
    name: str
    driver: str
    pattern: str

    def tests(self) -> list[str]:
        return sorted(path.stem for path in TESTS.glob(self.pattern))


REGRESS = Suite("regress", "regress/pg_regress", "sql/*.sql")
ISOLATION = Suite("isolation", "isolation/pg_isolation_regress", "specs/*.spec")


def run_suite(suite: Suite, version: int, variant: str, names: Sequence[str] = ()) -> None:
    names = names or suite.tests()
    say(f"{suite.name}: {len(names)} tests on PostgreSQL {version}, {variant} build")
    if not names:
        return
    staged = stage(version, variant)
    output = BUILD / f"{version}-{variant}" / suite.name
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir()
    with Server(staged) as server:
        try:
            run(
                staged.toolchain.directory("pgxs").parent.parent / "test" / suite.driver,
                f"--bindir={staged.directory('bindir')}",
                f"--inputdir={TESTS}",
                f"--outputdir={output}",
                "--load-extension=hnsw",
                *names,
                cwd=ROOT,
                env=server.client_env(),
            )
        except ToolError:
            shutil.copy(server.log_path, output)
            diffs = output / "regression.diffs"
            if diffs.exists():
                print("\n".join(diffs.read_text(errors="replace").splitlines()[:200]))
            print(server.crash_report())
            raise ToolError(f"{suite.name} failed; results and log are in {output}") from None
