"""What operations and instructions mean, as terms that can be evaluated or given to a solver.

There is one interpreter of meanings. The prover runs it on variables, and tests/oracle evaluates what it gives beside a
processor, so the meanings that proofs trust are the very ones that are tested. Each module uses only those above it:

    ieee.py        Exact float arithmetic on bit patterns
    terms.py       Bit-vector terms, which know nothing of types or poison
    primitives.py  Typed values, with a term and a poison bit for each lane
    state.py       Memory, flags and control, and what a run leaves open or needs
    meaning.py     Expressions of the description language
    machine.py     One instruction on its operands

samples.py has the inputs for concrete runs.
"""
