#include <array>
#include <string>

#include "weft/cpp_tests/gpu/random/gpu_model.h"
#include "weft/cpp_tests/gpu/streams/gpu_fixture.h"

namespace weft::test {
namespace {

// Adds ops at one site. The tensors that the rest of the program sees are on GPU 0, and those on
// the other are the site's notes.
class Writer {
 public:
  Writer(const Site& site, int devices, bool lends)
      : site_(site), ops_(site.program, site.body), far_device_(devices - 1), lends_(lends) {}

  ValueId NewTensor(int device = 0) {
    if (site_.may_suspend && !Chance(3)) return ops_.Upload(OnHost(SomeSize()), device);
    const ValueId blank = Chance(4)
                              ? ops_.Allocate({-1}, WEFT_DTYPE_I32, device,
                                              {site_.body.Op1("test_gpu.size", {Number()}, "i64")})
                              : ops_.Allocate({SomeSize()}, WEFT_DTYPE_I32, device);
    return ops_.Fill(blank, Number());
  }

  Values AddOps() {
    switch (site_.below(site_.may_suspend ? 16 : 10)) {
      case 0:
        return {NewTensor()};
      case 1:
        return {ops_.Op("test_gpu.observed_mix", {Module(0), Near(), Near(), Number()})};
      case 2:
        return {ops_.Op(lends_ ? "test_gpu.through_embedder" : "test_gpu.same", {Near()})};
      case 3:
        site_.notes.push_back(Chance(3) ? NewTensor(far_device_) : Move(Near(), far_device_));
        return {};
      case 4:
        if (site_.notes.empty()) return {};
        return {Move(Sequence(far_device_, {Any(site_.notes), Any(site_.notes)}).back(), 0)};
      case 10:
        return {site_.body.Op1("test_gpu.after", {Number(), ops_.Wait(Near())})};
      case 11:
        return Chance(20) ? Values{LargeRoundTrip()} : Values{ops_.Upload(ops_.Download(Near()))};
      case 12:
      case 13:
      case 14:
      case 15:
        return {NumberIn(Near())};
      default:
        Values made = Sequence(0, {Near(), Near()});
        if (site_.may_suspend && Chance(2)) made.push_back(NumberIn(made.back()));
        return made;
    }
  }

 private:
  bool Chance(size_t one_in) { return site_.below(one_in) == 0; }
  ValueId Any(const Values& values) { return values[site_.below(values.size())]; }
  ValueId Near() { return site_.pick(kGpuTensor); }
  // Constants let a sequence repeat while the argument changes.
  ValueId Number() { return Chance(2) ? site_.pick("i32") : site_.body.Constant(site_.below(100)); }
  // In two of the allocator's size classes, so that blocks are often reused.
  int64_t SomeSize() { return std::array{1, 3, 8, 131}[site_.below(4)]; }

  ValueId Module(int device) {
    if (site_.may_suspend && Chance(4)) return ops_.Module(device, kModelSource);
    return site_.body.Op1("test_gpu.module", {}, "!weft_gpu.module",
                          {{"device", site_.program.Scalar(device)}});
  }
  ValueId OnHost(int64_t size) {
    return site_.body.Op1(
        "test_gpu.on_host", {Number()}, kHostTensor,
        {{"pinned", site_.program.Scalar(Chance(2))}, {"size", site_.program.Scalar(size)}});
  }
  ValueId NumberIn(ValueId tensor) {
    return site_.body.Op1("test_gpu.number_in", {ops_.Download(tensor)});
  }
  ValueId SizeOf(ValueId tensor) { return site_.body.Op1("weft_gpu.size", {tensor}, "i64"); }
  ValueId Like(ValueId tensor, int device) {
    return ops_.Op("weft_gpu.allocate_like", {tensor}, {{"device", site_.program.Scalar(device)}});
  }
  ValueId Move(ValueId tensor, int device) { return ops_.Copy(tensor, Like(tensor, device)); }

  // Large enough for a direct copy, or for several chunks.
  ValueId LargeRoundTrip() {
    return NumberIn(Move(ops_.Upload(OnHost(Chance(4) ? 600'000 : 70'000)), far_device_));
  }

  // Capturable ops on `tensors` and on each other's results. It gives few of those, so that many
  // have one reader and are written in place.
  Values Sequence(int device, Values tensors) {
    const ValueId module = Module(device);
    const Values numbers = {Number(), Number()};
    ops_.UseModule(module);
    for (size_t count = 1 + site_.below(8); count > 0; --count) {
      const ValueId a = Chance(2) ? tensors.back() : Any(tensors);
      const ValueId b = Any(tensors);
      for (const ValueId result : Capturable(module, a, b, Any(numbers))) tensors.push_back(result);
    }
    return Chance(2) ? Values{tensors.back()} : Values{Any(tensors), tensors.back()};
  }

  Values Capturable(ValueId module, ValueId a, ValueId b, ValueId number) {
    switch (site_.below(10)) {
      case 0:
        return {ops_.Fill(a, number)};
      case 1:
        return {Move(a, -1)};
      case 2:
        return {ops_.Copy(ops_.Fill(Like(a, -1), number), a)};
      case 3:
        return {Chance(2) ? ops_.Copy(a, a) : ops_.Op("test_gpu.same", {a})};
      case 4:
        return ops_.Launch("swap", {a, SizeOf(a), b, SizeOf(b)}, {0, 2}, {1, 1, 1, 1, 1, 1, 0});
      case 5:
      case 6:
        return {ops_.Op("test_gpu.mix", {module, a, b, number})};
      default:
        return ops_.Launch("mix", {a, SizeOf(a), b, SizeOf(b), number}, {0});
    }
  }

  const Site& site_;
  GpuOps ops_;
  const int far_device_;
  const bool lends_;
};

}  // namespace

ProgramBuilder RandomGpuProgram(uint32_t seed, int devices, bool lends) {
  const Extension extension = {
      kGpuTensor, [=](const Site& site) { return Writer(site, devices, lends).NewTensor(); },
      [=](const Site& site) { return Writer(site, devices, lends).AddOps(); }};
  return RandomProgram(seed, &extension);
}

}  // namespace weft::test
