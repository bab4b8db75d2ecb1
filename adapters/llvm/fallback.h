// TESSERA_FALLBACK: what becomes of a module that Tessera refuses. It needs only the C library, as the loader does.
#pragma once

#include <cstdlib>
#include <string_view>

namespace tessera::adapter {

enum class Fallback { Note, Quiet, Never, Misspelt };

inline Fallback chosen_fallback() {
  const char* value = std::getenv("TESSERA_FALLBACK");  // NOLINT(concurrency-mt-unsafe): hosts do not set it
  const std::string_view word = value != nullptr ? value : "";
  if (word.empty() || word == "note") return Fallback::Note;
  if (word == "quiet") return Fallback::Quiet;
  return word == "never" ? Fallback::Never : Fallback::Misspelt;
}

}  // namespace tessera::adapter
