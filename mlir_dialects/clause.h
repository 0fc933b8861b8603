// One part of an op's custom form, with the operands, attributes and results that it stands for.
#ifndef WEFT_MLIR_DIALECTS_CLAUSE_H_
#define WEFT_MLIR_DIALECTS_CLAUSE_H_

#include <cstdint>
#include <string>

#include "llvm/Support/FormatVariadic.h"
#include "mlir/IR/OpImplementation.h"

namespace weft::dialects {

// Hands an op's parts to its clauses in turn. It keeps the first thing that is wrong, and a method
// that finds something wrong gives null or nothing.
class OpReader {
 public:
  using TypeTest = llvm::function_ref<bool(mlir::Type)>;

  explicit OpReader(mlir::Operation* op) : op_(op) {}

  mlir::Operation* op() const { return op_; }
  const std::string& mismatch() const { return mismatch_; }
  mlir::OperandRange operands_left() const { return op_->getOperands().drop_front(operands_); }
  llvm::ArrayRef<llvm::StringRef> attributes_read() const { return attributes_; }
  size_t results_read() const { return results_; }

  template <typename... Parts>
  void Require(bool holds, const char* format, const Parts&... parts) {
    if (!holds && mismatch_.empty()) mismatch_ = llvm::formatv(format, parts...);
  }

  // `wanted` describes what passes the test.
  mlir::Value Operand(llvm::StringRef wanted, TypeTest test) {
    Require(!operands_left().empty(), "expected an operand #{0}, which is {1}", operands_, wanted);
    if (operands_left().empty()) return nullptr;
    const mlir::Value value = op_->getOperand(operands_);
    Require(test(value.getType()), "operand #{0} must be {1}, but got '{2}'", operands_, wanted,
            value.getType());
    ++operands_;
    return value;
  }

  void Result(mlir::Type wanted) {
    if (results_ < op_->getNumResults()) {
      const mlir::Type found = op_->getResult(results_).getType();
      Require(found == wanted, "result #{0} must be {1}, but got '{2}'", results_, wanted, found);
    }
    ++results_;
  }

  template <typename Kind, typename Test>
  Kind Attribute(llvm::StringRef name, llvm::StringRef wanted, Test test) {
    attributes_.push_back(name);
    const mlir::Attribute found = op_->getAttr(name);
    Require(found != nullptr, "requires attribute '{0}'", name);
    const auto attribute = llvm::dyn_cast_if_present<Kind>(found);
    if (attribute && test(attribute)) return attribute;
    Require(false, "attribute '{0}' must be {1}, but got {2}", name, wanted, found);
    return nullptr;
  }

 private:
  mlir::Operation* op_;
  unsigned operands_ = 0;
  unsigned results_ = 0;
  llvm::SmallVector<llvm::StringRef> attributes_;
  std::string mismatch_;
};

class Clause {
 public:
  virtual mlir::ParseResult Parse(mlir::OpAsmParser& parser, mlir::OperationState& state) const = 0;
  // Checks the clause's parts. `printer` is null unless the whole op has passed that check.
  virtual void Read(OpReader& reader, mlir::OpAsmPrinter* printer) const = 0;

 protected:
  ~Clause() = default;
};

// The steps that clauses share. A type is named as it is spelled: "i64" or "!dialect.name".

mlir::Type TypeNamed(llvm::StringRef name, mlir::MLIRContext* context);
bool Is(mlir::Type type, llvm::StringRef name);

// `%value`, or `%value : type`. With no `usual` type, only the second.
mlir::ParseResult ParseOperand(mlir::OpAsmParser& parser, mlir::OperationState& state,
                               llvm::StringRef usual);
void PrintOperand(mlir::OpAsmPrinter& printer, mlir::Value value, llvm::StringRef usual);
mlir::Value ReadOperand(OpReader& reader, llvm::StringRef type);

using Integers = llvm::SmallVector<int64_t>;
bool IsInteger(mlir::Attribute attribute, unsigned width, int64_t least);
Integers ReadIntegers(OpReader& reader, llvm::StringRef name, unsigned width, int64_t least);

// Sizes are numbers and operands, such as `%n, 4`. In their list, this stands for the next operand.
inline constexpr int64_t kDynamic = -1;
mlir::ParseResult ParseSizes(mlir::OpAsmParser& parser, mlir::OperationState& state,
                             mlir::OpAsmParser::Delimiter delimiter, Integers& sizes);
void ReadSizes(OpReader& reader, llvm::ArrayRef<int64_t> sizes, llvm::StringRef wanted,
               OpReader::TypeTest test, mlir::OpAsmPrinter* printer);

// Of the attribute `name`.
void AddString(mlir::OperationState& state, llvm::StringRef name, llvm::StringRef text);
mlir::ParseResult ParseString(mlir::OpAsmParser& parser, mlir::OperationState& state,
                              llvm::StringRef name);
llvm::StringRef ReadString(OpReader& reader, llvm::StringRef name);

// Takes the keyword if it comes next.
bool HasKeyword(mlir::OpAsmParser& parser, llvm::StringRef keyword);

}  // namespace weft::dialects

#endif  // WEFT_MLIR_DIALECTS_CLAUSE_H_
