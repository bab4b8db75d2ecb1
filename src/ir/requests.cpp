#include "ir/requests.h"

#include <algorithm>
#include <array>
#include <utility>

#include "ir/attributes.h"
#include "ir/system.h"
#include "support/error.h"

namespace tessera {
namespace {

constexpr Request kRows[] = {
#define REQUEST(kind, treatment, names, number) \
  {Request::Kind::kind, Request::Treatment::treatment, static_cast<u16>(number), names},
#include "ir/requests.def"
#undef REQUEST
};

constexpr size_t kNames = [] {
  size_t count = 0;
  for (const Request& row : kRows) count += 1 + std::ranges::count(row.name, '|');
  return count;
}();

// Most comparisons then end at the lengths.
struct Key {
  Request::Kind kind;
  size_t length;
  std::string_view name;
  auto operator<=>(const Key&) const = default;
};
constexpr Key key_of(const Request& request) { return {request.kind, request.name.size(), request.name}; }

// One for each name.
constexpr auto kRequests = [] {
  std::array<Request, kNames> all;
  size_t count = 0;
  for (const Request& row : kRows) {
    for (size_t start = 0; start < row.name.size(); start += all[count++].name.size() + 1) {
      all[count] = row;
      all[count].name = row.name.substr(start, row.name.find('|', start) - start);
    }
  }
  std::ranges::sort(all, {}, key_of);
  return all;
}();

}  // namespace

std::string Request::refusal() const {
  constexpr std::string_view kWords[] = {"attribute {}",       "attribute \"{}\"",   "calling convention {}",
                                         "collector \"{}\"",   "module flag \"{}\"", "metadata !{}",
                                         "named metadata !{}", "system {}"};
  return fmt::format("the {} is not supported", fmt::format(fmt::runtime(kWords[static_cast<u8>(kind)]), name));
}

std::span<const Request> requests_of(Request::Kind kind) {
  return std::ranges::equal_range(kRequests, kind, {}, &Request::kind);
}

const Request* find_request(Request::Kind kind, std::string_view name) {
  const Key key{kind, name.size(), name};
  const auto* found = std::ranges::lower_bound(kRequests, key, {}, key_of);
  return found != kRequests.end() && key_of(*found) == key ? found : nullptr;
}

const Request* numbered_request(Request::Kind kind, u64 number) {
  for (const Request& row : kRows)
    if (row.number == number && row.kind == kind) return &row;
  return nullptr;
}

void check_request(Request::Kind kind, std::string_view name) {
  if (const Request* request = find_request(kind, name); request != nullptr && request->is_refused())
    unsupported("{}", request->refusal());
}

bool is_off(std::string_view value) {
  return value == "0" || value == "false" || value == "none" || value == "skip" || value == "xray-never";
}

}  // namespace tessera
