"""Who may vouch for callers, and what their tokens give."""

from enum import StrEnum
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from yukta.contracts.base import Id, Model

ISSUERS_PATH, TOKEN_PATH = "/auth/issuers", "/auth/token"
CLOCK_LEEWAY_S = 10
URL_PATTERN = r"^(https://[^\s/?#@]+|http://(localhost|127\.[0-9.]+|\[::1\])(:[0-9]+)?)(/[^\s#]*)?$"
"""Over plain HTTP, anyone on the way could supply the keys."""

_Text = Annotated[str, Field(min_length=1, max_length=512)]


class Role(StrEnum):
    """Each may do all that the one before it may."""

    VIEWER = "VIEWER"
    OPERATOR = "OPERATOR"
    ADMIN = "ADMIN"


AnyCaseRole = Annotated[Role, BeforeValidator(lambda role: role.upper() if isinstance(role, str) else role)]


class Rule(Model):
    claim: _Text
    """Such as sub, email or groups. Dots lead into a claim that is an object."""
    value: _Text
    """What the claim, or an item of it, must be. It may begin or end with *."""
    role: AnyCaseRole
    """What the caller then is."""
    sessions: tuple[Id, ...] | None = Field(default=None, min_length=1, max_length=1000)
    """The sessions that the caller may see, such as ml.*. The default is all."""


class Issuer(Model):
    url: str | None = Field(default=None, max_length=2000, pattern=URL_PATTERN)
    """An OpenID Connect issuer, exactly as its tokens name it."""
    kubernetes: bool = False
    """In place of url: the issuer of this cluster's ServiceAccount tokens."""
    audience: _Text
    """What a token must be meant for."""
    client_id: _Text | None = None
    """Lets people sign in to the UI and the command line, as this client."""
    client_secret_file: _Text | None = None
    """For an issuer that has no public clients."""
    scopes: tuple[_Text, ...] = Field(default=("openid", "email", "profile"), max_length=32)
    """What a sign-in asks for. Some issuers need groups, and offline_access to keep people signed in."""
    ca_file: _Text | None = None
    """The authorities that the issuer's certificate is checked against. The default is the system's."""
    rules: tuple[Rule, ...] = Field(min_length=1, max_length=1000)
    """Of those that match, the ones with the highest role apply."""

    @model_validator(mode="after")
    def _is_one_issuer(self) -> Self:
        if self.kubernetes == (self.url is not None):
            raise ValueError("give either url or kubernetes: true")
        if self.kubernetes and self.client_id:
            raise ValueError("people cannot sign in to the cluster's issuer, so it takes no clientId")
        return self


class SignInOffer(Model):
    issuer: str
    client_id: str
    scopes: tuple[str, ...]
    authorization_endpoint: str | None
    """Null while the issuer cannot be reached."""


class TokenRequest(Model):
    """A code with its verifier and its redirect, or a refresh token."""

    issuer: str = Field(max_length=2000)
    code: str | None = Field(default=None, max_length=8192)
    code_verifier: str | None = Field(default=None, min_length=43, max_length=128)
    redirect_uri: str | None = Field(default=None, max_length=2000)
    refresh_token: str | None = Field(default=None, max_length=16_384)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        given = [each is not None for each in (self.code, self.code_verifier, self.redirect_uri)]
        if given != [self.refresh_token is None] * 3:
            raise ValueError("give code, codeVerifier and redirectUri, or else refreshToken")
        return self


class SignedIn(Model):
    token: str
    """Send it as a key."""
    expires_in_seconds: int
    refresh_token: str | None
