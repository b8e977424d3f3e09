from django.dispatch import Signal

# Sent inside the transaction in which a person leaves or is removed, with `team_id` and `user_id`.
member_removed = Signal()
