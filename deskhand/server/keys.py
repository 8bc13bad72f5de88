"""The keys that tokens are signed with: where they come from, and which are fit for use."""

import os
import secrets
from pathlib import Path
from typing import Any

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from cryptography.x509 import load_pem_x509_certificate
from filelock import FileLock
from jwt import InvalidKeyError, get_algorithm_by_name

from deskhand.state.errors import InputError
from deskhand.state.files import make_folder
from deskhand.state.home import home

MIN_SECRET_BYTES = 32
_CURVES = {"secp256r1": "ES256", "secp384r1": "ES384", "secp521r1": "ES512"}


def configured() -> tuple[str | None, str | None]:
    """The operator's secret and public key. The key's variable holds PEM text or a file's path."""
    public_key = os.environ.get("DESKHAND_PUBLIC_KEY") or None
    if public_key and "-----BEGIN" not in public_key:
        try:
            saved = Path(public_key.strip()).expanduser().read_bytes()
            public_key = saved.replace(b"\0", b"").decode("ascii", "ignore")  # PEM is ASCII, even saved as UTF-16
        except OSError as error:
            raise InputError(
                f"DESKHAND_PUBLIC_KEY is neither PEM text nor a readable file ({error.strerror}). Give a path, or "
                "the key with its BEGIN and END lines. For a JWKS, set DESKHAND_JWKS_URL."
            ) from None
    return os.environ.get("DESKHAND_SECRET") or None, public_key


def in_use() -> tuple[str | None, str | None]:
    given = configured()
    return given if any(given) or setting("JWKS_URL") else (own_secret(), None)


def setting(name: str) -> str | None:
    return os.environ.get(f"DESKHAND_{name}", "").strip() or None


def own_secret() -> str:
    """The secret in DESKHAND_HOME, made on first use."""
    path = home() / "secret"
    try:
        make_folder(path.parent)
        with (
            FileLock(path.with_suffix(".lock"), mode=0o600),
            open(path, "a+", errors="replace", opener=lambda name, flags: os.open(name, flags, 0o600)) as file,
        ):
            file.seek(0)
            if not (secret := file.read().strip()):
                file.write(secret := secrets.token_hex(MIN_SECRET_BYTES))
    except OSError as error:
        raise InputError(f"Cannot keep a secret in {path}: {error.strerror}. Set DESKHAND_SECRET.") from None
    return checked_secret(secret, f"The secret in {path}")


def checked_secret(secret: str, name: str = "The secret") -> str:
    remedy = "Make one with `openssl rand -hex 32`."
    try:
        size = len(get_algorithm_by_name("HS256").prepare_key(secret)) if secret else 0
    except (InvalidKeyError, UnicodeError):
        raise InputError(f"{name} must be plain text, and not a public or private key. {remedy}") from None
    if size < MIN_SECRET_BYTES:
        raise InputError(f"{name} is under {MIN_SECRET_BYTES} bytes, so it could be guessed. {remedy}")
    if secret != secret.strip():  # not stripped, since the app that signs may or may not keep it
        raise InputError(f"{name} starts or ends with a space or a line break. Remove it, here and where you sign.")
    return secret


def by_algorithm(pem: str) -> dict[str, Any]:
    """A public key, or a certificate's, under each algorithm that its type allows."""
    if "PRIVATE KEY" in pem:
        raise InputError("The public key is a private key. Give its public half: `openssl pkey -in KEY -pubout`.")
    try:
        data = pem.replace("\\r", "").replace("\\n", "\n").encode()  # as a one-line setting holds it
        key = load_pem_x509_certificate(data).public_key() if "BEGIN CERTIFICATE" in pem else load_pem_public_key(data)
    except (ValueError, UnsupportedAlgorithm):
        raise InputError("The public key cannot be read. Give the PEM text with BEGIN PUBLIC KEY in it.") from None
    return algorithms_of(key)


def algorithms_of(key: object) -> dict[str, Any]:
    if isinstance(key, rsa.RSAPublicKey) and key.key_size >= 2048:
        return dict.fromkeys(("RS256", "RS384", "RS512", "PS256", "PS384", "PS512"), key)
    if isinstance(key, ec.EllipticCurvePublicKey) and key.curve.name in _CURVES:
        return {_CURVES[key.curve.name]: key}
    if isinstance(key, ed25519.Ed25519PublicKey):
        return {"EdDSA": key}
    raise InputError("The public key must be RSA of 2048 bits or more, P-256, P-384, P-521 or Ed25519.")
