from decimal import Decimal
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('runners', '0002_sessions_by_starter'),
    ]

    operations = [
        migrations.AddField(
            model_name='session',
            name='aside_cost',
            field=models.DecimalField(decimal_places=8, default=Decimal('0'), max_digits=15, null=True),
        ),
    ]
