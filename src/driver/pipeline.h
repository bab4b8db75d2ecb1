#pragma once

#include <optional>

#include "check/accesses.h"
#include "check/flags.h"
#include "driver/compile.h"
#include "explain/account.h"
#include "finish/emit/emit.h"
#include "read/reader.h"
#include "setup/setup.h"

namespace tessera {

// What all functions of a module share. Nothing in it changes while they are compiled.
struct ModuleContext {
  const Options& options;
  const Reader& reader;
  const Target& target;
  const CodeOptions& code;
  const ModuleSetup& setup;
  const SymbolNames& names;
};

// Compiles functions one after another, on one thread.
class Pipeline {
 public:
  explicit Pipeline(const ModuleContext& context) : context_(context), timer_(context.options.time_stages) {}

  // The result lasts as long as the pipeline. An error names the function.
  // With an account, it fills that in the place of the result.
  EmittedFunction compile(SymbolId function, Syntax syntax, explain::Account* account = nullptr);

  const StageTimer& timer() const { return timer_; }

 private:
  EmittedFunction attempt(SymbolId function, Syntax syntax, explain::Account* account);
  EmittedFunction run_stages(SymbolId function, Syntax syntax, explain::Account* account);
  void finish(Stage stage, const FunctionInfo& info, const Graph& graph);
  void finish(Stage stage, MachineFunction& function);
  void check_meaning(Stage stage, const MachineFunction& function);
  bool prints(Stage stage) const {
    return (context_.options.print_after & stage_bit(stage)) != 0 && !recorder_ && !is_repeat_;
  }
  void print(Stage stage, const FunctionInfo& info, std::string_view text) const;

  const ModuleContext& context_;
  Arena scratch_;
  Arena kept_;
  StageTimer timer_;
  std::optional<explain::Recorder> recorder_;
  std::optional<check::AccessOrder> accesses_;
  std::optional<check::FlagSources> flags_;
  bool is_repeat_ = false;  // the function has been checked already
  bool needs_base_pointer_ = false;
  bool aligns_by_hand_ = false;
};

}  // namespace tessera
