//! Reading from an agent's own words when its usage limit ends.

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

const BEFORE_SPAN: [&str; 7] =
    ["again in ", "again after ", "retry in ", "retry after ", "reset after ", "reset in ", "resets in "];
const BEFORE_TIME: [&str; 6] = ["again at ", "again on ", "access on ", "reset at ", "reset on ", "resets "];
const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// A time of day is rounded, so one that has only just passed does not mean tomorrow.
const JUST_PASSED: SignedDuration = SignedDuration::from_hours(1);

/// The time that `message` names, which may be past. One with no zone is in that of `now`.
pub(super) fn find(message: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let message = message.to_lowercase();
    let after = |words: &&str| message.split_once(words).map(|(_, rest)| rest);
    let in_seconds = || Timestamp::from_second(message.rsplit_once('|')?.1.trim().parse().ok()?).ok();
    (BEFORE_SPAN.iter().filter_map(after).find_map(|rest| now.timestamp().checked_add(span(rest)?).ok()))
        .or_else(|| BEFORE_TIME.iter().filter_map(after).find_map(|rest| time(rest, now)))
        .or_else(in_seconds)
}

/// The text at the start that `is_part` holds for, and the rest.
fn split_while(text: &str, is_part: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|letter| !is_part(letter)).unwrap_or(text.len()))
}

/// `2h3m4.5s`, or `1 day, 2 hours and 5 minutes`.
fn span(mut text: &str) -> Option<SignedDuration> {
    let mut seconds = None;
    loop {
        let start = text.trim_start_matches([' ', ',']).trim_start_matches("and ");
        let (number, rest) = split_while(start, |letter| letter.is_ascii_digit() || letter == '.');
        let (unit, rest) = split_while(rest.trim_start(), char::is_alphabetic);
        let factor = match unit {
            "ms" => Some(0.001),
            "s" | "sec" | "second" | "seconds" => Some(1.0),
            "m" | "min" | "minute" | "minutes" => Some(60.0),
            "h" | "hr" | "hour" | "hours" => Some(3600.0),
            "d" | "day" | "days" => Some(86400.0),
            _ => None,
        };
        let Some((number, factor)) = number.parse::<f64>().ok().zip(factor) else {
            return SignedDuration::try_from_secs_f64(seconds?).ok();
        };
        *seconds.get_or_insert(0.0) += number * factor;
        text = rest;
    }
}

/// `3pm (Europe/Berlin)`, `Jan 2nd, 2027 3:47 PM` or `2027-01-01 at 00:00 UTC`.
fn time(text: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let words = text.split([' ', ',', '(', ')']).map(|word| word.trim_end_matches('.'));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).take(8).collect();
    let is_zone = |word: &&&str| word.contains('/') || **word == "utc";
    let named = words.iter().filter(is_zone).find_map(|name| TimeZone::get(name).ok());
    let now = now.with_time_zone(named.unwrap_or_else(|| now.time_zone().clone()));
    let clock = (0..words.len()).find_map(|at| clock(&words[at..]));
    let on = |date: Date| date.to_datetime(clock.unwrap_or_default()).to_zoned_datetime(now.time_zone().clone()).ok();
    if let Some(date) = date(&words, now.date()) {
        return on(date).map(|time| time.timestamp());
    }
    let days = [now.date().yesterday().ok()?, now.date(), now.date().tomorrow().ok()?];
    let mut times = days.into_iter().filter(|_| clock.is_some()).filter_map(on).map(|time| time.timestamp());
    times.find(|time| now.timestamp().duration_since(*time) < JUST_PASSED)
}

fn clock(words: &[&str]) -> Option<Time> {
    let (digits, suffix) = split_while(words[0], |letter| letter.is_ascii_digit() || letter == ':');
    let half = Some(suffix).filter(|suffix| !suffix.is_empty()).or(words.get(1).copied());
    let mut numbers = digits.split(':').map(|number| number.parse::<i8>().ok());
    let (hour, minute) = (numbers.next()??, numbers.next().flatten());
    let hour = match half {
        Some("am") => hour % 12,
        Some("pm") => hour % 12 + 12,
        _ => minute.and(Some(hour))?,
    };
    Time::new(hour, minute.unwrap_or(0), 0, 0).ok()
}

fn date(words: &[&str], today: Date) -> Option<Date> {
    let [first, rest @ ..] = words else { return None };
    let Some(month) = (1..).zip(MONTHS).find_map(|(number, name)| first.starts_with(name).then_some(number)) else {
        return first.parse().ok();
    };
    let day = rest.first()?.trim_end_matches(char::is_alphabetic).parse().ok()?;
    match rest.get(1).and_then(|year| year.parse().ok()).filter(|year| *year > 2000) {
        Some(year) => Date::new(year, month, day).ok(),
        None => Date::new(today.year() + i16::from(month < today.month()), month, day).ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_is_read_as_each_agent_writes_it() {
        let now = "2026-12-30T22:10:00Z"
            .parse::<Timestamp>()
            .unwrap()
            .to_zoned_datetime(TimeZone::fixed(jiff::tz::offset(1)));
        for (message, wanted) in [
            ("You've hit your session limit · resets 3am (UTC)", Some("2026-12-31T03:00:00Z")),
            ("You've hit your weekly limit · resets Jan 2, 12:30pm", Some("2027-01-02T11:30:00Z")),
            ("You will regain access on 2027-01-01 at 00:00 UTC.", Some("2027-01-01T00:00:00Z")),
            ("Upgrade (https://a.b/c) or try again at 11:47 PM.", Some("2026-12-30T22:47:00Z")),
            ("Try again at 11:09 PM.", Some("2026-12-30T22:09:00Z")),
            ("Try again at Jan 3rd, 2027 12:05 AM.", Some("2027-01-02T23:05:00Z")),
            ("Your quota will reset after 2h3m4s.", Some("2026-12-31T00:13:04Z")),
            ("Please try again in 1 day, 2 hours and 5 minutes.", Some("2027-01-01T00:15:00Z")),
            ("Please retry in 34.5s", Some("2026-12-30T22:10:34.5Z")),
            ("Claude AI usage limit reached|1798761600", Some("2027-01-01T00:00:00Z")),
            ("Please try again in a moment, or again at 5 other places.", None),
            ("It resets at 99:99, try again in 99999999999999999999 days", None),
        ] {
            assert_eq!(find(message, &now), wanted.map(|time| time.parse().unwrap()), "{message}");
        }
    }
}
