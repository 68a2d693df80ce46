import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Ticket",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("title", models.CharField(default="", max_length=50)),
                ("code", models.CharField(max_length=50, null=True, unique=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("new", "New"),
                            ("working", "Working"),
                            ("done", "Done"),
                            ("rejected", "Rejected"),
                            ("dropped", "Dropped"),
                        ],
                        default="new",
                        max_length=10,
                    ),
                ),
                (
                    "follows",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.DO_NOTHING, to="testapp.ticket"),
                ),
            ],
        ),
    ]
