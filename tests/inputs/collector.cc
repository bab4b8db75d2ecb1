// A runtime for collected.ll and patched.ll: it reads .llvm_stackmaps, moves every object at every allocation, and
// patches code.
#include <sys/mman.h>
#include <unwind.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#define CHECK(holds) ((holds) ? void() : (std::fprintf(stderr, "line %d\n", __LINE__), std::exit(1)))

#if defined(__x86_64__)
constexpr int kStackPointer = 7, kBelowCfa = 0, kPushed = 8;
#elif defined(__aarch64__)
constexpr int kStackPointer = 31, kBelowCfa = 0, kPushed = 0;
#else
constexpr int kStackPointer = 15, kBelowCfa = 160, kPushed = 0;
#endif

struct Object {
  Object *left, *right;
  int64_t number;
  Object* moved;
};
struct Header {
  uint8_t version;
  uint32_t functions, constants, records;
};
struct Function {
  uint64_t address, frame_bytes, records;
};
enum Kind : uint8_t { kRegister = 1, kAddress, kMemory, kConstant, kPooled };
struct Location {
  Kind kind;
  uint16_t bytes, reg, unused;
  int32_t number;
};
struct Record {
  uint64_t id;
  uint32_t offset;
  uint16_t unused, count;
  Location at[];
};

extern "C" {
extern const Header __LLVM_StackMaps;
Object* tree(int64_t depth);
int64_t walk(Object* node, int64_t count);
Object* survive(Object* a, Object* b);
int64_t with_state(Object* node, int64_t x, double real);
int64_t patched(int64_t a, int64_t b);
int64_t mapped(int64_t a);
}

namespace {

const Function* const functions = reinterpret_cast<const Function*>(&__LLVM_StackMaps + 1);
const int64_t* const constants = reinterpret_cast<const int64_t*>(functions + __LLVM_StackMaps.functions);

struct Site {
  const Function* function = nullptr;
  const Record* record = nullptr;
  uintptr_t address() const { return function->address + record->offset; }
};

template <class Test>
Site find_site(Test test) {
  auto next = reinterpret_cast<uintptr_t>(constants + __LLVM_StackMaps.constants);
  for (uint32_t i = 0; i < __LLVM_StackMaps.functions; ++i) {
    for (uint64_t left = functions[i].records; left != 0; --left) {
      const Site site{&functions[i], reinterpret_cast<const Record*>(next)};
      if (test(site)) return site;
      next = (reinterpret_cast<uintptr_t>(site.record->at + site.record->count) + 7) & -8;
      next = (next + 4 + 4 * reinterpret_cast<const uint16_t*>(next)[1] + 7) & -8;
    }
  }
  return {};
}
Site site_with(uint64_t id) {
  return find_site([&](Site site) { return site.record->id == id; });
}

uintptr_t stack_pointer(_Unwind_Context* frame) { return _Unwind_GetCFA(frame) - kBelowCfa; }
char* address_of(_Unwind_Context* frame, const Location& at) {
  const uintptr_t base = at.reg == kStackPointer ? stack_pointer(frame) : _Unwind_GetGR(frame, at.reg);
  return reinterpret_cast<char*>(base + at.number);
}
template <class T>
T read(_Unwind_Context* frame, const Location& at) {
  if (at.kind == kConstant || at.kind == kPooled) return at.kind == kPooled ? constants[at.number] : at.number;
  CHECK(at.kind == kMemory && at.bytes == sizeof(T));
  return *reinterpret_cast<T*>(address_of(frame, at));
}

template <class Visit>
void each_frame(Visit visit) {
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* each) { return (*static_cast<Visit*>(each))(frame), _URC_NO_REASON; }, &visit);
}

constexpr int kObjects = 128;
Object spaces[2][kObjects];
int space, used, states_seen;

Object* move(Object* old) {
  if (old == nullptr) return nullptr;
  CHECK(old >= spaces[1 - space] && old < spaces[1 - space] + kObjects);
  if (old->moved == nullptr) {
    Object* const made = old->moved = &spaces[space][used++];
    *made = {move(old->left), move(old->right), old->number, nullptr};
  }
  return old->moved;
}

