import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="FlowInstance",
            fields=[
                ("id", models.UUIDField(editable=False, primary_key=True, serialize=False)),
                ("flow_name", models.CharField(max_length=255, verbose_name="flow")),
                ("version", models.IntegerField(default=1, verbose_name="version")),
                ("profile", models.CharField(default="durable", max_length=16, verbose_name="profile")),
                ("key", models.CharField(max_length=255, null=True, verbose_name="key")),
                ("owner", models.CharField(db_default="", default="", max_length=255, verbose_name="owner")),
                ("queue", models.CharField(db_default="", default="", max_length=255, verbose_name="queue")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("running", "Running"),
                            ("waiting", "Waiting"),
                            ("compensating", "Compensating"),
                            ("blocked", "Blocked"),
                            ("indeterminate", "Indeterminate"),
                            ("compensation_failed", "Compensation failed"),
                            ("paused", "Paused"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                            ("compensated", "Compensated"),
                            ("cancelled", "Cancelled"),
                            ("terminated", "Terminated"),
                        ],
                        default="pending",
                        max_length=24,
                        verbose_name="state",
                    ),
                ),
                ("reason", models.TextField(db_default="", default="", verbose_name="reason")),
                ("arguments", models.TextField(default="{}")),
                ("returned", models.TextField(null=True)),
                ("error", models.TextField(null=True)),
                ("context", models.TextField(null=True)),
                ("sensitive", models.TextField(db_default="", default="")),
                ("due_at", models.DateTimeField(null=True, verbose_name="due")),
                ("was_due_at", models.DateTimeField(null=True)),
                ("start_at", models.DateTimeField(null=True)),
                ("deadline_at", models.DateTimeField(null=True, verbose_name="deadline")),
                ("lease_token", models.CharField(max_length=32, null=True)),
                ("lease_owner", models.CharField(max_length=255, null=True, verbose_name="lease holder")),
                ("claims", models.IntegerField(db_default=0, default=0)),
                ("wakes", models.IntegerField(db_default=0, default=0)),
                ("sequence", models.IntegerField(db_default=0, default=0)),
                ("needs_code", models.BooleanField(db_default=True, default=True)),
                ("step_name", models.CharField(db_default="", default="", max_length=255)),
                ("step_since", models.DateTimeField(null=True)),
                ("position", models.IntegerField(null=True)),
                ("awaited", models.BooleanField(db_default=False, default=False)),
                ("turn", models.IntegerField(null=True)),
                ("relay", models.CharField(max_length=16, null=True)),
                ("owes_undo", models.BooleanField(db_default=False, default=False)),
                ("lock", models.CharField(max_length=255, null=True, verbose_name="lock")),
                ("holds_lock", models.BooleanField(db_default=False, default=False)),
                ("tracked_model", models.CharField(max_length=255, null=True)),
                ("tracked_pk", models.CharField(max_length=255, null=True)),
                ("created_at", models.DateTimeField(verbose_name="created")),
                ("updated_at", models.DateTimeField(verbose_name="updated")),
                ("ended_at", models.DateTimeField(null=True, verbose_name="ended")),
                (
                    "parent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="children",
                        to="flowx_django.flowinstance",
                    ),
                ),
                (
                    "root",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="descendants",
                        to="flowx_django.flowinstance",
                    ),
                ),
            ],
            options={
                "verbose_name": "flow instance",
                "verbose_name_plural": "flow instances",
                "db_table": "flowx_instance",
                "permissions": [
                    ("view_payloads", "Can see the arguments, results and errors of flow instances"),
                    ("repair_flowinstance", "Can repair flow instances"),
                    ("start_flowinstance", "Can start flow instances"),
                    ("signal_flowinstance", "Can signal flow instances"),
                    ("cancel_flowinstance", "Can cancel flow instances"),
                ],
                "default_permissions": ("view",),
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="CompensatingFlowInstance",
            fields=[],
            options={
                "verbose_name": "compensating instance",
                "verbose_name_plural": "Compensating",
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("flowx_django.flowinstance",),
        ),
        migrations.CreateModel(
            name="IndeterminateFlowInstance",
            fields=[],
            options={
                "verbose_name": "indeterminate instance",
                "verbose_name_plural": "Indeterminate",
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("flowx_django.flowinstance",),
        ),
        migrations.CreateModel(
            name="StuckFlowInstance",
            fields=[],
            options={
                "verbose_name": "stuck instance",
                "verbose_name_plural": "Stuck",
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("flowx_django.flowinstance",),
        ),
        migrations.CreateModel(
            name="InboxMessage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=8)),
                ("name", models.CharField(default="", max_length=255)),
                ("key", models.CharField(max_length=255, null=True)),
                ("payload", models.TextField()),
                ("delivered", models.BooleanField(default=False)),
                ("consumed", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField()),
                (
                    "instance",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="inbox",
                        to="flowx_django.flowinstance",
                    ),
                ),
            ],
            options={
                "db_table": "flowx_inbox",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="JournalEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sequence", models.IntegerField()),
                ("kind", models.CharField(max_length=24)),
                ("position", models.IntegerField(null=True)),
                ("undo", models.BooleanField(default=False)),
                ("name", models.CharField(default="", max_length=255)),
                ("token", models.CharField(max_length=32)),
                ("data", models.TextField()),
                ("created_at", models.DateTimeField()),
                (
                    "instance",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="entries",
                        to="flowx_django.flowinstance",
                    ),
                ),
            ],
            options={
                "verbose_name": "journal entry",
                "verbose_name_plural": "journal entries",
                "db_table": "flowx_journal",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="StreamEvent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("stream", models.CharField(max_length=255)),
                ("flow_name", models.CharField(max_length=255)),
                ("key", models.CharField(max_length=255)),
                ("window_start", models.DateTimeField()),
                ("window_end", models.DateTimeField()),
                ("closes_at", models.DateTimeField(db_index=True)),
                ("occurred_at", models.DateTimeField()),
                ("payload", models.TextField()),
            ],
            options={
                "db_table": "flowx_stream_event",
                "default_permissions": (),
                "indexes": [models.Index(fields=["flow_name", "key", "window_start"], name="flowx_window")],
            },
        ),
        migrations.AddIndex(
            model_name="flowinstance",
            index=models.Index(
                condition=models.Q(("lease_owner__isnull", True), ("due_at__isnull", False)),
                fields=["queue", "due_at"],
                name="flowx_due",
            ),
        ),
        migrations.AddIndex(
            model_name="flowinstance",
            index=models.Index(
                condition=models.Q(("lease_owner__isnull", False)), fields=["due_at"], name="flowx_leased"
            ),
        ),
        migrations.AddIndex(
            model_name="flowinstance",
            index=models.Index(fields=["created_at"], name="flowx_created"),
        ),
        migrations.AddIndex(
            model_name="flowinstance",
            index=models.Index(fields=["state", "created_at"], name="flowx_state"),
        ),
        migrations.AddIndex(
            model_name="flowinstance",
            index=models.Index(fields=["flow_name", "created_at"], name="flowx_flow"),
        ),
        migrations.AddIndex(
            model_name="flowinstance",
            index=models.Index(
                condition=models.Q(("owner", ""), _negated=True), fields=["owner", "created_at"], name="flowx_owner"
            ),
        ),
        migrations.AddIndex(
            model_name="flowinstance",
            index=models.Index(
                condition=models.Q(("ended_at__isnull", False)), fields=["ended_at"], name="flowx_ended"
            ),
        ),
        migrations.AddIndex(
            model_name="flowinstance",
            index=models.Index(
                condition=models.Q(("parent__isnull", False)), fields=["parent", "position"], name="flowx_children"
            ),
        ),
        migrations.AddIndex(
            model_name="flowinstance",
            index=models.Index(condition=models.Q(("awaited", True)), fields=["parent", "turn"], name="flowx_awaited"),
        ),
        migrations.AddIndex(
            model_name="flowinstance",
            index=models.Index(condition=models.Q(("root__isnull", False)), fields=["root"], name="flowx_tree"),
        ),
        migrations.AddIndex(
            model_name="flowinstance",
            index=models.Index(
                condition=models.Q(("ended_at__isnull", True), ("lock__isnull", False)),
                fields=["lock", "created_at"],
                name="flowx_lock_line",
            ),
        ),
        migrations.AddIndex(
            model_name="flowinstance",
            index=models.Index(
                condition=models.Q(("tracked_pk__isnull", False)),
                fields=["tracked_pk", "tracked_model"],
                name="flowx_tracked",
            ),
        ),
        migrations.AddConstraint(
            model_name="flowinstance",
            constraint=models.UniqueConstraint(
                condition=models.Q(("key__isnull", False)), fields=("key", "flow_name"), name="flowx_one_per_key"
            ),
        ),
        migrations.AddConstraint(
            model_name="flowinstance",
            constraint=models.UniqueConstraint(
                condition=models.Q(("holds_lock", True)), fields=("lock",), name="flowx_one_per_lock"
            ),
        ),
        migrations.AddConstraint(
            model_name="flowinstance",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended_at__isnull", True), ("tracked_pk__isnull", False)),
                fields=("tracked_pk", "tracked_model"),
                name="flowx_one_per_row",
            ),
        ),
        migrations.AddIndex(
            model_name="inboxmessage",
            index=models.Index(
                condition=models.Q(("consumed", False)), fields=["instance", "kind"], name="flowx_unconsumed"
            ),
        ),
        migrations.AddIndex(
            model_name="inboxmessage",
            index=models.Index(condition=models.Q(("delivered", False)), fields=["id"], name="flowx_undelivered"),
        ),
        migrations.AddConstraint(
            model_name="inboxmessage",
            constraint=models.UniqueConstraint(fields=("instance", "kind", "key"), name="flowx_message_once"),
        ),
        migrations.AddConstraint(
            model_name="journalentry",
            constraint=models.UniqueConstraint(fields=("instance", "sequence"), name="flowx_fence"),
        ),
    ]
