"""Encryption of provider API keys at rest. A key is decrypted only to send a request."""

from cryptography.fernet import InvalidToken

from citewell_common.context import AppContext
from citewell_contracts.gateway.accounts import CredentialUnreadable


def encrypt_api_key(app: AppContext, api_key: str | None) -> str | None:
    return app.cipher.encrypt(api_key.encode()).decode() if api_key else None


def decrypt_api_key(app: AppContext, encrypted_key: str | None, account_name: str) -> str | None:
    try:
        return app.cipher.decrypt(encrypted_key).decode() if encrypted_key else None
    except InvalidToken:
        raise CredentialUnreadable(
            f"No key in CITEWELL_ENCRYPTION_KEYS decrypts the API key of the account “{account_name}”. "
            "Restore the previous encryption key, or enter the provider's API key again."
        ) from None
