-- How text is read as a value. The plugin creates these macros in the build database, so that the
-- library, the SQL models and the public dbt macros all read it the same way.
-- A repeated letter is written as a range, since `\pL{3,9}` takes 10 ms to compile at each use.
create schema if not exists wardhouse_text;

-- Without outer spaces of any kind, and with accents in one Unicode form. Some programs read the
-- zero of a SAS transport file as 5.4e-79, and save it so.
create or replace macro wardhouse_text.tidy(x) as
regexp_replace(
    nfc_normalize(
        trim(x, ' ' || chr(0) || chr(9) || chr(10) || chr(13) || chr(160) || chr(8203) || chr(8239) || chr(65279))
    ),
    '^5[.,](?:397\d*|398|40?)[eE]-0?79$', '0'
);

-- A number that tells values apart. DuckDB's `hash` alone gives one to many long ids, such as
-- `ENC00003-0000000` and `ENC00008-0000005`, which it no longer does when they are moved along by a letter.
create or replace macro wardhouse_text.digest(x) as
hash(x, if(typeof(x) = 'VARCHAR' and strlen(x::varchar) > 12, ' ' || x::varchar, null));

create or replace macro wardhouse_text.digest_of_set(entries) as
hash(list_transform(entries, lambda feature: hash(hash(wardhouse_text.digest(feature.key), feature.value))));

-- Spreadsheets' errors, such as `#REF!` and `#NAME?`, have this form in every language.
create or replace macro wardhouse_text.is_blank(tidied) as
coalesce(
    regexp_full_match(
        tidied, '(?i:|n/?a|null|nan|[.?]|\\n|#(nv|nd|yok)|err:5\d\d)'
        || '|#[a-zA-Z\x{c0}-\x{d7ff}]/[a-zA-Z\x{c0}-\x{d7ff}]|#[a-zA-Z\x{a1}-\x{d7ff}_/]{3,12}0?[!?]'
        || '|(0000-00-00|00/01/1900|01/00/1900|1900-01-00)( 00:00(:00)?)?'
    ),
    true
);

-- What a spreadsheet shows, and may save, where a column is too narrow for its value.
create or replace macro wardhouse_text.is_overflow(x) as regexp_full_match(x, '\s*##+\s*');

