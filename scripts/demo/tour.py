"""The questions that the demo asks."""

from scripts.demo.population import LOYAL_USER

KEY = "sign:%Y%m%d"
FREEZES = "freeze:%Y%m%d"
USER = f"USER {LOYAL_USER}"

QUESTIONS = {
    "Say once what the keys mean: weeks begin on Monday, and a frozen day breaks no streak": (
        f"SIGNIN.DEFINE {KEY} WEEKSTART mon EXCUSE {FREEZES}"
    ),
    "A user checks in": f"SIGNIN.CHECKIN {KEY} {USER} WITHSTREAK",
    "A second tap earns nothing": f"SIGNIN.CHECKIN {KEY} {USER}",
    "Their streak": f"SIGNIN.STREAK {KEY} {USER}",
    "They freeze two days that they missed": f"SIGNIN.CHECKIN {FREEZES} {USER} DATES 2 today-14 today-13",
    "Their streak now steps over those days": f"SIGNIN.STREAK {KEY} {USER}",
    "Their streak, if it counts weeks with at least 5 days": f"SIGNIN.STREAK {KEY} {USER} BY week MIN 5 GRACE",
    "Days in the last 30": f"SIGNIN.RANGECOUNT {KEY} today-29 today {USER}",
    "Which days those were": f"SIGNIN.CALENDAR {KEY} today-29 today {USER} BITS",
    "Their tier this week": f"SIGNIN.TIER {KEY} today-6 today {USER}",
    "Their record": f"SIGNIN.STATS {KEY} today-119 today {USER}",
    "Monthly active users": f"SIGNIN.ACTIVE {KEY} today-29 today",
    "Those of them who pay": f"SIGNIN.ACTIVE {KEY} today-29 today FILTER plan:paid",
    "Rolling weekly active users": f"SIGNIN.TREND {KEY} today-2 today WINDOW 7",
    "Sign-ups, and how many were back 1, 7 and 30 days later": (
        f"SIGNIN.RETENTION {KEY} today-32 today-30 COHORT signup:%Y%m%d AFTER 1,7,30"
    ),
    "New, returning, resurrected and dormant users": f"SIGNIN.LIFECYCLE {KEY} yesterday today",
    "Everyone's tiers this week": f"SIGNIN.TIERS {KEY} today-6 today",
    "The longest streaks, as [user, days]": f"SIGNIN.TOP {KEY} 3 GRACE",
    "Users whose 7-day streak is at risk today": (
        f"SIGNIN.SEGMENT {KEY} DAYS today-7 yesterday 7 7 DAYS today today 0 0"
    ),
    "Another app's users have names, and its days are those of Shanghai": (
        "SIGNIN.DEFINE app:%F IDS app:ids TZ Asia/Shanghai"
    ),
    "That is the whole call": "SIGNIN.CHECKIN app:%F USER ann",
    "Reports name the users too": "SIGNIN.TOP app:%F 3",
}
