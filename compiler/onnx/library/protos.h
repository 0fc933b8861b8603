// Between ONNX's protobuf messages and the structs of model.h.
#ifndef WEFT_COMPILER_ONNX_LIBRARY_PROTOS_H_
#define WEFT_COMPILER_ONNX_LIBRARY_PROTOS_H_

#include "onnx/onnx_pb.h"
#include "weft/compiler/onnx/model.h"

namespace weft::onnx {

// These move the bytes of tensors out of the message.
model::Model Take(::onnx::ModelProto& proto);
model::Function Take(::onnx::FunctionProto& proto);
model::Data Take(::onnx::TensorProto& proto);
model::Attribute Take(::onnx::AttributeProto& proto);

// These write tensors as raw data, and no functions.
::onnx::ModelProto ToProto(const model::Model& model);
::onnx::NodeProto ToProto(const model::Node& node);
// Of a tensor; any other type gives an empty message.
::onnx::TypeProto ToProto(const model::Type& type);

}  // namespace weft::onnx

#endif  // WEFT_COMPILER_ONNX_LIBRARY_PROTOS_H_
