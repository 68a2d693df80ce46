class Router:
    def db_for_write(self, model, **hints):
        return "journal" if model._meta.app_label == "flowx_django" else None

    def allow_migrate(self, db, app_label, **hints):
        return (db == "journal") == (app_label == "flowx_django")
