#include "weft/compiler/onnx/branches.h"

#include <array>
#include <cstring>
#include <optional>
#include <utility>

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SetVector.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "weft/compiler/onnx/errors.h"
#include "weft/compiler/onnx/folding.h"
#include "weft/compiler/onnx/layouts.h"

namespace weft::onnx {
namespace {

std::optional<bool> Decided(Value condition) {
  const auto known = condition.KnownInts();
  if (known && known->size() == 1) return known->front() != 0;
  for (const auto& [assumed, outcome] : WriterOf(condition).assumptions) {
    if (assumed == condition.data()) return outcome;
  }
  return std::nullopt;
}

// Follows the choices that the enclosing branches have made.
Value Resolve(Value value) {
  while (value && KindOf(value) == Kind::kChoice) {
    const Values& items = DataOf(value).items;
    const std::optional<bool> outcome = Decided(items[0]);
    if (!outcome) break;
    value = items[*outcome ? 1 : 2];
  }
  return value;
}

bool AreEqualConstants(const ValueData& a, const ValueData& b) {
  return a.is_constant() && b.is_constant() && a.type == b.type && IsSmall(a.type) &&
         (a.type.bytes() == 0 ||
          std::memcmp(a.elements->data(), b.elements->data(), a.type.bytes()) == 0);
}

bool WouldLoseShape(const ValueData& a, const ValueData& b) {
  if (a.kind != Kind::kTensor || b.kind != Kind::kTensor || !IsSmall(a.type) || !IsSmall(b.type))
    return false;
  return a.elements || b.elements || (a.type != b.type && a.type.dtype == WEFT_DTYPE_I64);
}

class BranchWriter {
 public:
  BranchWriter(Value condition, Merging merging)
      : writer_(WriterOf(condition)), condition_(condition), merging_(merging) {}

  Values Write(llvm::function_ref<Values(bool)> side) {
    if (writer_.assumptions.size() >= kMaxBranchDepth)
      PastLimit("branches nest more than ", kMaxBranchDepth, " deep");
    const mlir::Value scalar = writer_.ToScalar(condition_, WEFT_DTYPE_I1);
    Values results;
    {
      const mlir::OpBuilder::InsertionGuard guard(writer_.builder);
      WriteSide(sides_[0], true, side);
      WriteSide(sides_[1], false, side);
      results = MergeSides();
    }
    if (slots_.empty()) return results;

    std::vector<mlir::Type> types;
    for (const ValueData* slot : slots_) types.push_back(SlotType(*slot));
    auto op =
        writer_.builder.create<mlir::scf::IfOp>(writer_.location, types, scalar,
                                                /*addThenBlock=*/false, /*addElseBlock=*/false);
    for (const auto [each, region] : llvm::zip(sides_, op->getRegions())) {
      region.takeBody(each.region);
      mlir::OpBuilder builder(op.getContext());
      builder.setInsertionPointToEnd(each.block);
      builder.create<mlir::scf::YieldOp>(writer_.location, each.yielded);
    }
    for (const auto [slot, result] : llvm::zip(slots_, op.getResults())) slot->ir = result;
    return results;
  }

 private:
  struct Side {
    mlir::Region region;
    mlir::Block* block = &region.emplaceBlock();
    Values results;
    Status failure;
    std::vector<mlir::Value> yielded;
    llvm::DenseMap<const ValueData*, Value> exported;
  };

  void WriteSide(Side& each, bool outcome, llvm::function_ref<Values(bool)> side) {
    writer_.assumptions.emplace_back(condition_.data(), outcome);
    const auto forget = llvm::make_scope_exit([&] { writer_.assumptions.pop_back(); });
    writer_.builder.setInsertionPointToEnd(each.block);
    try {
      each.results = side(outcome);
      for (Value& result : each.results) result = Resolve(result);
    } catch (const StatusError& error) {
      if (error.status().code() != StatusCode::kInvalidArgument) throw;
      each.failure = error.status();
      each.block->clear();
    }
  }

