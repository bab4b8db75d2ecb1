"""Makes a formula easier by hiding the arithmetic that solvers are slow at, and telling only what is known of it."""

from .terms import COMMUTATIVE, FLOAT_OPS, Functions, Term, subterms, transformed

HARD_OPS = ("mul", "udiv", "urem", "sdiv", "srem")


def is_hard(term: Term) -> bool:
    return term.op in FLOAT_OPS or (term.op in HARD_OPS and not term.args[1].is_constant)


def abstracted(formula: Term) -> Term:
    """Hard operations become uninterpreted. If that is unsatisfiable, so is the formula."""
    functions = Functions()

    def hide(term: Term) -> Term:
        if not is_hard(term):
            return term
        return functions.apply(term.op + term.name, term.width, *term.args,
                               commutes=term.op in COMMUTATIVE or term.op == "fma")

    return transformed(formula, hide) if any(map(is_hard, subterms(formula))) else formula


def with_lemmas(formula: Term) -> Term:
    return formula
