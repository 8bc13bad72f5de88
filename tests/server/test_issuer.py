"""Tokens of an identity provider, whose keys are served on loopback."""

from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from fastapi import FastAPI, Response
from jwt import encode
from jwt.algorithms import ECAlgorithm

from deskhand import InputError
from deskhand.desks.backends import customer_of
from deskhand.server import jwks
from deskhand.server.tokens import Identity, Verifier
from tests.server.served import SECRET, bearer, error, serving, token

ISSUER = "https://id.example"
KEYS = {name: ec.generate_private_key(ec.SECP256R1()) for name in ("old", "new")}


def signed(key, kid=None, **claims):
    claims = {"sub": "ada", "exp": 10**10, "iss": ISSUER, **claims}
    return encode(claims, KEYS[key], "ES256", {"kid": kid or key})


@pytest.fixture
def issuer(monkeypatch):
    issuer, app = SimpleNamespace(published=["old"], fetches=0), FastAPI()

    @app.get("/keys")
    def keys():
        issuer.fetches += 1
        found = [{**ECAlgorithm.to_jwk(KEYS[kid].public_key(), as_dict=True), "kid": kid} for kid in issuer.published]
        return {"keys": found} if found else Response(status_code=500)

    with serving(app) as client:
        monkeypatch.setenv("DESKHAND_JWKS_URL", str(client.base_url.join("/keys")))
        monkeypatch.setenv("DESKHAND_ISSUER", ISSUER)
        yield issuer


def me(client, token):
    return client.get("/me", headers=bearer(token))


def test_tokens_verify_through_a_rotation(issuer, assistant, client_of, monkeypatch):
    monkeypatch.setattr(jwks, "COOLDOWN_SECONDS", 0)
    client = client_of(assistant, secret=None)
    for published, statuses in [(["old"], [401, 200]), (["new"], [200, 401])]:
        issuer.published = published
        assert [me(client, signed(key)).status_code for key in ("new", "old")] == statuses
    assert "DESKHAND_ISSUER" in me(client, signed("new", iss="https://id.example.org")).text
    as_a_secret = encode({"sub": "ada", "exp": 10**10, "iss": ISSUER}, SECRET, headers={"kid": "new"})
    for bad in (signed("old", kid="new"), as_a_secret, token(iss=ISSUER)):
        assert error(me(client, bad)) == (401, "unauthenticated")


@pytest.mark.parametrize(("published", "status"), [(["old"], 401), ([], 503)], ids=["up", "down"])
def test_unknown_key_ids_cost_the_issuer_one_fetch(issuer, assistant, client_of, monkeypatch, published, status):
    monkeypatch.setattr(jwks, "COOLDOWN_SECONDS", 3600)
    issuer.published, client = published, client_of(assistant, secret=None)
    assert {me(client, signed("new", kid=f"k{n}")).status_code for n in range(10)} == {status}
    assert issuer.fetches == 1


def test_an_unverified_address_is_not_an_identity(issuer, monkeypatch):
    monkeypatch.setenv("DESKHAND_SECRET", SECRET)
    verifier, email = Verifier.from_environment(), {"email": "ada@example.com"}
    for flag, believed in [(True, True), ("true", True), (False, False), ("false", False), (None, False)]:
        claims = {**email, "email_verified": flag}
        assert ("email" in verifier.verify(signed("old", **claims)).context) is believed
        assert bool(customer_of(SimpleNamespace(user_id="ada", context=claims)).email) is believed
    assert verifier.verify(signed("old", **email)).context == {}
    assert verifier.verify(verifier.sign(Identity("ada", context=email), 60)).context == email


@pytest.mark.parametrize(
    ("settings", "named"),
    [({"jwks_url": "https://id.example/keys"}, "ISSUER"), ({"jwks_url": "http://id.example", "issuer": "i"}, "https")],
)
def test_settings_that_would_let_others_sign_are_refused(settings, named):
    with pytest.raises(InputError, match=named):
        Verifier(**settings)
