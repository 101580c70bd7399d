"""The secrets, lookup, hierarchy and revocation that API keys and sign-ins share."""
