// Does an integer operation in a wider type. This serves illegal widths, and legal ones that lack the operation.
#include "lower/integer/integers.h"

namespace tessera {
namespace {

class Promotion {
 public:
  Promotion(Lowering& lowering, const Node& node, Type wider)
      : lowering_(lowering),
        node_(node),
        wider_(wider),
        bits_(working_type(lowering, node).bits()),
        spare_(wider.bits() - bits_) {}

  NodeId run() {
    switch (node_.op) {
      case Op::Add:
      case Op::Sub:
      case Op::Mul:
      case Op::And:
      case Op::Or:
      case Op::Xor: return apply({any(0), any(1)});
      case Op::Select: return apply({node_.arg[0], any(1), any(2)});
      case Op::Shl: return apply({any(0), zeroed(1)});
      case Op::AShr: return apply({signs(0), zeroed(1)});
      case Op::LShr:
      case Op::UDiv:
      case Op::URem:
      case Op::UMin:
      case Op::UMax:
      case Op::USubSat: return apply({zeroed(0), zeroed(1)});
      case Op::SDiv:
      case Op::SRem:
      case Op::SMin:
      case Op::SMax: return apply({signs(0), signs(1)});
      case Op::Abs: return apply({signs(0)});
      case Op::Eq:
      case Op::Ne:
      case Op::Ugt:
      case Op::Uge:
      case Op::Ult:
      case Op::Ule: return test(&Promotion::zeroed, &Promotion::zeroed);
      case Op::Sgt:
      case Op::Sge:
      case Op::Slt:
      case Op::Sle: return test(&Promotion::signs, &Promotion::signs);
      case Op::SAddOverflow:
      case Op::UAddOverflow:
      case Op::SSubOverflow: return test(&Promotion::at_top, &Promotion::at_top);
      case Op::SMulOverflow: return test(&Promotion::at_top, &Promotion::signs);
      case Op::UMulOverflow: return test(&Promotion::at_top, &Promotion::zeroed);
      case Op::SAddSat:
      case Op::UAddSat:
      case Op::SSubSat: return from_top({at_top(0), at_top(1)});
      case Op::SShlSat:
      case Op::UShlSat: return from_top({at_top(0), zeroed(1)});
      case Op::Bswap:
      case Op::BitReverse: return from_top({any(0)});
      case Op::UMulHigh: return multiply_high(Op::ZExt);
      case Op::SMulHigh: return multiply_high(Op::SExt);
      case Op::Rotl: return funnel(Op::Fshl, 0, 1);
      case Op::Rotr: return funnel(Op::Fshr, 0, 1);
      case Op::Fshl:
      case Op::Fshr: return funnel(node_.op, 1, 2);
      case Op::Ctpop: return apply({zeroed(0)});
      case Op::CtlzNonzero: return apply({at_top(0)});
      case Op::CttzNonzero: return apply({any(0)});
      case Op::Ctlz: return count_with_stop(Op::CtlzNonzero, at_top(0), spare_ - 1);
      case Op::Cttz: return count_with_stop(Op::CttzNonzero, any(0), bits_);
      default: return {};
    }
  }

 private:
  NodeId extended(Op extension, unsigned index) { return lowering_.convert(extension, wider_, node_.arg[index]); }
  NodeId any(unsigned index) { return extended(Op::AnyExt, index); }
  NodeId zeroed(unsigned index) { return extended(Op::ZExt, index); }
  NodeId signs(unsigned index) { return extended(Op::SExt, index); }
  // There the wider operation overflows exactly when the narrow one does.
  NodeId at_top(unsigned index) { return lowering_.binary(Op::Shl, any(index), spare_); }

  NodeId narrow(NodeId value) { return lowering_.convert(Op::Trunc, node_.type, value); }
  NodeId apply(std::initializer_list<NodeId> args) { return narrow(lowering_.make(node_.op, wider_, args)); }
  using Widen = NodeId (Promotion::*)(unsigned index);
  NodeId test(Widen first, Widen second) {
    const NodeId right = (this->*second)(1);
    return lowering_.compare(node_.op, (this->*first)(0), right);
  }
  NodeId from_top(std::initializer_list<NodeId> args) {
    return narrow(lowering_.binary(Op::LShr, lowering_.make(node_.op, wider_, args), spare_));
  }

  // A one just past the value's end stops the count there.
  NodeId count_with_stop(Op count, NodeId value, unsigned stop) {
    return narrow(lowering_.unary(count, lowering_.binary(Op::Or, value, power_of_two(lowering_, wider_, stop))));
  }

  NodeId multiply_high(Op extension) {
    if (spare_ < bits_) return apply({at_top(0), extended(extension, 1)});
    const NodeId product = lowering_.make(Op::Mul, wider_, {extended(extension, 0), extended(extension, 1)});
    return narrow(lowering_.binary(Op::LShr, product, bits_));
  }

  NodeId funnel(Op op, unsigned low_index, unsigned count_index) {
    NodeId count = lowering_.binary(Op::URem, zeroed(count_index), bits_);
    if (op == Op::Fshr) count = lowering_.binary(Op::Add, count, spare_);
    return narrow(lowering_.make(op, wider_, {any(0), at_top(low_index), count}));
  }

  Lowering& lowering_;
  const Node& node_;
  Type wider_;
  unsigned bits_;
  unsigned spare_;
};

}  // namespace

Type working_type(const Lowering& lowering, const Node& node) {
  return node.op == Op::Select ? node.type : lowering.type_of(node.arg[0]);
}

NodeId promote_integer(Lowering& lowering, const Node& node, Type wider) {
  return Promotion(lowering, node, wider).run();
}

}  // namespace tessera
