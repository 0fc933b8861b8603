// Finds the device that each op belongs on, whether or not that device can run it.
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "llvm/ADT/MapVector.h"
#include "weft/compiler/placement/flow.h"
#include "weft/compiler/placement/notes.h"
#include "weft/compiler/placement/placement.h"
#include "weft/mlir_dialects/tensor_ops.h"

namespace weft::placement {
namespace {

using dialects::IsOp;
using mlir::failure;
using mlir::LogicalResult;
using mlir::Operation;
using mlir::success;
using mlir::Value;

constexpr auto kCuda = static_cast<Label>(DeviceType::kCuda);
constexpr auto kCpu = static_cast<Label>(DeviceType::kCpu);

// What is known of a device, and the op that last added to it.
struct Pin {
  VirtualDevice device;
  Operation* source = nullptr;
};

class Assigner {
 public:
  Assigner(mlir::ModuleOp module, const target::BackEnds& target, const CompileOptions& options)
      : flow_(module), node_count_(flow_.node_count()), target_(target), options_(options) {}

  LogicalResult AddAnnotation(Operation* op) {
    if (IsOp(op, dialects::kDeviceCopyOp)) {
      const auto source = ReadDevice(op, "src_virtual_device");
      const auto destination = source ? ReadDevice(op, "dst_virtual_device") : std::nullopt;
      if (!destination) return failure();
      if (*source == VirtualDevice() || *destination == VirtualDevice())
        return op->emitOpError("needs a device at each end, but one is left wholly open");
      return success(succeeded(PinValue(op->getOperand(0), {*source, op})) &&
                     succeeded(PinValue(op->getResult(0), {*destination, op})));
    }
    const auto device = ReadDevice(op, "virtual_device");
    if (!device) return failure();
    const mlir::DictionaryAttr attributes = dialects::CompleteAttributes(op);
    if (attributes.getAs<mlir::BoolAttr>("constrain_body").getValue() &&
        failed(PinValue(op->getOperand(0), {*device, op})))
      return failure();
    if (!attributes.getAs<mlir::BoolAttr>("constrain_result").getValue()) return success();
    if (failed(PinValue(op->getResult(0), {*device, op}))) return failure();
    for (Operation* reader : op->getUsers()) {
      if (dialects::FindCoreOp(reader->getName()) != nullptr &&
          failed(PinValue(reader->getResult(0), {*device, op})))
        return failure();
    }
    return success();
  }

  // First the type of each device, and then the number of each GPU.
  GpuNumbers Finish() {
    std::vector<VirtualDevice> known = KnownDevices();
    std::vector<Label> types(node_count_, kFree);
    std::vector<Label> numbers(node_count_, kFree);
    for (Node node = 0; node < node_count_; ++node) {
      if (known[node].type() != DeviceType::kAny)
        types[node] = static_cast<Label>(known[node].type());
      if (known[node].id() != VirtualDevice::kAnyId) numbers[node] = known[node].id();
    }
    ChooseLabels(types, NetsForTypes(), target_.has_gpu ? kCuda : kCpu);
    ChooseLabels(numbers, NetsForNumbers(types), 0);
    GpuNumbers gpus;
    for (Operation* op : flow_.core_ops()) {
      const Node node = flow_.Maker(op->getResult(0));
      if (types[node] == kCuda) gpus[op] = static_cast<int>(numbers[node]);
    }
    return gpus;
  }

 private:
  std::optional<VirtualDevice> ReadDevice(Operation* op, llvm::StringRef name) {
    const llvm::StringRef text = op->getAttrOfType<mlir::StringAttr>(name).getValue();
    const Result<VirtualDevice> device = VirtualDevice::Parse(text);
    const Status status = device.ok() ? CheckUsable(*device, op) : device.status();
    if (status.ok() && device->type() == DeviceType::kCpu)  // Whatever its number, it is the host.
      return VirtualDevice(DeviceType::kCpu, 0, device->target(), device->memory_scope());
    if (status.ok()) return *device;
    op->emitOpError() << "cannot use '" << text << "': " << llvm::Twine(status.message());
    return std::nullopt;
  }

  Status CheckUsable(const VirtualDevice& device, Operation* op) const {
    using enum DeviceType;
    if (!llvm::is_contained({kAny, kCpu, kCuda}, device.type()))
      return {StatusCode::kUnimplemented, "weft has no back end for it, only for cpu and cuda"};
    if (!device.memory_scope().empty() && device.memory_scope() != "global")
      return {StatusCode::kUnimplemented, "the only memory scope is 'global'"};
    if (!device.target()) return {};
    WEFT_ASSIGN_OR_RETURN(const auto own, target::ChooseBackEnds(*device.target()));
    if (!own.has_gpu && own.is_reference != target_.is_reference)
      return {StatusCode::kUnimplemented, "the host runs one of ref and cpu, as the target says"};
    for (const std::string& note : own.notes) AddNote(options_, note, op);
    return {};
  }

  // A core op's results share a device.
  static Value HolderOf(Value value) {
    Operation* op = value.getDefiningOp();
    return op != nullptr && dialects::FindCoreOp(op->getName()) != nullptr ? op->getResult(0)
                                                                           : value;
  }

