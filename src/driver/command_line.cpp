#include "driver/command_line.h"

#include <algorithm>
#include <charconv>
#include <climits>

#include "driver/llc_options.h"
#include "driver/targets.h"
#include "support/error.h"

namespace tessera {
namespace {

// What follows an option's name.
struct Value {
  std::string_view option;
  std::string_view text;

  [[noreturn]] void refuse(std::string_view wanted) const { fail("-{} takes {}, not '{}'", option, wanted, text); }

  template <class T>
  T choose(std::initializer_list<std::pair<std::string_view, T>> choices) const {
    std::string names;
    for (const auto& [name, choice] : choices) {
      if (name == text) return choice;
      names.append(names.empty() ? "one of " : ", ").append(name);
    }
    refuse(names);
  }

  bool truth() const { return choose<bool>({{"true", true}, {"1", true}, {"false", false}, {"0", false}}); }

  unsigned number(unsigned most) const {
    unsigned value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc() || end != text.end() || value > most) refuse(fmt::format("a number from 0 to {}", most));
    return value;
  }

  // A list with commas.
  void append_to(std::vector<std::string>& list) const {
    const size_t comma = text.find(',');
    list.emplace_back(text.substr(0, comma));
    if (comma != text.npos) Value{option, text.substr(comma + 1)}.append_to(list);
  }
};

struct Flag {
  std::string_view name;
  std::string_view value;  // for the help; empty for a switch, which may still be given "=true" or "=false"
  std::string_view help;
  void (*apply)(CommandLine& line, Value value);
};

constexpr unsigned kMaxThreads = 1024, kMaxAlign = 65536;

// A switch that gives each function an attribute, or no longer does.
void set_attribute(CommandLine& line, std::string_view name, Value value) {
  std::erase_if(line.options.attributes, [name](const auto& each) { return each.first == name; });
  if (value.truth()) line.options.attributes.emplace_back(name, "true");
}

void tell_assembler(CommandLine& line, std::string_view option, Value value) {
  std::erase(line.options.assembler_arguments, option);
  if (value.truth()) line.options.assembler_arguments.emplace_back(option);
}

constexpr Flag kFlags[] = {
    {"o", "FILE", "Where the output goes; - is standard output",
     [](CommandLine& line, Value value) {
       if (value.text.empty()) value.refuse("a file's name");
       line.output = value.text;
     }},
    {"O", "0|1|2|3", "How hard to optimise, also as -O2 (default: 2)",
     [](CommandLine& line, Value value) { line.options.code.level = value.number(3); }},
    {"filetype", "asm|obj|null", "Assembly for GNU as, an object, or nothing (default: asm)",
     [](CommandLine& line, Value value) {
       line.options.file_type =
           value.choose<FileType>({{"asm", FileType::Assembly}, {"obj", FileType::Object}, {"null", FileType::Null}});
     }},
    {"mtriple", "TRIPLE", "The target, in the place of the module's",
     [](CommandLine& line, Value value) { line.options.triple = value.text; }},
    {"march", "NAME", "The architecture, in the place of the triple's",
     [](CommandLine& line, Value value) { line.options.architecture = value.text; }},
    {"mcpu", "NAME|native", "The CPU, for functions that name none",
     [](CommandLine& line, Value value) { line.options.code.cpu = value.text; }},
    {"mattr", "+A,-B,...", "CPU features to add or remove",
     [](CommandLine& line, Value value) {
       std::string& features = line.options.code.features;
       features.append(features.empty() ? "" : ",").append(value.text);
     }},
    {"relocation-model", "static|pic", "Default: pic if the module is marked PIC or PIE, else static",
     [](CommandLine& line, Value value) {
       line.options.relocation = value.choose<Relocation>(
           {{"static", Relocation::Static}, {"pic", Relocation::Pic}, {"dynamic-no-pic", Relocation::Pic}});
     }},
    {"code-model", "tiny|small|kernel|medium|large", "Default: the module's, else small",
     [](CommandLine& line, Value value) {
       line.options.code_model = value.choose<CodeModel>({{"tiny", CodeModel::Tiny},
                                                          {"small", CodeModel::Small},
                                                          {"kernel", CodeModel::Kernel},
                                                          {"medium", CodeModel::Medium},
                                                          {"large", CodeModel::Large}});
     }},
    {"large-data-threshold", "BYTES", "Under the medium and large models, larger variables are distant",
     [](CommandLine& line, Value value) {
       line.options.flags.emplace_back("Large Data Threshold", value.number(UINT_MAX));
     }},
    {"enable-tlsdesc", "", "Find thread-local variables through descriptors",
     [](CommandLine& line, Value value) { line.options.code.tls_descriptors = value.truth(); }},
    {"trap-unreachable", "", "Trap where the IR says unreachable",
     [](CommandLine& line, Value value) { line.options.code.traps_unreachable = value.truth(); }},
    {"frame-pointer", "all|non-leaf|reserved|none", "For functions that do not say (default: none)",
     [](CommandLine& line, Value value) {
       line.options.code.frame_pointer = value.choose<FramePointer>({{"all", FramePointer::All},
                                                                     {"non-leaf", FramePointer::NonLeaf},
                                                                     {"non-leaf-no-reserve", FramePointer::NonLeaf},
                                                                     {"reserved", FramePointer::Reserved},
                                                                     {"none", FramePointer::None}});
     }},
    {"disable-fp-elim", "", "The old spelling of -frame-pointer=all",
     [](CommandLine& line, Value value) {
       line.options.code.frame_pointer = value.truth() ? FramePointer::All : FramePointer::None;
     }},
    {"stackrealign", "", "Align the stack on entry to each function",
     [](CommandLine& line, Value value) { set_attribute(line, "stackrealign", value); }},
    {"stack-alignment", "BYTES", "How far callers have aligned the stack (default: 0, as the ABI says)",
     [](CommandLine& line, Value value) {
       const unsigned bytes = value.number(kMaxAlign);
       if (std::popcount(bytes) > 1) value.refuse("a power of two");
       line.options.flags.emplace_back("override-stack-alignment", bytes);
     }},
    {"disable-tail-calls", "", "Make only the tail calls that are marked musttail",
     [](CommandLine& line, Value value) { set_attribute(line, "disable-tail-calls", value); }},
    {"disable-simplify-libcalls", "", "Leave calls to the C library as they are",
     [](CommandLine& line, Value value) { set_attribute(line, "no-builtins", value); }},
    {"fp-contract", "fast|on|off", "With off, llvm.fmuladd always rounds twice (default: on)",
     [](CommandLine& line, Value value) {
       line.options.code.fuses_floats = value.choose<bool>({{"fast", true}, {"on", true}, {"off", false}});
     }},
    {"float-abi", "default|soft|hard",
     "On ARM, whether floats are passed in their own registers (default: by the triple)",
     [](CommandLine& line, Value value) {
       line.options.code.hard_float =
           value.choose<std::optional<bool>>({{"default", {}}, {"soft", false}, {"hard", true}});
     }},
    {"function-sections", "", "Put each function in a section of its own",
     [](CommandLine& line, Value value) { line.options.code.function_sections = value.truth(); }},
    {"data-sections", "", "Put each variable in a section of its own",
     [](CommandLine& line, Value value) { line.options.code.data_sections = value.truth(); }},
    {"nozero-initialized-in-bss", "", "Put variables that start as zero with the other data",
     [](CommandLine& line, Value value) { line.options.code.zeros_in_bss = !value.truth(); }},
    {"optimize", "", "Optimise the IR first, as for a front end's raw output",
     [](CommandLine& line, Value value) { line.options.optimises = value.truth(); }},
    {"addrsig", "", "In an ELF object, list the symbols whose addresses matter, for a linker's --icf=safe",
     [](CommandLine& line, Value value) { line.options.code.lists_significant_addresses = value.truth(); }},
    {"enable-machine-outliner", "WHEN",
     "Whether repeated code in minsize functions is shared: always (default) or never",
     [](CommandLine& line, Value value) {
       line.options.code.outlines = value.choose<bool>({{"always", true}, {"never", false}});
     }},
    {"align-loops", "BYTES", "Align every loop (default: 0, as the target prefers)",
     [](CommandLine& line, Value value) {
       line.options.code.loop_align = value.number(kMaxAlign);
       if (std::popcount(line.options.code.loop_align) > 1) value.refuse("a power of two");
     }},
    {"dwarf-version", "4|5", "In the place of the module's",
     [](CommandLine& line, Value value) {
       line.options.flags.emplace_back("Dwarf Version", value.choose<i64>({{"4", 4}, {"5", 5}}));
     }},
    {"split-dwarf-file", "NAME", "Split the debug information, and tell debuggers to find it in this file",
     [](CommandLine& line, Value value) { line.options.split_debug_name = value.text; }},
    {"split-dwarf-output", "FILE", "Where the split part of an object goes (default: it stays in the object)",
     [](CommandLine& line, Value value) {
       line.split_output = value.text;
       line.options.has_split_output = !value.text.empty();
     }},
    {"fatal-warnings", "", "The assembler's warnings on inline assembly are errors",
     [](CommandLine& line, Value value) { tell_assembler(line, "--fatal-warnings", value); }},
    {"no-warn", "", "The assembler gives no warnings on inline assembly",
     [](CommandLine& line, Value value) { tell_assembler(line, "--no-warn", value); }},
    {"I", "FOLDER", "Where inline assembly also looks for the files of .include and .incbin",
     [](CommandLine& line, Value value) {
       line.options.assembler_arguments.insert(line.options.assembler_arguments.end(), {"-I", std::string(value.text)});
     }},
    {"threads", "N", "Compile on N threads; the output is the same (default: 0, all cores)",
     [](CommandLine& line, Value value) { line.options.threads = value.number(kMaxThreads); }},
    {"run", "", "Run the input's main in this process, with the arguments that follow the input",
     [](CommandLine& line, Value value) {
       line.options.for_jit = value.truth();
       line.action = value.truth() ? CommandLine::Action::Run : CommandLine::Action::Compile;
     }},
    {"explain", "FILE", "Also write an HTML page that shows each pass, and the rule behind each instruction",
     [](CommandLine& line, Value value) {
       if (value.text.empty()) value.refuse("a file's name");
       line.page = value.text;
       line.options.explains = true;
     }},
    {"explain-function", "NAME", "Put only this function on that page",
     [](CommandLine& line, Value value) { line.options.explained_function = value.text; }},
    {"record", "FILE", "Also write each function's IR and final code, for tessera-validate",
     [](CommandLine& line, Value value) {
       if (value.text.empty()) value.refuse("a file's name");
       line.record = value.text;
       line.options.records = true;
     }},
    {"record-stages", "", "Put the code after each pass in that file too",
     [](CommandLine& line, Value value) { line.options.records_stages = value.truth(); }},
    {"print-after", "PASS,...|all", "Print each function to standard error after these passes",
     [](CommandLine& line, Value value) { value.append_to(line.options.print_after); }},
    {"time-passes", "", "Print the time that each pass takes to standard error",
     [](CommandLine& line, Value value) { line.options.time_passes = value.truth(); }},
    {"verify-machineinstrs", "", "Check the machine code after each pass, and the register allocation",
     [](CommandLine& line, Value value) { line.options.code.verify = value.truth(); }},
    {"help", "", "Print this text", [](CommandLine& line, Value) { line.action = CommandLine::Action::Help; }},
    {"version", "", "Print the version and the targets",
     [](CommandLine& line, Value) { line.action = CommandLine::Action::Version; }},
};

// Applies the option at the front of `arguments`, and removes it and its value.
void parse_option(std::span<const char* const>& arguments, CommandLine& line) {
  const std::string_view argument = arguments.front();
  arguments = arguments.subspan(1);
  const std::string_view body = argument.substr(argument.starts_with("--") ? 2 : 1);
  std::string_view name = body.substr(0, body.find('='));
  std::optional<std::string_view> text;
  if (name.size() > 1 && (name[0] == 'I' || (name[0] == 'O' && name == body))) {
    name = name.substr(0, 1);
    text = body.substr(1);
  } else if (name != body) {
    text = body.substr(name.size() + 1);
  }
  const Flag* flag = std::ranges::find(kFlags, name == "h" ? "help" : name, &Flag::name);
  const LlcOption* other = flag == std::end(kFlags) ? find_llc_option(name) : nullptr;
  if (flag == std::end(kFlags) && other == nullptr) fail("unknown option '{}'; --help lists the options", argument);
  if (!text && (other != nullptr ? other->takes_value : !flag->value.empty())) {
    if (arguments.empty()) fail("{} needs a value", argument);
    text = arguments.front();
    arguments = arguments.subspan(1);
  }
  const Value value{name, text.value_or("true")};
  if (other == nullptr) return flag->apply(line, value);
  if (!other->allows(other->takes_value ? value.text : value.truth() ? "true" : "false"))
    unsupported("llc's option -{}{}{} is not supported", name, text ? "=" : "", text.value_or(""));
}

std::string default_output(std::string_view input, FileType type) {
  if (input == "-") return "-";
  if (input.ends_with(".ll") || input.ends_with(".bc")) input.remove_suffix(3);
  return std::string(input) + (type == FileType::Object ? ".o" : ".s");
}

}  // namespace

