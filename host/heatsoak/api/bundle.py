"""The dashboard's modules as one script.

A browser draws a run a quarter sooner from one request than from thirty, and a page that has all of its code cannot
lose part of it when the host goes away. Users have no Node to bundle with, so the modules keep to forms that are
simple to join: `import { a, b } from`, `export { a } from`, `await import()`, and `export` before `const`, `function`
or `class`. Imports must not form a cycle.
"""

from __future__ import annotations

import json
import re
from pathlib import Path

_IMPORT = re.compile(r'^import (\{[^}]*\}) from ("[^"]+");', re.MULTILINE)
_PASSED_ON = re.compile(r'^export \{([^}]*)\} from ("[^"]+");', re.MULTILINE)
_EXPORT = re.compile(r"^export (?:((?:const|class|function|async function) (\w+))|\{\};)", re.MULTILINE)
_OTHER_FORM = re.compile(r"^(?:import|export)\b.*", re.MULTILINE)
_LOADER = """\
const sources = new Map();
const loaded = new Map();
function load(name) {
  const $import = (relative) => load(new URL(relative, `file://${name}`).pathname);
  if (!loaded.has(name)) loaded.set(name, sources.get(name)($import));
  return loaded.get(name);
}
"""


def bundle(folder: Path, entry: str) -> str:
    """Every module in `folder`. Each runs when it is first imported, starting with `entry`."""
    modules = [_module(f"/{path.relative_to(folder).as_posix()}", path) for path in sorted(folder.rglob("*.js"))]
    return "".join(['"use strict";\n{\n', _LOADER, *modules, f"load({json.dumps('/' + entry)});\n}}\n"])


def _module(name: str, path: Path) -> str:
    source = path.read_text(encoding="utf-8")
    names = [found[2] for found in _EXPORT.finditer(source) if found[2]]
    exported = ", ".join([*names, *(found[1].strip(", \n") for found in _PASSED_ON.finditer(source))])
    source = _PASSED_ON.sub(r"import {\1} from \2;", source)
    source = _IMPORT.sub(lambda found: f"const {found[1].replace(' as ', ': ')} = $import({found[2]});", source)
    source = _EXPORT.sub(lambda found: found[1] or "", source).replace("await import(", "await $import(")
    if other := _OTHER_FORM.search(source):
        raise ValueError(f"{path} cannot be bundled: {other[0]}")
    return f"sources.set({json.dumps(name)}, ($import) => {{\n{source}\nreturn {{ {exported} }};\n}});\n"
