import re
import shutil
import uuid

import pytest
from engines import PROGRAM, ROOT, run

BUILD_TOOLS = ["sh", "bash", "ldd", "grep", "xargs", "cp", "install"]


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    """The Dockerfile's image around the program under test. Its builder is made from this machine's own tools, so
    nothing is pulled."""
    folder, name = tmp_path_factory.mktemp("image"), f"arcwright-test-{uuid.uuid4().hex[:8]}"
    tools = [shutil.which(tool, path="/bin") for tool in BUILD_TOOLS]
    libraries = set(re.findall(r"(/\S+) \(0x", run("ldd", PROGRAM, *tools, status=None)))
    files = [*tools, *libraries, "/etc/ssl/certs/ca-certificates.crt"]
    run("tar", "--create", "--dereference", "--file", folder / "builder.tar", *files)
    run("docker", "import", folder / "builder.tar", f"{name}:builder")
    try:
        run("install", "--strip", PROGRAM, ROOT / "deploy/prebuilt")
        build = ["docker", "build", "--file=deploy/Dockerfile", "--network=none", "--build-arg=PREBUILT=1"]
        build.append(f"--build-arg=BUILDER={name}:builder")
        # The first stage gets a name so that it can be removed.
        run(*build, "--target=build", f"--tag={name}:build", ".", cwd=ROOT)
        run(*build, f"--tag={name}:latest", ".", cwd=ROOT)
        yield f"{name}:latest"
    finally:
        (ROOT / "deploy/prebuilt").unlink(missing_ok=True)
        run("docker", "rmi", *(f"{name}:{tag}" for tag in ("latest", "build", "builder")), status=None)
