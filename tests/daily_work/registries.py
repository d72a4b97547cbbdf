"""Small registries for Python, npm and cargo. Each is a mapping from an address to its content."""

import base64
import hashlib
import io
import json
import tarfile
import zipfile
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from testkit.server import Response

# As in the public registries, Python's and cargo's files are on another host than their indexes.
PYPI = "pypi.test"
PYPI_FILES = "files.pypi.test"
NPM = "npm.test"
CRATES = "index.crates.test"
CRATE_FILES = "static.crates.test"
HOSTS = [PYPI, PYPI_FILES, NPM, CRATES, CRATE_FILES]


def pages():
    """Every answer of the registries, by its host and path."""
    return python_pages(["pytest", "flit_core"]) | npm_pages("husky") | cargo_pages()


def python_pages(names):
    """Packages of this Python environment, with all that they need."""
    found = {}
    for name in names:
        package = metadata.distribution(name)
        project = canonicalize_name(name)
        file = f"{project.replace('-', '_')}-{package.version}-py3-none-any.whl"
        link = f'<a href="https://{PYPI_FILES}/{file}">{file}</a>'
        headers = {"Content-Type": "text/html"}
        found[f"{PYPI}/simple/{project}/"] = Response(200, link.encode(), headers)
        found[f"{PYPI_FILES}/{file}"] = Response(200, wheel(package))
        needs = map(Requirement, package.requires or [])
        needed = [need.name for need in needs if not need.marker or need.marker.evaluate()]
        found |= python_pages(needed)
    return found


def wheel(package):
    """An installed package, less what its installer added."""
    added = ["INSTALLER", "REQUESTED", "RECORD"]
    files = [
        file
        for file in package.files
        if file.hash and file.name not in added and ".." not in file.parts
    ]
    [record] = [file for file in package.files if file.match("*.dist-info/RECORD")]
    lines = [f"{file},{file.hash.mode}={file.hash.value},{file.size}\n" for file in files]
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for file in files:
            archive.writestr(str(file), file.read_binary())
        archive.writestr(str(record), "".join(lines) + f"{record},,\n")
    return content.getvalue()


def npm_pages(name):
    """A package of this folder's `package.json`, which needs no other."""
    folder = Path(__file__).parent / "node_modules" / name
    assert folder.is_dir(), f"{folder} is missing; run scripts/setup"
    files = [path for path in folder.rglob("*") if path.is_file()]
    content = tarball({f"package/{path.relative_to(folder)}": path.read_bytes() for path in files})
    manifest = json.loads((folder / "package.json").read_text())
    version = manifest["version"]
    address = f"{NPM}/{name}/-/{name}-{version}.tgz"
    digest = base64.b64encode(hashlib.sha512(content).digest()).decode()
    manifest["dist"] = {"tarball": f"https://{address}", "integrity": f"sha512-{digest}"}
    index = {"name": name, "dist-tags": {"latest": version}, "versions": {version: manifest}}
    return {f"{NPM}/{name}": json_response(index), address: Response(200, content)}


def cargo_pages():
    """A sparse registry with one crate, `taxes`."""
    manifest = b'[package]\nname = "taxes"\nversion = "1.0.0"\nedition = "2021"\n'
    source = b"pub fn with_tax(cents: u32) -> u32 { cents * 121 / 100 }\n"
    content = tarball({"taxes-1.0.0/Cargo.toml": manifest, "taxes-1.0.0/src/lib.rs": source})
    checksum = hashlib.sha256(content).hexdigest()
    entry = {"name": "taxes", "vers": "1.0.0", "deps": [], "features": {}, "cksum": checksum}
    return {
        f"{CRATES}/config.json": json_response({"dl": f"https://{CRATE_FILES}"}),
        f"{CRATES}/ta/xe/taxes": json_response(entry),
        f"{CRATE_FILES}/taxes/1.0.0/download": Response(200, content),
    }


def tarball(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


def json_response(value):
    return Response(200, json.dumps(value).encode(), {"Content-Type": "application/json"})
