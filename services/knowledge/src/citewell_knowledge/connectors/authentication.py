"""Credentials of HTTP sources, and the authorizers that add them to requests."""

import base64
from typing import Self

import httpx
from pydantic import model_validator

from citewell_contracts.wire import Input
from citewell_knowledge.connectors.base import ConfigText, SecretText
from citewell_knowledge.connectors.http import Authorizer


class HttpCredentials(Input):
    """A user name with a password, a bearer token, or nothing."""

    username: ConfigText | None = None
    password: SecretText | None = None
    token: SecretText | None = None

    @model_validator(mode="after")
    def _validate_combination(self) -> Self:
        if bool(self.username) != bool(self.password) or (self.username and self.token):
            raise ValueError("give either username and password, or token")
        return self

    def create_authorizer(self) -> Authorizer | None:
        if not (self.username or self.token):
            return None
        basic_token = base64.b64encode(f"{self.username}:{self.password}".encode()).decode()

        def authorize_request(request: httpx.Request, _: bool) -> None:
            request.headers["authorization"] = (
                f"Bearer {self.token}" if self.token else f"Basic {basic_token}"
            )

        return authorize_request
