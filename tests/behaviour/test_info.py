"""The module's section of INFO."""

from tests.support.vectors import BACK_ENDS

COUNTERS = "checkins repeated_checkins errors panics tryagains jobs_running jobs_started jobs_aborted jobs_refused"
COUNTERS += " job_memory job_memory_peak slices longest_slice_us summary_memory summary_hits summary_misses"


def test_a_new_server(stat):
    assert "UTC" in stat("timezone")
    assert stat("vector") in BACK_ENDS
    assert stat("threads") >= 1
    assert {name: stat(name) for name in COUNTERS.split()} == dict.fromkeys(COUNTERS.split(), 0)


def test_today_follows_the_settings(db, today, stat):
    assert stat("today") == str(today)
    db("CONFIG SET signin.day-start 20:00")
    assert stat("today") == db("SIGNIN.KEYS %F today today")[0] < str(today)


def test_check_ins_and_errors_are_counted(db, stat):
    db("SIGNIN.CHECKIN s:%F DAY 2025-01-01 USER 1 ALSO h:%u:%Y")
    db("SIGNIN.CHECKIN s:%F DAY 2025-01-01 USERS 4 1 2 3 3")
    db.error("SIGNIN.CHECKIN s:%F DAY 2025-01-01 USERS 2 4 alice")
    assert [stat(name) for name in ("checkins", "repeated_checkins", "errors", "panics")] == [3, 2, 1, 0]


def test_the_section_is_part_of_info_everything(server):
    assert server.info("signin").keys() <= server.info("everything").keys()
