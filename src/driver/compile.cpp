#include "driver/compile.h"

#include <algorithm>
#include <deque>

#include "debug/split.h"
#include "driver/diagnostics.h"
#include "driver/optimised_reader.h"
#include "driver/pipeline.h"
#include "driver/targets.h"
#include "driver/threads.h"
#include "explain/page.h"
#include "finish/asm/assembler.h"
#include "finish/format/format.h"
#include "finish/outline/outline.h"
#include "ir/print.h"
#include "jit/host.h"
#include "setup/hooks.h"
#include "support/error.h"

namespace tessera {
namespace {

std::string_view choose_triple(const Options& options, std::string_view module_triple) {
  if (!options.triple.empty()) return options.triple;
  return options.for_jit && module_triple.empty() ? jit::host().triple : module_triple;
}

const Target& choose_target(const Options& options, std::string_view module_triple) {
  return find_target(choose_triple(options, module_triple), options.architecture);
}

Relocation choose_relocation(const Options& options, const Module& module) {
  const bool is_executable = module.flag("PIE Level") != 0;
  const bool is_marked = is_executable || module.flag("PIC Level") != 0;
  const Relocation wanted = options.relocation.value_or(is_marked ? Relocation::Pic : Relocation::Static);
  return wanted == Relocation::Pic && is_executable ? Relocation::Pie : wanted;
}

CodeModel marked_code_model(const Module& module) {
  switch (module.find_flag("Code Model").value_or(1)) {
    case 0: return CodeModel::Tiny;
    case 2: return CodeModel::Kernel;
    case 3: return CodeModel::Medium;
    case 4: return CodeModel::Large;
    default: return CodeModel::Small;
  }
}

CodeOptions choose_code_options(const Options& options, const Module& module, const Target& target) {
  CodeOptions code = options.code;
  code.triple = choose_triple(options, module.triple);
  code.system = System::of(code.triple);
  // As in llc, -march replaces the triple's own architecture. Here a version that agrees with it is kept.
  if (!code.triple.starts_with(options.architecture))
    code.triple.replace(0, code.triple.find('-'), options.architecture);
  code.relocation = target.emit->format().is_always_pie() ? Relocation::Pie : choose_relocation(options, module);
  code.code_model = options.code_model.value_or(marked_code_model(module));
  code.largest_near_data = module.find_flag("Large Data Threshold").value_or(code.largest_near_data);
  if (options.for_jit) {
    code.for_jit = true;
    code.relocation = Relocation::Pie;
    code.code_model = CodeModel::Small;
    code.features.append(",").append(jit::host().features);
  }
  return code;
}

// A loaded module's own definitions are near, unless an earlier module may have them too. The rest may be anywhere.
void set_reach_for_jit(const Options& options, Module& module) {
  for (Global& global : module.globals) {
    if (global.kind == Global::Kind::Label) continue;
    const bool is_shared_code = global.defined && global.kind != Global::Kind::Variable &&
                                (global.linkage == Linkage::External || global.is_odr);
    if (is_shared_code && options.is_replaceable && options.is_replaceable(global.name)) {
      global.linkage = Linkage::Weak;
      global.is_odr = false;
    }
    global.dso_local = global.defined && (global.linkage == Linkage::External || global.linkage == Linkage::Internal ||
                                          global.linkage == Linkage::Private);
    if (!global.dso_local) global.visibility = Visibility::Default;
  }
}

void amend_module(const Options& options, Module& module) {
  module.flags.insert(module.flags.begin(), options.flags.rbegin(), options.flags.rend());
  for (const auto& attribute : options.attributes)
    for (FunctionAttrs& attrs : module.attribute_sets)
      if (!attrs.find(attribute.first)) attrs.strings.push_back(attribute);
}

std::unique_ptr<Reader> open_for_target(const Opener& open, const Options& options) {
  // As in llc, the target's layout overrides the module's own.
  std::unique_ptr<Reader> reader = open([&options](std::string_view triple, std::string_view) {
    return std::string(choose_target(options, triple).setup->facts.data_layout);
  });
  amend_module(options, reader->module());
  if (options.for_jit) set_reach_for_jit(options, reader->module());
  return reader;
}

class Compilation {
 public:
  Compilation(const Opener& open, const Options& options)
      : options_(options),
        timer_(options.time_passes),
        reader_(open_for_target(open, options)),
        module_(reader_->module()),
        target_(choose_target(options, module_.triple)),
        code_(choose_code_options(options, module_, target_)),
        setup_(module_, target_, code_),
        optimised_(optimised_module()),
        names_(module_, code_),
        context_{options, optimised_ ? *optimised_ : *reader_, target_, code_, setup_, names_, vocabulary_},
        file_(target_.emit->architecture()),
        split_file_(target_.emit->architecture()) {}

