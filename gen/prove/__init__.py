"""Proves the rules with an SMT solver. docs/proofs.md lists what is modelled, and what is only tested.

A proof of a rule means this: for every input on which its guard holds and its pattern is defined, the replacement is
defined too, and does something that the pattern may do. It says nothing of whether the rule is ever chosen.

    theorem  A rule, or a trait of an instruction. It has one claim for each instance or form        theorems.py
    claim    A premise and some goals, from running both sides on the same symbolic inputs           rules.py, traits.py
    goal     One thing that has to hold, such as that a lane of the results agrees                   claims.py
    query    A formula that has no solution only if the goal holds                                   decide.py

One direction has to be right. Every step may lose a proof, by assuming less or demanding more, and none may gain one.
So whatever is added to a premise has to be true of the real compiler, and needs a reason beside it.

A proof trusts:

- the meanings in the descriptions, which tests/oracle compares with processors and with llc;
- gen/language, which gives the same instances to the prover as to the generator of C++, and derives the doubled ones;
- that the generated matchers and the engine do what an instance says, and answer a guard's questions truly;
- gen/semantics and this package, which tests/rules tries on wrong rules and against the solver's own evaluation;
- the solver's `unsat`, and the cache and the ledger that remember it.
"""
