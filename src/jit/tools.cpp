#include "jit/tools.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <mutex>
#include <system_error>
#include <utility>

#include "support/error.h"

namespace tessera::jit {

struct DebuggerList {
  enum Action : u32 { kNothing, kAdded, kRemoved };

  u32 version;
  Action action;
  DebuggedObject::Entry* changed;
  DebuggedObject::Entry* first;
};

// gdb stops in this function and reads this list, by their names. They are weak, since another JIT may have them too.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
[[gnu::weak, gnu::visibility("default")]] DebuggerList __jit_debug_descriptor = {1};
[[gnu::weak, gnu::visibility("default"), gnu::noinline]] void __jit_debug_register_code() {
  asm volatile("" ::: "memory");
}
}
// NOLINTEND(bugprone-reserved-identifier)

namespace {

std::mutex debugger_mutex;

void tell_debugger(DebuggerList::Action action, DebuggedObject::Entry& entry) {
  __jit_debug_descriptor.action = action;
  __jit_debug_descriptor.changed = &entry;
  __jit_debug_register_code();
}

}  // namespace

unsigned tools_in_environment() {
  const char* const value = secure_getenv("TESSERA_JIT_TOOLS");
  unsigned tools = 0;
  for (std::string_view rest = value != nullptr ? value : ""; !rest.empty();) {
    const std::string_view name = rest.substr(0, rest.find(','));
    if (name != "gdb" && name != "perf") fail("TESSERA_JIT_TOOLS takes gdb and perf, not '{}'", name);
    tools |= name == "gdb" ? kGdb : kPerf;
    rest.remove_prefix(std::min(name.size() + 1, rest.size()));
  }
  return tools;
}

DebuggedObject::DebuggedObject(std::string object)
    : object_(std::move(object)), entry_{.object = object_.data(), .bytes = object_.size()} {
  const std::lock_guard lock(debugger_mutex);
  entry_.next = std::exchange(__jit_debug_descriptor.first, &entry_);
  if (entry_.next != nullptr) entry_.next->previous = &entry_;
  tell_debugger(DebuggerList::kAdded, entry_);
}

DebuggedObject::~DebuggedObject() {
  const std::lock_guard lock(debugger_mutex);
  (entry_.previous != nullptr ? entry_.previous->next : __jit_debug_descriptor.first) = entry_.next;
  if (entry_.next != nullptr) entry_.next->previous = entry_.previous;
  tell_debugger(DebuggerList::kRemoved, entry_);
}

void PerfMap::add(Extent code, std::string_view name) {
  std::string line = fmt::format("{:x} {:x} {}", code.start, code.bytes, name);
  std::ranges::replace(line, '\n', ' ');
  lines_.append(line).push_back('\n');
}

// The file is opened each time, since the process may have forked, and other JITs may add to it too.
void PerfMap::write() const {
  const std::string path = fmt::format("/tmp/perf-{}.map", getpid());
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
  struct stat status {};
  const bool is_open = file >= 0 && fstat(file, &status) == 0;
  const bool is_own = is_open && status.st_uid == geteuid();
  errno = is_own ? ENOSPC : is_open ? EACCES : errno;  // for the failures that set none
  const bool is_written = is_own && ::write(file, lines_.data(), lines_.size()) == static_cast<ssize_t>(lines_.size());
  const int error = errno;
  if (file >= 0) close(file);
  if (!is_written) fail("'{}' cannot be written: {}", path, std::generic_category().message(error));
}

}  // namespace tessera::jit
