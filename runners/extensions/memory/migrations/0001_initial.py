import django.db.models.deletion
import django.db.models.manager
import django.utils.timezone
import retinue.core.ids
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('runners', '0001_initial'),
        ('teams', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Distillation',
            fields=[
                ('session', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='runners.session')),
                ('through_seq', models.IntegerField(default=0)),
                ('due_at', models.DateTimeField(db_index=True, null=True)),
                ('failures', models.SmallIntegerField(default=0)),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='teams.team')),
            ],
            options={
                'abstract': False,
            },
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name='Note',
            fields=[
                ('id', models.CharField(default=retinue.core.ids.new_id, max_length=16, primary_key=True, serialize=False)),
                ('repository', models.TextField(blank=True)),
                ('text', models.TextField()),
                ('digest', models.CharField(max_length=64)),
                ('session_ids', models.JSONField(default=list)),
                ('replaced', models.JSONField(default=list)),
                ('edited_by', models.TextField(blank=True)),
                ('revision', models.BigIntegerField()),
                ('updated_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('owner', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='teams.team')),
            ],
            options={
                'indexes': [models.Index(fields=['team', 'revision'], name='note_changes'), models.Index(fields=['team', 'digest'], name='note_by_text')],
            },
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name='Notebook',
            fields=[
                ('id', models.CharField(default=retinue.core.ids.new_id, max_length=16, primary_key=True, serialize=False)),
                ('revision', models.BigIntegerField(default=0)),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='teams.team')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('team',), name='one_notebook_per_team')],
            },
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
    ]
