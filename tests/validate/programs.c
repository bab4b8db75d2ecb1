// Small functions of many kinds. All are validated on every target, and their code is what mutants are made from.
struct node {
  struct node* next;
  int key;
  short weight;
  unsigned char kind;
};

int visit(struct node* node, int depth);
void fill(int* to);
int total;

int clamp(int value, int low, int high) { return value < low ? low : value > high ? high : value; }

unsigned mix(unsigned a, unsigned b) { return (a << 5 | a >> 27) + (b ^ a >> 3) - (b & 0x7F0); }

long long widen(int a, unsigned b, long long c) { return (a + (c >> 3)) ^ b; }

void swap(struct node* a, struct node* b) {
  const int key = a->key;
  a->key = b->key + a->weight;
  b->key = key;
  b->kind = a->kind + 1;
}

struct node* find(struct node* list, int key) {
  while (list && list->key != key) list = list->next;
  return list;
}

int sum(const short* items, int count) {
  int result = 0;
  for (int i = 0; i < count; ++i) result += items[i] ^ i;
  return result;
}

void copy_text(char* to, const char* from) {
  while ((*to++ = *from++)) continue;
}

int walk(struct node* list, int depth) {
  int found = 0;
  for (; list; list = list->next) found += visit(list, depth + list->kind);
  return found;
}

int many(int a, int b, int c, int d, int e, int f, int g, int h, int i) { return visit(0, a - i) + b - h + (c ^ g) + d - e + f; }

int local(int at) {
  int items[4];
  fill(items);
  return items[at & 3] - items[1];
}

int aligned(int at) {
  _Alignas(32) int items[4];
  fill(items);
  return items[2] + at;
}

void device(volatile int* port, int value) {
  port[0] = value;
  port[1] = port[2] + 1;
  port[0] = 0;
}

int choose(int kind, int a, int b) {
  switch (kind) {
    case 3: return a + b;
    case 4: return a - b;
    case 5: return total += a;
    case 6: return visit(0, b);
    case 7: return a & b;
    default: return -1;
  }
}

void bigger(float* to, const float* a, const float* b) { *to = *a > *b ? *a : -*b; }
