// What tests/output/debug_test.py looks at in gdb. It breaks at the lines that are marked with a word in capitals.
volatile int sink;
thread_local int errors = 3;
__attribute__((noinline)) void observe(int value) { sink = value + errors; }

namespace zoo {

enum class Diet : unsigned char { Plants = 200, Meat };

struct Animal {
  virtual int legs() const { return 0; }
  static constexpr int kMostLegs = 750;
  static int count;
  Diet diet = Diet::Meat;
};
int Animal::count = 12;

template <class T, int kSize>
class Herd : public virtual Animal {
 public:
  int legs() const override { return 4 * kSize; }
  __attribute__((noinline)) T heaviest(const T& least) const;

 private:
  T weights_[kSize] = {7, 9};
};

template <class T, int kSize>
T Herd<T, kSize>::heaviest(const T& least) const {
  observe(legs());  // METHOD
  return weights_[1] > least ? weights_[1] : least;
}

}  // namespace zoo

int main() {
  using namespace zoo;
  Herd<short, 2> herd;
  Animal* volatile animal = &herd;
  Diet Animal::*volatile member = &Animal::diet;
  const short least = 8;
  observe(herd.heaviest(least));
  return animal->*member == Diet::Meat ? 0 : 1;
}
