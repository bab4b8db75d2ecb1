// Encodes and prints single instructions, for the tests that compare them with GNU as and run them on the processor.
//
// Each line of input is a form's name and its machine operands: `none`, `reg NAME`, `imm NUMBER`, `sym VARIANT OFFSET`
// or `edge BYTES_BACK`. Each line of output has the bytes, the relocations and the text, parted by `|`.
#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <sstream>

#include "driver/targets.h"
#include "finish/emit/emit_hooks.h"
#include "finish/emit/symbol_names.h"
#include "object/relax.h"
#include "setup/hooks.h"
#include "support/error.h"

namespace tessera {
namespace {

Reg register_named(const Target& target, std::string_view name) {
  const auto found = std::ranges::find(target.registers, name, &RegInfo::name);
  if (found == target.registers.end()) fail("no register is named {}", name);
  return static_cast<Reg>(found - target.registers.begin());
}

Opcode opcode_named(const Target& target, const std::string& name) {
  for (size_t opcode = 0; opcode < target.insts.size(); ++opcode)
    if (name == target.inst_name(opcode)) return opcode;
  fail("no instruction is named {}", name);
}

Operand read_operand(const Target& target, std::string_view kind, std::istream& words) {
  if (kind == "none") return {};
  std::string first;
  words >> first;
  if (kind == "reg") return Operand::physical(register_named(target, first));
  if (kind == "imm") return Operand::immediate(std::stoll(first));
  if (kind == "edge") return {.kind = Operand::Kind::Edge, .imm = std::stoll(first)};
  i64 offset = 0;
  words >> offset;
  return Operand::symbol(SymbolId(0), offset, std::stoi(first));
}

std::string describe(FunctionInfo& info, const SymbolNames& names, const std::string& line, u8 flags) {
  std::istringstream words(line);
  std::string word;
  words >> word;
  const Opcode opcode = opcode_named(info.target, word);
  std::vector<Operand> operands;
  size_t skipped = 0;
  while (words >> word) {
    Operand& operand = operands.emplace_back(read_operand(info.target, word, words));
    if (operand.kind == Operand::Kind::Edge) skipped = std::exchange(operand.imm, 0);
  }

  MachineFunction function(info);
  const BlockId loop = function.blocks.add(MachineBlock(info.arena));
  function.blocks[loop].edges = info.arena.array(1, MachineEdge{.to = loop});
  Inst inst = function.make(opcode, operands);
  inst.flags = flags;
  EmitContext context(function, names);
  context.block = loop;
  context.out.bind(Label(loop.index));
  context.out.bytes(std::vector<u8>(skipped));
  info.target.emit->encode(context, inst);
  const Architecture& architecture = info.target.emit->architecture();
  const object::Code code = object::relax(context.out, architecture, nullptr, 0, info.arena, info.arena);
  const std::span<u8> bytes = info.arena.copy(code.bytes);
  if (architecture.facts.has_addends_in_place)
    for (object::Reloc& reloc : code.relocs)
      architecture.apply(reloc.type, &bytes[reloc.offset], std::exchange(reloc.addend, 0));

  std::string text = fmt::format("{:02x}|", fmt::join(bytes.subspan(skipped), ""));
  for (const object::Reloc& reloc : code.relocs)
    text += fmt::format("{} {} {},", reloc.offset, reloc.type, reloc.addend);
  text += '|';
  info.target.emit->print(context, inst, text);
  std::ranges::replace(text, '\n', ';');
  return text;
}

void describe_all(std::string_view triple, u8 flags, std::string_view added) {
  const Target& target = find_target(triple, "");
  std::vector<std::string> warnings;
  const CodeOptions options{.triple = std::string(triple)};
  const Features features = target.setup->resolve_features(
      "", target.setup->triple_features(options, "") + "," + std::string(added), warnings);
  const Policy policy{.features = features};
  Module module;
  module.globals.push_back({.name = "symbol"});
  const SymbolNames names(module, options);
  for (std::string line; std::getline(std::cin, line);) {
    Arena arena;
    FunctionInfo info(arena, module, SymbolId(0), target, options, policy);
    std::cout << describe(info, names, line, flags) << '\n';
  }
}

}  // namespace
}  // namespace tessera

int main(int count, char** arguments) try {
  if (count != 4) tessera::fail("usage: encode_lines TRIPLE INSTRUCTION_FLAGS FEATURES");
  tessera::describe_all(arguments[1], std::stoi(arguments[2]), arguments[3]);
} catch (const std::exception& error) {
  std::cerr << "encode_lines: " << error.what() << '\n';
  return 1;
}
