// The language-specific data that tell a personality routine where each call unwinds to, and what is caught there.
#pragma once

#include "finish/emit/symbol_names.h"
#include "object/fragments.h"

namespace tessera {

struct ExceptionTable {
  // It reaches to the start of the next, or to `end`.
  struct Region {
    Label start;
    Label landing_pad;  // none if an exception passes through
    u32 action = 0;     // one more than an offset in `actions`; zero for a plain clean-up
  };

  bool is_empty() const { return regions.empty(); }

  std::span<const Region> regions;
  Label end;
  std::span<const u8> actions;
  std::span<const SymbolId> types;  // none stands for any
  std::span<const u32> filters;     // numbers of types; a zero ends each list
  bool has_word_filters = false;    // ARM's: the lists hold the types themselves
};

class ExceptionTableBuilder {
 public:
  ExceptionTableBuilder(FunctionInfo& info, bool has_word_filters);

  // Notes a call, or the function's start. Gives the label that must be bound there, if one must.
  Label add(Fragments& labels, const LandingPad* pad, Label landing_pad);
  ExceptionTable finish(Label end, Arena& kept) const;

 private:
  u32 action_for(const LandingPad& pad);
  i64 filter_for(std::span<const SymbolId> types);

  FunctionInfo& info_;
  bool has_word_filters_;
  Vec<ExceptionTable::Region> regions_;
  std::string actions_;
  tsl::robin_map<std::string, u32> known_actions_;
  Vec<u32> filters_;
  u32 filter_bytes_ = 0;
};

struct EncodedExceptionTable {
  struct TypeField {
    u32 offset;
    SymbolId type;
  };
  std::string bytes;  // to be aligned to four
  std::vector<TypeField> types;
};
// `labels` has their offsets.
EncodedExceptionTable encode(const ExceptionTable& table, std::span<const u32> labels);
// Each type is named by its stub, or else as ARM's ABI has it. Places in the code are LEB128s, unless `in_words`.
void print(const ExceptionTable& table, SymbolId function, const SymbolNames& names, std::string& text,
           bool in_words = false);

}  // namespace tessera
