"""Markdown tables, printed row by row."""


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heads(*heads: str) -> None:
    print_row(*heads)
    print_row(*["---"] * len(heads))
