"""The packages and scripts/install, used outside the checkout."""

import os
import re
import subprocess

import pytest

from tests.cli.tool import FIRST_DAY, ROSTER, load, run
from tests.harness import CLI, MODULE, ROOT

# The clone is compiled here once for each commit, however many servers are tested.
BUILD = ROOT / "target/install-test"


def output(*words, **settings):
    return subprocess.run(words, check=True, text=True, stdout=subprocess.PIPE, **settings).stdout


def check_installation(spawn, prefix, meant_for):
    example = (prefix / "share/redis-signin/redis.conf.example").read_text()
    assert f'\nloadmodule "{meant_for}/lib/libsignin.so"\n' in example
    server = spawn(module=None, config=example.replace(f'"{meant_for}/', f'"{prefix}/'))
    assert f"{prefix}/lib/libsignin.so" in server.log

    program, report = prefix / "bin/signin-cli", prefix / "report.html"
    load(server.url, [(1, FIRST_DAY), (2, FIRST_DAY)], program=program)
    run(server.url, "report", "--key", ROSTER, "--output", report, program=program)
    assert ">2 users<" in report.read_text()
    assert "signin-cli" in (prefix / "share/bash-completion/completions/signin-cli").read_text()


def test_the_tarball_and_the_deb(spawn, tmp_path):
    built = {**os.environ, "SIGNIN_MODULE": str(MODULE), "SIGNIN_CLI": str(CLI)}
    output(ROOT / "scripts/package", "--output", "dist", cwd=tmp_path, env=built)
    dist = tmp_path / "dist"
    [tarball], [deb] = dist.glob("*.tar.gz"), dist.glob("*.deb")
    assert output("sha256sum", "--check", "SHA256SUMS", cwd=dist).count(": OK") == 2
    [glibc] = re.findall(r"-glibc(2\.\d+)\.tar\.gz", tarball.name)
    assert f"libc6 (>= {glibc})" in output("dpkg-deb", "--field", deb, "Depends")

    output("tar", "--extract", "--file", tarball, cwd=tmp_path)
    check_installation(spawn, tmp_path / tarball.name.removesuffix(".tar.gz"), "/usr/local")
    output("dpkg-deb", "--extract", deb, tmp_path / "root")
    check_installation(spawn, tmp_path / "root/usr", "/usr")


@pytest.mark.timeout(1800)
def test_install_from_a_clone(spawn, tmp_path):
    output("git", "clone", "--quiet", ROOT.as_uri(), "clone", cwd=tmp_path)
    commit, stamp = output("git", "rev-parse", "HEAD", cwd=tmp_path / "clone"), BUILD / "commit"
    env = {**os.environ, "CARGO_TARGET_DIR": str(BUILD), "SIGNIN_MODULE": "", "SIGNIN_CLI": ""}
    if stamp.exists() and stamp.read_text() == commit:
        env |= {"SIGNIN_MODULE": str(BUILD / "release/libsignin.so"), "SIGNIN_CLI": str(BUILD / "release/signin-cli")}
    output("clone/scripts/install", "--prefix", "my prefix", cwd=tmp_path, env=env)
    stamp.write_text(commit)
    check_installation(spawn, tmp_path / "my prefix", tmp_path / "my prefix")
