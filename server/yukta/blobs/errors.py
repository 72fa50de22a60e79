"""Why a blob cannot be read or written. An attempt fails with it, and the API answers with its status."""

from yukta.workflow.protocol import NodeError


class BlobError(NodeError):
    def __init__(self, message: str, status: int = 503) -> None:
        super().__init__(message, kind="BlobError", permanent=status < 500)
        self.status = status


def not_found(blob_id: str) -> BlobError:
    return BlobError(f"this session has no blob {blob_id[:100]!r}", 404)
