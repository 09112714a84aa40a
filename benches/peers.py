"""Times sheet-filler beside three peers from PyPI, over MCP stdio, on 100,000 x 20. Linux only.

    cargo build --release && python3 benches/peers.py [--only NAME ...] [--large]

Figures are the server's CPU seconds and peak resident megabytes. Each file gets a new process and
home folder. Repeats are medians of five with other constants, or one call where that takes
seconds. Results are kept in target/peers/results.json, and --only replaces just those it names.
"""

import argparse
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from peers_data import FILLED, ROOT, ROWS, WORK, data

US, LARGE = "sheet-filler", "sheet-filler x10"
# excel-analytics-mcp does not start with mcp 2.
REQUIREMENTS = {
    "text-spreadsheet": ["text-spreadsheet==0.5.0"],
    "excel-analytics-mcp": ["excel-analytics-mcp==0.1.3", "mcp<2"],
    "excel-mcp-server": ["excel-mcp-server==2.2.2"],
}
# How many times less than the best peer each figure must be.
TARGETS = {"xlsx first sum": 10, "csv first sum": 2} | {
    f"{kind} {step}": times
    for kind in ("xlsx", "csv")
    for step, times in {
        "first rows": 3,
        "next sum": 2,
        "next filter": 2,
        "peak MB": 2,
    }.items()
}

Figures = dict[str, float]


class Server:
    """One process past the handshake, with a copy of the file in a home folder of its own."""

    def __init__(self, command: list[str], file: Path) -> None:
        with socket.socket() as spare:
            spare.bind(("127.0.0.1", 0))
            self.port = spare.getsockname()[1]
        self.file = str(file)
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=file.parent,
            env={
                "HOME": str(file.parent),
                "PATH": os.defpath,
                "EXCEL_MCP_PORT": str(self.port),
            },
        )
        client = {"name": "bench", "version": "1"}
        self.request(
            "initialize",
            protocolVersion="2025-06-18",
            capabilities={},
            clientInfo=client,
        )
        self.send(method="notifications/initialized")
        self.listed = self.request("tools/list")

    def send(self, **message: Any) -> None:
        assert self.process.stdin
        self.process.stdin.write(
            json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"
        )
        self.process.stdin.flush()

    def request(self, method: str, **params: Any) -> Any:
        assert self.process.stdout
        self.send(id=1, method=method, params=params)
        for line in self.process.stdout:
            if (reply := json.loads(line)).get("id") == 1:
                return reply.get("result") or sys.exit(f"{method}: {reply}")
        sys.exit(f"{self.process.args!r} ended during {method}")

    def call(self, tool: str, expect: str, /, **arguments: Any) -> None:
        """Fails unless the reply holds `expect`, so that no refusal is timed as an answer."""
        result = self.request("tools/call", name=tool, arguments=arguments)
        text = "".join(block["text"] for block in result["content"])
        if result.get("isError") or expect not in text:
            sys.exit(f"{tool}: {text[:500]}")

    def cpu(self) -> float:
        # The kernel's id for another process's CPU clock, which counts ended threads too.
        return time.clock_gettime((~self.process.pid << 3) | 2)

    def megabytes(self, field: str) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) / 1024


class Product:
    """How one server does each job. `n` varies the constants between repeats."""

    steps: tuple[str, ...] = ("rows", "sum", "filter")
    kinds: tuple[str, ...] = ("xlsx", "csv")
    repeats = 1

    def __init__(self, program: Path, rows: int = ROWS) -> None:
        self.program, self.height = str(program), rows

    def command(self, file: Path) -> list[str]:
        return [self.program]

    def load(self, server: Server) -> None:
        """What must happen before the first answer."""

    @contextmanager
    def serving(self, name: str) -> Iterator[Server]:
        with tempfile.TemporaryDirectory() as home:
            file = Path(shutil.copy2(data(name, self.height), home))
            server = Server(self.command(file), file)
            try:
                yield server
            finally:
                server.process.kill()
                server.process.wait()


def sum_sql(table: str, n: int) -> str:
    return f"SELECT region, SUM(amount) FROM {table} WHERE qty > {n} GROUP BY region"


