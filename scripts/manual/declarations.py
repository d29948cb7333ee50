"""The public declarations of C and C++ headers with their comments, as Doxygen reads them."""

import dataclasses
import html
import itertools
import re
import subprocess
import tempfile
import textwrap
from pathlib import Path
from xml.etree.ElementTree import Element, parse


@dataclasses.dataclass
class Declaration:
    kind: str
    """Doxygen's word: "function", "variable", "struct" and so on."""
    scope: str
    name: str
    code: str
    description: str
    """In Markdown."""
    header: Path
    """From the folder that was read."""
    line: int
    speaks_for_itself: bool = False
    """A destructor, a defaulted or deleted function, an override, or an enumerator."""
    members: list["Declaration"] = dataclasses.field(default_factory=list)


def _text(node: Element | None) -> str:
    text = " ".join("".join(node.itertext()).split()) if node is not None else ""
    # Doxygen writes `const vector< T > &x`, where the headers have `const vector<T>& x`.
    text = re.sub(r"(?<=[\w>]) ((?:&+|\*+)(?!\s*[\d(])) ?", r"\1 ", text)
    text = text.replace("&noexcept", "& noexcept")
    return re.sub(r"(?<=[^<]<) | (?=[>,)]|\.\.\. |$)", "", text)


def _markdown(node: Element) -> str:
    if node.tag == "computeroutput":
        return f"`{''.join(node.itertext())}`"
    if node.tag == "verbatim":
        return f"\n\n```\n{textwrap.dedent(node.text or '').strip()}\n```\n\n"

    def plain(text: str | None) -> str:
        return re.sub(r"([*\[\]|])", r"\\\1", html.escape(text or "", quote=False))

    text = plain(node.text) + "".join(_markdown(child) + plain(child.tail) for child in node)
    return f"{text.strip()}\n\n" if node.tag == "para" else text


def _description(node: Element) -> str:
    paragraphs = [
        *node.iterfind("briefdescription/para"),
        *node.iterfind("detaileddescription/para"),
    ]
    return "".join(map(_markdown, paragraphs)).strip()


def _template(node: Element) -> str:
    parameters = [
        f"{_text(part.find('type'))} {_text(part.find('declname'))}".strip()
        for part in node.iterfind("templateparamlist/param")
    ]
    return f"template <{', '.join(parameters)}>\n" if parameters else ""


def _member_code(node: Element) -> str:
    kind, name = node.attrib["kind"], _text(node.find("name"))
    arguments = re.sub(r" ?= ?", " = ", _text(node.find("argsstring")))
    typed = f"{_text(node.find('type'))} {name}{arguments}".strip()
    if kind == "define":
        parameters = ", ".join(_text(part) or "..." for part in node.iterfind("param"))
        body = f"({parameters})" if parameters else f" {_text(node.find('initializer'))}"
        return f"#define {name}{body}"
    if kind == "enum":
        return f"enum {'class ' * (node.get('strong') == 'yes')}{name}"
    if kind == "typedef":
        is_using = _text(node.find("definition")).startswith("using")
        return f"using {name} = {_text(node.find('type'))}" if is_using else f"typedef {typed}"
    words = [word for word in ("static", "explicit") if node.get(word) == "yes"]
    words += ["virtual"] * (node.get("virt", "non-virtual") != "non-virtual")
    value = _text(node.find("initializer"))
    # A value that is worked out by a lambda says less than its comment.
    return " ".join([*words, typed, "" if ";" in value else value]).strip()


def _declaration(node: Element, kind: str, scope: str, name: str, code: str) -> Declaration:
    (place,) = node.iterfind("location")
    return Declaration(
        kind,
        scope.replace("::qualified", ""),
        name,
        _template(node) + code,
        _description(node),
        Path(place.attrib["file"]),
        int(place.attrib["line"]),
    )


def _member(node: Element, scope: str) -> Declaration:
    name = _text(node.find("name"))
    member = _declaration(node, node.attrib["kind"], scope, name, _member_code(node))
    member.speaks_for_itself = name.startswith("~") or bool(
        re.search(r"(= default|= delete|override)$", member.code)
    )
    for value in node.iterfind("enumvalue"):
        name = _text(value.find("name"))
        code = f"{name} {_text(value.find('initializer'))}".strip()
        member.members.append(
            Declaration(
                "enumerator",
                scope,
                name,
                code,
                _description(value),
                member.header,
                member.line,
                True,
            )
        )
    return member


def _declarations_in(compound: Element) -> list[Declaration]:
    kind, whole_name = compound.attrib["kind"], _text(compound.find("compoundname"))
    if kind in ("dir", "page") or compound.get("prot") == "private":
        return []
    if "detail" in whole_name.split("::"):
        return []
    members = [
        _member(node, "" if kind == "file" else whole_name)
        for node in compound.iterfind("sectiondef/memberdef[@prot='public']")
        if node.get("kind") != "friend" or _text(node.find("name")).startswith("operator")
    ]
    members.sort(key=lambda member: member.line)
    # In C, the constants of an enum with no name belong to the typedef before it.
    for before, member in itertools.pairwise(members):
        if member.name.startswith("@"):
            before.members += member.members
    if kind in ("file", "namespace"):
        return [member for member in members if not member.name.startswith("@")]
    scope, _, name = whole_name.rpartition("::")
    bases = ", ".join(map(_text, compound.iterfind("basecompoundref")))
    code = f"{kind} {name}" + f" : {bases}" * bool(bases)
    whole = _declaration(compound, kind, scope, name, code)
    whole.members = members
    return [whole]


def read_declarations(folder: Path) -> list[Declaration]:
    """Those of all headers under `folder`, by header and line. It leaves out each `detail`."""
    with tempfile.TemporaryDirectory() as output:
        settings = Path(__file__).with_name("Doxyfile").read_text()
        settings += (
            f'INPUT = "{folder}"\nOUTPUT_DIRECTORY = "{output}"\nSTRIP_FROM_PATH = "{folder}"\n'
        )
        subprocess.run(["doxygen", "-"], input=settings, text=True, check=True)
        found = [
            declaration
            for file in Path(output).glob("*.xml")
            for compound in parse(file).iterfind("compounddef")
            for declaration in _declarations_in(compound)
        ]
    return sorted(found, key=lambda declaration: (declaration.header, declaration.line))
