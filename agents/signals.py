from django.dispatch import Signal

# Sent with `team_id`, inside the transaction that may let a team's paused sessions go on.
budget_raised = Signal()
