from decimal import Decimal

from django import forms


def plain(amount: Decimal | None) -> str:
    """An amount as a person would type it: 50, not 50.000000."""
    return "" if amount is None else f"{amount.normalize():f}"


def _dollars(label: str) -> forms.DecimalField:
    widget = forms.NumberInput({"placeholder": "No limit"})
    return forms.DecimalField(label=label, required=False, min_value=0, decimal_places=6, widget=widget)


def _tokens(label: str) -> forms.IntegerField:
    widget = forms.NumberInput({"placeholder": "No limit"})
    return forms.IntegerField(label=label, required=False, min_value=0, widget=widget)


class BudgetForm(forms.Form):
    month_dollars = _dollars("US dollars a month")
    month_tokens = _tokens("Tokens a month")
    tree_dollars = _dollars("US dollars a session")
    tree_tokens = _tokens("Tokens a session")
