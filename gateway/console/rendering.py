"""The templates, and how they write times, numbers and long texts."""

import time
from collections.abc import Mapping

import jinja2

from turnpost.console.visit import link


def render(template: str, values: Mapping[str, object]) -> str:
    return _templates.get_template(f"{template}.html").render(values)


def utc(moment: float, pattern: str = "%Y-%m-%d %H:%M:%S") -> str:
    return time.strftime(pattern, time.gmtime(moment))


def relative(moment: float) -> str:
    ahead = moment - time.time()
    for unit, seconds in (("d", 86_400), ("h", 3600), ("min", 60)):
        if count := int(abs(ahead) // seconds):
            return f"in {count} {unit}" if ahead > 0 else f"{count} {unit} ago"
    return "within a minute" if ahead > 1 else "just now"


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 0.9995 else f"{round(seconds, 1):g} s"


def number(value: float) -> str:
    return f"{value:,.0f}"


def compact(value: float) -> str:
    for suffix, size in (("B", 10**9), ("M", 10**6), ("k", 10**3)):
        if value >= size:
            return f"{round(value / size, 1):g}{suffix}"
    return f"{value:g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def clipped(text: str, longest: int = 20_000) -> str:
    if len(text) <= longest:
        return text
    return f"{text[:longest]}… [and {counted(len(text) - longest, 'more character')}]"


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("turnpost.console"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals["link"] = link
_templates.filters |= {
    each.__name__: each for each in (utc, relative, duration, number, compact, counted, clipped)
}
