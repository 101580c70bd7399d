"""Generates the secrets of a new Compose or Kubernetes deployment."""

from pathlib import Path

from citewell_cli.errors import CommandError
from citewell_cli.launcher import env_files
from citewell_cli.launcher.keys import KEYS_FILE, SERVICES, Keys, generate_secret


def create_secrets(directory: Path) -> None:
    """Write the keys file, and one `.env` file per process with only the secrets that it needs."""
    if (directory / KEYS_FILE).exists():
        raise CommandError(
            f"{directory} already holds keys. With new keys, the deployment could not access its data."
        )
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    keys = Keys.generate_random()
    passwords = keys.passwords
    s3_variables = {
        "CITEWELL_S3_BUCKET": "citewell",
        "AWS_ENDPOINT_URL_S3": "http://s3:8333",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "citewell",
        "AWS_SECRET_ACCESS_KEY": generate_secret(),
    }
    for valkey_database, service in enumerate(SERVICES):
        role = f"citewell_{service}"
        variables = {
            "CITEWELL_DATABASE_URL": f"postgresql://{role}:{passwords[service]}@postgres:5432/{role}",
            "CITEWELL_REDIS_URL": f"redis://:{passwords['valkey']}@valkey:6379/{valkey_database}",
        }
        if service == "knowledge":
            variables |= s3_variables
        env_files.write_variables(directory, service, variables | keys.build_environment(service))
    role_passwords = {f"PASSWORD_{service}": passwords[service] for service in SERVICES}
    postgres_variables = {"POSTGRES_PASSWORD": passwords["postgres"], **role_passwords}
    env_files.write_variables(directory, "postgres", postgres_variables)
    env_files.write_variables(directory, "valkey", {"REDISCLI_AUTH": passwords["valkey"]})
    env_files.write_variables(directory, "s3", s3_variables)
    keys.save_file(directory / KEYS_FILE)
