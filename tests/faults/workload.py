"""Writes of every kind."""

from tests.support.clock import noon_zone


def every_write(tag=""):
    """Several of them depend on the day and the zone in which they run, and so would show a replay that did too."""
    now, past = f"TZ {noon_zone()}", "DAY 2025-01-06"
    return [
        f"SIGNIN.CHECKIN s:{tag}:%F {past} USERS 4 1 2 5 70000 ALSO h:{tag}:%u:%Y ALSO m:{tag}:%u:%Y%m",
        f"SIGNIN.CHECKIN s:{tag}:%F {now} USER 5 ALSO h:{tag}:%u:%Y KEEP 30",
        f"SIGNIN.CHECKIN s:{tag}:%F {now} DAY yesterday USERS 2 5 6 KEEP 30 WITHSTREAK",
        f"SIGNIN.CHECKIN s:{tag}:%F DAY today-3 TZ Pacific/Kiritimati DAYSTART 04:00 USER 7 KEEP 30",
        f"SIGNIN.CHECKIN m:{tag}:%u:%Y%m {now} USER 9 FIRSTBIT 1 KEEP 400",
        f"SIGNIN.CHECKIN plain:{tag} {now} ORIGIN 2025-01-01",
        f"SIGNIN.CHECKIN bucket:{tag}:%F {now} BUCKET 3 1000 USER 3999",
        f"SIGNIN.CHECKIN named:{tag}:%F {now} IDS ids:{tag} USERS 3 alice 用户甲 18446744073709551615 KEEP 30",
        f"SIGNIN.CLEAR h:{tag}:%u:%Y 2025-01-01 2025-01-31 USER 2 ALSO s:{tag}:%F",
        f"SIGNIN.CLEAR s:{tag}:%F yesterday today {now} USER 6",
        f"SIGNIN.STORE s:{tag}:%F kept:{tag} DAYS today-6 today 1 inf {now} EX 3000000",
        f"SIGNIN.STORE s:{tag}:%F gone:{tag} DAYS today today 1 1 {now}",
        f"SIGNIN.STORE s:{tag}:%F gone:{tag} DAYS 2020-01-06 2020-01-06 1 1",
    ]
