import re

from django.contrib.auth import authenticate

from example_project.providers import ledger


def test_the_demo_shows_four_endings_and_a_login_that_works(cluster, broker, tmp_path):
    printed = cluster.manage("demo", env={"EXAMPLE_DATA_DIR": str(tmp_path)})

    endings = re.findall(r"^order\.place \S+ is (\w+)", printed, re.MULTILINE)
    assert endings == ["completed", "compensated", "completed", "indeterminate"]
    assert "StepLost" in printed
    assert [entry.kind for entry in ledger.entries()].count("charge") == 4
    username, password = re.search(r"user: (\S+) +password: (\S+)", printed).groups()
    assert authenticate(username=username, password=password).is_superuser
