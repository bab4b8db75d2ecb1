/* Templates and inline functions need no sections of their own once each has a single copy.
   Calls within one section need no relocations either: see resolve_calls.py. */
SECTIONS {
  .text 0 : { *(.text .text._Z*) *(.text.unlikely .text.unlikely.*) }
  .rodata 0 : { *(.rodata .rodata.*) }
  .data.rel.ro 0 : { *(.data.rel.ro .data.rel.ro.*) }
  .bss 0 : { *(.bss .bss.*) }
}
