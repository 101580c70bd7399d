"""The supported source types. Each loader imports its connector, with its libraries, when it is called."""

from collections.abc import Callable

from citewell_common.registry import create_registration_decorator
from citewell_contracts.problems import InvalidRequest
from citewell_knowledge.connectors.base import ConnectorType

TypeLoader = Callable[[], ConnectorType]

TYPE_LOADERS: dict[str, TypeLoader] = {}


def load_connector_type(name: str) -> ConnectorType:
    if name not in TYPE_LOADERS:
        raise InvalidRequest(
            f"The connector `type` {name!r} is not supported. Use one of: {', '.join(TYPE_LOADERS)}."
        )
    return TYPE_LOADERS[name]()


def _register_type(name: str) -> Callable[[TypeLoader], TypeLoader]:
    return create_registration_decorator(TYPE_LOADERS, name)


@_register_type("directory")
def _load_directory_type() -> ConnectorType:
    from citewell_knowledge.connectors.sources import directory

    return directory.CONNECTOR_TYPE


@_register_type("git")
def _load_git_type() -> ConnectorType:
    from citewell_knowledge.connectors.sources import git

    return git.CONNECTOR_TYPE


@_register_type("imap")
def _load_imap_type() -> ConnectorType:
    from citewell_knowledge.connectors.sources import imap

    return imap.CONNECTOR_TYPE


@_register_type("s3")
def _load_s3_type() -> ConnectorType:
    from citewell_knowledge.connectors.sources import s3

    return s3.CONNECTOR_TYPE


@_register_type("smb")
def _load_smb_type() -> ConnectorType:
    from citewell_knowledge.connectors.sources import smb

    return smb.CONNECTOR_TYPE


@_register_type("webdav")
def _load_webdav_type() -> ConnectorType:
    from citewell_knowledge.connectors.sources import webdav

    return webdav.CONNECTOR_TYPE


@_register_type("website")
def _load_website_type() -> ConnectorType:
    from citewell_knowledge.connectors.sources import website

    return website.CONNECTOR_TYPE


@_register_type("confluence")
def _load_confluence_type() -> ConnectorType:
    from citewell_knowledge.connectors.sources import confluence

    return confluence.CONNECTOR_TYPE


@_register_type("feishu")
def _load_feishu_type() -> ConnectorType:
    from citewell_knowledge.connectors.sources import feishu

    return feishu.CONNECTOR_TYPE


@_register_type("google-drive")
def _load_google_drive_type() -> ConnectorType:
    from citewell_knowledge.connectors.sources import google_drive

    return google_drive.CONNECTOR_TYPE


@_register_type("sharepoint")
def _load_sharepoint_type() -> ConnectorType:
    from citewell_knowledge.connectors.sources import sharepoint

    return sharepoint.CONNECTOR_TYPE
