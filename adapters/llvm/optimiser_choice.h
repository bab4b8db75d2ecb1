// How a driver tells the plugin that nothing on the host's command line needs LLVM's optimiser at level 1.
#pragma once

#include <string_view>

namespace tessera::adapter {

inline constexpr const char* kOptimiserVariable = "TESSERA_INTERNAL_OPTIMISER";
inline constexpr std::string_view kOwnOptimiser = "tessera", kHostOptimiser = "llvm";

}  // namespace tessera::adapter
