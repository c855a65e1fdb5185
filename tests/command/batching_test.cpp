#include <fmt/format.h>

#include <atomic>

#include "deploy/portable.h"
#include "deploy/serve/rows.h"
#include "deploy/serve/workers.h"
#include "reel/deploy.h"
#include "reel/reel.h"
#include "tests/command/serving.h"
#include "tests/deploy/models.h"
#include "tests/support/testing.h"

namespace reel::deploy {
namespace {

using Tensors = std::vector<Tensor>;
using Body = std::function<Tensor(const Tensor&)>;

ConcreteFunction traced(const Body& body) {
  return function([&](const Tensor& x) { return body(x); })
      .concrete(TensorSpec({dynamic, 4}, float32));
}

std::string obstacle(const ConcreteFunction& function) {
  return serve::obstacle_to_batching(portable("test", function).graph).value_or("none");
}

/// What the proof claims, tried eagerly.
bool joins(const Body& body) {
  const Tensor a = random::normal({2, 4}), b = random::normal({3, 4}) + 1;
  const Tensor together = body(concat({a, b})), apart = concat({body(a), body(b)});
  return together.shape() == apart.shape() && all(abs(together - apart) < 1e-4).item<bool>();
}

Tensor looped(const Tensor& x, const Body& step) {
  return for_loop(3, [&](const Tensor&, const Tensor& y) { return step(y); }, x);
}

/// One worker, which is busy until `release`.
class HeldWorker {
 public:
  explicit HeldWorker(int64_t max_batch) : options_{.workers = 1, .max_batch = max_batch} {
    workers_.submit({[gate = gate_.get_future().share()](const Tensors&) {
      gate.wait();
      return Tensors();
    }});
  }

  /// Looks up its input's elements in 0, 10, 20, ...
  std::future<Tensors> submit(const Tensor& indices, const void* key) {
    const auto look_up = [this](const Tensors& inputs) {
      sizes.push_back(inputs[0].size(0));
      return Tensors{take(arange(10) * 10, inputs[0], 0)};
    };
    return workers_.submit({look_up, {indices}, key});
  }

  void release() { gate_.set_value(); }

  std::vector<int64_t> sizes;  ///< Of the calls, in order.