-- Two codes are one level when these agree. `1.0` is always `1`. `1.00` is too where every code
-- of the column is whole; elsewhere, as in ICD-9, `250.00` is a code of its own. `1,000`
-- may be a thousand, so it stays. A full stop or comma after a word does not count.
create or replace macro wardhouse_text.code(x, is_whole) as
regexp_replace(
    regexp_replace(translate(lower(wardhouse_text.tidy(x)), '’‘“”–', '''''""-'), '[\s\x{a0}]+', ' ', 'g'),
    if(is_whole, '^(-?\d+)[.,](?:00?|0{4,})$', '^(-?\d+)[.,]0$') || '|(\pL) ?[.,;]+$',
    '\1\2'
);

-- Such as `G30..`, `G30z.` or `XE0Uh`. The same letters in another case are another code.
create or replace macro wardhouse_text.is_read_code(x) as
regexp_full_match(x, '(\w\.{4}|\w{2}\.{3}|\w{3}\.{2})(\d\d)?')
or (regexp_full_match(x, '\w{4}\.(\d\d)?') and regexp_matches(x[:4], '\d'))
or (regexp_full_match(x, 'X\w{4}') and regexp_matches(x, '[a-z]') and regexp_matches(x[3:], '[A-Z\d]'));

-- An ICD code without its dot, dagger or asterisk, and a word without a full stop after it. `plain` in
-- spec/features.py does the same.
create or replace macro wardhouse_text.plain_code(x) as
regexp_replace(x, '^([A-Z\d]\d[A-Z\d]|E\d{3})(?:\.?([A-Z\d]{1,4}))?[*†‡+!]?$|([a-zA-Z]{3})[.,;]$', '\1\2\3');

-- A code as a set names it: `I50.9` and `E11` in capitals, and `sodium` in small letters.
create or replace macro wardhouse_text.code_name(x) as
list_transform(
    [nullif(regexp_replace(wardhouse_text.tidy(x), '[\s\x{a0}]+', ' ', 'g'), '')],
    lambda tidied: case
        when wardhouse_text.is_read_code(tidied) then tidied
        when regexp_matches(tidied, '\d') then upper(tidied)
        else lower(tidied)
    end
)[1];

-- In a predictor, every way to write yes is one code, and so is every way to write no.
create or replace macro wardhouse_text.answer(code, is_yes_no) as
case
    when is_yes_no and code in ('y', 'true') then 'yes'
    when is_yes_no and code in ('n', 'false') then 'no'
    else code
end;

-- The same for a code that means missing, where a day is also its own midnight, and -99,9 is -99.9.
create or replace macro wardhouse_text.missing_code(x) as
regexp_replace(
    regexp_replace(wardhouse_text.code(x, true), '[ t:]00:00(:00([.,]0+)?)?(z|\+00(:00)?)?$', ''),
    '^(-?\d+)[.,]([1-9])0?$', '\1.\2'
);

-- A typed number, or null. Here too, SAS's zero is zero.
create or replace macro wardhouse_text.finite(x) as
case when x between 5.39e-79 and 5.41e-79 then 0 when isfinite(x) then x end;

-- DuckDB's cast alone also takes `12_0034`, `+-1` and `inf`.
create or replace macro wardhouse_text.plain_number(x) as
case
    when isfinite(try_cast(x as double)) and not contains(x, '_') and not contains(x, '+-')
        then try_cast(x as double)
end;

create or replace macro wardhouse_text.ungrouped(x) as
case
    when
        regexp_full_match(
            x, '[+-]?[1-9]\d{0,2}((,\d\d)*,\d{3}|(,\d{3})+|([ ''’\x{a0}\x{2009}\x{202f}]\d{3})+)(\.\d*)?'
        )
        then regexp_replace(x, '[^-+.0-9]', '', 'g')
    else x
end;

-- A number written with a decimal point, or null. Each use of a macro's argument is planned anew,
-- so the long one is named by a lambda.
create or replace macro wardhouse_text.point_number(x) as
coalesce(
    case when not (ends_with(x, '-79') or ends_with(x, '-079')) then wardhouse_text.plain_number(x) end,
    list_transform(
        [replace(wardhouse_text.tidy(x), '−', '-')],
        lambda tidied: wardhouse_text.plain_number(wardhouse_text.ungrouped(tidied))
    )[1]
);

-- A number written with a decimal comma, or null.
create or replace macro wardhouse_text.comma_number(x) as
wardhouse_text.point_number(translate(x, '.,', ',.'));

-- Of two readings, the one that there is. Null if they differ.
create or replace macro wardhouse_text.sure(readings) as
list_transform([readings], lambda two: if(two[1] <> two[2], null, coalesce(two[1], two[2])))[1];

-- Null unless it is one number, whichever the decimal mark is.
create or replace macro wardhouse_text.sure_number(x) as
wardhouse_text.sure([wardhouse_text.point_number(x), if(contains(x, ','), wardhouse_text.comma_number(x), null)]);

-- The digits of a result at an assay's limit, such as `<0.01` or `>= 60`. Null for any other text.
create or replace macro wardhouse_text.limit_of(x) as
nullif(regexp_extract(x, '^\s*(?:[<>]=?|[≤≥])\s*(.+)$', 1), '');

-- -1 for a result that is surely below its limit, 1 for one above, and otherwise 0.
create or replace macro wardhouse_text.side_of(x) as
case when regexp_matches(x, '^\s*<[^=]') then -1 when regexp_matches(x, '^\s*>[^=]') then 1 else 0 end;

-- So that `<15` is less than 15.
create or replace macro wardhouse_text.just_beyond(limit_value, side) as
nextafter(limit_value, limit_value + side);

-- A time of day. Oracle writes it as 01.30.00.000000 PM, and some locales have a comma before the fraction.
create or replace macro wardhouse_text.clock(x) as
list_transform([regexp_replace(replace(x, ',', '.'), '^(\d\d?)\.(\d\d)\.(\d\d)', '\1:\2:\3')], lambda hours: case
    when hours = '' then time '00:00'
    when regexp_matches(hours, '(?i)m$')
        then try_strptime(replace(hours, ' ', ''), ['%I:%M%p', '%I:%M:%S%p', '%I:%M:%S.%n%p'])::timestamp::time
    when regexp_full_match(hours, '\d\d?:\d\d(:\d\d(\.\d+)?)?') then try_cast(hours as time)
end)[1];

create or replace macro wardhouse_text.calendar_day(x, numeric_format) as
case
    when regexp_full_match(x, '\d{1,2}[./-]\d{1,2}[./-]\d{4}')
        then try_strptime(translate(x, '.-', '//'), numeric_format)
    when regexp_full_match(x, '\d{1,2}[ ./-]?[a-zA-Z\x{c0}-\x{1fff}]{3,9}[ ./-]?\d{4}')
        then try_strptime(regexp_replace(x, '[ ./-]', '', 'g'), ['%d%b%Y', '%d%B%Y'])
    when regexp_full_match(x, '[a-zA-Z\x{c0}-\x{1fff}]{3,9}\.? +\d{1,2},? \d{4}')
        then try_strptime(regexp_replace(x, '[.,]', '', 'g'), ['%b %d %Y', '%B %d %Y'])
end::date;

-- A date without separators, as HL7 writes it: 20250131, 202501311304 or 20250131T130459.5-0500.
create or replace macro wardhouse_text.is_compact(x) as
regexp_full_match(
    x, '((1[89]|2\d)\d\d|0001|1753|9999)(0[1-9]|1[012])(0[1-9]|[12]\d|3[01])'
    || '([T ]?([01]\d|2[0-3])(:?[0-5]\d(:?[0-5]\d(\.\d+)?)?)?( ?(Z|[+-](0\d|1[0-4])(:?(00|30|45))?))?'
    || '|[+-](0\d|1[0-4])(00|30|45))?(\.0)?'
);

-- Such a date and time, whatever its offset.
create or replace macro wardhouse_text.compact_clock(x) as
try_strptime(rpad(translate(regexp_extract(x, '^[\dT :]+'), 'T :', ''), 14, '0'), '%Y%m%d%H%M%S')
+ to_microseconds(try_cast(rpad(regexp_extract(x, '\.(\d+)', 1), 6, '0') as integer));

create or replace macro wardhouse_text.has_time_of_day(x) as
contains(x, ':') or regexp_matches(x, '^\s*\d{8}[T ]?\d\d|\d[ T]\d\d?\.\d\d\.\d\d');

-- Any UTC offset at the end of a time, such as `-05:00` or `Z`; otherwise empty.
create or replace macro wardhouse_text.offset_of(x) as
regexp_extract(
    x, '(?:\d:\d\d(?::\d\d)?|^\d{8}[T ]?\d{2,6})(?:[.,]\d+)?(?: ?[AP]M)?( ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?))$', 1
);

create or replace macro wardhouse_text.has_offset(x) as wardhouse_text.offset_of(x) <> '';

create or replace macro wardhouse_text.minutes_east(utc_offset) as
if(contains(utc_offset, '-'), -1, 1) * (
    60 * coalesce(try_cast(regexp_extract(utc_offset, '[+-](\d\d)', 1) as integer), 0)
    + coalesce(try_cast(regexp_extract(utc_offset, '[+-]\d\d:?(\d\d)', 1) as integer), 0)
);

create or replace macro wardhouse_text.without_offset(x) as
left(x, length(x) - length(wardhouse_text.offset_of(x)));

create or replace macro wardhouse_text.wall_clock(x, numeric_format) as
case
    when regexp_matches(x, '^\d{4}[./-]\d\d?[./-]\d')
        then try_strptime(translate(regexp_extract(x, '^\d{4}.\d\d?.\d\d?'), './', '--'), '%Y-%m-%d')::date
    else wardhouse_text.calendar_day(regexp_extract(x, '^(.*?\d{4})', 1), numeric_format)
end
+ wardhouse_text.clock(regexp_extract(x, '^(?:\d{4}[./-]\d\d?[./-]\d\d?[ T]*|.*?\d{4}[ T:,]*)(.*)$', 1));

-- A date with or without a time, or null. `numeric_format` says how to read `01/02/2025`. A time with
-- an offset becomes UTC. The commonest forms come first, only because that is quicker.
create or replace macro wardhouse_text.moment(tidied, numeric_format) as
list_transform([tidied], lambda whole: case
    when regexp_full_match(whole, '\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?') then try_cast(whole as timestamp)
    when regexp_full_match(whole, '\d\d?/\d\d?/\d{4}( \d\d?:\d\d(:\d\d)?)?')
        then try_strptime(whole, [numeric_format, numeric_format || ' %H:%M', numeric_format || ' %H:%M:%S'])
    else
        case
            when wardhouse_text.is_compact(whole) then wardhouse_text.compact_clock(whole)
            else list_transform(
                [wardhouse_text.without_offset(whole)], lambda clock: wardhouse_text.wall_clock(clock, numeric_format)
            )[1]
        end
        - list_transform(
            [wardhouse_text.offset_of(whole)], lambda offset_text: to_minutes(wardhouse_text.minutes_east(offset_text))
        )[1]
end)[1];

-- By the user's format. `%Y` would also take 24 for the year 24.
-- With `%z` it gives UTC, whatever the session's zone.
create or replace macro wardhouse_text.formatted(tidied, strptime_format) as
list_filter(
    [make_timestamp(epoch_us(try_strptime(tidied, strptime_format)))],
    lambda parsed_moment: year(parsed_moment) not between 2 and 999
)[1];

-- Moves a year of two digits into the hundred years that end with `latest`.
create or replace macro wardhouse_text.not_after(moment, latest) as
list_transform(
    [moment], lambda parsed_moment: parsed_moment - to_years(100 * ceil((year(parsed_moment) - latest) / 100)::integer)
)[1];

-- What databases and spreadsheets write for no date: the zeros of .NET, SQL Server, MUMPS and Excel
-- (give or take a time zone), and any end of time.
create or replace macro wardhouse_text.is_placeholder(moment) as
moment < '0001-01-03' or moment >= '2999-01-01'
or moment::date in ('1000-01-01', '1752-12-31', '1753-01-01', '1799-12-31', '1800-01-01', '1840-12-31')
or moment::date between '1899-12-29' and '1900-01-01';

-- The first test is only for speed.
create or replace macro wardhouse_text.real_moment(moment) as
case
    when moment between '1900-01-02' and '2998-12-31' then moment
    when not wardhouse_text.is_placeholder(moment) then moment
end;

create or replace macro wardhouse_text.known_moment(moment, missing) as
list_filter(
    [moment],
    lambda parsed_moment: not wardhouse_text.is_placeholder(parsed_moment) and not list_contains(missing, parsed_moment)
)[1];

-- A time in UTC, on that zone's clock. One that stands for no date stays, so that it is still known.
create or replace macro wardhouse_text.in_zone(moment, zone, missing) as
list_transform([moment], lambda utc: if(
    wardhouse_text.real_moment(utc) is null or list_contains(missing, utc), utc, timezone(zone, timezone('UTC', utc))
))[1];

create or replace macro wardhouse_text.day_first(tidied) as
wardhouse_text.moment(tidied, '%d/%m/%Y');

create or replace macro wardhouse_text.month_first(tidied) as
wardhouse_text.moment(tidied, '%m/%d/%Y');

-- Null unless it is one date, whichever comes first. Swapping day and month has the reader planned once.
create or replace macro wardhouse_text.sure_moment(x) as
wardhouse_text.sure(list_transform(
    [x, regexp_replace(x, '^(\d\d?)([./-])(\d\d?)([./-]\d{4})', '\3\2\1\4')],
    lambda written: wardhouse_text.day_first(written)
));

-- Any text as `look_back` needs it. The commonest forms come first, only because that is quicker.
create or replace macro wardhouse_text.described_moment(x) as
list_transform(
    [
        case
            when regexp_full_match(x, '[12]\d{3}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?')
                then { 'time': try_cast(x as timestamp), 'has_zone': false }
            else list_transform([wardhouse_text.tidy(x)], lambda tidied: {
                'time': wardhouse_text.sure_moment(tidied), 'has_zone': wardhouse_text.has_offset(tidied)
            })[1]
        end
    ],
    lambda time_and_zone: {
        'time': wardhouse_text.real_moment(time_and_zone.time),
        'has_time_of_day': wardhouse_text.has_time_of_day(x),
        'has_zone': time_and_zone.has_zone,
        'is_unreadable': if(time_and_zone.time is null, not wardhouse_text.is_blank(wardhouse_text.tidy(x)), false)
    }
)[1];

-- Also true of dates that cannot be read, such as those with a year of two digits.
create or replace macro wardhouse_text.looks_like_date(tidied) as
regexp_matches(
    tidied,
    '^(\d{1,4}[./-]\d{1,2}[./-]\d{2,4}|\d{1,2}[ ./-]?[a-zA-Z\x{c0}-\x{1fff}]{3,9}[ ./-]?\d{2,4}'
    || '|[a-zA-Z\x{c0}-\x{1fff}]{3,9}\.? +\d{1,2},? \d{4})([ T:,]|$)'
);
