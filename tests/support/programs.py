import os
import shutil
from pathlib import Path

import pytest

REQUIRE_ALL = "FLOWX_REQUIRE_SERVERS"


def find_program(name):
    """The program's path or None. Debian keeps PostgreSQL's and PgBouncer's off a user's PATH."""
    debian = [*sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True), "/usr/sbin"]
    return shutil.which(name, path=os.pathsep.join(map(str, [*os.get_exec_path(), *debian])))


def require_program(name):
    """The program's path. Without it the test is skipped, or fails where no skip is allowed."""
    path = find_program(name)
    if path is None:
        (pytest.fail if os.environ.get(REQUIRE_ALL) else pytest.skip)(f"{name} is not installed")
    return path
