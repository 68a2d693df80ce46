from tests.support.cluster import Cluster


def test_another_user_model_admin_site_and_database(tmp_path):
    env = {"DJANGO_SETTINGS_MODULE": "tests.admin.elsewhere.settings", "EXAMPLE_DATA_DIR": str(tmp_path)}
    visit = "from tests.admin.elsewhere.visit import mend_a_doubt; mend_a_doubt()"
    assert Cluster(tmp_path, env=env).manage("shell", "-v0", "-c", visit).strip() == "ch_1043 night@example.com"
