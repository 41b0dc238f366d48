-- How text is read as a value. The plugin creates these macros in the build database, so that the
-- library, the SQL models and the public dbt macros all read it the same way.
create schema if not exists wardhouse_text;

-- Without outer spaces of any kind, and with accents in one Unicode form.
create or replace macro wardhouse_text.tidy(x) as
nfc_normalize(
    trim(x, ' ' || chr(0) || chr(9) || chr(10) || chr(13) || chr(160) || chr(8203) || chr(8239) || chr(65279))
);

create or replace macro wardhouse_text.is_blank(tidied) as
coalesce(lower(tidied) in ('', 'na', 'n/a', 'null', 'nan', '.', '?', '#n/a'), true);

-- Two codes are one level when these agree. `1.0` is always `1`. `1.00` is too where every code
-- of the column is whole; elsewhere, as in ICD-9, `250.00` is a code of its own. `1,000`
-- may be a thousand, so it stays. A full stop or comma after a word does not count.
create or replace macro wardhouse_text.code(x, is_whole) as
regexp_replace(
    regexp_replace(translate(lower(wardhouse_text.tidy(x)), '’‘“”–', '''''""-'), '[\s\x{a0}]+', ' ', 'g'),
    if(is_whole, '^(-?\d+)[.,](?:00?|0{4,})$', '^(-?\d+)[.,]0$') || '|(\pL) ?[.,;]+$',
    '\1\2'
);

-- In a predictor, every way to write yes is one code, and so is every way to write no.
create or replace macro wardhouse_text.answer(code, is_yes_no) as
case
    when is_yes_no and code in ('y', 'true') then 'yes'
    when is_yes_no and code in ('n', 'false') then 'no'
    else code
end;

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
    wardhouse_text.plain_number(x),
    list_transform(
        [replace(wardhouse_text.tidy(x), '−', '-')],
        lambda tidied: wardhouse_text.plain_number(wardhouse_text.ungrouped(tidied))
    )[1]
);

-- A number written with a decimal comma, or null.
create or replace macro wardhouse_text.comma_number(x) as
wardhouse_text.point_number(translate(x, '.,', ',.'));

create or replace macro wardhouse_text.clock(x) as
case
    when x = '' then time '00:00'
    when regexp_matches(x, '(?i)m$')
        then try_strptime(replace(x, ' ', ''), ['%I:%M%p', '%I:%M:%S%p'])::time
    else try_cast(x as time)
end;

create or replace macro wardhouse_text.calendar_day(x, numeric_format) as
case
    when regexp_full_match(x, '\d{1,2}[./-]\d{1,2}[./-]\d{4}')
        then try_strptime(translate(x, '.-', '//'), numeric_format)
    when regexp_full_match(x, '\d{1,2}[ ./-]?\pL{3,9}[ ./-]?\d{4}')
        then try_strptime(regexp_replace(x, '[ ./-]', '', 'g'), ['%d%b%Y', '%d%B%Y'])
    when regexp_full_match(x, '\pL{3,9}\.? \d{1,2},? \d{4}')
        then try_strptime(regexp_replace(x, '[.,]', '', 'g'), ['%b %d %Y', '%B %d %Y'])
end::date;

-- A date with or without a time, or null. `numeric_format` says how to read `01/02/2025`.
create or replace macro wardhouse_text.moment(tidied, numeric_format) as
case
    when regexp_matches(tidied, '^\d{4}[-/]\d{1,2}[-/]\d') then try_cast(tidied as timestamp)
    else
        wardhouse_text.calendar_day(regexp_extract(tidied, '^(.*?\d{4})', 1), numeric_format)
        + wardhouse_text.clock(regexp_extract(tidied, '^.*?\d{4}[ T:,]*(.*)$', 1))
end;

create or replace macro wardhouse_text.day_first(tidied) as
wardhouse_text.moment(tidied, '%d/%m/%Y');

create or replace macro wardhouse_text.month_first(tidied) as
wardhouse_text.moment(tidied, '%m/%d/%Y');

-- Also true of dates that cannot be read, such as those with a year of two digits.
create or replace macro wardhouse_text.looks_like_date(tidied) as
regexp_matches(
    tidied,
    '^(\d{1,4}[./-]\d{1,2}[./-]\d{2,4}|\d{1,2}[ ./-]?\pL{3,9}[ ./-]?\d{2,4}|\pL{3,9}\.? \d{1,2},? \d{4})([ T:,]|$)'
);
