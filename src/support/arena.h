// Memory for one function's compilation: taken by moving a pointer, and given back all at once.
#pragma once

#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <new>
#include <span>
#include <string_view>
#include <type_traits>

#include "support/id.h"

namespace tessera {

// A wide item is copied from the first. GCC would otherwise assemble each one on the stack, and wait to load it.
template <class T>
void construct_all(T* items, size_t count, const T& fill) {
  if (count == 0) return;
  const T& first = *new (items) T(fill);
  for (size_t i = 1; i < count; ++i) new (items + i) T(sizeof(T) > 16 ? first : fill);
}

class Arena {
 public:
  Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  // Frees everything. A few chunks are kept for the next function, and the rest may serve another arena.
  void reset();

  template <class T>
  T* uninitialised(size_t count) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= kAlign);
    const size_t bytes = align_up(count * sizeof(T), kAlign);  // NOLINT(bugprone-sizeof-expression)
    if (bytes > static_cast<size_t>(end_ - next_)) [[unlikely]]
      return static_cast<T*>(take_from_new_chunk(bytes));
    void* result = next_;
    next_ += bytes;
    return static_cast<T*>(result);
  }

  template <class T>
  std::span<T> array(size_t count, const T& fill = T()) {
    T* items = uninitialised<T>(count);
    construct_all(items, count, fill);
    return {items, count};
  }

  template <class T>
  std::span<T> copy(std::span<const T> source) {
    T* items = uninitialised<T>(source.size());
    for (size_t i = 0; i < source.size(); ++i) new (items + i) T(source[i]);
    return {items, source.size()};
  }

  std::string_view copy(std::string_view text) { return {copy(std::span<const char>(text)).data(), text.size()}; }

 private:
  static constexpr size_t kAlign = 16;
  struct alignas(kAlign) Chunk {
    Chunk* next;
    size_t size;
  };

  void* take_from_new_chunk(size_t bytes);

  Chunk* used_ = nullptr;
  Chunk* spare_ = nullptr;
  std::byte* next_ = nullptr;
  std::byte* end_ = nullptr;
};

// A growable array in an arena. Growth leaves the old elements where they were, so a reference or a span taken
// earlier can still be read; a write through it is lost. Copies of a Vec share their elements.
template <class T>
class Vec {
 public:
  explicit Vec(Arena& arena) : arena_(&arena) {}
  Vec(Arena& arena, size_t count, const T& fill = T()) : arena_(&arena) { resize(count, fill); }
  Vec(Arena& arena, std::initializer_list<T> items) : arena_(&arena) { append(items); }

  u32 size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](size_t index) { return data_[index]; }
  const T& operator[](size_t index) const { return data_[index]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }
  std::span<T> slice(size_t first, size_t count) { return {data_ + first, count}; }
  std::span<const T> slice(size_t first, size_t count) const { return {data_ + first, count}; }

  void reserve(size_t count) {
    if (count > capacity_) [[unlikely]]
      grow(count);
  }
  // The place of a new last element, which the caller must construct.
  T* grow_by_one() {
    if (size_ == capacity_) [[unlikely]]
      grow(size_t{size_} + 1);
    return data_ + size_++;
  }
  void push_back(const T& item) { new (grow_by_one()) T(item); }
  void append(std::span<const T> items) {
    reserve(size_ + items.size());
    T* next = end();
    for (const T& item : items) new (next++) T(item);
    size_ += items.size();
  }
  void append_reversed(std::span<const T> items) {
    reserve(size_ + items.size());
    size_ += items.size();
    T* next = end();
    for (const T& item : items) new (--next) T(item);
  }
  T pop_back() { return data_[--size_]; }
  void clear() { size_ = 0; }
  void resize(size_t count, const T& fill = T()) {
    reserve(count);
    if (count > size_) construct_all(end(), count - size_, fill);
    size_ = count;
  }

 private:
  [[gnu::noinline]] void grow(size_t count) {
    const size_t doubled = capacity_ == 0 ? 4 : size_t{2} * capacity_;
    capacity_ = count > doubled ? count : doubled;
    T* larger = arena_->uninitialised<T>(capacity_);
    if (size_ != 0)
      std::memcpy(static_cast<void*>(larger), data_, size_ * sizeof(T));  // NOLINT(bugprone-sizeof-expression)
    data_ = larger;
  }

  Arena* arena_;
  T* data_ = nullptr;
  u32 size_ = 0;
  u32 capacity_ = 0;
};

// A Vec that is indexed by one kind of Id.
template <class Index, class T>
class Table : public Vec<T> {
 public:
  using Vec<T>::Vec;

  T& operator[](Index id) { return this->data()[id.index]; }
  const T& operator[](Index id) const { return this->data()[id.index]; }
  Index add(const T& item) {
    this->push_back(item);
    return Index(this->size() - 1);
  }
};

}  // namespace tessera
