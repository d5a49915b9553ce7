"""Rewrites `Optional[Union["Node", str]]` as `"Node | str | None"`.

The model generator falls back on the old spelling where a type is defined further
down. Linters object to it, and their own fix can fail at import.
"""

import ast

_OLD_SPELLINGS = ("Optional", "Union")


def with_quoted_unions(source: str) -> str:
    if not any(f"{name}[" in source for name in _OLD_SPELLINGS):
        return source
    return ast.unparse(_Quoter().visit(ast.parse(source)))


class _Quoter(ast.NodeTransformer):
    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        if ast.unparse(node.value) in _OLD_SPELLINGS:
            return ast.Constant(_spelt(node))
        return self.generic_visit(node)


def _spelt(node: ast.expr) -> str:
    if isinstance(node, ast.Constant):
        return str(node.value)
    if isinstance(node, ast.BinOp):
        return f"{_spelt(node.left)} | {_spelt(node.right)}"
    if not isinstance(node, ast.Subscript) or ast.unparse(node.value) == "Literal":
        return ast.unparse(node)
    name = ast.unparse(node.value)
    members = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    parts = [*map(_spelt, members), *(["None"] if name == "Optional" else [])]
    if name in _OLD_SPELLINGS:
        return " | ".join(parts)
    return f"{name}[{', '.join(parts)}]"
