create extension hstore;
create extension citext;
create type mood as enum ('low', 'even', 'high');
create type pair as (number int, word text);
create domain positive as int not null check (value > 0);

-- Columns of each width and alignment, with nulls, short and long headers, one dropped and one added later.
create table things (
  id int primary key, small int2 not null, flag bool, gone int8, big int8, letter "char", ratio float4, label text,
  weight float8, price numeric(12, 2), day date, moment timestamp, span interval, code char(5), tags int[],
  document jsonb, feeling mood, both_parts pair, key uuid, blob bytea, address inet, extra hstore, name citext);
insert into things
select i, i % 11 - 5, nullif(i % 3, 2) = 1, i, nullif(i % 7, 0) * 1234567890123 - i, chr(97 + i % 26)::"char",
       nullif(i % 13, 5) / 8.0, case when i % 9 <> 0 then repeat(md5(i::text), case when i % 50 = 1 then 300 else 1 end) end,
       case i % 97 when 1 then 'NaN' when 2 then 'Infinity' when 3 then null else (i - 200) / 16.0::float8 end,
       i * 37 % 1000 / 7.0, date '1995-01-01' + i * 3, timestamp '2001-02-03 04:05' + i * interval '97 minutes',
       i * interval '1 day 3 seconds', 'c' || i % 17, case when i % 5 <> 0 then array[i, i % 4, nullif(i % 3, 0)] end,
       jsonb_build_object('n', i, 'list', jsonb_build_array(i % 2, 'x')), (enum_range(null::mood))[i % 4],
       row(i % 6, nullif('w' || i % 3, 'w0'))::pair, md5(i::text)::uuid, int4send(i), inet '10.0.0.0' + i,
       hstore('k' || i % 3, i::text), 'Name' || chr(65 + i % 2 * 32)
from generate_series(1, 400) i;
alter table things drop column gone;
alter table things add column later int default 42;
insert into things (id, small, later) values (401, 0, null), (402, 32767, 7);

create table parts (id int not null, thing int, amount int8 not null, note varchar(20)) partition by range (id);
create table low_parts partition of parts for values from (0) to (500);
create table high_parts partition of parts default;
insert into parts select i, nullif(i * 7 % 450, 14), i * i, 'note ' || i % 23 from generate_series(1, 1200) i;
create index on parts (thing);

create function collatz(n int8) returns int language plpgsql immutable as $$
declare steps int := 0;
begin
  while n > 1 loop
    select case when n % 2 = 0 then n / 2 else 3 * n + 1 end into n;
    steps := steps + 1;
  end loop;
  return steps;
end $$;
create function safe_ratio(a int, b int) returns int language plpgsql as $$
begin
  return (select a / x from unnest(array[b]) x);
exception when division_by_zero then
  return -1;
end $$;
create function longer(a text, b text) returns text language sql strict
  as 'select case when length(b) > length(a) then b else a end';
create aggregate longest(text) (sfunc = longer, stype = text);
analyze;
