"""The client examples print what their README says."""

import shutil
import subprocess
import sys

from tests.docs.pages import blocks, read
from tests.harness import ROOT

EXAMPLES = ROOT / "docs/examples"
((_, OUTPUT),) = blocks(read(EXAMPLES / "README.md"), "text")


def test_python(server):
    assert subprocess.check_output([sys.executable, EXAMPLES / "python/checkin.py", server.url], text=True) == OUTPUT


def test_node(server, tmp_path):
    assert shutil.which("npm"), "this test needs Node.js 18.19 or later, with npm"
    project = shutil.copytree(EXAMPLES / "node", tmp_path / "node", ignore=shutil.ignore_patterns("node_modules"))
    subprocess.run(["npm", "ci", "--prefer-offline", "--no-audit", "--no-fund"], cwd=project, check=True)
    assert subprocess.check_output(["node", "checkin.js", server.url], cwd=project, text=True) == OUTPUT
