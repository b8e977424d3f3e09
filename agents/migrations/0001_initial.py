import django.db.models.deletion
import django.db.models.manager
import django.utils.timezone
import retinue.core.ids
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('teams', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='KeyWitness',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('sealed', models.TextField(editable=False)),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='PlatformPreferences',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('revision', models.CharField(default=retinue.core.ids.new_id, max_length=16)),
                ('default_model', models.CharField(blank=True, max_length=241)),
                ('described', models.JSONField(default=dict)),
                ('listings', models.JSONField(default=dict)),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='DeviceLogin',
            fields=[
                ('sealed', models.TextField(editable=False)),
                ('id', models.CharField(default=retinue.core.ids.new_id, max_length=16, primary_key=True, serialize=False)),
                ('provider', models.CharField(max_length=40)),
                ('user_code', models.CharField(max_length=40)),
                ('link', models.CharField(max_length=500)),
                ('state', models.CharField(choices=[('pending', 'Pending'), ('approved', 'Approved'), ('connected', 'Connected'), ('failed', 'Failed')], default='pending', max_length=10)),
                ('problem', models.TextField(blank=True)),
                ('interval', models.PositiveIntegerField()),
                ('poll_at', models.DateTimeField(db_index=True, null=True)),
                ('expires_at', models.DateTimeField()),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='teams.team')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'abstract': False,
            },
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name='McpServer',
            fields=[
                ('sealed', models.TextField(editable=False)),
                ('id', models.CharField(default=retinue.core.ids.new_id, max_length=16, primary_key=True, serialize=False)),
                ('name', models.CharField(max_length=40)),
                ('host', models.TextField()),
                ('sign_in', models.CharField(choices=[('oauth', 'OAuth'), ('bearer', 'Bearer token'), ('none', 'None')], max_length=16)),
                ('enabled', models.BooleanField(default=True)),
                ('listed_at', models.DateTimeField(null=True)),
                ('problem', models.TextField(blank=True)),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='teams.team')),
            ],
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name='McpOAuthValue',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('sealed', models.TextField(editable=False)),
                ('key', models.CharField(max_length=128)),
                ('expires_at', models.DateTimeField(null=True)),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='teams.team')),
                ('server', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='agents.mcpserver')),
            ],
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name='McpTool',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.TextField()),
                ('description', models.TextField(blank=True)),
                ('schema', models.TextField()),
                ('allowed', models.BooleanField(default=False)),
                ('server', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='tools', to='agents.mcpserver')),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='teams.team')),
            ],
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name='PlatformCredential',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('sealed', models.TextField(editable=False)),
                ('provider', models.CharField(max_length=40)),
                ('base_url', models.CharField(blank=True, max_length=500)),
                ('last_four', models.CharField(blank=True, max_length=4)),
                ('listed', models.JSONField(default=list)),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('provider',), name='one_credential_per_platform_provider')],
            },
        ),
        migrations.CreateModel(
            name='Repository',
            fields=[
                ('id', models.CharField(default=retinue.core.ids.new_id, max_length=16, primary_key=True, serialize=False)),
                ('name', models.CharField(max_length=201)),
                ('setup_script', models.TextField(blank=True)),
                ('variables', models.JSONField(blank=True, default=dict)),
                ('checks', models.JSONField(blank=True, default=list)),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='teams.team')),
            ],
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name='Tally',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('scope', models.CharField(max_length=40)),
                ('tokens', models.BigIntegerField()),
                ('cost', models.DecimalField(decimal_places=9, max_digits=20)),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='teams.team')),
            ],
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name='TeamCredential',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('sealed', models.TextField(editable=False)),
                ('provider', models.CharField(max_length=40)),
                ('base_url', models.CharField(blank=True, max_length=500)),
                ('last_four', models.CharField(blank=True, max_length=4)),
                ('listed', models.JSONField(default=list)),
                ('generation', models.PositiveIntegerField(default=0)),
                ('refreshing_until', models.DateTimeField(null=True)),
                ('signed_out', models.BooleanField(default=False)),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='teams.team')),
            ],
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name='TeamPreferences',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('revision', models.CharField(default=retinue.core.ids.new_id, max_length=16)),
                ('default_model', models.CharField(blank=True, max_length=241)),
                ('described', models.JSONField(default=dict)),
                ('thinking', models.CharField(default='medium', max_length=10)),
                ('month_dollars', models.DecimalField(blank=True, decimal_places=6, max_digits=15, null=True)),
                ('month_tokens', models.BigIntegerField(blank=True, null=True)),
                ('tree_dollars', models.DecimalField(blank=True, decimal_places=6, max_digits=15, null=True)),
                ('tree_tokens', models.BigIntegerField(blank=True, null=True)),
                ('granted', models.BooleanField(null=True)),
                ('grant_dollars', models.DecimalField(blank=True, decimal_places=6, max_digits=15, null=True)),
                ('grant_tokens', models.BigIntegerField(blank=True, null=True)),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='teams.team')),
            ],
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name='TeamRules',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('network', models.CharField(choices=[('ask', 'Ask about each new host'), ('listed', 'Only the listed hosts'), ('public', 'Any public host')], default='ask', max_length=16)),
                ('hosts', models.JSONField(default=list)),
                ('approvals', models.CharField(choices=[('none', 'Nothing'), ('risky', 'Risky commands'), ('changes', 'Every change')], default='none', max_length=16)),
                ('patience_minutes', models.PositiveIntegerField(default=60)),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='teams.team')),
            ],
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name='Trimming',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('model', models.CharField(max_length=241)),
                ('removed_bytes', models.IntegerField()),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='teams.team')),
            ],
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name='UsageDay',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('day', models.DateField()),
                ('model', models.CharField(max_length=241)),
                ('account', models.CharField(max_length=10)),
                ('subagent', models.TextField(blank=True)),
                ('instead_of', models.CharField(blank=True, max_length=241)),
                ('by_root', models.BooleanField()),
                ('calls', models.BigIntegerField()),
                ('input_tokens', models.BigIntegerField()),
                ('cache_read_tokens', models.BigIntegerField()),
                ('cache_write_tokens', models.BigIntegerField()),
                ('output_tokens', models.BigIntegerField()),
                ('known_cost', models.DecimalField(decimal_places=9, max_digits=20)),
                ('unpriced_calls', models.BigIntegerField()),
                ('estimated_calls', models.BigIntegerField()),
                ('known_cache_saving', models.DecimalField(decimal_places=9, max_digits=20)),
                ('unpriced_cache_reads', models.BigIntegerField()),
                ('cache_priced_calls', models.BigIntegerField()),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='teams.team')),
                ('user', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name='UsageRecord',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('session_id', models.CharField(max_length=16)),
                ('root_id', models.CharField(max_length=16)),
                ('subagent', models.TextField(blank=True)),
                ('purpose', models.TextField()),
                ('model', models.CharField(max_length=241)),
                ('instead_of', models.CharField(blank=True, default='', max_length=241)),
                ('account', models.CharField(max_length=10)),
                ('input_tokens', models.BigIntegerField()),
                ('output_tokens', models.BigIntegerField()),
                ('cache_read_tokens', models.BigIntegerField()),
                ('cache_write_tokens', models.BigIntegerField()),
                ('cost', models.DecimalField(decimal_places=9, max_digits=20, null=True)),
                ('cache_saving', models.DecimalField(decimal_places=9, max_digits=20, null=True)),
                ('estimated', models.BooleanField(default=False)),
                ('held_until', models.DateTimeField(null=True)),
                ('held_tokens', models.BigIntegerField(default=0)),
                ('held_cost', models.DecimalField(decimal_places=9, max_digits=20, null=True)),
                ('tallied', models.BooleanField(default=False)),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='teams.team')),
                ('user', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name='ExtensionChoice',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=64)),
                ('enabled', models.BooleanField(null=True)),
                ('settings', models.JSONField(default=dict)),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='teams.team')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('team', 'name'), name='one_choice_per_team_extension')],
            },
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name='GitHubConnection',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('sealed', models.TextField(editable=False)),
                ('login', models.TextField(blank=True)),
                ('last_four', models.CharField(max_length=4)),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='teams.team')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('team',), name='one_github_connection_per_team')],
            },
            managers=[
                ('unscoped', django.db.models.manager.Manager()),
            ],
        ),
        migrations.AddConstraint(
            model_name='mcpserver',
            constraint=models.UniqueConstraint(fields=('team', 'name'), name='mcp_server_once_per_team'),
        ),
        migrations.AddConstraint(
            model_name='mcpoauthvalue',
            constraint=models.UniqueConstraint(fields=('server', 'key'), name='mcp_oauth_key_once_per_server'),
        ),
        migrations.AddConstraint(
            model_name='mcptool',
            constraint=models.UniqueConstraint(fields=('server', 'name'), name='mcp_tool_once_per_server'),
        ),
        migrations.AddConstraint(
            model_name='repository',
            constraint=models.UniqueConstraint(fields=('team', 'name'), name='repository_once_per_team'),
        ),
        migrations.AddConstraint(
            model_name='tally',
            constraint=models.UniqueConstraint(fields=('team', 'scope'), name='one_tally_per_scope'),
        ),
        migrations.AddConstraint(
            model_name='teamcredential',
            constraint=models.UniqueConstraint(fields=('team', 'provider'), name='one_credential_per_team_provider'),
        ),
        migrations.AddConstraint(
            model_name='teampreferences',
            constraint=models.UniqueConstraint(fields=('team',), name='one_set_of_preferences_per_team'),
        ),
        migrations.AddConstraint(
            model_name='teamrules',
            constraint=models.UniqueConstraint(fields=('team',), name='one_set_of_rules_per_team'),
        ),
        migrations.AddIndex(
            model_name='trimming',
            index=models.Index(fields=['team', 'created_at'], name='trimming_by_time'),
        ),
        migrations.AddIndex(
            model_name='usageday',
            index=models.Index(fields=['team', 'day'], name='usage_by_day'),
        ),
        migrations.AddIndex(
            model_name='usagerecord',
            index=models.Index(fields=['team', 'created_at'], name='usage_by_time'),
        ),
        migrations.AddIndex(
            model_name='usagerecord',
            index=models.Index(condition=models.Q(('tallied', False)), fields=['team', 'tallied'], name='usage_not_tallied'),
        ),
    ]