  Compiled run(std::string_view name) {
    timer_.charge("module");
    check_printed_passes();
    if (options_.prints_after("module")) options_.log(print_module(module_));
    for (const std::string& warning : setup_.warnings()) diagnostics_.push_back({.text = warning});
    Compiled result{.output = generate()};
    if (!deliver_diagnostics(name, result.warnings)) return {};
    if (file_.split_debug.file != nullptr) result.split_output = target_.emit->format().write(split_file_);
    if (options_.file_type == FileType::Null && !options_.for_jit) result.output.clear();
    for (const EmittedFunction& function : options_.lists_frames ? std::span(functions_) : std::span<EmittedFunction>())
      result.frames.push_back({module_[function.symbol].name, function.frame_bytes, function.has_dynamic_stack});
    for (const Pipeline& pipeline : pipelines_) timer_.add(pipeline.timer());
    timer_.charge("write");
    if (options_.time_passes) options_.log(timer_.report());
    if (options_.records) {
      result.record = explain::record_module(module_, target_, code_, setup_.neighbours());
      for (const Pipeline& pipeline : pipelines_) result.record += pipeline.records();
    }
    if (options_.explains) result.page = explain::write_page(name, explain_functions(), target_);
    return result;
  }

 private:
  // Only now is it known which passes there are.
  void check_printed_passes() const {
    for (const std::string& name : options_.print_after) {
      std::string known = fmt::format("all, module, {}", kReading.name);
      bool is_known = name == "all" || name == "module" || name == kReading.name;
      if (options_.optimises) known.append(", ").append(kOptimising.name);
      is_known |= options_.optimises && name == kOptimising.name;
      for (const Pass& pass : context_.passes) {
        known.append(", ").append(pass.name);
        is_known |= name == pass.name;
      }
      if (!is_known) fail("on this target -print-after takes one of {}, not '{}'", known, name);
    }
  }

  std::string generate() {
    const bool wants_text = options_.file_type == FileType::Assembly && !options_.for_jit;
    file_.debug_compression = split_file_.debug_compression = options_.debug_compression;
    const bool splits_off = options_.has_split_output && options_.file_type == FileType::Object;
    file_.split_debug = {options_.split_debug_name, splits_off ? &split_file_ : nullptr};
    if (!wants_text && module_.assembly.find_first_not_of(" \t\n") == std::string::npos) {
      const EmittedModule emitted = compile_functions(Syntax::Bytes);
      if (assemble_statements(emitted, options_.assembler_arguments, file_.arena)) {
        diagnose_functions(emitted, diagnostics_);
        emit_module(emitted, file_);
        return emitted.hooks.format().write(file_);
      }
    }
    const EmittedModule emitted = compile_functions(Syntax::Text);
    diagnose_functions(emitted, diagnostics_);
    emit_module(emitted, file_);
    if (wants_text) return emitted.hooks.format().write_text(file_).text;
    std::string image = assemble_module(emitted, file_, options_.assembler_arguments, diagnostics_);
    if (splits_off && !image.empty() && !options_.split_debug_name.empty() && module_.has_debug_info())
      debug::copy_assembled_locations(image, file_);
    return image;
  }

