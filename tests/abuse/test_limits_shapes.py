"""The limits of docs/file-references.md."""

import sqlite3
from contextlib import closing

from limits import KIB, MIB, Limit, each_side_of, many, padded
from testkit.model import text_of


def shape(world, path):
    told = text_of(world.run(f"see @{path}").ok().messages[-1])
    assert len(told) < 2500
    return told


def lines(start, size, opening=""):
    """Text of exactly that size, in lines of about 1,000 bytes."""
    line = padded(opening, 1000, "\n")
    body = start + line * ((size - len(start)) // len(line) - 1)
    return padded(body + opening, size, "\n")


def csv_size(world, size):
    world.write({"a.csv": lines("id,name\n", size, "1,")})
    return shape(world, "a.csv")


def title_rows(world, count):
    world.write({"a.csv": "A title\n" * count + "id,price\n" + "1,2.5\n" * 100})
    return shape(world, "a.csv")


def json_lines_size(world, size):
    line = padded('{"id": 1, "name": "', 1024, '"}\n')
    world.write({"a.jsonl": (line * (size // len(line))).ljust(size, "\n")})
    return shape(world, "a.jsonl")


def json_depth(world, depth):
    world.write({"a.json": '{"a":' * (depth - 1) + "true" + "}" * (depth - 1)})
    return shape(world, "a.json")


def yaml_size(world, size):
    world.write({"a.yaml": lines("items:\n", size, "- k: ")})
    return shape(world, "a.yaml")


def markdown_size(world, size):
    world.write({"a.md": lines("# Opening\n", size)})
    return shape(world, "a.md")


def source_size(world, size):
    world.write({"a.py": lines("def opening(): pass\n", size)})
    return shape(world, "a.py")


def sqlite_rows(world, count):
    with closing(sqlite3.connect(world.path("a.db"))) as database, database:
        database.execute("CREATE TABLE t (id INTEGER)")
        database.executemany("INSERT INTO t VALUES (?)", ((number,) for number in range(count)))
    return shape(world, "a.db")


def sqlite_tables(world, count):
    with closing(sqlite3.connect(world.path("a.db"))) as database:
        tables = "".join(f"CREATE TABLE t{index:02} (id INTEGER);" for index in range(count))
        database.executescript(f"BEGIN; {tables} COMMIT")
    return shape(world, "a.db")


def folder_entries(world, count):
    many(world, "all", count)
    return shape(world, "all/")


def folder_depth(world, depth):
    world.write({f"all/{'in/' * (depth - 1)}leaf.txt": ""})
    return shape(world, "all/")


LIMITS = [
    Limit(csv_size, 8 * MIB, "id integer", "estimated", is_cut=True),
    Limit(title_rows, 30, "id integer", "1 column: A title"),
    Limit(json_lines_size, 8 * MIB, "id: integer", "estimated", is_cut=True),
    Limit(json_depth, 10, "boolean", "…"),
    Limit(yaml_size, 256 * KIB, "items", "Only the first", is_cut=True),
    Limit(markdown_size, 2 * MIB, "Opening", "first 2", is_cut=True),
    Limit(source_size, 2 * MIB, "opening", "first 2", is_cut=True),
    Limit(sqlite_rows, 100_000, "100000 rows", "over 100000 rows", is_cut=True),
    Limit(sqlite_tables, 12, "t00", "t12", is_cut=True),
    Limit(folder_entries, 5000, "5000", "over", is_cut=True),
    Limit(folder_depth, 3, "leaf.txt", "    in/"),
]


@each_side_of(LIMITS)
def test_limit(world, limit, is_over):
    limit.check(world, is_over)
