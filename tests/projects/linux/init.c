// The first process of the kernel under test. It prints a line for each check, and a last one if all have passed.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define TRACING "/sys/kernel/tracing/"

static int failures;
static long counter;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void check(const char* what, int holds) {
  printf("init: %s: %s\n", what, holds ? "ok" : "FAILED");
  failures += !holds;
}

static const char* contents(const char* path) {
  static char text[1 << 16];
  const int file = open(path, O_RDONLY);
  size_t size = 0;
  for (ssize_t more; (more = read(file, text + size, sizeof text - 1 - size)) > 0;) size += more;
  close(file);
  text[size] = '\0';
  return text;
}

static int put(const char* path, const char* text) {
  const int file = open(path, O_WRONLY | O_TRUNC);
  const int is_written = write(file, text, strlen(text)) > 0;
  close(file);
  return is_written;
}

static void* count(void* unused) {
  for (int i = 0; i < 20000; ++i) {
    pthread_mutex_lock(&lock);
    ++counter;
    pthread_mutex_unlock(&lock);
  }
  return unused;
}

static int threads_agree(void) {
  pthread_t threads[4];
  for (int i = 0; i < 4; ++i) pthread_create(&threads[i], NULL, count, NULL);
  for (int i = 0; i < 4; ++i) pthread_join(threads[i], NULL);
  return counter == 80000;
}

static int time_passes(void) {
  struct timespec before, after;
  clock_gettime(CLOCK_MONOTONIC, &before);
  usleep(20000);
  clock_gettime(CLOCK_MONOTONIC, &after);
  return (after.tv_sec - before.tv_sec) * 1000000000 + after.tv_nsec - before.tv_nsec >= 20000000;
}

static void write_to_read_only(void) {
  *(volatile char*)mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}
static void call_wrong_type(void) { contents("/sys/module/probe/parameters/mistype"); }

static int dies_of_fault(void (*action)(void)) {
  int status = 0;
  if (fork() == 0) action(), _exit(0);
  wait(&status);
  return WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV;
}

static int load_module(void) { return syscall(SYS_finit_module, open("/probe.ko", O_RDONLY), "", 0) == 0; }

// Twice the sum of the squares below 16.
static int module_computes(void) { return strcmp(contents("/sys/module/probe/parameters/sum"), "2480") == 0; }

// With no filter, the tracer patches every function of the kernel.
static int traces(const char* tracer) {
  if (!put(TRACING "set_ftrace_filter", " ") || !put(TRACING "current_tracer", tracer) || !module_computes()) return 0;
  put(TRACING "set_ftrace_filter", "probe_add");
  put(TRACING "trace", " ");
  const int is_seen = module_computes() && strstr(contents(TRACING "trace"), "probe_add") != NULL;
  return put(TRACING "current_tracer", "nop") && is_seen;
}

int main(void) {
  const int is_mounted = mkdir("/proc", 0755) == 0 && mount("proc", "/proc", "proc", 0, NULL) == 0 &&
                         mkdir("/sys", 0755) == 0 && mount("sysfs", "/sys", "sysfs", 0, NULL) == 0 &&
                         mount("tracefs", TRACING, "tracefs", 0, NULL) == 0;
  check("file systems", is_mounted);
  check("two processors", strcmp(contents("/sys/devices/system/cpu/online"), "0-1\n") == 0);
  check("threads", threads_agree());
  check("time", time_passes());
  check("page protection", dies_of_fault(write_to_read_only));
  check("loading a module", load_module() && module_computes());
  check("tracing functions", traces("function"));
  check("tracing returns", traces("function_graph"));
  check("loading it again", syscall(SYS_delete_module, "probe", 0) == 0 && load_module());
  // It may be marked only for having a module that is from outside its tree, and not under its licence.
  check("no warnings", strcmp(contents("/proc/sys/kernel/tainted"), "4097\n") == 0);
  check("a call of the wrong type is stopped", dies_of_fault(call_wrong_type));
  if (failures == 0) puts("init: all passed");
  fflush(stdout);
  sleep(1);
  reboot(RB_AUTOBOOT);
}
