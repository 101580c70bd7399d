"""The test source of each connector type."""

from tests.knowledge.connectors.sources import dovecot, files, samba, vendors
from tests.support.api import generate_name

SOURCE_CLASSES = {
    source_class.type_name: source_class
    for source_class in (
        files.DirectorySource,
        files.GitSource,
        files.S3Source,
        files.WebdavSource,
        files.WebsiteSource,
        dovecot.ImapSource,
        samba.SmbSource,
        vendors.ConfluenceSource,
        vendors.FeishuSource,
        vendors.GoogleDriveSource,
        vendors.SharepointSource,
    )
}


class SourceFactory:
    def __init__(self, get_fixture, exit_stack, parent_directory):
        self.get_fixture, self.exit_stack = get_fixture, exit_stack
        self._parent_directory = parent_directory

    def create_directory(self):
        directory = self._parent_directory / generate_name()
        directory.mkdir(parents=True)
        return directory

    def create_source(self, type_name):
        return SOURCE_CLASSES[type_name](self)
