from django.conf import settings


def public_url() -> str:
    """The address that people use, with no trailing slash."""
    return str(settings.RETINUE_PUBLIC_URL)