 private:
  serve::Options options_;
  serve::Workers workers_{options_};
  std::promise<void> gate_;
};

}  // namespace

TEST_CASE("the example models are shown to treat their rows apart") {
  for (const Example& example : example_models()) {
    CAPTURE(example.name);
    REQUIRE(obstacle(example.function) == "none");
  }
}

TEST_CASE("rows are followed through movement, products, lookups, branches and loops") {
  random::seed(1);
  const Tensor table = random::normal({4, 4});
  const Variable flag(tensor(true));
  const Body bodies[] = {
      [](const Tensor& x) { return softmax(x, 1) + cumsum(x, 1) + sort(x, 1); },
      [](const Tensor& x) { return zeros_like(x); },
      [](const Tensor& x) { return concat({x.at(Slice(), Slice(1, 3)), flip(x, 1)}, 1); },
      [](const Tensor& x) { return reshape(exp(reshape(x, {-1})), {-1, 2, 2}); },
      [](const Tensor& x) { return transpose(reshape(exp(reshape(transpose(x), {-1})), {4, -1})); },
      [&](const Tensor& x) { return transpose(matmul(table, transpose(x))); },
      [](const Tensor& x) { return matmul(reshape(x, {-1, 2, 2}), reshape(x, {-1, 2, 2})); },
      [](const Tensor& x) { return linalg::det(reshape(x, {-1, 2, 2})); },
      [&](const Tensor& x) { return take(table, argmax(x, 1), 0); },
      [](const Tensor& x) { return take_along_axis(x, argmax(x, 1, keepdims), 1); },
      [&](const Tensor& x) { return cond(flag, [&] { return x + 1; }, [&] { return -x; }); },
      [&](const Tensor& x) {
        return looped(x, [&](const Tensor& y) { return tanh(matmul(y, table)); });
      },
  };
  for (const Body& body : bodies) {
    CAPTURE(&body - bodies);
    REQUIRE(joins(body));
    REQUIRE(obstacle(traced(body)) == "none");
  }
}

TEST_CASE("whatever mixes rows, or depends on their number or order, is not batched") {
  random::seed(2);
  const Body bodies[] = {
      [](const Tensor& x) { return x - mean(x, 0); },
      [](const Tensor& x) { return x / sum(x); },
      [](const Tensor& x) { return x * Tensor(x.size(0)); },
      [](const Tensor& x) { return x + expand_dims(arange(x.size(0)), 1); },
      [](const Tensor& x) { return x * sum(ones_like(x), 0); },
      [](const Tensor& x) { return softmax(x, 0); },
      [](const Tensor& x) { return cumsum(x, 0); },
      [](const Tensor& x) { return sort(x, 0); },
      [](const Tensor& x) { return flip(x, 0); },
      [](const Tensor& x) { return x - x[0]; },
      [](const Tensor& x) { return concat({x[Slice(1, std::nullopt)], x[Slice(0, 1)]}); },
      [](const Tensor& x) { return concat({x, x}); },
      [](const Tensor& x) { return matmul(matmul(x, transpose(x)), x); },
      [](const Tensor& x) { return reshape(transpose(x), {-1, 4}); },
      [](const Tensor& x) { return x + transpose(reshape(x, {4, -1})); },
      [](const Tensor& x) {
        return reshape(reshape(x, {-1}) + reshape(transpose(x), {-1}), {-1, 4});
      },
      [](const Tensor& x) { return take(x, cast(x.at(Slice(), 0) > 0, int32), 0); },
      [](const Tensor& x) { return looped(x, [](const Tensor& y) { return y + max(y, 0); }); },
      [](const Tensor& x) {
        return cond(max(x) > 0, [&] { return x * max(x); }, [&] { return x; });
      },
      [](const Tensor& x) {
        const auto add = [](const Tensor& total, const Tensor& row) {
          return std::pair{total + row, total};
        };
        return scan(add, zeros({4}), x).second;
      },
  };
  for (const Body& body : bodies) {
    CAPTURE(&body - bodies);
    REQUIRE(!joins(body));
    REQUIRE(obstacle(traced(body)) != "none");
  }
}

TEST_CASE("effects, draws, and what a request needs of its own size rule batching out") {
  const Variable count(tensor(0));
  const auto after = [](const std::function<void(const Tensor&)>& action) {
    return obstacle(traced([&](const Tensor& x) {
      action(x);
      return x + 1;
    }));
  };
  REQUIRE(after([](const Tensor&) {}) == "none");
  REQUIRE(after([&](const Tensor&) { count.assign_add(1); }) == "it assigns a variable");
  REQUIRE(after([](const Tensor&) { random::normal({4}); }) == "it draws random numbers");
  REQUIRE(after([](const Tensor&) { print("called"); }) == "its print is an effect");
  REQUIRE(after([](const Tensor& x) { check(any(x > 0)); }) != "none");
  REQUIRE(after([](const Tensor& x) { x[1]; }) != "none");
  REQUIRE(has(obstacle(traced([](const Tensor& x) { return transpose(x); })), "an output"));

  const auto add = function([](const Tensor& x, const Tensor& y) { return x + y; });
  const TensorSpec vector({dynamic}, float32);
  REQUIRE(obstacle(add.concrete(vector, vector)) == "none");
  REQUIRE(has(obstacle(add.concrete(vector, TensorSpec({}, float32))), "no dynamic first axis"));
  REQUIRE(obstacle(add.concrete(TensorSpec({dynamic, dynamic}, float32), vector)) != "none");
}

TEST_CASE("calls that wait are joined if they are alike, up to the limit") {
  HeldWorker worker(4);
  const int key = 0, other_key = 0;
  const std::pair<Tensor, const void*> calls[] = {
      {tensor({{1}, {2}}), &key}, {tensor({{3, 4}}), &key}, {tensor({{5}}), &other_key},
      {tensor({{6}}), nullptr},   {tensor({{7}}), nullptr}, {zeros({0, 1}, int32), &key},
      {tensor({{8}, {9}}), &key}, {tensor({{0}}), &key},
  };
  std::vector<std::future<Tensors>> results;
  for (const auto& [indices, own_key] : calls) results.push_back(worker.submit(indices, own_key));
  worker.release();
  for (size_t i = 0; i < results.size(); ++i)
    require_equal(results[i].get()[0], calls[i].first * 10);
  REQUIRE(worker.sizes == std::vector<int64_t>{4, 1, 1, 1, 1, 0, 1});
}

TEST_CASE("a bad request in a batch fails alone") {
  HeldWorker worker(8);
  const int key = 0;
  auto before = worker.submit(tensor({1}), &key), bad = worker.submit(tensor({77}), &key);
  auto after = worker.submit(tensor({2, 3}), &key);
  worker.release();
  require_equal(before.get()[0], tensor({10}));
  REQUIRE_ERROR(bad.get(), "77");
  require_equal(after.get()[0], tensor({20, 30}));
  REQUIRE(worker.sizes == std::vector<int64_t>{4, 1, 1, 2});
}

TEST_CASE("concurrent requests get their own answers, batched where that is valid") {
  const Scratch folder;
  const bool is_valid = GENERATE(true, false);
  // The loop keeps the worker busy, so that requests wait.
  const auto model = function([&](const Tensor& n) {
    const Tensor x = take(arange(1000), n, 0);
    const Tensor y = for_loop(100001, [](const Tensor&, const Tensor& y) { return 1 - y; }, x);
    return is_valid ? y : y + sum(x) - x;
  });
  save(folder / "model.reel", model.concrete(TensorSpec({dynamic}, int32)));
  const Server server(folder, "model.reel", {"--workers", "1"});

  std::atomic<int> right = 0, wrong = 0;
  const auto keep_asking = [&](const std::stop_token& stop, int own) {
    Client client(server.port);
    for (int turn = 0; !stop.stop_requested(); ++turn) {
      const int n = own == 0 && turn % 4 == 0 ? 5000 : (own * 100) + (turn % 100);
      const Reply reply =
          client.ask(post("/v1/models/model:predict", fmt::format(R"({{"instances": [{}]}})", n)));
      const bool is_right = n == 5000
                                ? reply.status == 400 && has(reply.body, "5000")
                                : reply.body == fmt::format("{{\"predictions\": [{}]}}\n", 1 - n);
      ++(is_right ? right : wrong);
    }
  };
  {
    std::vector<std::jthread> clients;
    clients.reserve(6);
    for (int own = 0; own < 6; ++own) clients.emplace_back(keep_asking, own);
    REQUIRE(eventually([&] {
      return wrong > 0 || (right > 300 && (!is_valid || server.metric("reel_batches_total") > 5));
    }));
  }
  REQUIRE(wrong == 0);
  REQUIRE((server.metric("reel_batches_total") > 0) == is_valid);
}

}  // namespace reel::deploy
