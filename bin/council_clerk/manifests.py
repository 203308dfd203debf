"""Masks the literal values of Kubernetes Secret manifests, in a whole file or in a diff.

A chart's `templates/secret.yaml` is code, so it is reviewed. But a password typed into it has no
shape that would give it away. So every literal under `data` or `stringData` is masked, while the
keys and the template expressions stay.
"""

import re

_DIFF_START = "diff --git "
_NAMED_SECRET = re.compile(
    rf'(?i){_DIFF_START}.{{0,500}}/templates/(?:\S{{1,200}}/)?secrets?\.ya?ml"?[ \r\n]'
)
_KIND_SECRET = re.compile(r"""(?m)^[ +-]*kind: ["']?Secret["']?[ \r]*(?:#.*)?$""")
_DOCUMENT_END = re.compile(r"(?m)(?=^[ +-]?---[ \r]*$)")
_DATA_KEY = re.compile(r"( *)(?:data|stringData):\s*(?:#.*)?")
_ENTRY = re.compile(r"""(\s*(?:#\s*)?(?:["']?[\w.-]+["']?:(?:\s+|$))?)(.*)""")
_NO_LITERAL = re.compile(r"""["']{0,2}|[|>][+-]?\d?|["']?\$[({]?\w+[)}]?["']?""")
# The strings in a template expression that become the value. Others name a helper or a key.
_TEMPLATE_LITERAL = re.compile(
    r'(?<=default ")[^"]+|(?<=b64enc ")[^"]+|(?:(?<=\{\{ ")|(?<=\{\{- ")|(?<=\{\{"))[^"]+'
)


def mask_secret_manifests(text: str, mask: str) -> str:
    """The text with `mask` in place of each literal value of a Secret. No line is added or lost."""
    if "kind: " not in text and _DIFF_START not in text:
        return text
    masked = []
    for file_text in re.split(f"(?m)(?=^{_DIFF_START})", text):
        is_diff = file_text.startswith(_DIFF_START)
        for document in _DOCUMENT_END.split(file_text):
            if _NAMED_SECRET.match(file_text) or _KIND_SECRET.search(document):
                masked.append(_mask_data_sections(document, is_diff, mask))
            else:
                masked.append(document)
    return "".join(masked)


def _mask_data_sections(document: str, is_diff: bool, mask: str) -> str:
    """One YAML document, with the values under `data` and `stringData` masked."""
    lines = []
    data_indent = None  # of the `data:` that the line stands under, if it does
    for line in document.split("\n"):
        if is_diff and line.startswith("@@"):
            # A hunk may start inside the data. git's heading is the top-level key above it, if any.
            heading = line.rpartition("@@")[2].strip()
            data_indent = 0 if not heading or _DATA_KEY.fullmatch(heading) else None
            lines.append(line)
            continue
        mark, content = (line[:1], line[1:]) if is_diff else ("", line)
        is_yaml = content.strip() and not content.lstrip().startswith(("{{", "#")) and mark != "\\"
        indent = len(content) - len(content.lstrip())
        if data_indent is not None and indent > data_indent and mark != "\\":
            content = _mask_entry(content, mask)
        elif is_yaml:
            data_indent = indent if _DATA_KEY.fullmatch(content) else None
        lines.append(mark + content)
    return "\n".join(lines)


def _mask_entry(line: str, mask: str) -> str:
    """One line of a data section, with its key kept and its literal value masked."""
    if "{{" in line:
        return _TEMPLATE_LITERAL.sub(mask, line)
    entry = _ENTRY.match(line.rstrip())
    if not entry or _NO_LITERAL.fullmatch(entry[2]):
        return line
    return entry[1] + mask + line[entry.end() :]
