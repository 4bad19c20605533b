"""Records: what DEFINE and guards store, and what they do to later calls."""

from dataclasses import dataclass, field, replace

from tests.model.days import Clock, to_date
from tests.model.patterns import has_fields, layout, names_user
from tests.model.refused import Refused

LAYOUT = ["FIRSTBIT", "ORIGIN", "BUCKET", "IDS", "SHARD"]
NUMBERING = LAYOUT[2:]
SUITING = {"roster": NUMBERING, "month": ["FIRSTBIT"], "year": ["FIRSTBIT"], "plain": ["ORIGIN"]}
DEFAULTS = ["TZ", "DAYSTART", "WEEKSTART", "KEEP", "ALSO", "EXCUSE", "REST", "GAP"]
READS_USERS = ["CHECKED", "STREAK", "RANGECOUNT", "TIER", "CALENDAR", "STATS"]
WRITES_USERS = ["CHECKIN", "CLEAR", "FORGET"]


@dataclass
class Record:
    is_defined: bool
    # Each keyword with its values.
    layout: dict
    # Each keyword with the values of each time that it was given.
    defaults: dict = field(default_factory=dict)
    # The latest day anywhere when KEEP was last raised or removed.
    keep_raised_on: int | None = None


def meaning(options):
    return {keyword: values for keyword, values in options.items() if (keyword, values) != ("FIRSTBIT", ["0"])}


def suiting(pattern, options):
    return {keyword: options[keyword] for keyword in SUITING[layout(pattern)] if keyword in options}


def given_layout(request):
    options = {keyword: request.options[keyword][0] for keyword in LAYOUT if request.has(keyword)}
    if "ORIGIN" in options:
        options["ORIGIN"] = [str(to_date(request.clock.parse(options["ORIGIN"][0])))]
    return options


def definition(request, pattern):
    record = request.database.records.get(pattern)
    return record if record and record.is_defined and request.name != "DEFINE" else None


def add_defaults(request):
    """Adds the first pattern's defaults to the options, where the command has a use for them."""
    record = definition(request, request.key)
    name = request.name
    for keyword, defined in (record.defaults if record else {}).items():
        own = request.options[keyword]
        match keyword:
            case "ALSO" if name in READS_USERS:
                expires = "KEEP" in record.defaults or record.keep_raised_on is not None
                used = [values for values in defined if names_user(values[0]) and expires][:1]
            case "ALSO" | "KEEP":
                used = defined * (name in READS_USERS + WRITES_USERS)
            case "EXCUSE" | "REST" | "GAP":
                has_streak = name in ("STREAK", "STATS", "STREAKS", "TOP", "RANK", "FORGET") and not request.has(
                    "RANGE"
                )
                has_streak |= request.has("WITHSTREAK") or request.has("STREAK")
                used = defined * (has_streak and (keyword != "REST" or request.value("BY", "day") == "day"))
            case _:
                used = defined
        adds_up = keyword in ("ALSO", "EXCUSE")
        request.options[keyword] = used + [values for values in own if values not in used] if adds_up else own or used


def check_same_days(request):
    """Refuses another event that is defined with days which begin at other moments."""
    settings = request.database.settings
    for pattern in request.values("STEP") + request.values("IN"):
        record = definition(request, pattern)
        defined = {keyword: given[0][0] for keyword, given in (record.defaults if record else {}).items()}
        if "TZ" in defined or "DAYSTART" in defined:
            zone = defined.get("TZ", settings["timezone"])
            theirs = Clock(zone, defined.get("DAYSTART", settings["day-start"]), request.database.now)
            days = [request.clock.today + 1, request.clock.today - 181]
            if any(theirs.start_of(day).timestamp() != request.clock.start_of(day).timestamp() for day in days):
                raise Refused


def resolve_layouts(request):
    """The layout of each of the call's patterns. The rosters' numbering also goes into the options."""
    given = given_layout(request)
    patterns = [request.key, *request.values("ALSO"), *request.values("EXCUSE"), *request.values("COHORT")]
    patterns += request.values("STEP") + request.values("IN")
    first_roster = next((pattern for pattern in patterns if layout(pattern) == "roster"), None)
    if record := definition(request, first_roster):
        own_numbering = suiting(first_roster, given)
        if not own_numbering or own_numbering == {"IDS": record.layout.get("IDS")}:
            given |= record.layout
    for keyword in NUMBERING:
        request.options[keyword] = [given[keyword]] if keyword in given else []

    layouts = {}
    names_users = request.name in [*READS_USERS, *WRITES_USERS, "TOP", "RANK", "SCAN"]
    for pattern in patterns:
        wanted = suiting(pattern, given)
        inherited = definition(request, pattern) or (layout(pattern) == "plain" and definition(request, request.key))
        if not wanted and inherited and layout(pattern) != "roster":
            wanted = suiting(pattern, inherited.layout)
        record = request.database.records.get(pattern) if request.name != "DEFINE" else None
        if record and (wanted or names_users) and meaning(wanted) != meaning(record.layout):
            raise Refused
        layouts[pattern] = wanted
    return layouts


def record_guards(request):
    for pattern in [request.key, *request.values("ALSO")]:
        if request.layouts[pattern] and (layout(pattern) == "roster" or names_user(pattern)):
            request.database.records.setdefault(pattern, Record(False, request.layouts[pattern]))


def define(request):
    records = request.database.records
    layouts = {pattern: options for pattern, options in request.layouts.items() if has_fields(pattern)}
    changes = any(meaning(records[pattern].layout) != meaning(layouts[pattern]) for pattern in records.keys() & layouts)
    if request.key not in layouts or (changes and not request.has("REPLACE")):
        raise Refused
    for pattern, options in layouts.items():
        records[pattern] = replace(records.get(pattern, Record(True, {})), is_defined=True, layout=options)
    old_keep = records[request.key].defaults.get("KEEP")
    if old_keep and (not request.has("KEEP") or int(request.value("KEEP")) > int(old_keep[0][0])):
        records[request.key].keep_raised_on = request.latest_today
    records[request.key].defaults = {keyword: request.options[keyword] for keyword in DEFAULTS if request.has(keyword)}
    return "OK"


def describe(request):
    if not (record := request.database.records.get(request.key)):
        return None
    options = [(keyword, record.layout[keyword]) for keyword in LAYOUT if keyword in record.layout]
    options += [(keyword, values) for keyword, given in record.defaults.items() for values in given]
    return [word for keyword, values in options for word in (keyword, *values)]


COMMANDS = {"DEFINE": define, "DESCRIBE": describe}
