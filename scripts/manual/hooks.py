"""MkDocs calls these. They add the pages that are made from the source, and point links at them.

The pages under docs/ link to files of the checkout, so that they read well there too.
"""

import logging
import os
import re
from pathlib import Path

from header_reference import header_pages, page_of
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from python_reference import module_pages

ROOT = Path(__file__).parents[2]
DOCS, EXAMPLES, INCLUDE, PYTHON = (ROOT / f for f in ("docs", "examples", "include", "python"))
LANGUAGES = {".c": "c", ".cpp": "cpp", ".hpp": "cpp", ".py": "python", ".txt": "cmake"}
CODE_OR_LINK = re.compile(
    r"^```.*?^```|`[^`]*`|(!?\[(?:`[^`]*`|[^]`])*\])\(([^)\s]+)\)", re.M | re.S
)

log = logging.getLogger("mkdocs.hooks")
made_pages: dict[str, str] = {}


def _example_pages() -> dict[str, str]:
    """One for each Python example, and one for each folder of the others."""
    folders = [path for path in EXAMPLES.iterdir() if (path / "CMakeLists.txt").exists()]
    pages = {}
    for example in [*sorted(folders), *sorted(EXAMPLES.glob("python/*.py"))]:
        parts = [f"# {example.relative_to(EXAMPLES)}"]
        for file in sorted(example.glob("*.*")) if example.is_dir() else [example]:
            parts += [f"## {file.name}"] * example.is_dir()
            parts.append(f"```{LANGUAGES[file.suffix]}\n{file.read_text()}```")
        pages[f"examples/{example.stem}.md"] = "\n\n".join(parts)
    return pages


def _page_for(path: Path) -> str | None:
    """The page of the site that shows a file or a folder of the checkout, if any does."""
    if path == ROOT / "README.md":
        return "index.md"
    if path.is_relative_to(DOCS):
        return str(path.relative_to(DOCS))
    if path.is_relative_to(INCLUDE):
        pages = [page_of(path.relative_to(INCLUDE)), "reference.md"]
    elif path.is_relative_to(PYTHON):
        module = ".".join(path.relative_to(PYTHON).with_suffix("").parts)
        pages = [f"reference/{module.removesuffix('.__init__')}.md"]
    elif path.is_relative_to(EXAMPLES):
        pages = [f"examples/{path.stem}.md", f"examples/{path.parent.name}.md"]
    else:
        return None
    return next((page for page in pages if page in made_pages or (DOCS / page).exists()), None)


def _unescaped(code: re.Match[str]) -> str:
    return code[0].replace(r"\|", "|")


def on_config(config: MkDocsConfig) -> None:
    headers, header_faults = header_pages(INCLUDE)
    modules, module_faults = module_pages(ROOT / "build/python", "bktensor")
    for fault in [*header_faults, *module_faults]:
        log.warning(fault)
    examples = _example_pages()
    made_pages.update({"index.md": (ROOT / "README.md").read_text()} | examples)
    made_pages.update({page_of(header): text for header, text in headers.items()})
    made_pages.update({f"reference/{name}.md": text for name, text in modules.items()})

    by_folder: dict[str, list[dict[str, str]]] = {}
    for header in headers:
        if header.suffix == ".hpp":
            by_folder.setdefault(f"{header.parent}/", []).append({header.name: page_of(header)})
    sections = {title: pages for part in config.nav or [] for title, pages in part.items()}
    sections["Gallery"].append({"Source of the examples": list(examples)})
    sections["Reference"] += [
        {"C++": [{folder: pages} for folder, pages in by_folder.items()]},
        {"C": "reference/c.md"},
        {"Python": [{name: f"reference/{name}.md"} for name in modules]},
    ]


def on_files(files: Files, config: MkDocsConfig) -> None:
    for name, text in made_pages.items():
        files.append(File.generated(config, name, content=text))
    style = Path(__file__).with_name("style.css")
    files.append(File.generated(config, style.name, abs_src_path=str(style)))


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    name = page.file.src_uri

    def relative(target: str) -> str:
        return os.path.relpath(target, os.path.dirname(name) or ".")

    if name.startswith("reference/"):
        return re.sub(r"docs/([\w-]+\.md)", lambda m: f"[{m[1]}]({relative(m[1])})", markdown)

    def relinked(found: re.Match[str]) -> str:
        text, address = found.groups()
        if not address or address.startswith(("#", "http:", "https:")):
            return found[0]
        file, mark, anchor = address.partition("#")
        path = ((ROOT if name == "index.md" else DOCS) / file).resolve()
        if not path.exists():
            log.warning(f"{name} links to {address}, which does not exist")
        elif target := _page_for(path):
            return f"{text}({relative(target)}{mark}{anchor})"
        return f'<span title="{os.path.relpath(path, ROOT)}">{text.lstrip("!")[1:-1]}</span>'

    # In a table, GitHub needs a backslash before a `|` in code, and Python-Markdown would show it.
    markdown = re.sub(r"(?m)^\|.*", lambda row: re.sub(r"`.*?`", _unescaped, row[0]), markdown)
    return CODE_OR_LINK.sub(relinked, markdown)