def filter_sql(table: str, n: int) -> str:
    return f"SELECT * FROM {table} WHERE product = 'P04{n}'"


class SheetFiller(Product):
    steps, repeats = ("rows", "sum", "filter", "save"), 5

    def command(self, file: Path) -> list[str]:
        return [self.program, "--sheet", str(file)]

    def rows(self, server: Server, n: int) -> None:
        server.call(
            "sheet_read", "note 100 ", pathname=server.file, sheet="1", records="1-100"
        )

    def sum(self, server: Server, n: int) -> None:
        server.call("sheet_query", "North", sql=sum_sql("sales", n))

    def filter(self, server: Server, n: int) -> None:
        server.call(
            "sheet_query",
            '"truncated":false',
            sql=filter_sql("sales", n),
            max_rows=10_000,
        )

    def save(self, server: Server, n: int) -> None:
        first = self.height // 2 + 10 * n
        objects = [
            {"name": str(key), "values": dict.fromkeys(FILLED, 7)}
            for key in range(first, first + 10)
        ]
        server.call("filler_save_objects_no_overwrite", '"saved"', objects=objects)


class TextSpreadsheet(Product):
    def rows(self, server: Server, n: int) -> None:
        server.call(
            "read", "note 100 ", pathname=server.file, sheet="1", records="1-100"
        )

    def sum(self, server: Server, n: int) -> None:
        """It cannot add up, so this only fetches the two columns."""
        server.call("read", "North", pathname=server.file, sheet="1", fields="3;9")

    def filter(self, server: Server, n: int) -> None:
        server.call(
            "read",
            f"P04{n}",
            pathname=server.file,
            sheet="1",
            filter=f"@[3] == 'P04{n}'",
        )


class ExcelAnalytics(Product):
    repeats = 5

    def load(self, server: Server) -> None:
        """No tool loads a file, so it goes to the dashboard that this process serves."""
        file = Path(server.file)
        head = f'--cut\r\nContent-Disposition: form-data; name="file"; filename="{file.name}"\r\n\r\n'
        request = urllib.request.Request(
            f"http://127.0.0.1:{server.port}/api/upload",
            head.encode() + file.read_bytes() + b"\r\n--cut--\r\n",
            {"Content-Type": "multipart/form-data; boundary=cut"},
        )
        for _ in range(100):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", server.port)) == 0:
                    break
            time.sleep(0.1)
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            request
        ).close()

    def rows(self, server: Server, n: int) -> None:
        server.call("query", "note 100 ", sql="SELECT * FROM sales__data LIMIT 100")

    def sum(self, server: Server, n: int) -> None:
        server.call("query", "North", sql=sum_sql("sales__data", n))

    def filter(self, server: Server, n: int) -> None:
        server.call("query", f"P04{n}", sql=filter_sql("sales__data", n))


class ExcelMcpServer(Product):
    # It refuses to import a CSV file of this size.
    steps, kinds = ("rows", "sum", "filter", "save"), ("xlsx",)

    def command(self, file: Path) -> list[str]:
        return [self.program, "stdio", "--allow-dir", str(file.parent)]

    def rows(self, server: Server, n: int) -> None:
        server.call(
            "read_range", "note 100 ", path=server.file, sheet="Data", range="A2:T101"
        )

    def sum(self, server: Server, n: int) -> None:
        """Its only way to group is to add a pivot table to the file."""
        place = {"path": server.file, "sheet": f"P{n}"}
        server.call("create_sheet", "", path=server.file, new_name=f"P{n}")
        pivot = {"row_fields": ["region"], "value_fields": [{"field": "amount"}]}
        source = f"Data!A1:T{self.height + 1}"
        server.call("create_pivot_table", "", at="A1", source=source, **place, **pivot)
        server.call("read_range", "North", **place)

    def filter(self, server: Server, n: int) -> None:
        search = {"query": f"P04{n}", "exact": True, "max_results": 1000}
        server.call("find_cells", f"P04{n}", path=server.file, sheet="Data", **search)

    def save(self, server: Server, n: int) -> None:
        at = f"K{self.height // 2 + 10 * n + 1}"
        server.call(
            "write_range",
            "",
            path=server.file,
            sheet="Data",
            at=at,
            rows=[[7] * 5] * 10,
        )


