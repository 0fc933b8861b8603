// What an ONNX model takes or gives for a sequence or an optional: a `!weft_host.sequence`.
#ifndef WEFT_ONNX_SEQUENCE_H_
#define WEFT_ONNX_SEQUENCE_H_

#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "weft/tensor.h"

namespace weft {

// It never changes, and any number of threads may use it at once. Copies share the tensors.
class TensorSequence {
 public:
  TensorSequence() = default;
  explicit TensorSequence(std::vector<Tensor> tensors)
      : size_(tensors.size()), store_(std::make_shared<Store>()) {
    store_->tensors = std::move(tensors);
  }

  size_t size() const { return size_; }

  // `index` is below the size.
  Tensor operator[](size_t index) const {
    const std::scoped_lock lock(store_->mutex);
    return store_->tensors[index];
  }

  std::vector<Tensor> ToVector() const {
    if (size_ == 0) return {};
    const std::scoped_lock lock(store_->mutex);
    return {store_->tensors.data(), store_->tensors.data() + size_};
  }

  // This and `tensor`. The first to extend a sequence takes constant time, so a loop is linear.
  TensorSequence Appended(const Tensor& tensor) const {
    TensorSequence longer = *this;
    if (!longer.Extend(tensor)) {
      longer = TensorSequence(ToVector());
      longer.Extend(tensor);
    }
    return longer;
  }

 private:
  // A sequence is the first `size_` of these.
  struct Store {
    std::mutex mutex;
    std::vector<Tensor> tensors;
  };

  bool Extend(const Tensor& tensor) {
    if (store_ == nullptr) return false;
    const std::scoped_lock lock(store_->mutex);
    if (store_->tensors.size() != size_) return false;
    store_->tensors.push_back(tensor);
    ++size_;
    return true;
  }

  size_t size_ = 0;
  std::shared_ptr<Store> store_;
};

}  // namespace weft

WEFT_DECLARE_TYPE(weft::TensorSequence, "!weft_host.sequence");

#endif  // WEFT_ONNX_SEQUENCE_H_
