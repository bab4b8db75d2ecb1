// Reading and writing whole files. The path "-" is standard input or output. Failures throw Error.
#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "support/bits.h"

namespace tessera {

// A copy of a file's bytes. They are not mapped, since another process could then change them or take them away.
class InputFile {
 public:
  explicit InputFile(const std::string& path);

  std::string_view bytes() const { return {bytes_.get(), size_}; }
  // Whether a write to `path` would replace the regular file that was read.
  bool is_at(const std::string& path) const;

 private:
  std::unique_ptr<char[]> bytes_;
  size_t size_ = 0;
  std::optional<std::pair<u64, u64>> identity_;  // device and inode
};

// A regular file is replaced only once all the bytes are written, and keeps its mode; a device or a pipe is written in
// place. A symbolic link is followed, and stays. The calling thread takes no signal while a temporary file exists.
void write_file(const std::string& path, std::string_view bytes);

struct OutputFile {
  const std::string& path;
  std::string_view bytes;
};
// Likewise, but no regular file is replaced until all have been written.
void write_files(std::initializer_list<OutputFile> files);
// Whether writes to the two paths would reach one regular file, which need not exist yet.
bool is_same_file(const std::string& first, const std::string& second);

// An open file, closed at the end of the scope.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }
  // These say whether they worked. Some file systems report a failed write only when the file is closed.
  bool write(std::string_view bytes) const;
  bool close();

 private:
  int number_;
};

}  // namespace tessera