  LogicalResult PinValue(Value value, const Pin& pin) {
    Pin& known = pins_[HolderOf(value)];
    if (auto joined = VirtualDevice::Join(known.device, pin.device)) {
      if (*joined != known.device) known = {*std::move(joined), pin.source};
      return success();
    }
    Operation* maker = value.getDefiningOp();
    const std::string what = maker != nullptr
                                 ? "the result of '" + maker->getName().getStringRef().str() + "'"
                                 : "an argument";
    mlir::InFlightDiagnostic error = pin.source->emitOpError();
    error << "puts " << what << " on " << pin.device.ToString();
    error.attachNote(known.source->getLoc()) << "but '" << known.source->getName().getStringRef()
                                             << "' puts it on " << known.device.ToString();
    return error;
  }

  // A pinned value that no node makes gets a node of its own.
  std::vector<VirtualDevice> KnownDevices() {
    std::vector<VirtualDevice> known(node_count_);
    for (const auto& [value, pin] : pins_) {
      if (pin.device == VirtualDevice()) continue;
      if (const Node node = flow_.Maker(value); node != Flow::kOutside) {
        // The values of one slot may disagree, since control flow can have a copy on either side.
        known[node] = VirtualDevice::Join(known[node], pin.device).value_or(known[node]);
      } else {
        own_nodes_[value] = node_count_++;
        known.push_back(pin.device);
      }
    }
    // An op runs where its operands were copied to, if they agree with each other and with it.
    for (Operation* op : flow_.core_ops()) {
      VirtualDevice& device = known[flow_.Maker(op->getResult(0))];
      std::optional<VirtualDevice> joined = device;
      for (const Value operand : op->getOperands()) {
        Operation* copy = operand.getDefiningOp();
        if (joined && copy != nullptr && IsOp(copy, dialects::kDeviceCopyOp))
          joined = VirtualDevice::Join(*joined, pins_[operand].device);
      }
      if (joined) device = *std::move(joined);
    }
    return known;
  }

  // An argument, a constant or a free result of on_device takes no op to another type of device.
  std::vector<Net> NetsForTypes() const {
    std::vector<Net> nets;
    for (const Value value : flow_.tensors()) {
      Net net = NetOf(value);
      if (net.nodes.front() == Flow::kOutside) continue;
      std::erase(net.nodes, Flow::kOutside);
      nets.push_back(std::move(net));
    }
    return nets;
  }

  // Among GPUs, they do count: what shares a value had best share a GPU.
  std::vector<Net> NetsForNumbers(std::span<const Label> types) const {
    std::vector<Net> nets;
    llvm::DenseMap<Value, size_t> positions;
    for (const Value value : flow_.tensors()) {
      Net net = NetOf(value);
      std::erase_if(net.nodes,
                    [&](Node node) { return node == Flow::kOutside || types[node] != kCuda; });
      Operation* maker = value.getDefiningOp();
      if (maker != nullptr && IsOp(maker, dialects::kOnDeviceOp) && !own_nodes_.contains(value) &&
          positions.contains(maker->getOperand(0))) {
        const size_t position = positions.lookup(maker->getOperand(0));
        positions[value] = position;
        llvm::append_range(nets[position].nodes, net.nodes);
      } else {
        positions[value] = nets.size();
        nets.push_back(std::move(net));
      }
    }
    return nets;
  }

  Net NetOf(Value value) const {
    Net net = flow_.NetOf(value);
    if (net.nodes.front() == Flow::kOutside) net.nodes.front() = own_nodes_.lookup(value);
    return net;
  }

  const Flow flow_;
  Node node_count_;
  const target::BackEnds& target_;
  const CompileOptions& options_;
  llvm::MapVector<Value, Pin> pins_;
  llvm::DenseMap<Value, Node> own_nodes_;
};

}  // namespace

std::optional<GpuNumbers> AssignDevices(mlir::ModuleOp module, const target::BackEnds& target,
                                        const CompileOptions& options) {
  const mlir::OperationName copy(dialects::kDeviceCopyOp, module.getContext());
  const mlir::OperationName pin(dialects::kOnDeviceOp, module.getContext());
  std::vector<Operation*> annotations;
  module.walk([&](Operation* op) {
    if (op->getName() == copy || op->getName() == pin) annotations.push_back(op);
  });
  if (annotations.empty() && !target.has_gpu) return GpuNumbers();

  Assigner assigner(module, target, options);
  for (Operation* op : annotations) {
    if (!options.ignore_devices && failed(assigner.AddAnnotation(op))) return std::nullopt;
  }
  GpuNumbers gpus = assigner.Finish();
  for (Operation* op : annotations) {
    const Value body = op->getOperand(0);
    if (body == op->getResult(0)) {
      op->emitOpError("uses a value before its definition");
      return std::nullopt;
    }
    if (body.getType() == op->getResult(0).getType()) {
      op->replaceAllUsesWith(mlir::ValueRange(body));
    } else {
      // Its type is less precise than its operand's, and its readers may rely on that.
      op->replaceAllUsesWith(mlir::OpBuilder(op).create(
          mlir::OperationState(op->getLoc(), "weft_tensor.identity", body, op->getResultTypes())));
    }
    op->erase();
  }
  return gpus;
}

}  // namespace weft::placement
