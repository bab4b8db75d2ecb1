#include "support/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <utility>
#include <vector>

#include "support/error.h"

namespace tessera {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to(std::string_view action, std::string_view path) {
  fail("cannot {} '{}': {}", action, path, std::generic_category().message(errno));
}

class HeldSignals {
 public:
  HeldSignals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

// The file that a write to `path` would reach, whether or not it exists.
fs::path follow_links(fs::path path) {
  constexpr int kMaxLinks = 40;
  std::error_code error;
  for (int links = 0; links < kMaxLinks; ++links) {
    const fs::path target = fs::read_symlink(path, error);
    if (error) break;
    path = path.parent_path() / target;
  }
  return path;
}

// Whether a rename can stand in for a write. /dev/stdout, say, may lead to a file that another process holds open.
bool is_replaceable(const std::string& path) {
  struct stat status {};
  if (path == "-" || path == "/dev/stdout" || path.starts_with("/dev/fd/") || path.starts_with("/proc/")) return false;
  return ::stat(path.c_str(), &status) == 0 ? S_ISREG(status.st_mode) : errno == ENOENT;
}

// The new contents of a regular file, under a temporary name until they are put in its place.
class Replacement {
 public:
  explicit Replacement(const std::string& path) : path_(path), target_(follow_links(path)) {}
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() {
    if (!temporary_.empty()) ::unlink(temporary_.c_str());
  }

  void write(std::string_view bytes) {
    struct stat old {};
    const bool exists = ::stat(target_.c_str(), &old) == 0;
    const mode_t mode = exists ? old.st_mode & ACCESSPERMS : DEFFILEMODE;
    for (unsigned attempt = 0; temporary_.empty(); ++attempt) {
      const fs::path name = target_.parent_path() / fmt::format(".tessera-{}-{}.tmp", ::getpid(), attempt);
      Descriptor file(::open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
      if (!file.is_open() && errno == EEXIST) continue;
      if (!file.is_open()) fail_to("write", path_);
      temporary_ = name;
      if (exists) ::fchmod(file.number(), mode);  // gives back what the umask took, where a file system has modes
      if (!file.write(bytes) || !file.close()) fail_to("write", path_);
    }
  }

  void put_in_place() {
    if (::rename(temporary_.c_str(), target_.c_str()) != 0) fail_to("write", path_);
    temporary_.clear();
  }

 private:
  const std::string& path_;
  fs::path target_;
  fs::path temporary_;
};

void write_in_place(const std::string& path, std::string_view bytes) {
  Descriptor file(path == "-" ? ::dup(STDOUT_FILENO) : ::open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
  if (!file.is_open() || !file.write(bytes) || !file.close()) fail_to("write", path == "-" ? "standard output" : path);
}

}  // namespace

Descriptor::~Descriptor() {
  if (is_open()) ::close(number_);
}

bool Descriptor::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(number_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(count);
  }
  return true;
}

bool Descriptor::close() { return ::close(std::exchange(number_, -1)) == 0; }

InputFile::InputFile(const std::string& path) {
  constexpr u64 kLeastRoom = 1 << 16, kMostBytes = std::min<u64>(UINT32_MAX, SIZE_MAX / 2);
  const Descriptor file(path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!file.is_open() || ::fstat(file.number(), &status) != 0) fail_to("read", path);
  const bool is_regular = S_ISREG(status.st_mode);
  if (is_regular) identity_.emplace(status.st_dev, status.st_ino);
  for (size_t room = 0;;) {
    if (size_ == room) {
      const u64 known = std::max<u64>(size_, is_regular ? status.st_size : 0);
      if (known > kMostBytes) fail("'{}' is larger than the limit of 4 GiB", path);
      room = std::min(std::max({known + 1, u64{2} * size_, kLeastRoom}), kMostBytes + 1);
      auto larger = std::make_unique_for_overwrite<char[]>(room);
      std::copy_n(bytes_.get(), size_, larger.get());
      bytes_ = std::move(larger);
    }
    const ssize_t count = ::read(file.number(), bytes_.get() + size_, room - size_);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail_to("read", path);
    if (count > 0) size_ += count;
  }
}

bool InputFile::is_at(const std::string& path) const {
  struct stat status {};
  const int failed = path == "-" ? ::fstat(STDOUT_FILENO, &status) : ::stat(path.c_str(), &status);
  return failed == 0 && identity_ == std::pair<u64, u64>(status.st_dev, status.st_ino);
}

void write_file(const std::string& path, std::string_view bytes) { write_files({{path, bytes}}); }

// A pipe may block, so it is written before signals are held.
void write_files(std::initializer_list<OutputFile> files) {
  std::vector<OutputFile> regular;
  for (const OutputFile& file : files) {
    if (is_replaceable(file.path))
      regular.push_back(file);
    else
      write_in_place(file.path, file.bytes);
  }
  const HeldSignals held;
  std::deque<Replacement> replacements;
  for (const OutputFile& file : regular) replacements.emplace_back(file.path).write(file.bytes);
  for (Replacement& replacement : replacements) replacement.put_in_place();
}

bool is_same_file(const std::string& first, const std::string& second) {
  const auto place = [](const std::string& path) { return fs::weakly_canonical(fs::absolute(follow_links(path))); };
  return is_replaceable(first) && is_replaceable(second) && place(first) == place(second);
}

}  // namespace tessera
