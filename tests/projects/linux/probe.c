// The module that init.c loads. Its parameter "sum" does some work on every processor, and "mistype" calls a function
// through a pointer of the wrong type.
#include <linux/atomic.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/smp.h>
#include <linux/sort.h>

static int by_value(const void* a, const void* b) { return *(const int*)a - *(const int*)b; }

static noinline void probe_add(void* total) {
  int numbers[16];
  for (int i = 0; i < 16; ++i) numbers[i] = i * 7 % 16;
  sort(numbers, 16, sizeof numbers[0], by_value, NULL);
  for (int i = 0; i < 16; ++i) atomic_add(i * numbers[i], total);
}

static int get_sum(char* text, const struct kernel_param* unused) {
  atomic_t* total = kzalloc(sizeof *total, GFP_KERNEL);
  if (total == NULL) return -ENOMEM;
  on_each_cpu(probe_add, total, 1);
  const int length = sprintf(text, "%d", atomic_read(total));
  kfree(total);
  return length;
}

static int get_mistype(char* text, const struct kernel_param* unused) {
  long (*volatile wrong)(const int*, const int*) = (void*)by_value;
  const int one = 1;
  return sprintf(text, "%ld", wrong(&one, &one));
}

static const struct kernel_param_ops sum_ops = {.get = get_sum}, mistype_ops = {.get = get_mistype};
module_param_cb(sum, &sum_ops, NULL, 0444);
module_param_cb(mistype, &mistype_ops, NULL, 0444);

static int __init start(void) { return 0; }
static void __exit stop(void) {}
module_init(start);
module_exit(stop);
MODULE_LICENSE("Unspecified");
