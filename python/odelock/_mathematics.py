"""Equations as SymPy expressions and as LaTeX."""

import itertools
import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from odelock._c import CData, create, encoded, ffi, lib, text

Value = TypeVar("Value")


class Parsed:
    """The names of equations, and their expressions."""

    def __init__(self, source: str) -> None:
        self._handle = create("odl_equations", lib.odl_equations_parse, encoded(source), ffi.NULL)
        names = (lib.odl_equations_name(self._handle, k) for k in itertools.count())
        self._names = list(itertools.takewhile(lambda name: name.name, names))

    def declared(self, *kinds: int) -> list[CData]:
        """In the order of the text."""
        return sorted((n for n in self._names if n.kind in kinds), key=lambda name: name.place)

    def fold(
        self,
        name: CData,
        number: Callable[[float], Value],
        named: Callable[[CData], Value],
        apply: Callable[..., Value],
    ) -> Value:
        """Builds up the name's expression. The networks are the operations net1, net2 and so on."""
        stack: list[Value] = []
        for k in range(name.first_step, name.end_step):
            step = lib.odl_equations_step(self._handle, k)
            operands = [stack.pop() for _ in range(step.operands)][:: 1 if step.is_swapped else -1]
            match text(step.operation):
                case "number":
                    stack.append(number(step.value))
                case "name":
                    stack.append(named(self._names[step.index]))
                case "net":
                    stack.append(apply(f"net{step.index + 1}", *operands))
                case operation:
                    stack.append(apply(operation, *operands))
        return stack[0]


def sympy_slopes(source: str, with_values: bool) -> dict[Any, Any]:
    import sympy

    def indicator(relation: Callable[..., Any]) -> Callable[..., Any]:
        return lambda a, b: sympy.Piecewise((1, relation(a, b)), (0, True))

    operations: dict[str, Callable[..., Any]] = {
        "add": operator.add, "subtract": operator.sub, "multiply": operator.mul,
        "divide": operator.truediv, "power": operator.pow, "negate": operator.neg,
        "min": sympy.Min, "max": sympy.Max, "abs": sympy.Abs, "less": indicator(sympy.Lt),
        "less_or_equal": indicator(sympy.Le), "equal": indicator(sympy.Eq),
    }  # fmt: skip

    def apply(operation: str, *operands: Any) -> Any:
        if operation in operations:
            return operations[operation](*operands)
        return (getattr(sympy, operation, None) or sympy.Function(operation))(*operands)

    def number(value: float) -> Any:
        return sympy.Integer(int(value)) if value.is_integer() else sympy.Float(value)

    def named(name: CData) -> Any:
        if name.kind == lib.ODL_NAME_OF_PI:
            return sympy.pi
        if name.kind == lib.ODL_NAME_OF_PARAMETER and with_values:
            return sympy.Float(name.value)
        if name.kind in (lib.ODL_NAME_OF_CONSTANT, lib.ODL_NAME_OF_DEFINITION):
            return parsed.fold(name, number, named, apply)
        return sympy.Symbol(text(name.name))

    parsed = Parsed(source)
    states = parsed.declared(lib.ODL_NAME_OF_STATE)
    return {named(state): parsed.fold(state, number, named, apply) for state in states}


SUM, SIGNED, PRODUCT, POWER, ATOM = range(5)


class Latex(NamedTuple):
    text: str
    binding: int = ATOM

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else rf"\left({self.text}\right)"


GREEK = re.compile(
    "alpha|beta|[gG]amma|[dD]elta|epsilon|zeta|eta|[tT]heta|kappa|[lL]ambda|mu|nu|[xX]i|[pP]i|rho"
    "|[sS]igma|tau|[pP]hi|chi|[pP]si|[oO]mega"
)


def latex_name(name: str) -> Latex:
    """A name's signs are spelt by their code points, so none can be markup."""
    if found := re.fullmatch(r"([A-Za-z]+)_?(\d*)", name):
        word, index = found.groups()
        shown = word if len(word) == 1 else rf"\{word}" if GREEK.fullmatch(word) else None
        return Latex((shown or rf"\mathrm{{{word}}}") + (f"_{{{index}}}" if index else ""))
    signs = {" ": r"\ ", "_": r"\_", "%": r"\%", "(": "(", ")": ")"}
    spelt = (c if c.isalnum() else signs.get(c, rf"\unicode{{{ord(c)}}}") for c in name)
    return Latex(rf"\mathrm{{{''.join(spelt)}}}")


def latex_number(value: float) -> Latex:
    digits, _, exponent = f"{value:.4g}".partition("e")
    binding = SIGNED if value < 0 else PRODUCT if exponent else ATOM
    return Latex(digits + (rf" \cdot 10^{{{int(exponent)}}}" if exponent else ""), binding)


def latex_operation(operation: str, *operands: Latex) -> Latex:
    a, b = operands[0], operands[-1]
    relations = {"less": "<", "less_or_equal": r"\le", "equal": "="}
    match operation:
        case "add" | "subtract":
            sign = "+" if operation == "add" else "-"
            made = Latex(f"{a.text} {sign} {b.within(PRODUCT)}", SUM)
        case "multiply":
            gap = r" \cdot " if b.within(PRODUCT)[0].isdigit() else r"\,"
            binding = SIGNED if a.binding == SIGNED else PRODUCT
            made = Latex(a.within(SIGNED) + gap + b.within(PRODUCT), binding)
        case "divide":
            made = Latex(rf"\frac{{{a.text}}}{{{b.text}}}", PRODUCT)
        case "power":
            made = Latex(f"{{{a.within(ATOM)}}}^{{{b.text}}}", POWER)
        case "negate":
            made = Latex(f"-{a.within(PRODUCT)}", SIGNED)
        case "sqrt":
            made = Latex(rf"\sqrt{{{a.text}}}")
        case "abs":
            made = Latex(rf"\left|{a.text}\right|")
        case _ if operation in relations:
            made = Latex(rf"\left[{a.text} {relations[operation]} {b.text}\right]")
        case _:
            listed = ", ".join(operand.text for operand in operands)
            made = Latex(rf"\operatorname{{{operation}}}\left({listed}\right)")
    return made


class Equations(str):
    """The text of equations, as fit() reads it. A notebook shows it as mathematics."""

    __slots__ = ()

    def to_sympy(self, values: bool = True) -> dict[Any, Any]:
        """Each state's slope, by its symbol, with the definitions put in. Without `values`, the
        parameters stay symbols. Each net(...) is an undefined function. It needs SymPy."""
        return sympy_slopes(self, values)

    def to_latex(self) -> str:
        """The definitions and the slopes, with each parameter's value to four digits."""

        def named(name: CData) -> Latex:
            is_fitted = name.kind == lib.ODL_NAME_OF_PARAMETER
            return latex_number(name.value) if is_fitted else latex_name(text(name.name))

        parsed, lines = Parsed(self), []
        kinds = lib.ODL_NAME_OF_CONSTANT, lib.ODL_NAME_OF_DEFINITION, lib.ODL_NAME_OF_STATE
        for name in parsed.declared(*kinds):
            left = named(name).text
            left = rf"\frac{{d{left}}}{{dt}}" if name.kind == lib.ODL_NAME_OF_STATE else left
            lines.append(
                f"{left} &= {parsed.fold(name, latex_number, named, latex_operation).text}"
            )
        return r"\begin{aligned} " + r" \\ ".join(lines) + r" \end{aligned}"

    def _repr_latex_(self) -> str:
        return f"$${self.to_latex()}$$"
