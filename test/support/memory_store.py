"""An S3 bucket in a dictionary, for tests that must put its contents back thousands of times.

It checks no signatures, and lists in pages of two. It also serves as a RestCatalog's files.
"""

import re
import uuid
import zlib
from urllib.parse import quote

from support.gateways import error
from support.loopback import Reply, Server

PAGE_SIZE = 2


def element(name, *contents):
    return f"<{name}>{''.join(map(str, contents))}</{name}>"


class MemoryStore(Server):
    location = "s3://bucket/warehouse"

    def __init__(self):
        super().__init__()
        self.objects = {}
        self.marks = {}  # the user metadata of each key
        self.uploads = {}  # by id: the user metadata and the parts

    def respond(self, request):
        key, query = request.path.removeprefix("/bucket/"), request.query
        marks = {k: v for k, v in request.headers.items() if k.startswith("x-amz-meta-")}
        if "list-type" in query:
            return self._list(query)
        if "uploads" in query:
            self.uploads[name := str(uuid.uuid4())] = marks, {}
            return Reply(200, element("Result", element("UploadId", name)).encode())
        if "uploadId" in query:
            return self._upload(request, key, query["uploadId"])
        if request.method == "PUT":
            return self._put(request, key, request.body, marks)
        if request.method == "DELETE":
            self.objects.pop(key, None)
            return Reply(204)
        return self._get(request, key) if key in self.objects else error(404, "NoSuchKey")

    def _get(self, request, key):
        body = self.objects[key]
        headers = {"etag": zlib.crc32(body), **self.marks.get(key, {})}
        if "range" not in request.headers:
            return Reply(200, body, headers)
        first, last = map(int, re.findall(r"\d+", request.headers["range"]))
        part = body[first : last + 1]
        headers["content-range"] = f"bytes {first}-{first + len(part) - 1}/{len(body)}"
        return Reply(206, part, headers) if part else error(416, "InvalidRange")

    def _put(self, request, key, body, marks):
        if "if-none-match" in request.headers and key in self.objects:
            return error(412, "PreconditionFailed")
        self.objects[key], self.marks[key] = body, marks
        return Reply(200)

    def _upload(self, request, key, name):
        if name not in self.uploads:
            return error(404, "NoSuchUpload")
        marks, parts = self.uploads[name]
        if request.method == "PUT":
            parts[request.query["partNumber"]] = request.body
            return Reply(200, headers={"etag": request.query["partNumber"]})
        if request.method == "POST":
            tags = re.findall(r"<ETag>(\d+)", request.body.decode())
            reply = self._put(request, key, b"".join(parts[tag] for tag in tags), marks)
            if reply.status != 200:
                return reply
        del self.uploads[name]
        return Reply(200, element("Result", element("ETag", "whole")).encode())

    def _entries(self, prefix):
        """The keys directly below the prefix, and the longer prefixes."""
        pattern = re.compile(f"{re.escape(prefix)}[^/]*/?")
        return sorted({match[0] for match in map(pattern.match, list(self.objects)) if match})

    def _list(self, query):
        prefix, after = query.get("prefix", ""), query.get("continuation-token", "")
        left = [key for key in self._entries(prefix) if key.encode().hex() > after]
        page = left[: min(PAGE_SIZE, int(query["max-keys"]))]
        parts = [element("EncodingType", "url"), element("IsTruncated", page != left)]
        if page != left:
            parts.append(element("NextContinuationToken", page[-1].encode().hex()))
        for key in page:
            if key.endswith("/") and key != prefix:
                parts.append(element("CommonPrefixes", element("Prefix", quote(key))))
            else:
                size = element("Size", len(self.objects[key]))
                parts.append(element("Contents", element("Key", quote(key)), size))
        return Reply(200, element("ListBucketResult", *parts).encode())

    # Names below the warehouse.

    def names(self, directory):
        prefix = f"warehouse/{directory}".rstrip("/") + "/"
        return [key[len(prefix) :].rstrip("/") for key in self._entries(prefix) if key != prefix]

    def read(self, name):
        return self.objects[f"warehouse/{name}"]

    def write(self, name, contents):
        self.objects[f"warehouse/{name}"] = contents

    def make_directory(self, name):
        self.write(f"{name}/", b"")

    def remove(self, name):
        for key in [key for key in self.objects if f"{key}/".startswith(f"warehouse/{name}/")]:
            del self.objects[key]
