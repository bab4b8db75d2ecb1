/* Templates and inline functions need no sections of their own once each has a single copy. */
SECTIONS {
  .text 0 : { *(.text .text._Z*) }
  .rodata 0 : { *(.rodata .rodata.*) }
  .data.rel.ro 0 : { *(.data.rel.ro .data.rel.ro.*) }
  .bss 0 : { *(.bss .bss.*) }
}
