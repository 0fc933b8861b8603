#include "weft/gpu/device.h"

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace weft::gpu {
namespace {

uint32_t NewQueueId() {
  static constinit std::atomic<uint32_t> count = 0;
  return count++;
}

class DeviceQueues final : public QueuePool {
 public:
  DeviceQueues(Context& context, Queue::Role role, uint32_t& count)
      : context_(context), role_(role), count_(count) {}

 private:
  std::unique_ptr<Queue> NewQueue(uint32_t /*number*/) override {
    return std::make_unique<Queue>(context_, NewQueueId(), count_++, role_);
  }

  Context& context_;
  const Queue::Role role_;
  uint32_t& count_;  // In all of the device's pools.
};

void Check(CUresult result, const char* call) {
  if (result != CUDA_SUCCESS) throw StatusError(DriverError(result, call));
}

DeviceInfo Describe(int number) {
  CUdevice device = 0;
  Check(driver.cuDeviceGet(&device, number), "cuDeviceGet");
  const auto attribute = [device](CUdevice_attribute which) {
    int value = 0;
    Check(driver.cuDeviceGetAttribute(&value, which, device), "cuDeviceGetAttribute");
    return value;
  };
  std::array<char, 256> name = {};
  Check(driver.cuDeviceGetName(name.data(), name.size() - 1, device), "cuDeviceGetName");
  size_t memory_bytes = 0;
  Check(driver.cuDeviceTotalMem(&memory_bytes, device), "cuDeviceTotalMem");
  return {name.data(),
          (10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)) +
              attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT), memory_bytes};
}

// This makes no context, so it is quick and takes none of a GPU's memory.
std::vector<DeviceInfo> DescribeAll() {
  LoadDriver();
  int count = 0;
  Check(driver.cuDeviceGetCount(&count), "cuDeviceGetCount");
  if (count == 0) throw StatusError({StatusCode::kUnavailable, "the CUDA driver finds no GPU"});
  std::vector<DeviceInfo> devices;
  for (int number = 0; number < std::min(count, Device::kMaxDevices); ++number)
    devices.push_back(Describe(number));
  return devices;
}

}  // namespace

Result<std::vector<DeviceInfo>> ListDevices() {
  try {
    return LoadOnce<&DescribeAll>();
  } catch (...) {
    return CurrentExceptionStatus();
  }
}

Device::Device(int number, DeviceInfo its_info)
    : context(number),
      info(std::move(its_info)),
      memory(context, NewQueueId(), info.memory_bytes),
      queues(std::make_unique<DeviceQueues>(context, Queue::Role::kGeneral, queue_count_)),
      upload_queues(std::make_unique<DeviceQueues>(context, Queue::Role::kReserved, queue_count_)),
      empty_(Buffer::Kind::kEmpty, number, nullptr),
      blank_(Buffer::Kind::kBlank, number, nullptr) {}

Device& Device::Any() {
  for (const std::atomic<Device*>& device : started_) {
    if (device != nullptr) return *device;
  }
  return Get(0);
}

Device& Device::Start(int number) {
  const std::vector<DeviceInfo>& devices = LoadOnce<&DescribeAll>();
  if (number < 0 || number >= std::ssize(devices)) {
    throw StatusError(
        {StatusCode::kNotFound, absl::StrCat("there is no GPU ", number, ": the CUDA driver finds ",
                                             devices.size(), ", numbered from 0")});
  }
  static constinit std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (Find(number) == nullptr) started_[number] = new Device(number, devices[number]);
  return *Find(number);
}

}  // namespace weft::gpu
