import pytest
from django.db import connection


@pytest.mark.sqlite
def test_a_custom_user_model(cluster, settings, tmp_path):
    cluster.settings |= {
        "ALLOWED_HOSTS": ["localhost"],
        "AUTH_USER_MODEL": "accounts.Account",
        "DATABASES": {"default": connection.settings_dict | {"NAME": str(tmp_path / "accounts.sqlite3")}},
        "INSTALLED_APPS": [
            *(app for app in settings.INSTALLED_APPS if app.startswith(("django.", "rest_", "flowx_"))),
            "tests.processes",
            "tests.production.accounts",
        ],
        "ROOT_URLCONF": "tests.production.accounts.urls",
    }
    cluster.manage("migrate", "--run-syncdb", "--skip-checks")
    operate = "from tests.production.accounts import operating; operating.main()"
    assert cluster.manage("shell", "--no-imports", "-c", operate).split() == ["operator@example.com"] * 2
