"""Settings, through CONFIG, the config file and loadmodule arguments."""

import re

import pytest

from tests.harness import MODULE, ROOT, StartError
from tests.support.session import Session, fields
from tests.support.vectors import BACK_ENDS, accepted_back_ends

DEFAULTS = {
    "timezone": "",
    "day-start": "00:00",
    "week-start": "mon",
    "tiers": "low:1,regular:2,high:6",
    "max-user-offset": "268435455",
    "threads": "auto",
    "vector": "auto",
    "max-jobs": "256",
    "max-job-memory-mb": "512",
    "summary-memory-mb": "1024",
    "summary-idle-seconds": "900",
}
CHOSEN = {
    "timezone": "Asia/Shanghai",
    "day-start": "04:00",
    "week-start": "sun",
    "tiers": "some:1,most:4",
    "max-user-offset": "999",
    "threads": "2",
    "vector": "portable",
    "max-jobs": "7",
    "max-job-memory-mb": "64",
    "summary-memory-mb": "0",
    "summary-idle-seconds": "60",
}
BAD = {
    "timezone": ["Mars/Olympus", "+25:00"],
    "day-start": ["24:00", "dawn", ""],
    "week-start": ["someday", ""],
    "tiers": ["low", "a:2,b:1", "a:1,b:8", ""],
    "max-user-offset": ["-1", "many", str(2**62)],
    "threads": ["0", "65", "some"],
    "vector": ["mmx", ""],
    "max-jobs": ["-1", "many"],
    "max-job-memory-mb": ["-1", "much"],
    "summary-memory-mb": ["-1", "much"],
    "summary-idle-seconds": ["0", "long"],
}


def settings(server):
    found = fields(Session(server)("CONFIG GET signin.*"))
    return {name.removeprefix("signin."): value for name, value in found.items()}


def directives(values):
    return {f"signin.{name}": value for name, value in values.items()}


def as_words(values):
    return [word for pair in values.items() for word in pair]


def assert_chosen(server):
    db = Session(server)
    assert settings(server) == CHOSEN
    assert db("SIGNIN.KEYS %F 2025-01-31T19:59:59Z 2025-01-31T20:00:00Z") == ["2025-01-31", "2025-02-01"]
    assert db("SIGNIN.TREND s:%F 2025-01-08 2025-01-08 BY week") == [["2025-01-05", 0]]
    assert list(fields(db("SIGNIN.TIERS s:%F 2025-01-01 2025-01-07"))) == ["inactive", "some", "most"]
    assert "999" in db.error("SIGNIN.CHECKIN s:%F USER 1000")
    info = server.info("signin")
    assert (info["signin_timezone"], info["signin_threads"], info["signin_vector"]) == ("Asia/Shanghai", 2, "portable")


def test_the_defaults(server):
    assert settings(server) == DEFAULTS


def test_config_set_and_back(server, db):
    db("CONFIG SET", *as_words(directives(CHOSEN)))
    assert_chosen(server)
    db("CONFIG SET", *as_words(directives(DEFAULTS)))
    assert settings(server) == DEFAULTS


def test_the_config_file(spawn):
    assert_chosen(spawn(directives(CHOSEN)))


@pytest.mark.parametrize("values", [CHOSEN, directives(CHOSEN)], ids=["bare", "prefixed"])
def test_loadmodule_arguments(spawn, values):
    assert_chosen(spawn(module_args=as_words(values)))


def test_module_load_and_loadex(spawn):
    loaded, extended = spawn(module=None), spawn(module=None)
    Session(loaded)("MODULE LOAD", str(MODULE), *as_words(CHOSEN))
    assert_chosen(loaded)
    configs = [word for pair in directives(CHOSEN).items() for word in ("CONFIG", *pair)]
    Session(extended)("MODULE LOADEX", str(MODULE), *configs)
    assert_chosen(extended)


def test_the_file_wins_over_an_argument(spawn):
    server = spawn({"signin.timezone": "Europe/Paris"}, module_args=["timezone", "Asia/Tokyo", "threads", "3"])
    assert settings(server) == DEFAULTS | {"timezone": "Europe/Paris", "threads": "3"}


@pytest.mark.parametrize("values", [CHOSEN, DEFAULTS], ids=["chosen", "defaults"])
def test_a_rewritten_file_starts_with_the_same_settings(spawn, values):
    server = spawn(module_args=["timezone", "Asia/Tokyo", "max-jobs", "3"])
    Session(server)("CONFIG SET", *as_words(directives(values)))
    Session(server)("CONFIG REWRITE")
    server.restart(keep_config=True)
    assert settings(server) == values


def test_options_win_over_settings(db):
    db("CONFIG SET", *as_words(directives(CHOSEN)))
    assert db("SIGNIN.KEYS %F 2025-01-31T01:00:00Z 2025-01-31T23:00:00Z TZ UTC DAYSTART 00:00") == ["2025-01-31"]
    assert db("SIGNIN.TREND s:%F 2025-01-08 2025-01-08 BY week WEEKSTART tue") == [["2025-01-07", 0]]


@pytest.mark.parametrize("name", BAD)
def test_a_bad_value_is_refused_everywhere(server, db, spawn, name):
    for value in BAD[name]:
        assert name in db.error("CONFIG SET", f"signin.{name}", value)
        with pytest.raises(StartError, match=name):
            spawn({f"signin.{name}": value})
        with pytest.raises(StartError, match=name):
            spawn(module_args=[name, value])
    assert settings(server) == DEFAULTS


def test_one_bad_value_undoes_the_whole_config_set(server, db):
    db.error("CONFIG SET signin.timezone Asia/Tokyo signin.threads 0")
    assert settings(server) == DEFAULTS


def test_a_misspelled_name_is_refused_everywhere(db, spawn):
    assert "signin.timezon" in db.error("CONFIG SET signin.timezon UTC")
    with pytest.raises(StartError, match="timezon"):
        spawn(module_args=["timezon", "UTC"])
    with pytest.raises(StartError, match="(?i)module configuration"):
        spawn({"signin.timezon": "UTC"})


def test_an_argument_without_a_value_is_refused(spawn):
    with pytest.raises(StartError, match="threads"):
        spawn(module_args=["timezone", "UTC", "threads"])


def test_auto_is_the_best_back_end_that_the_cpu_accepts(db, stat):
    automatic, accepted = stat("vector"), accepted_back_ends(db)
    assert "portable" in accepted
    assert accepted != BACK_ENDS, "no CPU has both AVX and NEON"
    assert stat("vector") == accepted[-1] == automatic


def test_the_example_file_starts_and_shows_every_setting(spawn):
    example = (ROOT / "redis.conf.example").read_text()
    example, count = re.subn(r"(?m)^loadmodule \S+", f'loadmodule "{MODULE}"', example)
    assert count == 1
    server = spawn(config=example, module=None)
    assert Session(server)("SIGNIN.CHECKIN s:%F USER 1") == 1
    assert settings(server) == DEFAULTS | {"timezone": "UTC"}

    uncommented = re.sub(r"(?m)^# (signin\.\S+ \S+)$", r"\1", example)
    assert set(re.findall(r"(?m)^signin\.(\S+)", uncommented)) == DEFAULTS.keys()
    assert settings(spawn(config=uncommented, module=None)) == settings(server)
