//! Every phrase of the page, in English and then in Chinese. A phrase that lacks either does not compile.

use std::fmt::Display;

use super::Language;

/// Makes each phrase a method of [`Language`], whose arguments fill the braces. Each language must use
/// all of them.
macro_rules! phrases {
    ($($name:ident($($argument:ident),*) => $english:literal, $chinese:literal;)*) => {
        impl Language {
            $(pub fn $name(self, $($argument: impl Display),*) -> String {
                match self {
                    Self::English => format!($english, $($argument = $argument),*),
                    Self::Chinese => format!($chinese, $($argument = $argument),*),
                }
            })*
        }
    };
}

phrases! {
    // The heading and the footer.
    default_title() => "Check-in report", "签到报表";
    all_users_of(roster) => "All users of “{roster}”", "“{roster}”的全部用户";
    some_users_of(roster, conditions) =>
        "Users of “{roster}” who are {conditions}",
        "“{roster}”中{conditions}的用户";
    is_in(key) => "in “{key}”", "属于“{key}”";
    is_not_in(key) => "not in “{key}”", "不属于“{key}”";
    checked_in_between(first, last) =>
        " checked in from {first} to {last}.",
        "在{first}至{last}期间签到。";
    last_day_is_under_way() => "The last day is still under way.", "最后一天尚未结束。";
    days_are_in(zone) => "Days are in {zone}.", "日期按 {zone} 时区划分。";
    written_on(date) => "Written on {date} by signin-cli.", "由 signin-cli 于{date}生成。";

    // Days.
    first_to_last(first, last) => "{first} to {last}", "{first}至{last}";
    days_between(least, most) => "{least}–{most} days", "{least}–{most} 天";
    days_or_more(least) => "{least}+ days", "{least} 天及以上";

    // Gaps.
    gap_heading() => "Gap in the data.", "数据有缺口。";
    no_checkins_on(days, dates) =>
        "There are no check-ins at all on {days}: {dates}.",
        "共有 {days}没有任何签到记录：{dates}。";
    no_checkins_mostly_on(days, dates) =>
        "There are no check-ins at all on {days}. The longest gaps: {dates}.",
        "共有 {days}没有任何签到记录，其中最长的几段是：{dates}。";
    effect_of_gaps() =>
        "If data was lost, the figures that count those days are too low, and streaks break there.",
        "如果是数据丢失，涉及这些日期的指标会偏低，连续签到也会在此中断。";
    ends_early(days, dates) =>
        "The report ends early, because none of its users checked in on the {days} after it: {dates}.",
        "报表提前结束，因为此后的 {days}（{dates}）里这些用户都没有签到。";
    gap() => "No check-ins", "无签到记录";

    // Tables.
    show_figures() => "Show the figures", "查看数据";
    download_csv() => "Download CSV", "下载 CSV";
    users_heading() => "Users", "用户数";
    share_heading() => "Share", "占比";
    finished_heading() => "Finished", "已结束";
    yes() => "yes", "是";
    no() => "no", "否";

    // Headlines.
    daily_active() => "Daily active", "日活跃用户";
    weekly_active() => "Weekly active", "周活跃用户";
    monthly_active() => "Monthly active", "月活跃用户";
    stickiness() => "Stickiness", "用户黏性";
    on_last_day() => "on the last day", "最后一天";
    in_last_days(count) => "in the last {count} days", "最近 {count} 天";
    stickiness_formula() => "mean DAU ÷ MAU", "平均日活 ÷ 月活";
    points(size) => "{size} pts", "{size} 个百分点";
    unchanged() => "No change", "持平";
    before_change() => "", "较 4 周前";
    after_change() => "in 4 weeks", "";

    // Activity.
    active_users() => "Active users", "活跃用户";
    about_active_users() =>
        "Distinct users on each day, and in the 7 and 30 days that end there.",
        "每天的去重用户数，以及截至当天的 7 天和 30 天内的去重用户数。";
    dau() => "Daily (DAU)", "日活";
    wau() => "Weekly (WAU)", "周活";
    mau() => "Monthly (MAU)", "月活";
    about_stickiness() =>
        "The share of the last 30 days' users who check in on an average day.",
        "最近 30 天的活跃用户中，平均每天签到的比例。";
    frequency() => "Days active (L30)", "活跃天数（L30）";
    about_frequency() =>
        "Users by how many of the last 30 days they checked in.",
        "按最近 30 天内的签到天数统计用户。";
    days_heading() => "Days", "天数";

    // Groups.
    groups() => "Groups", "分组对比";
    about_groups() =>
        "Each group's users in the whole report, and its figures on the last day. A user may be in several groups, or \
         in none.",
        "各组在整个报表期间的用户数，以及最后一天的指标。一位用户可能属于多个分组，也可能不属于任何分组。";
    group() => "Group", "分组";
    everyone() => "All users", "全部用户";
    group_activity() => "Daily active by group", "各组日活跃用户";
    about_group_activity() => "Each group's distinct users on each day.", "各组每天的去重用户数。";
    group_retention() => "Retention by group", "各组留存";
    about_group_retention(unit) =>
        "The share of each group's new users who checked in 1, 2, 3… {unit}s later, over all its cohorts.",
        "各组所有同期群的新用户中，在此后第 1、2、3……{unit}签到的比例。";
    largest_groups(count) => "The chart has the {count} largest groups.", "图中只显示最大的 {count} 个分组。";

    // The funnel.
    funnel() => "Funnel", "转化漏斗";
    about_funnel(window) =>
        "Users who took these steps in order, the last within {window} of the first.",
        "按顺序完成以下各步的用户，最后一步距第一步不超过 {window}。";
    about_same_day_funnel() => "Users who took these steps on one day.", "在同一天内完成以下各步的用户。";
    open_window(date) =>
        "Steps after {date} are not counted, so users who began shortly before then have had less time.",
        "{date}之后的行为未计入，因此临近这一天才开始的用户可用的时间较短。";
    step() => "Step", "步骤";
    roster() => "Roster", "键名模板";
    share_of_first() => "Of the first step", "总转化率";
    share_of_previous() => "Of the step before", "较上一步转化率";
    went_on(share) => "{share} went on", "{share} 进入下一步";

    // Retention.
    retention() => "Retention by cohort", "同期群留存";
    about_retention(unit) =>
        "Users by the {unit} of their first check-in, and the share of them who checked in 1, 2, 3… {unit}s later.",
        "按首次签到的时间逐{unit}划分用户，并统计他们在此后第 1、2、3……{unit}签到的比例。";
    about_retention_of(unit, roster) =>
        "Users by the {unit} of their entry in “{roster}”, and the share of them who checked in 1, 2, 3… {unit}s \
         later.",
        "按进入“{roster}”的时间逐{unit}划分用户，\
         并统计他们在此后第 1、2、3……{unit}签到的比例。";
    nobody_joined(unit) => "Nobody joined in these {unit}s.", "所统计的各{unit}都没有新用户。";
    cohort() => "Cohort", "同期群";
    mean() => "Mean", "平均";
    out_of(size) => "of {size}", "共 {size}";
    share_in(period) => "{period} share", "{period}留存率";
    users_in(period) => "{period} users", "{period}留存人数";
    finished_periods(unit) => "Finished {unit}s", "已结束的{unit}数";
    about_means(unit) =>
        "Each mean is over all users of the cohorts that have finished that {unit}.",
        "平均值按人数加权，只计入该{unit}已经结束的同期群。";
    older_cohorts(count) =>
        "The means and the CSV file include older cohorts too: {count} more.",
        "平均值和 CSV 文件还包含更早的 {count} 个同期群。";
    unfinished_cell(unit) =>
        "* This {unit} is unfinished, and left out of the mean.",
        "* 该{unit}尚未结束，不计入平均值。";
    skipped_period(unit, date) =>
        "The {unit} of {date} is left out, because it began before the report.",
        "{date}所在的{unit}早于报表的起始日开始，因此未计入。";

    // The lifecycle.
    lifecycle() => "Lifecycle", "用户生命周期";
    about_lifecycle(unit) =>
        "Each {unit}'s users are new, returning from the {unit} before, or resurrected after a gap. Dormant users, \
         below the line, came the {unit} before and then stayed away.",
        "每{unit}的活跃用户分为新增用户、上一{unit}也签到过的留存用户，以及中断后再来的回流用户。\
         横轴下方是沉默用户：上一{unit}签到过，当{unit}没有再来。";
    active() => "Active", "活跃";
    new_users() => "New", "新增";
    returning() => "Returning", "留存";
    resurrected() => "Resurrected", "回流";
    dormant() => "Dormant", "沉默";
    unfinished_column(unit) =>
        "* The pale {unit} is unfinished on the report's last day, and shows its check-ins so far.",
        "* 颜色较淡的一{unit}在报表的最后一天尚未结束，显示的是到那时为止的签到。";

    // Tiers and streaks.
    tiers() => "Tiers", "活跃等级";
    about_tiers() =>
        "The users of the last 30 days, by how often they checked in.",
        "按签到频率划分最近 30 天的活跃用户。";
    tier() => "Tier", "等级";
    below(tier) => "below {tier}", "低于 {tier}";
    streak_lengths() => "Streak lengths", "连续签到天数";
    about_streak_lengths(users) =>
        "{users} on a run of consecutive days, as of the last day.",
        "截至最后一天，有 {users}正在连续签到。";
    top_streaks() => "Top streaks", "连续签到排行";
    about_top_streaks() => "The longest streaks still running on the last day.", "到最后一天仍未中断的最长连续签到。";
    no_streaks() => "No streak was running on the last day.", "最后一天没有用户在连续签到。";
    rank() => "Rank", "名次";
    user() => "User", "用户";
}
