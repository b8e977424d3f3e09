import django.db.models.deletion
import django.db.models.manager
import django.utils.timezone
import retinue.core.ids
from decimal import Decimal
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('skills', '0001_initial'),
        ('subagents', '0001_initial'),
        ('teams', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Session',
            fields=[
                ('id', models.CharField(default=retinue.core.ids.new_id, max_length=16, primary_key=True, serialize=False)),
                ('root_id', models.CharField(max_length=16)),
                ('started_by', models.TextField()),
                ('private', models.BooleanField(default=False)),
                ('unattended', models.BooleanField(default=False)),
                ('title', models.CharField(max_length=100)),
                ('model_choice', models.JSONField()),
                ('repository', models.TextField(blank=True)),
                ('ref', models.TextField(blank=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('depth', models.SmallIntegerField(default=0)),
                ('subagent', models.TextField(null=True)),
                ('model_reason', models.TextField(null=True)),
                ('read_only', models.BooleanField(default=False)),
                ('parallel_limit', models.SmallIntegerField(null=True)),
                ('turn_limit', models.IntegerField(null=True)),
                ('minute_limit', models.IntegerField(null=True)),
                ('status', models.CharField(choices=[('queued', 'Queued'), ('running', 'Running'), ('waiting', 'Waiting'), ('completed', 'Completed'), ('failed', 'Failed'), ('cancelled', 'Cancelled')], max_length=16)),
                ('waiting_for', models.CharField(choices=[('prompt', 'Prompt'), ('subagents', 'Subagents'), ('answer', 'Answer'), ('approval', 'Approval'), ('budget', 'Budget'), ('provider', 'Provider')], max_length=16, null=True)),
                ('result', models.TextField(null=True)),
                ('error', models.TextField(null=True)),
                ('model', models.TextField()),
                ('verification', models.CharField(choices=[('verified', 'Verified'), ('failed', 'Failed'), ('not_checked', 'Not Checked')], default='not_checked', max_length=16)),
                ('input_tokens', models.BigIntegerField(default=0)),
                ('output_tokens', models.BigIntegerField(default=0)),
                ('cost', models.DecimalField(decimal_places=8, default=Decimal('0'), max_digits=15, null=True)),
                ('context_tokens', models.IntegerField(default=0)),
                ('context_window', models.IntegerField(default=0)),
                ('last_seq', models.IntegerField(default=0)),
                ('worked_seconds', models.FloatField(default=0)),
                ('updated_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('queued_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('lease_generation', models.IntegerField(default=0)),
                ('due_at', models.DateTimeField(null=True)),
                ('workspace_id', models.CharField(default=retinue.core.ids.new_id, max_length=16)),
                ('parent', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='children', to='runners.session')),
                ('starter', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='teams.team')),
            ],
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name='Runner',
            fields=[
                ('id', models.CharField(max_length=16, primary_key=True, serialize=False)),
                ('seen_at', models.DateTimeField()),
                ('lacking', models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name='Event',
            fields=[
                ('pk', models.CompositePrimaryKey('session', 'seq', blank=True, editable=False, primary_key=True, serialize=False)),
                ('seq', models.IntegerField()),
                ('type', models.CharField(max_length=32)),
                ('version', models.SmallIntegerField(default=1)),
                ('internal', models.BooleanField(default=False)),
                ('body', models.TextField()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('session', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='runners.session')),
            ],
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name='Mail',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('steer', 'Steer'), ('queue', 'Queue'), ('news', 'News'), ('cancel', 'Cancel')], max_length=16)),
                ('type', models.CharField(max_length=32)),
                ('body', models.TextField()),
                ('session', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='runners.session')),
            ],
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name='PendingRequest',
            fields=[
                ('id', models.CharField(max_length=16, primary_key=True, serialize=False)),
                ('body', models.TextField()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('expires_at', models.DateTimeField()),
                ('session', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='runners.session')),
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
            name='ReviewComment',
            fields=[
                ('id', models.CharField(default=retinue.core.ids.new_id, max_length=16, primary_key=True, serialize=False)),
                ('path', models.TextField()),
                ('line', models.PositiveIntegerField()),
                ('removed', models.BooleanField()),
                ('quote', models.TextField(blank=True)),
                ('text', models.TextField()),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('author', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('session', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='runners.session')),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='teams.team')),
            ],
            options={
                'abstract': False,
            },
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.AddField(
            model_name='session',
            name='runner',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='runners.runner'),
        ),
        migrations.CreateModel(
            name='SessionFile',
            fields=[
                ('id', models.CharField(default=retinue.core.ids.new_id, max_length=16, primary_key=True, serialize=False)),
                ('name', models.TextField()),
                ('file', models.ForeignKey(on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='teams.storedfile')),
                ('image', models.ForeignKey(null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='teams.storedfile')),
                ('session', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='runners.session')),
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
            name='Snapshot',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('digest', models.CharField(max_length=64)),
                ('content', models.TextField()),
                ('skill_set', models.ForeignKey(null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='skills.skillset')),
                ('subagent_set', models.ForeignKey(null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='subagents.subagentset')),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='teams.team')),
            ],
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.AddField(
            model_name='session',
            name='snapshot',
            field=models.ForeignKey(on_delete=django.db.models.deletion.RESTRICT, related_name='sessions', to='runners.snapshot'),
        ),
        migrations.CreateModel(
            name='Checkpoint',
            fields=[
                ('session', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='runners.session')),
                ('seq', models.IntegerField(default=0)),
                ('taken_at', models.DateTimeField(null=True)),
                ('fingerprint', models.CharField(blank=True, max_length=64)),
                ('tree', models.CharField(blank=True, max_length=40)),
                ('problem', models.TextField(blank=True)),
                ('file_count', models.IntegerField(default=0)),
                ('additions', models.IntegerField(default=0)),
                ('deletions', models.IntegerField(default=0)),
                ('content', models.TextField(default='{}')),
                ('archive', models.ForeignKey(null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='teams.storedfile')),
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
            name='Origin',
            fields=[
                ('session', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='runners.session')),
                ('link', models.JSONField(default=list)),
                ('commit', models.CharField(blank=True, max_length=40)),
                ('setup_script', models.TextField(blank=True)),
                ('variables', models.JSONField(default=dict)),
                ('checks', models.JSONField(default=list)),
                ('pull_request_url', models.TextField(blank=True)),
                ('published_tree', models.CharField(blank=True, max_length=40)),
                ('description', models.TextField(blank=True)),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='teams.team')),
                ('upload', models.ForeignKey(null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='teams.storedfile')),
            ],
            options={
                'abstract': False,
            },
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name='IdempotencyKey',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('digest', models.CharField(max_length=64)),
                ('request_digest', models.CharField(max_length=64)),
                ('session', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='runners.session')),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='teams.team')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('team', 'digest'), name='idempotency_key_once')],
            },
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name='SessionHost',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('host', models.CharField(max_length=253)),
                ('verdict', models.CharField(choices=[('contacted', 'Contacted'), ('unapproved', 'Not approved'), ('unlisted', 'Not listed'), ('private', 'Private address')], max_length=16)),
                ('contacted', models.BooleanField(default=False)),
                ('granted', models.BooleanField(default=False)),
                ('first_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('root', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='runners.session')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('root', 'host'), name='host_once_per_session')],
            },
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.AddConstraint(
            model_name='snapshot',
            constraint=models.UniqueConstraint(fields=('team', 'digest'), name='snapshot_once_per_team'),
        ),
        migrations.AddIndex(
            model_name='session',
            index=models.Index(condition=models.Q(('parent__isnull', True)), fields=['team', '-created_at'], name='session_roots'),
        ),
        migrations.AddIndex(
            model_name='session',
            index=models.Index(condition=models.Q(('parent__isnull', True)), fields=['team', 'status', '-created_at'], name='session_roots_by_status'),
        ),
        migrations.AddIndex(
            model_name='session',
            index=models.Index(condition=models.Q(('parent__isnull', False)), fields=['parent', 'team'], name='session_children'),
        ),
        migrations.AddIndex(
            model_name='session',
            index=models.Index(fields=['root_id', 'team'], name='session_tree'),
        ),
        migrations.AddIndex(
            model_name='session',
            index=models.Index(fields=['status', 'team', 'queued_at'], name='session_schedule'),
        ),
        migrations.AddIndex(
            model_name='session',
            index=models.Index(fields=['runner', 'workspace_id'], name='session_workspace'),
        ),
        migrations.AddIndex(
            model_name='session',
            index=models.Index(condition=models.Q(('due_at__isnull', False)), fields=['due_at'], name='session_due'),
        ),
    ]
