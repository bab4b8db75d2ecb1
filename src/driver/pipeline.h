#pragma once

#include <optional>

#include "check/checker.h"
#include "driver/compile.h"
#include "driver/passes.h"
#include "driver/timer.h"
#include "explain/account.h"
#include "explain/record.h"
#include "finish/emit/emit.h"
#include "read/reader.h"
#include "setup/setup.h"

namespace tessera {

// What all functions of a module share. Nothing in it but the vocabulary changes while they are compiled.
struct ModuleContext {
  const Options& options;
  const Reader& reader;
  const Target& target;
  const CodeOptions& code;
  const ModuleSetup& setup;
  const SymbolNames& names;
  outline::Vocabulary& vocabulary;
  const std::vector<Pass> passes = passes_of(target);
};

// Compiles functions one after another, on one thread.
class Pipeline {
 public:
  explicit Pipeline(const ModuleContext& context) : context_(context), timer_(context.options.time_passes) {}

  // The result lasts as long as the pipeline. An error names the function.
  // With an account, it fills that in the place of the result.
  EmittedFunction compile(SymbolId function, Syntax syntax, explain::Account* account = nullptr);

  const PassTimer& timer() const { return timer_; }
  const std::string& records() const { return records_; }

 private:
  EmittedFunction attempt(SymbolId function, Syntax syntax, explain::Account* account);
  EmittedFunction run_passes(SymbolId function, Syntax syntax, explain::Account* account);
  void release();
  void observe(const Pass& pass, Job& job);
  void verify(const Pass& pass, const Job& job);

  const ModuleContext& context_;
  Arena graphs_;
  Arena scratch_;
  Arena kept_;
  PassTimer timer_;
  std::optional<explain::Recorder> recorder_;
  std::optional<check::Checker> checker_;
  std::optional<explain::FunctionRecord> record_;
  std::string records_;
  bool is_repeat_ = false;  // the function has been checked already
  bool needs_base_pointer_ = false;
  bool aligns_by_hand_ = false;
};

}  // namespace tessera
