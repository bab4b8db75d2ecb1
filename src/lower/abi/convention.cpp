// The conventions and signatures that a target refuses.
#include "ir/requests.h"
#include "lower/abi/calling_state.h"
#include "support/error.h"

namespace tessera {

void refuse_convention(CallingConv which) {
  if (which == CallingConv::NonSecure)
    unsupported("cmse_nonsecure_call and cmse_nonsecure_entry are not supported for this CPU, or if they are variadic");
  const auto number = static_cast<unsigned>(which);
  const Request* named = numbered_request(Request::Kind::Convention, number);
  if (named == nullptr) unsupported("the calling convention cc {} is not supported", number);
  unsupported("{}{}", named->refusal(), named->is_refused() ? "" : " on this target");
}

void check_foreign_signature(const Lowering& lowering, Type type) {
  if (type.is_composite()) {
    for (const Type member : lowering.module.composite(type).members) check_foreign_signature(lowering, member);
  } else if (type.is_vector() &&
             lowering.target.lowering->passes_differently(lowering.lowered_type(type), lowering.info.features)) {
    unsupported("passing {} in this CPU's vector registers is not supported", to_string(type));
  }
}

}  // namespace tessera
