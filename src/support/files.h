// Reading and writing whole files. The path "-" is standard input or output. Failures throw Error.
#pragma once

#include <string>
#include <string_view>

namespace tessera {

// A file's bytes: mapped if it is a regular file, and read otherwise.
class InputFile {
 public:
  explicit InputFile(const std::string& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  std::string_view bytes() const { return mapped_.empty() ? buffer_ : mapped_; }

 private:
  std::string_view mapped_;
  std::string buffer_;
};

// A regular file is replaced only once all the bytes are written; a device or a pipe is written in place.
// A symbolic link is followed, and stays.
void write_file(const std::string& path, std::string_view bytes);

// A private directory, removed with its files at the end of the scope.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  std::string file(std::string_view name) const { return path_ + "/" + std::string(name); }

 private:
  std::string path_;
};

}  // namespace tessera