def cost(server: Server, step: Callable[[Server, int], None], n: int) -> float:
    before = server.cpu()
    step(server, n)
    return server.cpu() - before


def measure(product: Product) -> Figures:
    starts = []
    for _ in range(5):
        with product.serving("sales.csv") as server:
            listed = len(json.dumps(server.listed, separators=(",", ":")))
            starts.append((server.cpu(), server.megabytes("VmRSS"), listed))
    medians = map(statistics.median, zip(*starts, strict=True))
    figures = dict(
        zip(
            ("start to tools/list", "idle MB", "tools/list bytes"), medians, strict=True
        )
    )
    step = {name: getattr(product, name) for name in product.steps}
    for kind in product.kinds:
        for first in ("rows", "sum"):
            with product.serving(f"sales.{kind}") as server:
                loading = cost(server, lambda server, _: product.load(server), 0)
                figures[f"{kind} first {first}"] = loading + cost(
                    server, step[first], 0
                )
                if first == "sum":
                    figures[f"{kind} filter after it"] = cost(server, step["filter"], 0)
                    for name in ("sum", "filter"):
                        costs = (
                            cost(server, step[name], n + 1)
                            for n in range(product.repeats)
                        )
                        figures[f"{kind} next {name}"] = statistics.median(costs)
                    figures[f"{kind} peak MB"] = server.megabytes("VmHWM")
    if "save" in step:
        with product.serving("fill.xlsx") as server:
            figures["xlsx first save of 50"] = cost(server, step["save"], 0)
            figures["xlsx next save of 50"] = cost(server, step["save"], 1)
            figures["xlsx saving peak MB"] = server.megabytes("VmHWM")
    return figures


def installed(peer: str) -> Path:
    programs = WORK / peer / "bin"
    if not (programs / peer).exists():
        subprocess.run([sys.executable, "-m", "venv", WORK / peer], check=True)
        subprocess.run(
            [programs / "pip", "install", "-q", *REQUIREMENTS[peer]], check=True
        )
    return programs / peer


def report(results: dict[str, Figures]) -> None:
    print("| |", " | ".join(results), "| best peer / ours | target |")
    print("|---" * (len(results) + 3) + "|")
    for name in dict.fromkeys(name for figures in results.values() for name in figures):
        cells = [f"{row[name]:.5g}" if name in row else "" for row in results.values()]
        peers = [
            row[name]
            for who, row in results.items()
            if who in REQUIREMENTS and name in row
        ]
        ours = results.get(US, {}).get(name)
        gain = min(peers) / ours if peers and ours else None
        target = TARGETS.get(name)
        verdict = (
            f"{target}: {'met' if gain >= target else 'MISSED'}"
            if gain and target
            else ""
        )
        print(
            "|", " | ".join([name, *cells, f"{gain:.1f}" if gain else "", verdict]), "|"
        )


def main() -> None:
    products: dict[str, Callable[[], Product]] = {
        US: lambda: SheetFiller(options.binary.resolve()),
        "text-spreadsheet": lambda: TextSpreadsheet(installed("text-spreadsheet")),
        "excel-analytics-mcp": lambda: ExcelAnalytics(installed("excel-analytics-mcp")),
        "excel-mcp-server": lambda: ExcelMcpServer(installed("excel-mcp-server")),
        LARGE: lambda: SheetFiller(options.binary.resolve(), ROWS * 10),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--binary", type=Path, default=ROOT / "target/release/sheet-filler"
    )
    parser.add_argument(
        "--only", nargs="*", choices=products, default=[US, *REQUIREMENTS]
    )
    parser.add_argument(
        "--large", action="store_true", help="also ten times the rows, for us"
    )
    options = parser.parse_args()
    kept = WORK / "results.json"
    results: dict[str, Figures] = json.loads(kept.read_text()) if kept.exists() else {}
    for name in options.only + [LARGE] * options.large:
        print(f"Measuring {name}", file=sys.stderr)
        results[name] = measure(products[name]())
        kept.write_text(json.dumps(results))
    report({name: results[name] for name in products if name in results})


if __name__ == "__main__":
    main()
