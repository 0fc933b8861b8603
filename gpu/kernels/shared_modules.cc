#include "weft/gpu/kernels/shared_modules.h"

#include <array>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "weft/gpu/compile/digest.h"
#include "weft/gpu/compile/image.h"
#include "weft/gpu/device.h"
#include "weft/gpu/module.h"

namespace weft::gpu {
namespace {

// The device, the name that messages use, and a digest.
using Key = std::tuple<int, std::string, std::string>;

struct Slot {
  std::mutex mutex;  // Held by the thread that is loading.
  std::optional<Module> module;
};

std::shared_ptr<Slot> SlotFor(const Key& key) {
  struct Slots {
    std::mutex mutex;
    absl::flat_hash_map<Key, std::weak_ptr<Slot>> by_key;
  };
  static Slots& slots = *new Slots;
  const std::lock_guard lock(slots.mutex);
  // Sweeping only when the table would grow keeps the cost of a call constant.
  if (slots.by_key.size() >= slots.by_key.capacity() / 2) {
    absl::erase_if(slots.by_key, [](const auto& entry) { return entry.second.expired(); });
    slots.by_key.reserve(4 * slots.by_key.size());
  }
  std::weak_ptr<Slot>& known = slots.by_key[key];
  std::shared_ptr<Slot> slot = known.lock();
  if (slot == nullptr) known = slot = std::make_shared<Slot>();
  return slot;
}

}  // namespace

std::shared_ptr<const Module> LoadSharedModule(const ModuleSource& source, int device) {
  Device& gpu = Device::Get(device);
  const ImageRecipe recipe(source, gpu.info.architecture);
  const DiskCache cache = DiskCache::OfUser();
  // Only compiling tells whether the user's own headers have changed.
  std::optional<std::string> image;
  if (!recipe.key()) image = recipe.Build(cache);
  const std::shared_ptr<Slot> slot =
      SlotFor({device, source.name,
               image ? Digest(std::array<std::string_view, 1>{*image}) : *recipe.key()});

  const std::lock_guard lock(slot->mutex);
  if (!slot->module)
    slot->module = LoadedModule::Load(gpu, image ? *image : recipe.Build(cache), source.name);
  return {slot, &*slot->module};
}

}  // namespace weft::gpu
