import django.db.models.deletion
import django.db.models.manager
import django.utils.timezone
import retinue.core.ids
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('teams', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='SubagentSet',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('digest', models.CharField(max_length=64)),
                ('current_with', models.CharField(blank=True, max_length=64)),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='teams.team')),
            ],
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name='FrozenSubagent',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.TextField()),
                ('model', models.TextField()),
                ('read_only', models.BooleanField()),
                ('description', models.TextField()),
                ('instructions', models.TextField()),
                ('subagent_set', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='members', to='subagents.subagentset')),
            ],
        ),
        migrations.CreateModel(
            name='Override',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('built_in', models.CharField(max_length=32)),
                ('fields', models.JSONField()),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='teams.team')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('team', 'built_in'), name='override_once_per_team')],
            },
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name='Subagent',
            fields=[
                ('id', models.CharField(default=retinue.core.ids.new_id, max_length=16, primary_key=True, serialize=False)),
                ('name', models.TextField()),
                ('name_digest', models.CharField(max_length=64)),
                ('model', models.TextField()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('updated_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('description', models.TextField()),
                ('instructions', models.TextField()),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='teams.team')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('team', 'name_digest'), name='subagent_name_once_per_team')],
            },
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.AddConstraint(
            model_name='subagentset',
            constraint=models.UniqueConstraint(fields=('team', 'digest'), name='subagent_set_once_per_team'),
        ),
    ]
