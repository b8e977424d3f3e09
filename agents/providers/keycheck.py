from agents.providers.models import KeyWitness
from agents.providers.setup import changing_platform
from retinue.core.encryption import rows_without_key


def find_problem() -> str | None:
    """Why this process must not start on this database, if its master keys do not fit. Call after migrating."""
    if _keys_fit():
        witness = KeyWitness(pk=1)
        witness.seal("")
        KeyWitness.objects.get_or_create(pk=1, defaults={"sealed": witness.sealed})
        # Of two processes that start together on different keys, only one wrote the witness.
        if _keys_fit():
            return None
    return (
        "The master keys do not match this database, so its saved credentials cannot be read. "
        "Put the key that encrypted them back in RETINUE_MASTER_KEYS or in the data folder. "
        "If it is lost, `retinue master-key forget` deletes those credentials, and admins can save them again."
    )


def forget_unreadable() -> int:
    # Every team's remembered setup depends on the platform's revision, so this renews them all.
    with changing_platform():
        return sum(rows.delete()[0] for rows in rows_without_key())


def _keys_fit() -> bool:
    return not any(rows.exists() for rows in rows_without_key())
