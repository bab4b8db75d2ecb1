#include "support/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "support/error.h"

namespace tessera {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to(std::string_view action, std::string_view path) {
  fail("cannot {} '{}': {}", action, path, std::generic_category().message(errno));
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (is_open()) ::close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }

  // Some file systems report a failed write only when the file is closed.
  bool write_and_close(std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t count = ::write(number_, bytes.data(), bytes.size());
      if (count < 0 && errno != EINTR) return false;
      if (count > 0) bytes.remove_prefix(count);
    }
    return ::close(std::exchange(number_, -1)) == 0;
  }

 private:
  int number_;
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

void replace_file(const std::string& path, std::string_view bytes) {
  const fs::path target = follow_links(path);
  for (unsigned attempt = 0;; ++attempt) {
    const fs::path temporary = target.parent_path() / fmt::format(".tessera-{}-{}.tmp", ::getpid(), attempt);
    Descriptor file(::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (!file.is_open() && errno == EEXIST) continue;
    if (!file.is_open()) fail_to("write", path);
    if (file.write_and_close(bytes) && ::rename(temporary.c_str(), target.c_str()) == 0) return;
    const int cause = errno;
    ::unlink(temporary.c_str());
    errno = cause;
    fail_to("write", path);
  }
}

}  // namespace

InputFile::InputFile(const std::string& path) {
  const Descriptor file(path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!file.is_open() || ::fstat(file.number(), &status) != 0) fail_to("read", path);
  if (S_ISREG(status.st_mode) && status.st_size > 0 && path != "-") {
    const void* start = ::mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file.number(), 0);
    if (start != MAP_FAILED) mapped_ = {static_cast<const char*>(start), static_cast<size_t>(status.st_size)};
  }
  while (mapped_.empty()) {
    char block[1 << 16];
    const ssize_t count = ::read(file.number(), block, sizeof block);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail_to("read", path);
    if (count > 0) buffer_.append(block, count);
  }
}

InputFile::~InputFile() {
  if (!mapped_.empty()) ::munmap(const_cast<char*>(mapped_.data()), mapped_.size());
}

void write_file(const std::string& path, std::string_view bytes) {
  if (is_replaceable(path)) return replace_file(path, bytes);
  Descriptor file(path == "-" ? ::dup(STDOUT_FILENO) : ::open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
  if (!file.is_open() || !file.write_and_close(bytes)) fail_to("write", path == "-" ? "standard output" : path);
}

TemporaryDirectory::TemporaryDirectory() {
  std::error_code error;
  const fs::path parent = fs::temp_directory_path(error);
  if (error) fail("cannot find the directory for temporary files: {}", error.message());
  path_ = parent / "tessera-XXXXXX";
  if (::mkdtemp(path_.data()) == nullptr) fail_to("make a directory in", parent.native());
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace tessera
