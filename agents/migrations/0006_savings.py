import django.db.models.deletion
import django.db.models.manager
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ("agents", "0005_repositories"),
        ("teams", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="usagerecord",
            name="cache_saving",
            field=models.DecimalField(decimal_places=9, max_digits=20, null=True),
        ),
        migrations.CreateModel(
            name="Trimming",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("model", models.CharField(max_length=241)),
                ("removed_bytes", models.IntegerField()),
                ("team", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="teams.team")),
            ],
            options={"indexes": [models.Index(fields=["team", "created_at"], name="trimming_by_time")]},
            managers=[("unscoped", django.db.models.manager.Manager())],
        ),
    ]