CommandLine parse_command_line(std::span<const char* const> arguments) {
  CommandLine line;
  std::optional<std::string_view> input;
  bool takes_options = true;
  while (!arguments.empty() && !(input && line.action == CommandLine::Action::Run)) {
    const std::string_view argument = arguments.front();
    if (takes_options && argument == "--") {
      takes_options = false;
    } else if (takes_options && argument.size() > 1 && argument[0] == '-') {
      parse_option(arguments, line);
      continue;
    } else if (input) {
      fail("there are two inputs, '{}' and '{}'", *input, argument);
    } else {
      input = argument;
    }
    arguments = arguments.subspan(1);
  }
  line.passed_on = arguments;
  line.names_files = !line.output.empty() || !line.page.empty() || !line.record.empty() || !line.split_output.empty();
  line.input = input.value_or("-");
  if (line.output.empty()) line.output = default_output(line.input, line.options.file_type);
  return line;
}

std::string help_text() {
  std::string text =
      "Compiles LLVM IR, as text or bitcode, to machine code.\n\n"
      "Usage: tessera [options] [input]\n"
      "       tessera [options] --run input [arguments]\n\n"
      "With no input, or -, it reads standard input. Options take one dash or two.\n\n";
  for (const Flag& flag : kFlags) {
    const std::string usage = fmt::format("-{}{}{}", flag.name, flag.value.empty() ? "" : "=", flag.value);
    text += fmt::format("  {:<28}{}{}\n", usage, usage.size() < 28 ? "" : fmt::format("\n{:30}", ""), flag.help);
  }
  return text + "\nOther options of llc are taken if the code already does what they ask, and else refused.\n";
}

std::string version_text() {
  std::string text = "Tessera " TESSERA_VERSION "\n  Reads the IR of LLVM 14 to 22.\n  Targets:";
  for (const TargetEntry& entry : registered_targets()) text.append(" ").append(entry.architecture);
  return text + "\n";
}

}  // namespace tessera