  Values MergeSides() {
    auto& [first, second] = sides_;
    if (!first.failure.ok() && !second.failure.ok()) throw StatusError(first.failure);
    if (!first.failure.ok()) return TakeOnly(second);
    if (!second.failure.ok()) return TakeOnly(first);
    Values results;
    for (const auto [a, b] : llvm::zip(first.results, second.results))
      results.push_back(a && b ? Merge(a, b) : Value());
    return results;
  }

  Values TakeOnly(Side& good) {
    Values results = good.results;
    for (Value& result : results) {
      if (result) result = Export(result, good);
    }
    // Something must carry the other side's failure.
    for (Value& result : results) {
      if (slots_.empty() && result && LayoutOf(result)) result = Yield(result, good);
    }
    if (slots_.empty()) Yield(condition_, good);
    return results;
  }

  Value Merge(Value a, Value b) {
    if (a.data() == b.data() || AreEqualConstants(DataOf(a), DataOf(b))) return a;
    const Value layout = Join(a, b);
    if (!layout || (merging_ == Merging::kKeepingShapes && WouldLoseShape(DataOf(a), DataOf(b)))) {
      const Value if_true = Export(a, sides_[0]);
      return NewChoice(condition_, if_true, Export(b, sides_[1]));
    }
    PackIn(sides_[0], a, layout);
    PackIn(sides_[1], b, layout);
    AppendSlots(layout, slots_);
    return layout;
  }

  // The same value, for use after the branch by those who know that it went this way.
  Value Export(Value value, Side& from) {
    if (const Value done = from.exported.lookup(value.data())) return done;
    ValueData data = DataOf(value);
    Value outside = value;
    if (data.ir && data.ir.getParentBlock() == from.block) {
      outside = Yield(value, from);
      DataOf(outside).elements = data.elements;
      DataOf(outside).is_known = data.is_known;
    } else if (!data.items.empty()) {
      for (Value& item : data.items) item = Export(item, from);
      if (!std::ranges::equal(data.items, DataOf(value).items, {}, &Value::data, &Value::data))
        outside = writer_.New(std::move(data));
    }
    return from.exported[value.data()] = outside;
  }

  Value Yield(Value value, Side& from) {
    const Value layout = LayoutOf(value);
    Side& other = sides_[&from == sides_.data() ? 1 : 0];
    PackIn(from, value, layout);
    writer_.builder.setInsertionPointToEnd(other.block);
    PackIn(other, Placeholder(layout, other.failure.message()), layout);
    AppendSlots(layout, slots_);
    return layout;
  }

  void PackIn(Side& each, Value value, Value layout) {
    writer_.builder.setInsertionPointToEnd(each.block);
    Pack(value, layout, each.yielded);
  }

  Writer& writer_;
  const Value condition_;
  const Merging merging_;
  std::array<Side, 2> sides_;  // For true and for false.
  std::vector<ValueData*> slots_;
};

}  // namespace

Values Branch(Value condition, Merging merging, llvm::function_ref<Values(bool)> side) {
  if (const std::optional<bool> outcome = Decided(condition)) return side(*outcome);
  return BranchWriter(condition, merging).Write(side);
}

Values ForEachCase(const Values& values, Merging merging,
                   llvm::function_ref<Values(const Values&)> body) {
  Values resolved;
  for (const Value value : values) resolved.push_back(Resolve(value));
  for (const Value value : resolved) {
    if (!value || KindOf(value) != Kind::kChoice) continue;
    return Branch(DataOf(value).items[0], merging,
                  [&](bool /*outcome*/) { return ForEachCase(resolved, merging, body); });
  }
  return body(resolved);
}

Value NewChoice(Value condition, Value if_true, Value if_false) {
  return WriterOf(condition).New({.kind = Kind::kChoice, .items = {condition, if_true, if_false}});
}

Values CasesOf(Value value) {
  llvm::SetVector<ValueData*> seen;
  seen.insert(&DataOf(value));
  Values cases;
  for (size_t i = 0; i < seen.size(); ++i) {
    const ValueData& data = *seen[i];
    if (data.kind != Kind::kChoice) cases.emplace_back(seen[i]);
    if (data.kind == Kind::kChoice)
      seen.insert_range(std::array{data.items[1].data(), data.items[2].data()});
  }
  return cases;
}

}  // namespace weft::onnx
