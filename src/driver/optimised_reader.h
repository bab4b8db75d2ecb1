#pragma once

#include "driver/compile.h"
#include "optimise/optimiser.h"
#include "read/reader.h"
#include "setup/setup.h"

namespace tessera {

// The module of another reader, once the optimiser has been over it.
class OptimisedReader final : public Reader {
 public:
  OptimisedReader(Reader& input, const Target& target, const ModuleSetup& setup, const Options& options);

  const Module& module() const override { return input_.module(); }
  Module& module() override { return input_.module(); }
  void read_function(SymbolId function, Graph& graph, Arena& /*kept*/) const override {
    optimiser_.read_function(function, graph);
  }
  size_t function_size(SymbolId function) const override { return optimiser_.size_of(function); }
  std::string place(size_t position) const override { return input_.place(position); }

 private:
  Reader& input_;
  optimise::Optimiser optimiser_;
};

}  // namespace tessera
