"""Writes docs/api.md from the docstrings: `python docs/make_api.py`."""

import inspect
import re
from importlib import import_module
from pathlib import Path

MODULES = ("", ".datasets", ".models", ".layers", ".losses", ".training", ".callbacks", ".evaluation", ".export")


def call(name: str, thing: object) -> str:
    """`name` with its parameters and their defaults, if it is a function."""
    if not inspect.isfunction(thing):
        return name
    parameters = [p.replace(annotation=p.empty) for p in inspect.signature(thing).parameters.values()]
    return f"{name}({', '.join(str(p) for p in parameters if p.name not in ('self', 'cls'))})"


def prose(text: str | None) -> str:
    """A docstring, with its arguments as a list."""
    text = re.sub(r"\n {8}", " ", inspect.cleandoc(text or "")).replace("Args:\n", "")
    return re.sub(r"^ {4}([\w, ]+):", r"- `\1`:", text, flags=re.MULTILINE)


def entry(name: str, thing: object) -> str:
    is_class = inspect.isclass(thing)
    lines = [f"### `{call(name, thing.__init__ if is_class else thing)}`", prose(thing.__doc__)]
    members = [
        f"- `{call('.' + key, getattr(thing, key))}`: {' '.join(member.__doc__.split(chr(10) * 2)[0].split())}"
        for key, member in (vars(thing).items() if is_class else ())
        if isinstance(member, property | classmethod) or inspect.isfunction(member)
        if member.__doc__ and (key == "__call__" or not key.startswith("_"))
    ]
    return "\n\n".join(filter(None, [*lines, "\n".join(members)]))


def reference() -> str:
    parts, seen = ["# API reference", "Made from the docstrings by `python docs/make_api.py`."], set()
    for module in (import_module(f"meleye{name}") for name in MODULES):
        parts.append(f"## {module.__name__}")
        for name in sorted(module.__all__):
            thing = getattr(module, name)
            if callable(thing) and thing not in seen:
                seen.add(thing)
                parts.append(entry(name, thing))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(reference(), "utf-8")
