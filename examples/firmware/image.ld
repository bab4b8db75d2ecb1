/* The Makefile says where the board's flash and RAM start. */
ENTRY(reset)
SECTIONS {
  . = flash;
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) . = ALIGN(4); }
  data_image = .;
  . = ram;
  .data : AT(data_image) { data_start = .; *(.data*) . = ALIGN(4); data_end = .; }
  .bss : { *(.bss*) . = ALIGN(4); bss_end = .; }
  stack_top = ram + 16K;
  /DISCARD/ : { *(.ARM.exidx*) }
}
