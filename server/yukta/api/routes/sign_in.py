"""Signing in through OpenID Connect, for the UI and `yukta login`. A standby serves these too."""

from starlette.responses import Response

from yukta.api.answers import success
from yukta.api.call import Call, validated
from yukta.api.routing import Routes
from yukta.contracts.errors import NotFound
from yukta.contracts.issuers import ISSUERS_PATH, TOKEN_PATH, SignedIn, SignInOffer, TokenRequest
from yukta.contracts.wire import Success

routes = Routes("sign-in")


@routes.add("GET", ISSUERS_PATH, None, gives=Success[list[SignInOffer]])
async def list_issuers(call: Call) -> Response:
    """Where people can sign in."""
    offers = [
        {
            "issuer": issuer.url,
            "clientId": issuer.settings.client_id,
            "scopes": issuer.settings.scopes,
            "authorizationEndpoint": issuer.authorization_endpoint,
        }
        for issuer in (call.issuers.known if call.issuers else ())
        if issuer.settings.client_id
    ]
    return success("Issuers", offers)


@routes.add("POST", TOKEN_PATH, None, takes=TokenRequest, gives=Success[SignedIn], errors=(400, 401, 403, 404, 503))
async def exchange_code(call: Call) -> Response:
    """Exchange the code of a sign-in with PKCE, or a refresh token, for a token."""
    request = validated(TokenRequest, call.json())
    if call.issuers is None:
        raise NotFound("This server offers no sign-in")
    return success("Signed in", await call.issuers.sign_in(request), headers={"Cache-Control": "no-store"})
