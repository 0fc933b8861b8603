// Turns a program's attributes into what kernels read, and hands each op's to its kernel's specs.
#ifndef WEFT_EXECUTOR_ATTRIBUTE_BINDER_H_
#define WEFT_EXECUTOR_ATTRIBUTE_BINDER_H_

#include <span>
#include <string_view>
#include <vector>

#include "weft/abi.h"
#include "weft/executor/bound_program.h"
#include "weft/status.h"

namespace weft {

// Names such as "_cost" and "mytool.note" are remarks for tools, and need no taker.
inline bool IsRemark(std::string_view attribute_name) {
  return attribute_name.starts_with('_') || attribute_name.find('.') != std::string_view::npos;
}

class AttributeBinder {
 public:
  // The program's functions must exist.
  explicit AttributeBinder(BoundProgram& program);

  // Sets the attributes and callees of an op that has its kernel, and runs the prepare step.
  Status Bind(BoundOp& op);

 private:
  struct Offer {
    std::string_view name;
    const WeftAttribute* value;
    bool taken;
  };

  WeftAttribute Convert(const AttributeDef& def);
  WeftAttribute MakeArray(std::span<const WeftAttribute* const> elements);
  template <typename Predicate>
  const WeftAttribute* ArrayOfOffers(Predicate wanted);
  Result<WeftSlot> Take(const BoundOp& op, const WeftAttributeSpec& spec, size_t position);
  Result<WeftSlot> Prepare(const BoundOp& op);

  BoundProgram& program_;
  std::span<WeftAttribute> table_;  // By AttributeId.
  std::vector<Offer> offers_;       // Of the op being bound: its attributes, then its regions.
};

}  // namespace weft

#endif  // WEFT_EXECUTOR_ATTRIBUTE_BINDER_H_
