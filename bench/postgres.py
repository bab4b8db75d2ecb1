#!/usr/bin/env python3
"""Runs a query like TPC-H's first in PostgreSQL, with each JIT provider, and prints a Markdown table."""

import argparse
import re
import sys
from pathlib import Path
from statistics import median

from measure import print_row
from programs import HERE

sys.path.append(str(HERE.parent / "tests"))
from harness.postgres import Server, server_with  # noqa: E402

# The columns and ranges of TPC-H's lineitem.
TABLE = """
select setseed(0.5);
create table lineitem as
select (i / 4)::int8 as orderkey, part as partkey, part % 10000 as suppkey, i % 4 as linenumber,
       quantity::numeric(15, 2), (quantity * (900 + part % 100000 / 100.0))::numeric(15, 2) as extendedprice,
       (floor(random() * 11) / 100)::numeric(15, 2) as discount, (floor(random() * 9) / 100)::numeric(15, 2) as tax,
       (case when day > '1995-06-02' then 'N' when random() < 0.5 then 'A' else 'R' end)::char(1) as returnflag,
       (case when day > '1995-06-17' then 'O' else 'F' end)::char(1) as linestatus,
       day as shipdate, day + 10 as commitdate, day + 15 as receiptdate, 'NONE'::char(25) as shipinstruct,
       'RAIL'::char(10) as shipmode, left(md5(i::text), 10 + i % 22)::varchar(44) as remark
from (select i, (random() * 200000)::int as part, 1 + floor(random() * 50) as quantity,
             date '1992-01-02' + (random() * 2525)::int as day from generate_series(1, {rows}) i) drawn;
create table few as select * from lineitem limit 200;
vacuum (freeze, analyze) lineitem, few;
"""
QUERY = """
select returnflag, linestatus, sum(quantity), sum(extendedprice), sum(extendedprice * (1 - discount)),
       sum(extendedprice * (1 - discount) * (1 + tax)), avg(quantity), avg(extendedprice), avg(discount), count(*)
from {table} where shipdate <= date '1998-12-01' - interval '90 days' group by 1, 2 order by 1, 2;
"""
# Parallel workers would each compile the query, and their time would not be counted.
SETTINGS = """
set max_parallel_workers_per_gather = 0; set jit_above_cost = 0; set jit_optimize_above_cost = 0;
set jit_inline_above_cost = 0; set log_statement_stats = on; set client_min_messages = log;
"""
SIDES = {"No JIT": "-c jit=off", "LLVM": "-c jit_provider=llvmjit", "Tessera": ""}
COLUMNS = ("JIT, CPU ms", "JIT in a session's first query, CPU ms", "Execution, CPU ms")


def session(server: Server) -> tuple[list[float], str]:
    """The columns, and the rows. What the JIT costs is what it adds to the query's time on a few rows."""
    few, whole = QUERY.format(table="few"), QUERY.format(table="lineitem")
    done = server.session(f"{SETTINGS} set jit = off; {few} {few} reset jit; {few} {few} {few} {whole}")
    usages = re.findall(r"([\d.]+) s user, ([\d.]+) s system, ", done.stderr)
    if done.returncode != 0 or "ERROR" in done.stderr:
        raise RuntimeError(done.stderr)
    interpreted, _, first, _, later, full = (1000 * (float(user) + float(system)) for user, system in usages[-6:])
    return [later - interpreted, first - interpreted, full - later], done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build", help="an optimised build")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--turns", type=int, default=9)
    arguments = parser.parse_args()
    times: dict[str, list[list[float]]] = {side: [] for side in SIDES}
    answers = set()
    with server_with(arguments.build / "lib/postgresql/15/lib/tessera.so") as server:
        server.start()
        server.query(TABLE.format(rows=arguments.rows))
        for _ in range(arguments.turns):
            for side, options in SIDES.items():
                server.start(options=options)
                columns, rows = session(server)
                times[side].append(columns)
                answers.add(rows)
    if len(answers) != 1:
        raise RuntimeError(f"the rows differ: {answers}")
    medians = {side: [median(column) for column in zip(*turns)] for side, turns in times.items()}
    print_row("Provider", *COLUMNS)
    print_row("---", *["---:"] * len(COLUMNS))
    for side, columns in medians.items():
        print_row(side, *(f"{time:.1f}" for time in columns))
    print_row("Tessera / LLVM", *(f"{ours / theirs:.2f}" for ours, theirs in zip(medians["Tessera"], medians["LLVM"])))


if __name__ == "__main__":
    main()
