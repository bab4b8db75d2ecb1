/* About 50 instructions of IR, for the JIT's benchmark: finds a key in a hash table, or a free place for it. */
struct entry {
  const unsigned char* key;
  unsigned length, hash;
};

int memcmp(const void*, const void*, __SIZE_TYPE__);

struct entry* find(struct entry* table, unsigned mask, const unsigned char* key, unsigned length) {
  unsigned hash = 2166136261U;
#pragma nounroll
  for (unsigned i = 0; i < length; ++i) hash = (hash ^ key[i]) * 16777619U;
  for (unsigned place = hash, step = 1;; place += step++) {
    struct entry* entry = &table[place & mask];
    if (entry->key == 0) {
      *entry = (struct entry){key, length, hash};
      return entry;
    }
    if (entry->hash == hash && entry->length == length && memcmp(entry->key, key, length) == 0) return entry;
  }
}
