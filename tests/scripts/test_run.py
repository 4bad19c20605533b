"""scripts/run, as a new user would call it."""

import os
import subprocess
from contextlib import contextmanager

import redis

from tests.harness import CLI, MODULE, ROOT, SERVER, free_port, wait_for
from tests.support.clock import noon_zone

COMMAND = [ROOT / "scripts/run", "--server", SERVER]
BUILT = {**os.environ, "SIGNIN_MODULE": str(MODULE), "SIGNIN_CLI": str(CLI)}


@contextmanager
def running(folder, *arguments):
    """The script's output so far and a client of its server. Afterwards, the script must stop and take the server."""
    output, port = folder / "output", free_port()
    with output.open("w") as file:
        command = [*COMMAND, "--port", str(port), *arguments]
        script = subprocess.Popen(command, cwd=folder, env=BUILT, stdout=file, stderr=file)
    try:
        wait_for(lambda: script.poll() is not None or "Running on" in output.read_text(), "the script", timeout=240)
        assert script.poll() is None, output.read_text()
        with redis.Redis("127.0.0.1", port, decode_responses=True) as client:
            pid = client.info("server")["process_id"]
            yield output.read_text(), client
    finally:
        script.terminate()
        script.wait()
    assert script.returncode == 0
    assert not os.path.exists(f"/proc/{pid}")


def refusal(*arguments):
    result = subprocess.run([*COMMAND, *arguments], env=BUILT, capture_output=True, text=True)
    assert result.returncode == 1
    return result.stderr


def test_it_starts_a_loopback_server_with_the_module(tmp_path):
    with running(tmp_path, "--", "--signin.timezone", "Asia/Shanghai") as (_, client):
        assert client.execute_command("SIGNIN.CHECKIN", "s:%F", "USER", 1) == 1
        assert client.config_get("bind", "signin.timezone") == {"bind": "127.0.0.1", "signin.timezone": "Asia/Shanghai"}


def test_the_demo_shows_real_answers_and_writes_a_report(tmp_path):
    with running(tmp_path, "--demo", "--report", "report.html", "--", "--signin.timezone", noon_zone()) as (
        output,
        client,
    ):
        days = sorted(key.removeprefix("sign:") for key in client.keys("sign:2*"))
        assert len(days) == 120
        client.bitop("OR", "month", *(f"sign:{day}" for day in days[-30:]))
        assert client.bitcount("month") > 100_000
        assert f"today-29 today\n{client.bitcount('month')}\n" in output
    assert "<svg" in (tmp_path / "report.html").read_text()


def test_a_port_in_use_is_named_and_its_server_left_alone(server):
    assert "--port" in refusal("--demo", "--port", str(server.port))
    assert server.call("DBSIZE") == 0


def test_bad_arguments_are_named():
    assert "--dmeo" in refusal("--dmeo")
    assert "70000" in refusal("--port", "70000")
    assert "no-such-server" in refusal("--server", "no-such-server")
