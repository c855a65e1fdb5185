#include "reel/dlpack.h"

#include <array>
#include <memory>

#include "reel/reel.h"
#include "tests/support/testing.h"

namespace reel {
namespace {

/// Another framework's int32[2, 2].
struct Producer {
  std::array<int32_t, 6> elements = {0, 1, 2, 3, 4, 5};
  std::array<int64_t, 2> shape = {2, 2};
  int deletions = 0;
  DLManagedTensor managed = {
      {elements.data(), {kDLCPU, 0}, 2, {kDLInt, 32, 1}, shape.data(), nullptr, 0},
      this,
      [](DLManagedTensor* self) { ++static_cast<Producer*>(self->manager_ctx)->deletions; }};
};

TEST_CASE(
    "from_dlpack honours strides and the byte offset, and deletes once, after the last view") {
  Producer producer;
  std::array<int64_t, 2> strides = {-1, 3};
  producer.managed.dl_tensor.strides = strides.data();
  producer.managed.dl_tensor.byte_offset = 8;
  Tensor view = transpose(from_dlpack(&producer.managed));
  require_equal(view, tensor({{2, 1}, {5, 4}}));
  REQUIRE(producer.deletions == 0);
  view = {};
  REQUIRE(producer.deletions == 1);
}

TEST_CASE("from_dlpack needs neither strides nor a deleter") {
  Producer producer;
  producer.managed.deleter = nullptr;
  require_equal(from_dlpack(&producer.managed), tensor({{0, 1}, {2, 3}}));
}

TEST_CASE("from_dlpack leaves what it refuses with its caller") {
  const auto require_refusal = [](void (*spoil)(DLTensor&), std::string_view cause) {
    Producer producer;
    spoil(producer.managed.dl_tensor);
    REQUIRE_ERROR(from_dlpack(&producer.managed), "from_dlpack", cause);
    REQUIRE(producer.deletions == 0);
  };
  require_refusal([](DLTensor& x) { x.device.device_type = kDLCUDA; }, "CPU");
  require_refusal([](DLTensor& x) { x.dtype = {kDLComplex, 64, 1}; }, "no dtype");
  require_refusal([](DLTensor& x) { x.dtype.lanes = 4; }, "4 lanes");
  require_refusal([](DLTensor& x) { x.ndim = -1; }, "rank");
  require_refusal([](DLTensor& x) { x.shape[0] = -1; }, "negative");
  require_refusal([](DLTensor& x) { x.data = nullptr; }, "null");
  require_refusal([](DLTensor& x) { x.byte_offset = 1; }, "aligned");
  REQUIRE_ERROR(from_dlpack(nullptr), "null");
}

TEST_CASE("to_dlpack lends a view's own memory until the deleter is called") {
  auto owner = std::make_shared<std::array<float, 6>>();
  DLManagedTensor* managed = to_dlpack(transpose(borrow(owner->data(), {2, 3}, {.owner = owner})));
  const DLTensor& lent = managed->dl_tensor;
  REQUIRE(lent.data == owner->data());
  REQUIRE((lent.dtype.code == kDLFloat && lent.dtype.bits == 32 && lent.ndim == 2));
  REQUIRE(std::vector(lent.shape, lent.shape + 2) == std::vector<int64_t>{3, 2});
  REQUIRE(std::vector(lent.strides, lent.strides + 2) == std::vector<int64_t>{1, 3});
  REQUIRE(owner.use_count() == 2);
  managed->deleter(managed);
  REQUIRE(owner.use_count() == 1);
}

TEST_CASE("every dtype and layout survives a round trip through DLPack") {
  for (int i = 0; i <= static_cast<int>(float64); ++i) {
    const Tensor x = tensor({{0, 1, 1}, {1, 0, 0}}, static_cast<DType>(i));
    for (const Tensor& view :
         {x, flip(x), x.at(0, 1), x[Slice(0, 0)], broadcast_to(x, {2, 2, 3})}) {
      require_equal(from_dlpack(to_dlpack(view)), view);
    }
  }
}

TEST_CASE("borrow reads strided memory in place, eager and traced, and checks its arguments") {
  const std::array<double, 6> memory = {0, 1, 2, 3, 4, 5};
  const Tensor x = borrow(&memory[4], {3, 2}, {.strides = {-2, 1}});
  const Tensor expected = tensor({{4, 5}, {2, 3}, {0, 1}}, float64);
  require_equal(x, expected);
  require_equal(function([](const Tensor& y) { return 2 * y; })(x), 2 * expected);
  REQUIRE_ERROR(borrow(memory.data(), {3, 2}, {.strides = {1}}), "needs 2 strides");
  REQUIRE_ERROR(borrow<float>(nullptr, {1}), "null pointer");
}

}  // namespace
}  // namespace reel
