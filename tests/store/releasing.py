"""Has a build of snapval write the database and the recordings that every later one must read.

python -m tests.store.releasing PROGRAM
"""

import json
import shlex
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.infiniband.recorded import WINDOWS
from tests.store.sql import dump, query
from tests.windows import unpack

RELEASED = Path(__file__).parent / "released"
_HOSTS = {"gpu02": {}, "sm01": {"discover": True, "pkeys": True}, "sm02": {}}


def write(program, folder):
    def run(line, code):
        ended = subprocess.run([program, *shlex.split(line)], cwd=folder, capture_output=True, text=True, check=False)
        assert ended.returncode == code, (line, ended.stdout, ended.stderr)
        return ended.stdout

    unpack("spine_restart", folder / "ethernet")
    shutil.unpack_archive(WINDOWS / "link_removed.tar.xz", folder / "subnet", filter="data")
    hosts = {name: {"host": f"{name}.invalid", "platform": "infiniband", **more} for name, more in _HOSTS.items()}
    (folder / "subnet" / "inventory.yaml").write_text(json.dumps({"devices": hosts}))

    plan = "--expect 'restart spine1' --expect 'restart spine2'"
    run(f"pre ROLL -i ethernet/inventory.yaml {plan} --from ethernet/pre --record ROLL/pre", 0)
    run("post ROLL --done spine1 --from ethernet/post --record ROLL/post", 0)
    run("pre IB -i subnet/inventory.yaml --from subnet/pre --record IB/pre", 0)
    for finding in json.loads(run("post IB --from subnet/post --record IB/post --json -", 3))["findings"]:
        if finding["class"] == "unintended":
            run(f"accept IB {finding['id']} --reason 'cable on order'", 0)

    (folder / "dump.sql").write_text(dump(folder / "snapval.db"))
    ((schema,),) = query(folder / "snapval.db", "SELECT max(name) FROM _sqlite_migrations")
    with tarfile.open(RELEASED / f"{schema}.tar.xz", "x:xz") as archive:
        for name in ("dump.sql", "ROLL", "IB"):
            archive.add(folder / name, name)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        write(sys.argv[1], Path(scratch))
