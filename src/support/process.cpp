#include "support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "support/error.h"
#include "support/files.h"

namespace tessera {
namespace {

constexpr int kCapturedDescriptor = 3;

[[noreturn]] void fail_to_run(std::string_view program, int error) {
  fail("cannot run '{}': {}", program, std::generic_category().message(error));
}

// Its number is above those that the program gets, so that handing one file over cannot close another.
int memory_file() {
  const Descriptor low(::memfd_create("tessera", MFD_CLOEXEC));
  return low.is_open() ? ::fcntl(low.number(), F_DUPFD_CLOEXEC, kCapturedDescriptor + 1) : -1;
}

std::string contents(const Descriptor& file) {
  std::string bytes(std::max<off_t>(::lseek(file.number(), 0, SEEK_END), 0), '\0');
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = ::pread(file.number(), &bytes[done], bytes.size() - done, static_cast<off_t>(done));
    if (count <= 0) fail("cannot read what a program wrote");
    done += count;
  }
  return bytes;
}

}  // namespace

std::optional<Captured> capture_program(std::vector<std::string> arguments, std::string_view input) {
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);

  const Descriptor given(memory_file()), printed(memory_file()), written(memory_file());
  if (!given.is_open() || !printed.is_open() || !written.is_open() || !given.write(input) ||
      ::lseek(given.number(), 0, SEEK_SET) != 0)
    fail_to_run(arguments[0], errno);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, given.number(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, printed.number(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, printed.number(), STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&actions, written.number(), kCapturedDescriptor);
  pid_t child = 0;
  const int error = posix_spawnp(&child, pointers[0], &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT) return std::nullopt;
  if (error != 0) fail_to_run(arguments[0], error);

  // With SIGCHLD ignored, this still waits until the child has ended.
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno != ECHILD)
    if (errno != EINTR) fail_to_run(arguments[0], errno);
  return Captured{WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), contents(printed),
                  contents(written)};
}

}  // namespace tessera
