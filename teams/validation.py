from django.core.exceptions import ValidationError
from django.core.validators import EmailValidator
from django.db import models

from retinue.core.errors import Invalid
from retinue.core.text import storable

_EMAIL_LENGTH = 254


def validate(row: models.Model) -> None:
    """Refuse a row whose fields break their own rules, naming the first such field."""
    try:
        row.clean_fields()
    except ValidationError as error:
        field, messages = next(iter(error.message_dict.items()))
        raise Invalid(messages[0], attr=field) from None


def clean_name(name: str) -> str:
    return " ".join(storable(name).split())


def clean_email(email: str) -> str:
    email = email.strip().lower()
    try:
        EmailValidator()(email)
    except ValidationError:
        raise Invalid("Enter an email address, such as name@example.com.", attr="email") from None
    if len(email) > _EMAIL_LENGTH:
        raise Invalid(f"An email address has at most {_EMAIL_LENGTH} characters.", attr="email")
    return email
