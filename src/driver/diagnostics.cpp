#include "driver/diagnostics.h"

#include <fmt/core.h>

namespace tessera {

void diagnose_functions(const EmittedModule& emitted, std::vector<Diagnostic>& diagnostics) {
  for (const EmittedFunction& function : emitted.functions) {
    const std::string& name = emitted.module[function.symbol].name;
    for (const ForbiddenCall& call : function.forbidden_calls) {
      const Global& callee = emitted.module[call.callee];
      for (const bool is_error : {true, false})
        if (const auto note = callee.attrs->find(is_error ? "dontcall-error" : "dontcall-warn"))
          diagnostics.push_back({.kind = Diagnostic::Kind::ForbiddenCall,
                                 .is_error = is_error,
                                 .function = name,
                                 .text = std::string(*note),
                                 .callee = callee.name,
                                 .source = call.source,
                                 .position = call.position});
    }
    if (function.frame_limit && function.frame_bytes > *function.frame_limit)
      diagnostics.push_back({.kind = Diagnostic::Kind::FrameSize,
                             .function = name,
                             .bytes = function.frame_bytes,
                             .limit = *function.frame_limit});
  }
}

std::string describe(const Diagnostic& diagnostic) {
  const std::string owner = diagnostic.function.empty() ? "" : fmt::format("in function '{}': ", diagnostic.function);
  switch (diagnostic.kind) {
    case Diagnostic::Kind::ForbiddenCall:
      return fmt::format("{}a call to '{}' is left{}{}", owner, diagnostic.callee, diagnostic.text.empty() ? "" : ": ",
                         diagnostic.text);
    case Diagnostic::Kind::FrameSize:
      return fmt::format("{}the frame has {} bytes, over the limit of {}", owner, diagnostic.bytes, diagnostic.limit);
    default: return owner + diagnostic.text;
  }
}

}  // namespace tessera