// A base may be a derived pointer too, so nothing is written until all are read.
void move_roots(_Unwind_Context* frame, const Record& record) {
  struct {
    char **place, *value;
  } changes[16];
  int count = 0;
  for (int i = 3 + record.at[2].number; i + 1 < record.count; i += 2) {
    if (record.at[i + 1].kind != kMemory) continue;
    auto** const bases = reinterpret_cast<char**>(address_of(frame, record.at[i]));
    auto** const derived = reinterpret_cast<char**>(address_of(frame, record.at[i + 1]));
    for (int lane = 0; lane < record.at[i].bytes / 8; ++lane) {
      char* const base = reinterpret_cast<char*>(move(reinterpret_cast<Object*>(bases[lane])));
      changes[count++] = {&derived[lane], base + (derived[lane] - bases[lane])};
    }
  }
  while (count-- > 0) *changes[count].place = changes[count].value;
}

void check_state(_Unwind_Context* frame, const Record& record) {
  const Location* const state = record.at + 3;
  CHECK(record.at[2].number == 5 && read<int32_t>(frame, state[0]) == -5);
  CHECK(read<int64_t>(frame, state[1]) == 0x0123456789ABCDEF && read<int32_t>(frame, state[2]) == 9);
  CHECK(read<double>(frame, state[3]) == 10 && reinterpret_cast<Object*>(read<intptr_t>(frame, state[4]))->number == 3);
  ++states_seen;
}

void collect() {
  space = 1 - space;
  used = 0;
  uintptr_t expected = 0;  // the next frame's stack pointer
  each_frame([&](_Unwind_Context* frame) {
    CHECK(expected == 0 || expected == stack_pointer(frame));
    expected = 0;
    const Site site = find_site([&](Site each) { return each.address() == _Unwind_GetIP(frame); });
    if (site.record == nullptr) return;
    if (site.function->frame_bytes != UINT64_MAX)
      expected = stack_pointer(frame) + site.function->frame_bytes + kPushed;
    move_roots(frame, *site.record);
    if (site.record->id == 77) check_state(frame, *site.record);
  });
  std::memset(spaces[1 - space], 0x55, sizeof spaces[0]);
}

int64_t sum(const Object* node) { return node == nullptr ? 0 : node->number + sum(node->left) + sum(node->right); }

// Copies the second argument to the result.
void patch(Site site) {
  const Location* const at = site.record->at;
  CHECK(site.record->count == 3 && at[0].kind == kRegister && at[2].kind == kRegister);
  unsigned to = at[0].reg, from = at[2].reg;
#if defined(__x86_64__)
  for (unsigned* number : {&to, &from}) *number = *number < 8 ? "\0\2\1\3\6\7\5\4"[*number] : *number;
  const uint8_t code[] = {uint8_t(0x48 | from >> 3 << 2 | to >> 3), 0x89, uint8_t(0xC0 | from % 8 << 3 | to % 8), 0xEB,
                          11};
#elif defined(__aarch64__)
  const uint32_t code[] = {0xAA0003E0 | from << 16 | to};
#else
  const uint32_t code[] = {0xB9040000 | to << 4 | from};
#endif
  auto* const place = reinterpret_cast<char*>(site.address());
  CHECK(mprotect(reinterpret_cast<void*>(site.address() & -4096), 8192, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
  std::memcpy(place, code, sizeof code);
  __builtin___clear_cache(place, place + sizeof code);
}

}  // namespace

extern "C" Object* allocate() {
  collect();
  return &(spaces[space][used++] = {});
}

extern "C" void collect_and_throw() {
  collect();
  throw 1;
}

extern "C" int64_t inspect(int64_t a, int64_t b, int64_t c, int64_t d, int64_t e, int64_t f, int64_t g, int64_t h,
                           int64_t i, double j) {
  collect();
  return a + b + c + d + e + f + g + h + i + static_cast<int64_t>(j);
}

extern "C" int64_t look_back(int64_t a) {
  const Site site = site_with(7);
  int64_t found = 0;
  each_frame([&](_Unwind_Context* frame) {
    if (_Unwind_GetIP(frame) - site.address() > 20) return;
    CHECK(site.record->at[1].kind == kAddress);
    found = a + read<int64_t>(frame, site.record->at[0]) +
            *reinterpret_cast<int64_t*>(address_of(frame, site.record->at[1]));
  });
  return found;
}

int main() {
  CHECK(__LLVM_StackMaps.version == 3);
  CHECK(sum(tree(6)) == 120);
  CHECK(walk(tree(4), 2) == 4);
  Object* const root = tree(5);
  CHECK(sum(survive(root, root->left)) == 26);
  CHECK(with_state(tree(3), 9, 10) == 58 && states_seen == 1);
  patch(site_with(5));
  CHECK(patched(3, 4) == 3004);
  CHECK(mapped(100) == 311 && site_with(6).address() + 8 <= site_with(7).address());
}
