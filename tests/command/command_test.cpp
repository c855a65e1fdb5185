#include "deploy/command/version.h"
#include "reel/deploy.h"
#include "reel/reel.h"
#include "tests/command/serving.h"
#include "tests/deploy/models.h"
#include "tests/support/programs.h"
#include "tests/support/testing.h"

namespace reel::deploy {
namespace {

using Arguments = std::vector<std::string>;

std::string output_of(const Scratch& folder, const Arguments& arguments,
                      const std::string& input = {}) {
  Process process(folder, arguments, input);
  const int status = process.status();
  CAPTURE(arguments);
  REQUIRE(process.err() == "");
  REQUIRE(status == 0);
  return process.out();
}

void require_failure(const Scratch& folder, const Arguments& arguments, int status,
                     std::string_view fragment, const std::string& input = {}) {
  Process process(folder, arguments, input);
  const int actual = process.status();
  CAPTURE(arguments, process.err(), fragment);
  REQUIRE(actual == status);
  REQUIRE(has(process.err(), fragment));
  REQUIRE(process.out() == "");
}

void require_all(const std::string& output, std::initializer_list<std::string_view> fragments) {
  for (const std::string_view fragment : fragments) {
    CAPTURE(output, fragment);
    REQUIRE(has(output, fragment));
  }
}

void save_two_signatures(const std::string& path) {
  const Variable offset(tensor({10.0, 20.0}), {.name = "offset"});
  const auto both =
      function([&](const Tensor& x, const Tensor& n) { return std::pair{x + offset, n * 2}; });
  const auto total = function([](const Tensor& images) { return sum(images, {0, 1}); });
  save(path, {{"both",
               both.concrete(TensorSpec({dynamic, 2}, float32), TensorSpec({dynamic}, int64)),
               {{"x", "n"}, {"moved", "twice"}}},
              {"total", total.concrete(TensorSpec({dynamic, 2, 2}, uint8))}});
}

}  // namespace

TEST_CASE("the command explains itself, and refuses bad arguments") {
  const Scratch folder;
  REQUIRE(output_of(folder, {"--version"}) == "reel " REEL_VERSION "\n");
  require_all(output_of(folder, {"--help"}), {"inspect", "run", "compile", "serve"});
  require_all(output_of(folder, {"serve", "--help"}), {"--port", "8501", "--max-body"});
  require_failure(folder, {}, 2, "inspect");
  require_failure(folder, {"train"}, 2, "train");
  require_failure(folder, {"run"}, 2, "MODEL");
  require_failure(folder, {"serve", "m", "--port", "70000"}, 2, "--port");
  require_failure(folder, {"serve", "m", "--poll", "nan"}, 2, "--poll");
  require_failure(folder, {"serve", "m", "--max-body", "0KiB"}, 2, "--max-body");
  require_failure(folder, {"inspect", "missing"}, 1, "missing");
  require_failure(folder, {"run", folder.holding("1,2\n")}, 1, "not a saved model");
}

TEST_CASE("inspect tells models and tensors by their content") {
  const Scratch folder;
  save_two_signatures(folder / "model.npy");
  require_all(
      output_of(folder, {"inspect", "model.npy"}),
      {"2 signatures", "signature both (the default)", "input   n  int64[",
       "output  moved  float32[", "1 weight, 2 elements, 8 bytes", "offset", "graph of total",
       "multiply", "requests may be batched", "requests are not batched: its sum"});

  const std::map<std::string, Tensor> tensors = {{"a", tensor({1.5, -3.5})},
                                                 {"b", zeros({0, 3}, int8)}};
  for (const char* name : {"file.npz", "file.reel"}) {
    io::save(folder / name, tensors);
    require_all(output_of(folder, {"inspect", name}),
                {"2 tensors, 2 elements, 8 bytes", "a  float32[2]", "min -3.5, max 1.5, mean -1",
                 "b  int8[0, 3]"});
  }
  io::save(folder / "names", std::map<std::string, Tensor>{{"a\033[2J", tensor(1)}});
  require_all(output_of(folder, {"inspect", "names"}), {"a\\x1b[2J"});
  require_all(output_of(folder, {"inspect", folder.holding("x;y\n1;2\n3;47\n")}),
              {"float64[2, 2]", "47"});
}

TEST_CASE("inspect reads a model from a pipe") {
  const Scratch folder;
  save_two_signatures(folder / "model.reel");
  const std::string script = R"(cat model.reel | "$0" inspect /dev/stdin)";
  require_all(require_success({"sh", "-c", script, built("deploy/reel")}, folder / ""),
              {"2 signatures", "graph of total"});
}

TEST_CASE("run prints what reads back as the model's own outputs") {
  const Scratch folder;
  for (const Example& example : example_models()) {
    if (example.name != "mlp" && example.name != "convnet") continue;
    const Tensor input = example.calls[1][0], expected = example.function({input})[0];
    save(folder / "model.reel", example.function);
    io::save(folder / "x.npy", cast(input, float64));
    io::save(folder / "x.csv", reshape(input, {input.size(0), -1}));
    const std::string printed = output_of(folder, {"run", "model.reel", "x.npy"});
    require_equal(cast(io::load_tensor(folder.holding(printed)), float32), expected);
    REQUIRE(output_of(folder, {"run", "model.reel", "x.csv", "-o", "y.npy"}) == "");
    require_equal(io::load_tensor(folder / "y.npy"), expected);
  }
}

TEST_CASE("run takes inputs by position and by name, and changes no value that matters") {
  const Scratch folder;
  save_two_signatures(folder / "m");
  io::save(folder / "x.npy", tensor({1.5, 2.0}));
  io::save(folder / "n.npy", tensor({3, 4}));
  io::save(folder / "all.npz",
           std::map<std::string, Tensor>{{"x", tensor({{1.5, 2.0}})}, {"n", tensor({3, 4})}});
  const std::string expected = "# moved float32[1, 2]\n11.5,22.0\n# twice int64[2]\n6\n8\n";
  REQUIRE(output_of(folder, {"run", "m", "x.npy", "n.npy"}) == expected);
  REQUIRE(output_of(folder, {"run", "m", "n=-", "x.npy"}, "3\n4\n") == expected);
  REQUIRE(output_of(folder, {"run", "m", "-", "x=all.npz"}, "3,4\n") == expected);
  REQUIRE(output_of(folder, {"run", "m", "all.npz", "--json"}) ==
          "{\"outputs\": {\"moved\": [[11.5, 22.0]], \"twice\": [6, 8]}}\n");
  REQUIRE(output_of(folder, {"run", "m", "-s", "total", "-"}, "1,2,3,4\n5,6,7,8\n") == "16\n20\n");
  output_of(folder, {"run", "m", "all.npz", "--output", "out.safetensors"});
  require_equal(io::load_tensors(folder / "out.safetensors").at("twice"), tensor({6, 8}, int64));

  require_failure(folder, {"run", "m", "x.npy"}, 1, R"(no file is given for input "n")");
  require_failure(folder, {"run", "m", "all.npz", "n.npy"}, 1, "no input is left for n.npy");
  require_failure(folder, {"run", "m", "all.npz", "n=n.npy"}, 1, "given twice");
  require_failure(folder, {"run", "m", "k=n.npy"}, 1, R"(no input "k"; it has "x", "n")");
  require_failure(folder, {"run", "m", "-s", "other"}, 1, R"(no signature "other")");
  require_failure(folder, {"run", "m", "all.npz", "-o", "out.npy"}, 1, ".npz");
  require_failure(folder, {"run", "m", "-", "n.npy"}, 1, "holds float64[1, 3]", "1,2,3\n");
  require_failure(folder, {"run", "m", "-", "n.npy"}, 1, "1e+300 at [0, 1]", "1,1e300\n");
  require_failure(folder, {"run", "m", "x.npy", "-"}, 1, "2.5 at [1, 0]", "1\n2.5\n");
  require_failure(folder, {"run", "m", "x.npy", "-"}, 1, "cannot surely hold",
                  "9007199254740993\n");
  require_failure(folder, {"run", "m", "-s", "total", "-"}, 1, "256.0 at [0, 3]", "1,2,3,256\n");
}

TEST_CASE("compile writes what deploy::compile does, and says where") {
  const Scratch folder, direct;
  std::filesystem::create_directory(folder / "models");
  save_two_signatures(folder / "models/net.reel");
  const Model model = load(folder / "models/net.reel");
  compile(direct / "net", model.signature(), {.target = "wasm32"});
  compile(direct / "sums", model.signature("total"), {.target = "aarch64", .prefix = "mine"});
  const Arguments start = {"compile", "models/net.reel", "--target"};
  const auto with = [&](Arguments more) {
    more.insert(more.begin(), start.begin(), start.end());
    return more;
  };
  REQUIRE(output_of(folder, with({"wasm32"})) == "wrote net.o and net.h\n");
  REQUIRE(output_of(folder, with({"wasm32", "-o", "models"})) ==
          "wrote models/net.o and models/net.h\n");
  output_of(folder, with({"aarch64", "-o", "sums.o", "--signature", "total", "--prefix", "mine"}));
  for (const char* name : {"net.o", "net.h", "sums.o", "sums.h"}) {
    CAPTURE(name);
    REQUIRE((contents(folder / name) == contents(direct / name)));
  }
  require_failure(folder, with({"vax"}), 1, "vax");
}

}  // namespace reel::deploy
