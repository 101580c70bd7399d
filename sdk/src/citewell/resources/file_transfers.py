"""The methods of `client.files` that take more than one request."""

from collections.abc import Mapping

from citewell.resources.base import AsyncResource, Resource
from citewell.transfers import FileSource, upload_source, wait_for_file
from citewell_contracts.knowledge.files import FileView
from citewell_contracts.knowledge.uploads import UploadOptions
from citewell_contracts.wire import FileMetadataValue


class FileTransfers(Resource):
    def create(
        self,
        kb_code: str,
        file: FileSource,
        name: str | None = None,
        *,
        metadata: Mapping[str, FileMetadataValue] | None = None,
        password: str | None = None,
        encoding: str | None = None,
    ) -> FileView:
        """Upload `file`, a path, bytes or a binary file object. `name` defaults to the file's own name."""
        options = UploadOptions.model_validate(
            {"metadata": metadata, "password": password, "encoding": encoding}
        )
        return self._client.run_plan(upload_source(self._client.planner, kb_code, file, name, options))

    def wait(self, kb_code: str, id: str, *, timeout: float = 3600) -> FileView:
        """Return the file once it is READY. Raise `FileFailed`, or `TimeoutError` after `timeout` seconds."""
        return self._client.run_plan(wait_for_file(self._client.planner, kb_code, id, timeout))


class AsyncFileTransfers(AsyncResource):
    async def create(
        self,
        kb_code: str,
        file: FileSource,
        name: str | None = None,
        *,
        metadata: Mapping[str, FileMetadataValue] | None = None,
        password: str | None = None,
        encoding: str | None = None,
    ) -> FileView:
        """Upload `file`, a path, bytes or a binary file object. `name` defaults to the file's own name."""
        options = UploadOptions.model_validate(
            {"metadata": metadata, "password": password, "encoding": encoding}
        )
        return await self._client.run_plan(upload_source(self._client.planner, kb_code, file, name, options))

    async def wait(self, kb_code: str, id: str, *, timeout: float = 3600) -> FileView:
        """Return the file once it is READY. Raise `FileFailed`, or `TimeoutError` after `timeout` seconds."""
        return await self._client.run_plan(wait_for_file(self._client.planner, kb_code, id, timeout))
