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
            name='Scan',
            fields=[
                ('id', models.CharField(default=retinue.core.ids.new_id, max_length=16, primary_key=True, serialize=False)),
                ('repository', models.TextField()),
                ('ref', models.CharField(max_length=255)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('progress', models.TextField()),
                ('error', models.TextField(default='')),
                ('result', models.TextField(default='')),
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
            name='SkillSet',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('digest', models.CharField(max_length=64)),
                ('is_current', models.BooleanField(default=False)),
                ('content', models.TextField()),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='teams.team')),
            ],
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name='SkillSetArchive',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('archive', models.ForeignKey(on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='teams.storedfile')),
                ('skill_set', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='archives', to='skills.skillset')),
            ],
        ),
        migrations.CreateModel(
            name='Skill',
            fields=[
                ('id', models.CharField(default=retinue.core.ids.new_id, max_length=16, primary_key=True, serialize=False)),
                ('repository', models.TextField()),
                ('ref', models.CharField(max_length=255)),
                ('path', models.TextField()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('commit', models.CharField(max_length=40)),
                ('slug', models.CharField(max_length=64)),
                ('name', models.CharField(max_length=128)),
                ('description', models.TextField()),
                ('model_invocable', models.BooleanField()),
                ('warnings', models.JSONField()),
                ('fingerprint', models.CharField(max_length=64)),
                ('size', models.PositiveIntegerField()),
                ('updated_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('archive', models.ForeignKey(on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='teams.storedfile')),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='teams.team')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('team', 'slug'), name='skill_name_once_per_team')],
            },
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.AddConstraint(
            model_name='skillset',
            constraint=models.UniqueConstraint(fields=('team', 'digest'), name='skill_set_once_per_team'),
        ),
        migrations.AddConstraint(
            model_name='skillset',
            constraint=models.UniqueConstraint(condition=models.Q(('is_current', True)), fields=('team',), name='one_current_skill_set'),
        ),
    ]
