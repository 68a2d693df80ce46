import shutil
import subprocess
import venv

import pytest

from tests.packaging.running import PIP, run
from tests.support.cluster import ROOT


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """The working tree as a git repository, so that what .gitignore hides is missing as it would be for a user."""
    copy = tmp_path_factory.mktemp("repository")
    shutil.copytree(ROOT / "flowx_django", copy / "flowx_django")
    for name in (".gitignore", "LICENSE", "README.md", "pyproject.toml"):
        shutil.copy(ROOT / name, copy)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Release"]):
        subprocess.run([*git, *arguments], cwd=copy, check=True, capture_output=True)
    return copy


@pytest.fixture(scope="session")
def wheel(repository, tmp_path_factory):
    built = tmp_path_factory.mktemp("wheel")
    run(*PIP, "wheel", "--no-deps", repository, cwd=built)
    (wheel,) = built.iterdir()
    return wheel


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    """The python of an environment that starts empty."""
    directory = tmp_path_factory.mktemp("environment")
    venv.create(directory, symlinks=True)
    return directory / "bin" / "python"


@pytest.fixture
def install(environment, tmp_path):
    """Installs flowx-django afresh from a URL. Its dependencies stay from one test to the next."""

    def install(url, *others):
        pip = [*PIP, "--python", environment]
        run(*pip, "uninstall", "--yes", "flowx-django", cwd=tmp_path)
        run(*pip, "install", "--no-compile", f"flowx-django[postgres,redis] @ {url}", *others, cwd=tmp_path)
        return environment

    return install
