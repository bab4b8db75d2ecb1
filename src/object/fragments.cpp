#include "object/fragments.h"

#include <algorithm>

#include "support/error.h"

namespace tessera {

void Fragments::append(const Fragments& source, Position from, Position to) {
  const u32 start = position().byte;
  bytes(source.data().subspan(from.byte, to.byte - from.byte));
  for (Mark mark : source.marks().subspan(from.mark, to.mark - from.mark)) {
    mark.at += start - from.byte;
    if (mark.kind == Mark::Kind::Branch) mark.forms = arena_.array(1, *mark.forms).data();
    marks_.push_back(mark);
  }
}

void Fragments::grow(size_t count) {
  constexpr size_t kFirstCapacity = 2048;
  const size_t size = next_ - first_;
  if (size + count > kMaxFunctionBytes) fail("the function's code is larger than {} bytes", kMaxFunctionBytes);
  const size_t capacity = std::max(2 * (size + count), kFirstCapacity);
  u8* larger = arena_.uninitialised<u8>(capacity);
  std::copy(first_, next_, larger);
  first_ = larger;
  next_ = larger + size;
  end_ = larger + capacity;
}

}  // namespace tessera