  // Says whether none is an error.
  bool deliver_diagnostics(std::string_view name, std::vector<std::string>& warnings) const {
    constexpr size_t kMostErrors = 20;
    const bool has_error = std::ranges::any_of(diagnostics_, &Diagnostic::is_error);
    if (options_.diagnose) {
      std::ranges::for_each(diagnostics_, options_.diagnose);
      return !has_error;
    }
    if (!has_error) {
      std::ranges::transform(diagnostics_, std::back_inserter(warnings), describe);
      return true;
    }
    std::string report;
    size_t errors = 0;
    for (const Diagnostic& each : diagnostics_)
      if (each.is_error && errors++ < kMostErrors)
        report += fmt::format("{}{}: error: {}", report.empty() ? "" : "\n",
                              each.position != 0 ? reader_->place(each.position) : std::string(name), describe(each));
    throw InputError(report);
  }

  EmittedModule compile_functions(Syntax syntax) {
    std::vector<size_t> sizes;
    functions_.clear();
    for (SymbolId id(0); id.index < module_.globals.size(); ++id.index) {
      if (module_[id].kind != Global::Kind::Function || !is_emitted(module_[id])) continue;
      functions_.push_back({.symbol = id});
      sizes.push_back(context_.reader.function_size(id));
    }
    const unsigned workers =
        count_workers(sizes, options_.print_after.empty() ? options_.threads : 1);  // dumps come in source order
    while (pipelines_.size() < workers) pipelines_.emplace_back(context_);
    timer_.charge("module");
    run_jobs(sizes, workers, [&](unsigned worker, size_t job) {
      functions_[job] = pipelines_[worker].compile(functions_[job].symbol, syntax);
    });
    timer_.restart();
    EmittedModule emitted{
        module_, code_, names_, *target_.emit, syntax, functions_, setup_.features(), setup_.neighbours()};
    emitted.outlined = outline::finish_drafts(emitted, target_, vocabulary_, file_.arena);
    if (!emitted.outlined.empty()) timer_.charge("outline");
    return emitted;
  }

  // Compiles them again, so that a compilation that is not explained has nothing to record.
  std::vector<explain::Account> explain_functions() {
    const std::string& wanted = options_.explained_function;
    std::vector<explain::Account> accounts;
    for (const EmittedFunction& function : functions_) {
      const std::string& name = module_[function.symbol].name;
      if (!wanted.empty() && name != wanted) continue;
      accounts.push_back({name.empty() ? std::string(names_[function.symbol]) : name});
      pipelines_.front().compile(function.symbol, Syntax::Text, &accounts.back());
    }
    if (!wanted.empty() && accounts.empty()) fail("the module defines no function '{}'", wanted);
    return accounts;
  }

  // Null unless the optimiser is asked for.
  std::unique_ptr<Reader> optimised_module() {
    if (!options_.optimises) return nullptr;
    timer_.charge("module");
    auto optimised = std::make_unique<OptimisedReader>(*reader_, target_, setup_, options_);
    timer_.charge(kOptimising.name);
    return optimised;
  }

  const Options& options_;
  PassTimer timer_;
  const std::unique_ptr<Reader> reader_;
  const Module& module_;
  const Target& target_;
  const CodeOptions code_;
  const ModuleSetup setup_;
  const std::unique_ptr<Reader> optimised_;
  const SymbolNames names_;
  outline::Vocabulary vocabulary_;
  const ModuleContext context_;
  std::deque<Pipeline> pipelines_;
  std::vector<EmittedFunction> functions_;
  std::vector<Diagnostic> diagnostics_;
  object::ObjectFile file_;
  object::ObjectFile split_file_;
};

}  // namespace

Compiled compile(std::string_view input, std::string_view name, const Options& options) {
  return compile([&](const LayoutChooser& choose) { return open_module(input, name, choose); }, name, options);
}

Compiled compile(const Opener& open, std::string_view name, const Options& options) {
  try {
    const auto compilation = std::make_shared<Compilation>(open, options);
    Compiled result = compilation->run(name);
    result.workspace = compilation;
    return result;
  } catch (const InputError&) {
    throw;
  } catch (const Error& error) {
    throw InputError(fmt::format("{}: error: {}", name, error.what()), error.is_refusal());
  }
}

std::string compile_for_jit(std::string_view input) { return compile(input, "<memory>", {.for_jit = true}).output; }

}  // namespace tessera
