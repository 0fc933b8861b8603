// Operation, Instruction and Module: the public handles, which blame their callers.
#include <utility>

#include "absl/strings/str_cat.h"
#include "weft/compiler/graph/builder.h"
#include "weft/compiler/graph/errors.h"
#include "weft/compiler/graph/operators.h"
#include "weft/graph.h"

namespace weft::graph {

namespace {

Ir::Attribute DeviceAttribute(std::string name, const VirtualDevice& device) {
  if (device == VirtualDevice()) Fail("'" + name + "' must not be wholly unconstrained");
  return Ir::Attribute::String(std::move(name), device.ToString());
}

std::vector<std::string> DevicesOf(const Instruction& instruction, const Caller& caller) {
  return Blame(caller, [&] {
    const std::shared_ptr builder = Builder::Of(instruction);
    const Builder::Node& node = builder->NodeOf(instruction);
    if (node.devices.empty()) Fail("'" + node.name + "' names no device");
    return node.devices;
  });
}

}  // namespace

Operation::Operation(std::string_view name, std::string_view attributes, Caller caller) {
  try {
    def_ = std::make_shared<OperationDef>(name, attributes);
  } catch (const StatusError& error) {
    const Status status = error.status();
    throw StatusError(Status(status.code(), absl::StrCat("'", name, "': ", status.message()))
                          .At(LocationOf(caller)));
  }
}

const std::string& Operation::name() const { return def_->name; }

std::string Instruction::name(Caller caller) const {
  return Blame(caller, [&] { return Builder::Of(*this)->NodeOf(*this).name; });
}

Shape Instruction::shape(Caller caller) const {
  return Blame(caller, [&] {
    const std::shared_ptr builder = Builder::Of(*this);
    return builder->ShapeOfNode(builder->NodeOf(*this));
  });
}

std::vector<Instruction> Instruction::operands(Caller caller) const {
  return Blame(caller, [&] {
    const std::shared_ptr builder = Builder::Of(*this);
    std::vector<Instruction> handles;
    for (const size_t operand : builder->NodeOf(*this).operands) {
      handles.push_back(builder->HandleOf(operand));
    }
    return handles;
  });
}

VirtualDevice Instruction::source_device(Caller caller) const {
  return DevicesOf(*this, caller).front();
}

VirtualDevice Instruction::destination_device(Caller caller) const {
  return DevicesOf(*this, caller).back();
}

bool Instruction::operator==(const Instruction& other) const {
  return index_ == other.index_ && !builder_.owner_before(other.builder_) &&
         !other.builder_.owner_before(builder_);
}

Instruction Module::AddParameter(std::string_view name, const Shape& shape, Caller caller) const {
  return Blame(caller, [&] { return Builder::Of(*this)->AddParameter(*this, name, &shape); });
}

Instruction Module::AddParameter(std::string_view name, Caller caller) const {
  return Blame(caller, [&] { return Builder::Of(*this)->AddParameter(*this, name, nullptr); });
}

void Module::SetParameterShape(std::string_view name, const Shape& shape, Caller caller) const {
  Blame(caller, [&] { Builder::Of(*this)->SetParameterShape(*this, name, shape); });
}

Instruction Module::AddLiteral(const Shape& shape, const void* data, Caller caller) const {
  // NOLINTNEXTLINE(*-const-cast): it is only read.
  return AddLiteral(Argument(shape, const_cast<void*>(data), caller), caller);
}

Instruction Module::AddLiteral(const Argument& value, Caller caller) const {
  return Blame(caller, [&] { return Builder::Of(*this)->AddLiteral(*this, value, caller); });
}

Instruction Module::AddInstruction(const Operation& operation,
                                   const std::vector<Instruction>& inputs,
                                   const std::vector<Module>& modules, Caller caller) const {
  return Blame(caller, [&] {
    return Builder::Of(*this)->AddInstruction(*this, *operation.def_, inputs, modules, caller);
  });
}

Instruction Module::DeviceCopy(const Instruction& input, const VirtualDevice& source,
                               const VirtualDevice& destination, Caller caller) const {
  return Blame(caller, [&] {
    return Builder::Of(*this)->AddDeviceOp(*this, "device_copy", input,
                                           {DeviceAttribute("src_virtual_device", source),
                                            DeviceAttribute("dst_virtual_device", destination)},
                                           caller);
  });
}

Instruction Module::OnDevice(const Instruction& input, const VirtualDevice& device,
                             OnDeviceOptions options, Caller caller) const {
  const auto flag = [](const char* name, bool value) {
    return Ir::Attribute::Scalar(name, WEFT_DTYPE_I1, value ? 1 : 0);
  };
  return Blame(caller, [&] {
    return Builder::Of(*this)->AddDeviceOp(
        *this, "on_device", input,
        {DeviceAttribute("virtual_device", device), flag("constrain_body", options.constrain_body),
         flag("constrain_result", options.constrain_result)},
        caller);
  });
}

void Module::AddReturn(const std::vector<Instruction>& values, Caller caller) const {
  Blame(caller, [&] { Builder::Of(*this)->AddReturn(*this, values); });
}

}  // namespace weft::graph
