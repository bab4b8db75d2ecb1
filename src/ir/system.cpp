#include "ir/system.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <vector>

#include "ir/requests.h"
#include "support/error.h"

namespace tessera {
namespace {

constexpr unsigned kFirstAndroidWithTls = 29;

// The row with the longest name that the part starts with. A version may follow.
const Request* row_for(std::string_view part) {
  static const auto by_letter = [] {
    std::array<std::vector<const Request*>, 256> rows;
    for (const Request& row : requests_of(Request::Kind::System)) rows[static_cast<u8>(row.name[0])].push_back(&row);
    return rows;
  }();
  if (part.empty()) return nullptr;
  const Request* found = nullptr;
  for (const Request* row : by_letter[static_cast<u8>(part[0])])  // by rising length
    if (part.starts_with(row->name)) found = row;
  return found;
}

unsigned version_in(std::string_view part) {
  unsigned version = 0;
  std::from_chars(part.begin() + std::min(part.find_first_of("0123456789"), part.size()), part.end(), version);
  return version;
}

}  // namespace

System System::of(std::string_view triple) {
  if (triple.empty()) triple = "-linux";
  System system;
  for (size_t dash = triple.find('-'); dash != std::string_view::npos; dash = triple.find('-', dash + 1)) {
    const std::string_view part = triple.substr(dash + 1, triple.find('-', dash + 1) - dash - 1);
    const Request* row = row_for(part);
    if (row == nullptr) continue;  // a vendor, or no system at all
    const bool is_foreign_windows = system.has(kWindows) && row->name == "elf";
    if (row->is_refused() || is_foreign_windows)
      unsupported("the target '{}' is not supported, for its '{}'", triple, part);
    system.traits |= row->number;
    if ((row->number & kAndroid) != 0 && version_in(part) < kFirstAndroidWithTls) system.traits |= kEmulatesTls;
  }
  return system;
}

}  // namespace tessera
