"""`yukta login` and `yukta logout`."""

import hashlib
import secrets
import time
from base64 import urlsafe_b64encode
from typing import Annotated
from urllib.parse import parse_qsl, urlencode, urlsplit

from typer import Context, Option

from yukta.cli.output import note, say
from yukta.cli.shared import client_with, saved_login
from yukta.client.answers import SignInOffer
from yukta.contracts.errors import BadInput, YuktaError

_PATIENCE_S = 300
_DEFAULT_PORT = 9861


def login(
    context: Context,
    issuer: Annotated[str | None, Option(metavar="URL", help="Needed if the server has several.")] = None,
    port: Annotated[int, Option(min=0, max=65535, help="The browser comes back to it, at 127.0.0.1.")] = _DEFAULT_PORT,
    browser: Annotated[bool, Option(help="Open the address, besides printing it.")] = True,
) -> None:
    """Sign in through a browser. Later commands use the token unless they are given a key."""
    anonymous = client_with(context, "")
    offers = [offer for offer in anonymous.sign_in_offers() if issuer in (None, offer["issuer"])]
    if len(offers) > 1:
        raise BadInput.at("--issuer", f"choose one of {', '.join(offer['issuer'] for offer in offers)}")
    if not offers:
        raise YuktaError("the server offers no such sign-in: that takes a clientId in yukta.auth.issuers")
    signed_in = anonymous.sign_in(_ask_for_a_code(offers[0], port, browser))
    saved_login(context).save(offers[0]["issuer"], signed_in)
    me = client_with(context, signed_in["token"]).whoami()
    say(f"Signed in as {me['name']}, with the role {me['role']}")


def logout(context: Context) -> None:
    """Forget the token of `yukta login` for this server."""
    saved_login(context).forget()
    say("Signed out")


def _ask_for_a_code(offer: SignInOffer, port: int, opens_browser: bool) -> dict[str, str]:
    import webbrowser
    from http.server import BaseHTTPRequestHandler, HTTPServer

    if (endpoint := offer["authorizationEndpoint"]) is None:
        raise YuktaError(f"the server cannot reach {offer['issuer']}; try again")
    verifier, state, answer = secrets.token_urlsafe(48), secrets.token_urlsafe(16), dict[str, str]()

    class Return(BaseHTTPRequestHandler):
        timeout = 2  # Browsers open connections that they never use.

        def do_GET(self) -> None:
            given = dict(parse_qsl(urlsplit(self.path).query))
            answer.update(given if given.get("state") == state else {})
            self.send_response(200 if answer else 404)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(b"You can close this tab, and go back to the terminal." if answer else b"")

        def log_message(self, format: str, *args: object) -> None:
            """The address has the code."""

    try:
        listener = HTTPServer(("127.0.0.1", port), Return)
    except OSError as error:
        raise BadInput.at("--port", f"cannot listen on {port}: {error.strerror}") from None
    with listener:
        redirect = f"http://127.0.0.1:{listener.server_port}/"
        query = {
            "response_type": "code",
            "client_id": offer["clientId"],
            "redirect_uri": redirect,
            "scope": " ".join(offer["scopes"]),
            "state": state,
            "code_challenge": urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("="),
            "code_challenge_method": "S256",
        }
        note(f"Sign in at {(url := endpoint + ('&' if '?' in endpoint else '?') + urlencode(query))}")
        if opens_browser:
            webbrowser.open(url)
        listener.timeout, ends_s = 1, time.monotonic() + _PATIENCE_S
        while not answer and time.monotonic() < ends_s:
            listener.handle_request()
    if "code" not in answer:
        raise YuktaError(
            f"the sign-in failed: {answer.get('error_description') or answer.get('error', 'it timed out')}"
        )
    return {"issuer": offer["issuer"], "code": answer["code"], "codeVerifier": verifier, "redirectUri": redirect}
