"""Makes the seeded files that peers.py measures on, once, under target/peers."""

import csv
import datetime
import random
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "target" / "peers"
ROWS = 100_000
HEADER = [
    "id",
    "date",
    "region",
    "product",
    "customer",
    "status",
    "qty",
    "price",
    "amount",
    "note",
]
HEADER += [f"n{n}" for n in range(1, 7)] + [f"t{n}" for n in range(1, 5)]
REGIONS = ["North", "South", "East", "West", "Central"]
FILLED = HEADER[10:15]

Cell = int | float | str | datetime.date | None


def records(count: int, blank: range = range(0)) -> Iterator[Sequence[Cell]]:
    rng = random.Random(6)
    yield HEADER
    for key in range(1, count + 1):
        day = datetime.date(2024, 1, 1) + datetime.timedelta(rng.randrange(730))
        qty, price = rng.randint(1, 50), rng.randint(100, 20_000) / 100
        row: list[Cell] = [key, day, rng.choice(REGIONS), f"P{rng.randrange(200):03}"]
        row += [f"Customer {rng.randrange(1000)}", rng.choice(["open", "paid", "void"])]
        row += [
            qty,
            price,
            round(qty * price, 2),
            f"note {key} {rng.getrandbits(32):x}",
        ]
        row += [rng.randrange(1_000_000) / 1000 for _ in range(6)]
        row += [f"tag{rng.randrange(50)}" for _ in range(4)]
        if key in blank:
            row[10:15] = [None] * 5
        yield row


def write_xlsx(path: Path, tabs: dict[str, Iterable[Sequence[Cell]]]) -> None:
    """Writes shared strings and date serials, as Excel does."""
    schemas = "http://schemas.openxmlformats.org"
    main = f'xmlns="{schemas}/spreadsheetml/2006/main"'
    links = f"{schemas}/officeDocument/2006/relationships"
    mime = "application/vnd.openxmlformats-"
    strings: dict[str, int] = {}

    def cell(at: str, value: Cell) -> str:
        if isinstance(value, str):
            return f'<c r="{at}" t="s"><v>{strings.setdefault(value, len(strings))}</v></c>'
        if isinstance(value, datetime.date):
            return f'<c r="{at}" s="1"><v>{value.toordinal() - 693_594}</v></c>'
        return "" if value is None else f'<c r="{at}"><v>{value}</v></c>'

    def relations(parts: dict[str, str]) -> str:
        items = "".join(
            f'<Relationship Id="rId{n}" Type="{links}/{kind}" Target="{part}"/>'
            for n, (part, kind) in enumerate(parts.items(), 1)
        )
        return f'<Relationships xmlns="{schemas}/package/2006/relationships">{items}</Relationships>'

    parts = {f"worksheets/sheet{n}.xml": "worksheet" for n in range(1, len(tabs) + 1)}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as book:
        for part, rows in zip(parts, tabs.values(), strict=True):
            lines = [
                f'<row r="{n}">{"".join(cell(f"{chr(65 + c)}{n}", v) for c, v in enumerate(row))}</row>'
                for n, row in enumerate(rows, 1)
            ]
            head = f'<worksheet {main}><dimension ref="A1:T{len(lines)}"/><sheetData>'
            book.writestr(
                f"xl/{part}", "".join([head, *lines, "</sheetData></worksheet>"])
            )
        shared = "".join(f"<si><t>{text}</t></si>" for text in strings)
        book.writestr("xl/sharedStrings.xml", f"<sst {main}>{shared}</sst>")
        book.writestr(
            "xl/styles.xml",
            f"<styleSheet {main}><fonts><font/></fonts><fills><fill><patternFill/></fill></fills>"
            '<borders><border/></borders><cellStyleXfs><xf numFmtId="0"/></cellStyleXfs>'
            '<cellXfs><xf numFmtId="0"/><xf numFmtId="14" applyNumberFormat="1"/></cellXfs>'
            '<cellStyles><cellStyle name="Normal" xfId="0"/></cellStyles></styleSheet>',
        )
        sheets = "".join(
            f'<sheet name="{name}" sheetId="{n}" r:id="rId{n}"/>'
            for n, name in enumerate(tabs, 1)
        )
        workbook = (
            f'<workbook {main} xmlns:r="{links}"><sheets>{sheets}</sheets></workbook>'
        )
        book.writestr("xl/workbook.xml", workbook)
        parts |= {"sharedStrings.xml": "sharedStrings", "styles.xml": "styles"}
        book.writestr("xl/_rels/workbook.xml.rels", relations(parts))
        book.writestr("_rels/.rels", relations({"xl/workbook.xml": "officeDocument"}))
        types = "".join(
            f'<Override PartName="/xl/{part}" ContentType="{mime}officedocument.spreadsheetml.{kind}+xml"/>'
            for part, kind in (parts | {"workbook.xml": "sheet.main"}).items()
        )
        book.writestr(
            "[Content_Types].xml",
            f'<Types xmlns="{schemas}/package/2006/content-types"><Default Extension="rels" '
            f'ContentType="{mime}package.relationships+xml"/>{types}</Types>',
        )


def data(name: str, rows: int = ROWS) -> Path:
    """Makes sales.csv, sales.xlsx or fill.xlsx, which has 100 empty cells and a fields tab."""
    path = WORK / f"data-{rows}" / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".part")
        if name == "sales.csv":
            with draft.open("w", newline="") as file:
                csv.writer(file).writerows(records(rows))
        elif name == "sales.xlsx":
            write_xlsx(draft, {"Data": records(rows)})
        else:
            fields = [
                ["name", "type", "auto"],
                *([field, "number", "yes"] for field in FILLED),
            ]
            blank = range(rows // 2, rows // 2 + 20)
            write_xlsx(draft, {"Data": records(rows, blank), "fields": fields})
        draft.rename(path)
    return path
