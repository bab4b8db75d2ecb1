// What the relocation model lets code assume about a global.
#pragma once

#include <algorithm>

#include "machine/function_info.h"

namespace tessera {

// Whether the linker is sure to find the definition in the same executable or shared object.
inline bool is_near(const FunctionInfo& info, const Global& global) {
  const Relocation model = info.options.relocation;
  if (global.kind == Global::Kind::Label) return true;
  if (global.linkage == Linkage::ExternWeak) return global.dso_local && model == Relocation::Static;
  const bool exported = global.visibility == Visibility::Default && global.linkage != Linkage::Internal &&
                        global.linkage != Linkage::Private;
  return !exported || (global.dso_local && model != Relocation::Pic);
}

// The fastest model that is right, or a faster one if the global asks for it.
inline TlsModel tls_model(const FunctionInfo& info, const Global& global) {
  const bool near = is_near(info, global);
  if (info.options.relocation == Relocation::Pic)
    return std::max(global.tls, near ? TlsModel::LocalDynamic : TlsModel::GeneralDynamic);
  return std::max(global.tls, near ? TlsModel::LocalExec : TlsModel::InitialExec);
}

}  // namespace tessera
