"""Secrets at rest: AES-256-GCM under the master keys, each bound to the row that it belongs to."""

import base64
import json
import os
from collections.abc import Iterator
from functools import cache
from typing import ClassVar, NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from django.apps import apps
from django.db import models
from django.db.models.functions import Left

from retinue.core.keys import master_keys

KEY_ID_LENGTH = 12
NONCE_BYTES = 12


class Unreadable(Exception):
    """No master key fits, or the secret was altered or taken from another row."""


class HoldsSecret(models.Model):
    """A row with one encrypted value. Key rotation and the start-up check cover every subclass."""

    # The attributes that the secret is tied to. Set them before `seal`; changing one makes it unreadable.
    bound_to: ClassVar[tuple[str, ...]] = ()
    # Where the value is JSON that also holds ordinary words: the keys, at any depth, that hold the secrets.
    secret_keys: ClassVar[tuple[str, ...]] = ()

    sealed = models.TextField(editable=False)

    class Meta:
        abstract = True

    def seal(self, secret: str) -> None:
        key = _derive(master_keys()[0])
        nonce = os.urandom(NONCE_BYTES)
        box = nonce + key.cipher.encrypt(nonce, secret.encode(), self._binding())
        self.sealed = key.id + base64.b64encode(box).decode()

    def unseal(self) -> str:
        try:
            cipher = _ciphers()[self.sealed[:KEY_ID_LENGTH]]
            box = base64.b64decode(self.sealed[KEY_ID_LENGTH:])
            return cipher.decrypt(box[:NONCE_BYTES], box[NONCE_BYTES:], self._binding()).decode()
        except KeyError, ValueError, InvalidTag:
            raise Unreadable from None

    def _binding(self) -> bytes:
        return json.dumps([self._meta.label_lower, *(getattr(self, name) for name in self.bound_to)]).encode()


class Rotation(NamedTuple):
    resealed: int
    unreadable: int


def reseal_all() -> Rotation:
    """Move every secret to the newest master key, a row at a time, while the server runs."""
    resealed = unreadable = 0
    for rows in _rows_not_under(_derive(master_keys()[0]).id):
        for row in rows:
            before = row.sealed
            try:
                row.seal(row.unseal())
            except Unreadable:
                unreadable += 1
            else:
                # A secret that was replaced meanwhile must not be overwritten with its old value.
                resealed += rows.filter(pk=row.pk, sealed=before).update(sealed=row.sealed)
    return Rotation(resealed, unreadable)


def rows_without_key() -> Iterator[models.QuerySet[HoldsSecret]]:
    """For each table of secrets, the rows sealed with a master key that this process lacks."""
    return _rows_not_under(*_ciphers())


def _rows_not_under(*key_ids: str) -> Iterator[models.QuerySet[HoldsSecret]]:
    for model in apps.get_models():
        if issubclass(model, HoldsSecret):
            # Master keys belong to the installation, so this crosses teams.
            rows = models.QuerySet[HoldsSecret](model)
            yield rows.alias(key_id=Left("sealed", KEY_ID_LENGTH)).exclude(key_id__in=key_ids)


class _Key(NamedTuple):
    id: str
    cipher: AESGCM


@cache
def _derive(master_key: str) -> _Key:
    material = HKDF(SHA256(), 32 + KEY_ID_LENGTH // 2, salt=None, info=b"retinue secrets").derive(master_key.encode())
    return _Key(material[32:].hex(), AESGCM(material[:32]))


def _ciphers() -> dict[str, AESGCM]:
    return dict(map(_derive, master_keys()))
