# Steps through tests/run/unwinding.c, and prints at each instruction what unwinding says of main's frame.
break *after_epilogue
continue
python
KEPT = {"i386:x86-64": "rbx rbp r12 r13 r14 r15", "i386": "ebx ebp esi edi",
        "aarch64": "x19 x20 x21 x22 x23 x24 x29", "arm": "r4 r5 r6 r7 r8 r9 r10 r11",
        "s390": "r6 r7 r8 r9 r10 r11 r12 r13", "riscv": "fp s1 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11"}
while (frame := gdb.newest_frame()).name() != "main":
    step = "nexti" if frame.name() == "innermost" else "stepi"
    while frame.name() != "main":
        frame = frame.older()
    names = next(kept for start, kept in KEPT.items() if frame.architecture().name().startswith(start))
    print("main at", frame.pc(), *(int(frame.read_register(name)) for name in ["sp", *names.split()]))
    gdb.execute(step, to_string=True)
print("returned")
end
