# make run [BOARD=microbit | mps2-an386 | mps2-an505]
BOARD = microbit
CC = tessera-cc
LD = ld.lld-22
CFLAGS = -Oz

# The core, and where flash and RAM start.
microbit = cortex-m0 0 0x20000000
mps2-an386 = cortex-m4 0 0x20000000
mps2-an505 = cortex-m33 0x10000000 0x38000000

$(BOARD).elf: timer.c image.ld
	$(CC) --target=arm-none-eabi -mcpu=$(word 1,$($(BOARD))) -ffreestanding $(CFLAGS) -c timer.c -o $(BOARD).o
	$(LD) --defsym=flash=$(word 2,$($(BOARD))) --defsym=ram=$(word 3,$($(BOARD))) -T image.ld $(BOARD).o -o $@

.PHONY: run
run: $(BOARD).elf
	qemu-system-arm -machine $(BOARD) -display none -nic none -semihosting -kernel $<
