// A remote session against a local one on the same graph.
#include <csignal>
#include <random>

#include "deploy/remote/messages.h"
#include "io/raw_elements.h"
#include "reel/deploy.h"
#include "reel/reel.h"
#include "tests/command/serving.h"
#include "tests/support/testing.h"

namespace reel::deploy {
namespace {

std::string error_of(const Session& session, const std::vector<std::string>& fetches,
                     const Feeds& feeds) {
  try {
    session.run(fetches, feeds);
  } catch (const Error& error) {
    return error.what();
  }
  FAIL("the run did not throw");
  return {};
}

}  // namespace

TEST_CASE("a remote session feeds and fetches any edge, and throws what a local one does") {
  const Scratch folder;
  const auto model = function([](const Tensor& x, const Tensor& at) {
    return take(named(square(x), "squares") + 1, at, 0);
  });
  save(folder / "model.reel",
       model.concrete(TensorSpec({dynamic}, float32), TensorSpec({}, int32)));
  const Server server(folder, "model.reel");
  const Session local(load(folder / "model.reel").signature().function.graph());
  const Tensor x = tensor({2.0, 3.0});

  for (const char* path : {"", "/", "/v1/models/model", "/v1/models/model/versions/1"}) {
    const Session remote(server.url + path);
    const std::vector<Tensor> results =
        remote.run({"output:0", "squares"}, {{"input:0", x}, {"input:1", 1}});
    require_equal(results.at(0), tensor(10.0));
    require_equal(results.at(1), tensor({4.0, 9.0}));
    REQUIRE(remote.compile_count() == 1);
  }
  const Session remote("localhost:" + std::to_string(server.port));
  require_equal(remote.run({"output"}, {{"squares", flip(x, 0)}, {"input:1", 0}})[0], tensor(4.0));

  const std::pair<std::vector<std::string>, Feeds> mistakes[] = {
      {{"sqares"}, {{"nothing", x}}},
      {{"output:3"}, {}},
      {{"output"}, {{"input:0", x}}},
      {{"squares"}, {{"input:0", ones({2, 2})}}},
      {{"squares"}, {{"input:0", ones({2}, float64)}}},
      {{"squares"}, {{"input:0", x}, {"input", x}}},
      {{"squares"}, {{"input:0", Tensor()}}},
      {{"squares"}, {{"effects", x}}},
      {{"output"}, {{"input:0", x}, {"input:1", 2}}},
  };
  for (const auto& [fetches, feeds] : mistakes) {
    REQUIRE(error_of(remote, fetches, feeds) == error_of(local, fetches, feeds));
  }
  const auto in_trace =
      function([&](const Tensor& y) { return remote.run({"squares"}, {{"input", y}}); });
  REQUIRE_ERROR(in_trace(x), "is traced");
}

TEST_CASE("every bit of every dtype reaches the server and comes back") {
  std::mt19937 random(3);
  std::vector<Tensor> tensors;
  std::vector<std::string> fetches;
  Feeds feeds;
  for (int i = 0; i <= static_cast<int>(float64); ++i) {
    const TensorSpec spec({64, 32}, static_cast<DType>(i));
    std::string bytes(io::byte_count(spec), 0);
    for (char& byte : bytes) byte = static_cast<char>(random() % (spec.dtype == bool_ ? 2 : 256));
    tensors.push_back(transpose(io::from_bytes(bytes, spec)));
    fetches.push_back("output:" + std::to_string(i));
    feeds.items.emplace_back("input:" + std::to_string(i), tensors.back());
  }
  const Scratch folder;
  save(folder / "model.reel",
       function([](const std::vector<Tensor>& all) { return all; }).concrete(tensors));
  const Server server(folder, "model.reel");
  const std::vector<Tensor> results = Session(server.url).run(fetches, feeds);
  REQUIRE(results.size() == tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) {
    REQUIRE(results[i].spec() == tensors[i].spec());
    REQUIRE((io::RawElements(results[i]).bytes() == io::RawElements(tensors[i]).bytes()));
  }
}

TEST_CASE("a remote session trains the model that is served") {
  const Scratch folder;
  const Variable w(tensor(1.0));
  const optim::SGD sgd(w, {.lr = 0.25});
  const auto step = function([&] { return sgd.minimize([&] { return square(w); }); });
  const auto scaled = function([&](const Tensor& x) { return w * x; });
  save(folder / "model.reel",
       {{"step", step.concrete()}, {"scaled", scaled.concrete(TensorSpec({}, float32))}});
  const Server server(folder, "model.reel");
  const Session session(server.url);
  // Each step halves w, and a run without the effects changes nothing.
  require_equal(session.run({"output"})[0], tensor(1.0));
  require_equal(session.run({"output", "effects"})[0], tensor(1.0));
  REQUIRE(session.run({"effects"}).empty());
  require_equal(session.run({"output"})[0], tensor(0.0625));
  REQUIRE(server.predict(R"({"signature_name": "scaled", "inputs": 8})").body ==
          "{\"outputs\": 2.0}\n");
}

TEST_CASE("a remote session says why it cannot run") {
  for (const char* url :
       {"", "http://", "https://localhost", "localhost:port", "localhost:70000"}) {
    REQUIRE_ERROR(Session(std::string(url)), "the URL must be");
  }
  const Scratch folder;
  save_half_plus(folder / "model.reel", 3);
  const Server closed(folder, "model.reel", {"--sessions", "none"});
  REQUIRE_ERROR(Session(closed.url), closed.url, "--sessions");

  Server server(folder, "model.reel", {"--max-body", "1000"});
  REQUIRE_ERROR(Session(server.url + "/v1/models/other"), "the model is at /v1/models/model");
  const Session session(server.url);
  REQUIRE_ERROR(session.run({"output"}, {{"input", ones({4000000})}}), "--max-body");
  server.signal(SIGTERM);
  REQUIRE(server.status() == 0);
  REQUIRE_ERROR(session.run({"output"}, {{"input", ones({1})}}), "cannot connect to " + server.url);
}

TEST_CASE("a session through a proxy is not local") {
  const Scratch folder;
  save_half_plus(folder / "model.reel", 3);
  const std::string request =
      post("/v1/session", encode(remote::RunRequest()), "X-Forwarded-For: 192.0.2.1\r\n");
  require_refusal(Server(folder, "model.reel").ask(request), 403, "its own machine");
  REQUIRE(Server(folder, "model.reel", {"--sessions", "all"}).ask(request).status == 200);
}

TEST_CASE("a damaged message is refused before it is believed") {
  const std::string whole = encode(remote::RunRequest{{"y"}, {{"x", ones({2, 3})}}});
  for (size_t size = 0; size < whole.size(); ++size) {
    REQUIRE_ERROR(remote::decode_request(whole.substr(0, size)), "the message");
  }
  REQUIRE_ERROR(remote::decode_request(whole + '0'), "too long");
  const size_t elements = whole.size() - (6 * sizeof(float));
  int refused = 0;
  for (size_t at = 0; at < elements; ++at) {
    std::string damaged = whole;
    damaged[at] = '\x7f';
    try {
      remote::decode_request(damaged);
    } catch (const Error&) {
      ++refused;
    }
  }
  // Only the two names may be anything.
  REQUIRE(refused == static_cast<int>(elements) - 2);
}

}  // namespace reel::deploy
